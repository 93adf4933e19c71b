package audit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"pgtrial/internal/access/cast"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/access/vocab"
	"pgtrial/internal/base/quote"
	"pgtrial/internal/world/sqltext"
)

const caller = "(select auth.uid())"

// conditions are guesses, in SQL, at who a table's rightful users are.
type conditions struct {
	readers, writers []string // the narrowest first
	placed           string   // a new row's parents are visible, and of its own tenant

	schema  *cast.Schema
	bucket  string            // the one that they are about, if the table is storage.objects
	helpers map[string]string // the definitions of the functions that they call, by name
}

func (x *fixer) conditions(r *layout.Relation, holes []*hole) *conditions {
	c := &conditions{schema: x.Cast.Schema, helpers: map[string]string{}}
	t := x.Cast.Table(r)
	if bucket, ok := strings.CutPrefix(holes[0].Object, spec.BucketPrefix); ok {
		c.bucket, c.writers = bucket, []string{"(storage.foldername(name))[1] = " + caller + "::text", "owner_id = " + caller + "::text"}
		c.readers = c.writers
	}
	if t == nil {
		return c
	}
	anyone := func(string) bool { return true }
	manages := func(role string) bool { return vocab.Rank(role) >= vocab.ManagerRank || role == "true" }
	writes := func(role string) bool { return !vocab.ReadOnly(role) }
	own, named, member := c.owned(t, 0), namesCaller(t), c.member(t, anyone, 0)
	writer := c.member(t, writes, 0)
	c.writers = present(own, both(own, writer), c.member(t, manages, 0), writer, named, either(named, writer))
	private, visible := present(own, named, member, either(named, member)), visibleParents(t)
	c.readers = slices.Clone(private)
	if open := published(t); open != "" {
		c.readers = append(c.readers, open)
		for _, condition := range private {
			c.readers = append(c.readers, either(open, condition))
		}
	}
	c.readers = present(append(c.readers, visible, either(named, visible))...)
	c.placed = visible
	return c
}

// present leaves out empty and repeated conditions.
func present(conditions ...string) (kept []string) {
	for _, condition := range conditions {
		if condition != "" && !slices.Contains(kept, condition) {
			kept = append(kept, condition)
		}
	}
	return kept
}

func either(conditions ...string) string { return strings.Join(present(conditions...), " or ") }

func both(conditions ...string) string {
	kept := slices.DeleteFunc(present(conditions...), func(condition string) bool { return condition == "true" })
	for i, condition := range kept {
		if len(kept) > 1 && len(logic.Alternatives(condition)) > 1 {
			kept[i] = "(" + condition + ")"
		}
	}
	return strings.Join(kept, " and ")
}

// oneLine joins the lines of a condition that PostgreSQL printed. Texts in it keep theirs.
func oneLine(sql string) string {
	var line strings.Builder
	end := 0
	for at, token := range sqltext.PlacedTokens(sql) {
		line.WriteString(pick(at > end, " ", "") + token)
		end = at + len(token)
	}
	return line.String()
}

// within adds a condition to a policy's own. A policy that serves other buckets too stays as it is for those.
func (c *conditions) within(old, condition string) string {
	if c.bucket != "" && (strings.Count(old, "bucket_id") != 1 || !strings.Contains(old, "bucket_id = "+quote.SQL(c.bucket))) {
		condition = either("bucket_id <> "+quote.SQL(c.bucket), condition)
	}
	return both(old, condition)
}

// withHelpers puts the functions that sql calls before it.
func (c *conditions) withHelpers(sql string) string {
	var definitions string
	for _, name := range slices.Sorted(maps.Keys(c.helpers)) {
		if strings.Contains(sql, name+"(") {
			definitions += c.helpers[name] + "\n"
		}
	}
	return pick(definitions == "", "", "create schema if not exists private;\n") + definitions + sql
}

func isCaller(t *cast.Table, column *layout.Column) string {
	name := layout.Quote(column.Name)
	if key, to := t.Reference(column.Name); key != nil && key.Target.Own && column.Type.Name != "uuid" && column.Type.Category != "S" {
		for _, k := range key.Target.Foreign {
			if k.Target.String() == "auth.users" {
				return fmt.Sprintf("%s in (select %s from %s where %s = %s)",
					name, layout.Quote(to), key.Target.Quoted(), layout.Quote(k.Columns[0]), caller)
			}
		}
	}
	switch {
	case column.Type.Element != nil:
		return fmt.Sprintf("%s::text = any (%s::text[])", caller, name)
	case column.Type.Name == "uuid" || column.Type.Category == "N":
		return name + " = " + caller
	case strings.Contains(column.Name, "email"):
		return name + " = (select auth.email())"
	}
	return name + " = " + caller + "::text"
}

// namesCaller holds if any of the row's user columns is the caller.
func namesCaller(t *cast.Table) string {
	var all []string
	for _, column := range t.Users {
		all = append(all, isCaller(t, column))
	}
	return either(all...)
}

// through lifts a condition on a parent to its child.
func through(k cast.Link, condition string) string {
	if condition == "" {
		return ""
	}
	columns := pick(len(k.Columns) > 1, "("+columnList(k.Columns)+")", columnList(k.Columns))
	return fmt.Sprintf("%s in (select %s from %s where %s)", columns, columnList(k.To), k.Target.Quoted(), condition)
}

const deepestParent = 3

