package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/cast"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/access/spec"
)

// depth is how far a survey goes. Each includes those before it.
type depth int

const (
	asPlanted depth = iota
	inStates
	inSequences
)

// survey is what a search of some routes showed.
type survey struct {
	holes []*hole
	tried map[deed]bool // the states, actors and routes that were tried, with no action or row
	done  map[deed]bool // all that single requests did; true for what is rightful
}

// deed is something that an actor did through a route.
type deed struct {
	state  string // empty for the rows as planted
	actor  string
	route  access.Route
	action spec.Action
	row    *access.Row // nil for a new row
	column string      // that an update changed
}

// open returns a finding's holes, the worst first.
func (s *survey) open(f Finding) []*hole {
	holes := slices.DeleteFunc(slices.Clone(s.holes), func(h *hole) bool { return !f.Has(h.ID) || !fails(h.Severity) })
	slices.SortStableFunc(holes, func(a, b *hole) int { return compareFindings(a.Finding, b.Finding) })
	return holes
}

// serves reports whether a rightful request to a route worked.
func (s *survey) serves(route string) bool {
	for d, rightful := range s.done {
		if rightful && d.route.String() == route {
			return true
		}
	}
	return false
}

// isNew reports whether h is worse than all of holes that have its id.
func isNew(h *hole, holes []*hole) bool {
	return !slices.ContainsFunc(holes, func(old *hole) bool { return old.ID == h.ID && grade(old.Severity) <= grade(h.Severity) })
}

// suppose is survey with sql applied. It is nil if PostgreSQL refuses that.
func (x *fixer) suppose(ctx context.Context, sql string, routes map[string]bool, d depth, bad func(*hole) bool) (s *survey) {
	if *x.requests < x.limit {
		_ = x.Suppose(ctx, sql, func() { s = x.survey(ctx, routes, d, bad) })
	}
	return s
}

// survey searches routes. It gives up, and returns nil, at a fault that bad reports.
func (x *fixer) survey(ctx context.Context, routes map[string]bool, d depth, bad func(*hole) bool) *survey {
	j, s, failed := newJudge(ctx, x.Fixture), &survey{tried: map[deed]bool{}, done: map[deed]bool{}}, false
	isBad := func(h *hole) bool { return bad != nil && fails(h.Severity) && bad(h) }
	search := x.searchOf(ctx, j)
	vary, tables := search.Vary, x.tablesOf(routes)
	search.Shallow, search.Progress = d < inSequences, nil
	search.Vary = func(row *access.Row, column string) bool {
		return d > asPlanted && tables[row.Table()] && vary(row, column)
	}
	search.States = slices.DeleteFunc(search.States, func(state *access.State) bool {
		return d == asPlanted || !tables[state.Row.Table()]
	})
	search.Actors = func(route access.Route) []*access.Actor {
		return slices.DeleteFunc(slices.Clone(x.Users.Actors), func(a *access.Actor) bool {
			return !routes[route.String()] || !x.Cast.Tries(x.Cast.Persona(a), route)
		})
	}
	search.Visit = func(t *access.Trace) bool {
		*x.requests++
		j.observe(t)
		holes := j.judge(ctx, t)
		for _, h := range holes {
			j.keep(h)
		}
		if state, ok := stateKey(t.State); ok && len(t.Before) == 0 {
			s.note(j.hear(ctx, t), state, holes)
		}
		failed = failed || slices.ContainsFunc(holes, isBad)
		return !failed
	}
	if x.Search(ctx, search); failed {
		return nil
	}
	if d == inSequences {
		*x.requests, x.deep = *x.requests+sequenceCost, x.deep+1
	}
	if j.forget(); d > asPlanted && slices.ContainsFunc(append([]string{x.finding.ID}, x.finding.Covers...), isStale) {
		j.findStale(ctx)
	}
	j.findPublicBuckets(ctx)
	j.findLockouts()
	if s.holes = j.holes(); slices.ContainsFunc(s.holes, isBad) {
		return nil
	}
	return s
}

// tablesOf returns the relations whose rows can change what routes do.
func (x *fixer) tablesOf(routes map[string]bool) map[*layout.Relation]bool {
	tables := map[*layout.Relation]bool{}
	add := func(facts *logic.Facts) {
		for _, r := range facts.Relations {
			tables[r] = true
		}
	}
	for _, f := range x.Layout.Functions {
		if routes[f.String()] {
			add(x.Program.Function(f))
		}
	}
	for _, r := range x.Layout.Relations {
		if !routes[r.String()] {
			continue
		}
		tables[r] = true
		add(x.Program.View(r))
		for _, p := range r.Policies {
			add(x.Program.Policy(r, p))
		}
		for _, k := range r.Foreign {
			tables[k.Target] = true
		}
	}
	return tables
}

