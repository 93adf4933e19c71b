package access

import (
	"context"
	"maps"
	"slices"
	"strings"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/access/vocab"
	"pgtrial/internal/base/value"
)

// Search says what to search, and receives what is found. Only Visit must be set.
type Search struct {
	// Actors returns who tries a route, and nil to leave it out. The zero Route stands for user_metadata and headers.
	// The routes that a step affects are tried next whatever Actors says.
	Actors func(Route) []*Actor
	// Hidden chooses the rows that are altered or removed, to see whether an actor's reply depends on them.
	Hidden func(*Actor, *Row) bool
	// Vary reports whether states may set a column of a row. With no column, it is whether they may add or remove rows like it.
	Vary    func(row *Row, column string) bool
	States  []*State // besides those that the project's code suggests
	Shallow bool     // no sequences are tried
	// Budget is about how many requests all sequences of one length may take together, if it is set.
	Budget int
	Twice  bool // an insert that works is sent a second time, as a call always is

	// Enter is called in each state, and first with nil for the rows as they were planted.
	Enter func(*State)
	// Visit is called in a trace's state and after its earlier steps, with its own step undone. It gets every first request,
	// and each later one that did what the actor had not done with fewer steps. The search ends if it returns false.
	Visit func(*Trace) (goOn bool)
	// Follow reports whether to try what can come after a step that Visit has had. If it is nil, all are followed.
	Follow func(*Trace) bool
	// Stored is called for each request that changed a row, while its changes are in force.
	Stored   func(*Trace)
	Progress func(done, total int)
}

// The bounds of a search. They count steps and never time, so a busy machine gets the same result.
const (
	deepest       = 3   // requests in a sequence
	mostFollowed  = 32  // first steps, and again second steps, that are followed up for one actor and route
	mostLater     = 500 // requests that follow one actor's first steps on one route, and again the second steps
	mostAffected  = 8   // routes that are tried after one step
	mostInState   = 16  // routes that are tried in one state
	mostOwnerUses = 6   // for one route
)

// Search has each actor try each route: on the rows as they were planted, in each state, and after the actor's own steps.
func (e *Engine) Search(ctx context.Context, o Search) {
	s := &searcher{Engine: e, Search: o, baselines: map[unit]*memory{}}
	routes := append(slices.Clone(e.prepare(ctx).routes), Route{})
	if s.Actors == nil {
		s.Actors = func(Route) []*Actor { return e.Users.Actors }
	}
	states := slices.Clone(o.States)
	if o.Vary != nil {
		states = append(e.states(o.Vary), states...)
	}
	done := 0
	advance := func() {
		if done++; s.Progress != nil {
			s.Progress(done, 2*len(routes)+len(states))
		}
	}
	if s.Enter != nil {
		s.Enter(nil)
	}
	// The simplest way to a hole is found first: single requests, then states, and then sequences.
	var starts [][]*Trace
	for _, route := range routes {
		uses, crowded := map[string]*State{}, false
		for _, a := range s.Actors(route) {
			s.Within(ctx, nil, nil, func() {
				traces := s.pass(ctx, a, route, nil, false)
				s.baselines[unit{a, route}] = s.remember(traces)
				s.visit(traces)
				starts = append(starts, s.promising(traces, &memory{}, map[string]bool{}))
				for _, t := range traces {
					crowded = crowded || t.Response.Code == tooManyRows || t.Response.Code == cardinalityViolation
					if use := s.ordinaryUse(t); use != nil && o.Vary != nil && o.Vary(use.Row, "") && len(uses) < mostOwnerUses {
						if effect := strings.Join(s.effects(t), "\n"); uses[effect] == nil {
							uses[effect], states = use, append(states, use)
						}
					}
				}
			})
		}
		if crowded && o.Vary != nil && route != (Route{}) {
			states = append(states, s.thinned(route)...)
		}
		advance()
	}
	for _, state := range states {
		starts = append(starts, s.inState(ctx, state)...)
		advance()
	}
	// The states share one allowance, or a wide table with many of them would be searched all over again in each.
	inStates, followed := map[unit]int{}, 0
	for _, first := range starts {
		followed += min(1, len(first))
		if len(first) > 0 && first[0].State != nil {
			inStates[unit{first[0].Actor, first[0].Route}]++
		}
	}
	for i, first := range starts {
		allowance := mostLater
		if len(first) > 0 && first[0].State != nil {
			allowance = min(mostLater, 2*mostLater/inStates[unit{first[0].Actor, first[0].Route}])
		}
		if o.Budget > 0 {
			allowance = min(allowance, o.Budget/max(1, followed))
		}
		if s.follow(ctx, first, allowance); i*len(routes)/len(starts) != (i+1)*len(routes)/len(starts) {
			advance()
		}
	}
}

