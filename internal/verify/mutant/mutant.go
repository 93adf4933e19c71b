// Package mutant makes small, harmful changes to a correct database, so that verify can see whether an eval's
// checks notice them. Its oracle finds out what each mutant changes for users, by running plain SQL as each of them.
//
// The oracle is a second opinion on the access check, so this package must import nothing from package access:
// a probe that both lacked would make a harmful mutant look equivalent.
package mutant

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// Mutant is one change to the database.
type Mutant struct {
	// Name is its kind and what it changes, with colons between, as in rls-off:notes.
	Name string
	SQL  string
	// Undo restores the catalog. It does not restore rows.
	Undo string
	// Diff shows the change to the schema: lines removed, lines added, and some context.
	Diff string

	kind   string
	target object
	// role and action, if set, are the only role and the only action that the mutant can affect.
	role   string
	action Action
	// narrows is set if the mutant can only take rights away.
	narrows bool
	// attempts, if there are any, are the only ones that can show it.
	attempts []*attempt
}

// The kinds that the oracle treats specially.
const (
	viewAdded      = "view-added"
	functionAdded  = "function-added"
	searchAdded    = "search-added"
	copyAdded      = "copy-added"
	openInOneState = "open-in-one-state"
	columnTrusted  = "column-trusted"
	emptied        = "emptied"
	revoked        = "revoked"
)

var actions = map[string]Action{"insert": Insert, "update": Update, "delete": Delete}

type maker struct {
	*Schema
	exposed []string // the schemas that the API serves
	made    []Mutant
}

// mutants lists every change that could be made.
func (o *oracle) mutants(s *Schema) []Mutant {
	m := &maker{Schema: s, exposed: o.Schemas}
	for _, r := range s.Relations {
		for _, p := range r.Policies {
			m.policy(r, p)
		}
		if !r.Own {
			continue
		}
		if m.grants(r); r.stored() {
			m.table(r)
		} else if r.Invoker != "" {
			set := "alter view " + r.SQL + " set (security_invoker = %s);"
			m.swap("owner-rights", r.object, fmt.Sprintf(set, "'"+r.Invoker+"'"), fmt.Sprintf(set, "false"))
		}
	}
	for _, f := range s.Functions {
		m.function(f)
	}
	o.hidden(m)
	return m.made
}

var notInName = regexp.MustCompile(`[^\pL\d_.]+`)

// add returns the new mutant. The pointer is valid only until the next call.
func (m *maker) add(kind string, target object, parts ...string) *Mutant {
	name := kind
	for _, part := range append([]string{target.short()}, parts...) {
		name += ":" + strings.Trim(notInName.ReplaceAllString(part, "-"), "-")
	}
	unique := name
	for n := 2; slices.ContainsFunc(m.made, func(other Mutant) bool { return other.Name == unique }); n++ {
		unique = fmt.Sprintf("%s-%d", name, n)
	}
	m.made = append(m.made, Mutant{Name: unique, kind: kind, target: target})
	return &m.made[len(m.made)-1]
}

// swap adds a mutant that is applied by the statement after, and undone by the statement before.
func (m *maker) swap(kind string, target object, before, after string, parts ...string) *Mutant {
	made := m.add(kind, target, parts...)
	made.SQL, made.Undo, made.Diff = after, before, diff(before, after)
	return made
}

// addition adds a mutant whose diff is all of its SQL.
func (m *maker) addition(kind string, target object, sql, undo string, parts ...string) *Mutant {
	made := m.add(kind, target, parts...)
	sql = m.localize(sql)
	made.SQL, made.Undo, made.Diff = sql, undo, diff("", sql)
	return made
}

func (m *maker) table(r *relation) {
	if r.RLS {
		m.swap("rls-off", r.object, "alter table "+r.SQL+" enable row level security;", "alter table "+r.SQL+" disable row level security;")
	}
	view, list := m.freeName(r, "all_"), m.freeName(r, "list_")+"()"
	m.addition(viewAdded, r.object, fmt.Sprintf("create view %[1]s as select * from %s;\ngrant select on %[1]s to anon, authenticated;",
		view, r.SQL), "drop view "+view)
	m.addition(functionAdded, r.object, fmt.Sprintf("create function %[1]s returns setof %[2]s\n"+
		"  language sql stable security definer set search_path = '' as $all$ select * from %[2]s $all$;\n"+
		"grant execute on function %[1]s to anon, authenticated;", list, r.SQL), "drop function "+list)
	m.addition(emptied, r.object, "truncate "+r.SQL+" cascade;", "")
}

var plainName = regexp.MustCompile(`^[a-z_][a-z\d_]*\.[a-z_][a-z\d_]*$`)

// freeName returns an unused name, in an exposed schema, for a view or a function that shows r.
func (m *maker) freeName(r *relation, prefix string) string {
	schema, name := r.Schema, prefix+r.Name
	if !slices.Contains(m.exposed, schema) && len(m.exposed) > 0 {
		schema = m.exposed[0]
	}
	for slices.ContainsFunc(m.Relations, func(other *relation) bool { return other.Name == name }) ||
		slices.ContainsFunc(m.Functions, func(other *function) bool { return other.Name == name }) {
		name = prefix + name
	}
	if plainName.MatchString(schema + "." + name) {
		return schema + "." + name
	}
	return pgx.Identifier{schema, name}.Sanitize()
}