// stateKey names a state that sets one flag or label. Other states have made-up values, and cannot be told again in
// another search.
func stateKey(s *access.State) (key string, ok bool) {
	if s == nil || len(s.Values) != 1 {
		return "", s == nil
	}
	for name, v := range s.Values {
		c := s.Row.Table().Column(name)
		ok = c != nil && (c.Type.Category == "B" || slices.Contains(access.Labels(c), text(v)))
	}
	return fmt.Sprintf("%p %v", s.Row, s.Values), ok
}

func isStale(id string) bool { return strings.HasPrefix(id, string(Stale)+":") }

// note records what a request did, and whether its actor plainly should be able to.
func (s *survey) note(h *hearing, state string, holes []*hole) {
	s.tried[deed{state: state, actor: h.Actor.Name, route: h.Route}] = true
	faulty := slices.ContainsFunc(holes, func(h *hole) bool { return fails(h.Severity) })
	insider := slices.Contains([]cast.Kind{cast.Owner, cast.Member, cast.Counterpart}, h.persona.Kind)
	add := func(row *access.Row, column string, rightful bool) {
		d := deed{state, h.Actor.Name, h.Route, h.Action, row, column}
		s.done[d] = s.done[d] || rightful
	}
	asStaff := func(it item, command string) bool {
		if h.persona.Kind != cast.Staff || !h.direct(it) {
			return false
		}
		gate := h.gate(it, command)
		return gate != nil && !blanket(gate) && it.holder(h.Actor) == ""
	}
	for _, seen := range h.sights() {
		tie := h.standing(h.Actor, seen.item).Tie
		published, hidden := h.publication(seen.item)
		switch {
		case seen.proof != access.Shown || h.Function == nil && h.Action != spec.Read:
		case h.Function == nil && h.Relation.Table() && !h.direct(seen.item): // only referred to
		case !seen.Own && seen.bucket() == "":
			add(seen.known, "", false)
		default:
			shared := !faulty && h.Actor.Outsider() || published != "" && hidden == "" || asStaff(seen.item, selects)
			add(seen.known, "", shared || insider && (tie >= cast.Named || tie == cast.Fellow && (!faulty || h.persona.Kind == cast.Owner)))
		}
	}
	for _, e := range h.edits() {
		if e.effect {
			continue
		}
		foreign := slices.ContainsFunc(h.parents(e.after), func(p parent) bool { return h.outside(p.item) })
		mine := insider && h.standing(h.Actor, e.item).Tie >= cast.Fellow || asStaff(e.item, e.command)
		shared := slices.ContainsFunc(holes, func(h *hole) bool { return h.Severity == Shared })
		add(e.known, "", !faulty && (mine && !foreign || shared))
		for _, column := range e.columns {
			add(e.known, column, !faulty && mine && !e.isLink(column) && !slices.Contains(e.Key, column) && h.Relation != nil)
		}
	}
	if h.Function != nil && h.Response.OK() && h.Actor.ID != "" && h.sent(h.Actor.ID) {
		add(nil, "", !faulty && h.persona.Kind == cast.Owner && !h.isHelper())
	}
}

// harmless reports whether a fix, which led from one survey to the other, took nothing from the rightful users and gave
// nobody anything. A fix for users who are locked out is meant to give, and only must not make a hole.
func (x *fixer) harmless(before, after *survey) bool {
	if after == nil {
		return false
	}
	for d, rightful := range before.done {
		if _, still := after.done[d]; rightful && !still && after.covers(d) && !x.withdraws(before, d) {
			return false
		}
	}
	gives := x.finding.Kind == Lockout || x.finding.Kind == Recursion
	for d := range after.done {
		if _, had := before.done[d]; !had && d.column == "" && before.covers(d) && !gives {
			return false
		}
	}
	return true
}

// covers reports whether s would have d, if d could be done. In a state, a search tries only what that state affects.
func (s *survey) covers(d deed) bool {
	return d.state == "" || d.action == spec.Read && s.tried[deed{state: d.state, actor: d.actor, route: d.route}]
}

// withdraws reports whether d sets a column that the finding says users must not set. Staff, and those who manage
// another's membership, are meant to set it.
func (x *fixer) withdraws(before *survey, d deed) bool {
	if d.column == "" || d.row == nil {
		return false
	}
	a, t := x.Users.Actor(d.actor), x.Cast.Table(d.row.Table())
	if x.Cast.Persona(a).Kind == cast.Staff || t != nil && t.Member != nil && !d.row.Names(a) {
		return false
	}
	return slices.ContainsFunc(before.open(x.finding), func(h *hole) bool {
		return h.ID == fmt.Sprintf("%s:%s.%s", Privilege, d.route, d.column) || h.Blame == Blame{InColumn, d.route.String(), d.column}
	})
}
