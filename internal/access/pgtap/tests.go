package pgtap

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/audit"
	"pgtrial/internal/access/layout"
)

func call(function string, args ...string) string {
	quoted := make([]string, len(args))
	for i, arg := range args {
		quoted[i] = literal(arg)
	}
	return "pg_temp." + function + "(" + strings.Join(quoted, ", ") + ")"
}

// unprotectedSQL names the tables of some schemas that a client has a privilege on, and that have no row level security.
const unprotectedSQL = `(select coalesce(string_agg(relname, ', ' order by relname), 'none') from pg_class
  where relnamespace in (select oid from pg_namespace where nspname = any (%s)) and relkind in ('r', 'p')
    and not relrowsecurity and not relispartition and oid not in (select objid from pg_depend where deptype = 'e')
    and exists (select from unnest(array['anon', 'authenticated']) r
      where has_any_column_privilege(r, oid, 'select, insert, update') or has_table_privilege(r, oid, 'delete')))`

// wholeSchema is the section of the tests that are about no one relation or function.
const wholeSchema = "The schema"

func (d *designer) tests(ctx context.Context) []test {
	tests := []test{{wholeSchema, fmt.Sprintf(unprotectedSQL, literals(d.Layout.Schemas)),
		"the tables that are open with no row level security"}}
	for _, bucket := range d.DB.Texts(ctx, "select id from storage.buckets where not public order by id") {
		sql := fmt.Sprintf("(select count(*)::text from storage.buckets where public and id = %s)", literal(bucket))
		tests = append(tests, test{wholeSchema, sql, "the bucket " + bucket + " is not public"})
	}
	for _, r := range d.Layout.Relations {
		switch files := r.String() == "storage.objects"; {
		case files && len(d.rows[r]) == 0, !files && (!r.Own || !r.Exposed || r.Partition || len(r.Columns) == 0):
		case r.Table() && len(d.rows[r]) == 0:
			tests = append(tests, test{r.String(), "", "no row could be made for " + r.Short()})
		case r.Table():
			tests = slices.Concat(tests, d.ofTable(r), d.ofStates(r), d.ofValues(r), closedColumns(r))
		default:
			tests = slices.Concat(tests, d.ofSource(access.Route{Relation: r}, r.Quoted()), closedColumns(r))
		}
	}
	for _, f := range d.Layout.Functions {
		if !slices.Contains(d.Layout.Schemas, f.Schema) || f.Result == "trigger" || f.Result == "event_trigger" {
			continue
		}
		if len(f.Params) == 0 && f.Exposed {
			tests = append(tests, d.ofSource(access.Route{Function: f}, layout.Quote(f.Schema, f.Name)+"()")...)
		}
		for _, role := range roles {
			if !slices.Contains(f.Callers, role) {
				sql := fmt.Sprintf("(select coalesce(bool_or(has_function_privilege(%s, oid, 'execute')), false)::text from pg_proc "+
					"where oid = to_regprocedure(%s))", literal(role), literal(f.Signature))
				tests = append(tests, test{f.String(), sql, role + " cannot call " + f.Signature})
			}
		}
	}
	return tests
}

var roles = []string{"anon", "authenticated"}

// actors returns the personas who try a route in an audit.
func (d *designer) actors(route access.Route) []*access.Actor {
	return slices.DeleteFunc(slices.Clone(d.Users.Actors), func(a *access.Actor) bool {
		return !d.Cast.Tries(d.Cast.Persona(a), route)
	})
}

func (d *designer) ofTable(r *layout.Relation) (tests []test) {
	for _, command := range []string{"select", "insert", "update", "delete"} {
		for _, a := range d.actors(access.Route{Relation: r}) {
			sql := call("writes", a.Name, command, r.Quoted())
			if command == "select" {
				sql = call("reads", a.Name, r.Quoted())
			}
			tests = append(tests, test{r.String(), sql, fmt.Sprintf("the rows of %s that %s can %s", r.Short(), a.Name, command)})
		}
	}
	return tests
}