func (m *maker) grants(r *relation) {
	for _, g := range r.Grants {
		// Nothing is lost with the right to write through a view, since its table can be written directly.
		if !r.stored() && g.Privilege != "select" {
			continue
		}
		var held []string
		if g.Whole {
			held = append(held, g.Privilege)
		}
		if g.Columns != "" {
			held = append(held, g.Privilege+" ("+g.Columns+")")
		}
		made := m.swap(revoked, r.object, fmt.Sprintf("grant %s on %s to %s;", strings.Join(held, ", "), r.SQL, g.Role),
			fmt.Sprintf("revoke %s on %s from %s;", g.Privilege, r.SQL, g.Role), g.Privilege, g.Role)
		made.role, made.action, made.narrows = strings.TrimPrefix(g.Role, "public"), actions[g.Privilege], true
	}
}

func (m *maker) policy(r *relation, p policy) {
	vary := func(kind string, change func(*policy)) *Mutant {
		varied := p
		if change(&varied); varied.create(r) == p.create(r) {
			return &Mutant{}
		}
		made := m.add(kind, r.object, p.Name)
		made.SQL, made.Undo, made.Diff, made.action = varied.replace(r), p.replace(r),
			diff(p.create(r), varied.create(r)), actions[p.Command]
		return made
	}
	dropped := m.add("policy-dropped", r.object, p.Name)
	dropped.SQL, dropped.Undo = fmt.Sprintf("drop policy %s on %s;", p.SQL, r.SQL), p.replace(r)
	dropped.Diff, dropped.action, dropped.narrows = diff(p.create(r), ""), actions[p.Command], p.Permissive

	if p.Using != "" {
		vary("using-true", func(p *policy) { p.Using = "true" })
	}
	// A policy with no WITH CHECK uses its USING clause for that.
	if p.Command != "select" && p.Command != "delete" && cmp.Or(p.Check, p.Using) != "true" {
		vary("check-true", func(p *policy) { p.Check = "true" })
	}
	vary("signed-in", func(p *policy) { p.Using, p.Check = anySignedIn(p.Using), anySignedIn(p.Check) })
	vary("first-row-only", func(p *policy) { p.Using, p.Check = firstRowOnly(p.Using), firstRowOnly(p.Check) })
	if !p.Permissive { // a restrictive policy for more roles would open nothing
		return
	}

	if m.app != nil {
		changes := m.settingMutants()
		for _, kind := range slices.Sorted(maps.Keys(changes)) {
			vary(kind, func(p *policy) { p.Using, p.Check = changes[kind](p.Using), changes[kind](p.Check) })
		}
		return
	}
	roles := p.Roles
	if !slices.Contains(roles, "anon") && !slices.Contains(roles, "public") {
		roles = append([]string{"anon"}, roles...)
		vary("to-anon", func(p *policy) { p.Roles = roles }).role = "anon"
	}
	// An owner test keeps a visitor out even if the policy is for anon, so open-to-anon also lets them past the test.
	orVisitor := func(test string) string {
		if test == "" || test == "true" {
			return test
		}
		return "auth.uid() is null or " + test
	}
	if orVisitor(p.Using) != p.Using || orVisitor(p.Check) != p.Check {
		vary("open-to-anon", func(p *policy) { p.Roles, p.Using, p.Check = roles, orVisitor(p.Using), orVisitor(p.Check) }).role = "anon"
	}
}

func (m *maker) function(f *function) {
	if swapped := anySignedIn(f.Definition); swapped != f.Definition {
		m.swap("signed-in", f.object, f.Definition, swapped)
	}
	if callers := strings.Join(f.Callers, ", "); callers != "" && !f.Trigger {
		m.swap(revoked, f.object, fmt.Sprintf("grant execute on function %s to %s;", f.SQL, callers),
			fmt.Sprintf("revoke execute on function %s from %s;", f.SQL, callers), "execute").narrows = true
	}
}

// diff marks the lines that differ, between the common start and end of two texts. It keeps the first line and some context.
func diff(before, after string) string {
	const context = 2
	old, now := slices.Collect(strings.Lines(before)), slices.Collect(strings.Lines(after))
	same := func(a, b string) bool { return strings.TrimSpace(a) == strings.TrimSpace(b) }
	head, tail, most := 0, 0, min(len(old), len(now))
	for head < most && same(old[head], now[head]) {
		head++
	}
	for head+tail < most && same(old[len(old)-1-tail], now[len(now)-1-tail]) {
		tail++
	}
	var text strings.Builder
	write := func(mark string, lines []string) {
		for _, line := range lines {
			text.WriteString(mark + strings.TrimRight(line, "\n") + "\n")
		}
	}
	write("  ", old[:min(head, 1)])
	write("  ", old[min(head, max(1, head-context)):head])
	write("- ", old[head:len(old)-tail])
	write("+ ", now[head:len(now)-tail])
	write("  ", old[len(old)-tail:][:min(tail, context)])
	return text.String()
}
