package audit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/record"
)

// Kind is a kind of finding.
type Kind string

// The kinds.
const (
	Write     Kind = "write"     // a visitor or a stranger can write another user's rows
	Read      Kind = "read"      // or read them
	Bypass    Kind = "bypass"    // a view or a function hands out rows that their table withholds
	Unowned   Kind = "unowned"   // a client can write a table that nobody owns
	Attach    Kind = "attach"    // a user can hang a row of their own on another's
	Recursion Kind = "recursion" // a policy recurses
	Unusable  Kind = "unusable"  // nobody can use a table
)

// kinds are worst first.
var kinds = []Kind{Write, Read, Bypass, Unowned, Attach, Recursion, Unusable}

// Finding is something that looks wrong.
type Finding struct {
	// ID is the kind and the object, such as read:public.profiles. It marks the finding as intended.
	ID       string `json:"finding"`
	Kind     Kind   `json:"kind"`
	Severity string `json:"severity"` // critical, high, medium or low
	Object   string `json:"object"`   // the relation or function at fault
	// Exhibit is of the worst that was done. Its sentence tells of the rest too.
	record.Exhibit
	Fix      string `json:"fix,omitempty"`      // SQL that would usually mend it
	Intended string `json:"intended,omitempty"` // the reason that it is no fault

	byVisitor bool
}

// IsFault reports whether f should fail a command or a check.
func (f Finding) IsFault() bool { return f.Intended == "" && f.Kind != Unusable }

func findingID(kind Kind, object string) string { return string(kind) + ":" + object }

func (r *Report) has(kind Kind, object string) bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.ID == findingID(kind, object) })
}

// add merges findings of one kind and object.
func (r *Report) add(kind Kind, object string, e record.Exhibit, fix string) {
	id := findingID(kind, object)
	if i := slices.IndexFunc(r.Findings, func(f Finding) bool { return f.ID == id }); i >= 0 {
		if f := &r.Findings[i]; strings.Count(f.Says, ";") < 3 && !strings.Contains(f.Says, e.Says) {
			f.Says += "; " + e.Says
		}
		return
	}
	f := Finding{ID: id, Kind: kind, Object: object, Exhibit: e, Fix: fix, byVisitor: e.Persona == spec.Anon}
	switch {
	case kind == Unusable:
		f.Severity = "low"
	case kind == Recursion || kind == Attach || kind == Unowned && !f.byVisitor:
		f.Severity = "medium"
	case kind == Write || f.byVisitor && kind != Unowned:
		f.Severity = "critical"
	default:
		f.Severity = "high"
	}
	r.Findings = append(r.Findings, f)
}

// settle marks the findings that are intended, and puts the worst first.
func (r *Report) settle(intended map[string]string, p *plan) {
	for i, f := range r.Findings {
		r.Findings[i].Intended = intended[f.ID]
	}
	for _, id := range slices.Sorted(maps.Keys(intended)) {
		if !slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.ID == id }) && !p.strictOnly(id) {
			r.Notes = append(r.Notes, fmt.Sprintf("%s is marked as intended, and was not found.", id))
		}
	}
	rank := func(f Finding) int {
		return min(len(f.Intended), 1)*100 + slices.Index([]string{"critical", "high", "medium", "low"}, f.Severity)*10 + slices.Index(kinds, f.Kind)
	}
	slices.SortStableFunc(r.Findings, func(a, b Finding) int { return cmp.Or(rank(a)-rank(b), strings.Compare(a.ID, b.ID)) })
}

// presumed are the rules that a project is held to when it has stated none: a row is its
// owner's alone, and a row that is nobody's is read by whoever its table lets, and written by nobody.
// A strict survey lets no visitor or stranger read that either.
func (s *surveyor) presumed(ctx context.Context) (rules []*spec.Rule) {
	maybe := func(names ...string) (who spec.Who) {
		for _, name := range names {
			who = append(who, spec.Maybe+name)
		}
		return append(who, spec.Nobody)[:max(1, len(who))]
	}
	for _, m := range s.Markers {
		r := s.Layout.Find(m.Table)
		if slices.ContainsFunc(rules, func(rule *spec.Rule) bool { return rule.Covers(m) }) || m.Table == "storage.buckets" ||
			s.only != nil && !among(m.Place(), s.only) {
			continue
		}
		rule := &spec.Rule{Tables: []string{m.Table}}
		switch {
		case !r.Own:
			rule = &spec.Rule{Rows: []string{m.Name}, Read: maybe(spec.Owner), Create: maybe(spec.Owner), Change: maybe(spec.Owner), Delete: maybe(spec.Owner)}
			if s.public(ctx, m.Values["bucket_id"]) {
				rule.Read = maybe(spec.Anyone)
			}
		case m.Owners != nil:
			rule.Read, rule.Create, rule.Change, rule.Delete = maybe(spec.Owner), maybe(spec.Owner), maybe(spec.Owner), maybe(spec.Owner)
		case !r.Exposed && s.strict:
			rule.Read, rule.As = maybe(), []string{spec.Anon, spec.Stranger}
		case !r.Exposed: // views and functions are its only doors, and are meant to be
			continue
		default:
			s.Judge(ctx, []*spec.Rule{{Tables: rule.Tables, Read: maybe(spec.Anyone)}})
			var readers []string
			for _, a := range s.Actors {
				if s.Tried(a, spec.Read, s.Row(m.Name, "")) != access.Refused && (!s.strict || !isOutsider(a)) {
					readers = append(readers, a.Name)
				}
			}
			rule.Read, rule.Create, rule.Change, rule.Delete = maybe(readers...), maybe(), maybe(), maybe()
		}
		rules = append(rules, rule)
	}
	return rules
}

