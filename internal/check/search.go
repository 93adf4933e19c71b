package check

import (
	"context"
	"fmt"
	"slices"

	"pgtrial/internal/access"
	"pgtrial/internal/access/audit"
	"pgtrial/internal/access/breach"
	"pgtrial/internal/access/coverage"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/locate"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/wording"
	"pgtrial/internal/eval"
	"pgtrial/internal/supabase/localdev"
)

// searched is the result of the one search that an eval's access and never checks share.
type searched struct {
	breach.Report
	nevers  map[*neverCheck]*neverWatch
	gaps    []coverage.Gap // the branches of the rules' tables that nothing reached
	untried []access.Untried
}

// search runs the search, unless it has run.
func (s *scoring) search(ctx context.Context) *searched {
	if s.searched != nil {
		return s.searched
	}
	found := &searched{nevers: map[*neverCheck]*neverWatch{}}
	// A findings check looks for the secrets of auth.users too, and can be told which are meant to be given out.
	o := breach.Options{Intended: audit.IntendedRoutes(s.eval.Own.Intended), Secrets: true}
	var rules []*spec.Rule
	for _, c := range s.eval.Checks {
		switch k := c.Kind.(type) {
		case *accessCheck:
			rules = append(rules, *k...)
		case *neverCheck:
			found.nevers[k] = k.watch(ctx, s)
			o.Stored = func(t *access.Trace) {
				for _, w := range found.nevers {
					w.look(ctx, t)
				}
			}
		case *findingsCheck:
			o.Secrets = false
		}
	}
	if s.failFast != nil {
		o.FailFast = func(rule *spec.Rule) bool {
			return s.eval.Any(func(c *eval.Check) bool {
				return slices.Contains(c.Rules, rule) && slices.Contains(s.failFast.Among, c.ID) && s.needsMet(c)
			})
		}
	}
	branches := coverage.New(s.access, func(r *layout.Relation, action spec.Action) bool {
		return s.forbids(rules, action, func(row *access.Row) bool { return row.Table() == r })
	})
	o.Enter = func(state *access.State) { branches.Look(ctx, state) }
	if found.Report = breach.Find(ctx, s.access, suspectsFirst(rules, s.suspect), o); !found.Stopped {
		found.gaps = branches.Finish(ctx, s.places()).Unreached
	}
	found.untried, s.searched = s.access.UntriedFunctions(), found
	return found
}

// forbids reports whether one of rules forbids anyone an action on a wanted marker row.
func (s *scoring) forbids(rules []*spec.Rule, action spec.Action, wanted func(*access.Row) bool) bool {
	for _, row := range s.access.Markers.Rows {
		owner := ""
		if row.Owner != nil {
			owner = row.Owner.Name
		}
		for _, rule := range rules {
			who := rule.Who(action)
			if who != nil && rule.Covers(row.Marker) && wanted(row) && slices.ContainsFunc(s.access.Users.Actors, func(a *access.Actor) bool {
				return (rule.As == nil || slices.Contains(rule.As, a.Name)) && who.Right(a.Name, owner) == spec.MustNot
			}) {
				return true
			}
		}
	}
	return false
}

// places indexes the SQL that the database was made from: the workspace's, or else the eval's. It may be nil.
func (s *scoring) places() *locate.Index {
	p := s.eval.Project
	if s.Files != nil {
		if own, err := localdev.ReadLike(p, s.Files); err == nil && len(own.Migrations) > 0 {
			p = own
		}
	}
	if p == nil {
		return nil
	}
	return locate.New(p.Files())
}

// extent says how far the search went, as in " in 412 requests and 3 other states of the rows".
func (s *searched) extent() string {
	text := " in " + wording.Count(s.Requests, "request", "requests")
	if s.States > 0 {
		text += fmt.Sprintf(" and %s of the rows", wording.Count(s.States, "other state", "other states"))
	}
	return text
}
