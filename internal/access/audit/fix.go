package audit

import (
	"context"
	"maps"
	"slices"
	"strings"

	"pgtrial/internal/access/logic"
)

// These bound the work on fixes by requests and not by time, so that the same project always gets the same fixes.
const (
	mostFixRequests = 15_000 // in all; the worst findings come first
	mostForOne      = 4000   // for one finding
	sequenceCost    = 300    // stands for the requests of sequences, of which Visit sees few
	mostCauses      = 4      // that one finding's fix mends
	mostDeep        = 2      // candidates of one finding that are searched in depth
)

// fixer tries fixes for one finding.
type fixer struct {
	*Fixture
	finding  Finding
	routes   map[string]bool // that showed its holes
	known    []*hole         // of the whole audit
	requests *int
	limit    int // on requests
	deep     int // searches in depth that ran to their end
}

// advise gives the findings of an audit's shares their places and, if o asks for that, their fixes.
func advise(ctx context.Context, shares []*auditor, findings []Finding, o Options) {
	if shares[0].place(findings, o.Files); !o.Fixes {
		return
	}
	var holes []*hole
	for _, a := range shares {
		holes = append(holes, a.judge.holes()...)
	}
	shares[0].suggestFixes(ctx, findings, holes)
}

// suggestFixes gives each fault a Fix, if it finds SQL that closes the hole, opens nothing, and leaves the rightful users
// their access. holes are those that the findings were made of, and may be another fixture's.
func (f *Fixture) suggestFixes(ctx context.Context, findings []Finding, holes []*hole) {
	requests := 0
	for i, finding := range findings {
		// A trial of a fix leaves no setting out, so it could not show that an Unset is mended.
		if !finding.IsFault() || finding.Kind == SignUp || finding.Kind == Unset || finding.Blame.inEdgeFunction() ||
			requests >= mostFixRequests {
			continue
		}
		x := &fixer{Fixture: f, finding: finding, routes: map[string]bool{}, known: holes, requests: &requests}
		x.limit = min(requests+mostForOne, mostFixRequests)
		for _, h := range (&survey{holes: holes}).open(finding) {
			object, _, _ := strings.Cut(h.Object, "/")
			if x.routes[object] = true; h.trace == nil {
				continue
			}
			for _, t := range append(slices.Clone(h.trace.Before), h.trace) {
				x.routes[t.Route.String()] = true
			}
		}
		findings[i].Fix = x.fix(ctx)
	}
}

// fix mends one cause after another, until none of the finding's holes is left. It returns "" if it cannot, or if it does
// not see the holes itself: their absence would then prove nothing.
func (x *fixer) fix(ctx context.Context) string {
	before := x.survey(ctx, x.routes, inStates, nil)
	if len(before.open(x.finding)) == 0 {
		before = x.survey(ctx, x.routes, inSequences, nil)
	}
	var steps []string
	for left := before.open(x.finding); len(left) > 0; {
		step, after := x.mend(ctx, steps, before, left)
		if after == nil || len(steps) == mostCauses {
			return ""
		}
		steps, left = append(steps, step), after.open(x.finding)
	}
	return strings.Join(steps, "\n")
}

// mend returns the first candidate that, after steps, removes the cause of the worst hole that is left, and what a search
// then shows. The cheap searches come first, and only the last step of a fix is searched in depth.
func (x *fixer) mend(ctx context.Context, steps []string, before *survey, left []*hole) (string, *survey) {
	cause := left[0].Blame
	left = slices.DeleteFunc(slices.Clone(left), func(h *hole) bool { return h.Blame != cause })
	dependents := x.dependents(cause)
	var others *survey
	bad := func(h *hole) bool {
		return x.finding.Has(h.ID) && h.Blame == cause || isNew(h, before.holes) && isNew(h, x.known)
	}
	for _, candidate := range x.candidates(ctx, cause, left, before) {
		sql := strings.Join(append(slices.Clone(steps), candidate), "\n")
		after := x.suppose(ctx, sql, x.routes, asPlanted, bad)
		if !x.harmless(before, after) {
			continue
		}
		if others == nil {
			others = x.survey(ctx, dependents, asPlanted, nil)
		}
		if len(dependents) > 0 &&
			!x.harmless(others, x.suppose(ctx, sql, dependents, asPlanted, func(h *hole) bool { return isNew(h, others.holes) })) {
			continue
		}
		if len(after.open(x.finding)) > 0 {
			return candidate, after
		}
		if x.deep >= mostDeep {
			break
		}
		if after = x.suppose(ctx, sql, x.routes, inSequences, bad); x.harmless(before, after) {
			return candidate, after
		}
	}
	return "", nil
}

// dependents returns the routes, other than those already searched, whose code or policies use what is blamed.
func (x *fixer) dependents(cause Blame) map[string]bool {
	blamed := map[string]bool{cause.Object: true}
	if cause.Part == InMetadata {
		for _, b := range cause.trusters(x.Layout, x.Program) {
			blamed[b.Object] = true
		}
	}
	uses := func(f *logic.Facts) (found bool) {
		for _, r := range f.Relations {
			found = found || blamed[r.String()]
		}
		for _, called := range f.Calls {
			found = found || blamed[called.String()]
		}
		return found
	}
	routes := maps.Clone(blamed)
	for _, r := range x.Layout.Relations {
		found := uses(x.Program.View(r)) || uses(x.Program.Triggers(r)) || uses(x.Program.Defaults(r))
		for _, p := range r.Policies {
			found = found || uses(x.Program.Policy(r, p))
		}
		routes[r.String()] = routes[r.String()] || found
	}
	for _, f := range x.Layout.Functions {
		routes[f.String()] = routes[f.String()] || uses(x.Program.Function(f))
	}
	maps.DeleteFunc(routes, func(route string, wanted bool) bool { return !wanted || x.routes[route] })
	return routes
}
