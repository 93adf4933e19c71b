package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"pgtrial/internal/access/cast"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/vocab"
	"pgtrial/internal/plain"
)

// mostUsers limits how many of the project's own users are tried.
const mostUsers = 12

// chooseUsers returns the named users, or else users who may differ in what they can do.
// If there are many, those who appear in the same tables with the same roles and flags count as one.
func chooseUsers(ctx context.Context, db layout.Inspector, s *cast.Schema, named []string) (emails, notes []string, err error) {
	if named == nil && s.Application != nil {
		emails, err = plain.Users(ctx, db, mostUsers/2)
		return emails, nil, err
	}
	if named != nil || s.Users() == nil {
		return named, nil, nil
	}
	const active = "from auth.users u where email <> '' and to_jsonb(u) ->> 'deleted_at' is null"
	if err := db.Inspect(ctx, &emails,
		fmt.Sprintf("select json_agg(email) from (select email %s order by created_at, email limit %d) u",
			active, mostUsers+1)); err != nil || len(emails) <= mostUsers/2 {
		return emails, nil, err
	}

	traits := []string{"select id::text as id, concat(role, to_jsonb(u) -> 'raw_app_meta_data') as trait from auth.users u"}
	for _, r := range s.Tables {
		if len(r.Users) == 0 {
			continue
		}
		user, parts := r.Users[0], []string{fmt.Sprint(r.OID)}
		for _, c := range r.Columns {
			if vocab.Privileged(c.Name, "") == vocab.Role ||
				(r.Member != nil || r.Profile) && (c.Type.Category == "B" || c.Type.Labels != nil) {
				parts = append(parts, pgx.Identifier{c.Name}.Sanitize())
			}
		}
		traits = append(traits, fmt.Sprintf("select %s::text, concat_ws(' ', %s) from (select * from %s limit 100000) t",
			pgx.Identifier{user.Name}.Sanitize(), strings.Join(parts, ", "), r.SQL()))
	}
	// The rarest kinds come first, because those are the administrators.
	err = db.Inspect(ctx, &emails, fmt.Sprintf(`
		with kinds as (select id, string_agg(trait, ';' order by trait) as kind from (%s) t group by id)
		select json_agg(email order by n, email) from (
			select min(email) as email, count(*) as n from (select id, email %s) u join kinds k on k.id = u.id::text group by kind) g`,
		strings.Join(traits, " union "), active))
	if len(emails) > mostUsers {
		notes = []string{
			fmt.Sprintf("The project's users are of %d kinds, and %d were tried; --user names others.", len(emails), mostUsers),
		}
		emails = append(emails[:mostUsers-1], emails[len(emails)-1])
	}
	slices.Sort(emails)
	return emails, notes, err
}

// DistinctUsers returns the emails of up to three seeded users who differ in which tables they can read or change.
// If all are alike it returns two, because each may be kept from the other's rows.
func (f *Fixture) DistinctUsers(ctx context.Context) (emails []string) {
	var patterns []string
	for _, a := range f.Seeded {
		var pattern strings.Builder
		for _, r := range f.relations {
			query := "select from " + r.SQL() + " limit 1"
			fmt.Fprint(&pattern, f.DB.Query(ctx, a, query).Count, f.DB.Query(ctx, a, query+" for update").Count)
		}
		if !slices.Contains(patterns, pattern.String()) && len(emails) < 3 {
			emails, patterns = append(emails, a.Email), append(patterns, pattern.String())
		}
	}
	if len(emails) == 1 && len(f.Seeded) > 1 {
		emails = append(emails, f.Seeded[1].Email)
	}
	return emails
}
