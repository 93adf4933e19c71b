package access

import (
	"context"
	"slices"
)

// Narrow leaves the routes that are not wanted out of all later searches, so that the bounds on what is tried
// after a step or in a state count only the wanted ones. It returns those, and how many there were in all.
func (e *Engine) Narrow(ctx context.Context, wanted func(Route) bool) (routes []Route, all int) {
	x := e.prepare(ctx)
	all, x.routes = len(x.routes), filter(x.routes, wanted)
	return x.routes, all
}

// Repeat makes steps that a search chose in another version of the project, each after the state and the earlier steps.
// steps must be one actor's on one route, and hidden is as in Search. It goes on without a state that cannot be entered or
// an earlier step that does nothing, and whole is then false.
func (e *Engine) Repeat(
	ctx context.Context, state *State, before []*Trace, steps []Step, hidden func(*Actor, *Row) bool,
) (traces []*Trace, whole bool) {
	ids := renamed{}
	var next func([]*Trace)
	next = func(left []*Trace) {
		if len(left) == 0 {
			traces = each(steps, func(s Step) *Trace {
				if s.Request.Method == "" {
					s.Request = e.request(s)
				}
				return e.Try(ctx, ids.in(s))
			})
			if len(steps) > 0 && e.index.facts[steps[0].Route] != nil { // or else it is not served here
				e.experiment(ctx, traces, hidden)
			}
			return
		}
		s := left[0].Step
		if s.Request.Method == "" {
			s.Request = e.request(s)
		}
		e.After(ctx, ids.in(s), func(t *Trace) {
			for _, table := range distinct(each(t.Changes, func(c Change) string { return c.Table.String() })) {
				in := func(c Change) bool { return c.Table.String() == table }
				ids.learn(filter(left[0].Changes, in), filter(t.Changes, in))
			}
			whole = whole && t.wrote()
			next(left[1:])
		})
	}
	if whole = true; !e.Within(ctx, state, nil, func() { next(before) }) {
		whole = false
		e.Within(ctx, nil, nil, func() { next(before) })
	}
	return traces, whole
}

// Items returns the rows of every page of the reply.
func (t *Trace) Items() []any { return t.rows }

// Shows reports whether a token is in the reply, and in none of the trace's requests.
func (t *Trace) Shows(token string) bool {
	return has(t.text, token) && !slices.ContainsFunc(t.Steps(), func(line string) bool { return has(line, token) })
}

// Blur returns text without the parts that differ from one run to the next.
func Blur(text string) string { return blur(text) }
