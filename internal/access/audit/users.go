package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"pgtrial/internal/access/layout"
)

// mostUsers of a project's own are tried.
const mostUsers = 12

// candidates returns the named users, or else those that may differ in what they can do. Among
// many, users count as alike if they appear in the same tables, with the same roles and flags.
func candidates(ctx context.Context, db layout.Inspector, p *plan, named []string) (emails []string, note string, err error) {
	if named != nil || p.Users() == nil {
		return named, "", nil
	}
	const active = "from auth.users u where email <> '' and to_jsonb(u) ->> 'deleted_at' is null"
	if err := db.Inspect(ctx, &emails, fmt.Sprintf("select json_agg(email) from (select email %s order by created_at, email limit %d) u", active, mostUsers+1)); err != nil || len(emails) <= mostUsers/2 {
		return emails, "", err
	}

	traits := []string{"select id::text as id, concat(role, to_jsonb(u) -> 'raw_app_meta_data') as trait from auth.users u"}
	for _, r := range p.tables {
		person := p.person(r)
		if person == nil {
			continue
		}
		parts := []string{fmt.Sprint(r.OID)}
		for _, c := range r.Columns {
			if strings.Contains(c.Name, "role") || strings.Contains(c.Name, "admin") || rollName.MatchString(r.Name) && (c.Type.Category == "B" || c.Type.Labels != nil) {
				parts = append(parts, pgx.Identifier{c.Name}.Sanitize())
			}
		}
		traits = append(traits, fmt.Sprintf("select %s::text, concat_ws(' ', %s) from (select * from %s limit 100000) t", pgx.Identifier{person.Name}.Sanitize(), strings.Join(parts, ", "), r.SQL()))
	}
	// The rarest kinds first: those are the administrators.
	err = db.Inspect(ctx, &emails, fmt.Sprintf(`
		with kinds as (select id, string_agg(trait, ';' order by trait) as kind from (%s) t group by id)
		select json_agg(email order by n, email) from (
			select min(email) as email, count(*) as n from (select id, email %s) u join kinds k on k.id = u.id::text group by kind) g`, strings.Join(traits, " union "), active))
	if len(emails) > mostUsers {
		note = fmt.Sprintf("The project's users are of %d kinds, and %d were tried; --user names others.", len(emails), mostUsers)
		emails = append(emails[:mostUsers-1], emails[len(emails)-1])
	}
	slices.Sort(emails)
	return emails, note, err
}

// Distinct returns the emails of up to three of the project's users, who differ in which tables they
// can read or change. If all are alike it returns two, since each may be kept from the other's rows.
func (g *Ground) Distinct(ctx context.Context) (emails []string) {
	var patterns []string
	for _, a := range g.Seeded {
		var pattern strings.Builder
		for _, r := range shown(g.Layout) {
			query := "select from " + r.SQL() + " limit 1"
			fmt.Fprint(&pattern, g.Query(ctx, a, query).Count, g.Query(ctx, a, query+" for update").Count)
		}
		if !slices.Contains(patterns, pattern.String()) && len(emails) < 3 {
			emails, patterns = append(emails, a.Email), append(patterns, pattern.String())
		}
	}
	if len(emails) == 1 && len(g.Seeded) > 1 {
		emails = append(emails, g.Seeded[1].Email)
	}
	return emails
}
