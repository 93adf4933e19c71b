package audit

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"pgtrial/internal/access"
	"pgtrial/internal/access/cast"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
)

// judge reads the traces of a search in a project that has stated no rules, and says which show a hole and which
// show sharing on purpose. It asks the database first, then what the code compares, and the names last.
type judge struct {
	*Fixture
	best      map[string]*hole                    // by key
	earlier   map[string][]*hole                  // what each step that changed rows was by itself, by stepKey
	uses      map[use]*experience                 // how each route's rightful users fared
	calls     map[*layout.Function]map[string]any // arguments that each function took
	public    map[string]bool                     // by bucket
	read      map[view]map[*access.Row]bool       // with no earlier step
	seated    map[*cast.Table]bool                // the memberships of which a stranger could get one
	scene     scene
	retries   map[access.Route]retry
	undecided []*access.Trace // the requests of outsiders that did not finish
}

// hole is one thing that a trace shows. Its Severity may be Shared.
type hole struct {
	Finding
	deed  string        // what the actor can do, in words that hold for any actor and any run
	trace *access.Trace // nil if no request of the search shows it
	// opens marks a step that is fine by itself, and says how far it explains what its author can do next.
	opens opening
	whole bool // its deed already tells of the earlier steps
}

func (h *hole) key() string { return h.ID + " " + h.deed }

// scene holds the answers that are valid for one state and one list of earlier steps.
type scene struct {
	state   *access.State
	last    *access.Trace
	answers map[[2]string]access.Answer // by actor and query
}

// hearing is the judging of one trace.
type hearing struct {
	*judge
	*access.Trace
	ask     func(*access.Actor, string) access.Answer
	try     func(access.Step) *access.Trace
	persona *cast.Persona
	found   []*hole
}

func newJudge(ctx context.Context, f *Fixture) *judge {
	j := &judge{
		Fixture: f, best: map[string]*hole{}, earlier: map[string][]*hole{}, uses: map[use]*experience{},
		calls: map[*layout.Function]map[string]any{}, public: map[string]bool{}, retries: map[access.Route]retry{},
		read: map[view]map[*access.Row]bool{}, seated: map[*cast.Table]bool{},
	}
	if f.Layout.Application != nil {
		return j
	}
	for _, row := range f.Ask(ctx, nil, publicBucketsSQL).Rows {
		j.public[*row[0]] = true
	}
	return j
}

// hidden is Search.Hidden.
func (j *judge) hidden(a *access.Actor, row *access.Row) bool {
	return row.Owner != a && j.Cast.Standing(a, row).Tie <= cast.Left
}

// enter is Search.Enter.
func (j *judge) enter(*access.State) { j.forget() }

// forget drops what is known of the present rows and policies.
func (j *judge) forget() { j.scene = scene{} }

// visit is Search.Visit.
func (j *judge) visit(ctx context.Context, t *access.Trace) {
	j.remember(t)
	if j.observe(t); t.Unfinished && t.Actor.Outsider() && len(t.Before) == 0 {
		j.undecided = append(j.undecided, t)
	}
	for _, h := range j.judge(ctx, t) {
		j.keep(h)
	}
}

// judge returns what t shows. The database must be as it was when t was sent.
func (j *judge) judge(ctx context.Context, t *access.Trace) []*hole {
	h := j.hear(ctx, t)
	h.recursion()
	h.shutOut()
	h.cannotHide()
	switch h.persona.Kind {
	case cast.Given: // nobody has said what they should not reach
	case cast.Staff:
		h.promotesSelf()
	case cast.OneFactor:
		h.secondFactor()
	case cast.Claimant:
		h.reads()
	default:
		h.injection()
		h.givesKey()
		if h.holdsToken() {
			h.takesInvitation()
		} else {
			h.reads()
			h.writes()
			h.skipsGuard()
		}
	}
	if len(t.Changes) > 0 && len(h.found) > 0 {
		j.earlier[stepKey(t)] = h.found
	}
	return slices.DeleteFunc(h.sequence(), func(h *hole) bool { return h.Kind == "" })
}