// owned holds if the caller is the row's main user, or for a row without one, that of what it belongs to.
func (c *conditions) owned(t *cast.Table, depth int) string {
	if len(t.Users) > 0 {
		return isCaller(t, t.Users[0])
	}
	for _, k := range t.Parents {
		if k.Target != t && depth < deepestParent {
			if condition := through(k, c.owned(k.Target, depth+1)); condition != "" {
				return condition
			}
		}
	}
	return ""
}

// member holds if the caller has a wanted role in the row's tenant.
func (c *conditions) member(t *cast.Table, wanted func(role string) bool, depth int) string {
	for _, claimed := range t.Claims {
		if len(claimed.Path) > 0 {
			path := strings.Replace(strings.Join(claimed.Path, ","), "user_metadata", "app_metadata", 1)
			return fmt.Sprintf("%s::text = (select auth.jwt() #>> %s)", layout.Quote(claimed.Column), quote.SQL("{"+path+"}"))
		}
	}
	if m := c.membership(t); m != nil {
		return c.seat(m, m.Scope.To[0], wanted)
	}
	if m := t.Member; m != nil && len(m.Scope.Columns) == 1 {
		return c.seat(m, m.Scope.Columns[0], wanted)
	}
	for _, k := range t.Parents {
		if k.Target == t || depth == deepestParent {
			continue
		}
		if m := c.membership(k.Target); m != nil && slices.Equal(m.Scope.To, k.To) {
			return c.seat(m, k.Columns[0], wanted)
		}
		if condition := through(k, c.member(k.Target, wanted, depth+1)); condition != "" {
			return condition
		}
	}
	return ""
}

// membership returns what makes users members of t's rows, or nil.
func (c *conditions) membership(t *cast.Table) *cast.Membership {
	for _, other := range c.schema.Tables {
		if m := other.Member; m != nil && m.Scope.Target == t && len(m.Scope.Columns) == 1 {
			return m
		}
	}
	return nil
}

// seat holds if column is one of the scopes in which the caller has a wanted role. It asks through a function that row level
// security does not bind, because a policy that reads a table of members easily leads back to itself.
func (c *conditions) seat(m *cast.Membership, column string, wanted func(role string) bool) string {
	scope, name := m.Table.Column(m.Scope.Columns[0]), layout.Quote("private", "my_"+m.Table.Name)
	definition := func(params, condition string) string {
		return fmt.Sprintf("create or replace function %s(%s) returns setof %s\n"+
			"  language sql stable security definer set search_path = ''\n  as $$ select %s from %s where %s $$;",
			name, params, scope.SQL, layout.Quote(scope.Name), m.Table.Quoted(),
			both(isCaller(m.Table, m.Table.Column(m.User)), unless(m.Table, vocab.Ended), condition))
	}
	var roles []string
	if m.Role != nil {
		roles = slices.DeleteFunc(slices.Clone(m.Role.Ranks), func(role string) bool { return !wanted(role) })
	}
	if m.Role == nil || len(roles) == len(m.Role.Ranks) || len(roles) == 0 {
		c.helpers[name] = definition("", "")
		return fmt.Sprintf("%s in (select %s())", layout.Quote(column), name)
	}
	for i, role := range roles {
		roles[i] = quote.SQL(role)
	}
	name = layout.Quote("private", "my_"+m.Table.Name+"_as")
	c.helpers[name] = definition("variadic text[]", layout.Quote(m.Role.Column)+"::text = any ($1)")
	return fmt.Sprintf("%s in (select %s(%s))", layout.Quote(column), name, strings.Join(roles, ", "))
}

// unless holds if no flag, time or label of the row is in a state that is.
func unless(t *cast.Table, is func(column, value string) bool) string {
	var all []string
	for _, c := range t.Columns {
		switch name := layout.Quote(c.Name); {
		case !isState(c):
		case c.Type.Category == "B" && is(c.Name, "true"):
			all = append(all, name+" is not true")
		case c.Type.Category == "B" && is(c.Name, "false"):
			all = append(all, name)
		case c.Type.Category == "D" && is(c.Name, "2020-01-01") && !vocab.Expiry(c.Name):
			all = append(all, name+" is null")
		case c.Type.Category == "D" && is(c.Name, "") && !c.NotNull:
			all = append(all, name+" is not null")
		default:
			var states []string
			for _, label := range labels(c) {
				states = append(states, pick(is(c.Name, label), quote.SQL(label), ""))
			}
			if states = present(states...); states != nil {
				all = append(all, name+" not in ("+strings.Join(states, ", ")+")")
			}
		}
	}
	return both(all...)
}

// published holds if the row is in no state that hides it.
func published(t *cast.Table) string { return unless(t, vocab.Hides) }

// visibleParents holds if the caller can read each row that the row refers to, and each is of the row's own tenant.
func visibleParents(t *cast.Table) string {
	var all []string
	for _, k := range t.Parents {
		if k.Target == t { // a policy that reads its own table recurses
			continue
		}
		var same []string
		equal := func(parent, child []string) {
			for i := range parent {
				same = append(same, fmt.Sprintf("p.%s = %s", layout.Quote(parent[i]), layout.Quote(t.Name, child[i])))
			}
		}
		equal(k.To, k.Columns)
		for _, mine := range t.Parents {
			for _, theirs := range k.Target.Parents {
				if mine.Target == theirs.Target && mine.Target.Tenant && slices.Equal(mine.To, theirs.To) {
					equal(theirs.Columns, mine.Columns)
				}
			}
		}
		condition := fmt.Sprintf("exists (select from %s p where %s)", k.Target.Quoted(), both(same...))
		all = append(all, either(pick(t.Column(k.Columns[0]).NotNull, "", layout.Quote(k.Columns[0])+" is null"), condition))
	}
	return both(all...)
}
