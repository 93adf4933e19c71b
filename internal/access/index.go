package access

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
)

// place is a column of a relation. With no column it stands for the relation's rows.
type place struct {
	relation *layout.Relation
	column   string
}

// index says which code reads what, so that a step is followed only by the requests that it can affect.
type index struct {
	routes   []Route
	all      *logic.Facts
	hook     *logic.Facts           // of the token hook
	facts    map[Route]*logic.Facts // of all that a request to the route can run
	readers  map[place][]Route
	tests    map[place][]logic.Test               // with the column on the left
	guarded  map[*layout.Relation]map[string]bool // see guardedColumns
	apart    map[*layout.Column]bool              // see setsApart
	grantees map[*layout.Relation][]string        // the columns that code compares with the caller

	tokens tokens
	plain  []*Row // the seeded rows whose tokens, if they have any, are only keys
}

// allFacts returns the facts of all the project's code.
func allFacts(l *layout.Layout, p *logic.Program) *logic.Facts {
	var all []*logic.Facts
	for _, r := range l.Relations {
		if r.Own || r.Table() {
			all = append(all, guardFacts(p, r), p.Triggers(r))
		}
	}
	for _, f := range l.Functions {
		all = append(all, p.Function(f))
	}
	return logic.Merge(all...)
}

// guardFacts returns the facts of a view's query, or of a table's policies.
func guardFacts(p *logic.Program, r *layout.Relation) *logic.Facts {
	all := []*logic.Facts{p.View(r)}
	for _, policy := range r.Policies {
		all = append(all, p.Policy(r, policy))
	}
	return logic.Merge(all...)
}

// bothWays returns the tests of facts, and those between two things that are not constants the other way round too.
func bothWays(facts *logic.Facts) []logic.Test {
	tests := slices.Clone(facts.Tests)
	for _, t := range facts.Tests {
		if kind := t.Right.Kind; kind != logic.Constant && kind != logic.Null && kind != logic.Now {
			t.Left, t.Right = t.Right, t.Left
			tests = append(tests, t)
		}
	}
	return tests
}

// tested returns the columns that the project's code compares with a constant, null or the time.
func (m *Markers) tested() map[place]bool {
	if m.tests == nil {
		m.tests = map[place]bool{}
		for _, t := range allFacts(m.schema, m.program).Tests {
			m.tests[place{t.Left.Relation, t.Left.Name}] = m.tests[place{t.Left.Relation, t.Left.Name}] || isState(t)
		}
	}
	return m.tests
}

// isState reports whether a test is about a row alone, and not about who asks or about other rows.
func isState(t logic.Test) bool {
	return t.Left.Kind == logic.Column && (t.Right.Kind == logic.Constant || t.Right.Kind == logic.Null || t.Right.Kind == logic.Now)
}

// prepare makes the index, and the rows that a search needs besides the markers. Later calls do nothing.
func (e *Engine) prepare(ctx context.Context) *index {
	if e.index != nil {
		return e.index
	}
	x := &index{
		all: allFacts(e.Layout, e.Program), hook: &logic.Facts{}, facts: map[Route]*logic.Facts{}, readers: map[place][]Route{},
		tests: map[place][]logic.Test{}, guarded: map[*layout.Relation]map[string]bool{},
		apart: map[*layout.Column]bool{}, grantees: map[*layout.Relation][]string{}, tokens: tokens{},
	}
	e.index = x
	if !e.Client.tx.nested() {
		e.Markers.furnish(ctx)
		e.Markers.plantSecrets(ctx, x.all)
	}
	e.Markers.survey(ctx, x.all.Constants)
	for _, r := range e.Layout.Relations {
		marked := len(e.Markers.byTable[r]) > 0
		if len(r.Columns) > 0 && (r.Exposed && (r.Own || marked) || marked && r.String() == "storage.objects") {
			x.routes = append(x.routes, Route{Relation: r})
		}
		for _, row := range e.Known(r) {
			x.tokens.add(row)
			if row.Seeded && r.Own && !slices.ContainsFunc(row.tokens, func(t string) bool {
				return !slices.Contains(r.Key, row.columnOf(t))
			}) {
				x.plain = append(x.plain, row)
			}
		}
	}
	for _, f := range e.Layout.Functions {
		if slices.Equal(e.options.Config.Auth.TokenHook, []string{f.Schema, f.Name}) {
			x.hook = e.Program.Function(f)
		}
		if f.Exposed {
			x.routes = append(x.routes, Route{Function: f})
		}
	}
	for _, t := range bothWays(x.all) {
		if t.Left.Kind == logic.Column {
			x.tests[place{t.Left.Relation, t.Left.Name}] = append(x.tests[place{t.Left.Relation, t.Left.Name}], t)
		}
		if t.Left.Kind == logic.Column && t.Right.Kind == logic.Claim &&
			(slices.Equal(t.Right.Path, []string{"sub"}) || slices.Equal(t.Right.Path, []string{"email"})) {
			x.grantees[t.Left.Relation] = append(x.grantees[t.Left.Relation], t.Left.Name)
		}
	}
	guards := map[*layout.Relation]*logic.Facts{}
	for _, route := range x.routes {
		x.add(route, e.reach(route, guards))
	}
	return x
}

