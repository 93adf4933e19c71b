package coverage

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/access/sample"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/quote"
	"pgtrial/internal/base/value"
	"pgtrial/internal/plain/tenancy"
)

// satisfy tries a branch in worlds that are made to fit it: first all its terms at once, and then each that asks who calls.
func (c *Tracker) satisfy(ctx context.Context, t *table, b *branch) {
	// The stranger must stay unlike the caller, so any other user is preferred.
	a := b.actors[max(0, slices.IndexFunc(b.actors, func(a *access.Actor) bool { return a.ID != "" && a.Name != spec.Stranger }))]
	base, s := c.template(t.Relation, a), scene{tracker: c, table: t.Relation}
	truth := s.evaluate(ctx, a, "", slices.Compact(slices.Sorted(slices.Values(b.Terms))), []object{base})
	var failing, all []*logic.Facts
	for _, term := range b.Terms {
		facts := c.engine.Program.Condition(t.Relation, term)
		if all = append(all, facts); !truth[term][0] {
			failing = append(failing, facts)
		}
	}
	goals := []*logic.Facts{logic.Merge(failing...)}
	if len(all) > 1 {
		goals = append(goals, &b.Facts)
		goals = append(goals, filter(failing, func(f *logic.Facts) bool { return slices.ContainsFunc(f.Reads, ofCaller) })...)
	}
	goals = append(goals, c.withReaders(&b.Facts, a)...)
	tried := map[string]bool{}
	for _, goal := range goals {
		for _, way := range []reading{{}, {last: true}, {positive: true}, {positive: true, last: true}} {
			f := &fit{table: t.Relation, rows: map[*layout.Relation]object{t.Relation: maps.Clone(base)}, pinned: map[string]bool{}}
			f.template = func(r *layout.Relation) object { return c.template(r, a) }
			_ = json.Unmarshal([]byte(a.Claims), &f.claims) // they were verified as a token's
			f.solve(goal.Tests, way)
			s := scene{tracker: c, table: t.Relation, rows: []object{f.rows[t.Relation]}}
			store, prelude := c.storeSQL(f, goal, way), f.prelude(c.engine.Layout.Application)
			key := store + prelude + value.Text(s.rows)
			switch run := func() { s.try(ctx, a, prelude, []*branch{b}) }; {
			case b.status != unreached || tried[key]:
			case store == "":
				run()
			default:
				_ = c.engine.Suppose(ctx, store, run) // if the rows are refused, the branch stays unreached
			}
			tried[key] = true
		}
	}
}

// withReaders adds to facts a branch of the select policies of each table that they read, since those bind a policy's queries
// too. The first result has each table's first branch, and so on.
func (c *Tracker) withReaders(facts *logic.Facts, a *access.Actor) (goals []*logic.Facts) {
	const most = 3
	for _, r := range facts.Relations {
		var branches []*logic.Branch
		for _, p := range r.Policies {
			if r.RLS && p.Permissive && p.Binds(a.Role) && slices.Contains(commands[p.Command], spec.Read) {
				branches = append(branches, filter(c.engine.Program.Branches(r, p), func(b *logic.Branch) bool { return !b.Check })...)
			}
		}
		for i := 0; i < most && len(branches) > 0; i++ {
			if i == len(goals) {
				goals = append(goals, facts)
			}
			goals[i] = logic.Merge(goals[i], &branches[i%len(branches)].Facts)
		}
	}
	return goals
}

// template returns a row of r to start from: a's own, any other, or one that is made up.
func (c *Tracker) template(r *layout.Relation, a *access.Actor) object {
	if known := c.engine.Known(r); len(known) > 0 {
		return maps.Clone(known[max(0, slices.IndexFunc(known, func(row *access.Row) bool { return row.Owner == a }))].Stored())
	}
	row := object{}
	for _, column := range r.Columns {
		if column.NotNull {
			row[column.Name] = some(column)
		}
	}
	return row
}

func some(c *layout.Column) any {
	if c != nil {
		if values := sample.For(c); len(values) > 0 {
			return values[0].JSON
		}
	}
	return sample.Word()
}

// prelude is SQL that gives the caller the claims, headers and settings of f.
func (f *fit) prelude(app *tenancy.Application) (sql string) {
	settings := object{"request.jwt.claims": f.claims, "request.headers": merged(f.headers)}
	if app != nil {
		settings = object{}
		for name, text := range app.Values(f.claims) {
			settings[name] = text
		}
	}
	maps.Copy(settings, f.settings)
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		sql += fmt.Sprintf("select set_config(%s, %s, true); ", quote.SQL(name), quote.SQL(value.Text(settings[name])))
	}
	return sql
}

// storeSQL leaves only f's row in each table that goal reads, and no row in one that it wants none in. Triggers and foreign
// keys are off meanwhile, and checks are dropped, because only the branch's own condition is in question.
func (c *Tracker) storeSQL(f *fit, goal *logic.Facts, way reading) (sql string) {
	for _, r := range goal.Relations {
		if !r.Table() {
			continue
		}
		tests := filter(goal.Tests, func(t logic.Test) bool { return t.Left.Relation == r || t.Right.Relation == r })
		sql += "delete from " + r.SQL() + " where true; "
		if !way.positive && len(tests) > 0 && !slices.ContainsFunc(tests, func(t logic.Test) bool { return !t.Negated }) {
			continue
		}
		for _, k := range r.Constraints {
			if k.Kind == "c" && r.Own {
				sql += fmt.Sprintf("alter table %s drop constraint %s; ", r.SQL(), layout.Quote(k.Name))
			}
		}
		var names []string
		for _, column := range filter(r.Columns, func(c *layout.Column) bool { return !c.Generated }) {
			names = append(names, layout.Quote(column.Name))
		}
		sql += fmt.Sprintf("insert into %s (%s) overriding system value select %[2]s from jsonb_populate_record(null::%[1]s, %[3]s); ",
			r.SQL(), strings.Join(names, ", "), quote.SQL(value.Text(f.row(r))))
	}
	if sql == "" {
		return ""
	}
	return "set local session_replication_role = replica; " + sql + "set local session_replication_role = origin"
}
