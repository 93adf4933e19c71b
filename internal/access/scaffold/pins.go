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
)

// This file states what markers cannot. They are two strangers' rows, so they say nothing of
// the rows that the project seeds, of what colleagues may do to each other's, or of columns.

// stocked lists the exposed tables and views that have rows. It is asked before any are made.
func stocked(ctx context.Context, lab *access.Lab) (relations []*layout.Relation) {
	for _, r := range lab.Layout.Relations {
		if r.Own && r.Exposed && lab.Query(ctx, nil, "select from "+r.SQL()+" limit 1").Count > 0 {
			relations = append(relations, r)
		}
	}
	return relations
}

// pinner writes checks that hold today.
type pinner struct {
	*matrix
	d   *document
	ids map[string]bool
	// users are the project's own.
	users []string
}

func (m *matrix) pin(ctx context.Context, ids map[string]bool) string {
	p := &pinner{matrix: m, d: &document{}, ids: ids}
	for _, persona := range m.Personas {
		if persona.Email != "" {
			p.users = append(p.users, persona.Name)
		}
	}
	for _, r := range m.stocked {
		p.seededRows(ctx, r)
	}
	for _, s := range m.statements {
		// One side door, such as moving a row into another's account, has a rule allow the whole action. The front door stays shut.
		r := m.Layout.Find(s.marker.Table)
		if s.Rows == nil && s.Read.Right(audit.Owner, audit.Other) == spec.May {
			p.others(ctx, r, audit.Owner, []string{audit.Other}, "reads", "")
		}
		if s.Rows == nil && s.Change.Right(audit.Owner, audit.Other) == spec.May {
			p.others(ctx, r, audit.Owner, []string{audit.Other}, "changes", " for update")
		}
	}
	for _, r := range m.Layout.Relations {
		if r.Own && r.Exposed {
			p.columns(r)
		}
	}
	p.buckets(ctx)
	return p.d.String()
}

// theirID stands in a query for a persona's id. No name can hold it.
const theirID = "\x00"

// escapeDollars rewrites each quoted name and constant that has a dollar sign, which a check's SQL would take for a reference.
func escapeDollars(sql string) string {
	return quoted.ReplaceAllStringFunc(sql, func(text string) string {
		if !strings.Contains(text, "$") {
			return text
		}
		return "U&" + strings.NewReplacer(`\`, `\\`, "$", `\0024`).Replace(text)
	})
}

var quoted = regexp.MustCompile(`"(?:[^"]|"")*"|'(?:[^']|'')*'`)

func (p *pinner) write(id, check string) {
	p.d.line("  - {id: %s, sql: {%s}}", unique(p.ids, slug(id), "-"), check)
}

// refused states that name gets nowhere with query, if that is so and it works for someone else.
// theirID in it is that of whose.
func (p *pinner) refused(ctx context.Context, id, name, query, whose string) bool {
	try := func(name string) access.Answer {
		if whose == "" {
			return p.Query(ctx, p.Actor(name), query)
		}
		return p.Query(ctx, p.Actor(name), strings.ReplaceAll(query, theirID, constant(p.Actor(whose).ID)))
	}
	if answer := try(name); answer.Count > 0 || answer.Refusal != nil && answer.Refusal.Code != "42501" {
		return false
	}
	written := strings.ReplaceAll(escapeDollars(query), theirID, "$"+whose)
	for _, control := range slices.Concat([]string{whose}, p.users, []string{spec.Service, audit.Owner}) {
		if control != "" && control != name && try(control).Count > 0 {
			p.write(id, fmt.Sprintf("as: %s, query: %s, expect: {refused: true}, control: %s", name, flow(written), control))
			return true
		}
	}
	return false
}

func (p *pinner) seededRows(ctx context.Context, r *layout.Relation) {
	from := "from " + audit.Quote(r.Schema, r.Name)
	for _, name := range slices.Concat([]string{spec.Anon, spec.Stranger}, p.users) {
		// The API reaches no row that cannot be read.
		if p.refused(ctx, name+" reads no "+r.Short(), name, "select "+from, "") || !r.Table() || !slices.Contains(p.users, name) {
			continue
		}
		unseen := p.others(ctx, r, name, p.users, "reads", "")
		// A row can be locked by those whom a policy lets change it.
		if !p.refused(ctx, name+" changes no "+r.Short(), name, "select "+from+" for update", "") && !unseen {
			p.others(ctx, r, name, p.users, "changes", " for update")
		}
		p.refused(ctx, name+" deletes no "+r.Short(), name, "delete "+from, "")
	}
}

// others states that name is refused the rows of r that are the first of owners' to have any.
func (p *pinner) others(ctx context.Context, r *layout.Relation, name string, owners []string, verb, locking string) bool {
	i := slices.IndexFunc(r.Columns, func(c *layout.Column) bool {
		return slices.ContainsFunc(p.markers, func(m *spec.Marker) bool { return m.Table == r.Short() && m.Values[c.Name] == "$"+spec.Owner })
	})
	return i >= 0 && slices.ContainsFunc(owners, func(owner string) bool {
		query := fmt.Sprintf("select from %s where %s = %s%s", audit.Quote(r.Schema, r.Name), audit.Quote(r.Columns[i].Name), theirID, locking)
		return owner != name && p.refused(ctx, fmt.Sprintf("%s %s no %s of %s", name, verb, r.Short(), owner), name, query, owner)
	})
}

func (p *pinner) holds(id, condition string) {
	p.write(id, fmt.Sprintf("query: %s, expect: {equals: true}, closed: true", flow("select "+escapeDollars(condition))))
}

func constant(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// columns states those that a role is kept from, where it is granted others.
func (p *pinner) columns(r *layout.Relation) {
	for _, role := range []string{"anon", "authenticated"} {
		grant := r.Grants[role]
		for i, granted := range [][]string{grant.Select, grant.Insert, grant.Update} {
			var closed []string
			for _, c := range r.Columns {
				if !slices.Contains(granted, c.Name) && (i == 0 || !c.Fixed) {
					closed = append(closed, constant(c.Name))
				}
			}
			if privilege := []string{"select", "insert", "update"}[i]; len(granted) > 0 && closed != nil {
				p.holds(fmt.Sprintf("%s columns %s cannot %s", r.Short(), role, privilege), fmt.Sprintf(
					"not exists (select from pg_attribute where attrelid = %s::regclass and attname in (%s) and has_column_privilege('%s', attrelid, attnum, '%s'))",
					constant(audit.Quote(r.Schema, r.Name)), strings.Join(closed, ", "), role, privilege))
			}
		}
	}
}

// buckets states those that are private. The files of a public one are served whatever the policies say.
func (p *pinner) buckets(ctx context.Context) {
	var private []string
	for _, row := range p.Query(ctx, nil, "select id from storage.buckets where public is not true order by id").Rows {
		if !slices.ContainsFunc(p.markers, func(m *spec.Marker) bool { return m.Table == "storage.buckets" && m.Values["id"] == *row[0] }) {
			private = append(private, constant(*row[0]))
		}
	}
	if private != nil {
		p.holds("buckets stay private", fmt.Sprintf("not exists (select from storage.buckets where public and id in (%s))", strings.Join(private, ", ")))
	}
}