type searcher struct {
	*Engine
	Search
	baselines map[unit]*memory
	requests  int // that have been made
	stopped   bool
}

// unit is one actor's requests to one route.
type unit struct {
	actor *Actor
	route Route
}

// memory is what an actor could do on a route with single requests, on the rows as they were planted.
type memory struct {
	worked  map[string]bool // the requests that changed a row
	effects map[string]bool
}

func (m *memory) knows(key, likeness string) bool {
	return m.worked[key] || likeness != "" && m.worked[likeness]
}

func (s *searcher) over() bool { return s.stopped || s.Err() != nil }

func (s *searcher) visit(traces []*Trace) {
	for _, t := range traces {
		s.stopped = s.over() || !s.Visit(t)
	}
}

// pass makes an actor's requests to a route in the present state, but for those that are known to work.
func (s *searcher) pass(ctx context.Context, a *Actor, route Route, known *memory, readOnly bool) (traces []*Trace) {
	m := &mover{
		Engine: s.Engine, ctx: ctx, actor: a, route: route, brief: s.state != nil || s.before != nil, learned: map[string]*Request{},
	}
	if s.state != nil && s.state.Use == nil && s.before == nil && route.Relation != nil {
		m.focus = s.state.Row
	}
	sent, repeated := map[string]*Trace{}, map[string]bool{}
	m.try = func(step Step) (*Trace, bool) {
		step.Actor = a
		key, likeness := s.key(step), s.likeness(step)
		if s.over() || known != nil && s.repeatsItself(route) && known.knows(key, likeness) {
			return nil, true
		} else if t := sent[key]; t != nil {
			return t, t.wrote()
		}
		for _, secret := range slices.Sorted(maps.Keys(m.learned)) {
			if m.learned[secret] != nil && strings.Contains(strings.ToLower(value.Text(step.Values)), secret) {
				step.Learned = m.learned[secret]
			}
		}
		s.requests++
		t := s.step(ctx, step, s.inForce(route, func(t *Trace) {
			// A call that works twice may pay twice, and so may an insert with a trigger.
			twice := route.Function != nil || s.Twice && s.state == nil && step.Action == spec.Create
			if effect := strings.Join(s.effects(t), "\n"); twice && !s.Shallow && !repeated[effect] {
				repeated[effect] = true
				if again := s.step(ctx, t.Step, s.inForce(Route{}, nil)); again.wrote() {
					s.visit([]*Trace{again})
				}
			}
		}))
		t.keys = []string{key, likeness}
		sent[key], traces = t, append(traces, t)
		return t, t.wrote()
	}
	m.tryAll(route, readOnly)
	s.experiment(ctx, traces, s.Hidden)
	return traces
}

// repeatsItself reports whether a write that has worked on a route needs no second try. A function or a trigger may do
// something else next time. With no rules to hold them to, triggers are left to the first try.
func (s *searcher) repeatsItself(route Route) bool {
	r := route.Relation
	return r != nil && r.Table() && (len(r.Triggers) == 0 || s.options.Derived)
}

