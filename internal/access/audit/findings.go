package audit

import (
	"cmp"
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
	Read      Kind = "read"      // a visitor or a stranger can read them
	Bypass    Kind = "bypass"    // a view or a function returns rows that their table hides
	Unowned   Kind = "unowned"   // a client can write a table whose rows have no owners
	Attach    Kind = "attach"    // a user can add a row of their own that refers to another user's
	Recursion Kind = "recursion" // a policy recurses
	Unusable  Kind = "unusable"  // nobody can use a table
)

// kinds are worst first.
var kinds = []Kind{Write, Read, Bypass, Unowned, Attach, Recursion, Unusable}

// Finding is something that looks wrong.
type Finding struct {
	// ID is the kind and the object, such as read:public.profiles. pgtrial.yaml marks a finding as intended by it.
	ID       string `json:"finding"`
	Kind     Kind   `json:"kind"`
	Severity string `json:"severity"` // critical, high, medium or low
	Object   string `json:"object"`   // the relation or function at fault
	// Exhibit shows the worst that was done. Its Says tells of the rest too.
	record.Exhibit
	Fix       string   `json:"fix,omitempty"`      // SQL that would usually mend it
	Intended  string   `json:"intended,omitempty"` // the reason that it is no fault
	Sentences []string `json:"-"`                  // the parts of Says
}

// IsFault reports whether f should fail a command or a check.
func (f Finding) IsFault() bool { return f.Intended == "" && f.Kind != Unusable }

func findingID(kind Kind, object string) string { return string(kind) + ":" + object }

func (r *Report) find(kind Kind, object string) *Finding {
	if i := slices.IndexFunc(r.Findings, func(f Finding) bool { return f.Kind == kind && f.Object == object }); i >= 0 {
		return &r.Findings[i]
	}
	return nil
}

// add makes a finding. If there is one of that kind and object already, it only adds the sentence.
func (r *Report) add(kind Kind, object string, e record.Exhibit, fix string) {
	const mostSentences = 4
	if f := r.find(kind, object); f == nil {
		r.Findings = append(r.Findings, Finding{
			ID: findingID(kind, object), Kind: kind, Severity: severity(kind, e.Persona == spec.Anon), Object: object,
			Exhibit: e, Fix: fix, Sentences: []string{e.Says},
		})
	} else if len(f.Sentences) < mostSentences && !strings.Contains(f.Says, e.Says) {
		f.Sentences, f.Says = append(f.Sentences, e.Says), f.Says+"; "+e.Says
	}
}

func (r *Report) addRecursion(table *layout.Relation, o access.Observation) {
	says := fmt.Sprintf("a policy on %s leads back to itself, so requests that need it fail", table.Short())
	r.add(Recursion, table.String(), o.Exhibit(says), fixRecursion(table))
}

func severity(kind Kind, byVisitor bool) string {
	switch {
	case kind == Unusable:
		return "low"
	case kind == Recursion || kind == Attach || kind == Unowned && !byVisitor:
		return "medium"
	case kind == Write || byVisitor && kind != Unowned:
		return "critical"
	}
	return "high"
}

// finish marks the findings that are intended, and puts the worst first.
func (r *Report) finish(intended map[string]string, p *plan) {
	for i, f := range r.Findings {
		r.Findings[i].Intended = intended[f.ID]
	}
	for _, id := range slices.Sorted(maps.Keys(intended)) {
		if !slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.ID == id }) && !p.partialOnly(id) {
			r.Notes = append(r.Notes, fmt.Sprintf("%s is marked as intended, and was not found.", id))
		}
	}
	rank := func(f Finding) int {
		severity := slices.Index([]string{"critical", "high", "medium", "low"}, f.Severity)
		return min(len(f.Intended), 1)*100 + severity*10 + slices.Index(kinds, f.Kind)
	}
	slices.SortStableFunc(r.Findings, func(a, b Finding) int { return cmp.Or(rank(a)-rank(b), strings.Compare(a.ID, b.ID)) })
}

// IntendedRoutes returns breach.Options.Intended for the findings that are marked as intended.
func IntendedRoutes(intended map[string]string) func(spec.Action, string) bool {
	return func(action spec.Action, via string) bool {
		has := func(kind Kind) bool { return intended[findingID(kind, qualified(via))] != "" }
		if action == spec.Read {
			return has(Bypass)
		}
		return has(Write) || has(Unowned)
	}
}

// qualified adds the schema public to a route's name, unless it has a schema.
func qualified(via string) string {
	if strings.Contains(via, ".") {
		return via
	}
	return "public." + via
}