func (j *judge) hear(ctx context.Context, t *access.Trace) *hearing {
	var last *access.Trace
	if len(t.Before) > 0 {
		last = t.Before[len(t.Before)-1]
	}
	if j.scene.answers == nil || j.scene.state != t.State || j.scene.last != last {
		j.scene = scene{state: t.State, last: last, answers: map[[2]string]access.Answer{}}
	}
	ask := func(a *access.Actor, sql string) access.Answer {
		key := [2]string{"", sql}
		if a != nil {
			key[0] = a.Name + a.Claims
		}
		answer, ok := j.scene.answers[key]
		if !ok {
			answer = j.Ask(ctx, a, sql)
			j.scene.answers[key] = answer
		}
		return answer
	}
	try := func(s access.Step) *access.Trace { return j.Try(ctx, s) }
	return &hearing{judge: j, Trace: t, ask: ask, try: try, persona: j.Cast.Persona(t.Actor)}
}

// add notes that the actor can do deed. An empty severity notes nothing.
func (h *hearing) add(kind Kind, object, severity string, blame Blame, deed string) *hole {
	found := &hole{deed: deed, trace: h.Trace}
	found.Finding = Finding{ID: findingID(kind, object), Kind: kind, Severity: severity, Object: object, Blame: blame}
	found.Says = h.Actor.String() + " can " + deed
	if severity != "" {
		h.found = append(h.found, found)
	}
	return found
}

// grave is the severity of a plain hole: critical if it takes no account.
func (h *hearing) grave() string { return pick(h.persona.Kind == cast.Visitor, Critical, High) }

func pick[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

// keep remembers h, unless the same deed has been shown to be worse, in fewer steps, or by a more distant persona.
func (j *judge) keep(h *hole) {
	rank := func(h *hole) []int {
		if h.trace == nil {
			return []int{grade(h.Severity)}
		}
		distance := slices.Index([]string{cast.B, spec.Stranger, spec.Anon}, h.trace.Actor.Name)
		if j.Cast.Persona(h.trace.Actor).Kind == cast.Dual { // the hardest to explain
			distance--
		}
		return []int{grade(h.Severity), len(h.trace.Before), pick(h.trace.State == nil, 0, 1), -distance}
	}
	old := j.best[h.key()]
	h.addUse(old)
	if old == nil || cmp.Or(slices.Compare(rank(h), rank(old)), cmp.Compare(h.Says, old.Says),
		cmp.Compare(h.Blame.String(), old.Blame.String())) < 0 {
		j.best[h.key()] = h
	}
}

// holes returns all that has been kept.
func (j *judge) holes() (holes []*hole) {
	for _, key := range slices.Sorted(maps.Keys(j.best)) {
		holes = append(holes, j.best[key])
	}
	return holes
}

// findings returns a finding for each hole, for Report.finish to group. Call it once, after the search.
func (j *judge) findings(ctx context.Context) (findings []Finding) {
	j.forget()
	j.sendRetries(ctx)
	j.findStale(ctx)
	j.findPublicBuckets(ctx)
	j.findLockouts()
	j.findOrphanedTenants(ctx)
	j.findVoidPolicies(ctx)
	j.findLatent(ctx)
	j.judgeApplication(ctx)
	for _, h := range j.holes() {
		if h.trace != nil {
			if fails(h.Severity) && (h.trace.State != nil || len(h.trace.Before) > 0) && h.Kind != Stale {
				h.trace = j.Shrink(ctx, h.trace, func(t *access.Trace) bool {
					j.forget()
					return slices.ContainsFunc(j.judge(ctx, t), func(other *hole) bool {
						return other.key() == h.key() && other.Severity == h.Severity
					})
				})
			}
			h.Exhibit, h.Steps = h.trace.Exhibit(h.Says), append(h.Steps, h.trace.Steps()...)
		}
		if h.Blame.Part != "" {
			h.Cause = h.Blame.String()
		}
		findings = append(findings, h.Finding)
	}
	return findings
}