// inForce returns what to do while a request's changes are in force, or nil if that is nothing.
func (s *searcher) inForce(route Route, then func(*Trace)) func(*Trace) {
	if s.Stored == nil && route.Function == nil {
		return nil
	}
	return func(t *Trace) {
		if s.Stored != nil && t.wrote() {
			s.Stored(t)
		}
		if then != nil && t.wrote() {
			then(t)
		}
	}
}

// onlyInRequests reports whether a step changes what the actor's requests say, and no row: a header, or metadata that a
// third party keeps.
func (t *Trace) onlyInRequests() bool {
	return t.Header != nil || t.Metadata != nil && t.Actor.given != nil
}

// wrote reports whether the step changed a row, or the actor's requests.
func (t *Trace) wrote() bool {
	return (t.Response.OK() || t.Request.ToFunction()) && (t.onlyInRequests() || slices.ContainsFunc(t.Changes, func(c Change) bool {
		return c.Before == nil || c.After == nil || c.Columns() != nil
	}))
}

func (s *searcher) remember(traces []*Trace) *memory {
	m := &memory{worked: map[string]bool{}, effects: map[string]bool{}}
	for _, t := range traces {
		for _, key := range t.keys {
			m.worked[key] = t.wrote()
		}
		for _, effect := range s.effects(t) {
			m.effects[effect] = true
		}
	}
	return m
}

// baseline returns what an actor can do on a route as the rows were planted. No state or step may be in force.
func (s *searcher) baseline(ctx context.Context, a *Actor, route Route) *memory {
	if s.baselines[unit{a, route}] == nil {
		quiet := searcher{Engine: s.Engine, Search: Search{Hidden: s.Hidden, Shallow: true}}
		s.Within(ctx, nil, nil, func() { s.baselines[unit{a, route}] = s.remember(quiet.pass(ctx, a, route, nil, false)) })
	}
	return s.baselines[unit{a, route}]
}

// isNew reports whether a trace did something that is not in base or in seen, and adds it to seen.
func (s *searcher) isNew(t *Trace, base *memory, seen map[string]bool) (isNew bool) {
	for _, effect := range s.effects(t) {
		isNew = isNew || !base.effects[effect] && !seen[effect]
		seen[effect] = true
	}
	return isNew
}

// promising returns the traces that did something new to what the project's code reads.
func (s *searcher) promising(traces []*Trace, base *memory, seen map[string]bool) []*Trace {
	return filter(traces, func(t *Trace) bool {
		return s.leadsOn(t) && s.isNew(t, base, seen)
	})
}

// leadsOn reports whether a step may change what its actor can do next. A row that only gives another user a right does not.
func (s *searcher) leadsOn(t *Trace) bool {
	if s.Shallow || !t.wrote() || s.Follow != nil && !s.Follow(t) || len(s.affected(t)) == 0 {
		return false
	}
	return t.onlyInRequests() || t.SignUp || slices.ContainsFunc(t.Changes, func(c Change) bool {
		users := s.index.grantees[c.Table]
		names := func(column string) bool {
			return slices.ContainsFunc([]any{c.Before[column], c.After[column]}, func(val any) bool {
				return t.Actor.Is(val) || val == t.Actor.Email
			})
		}
		// A row that was there before may be one that the actor can do more to in its new state.
		return users == nil || slices.ContainsFunc(users, names) || c.Columns() != nil && !vocab.Membership(c.Table.Name)
	})
}

// affected returns the routes that may answer otherwise after a step.
func (s *searcher) affected(t *Trace) []Route {
	routes := s.index.affected(t.Changes)
	if t.onlyInRequests() || slices.ContainsFunc(t.Changes, func(c Change) bool { return c.Table == s.Layout.Users() }) {
		routes = s.index.inOrder(append(routes, s.index.accountRoutes(t, s.Layout.Users())...))
	}
	return s.index.unlike(routes, mostAffected)
}