// reach returns the facts of a route, with those of the policies and triggers that it can set off. guards is a cache.
func (e *Engine) reach(route Route, guards map[*layout.Relation]*logic.Facts) *logic.Facts {
	var all []*logic.Facts
	read, written := map[*layout.Relation]bool{}, map[*layout.Relation]bool{}
	var add func(facts *logic.Facts, depth int)
	use := func(r *layout.Relation, writes bool, depth int) {
		if guards[r] == nil {
			guards[r] = guardFacts(e.Program, r)
		}
		if !read[r] {
			read[r] = true
			add(guards[r], depth)
		}
		if writes && !written[r] {
			written[r] = true
			add(e.Program.Triggers(r), depth)
		}
	}
	add = func(facts *logic.Facts, depth int) {
		if all = append(all, facts); depth == 3 {
			return
		}
		for _, r := range facts.Relations {
			viewOf := route.Relation != nil && !route.Relation.Table() && depth == 0
			use(r, viewOf || slices.ContainsFunc(facts.Writes, func(w logic.Write) bool { return w.Relation == r }), depth+1)
		}
	}
	if route.Function != nil {
		add(e.Program.Function(route.Function), 0)
	} else {
		use(route.Relation, true, 0)
	}
	facts := logic.Merge(all...)
	if slices.ContainsFunc(facts.Reads, func(t logic.Term) bool {
		return t.Kind == logic.Claim && !slices.Equal(t.Path, []string{"sub"})
	}) {
		return logic.Merge(facts, e.index.hook, &logic.Facts{Tests: tested(e.index.hook.Reads)})
	}
	return facts
}

// tested returns a test of each term, for code whose every value matters.
func tested(terms []logic.Term) (tests []logic.Test) {
	for _, term := range terms {
		tests = append(tests, logic.Test{Left: term})
	}
	return tests
}

func (x *index) add(route Route, facts *logic.Facts) {
	x.facts[route] = facts
	var terms []logic.Term
	for _, t := range facts.Tests {
		terms = append(terms, t.Left, t.Right)
	}
	for _, w := range facts.Writes {
		for _, values := range w.Values {
			terms = append(terms, values...)
		}
	}
	if facts.Dynamic {
		terms = append(terms, facts.Reads...)
	}
	places := map[place]bool{}
	for _, term := range terms {
		places[place{term.Relation, term.Name}] = term.Kind == logic.Column || places[place{term.Relation, term.Name}]
	}
	for _, r := range facts.Relations {
		// Code that only adds to a table does not depend on the rows that are in it.
		places[place{relation: r}] = slices.ContainsFunc(terms, func(t logic.Term) bool { return t.Relation == r }) ||
			!slices.ContainsFunc(facts.Writes, func(w logic.Write) bool { return w.Relation == r && w.Command == "insert" })
	}
	for p, read := range places {
		if read {
			x.readers[p] = append(x.readers[p], route)
		}
	}
}

// affected returns the routes whose code reads something that changes wrote.
func (x *index) affected(changes []Change) (routes []Route) {
	for _, c := range changes {
		columns := c.Columns()
		if c.Before == nil || c.After == nil {
			columns = []string{""}
		}
		for _, column := range columns {
			routes = append(routes, x.readers[place{c.Table, column}]...)
		}
	}
	return x.inOrder(routes)
}

// reading returns the routes whose code reads a term that is wanted.
func (x *index) reading(wanted func(logic.Term) bool) []Route {
	return filter(x.routes, func(route Route) bool { return slices.ContainsFunc(x.facts[route].Reads, wanted) })
}

// inOrder returns the routes without repeats, in the order of the catalog.
func (x *index) inOrder(routes []Route) []Route {
	if routes == nil {
		return nil
	}
	wanted := map[Route]bool{}
	for _, route := range routes {
		wanted[route] = true
	}
	return filter(x.routes, func(route Route) bool { return wanted[route] })
}

// unlike returns at most n of routes, and prefers those whose code makes other tests than the ones before.
// A hundred tables whose policies ask the same question of one table need not each be asked again.
func (x *index) unlike(routes []Route, n int) []Route {
	if len(routes) <= n {
		return routes
	}
	var first, rest []Route
	shapes := map[string]bool{}
	for _, route := range routes {
		var shape strings.Builder
		for _, t := range x.facts[route].Tests {
			if t.Left.Relation != route.Relation && t.Right.Kind != logic.Column || route.Function != nil {
				fmt.Fprint(&shape, t.Left.Name, t.Left.Path, t.Op, t.Right.Text, t.Right.Path)
			}
		}
		if shapes[shape.String()] {
			rest = append(rest, route)
		} else {
			shapes[shape.String()], first = true, append(first, route)
		}
	}
	return head(append(first, head(rest, 2)...), n)
}

// copies reports whether the rows of relation may have come from table. Two tables with keys of their own may well
// agree in a column by design, as an order and its invoice do.
func (x *index) copies(relation, table *layout.Relation) bool {
	return !relation.Table() || len(relation.Foreign) == 0 || !slices.ContainsFunc(relation.Columns, func(c *layout.Column) bool {
		return table.Column(c.Name) == nil
	})
}
