package scaffold

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/audit"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/quote"
)

// This file writes SQL checks for what markers cannot show. Markers belong to two unrelated users, so they say nothing
// of the project's seeded rows, of what colleagues may do to each other's rows, or of column privileges.

// withRows returns the exposed tables and views that have rows. It must run before any marker is written.
func withRows(ctx context.Context, e *access.Engine) []*layout.Relation {
	return slices.DeleteFunc(slices.Clone(e.Layout.Relations), func(r *layout.Relation) bool {
		return !r.Own || !r.Exposed || e.DB.Query(ctx, nil, "select from "+r.SQL()+" limit 1").Count == 0
	})
}

// pinner collects SQL checks that pass today.
type pinner struct {
	*matrix
	ids    map[string]bool
	users  []string // the project's own
	checks []check
}

func (m *matrix) pins(ctx context.Context, ids map[string]bool) []check {
	p := &pinner{matrix: m, ids: ids}
	for _, persona := range m.personas {
		if persona.Email != "" {
			p.users = append(p.users, persona.Name)
		}
	}
	for _, r := range m.seeded {
		p.seededRows(ctx, r)
	}
	for _, s := range m.rules {
		// One indirect way, such as moving a row into another account, makes a rule allow the whole action.
		// These checks keep the direct way closed.
		r := m.Layout.Find(s.marker.Table)
		if r.Own && s.Read.Right(audit.Owner, audit.Other) == spec.May {
			p.direct(ctx, s.marker, "reads", "select from %s")
		}
		if r.Own && s.Change.Right(audit.Owner, audit.Other) == spec.May {
			p.direct(ctx, s.marker, "changes", "select from %s for update")
		}
		if r.Own && s.Delete.Right(audit.Owner, audit.Other) == spec.May {
			p.direct(ctx, s.marker, "deletes", "delete from %s")
		}
	}
	for _, r := range m.Layout.Relations {
		if r.Own && r.Exposed {
			p.columns(r)
		}
	}
	if m.Layout.Application == nil {
		p.buckets(ctx)
	}
	return p.checks
}

// theirID stands for a reference in a query. No name can contain it.
const theirID = "\x00"