// inState tries the routes that a state can affect, and returns the first steps that are new in it.
func (s *searcher) inState(ctx context.Context, state *State) (starts [][]*Trace) {
	var passes [][]*Trace
	s.Within(ctx, state, nil, func() {
		if s.Enter != nil {
			s.Enter(state)
		}
		affected := s.index.unlike(s.index.affected(s.entered), mostInState)
		// Rows that were written, views of them and rows below them can be looked at, whatever the code tests.
		shown := []Route{{Relation: state.Row.table}}
		for _, c := range s.entered {
			shown = append(shown, Route{Relation: c.Table})
			shown = append(shown, filter(s.index.readers[place{relation: c.Table}], func(r Route) bool {
				return r.Relation == nil || !r.Relation.Table()
			})...)
		}
		shown = append(shown, each(state.Row.table.Children, func(k *layout.Constraint) Route { return Route{Relation: k.Table} })...)
		for _, route := range s.index.inOrder(slices.Concat(affected, head(s.index.inOrder(shown), mostInState), shown[:1])) {
			for _, a := range s.Actors(route) {
				readOnly := !slices.Contains(affected, route) || state.Values == nil && state.Gone == nil
				if route.Function == nil || !readOnly || s.privileged(route) && !s.isHelper(route.Function) {
					// With no rules, a write that works in the first state is no news in another.
					var known *memory
					if s.options.Derived {
						known = s.baselines[unit{a, route}]
					}
					passes = append(passes, s.pass(ctx, a, route, known, readOnly))
					s.visit(passes[len(passes)-1])
				}
			}
		}
	})
	for _, traces := range passes {
		if len(traces) > 0 && state.Values != nil && !s.over() {
			starts = append(starts, s.promising(traces, s.baseline(ctx, traces[0].Actor, traces[0].Route), map[string]bool{}))
		}
	}
	return starts
}

// follow tries what each of one actor's first steps can affect, and then does the same after each step that was new.
// It starts no further step once it has made allowance requests at one depth.
func (s *searcher) follow(ctx context.Context, steps []*Trace, allowance int) {
	seen := map[string]bool{}
	for depth := 2; depth <= deepest; depth++ {
		var next []*Trace
		slices.SortStableFunc(steps, func(a, b *Trace) int { return s.reached(b) - s.reached(a) })
		limit, idle := s.requests+allowance, 0
		for _, last := range head(steps, mostFollowed) {
			if s.reached(last) == 0 && depth > 2 {
				idle++
			}
			if s.over() || s.requests > limit || idle > 2 {
				break
			}
			routes := s.affected(last)
			bases := each(routes, func(route Route) *memory { return s.baseline(ctx, last.Actor, route) })
			s.Within(ctx, last.State, append(slices.Clip(last.Before), last), func() {
				for i, route := range routes {
					if s.requests > limit+mostLater {
						break
					}
					traces := filter(s.pass(ctx, last.Actor, route, bases[i], false), func(t *Trace) bool { return s.isNew(t, bases[i], seen) })
					s.visit(traces)
					next = append(next, filter(traces, s.leadsOn)...)
				}
			})
		}
		steps = next
	}
}

// reached ranks a step: 2 if it changed or refers to a row of someone else's, 1 if it changed a row that was there
// before or called a function, and otherwise 0.
func (s *searcher) reached(t *Trace) int {
	others := func(row *Row) bool { return row != nil && row.Maker == nil && row.Owner != t.Actor }
	if slices.ContainsFunc(t.Changes, func(c Change) bool { return others(c.Row) }) ||
		slices.ContainsFunc(s.index.tokens.in(strings.ToLower(value.Text(t.Values))),
			func(named Sighting) bool { return others(named.Row) }) {
		return 2
	} else if t.Relation == nil || slices.ContainsFunc(t.Changes, func(c Change) bool { return c.Row != nil && c.Row.Maker == nil }) {
		return 1
	}
	return 0
}