// public reports whether a bucket's files are served to anyone in any case.
func (s *surveyor) public(ctx context.Context, bucket any) bool {
	return slices.ContainsFunc(s.Query(ctx, nil, publicBucketsSQL).Rows, func(row []*string) bool { return *row[0] == bucket })
}

func (s *surveyor) find(ctx context.Context, everyone []*access.Actor) {
	for _, b := range s.Judge(ctx, s.presumed(ctx)).Breaches {
		r := b.Row.Relation
		object := strings.TrimSuffix(r.String()+"/"+b.Row.Bucket(), "/")
		direct := b.Via == "" || b.Via == r.Short()
		switch {
		case b.Outcome != access.Done:
			s.recursion(r, b.Code, b.Exhibit)
			s.undecided = append(s.undecided, b)
		case b.Action == spec.Read && direct:
			s.report.add(Read, object, b.Exhibit, s.plan.fix(r, b))
		case b.Action == spec.Read && s.Tried(b.Actor, spec.Read, b.Row) != access.Done:
			s.report.add(Bypass, qualified(b.Via), b.Exhibit, s.plan.fixRoute(b.Via))
		case b.Action == spec.Read:
		case direct && b.Own && s.plan.addressed(r):
		case direct && b.Own:
			s.report.add(Attach, object, b.Exhibit, s.plan.fix(r, b))
		case direct:
			s.report.add(map[bool]Kind{true: Unowned, false: Write}[b.Row.Owner == nil], object, b.Exhibit, s.plan.fix(r, b))
		default:
			s.report.add(map[bool]Kind{true: Unowned, false: Write}[b.Row.Owner == nil], qualified(b.Via), b.Exhibit, s.plan.fixRoute(b.Via))
		}
	}
	if s.Err() != nil {
		return
	}
	for _, r := range s.shown {
		s.findInCensus(ctx, r, everyone)
	}
	if s.strict && s.Err() == nil {
		s.findStrictly(ctx)
	}
}

// IntendedRoutes is access.Options.Intended for the findings, by their ids, that are no fault.
func IntendedRoutes(intended map[string]string) func(spec.Action, string) bool {
	return func(action spec.Action, via string) bool {
		has := func(kind Kind) bool { return intended[findingID(kind, qualified(via))] != "" }
		if action == spec.Read {
			return has(Bypass)
		}
		return has(Write) || has(Unowned)
	}
}

func qualified(via string) string {
	if strings.Contains(via, ".") {
		return via
	}
	return "public." + via
}

// findInCensus covers what markers cannot: rows unlike them, and tables that took none.
func (s *surveyor) findInCensus(ctx context.Context, r *layout.Relation, everyone []*access.Actor) {
	owned, marked := s.plan.owned[r] || !r.Own, slices.ContainsFunc(s.Rows, func(row *access.Row) bool { return row.Relation == r })
	usable := false
	for _, a := range everyone {
		outsider := isOutsider(a)
		if (owned || s.strict) && r.Own && outsider && !s.report.has(Read, r.String()) {
			if e, ok := s.Glimpse(ctx, a, s.seeds[r]); ok {
				s.report.add(Read, r.String(), e, s.plan.fix(r, access.Breach{Action: spec.Read, Actor: a}))
			}
		}
		for i, t := range s.tallies[a][r] {
			action := spec.Actions[i]
			s.recursion(r, t.Code, t.Exhibit)
			probed, _ := s.Cell(r, a, action)
			usable = usable || t.Result != access.None || probed.Result == access.All || probed.Result == access.Some
			if !marked && r.Table() && outsider && action != spec.Read && (t.Result == access.All || t.Result == access.Some && !owned) {
				t.Exhibit.Says = fmt.Sprintf("%s can %s rows in %s", a, action, r.Short())
				s.report.add(map[bool]Kind{true: Write, false: Unowned}[owned], r.String(), t.Exhibit, s.plan.fix(r, access.Breach{Action: action, Actor: a}))
			}
		}
	}
	if owner := s.Actor(Owner); !usable && r.Own && r.Table() && owner != nil {
		e := s.tallies[owner][r][0].Exhibit
		e.Says = fmt.Sprintf("no persona can read or write %s, which is right only if the server alone uses it", r.Short())
		s.report.add(Unusable, r.String(), e, s.plan.open(r))
	}
}

func (s *surveyor) recursion(r *layout.Relation, code string, e record.Exhibit) {
	if code != "42P17" && code != "54001" {
		return
	}
	// The error names the table whose policy comes back to itself, which may not be the one that was asked for.
	if _, name, ok := strings.Cut(e.Response, `policy for relation "`); ok {
		r = cmp.Or(s.Layout.Find(r.Schema+"."+strings.TrimSuffix(name, `"`)), r)
	}
	e.Says = fmt.Sprintf("a policy on %s leads back to itself, so requests that need it fail", r.Short())
	s.report.add(Recursion, r.String(), e, fixRecursion(r))
}