// labels returns the first values that a flag, an enum or a check allows a column.
func labels(c *layout.Column) []string {
	const most = 4
	if c.Fixed || !slices.Contains([]string{"B", "E", "S"}, c.Type.Category) {
		return nil
	} else if c.Type.Category == "B" {
		return []string{"true", "false"}
	}
	all := slices.Clone(c.Type.Labels)
	for _, check := range c.Checks {
		all = append(all, layout.Constants(check)...)
	}
	return all[:min(len(all), most)]
}

// othersReference returns what the second user's row has in a column that refers to a user or to a row that was made, or "".
func (d *designer) othersReference(r *layout.Relation, c *layout.Column) string {
	other := slices.IndexFunc(d.rows[r], func(made *row) bool { return made.owner == audit.Other })
	if other < 0 || c.Fixed {
		return ""
	}
	text := d.rows[r][other].text(c.Name)
	if key, to := r.Reference(c.Name); d.Layout.NamesUser(r, c) ||
		key != nil && slices.ContainsFunc(d.rows[key.Target], func(made *row) bool { return made.text(to) == text }) {
		return text
	}
	return ""
}

// ofValues has the first user give rows the second user's references, and each label. That tries a policy's WITH CHECK,
// and whatever guards a column such as a role.
func (d *designer) ofValues(r *layout.Relation) (tests []test) {
	if d.Users.Actor(audit.Owner) == nil || !r.Own {
		return nil
	}
	for _, c := range r.Columns {
		try := func(value, words string) {
			for _, command := range []string{"insert", "update"} {
				says := fmt.Sprintf("the rows of %s that %s can %s with %s as %s", r.Short(), audit.Owner, command, words, c.Name)
				tests = append(tests, test{r.String(), call("writes", audit.Owner, command, r.Quoted(), c.Name, value), says})
			}
		}
		if reference := d.othersReference(r, c); reference != "" {
			try(reference, audit.Other+"'s")
		}
		for _, label := range labels(c) {
			try(label, label)
		}
	}
	return tests
}

// ofStates has the outsiders read a table with each label in its rows, and in the rows that those refer to.
func (d *designer) ofStates(r *layout.Relation) (tests []test) {
	tables := []*layout.Relation{r}
	for _, key := range r.Foreign {
		if !slices.Contains(tables, key.Target) {
			tables = append(tables, key.Target)
		}
	}
	for _, t := range slices.DeleteFunc(tables, func(t *layout.Relation) bool { return !t.Own || len(d.rows[t]) == 0 }) {
		for _, c := range t.Columns {
			for _, label := range labels(c) {
				for _, a := range slices.DeleteFunc(slices.Clone(d.Users.Actors), func(a *access.Actor) bool { return !a.Outsider() }) {
					says := fmt.Sprintf("the rows of %s that %s can select while %s.%s is %s", r.Short(), a.Name, t.Short(), c.Name, label)
					tests = append(tests, test{r.String(), call("reads_while", a.Name, r.Quoted(), t.Quoted(), c.Name, label), says})
				}
			}
		}
	}
	return tests
}

// ofSource tries a view, or a function with no arguments.
func (d *designer) ofSource(route access.Route, source string) (tests []test) {
	for _, a := range d.actors(route) {
		says := fmt.Sprintf("the rows that %s shows to %s", strings.TrimPrefix(route.String(), "public."), a.Name)
		tests = append(tests, test{route.String(), call("shows", a.Name, source), says})
	}
	return tests
}

// closedColumns keeps closed the columns that a role lacks a privilege on, where it has it on others.
func closedColumns(r *layout.Relation) (tests []test) {
	for _, role := range roles {
		grant := r.Grants[role]
		for i, granted := range [][]string{grant.Select, grant.Insert, grant.Update} {
			privilege := []string{"select", "insert", "update"}[i]
			for _, c := range r.Columns {
				if len(granted) > 0 && !slices.Contains(granted, c.Name) && (i == 0 || !c.Fixed) {
					sql := fmt.Sprintf("has_column_privilege(%s, %s, %s, %s)::text",
						literal(role), literal(r.Quoted()), literal(c.Name), literal(privilege))
					tests = append(tests, test{r.String(), sql, fmt.Sprintf("%s cannot %s %s.%s", role, privilege, r.Short(), c.Name)})
				}
			}
		}
	}
	return tests
}
