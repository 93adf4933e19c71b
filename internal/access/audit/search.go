package audit

import (
	"context"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/spec"
)

// searchOf returns the audit's search of every route that it is about, with j as the judge.
func (f *Fixture) searchOf(ctx context.Context, j *judge) access.Search {
	return access.Search{
		Actors: f.actorsOf, Hidden: j.hidden, Vary: f.Cast.Varies, States: j.states(), Enter: j.enter,
		Budget: 3000 + 150*len(f.Cast.Tables),
		Follow: func(t *access.Trace) bool { return f.Cast.Follows(t) && !j.isGrave(t) },
		Visit: func(t *access.Trace) bool {
			j.visit(ctx, t)
			return true
		},
	}
}

// actorsOf returns who tries a route. It is nil for one that cannot reach what a partial audit covers.
func (f *Fixture) actorsOf(route access.Route) []*access.Actor {
	if f.partial() && route != (access.Route{}) && !slices.ContainsFunc(f.only, func(name string) bool {
		if strings.HasPrefix(name, spec.BucketPrefix) {
			name = "storage.objects"
		}
		return f.Cast.Reaches(route, f.Layout.Find(name))
	}) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(f.Users.Actors), func(a *access.Actor) bool {
		return !f.Cast.Tries(f.Cast.Persona(a), route)
	})
}

// search tries this share's routes, and passes each trace to the judge, the matrix and the coverage.
func (a *auditor) search(ctx context.Context, progress func(done, total int)) {
	s := a.searchOf(ctx, a.judge)
	enter, visit := s.Enter, s.Visit
	var state *access.State
	s.Enter = func(entered *access.State) {
		state = entered
		enter(entered)
		a.tracker.Look(ctx, entered)
	}
	s.Actors = func(route access.Route) []*access.Actor {
		// Only the share that tried an owner's request knows of the state after it.
		if !a.mine(route) && (state == nil || state.Use == nil) {
			return nil
		}
		return a.actorsOf(route)
	}
	s.Visit = func(t *access.Trace) bool {
		a.probed.add(t)
		return visit(t)
	}
	s.Progress = progress
	a.Search(ctx, s)

	// A persona who does not try a route is a stranger to it, and can add rows of their own as one.
	for _, r := range a.relations {
		if added := a.probed[probe{a.Users.Actor(spec.Stranger), spec.Create, r}]; added.reached {
			for _, actor := range a.actors {
				if !a.Cast.Tries(a.Cast.Persona(actor), access.Route{Relation: r}) {
					a.probed[probe{actor, spec.Create, r}] = sent{true, added.request + " (as " + spec.Stranger + ")", added.response}
				}
			}
		}
	}
}