// escapeDollars rewrites each quoted name and string that has a dollar sign, which a check's SQL would take for a reference.
func escapeDollars(sql string) string {
	return quoted.ReplaceAllStringFunc(sql, func(text string) string {
		if !strings.Contains(text, "$") {
			return text
		}
		return "U&" + strings.NewReplacer(`\`, `\\`, "$", `\0024`).Replace(text)
	})
}

var quoted = regexp.MustCompile(`"(?:[^"]|"")*"|'(?:[^']|'')*'`)

func (p *pinner) add(id string, sql sqlCheck) {
	p.checks = append(p.checks, check{ID: unique(p.ids, slug(id), "-"), SQL: &sql})
}

// refused adds a check that the persona name gets no rows from query, if that is so and the query works for someone else.
// theirID in the query stands for the reference ref, which starts with the name of a persona.
func (p *pinner) refused(ctx context.Context, id, name, query, ref string) bool {
	whose, _, _ := strings.Cut(ref, ".")
	written := strings.ReplaceAll(escapeDollars(query), theirID, "$"+ref)
	scope, lookup := p.Markers.Lookup(nil)
	sql, err := scope.SQL(written, lookup)
	if err != nil {
		return false
	}
	try := func(name string) access.Answer { return p.DB.Query(ctx, p.Users.Actor(name), sql) }
	if answer := try(name); answer.Count > 0 || answer.Refusal != nil && answer.Refusal.Code != "42501" {
		return false
	}
	for _, control := range slices.Concat([]string{whose}, p.users, []string{spec.Service, audit.Owner}) {
		if control != "" && control != name && try(control).Count > 0 {
			p.add(id, sqlCheck{As: name, Query: written, Expect: map[string]bool{"refused": true}, Control: control})
			return true
		}
	}
	return false
}

func (p *pinner) seededRows(ctx context.Context, r *layout.Relation) {
	from := "from " + r.Quoted()
	for _, name := range slices.Concat([]string{spec.Anon, spec.Stranger}, p.users) {
		// The API cannot write a row that it cannot read.
		if p.refused(ctx, name+" reads no "+r.Short(), name, "select "+from, "") || !r.Table() ||
			!slices.Contains(p.users, name) {
			continue
		}
		unseen := p.others(ctx, r, name, p.users, "reads", "")
		// FOR UPDATE returns only the rows that a policy lets the user change.
		if !p.refused(ctx, name+" changes no "+r.Short(), name, "select "+from+" for update", "") && !unseen {
			p.others(ctx, r, name, p.users, "changes", " for update")
		}
		p.refused(ctx, name+" deletes no "+r.Short(), name, "delete "+from, "")
	}
}

// others adds a check that name is refused another user's rows of r, for the first of owners for whom that can be shown.
func (p *pinner) others(ctx context.Context, r *layout.Relation, name string, owners []string, verb, locking string) bool {
	i := slices.IndexFunc(r.Columns, func(c *layout.Column) bool {
		return slices.ContainsFunc(p.markers, func(m *spec.Marker) bool {
			return m.Table == r.Short() && m.Values[c.Name] == "$"+spec.Owner
		})
	})
	return i >= 0 && slices.ContainsFunc(owners, func(owner string) bool {
		query := fmt.Sprintf("select from %s where %s = %s%s", r.Quoted(), layout.Quote(r.Columns[i].Name), theirID, locking)
		return owner != name && p.refused(ctx, fmt.Sprintf("%s %s no %s of %s", name, verb, r.Short(), owner), name, query, owner)
	})
}

// direct adds a check that one of the two users is refused a statement on the other's row of a marker, if that is so.
func (p *pinner) direct(ctx context.Context, m *spec.Marker, verb, statement string) {
	r := p.Layout.Find(m.Table)
	i := slices.IndexFunc(r.Columns, func(c *layout.Column) bool {
		ref, _ := spec.Whole(m.Values[c.Name])
		return plainName.MatchString(c.Name) &&
			(slices.Equal(r.Key, []string{c.Name}) || len(r.Key) != 1 && ref != "" && ref != spec.Any)
	})
	if i >= 0 && slices.Contains(m.Owners, audit.Other) {
		column := r.Columns[i].Name
		query := fmt.Sprintf(statement, fmt.Sprintf("%s where %s = %s", r.Quoted(), layout.Quote(column), theirID))
		id := fmt.Sprintf("%s %s no %s of %s", audit.Owner, verb, m.Name, audit.Other)
		p.refused(ctx, id, audit.Owner, query, audit.Other+"."+m.Name+"."+column)
	}
}

var plainName = regexp.MustCompile(`^\w+$`)

func (p *pinner) holds(id, condition string) {
	p.add(id, sqlCheck{Query: "select " + escapeDollars(condition), Expect: isTrue, Closed: true})
}

// columns adds a check for the columns that a role lacks a privilege on, if it has that privilege on others.
func (p *pinner) columns(r *layout.Relation) {
	for _, role := range p.Layout.ClientRoles() {
		grant := r.Grants[role]
		for i, granted := range [][]string{grant.Select, grant.Insert, grant.Update} {
			var closed []string
			for _, c := range r.Columns {
				if !slices.Contains(granted, c.Name) && (i == 0 || !c.Fixed) {
					closed = append(closed, quote.SQL(c.Name))
				}
			}
			if privilege := []string{"select", "insert", "update"}[i]; len(granted) > 0 && closed != nil {
				p.holds(fmt.Sprintf("%s columns %s cannot %s", r.Short(), role, privilege), fmt.Sprintf(
					"not exists (select from pg_attribute where attrelid = %s::regclass and attname "+
						"in (%s) and has_column_privilege(%s, attrelid, attnum, '%s'))",
					quote.SQL(r.Quoted()), strings.Join(closed, ", "), quote.SQL(role), privilege))
			}
		}
	}
}

// buckets adds a check that the private buckets stay private. A public bucket's files are served whatever the policies say.
func (p *pinner) buckets(ctx context.Context) {
	var private []string
	for _, id := range p.DB.Texts(ctx, "select id from storage.buckets where public is not true order by id") {
		if !slices.ContainsFunc(p.markers, func(m *spec.Marker) bool {
			return m.Table == "storage.buckets" && m.Values["id"] == id
		}) {
			private = append(private, quote.SQL(id))
		}
	}
	if private != nil {
		p.holds("buckets stay private", fmt.Sprintf("not exists (select from storage.buckets where public and id in (%s))",
			strings.Join(private, ", ")))
	}
}
