package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/cast"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/record"
)

// Kind is a kind of finding.
type Kind string

// The kinds.
const (
	Unbound   Kind = "unbound"   // a plain application's role bypasses row level security, or owns the tables
	Unset     Kind = "unset"     // a policy opens when the setting that says who is acting is missing or empty
	Inject    Kind = "inject"    // a function runs SQL from an argument
	Privilege Kind = "privilege" // users can set their own role, plan, balance, approval or paid status
	Escalate  Kind = "escalate"  // a step lets its author reach rows that they could not
	Write     Kind = "write"     // someone can write rows that are not theirs
	Read      Kind = "read"      // someone can read them
	Bypass    Kind = "bypass"    // a view or a function returns rows that their table hides
	Exposed   Kind = "exposed"   // a secret or personal column comes with a row that others may read
	Unowned   Kind = "unowned"   // a client can write a table whose rows have no owners
	Role      Kind = "role"      // a member can do what their role should not
	Mint      Kind = "mint"      // a request raises its author's balance for nothing
	Stale     Kind = "stale"     // an invitation or a link outlives its use
	Bucket    Kind = "bucket"    // a bucket is public, and its policies or its name say that it is not
	Listing   Kind = "listing"   // a visitor can list the users' files in a public bucket
	Attach    Kind = "attach"    // a user can add a row of their own that refers to another user's
	Void      Kind = "void"      // a policy that is there to refuse someone does not
	Recursion Kind = "recursion" // a policy recurses
	SignUp    Kind = "signup"    // a trigger keeps new users from signing up
	Lockout   Kind = "lockout"   // the rightful users cannot do what the schema means them to
	Unusable  Kind = "unusable"  // nobody can use a table
)

// kinds are in the order in which they name a finding: a cause before its effects, and the worst first.
var kinds = []Kind{
	Unbound, Unset, Inject, Privilege, Escalate, Write, Read, Bypass, Exposed, Unowned, Role, Mint, Stale, Bucket, Listing, Attach, Void,
	Recursion, SignUp, Lockout, Unusable,
}

// The severities. Shared is for what a schema plainly does on purpose.
const (
	Critical = "critical"
	High     = "high"
	Medium   = "medium"
	Low      = "low"
	Shared   = "shared"
)

// grade is lower for a worse severity.
func grade(severity string) int {
	return slices.Index([]string{Critical, High, Medium, Low, Shared}, severity)
}

func fails(severity string) bool { return grade(severity) <= grade(Medium) }

// Part is a kind of thing that can be at fault.
type Part string

// The parts. Each comment says what a Blame's Object and Name are.
const (
	InPolicy   Part = "policy"   // the table, and the policy
	InRLS      Part = "rls"      // the table, which has row level security off
	InTable    Part = "table"    // the table, for its grants or for a policy that it lacks
	InColumn   Part = "column"   // the table, and the column
	InView     Part = "view"     // the view
	InFunction Part = "function" // the function, as in public.search()
	InTrigger  Part = "trigger"  // the table whose triggers or cascades did it
	InBucket   Part = "bucket"   // storage.buckets, and the bucket
	InRole     Part = "role"     // the application's role, and why policies do not bind it
	InMetadata Part = "metadata" // nothing, and the keys of user_metadata
	InHeader   Part = "header"   // nothing, and the headers
)

// Blame names what has to be mended.
type Blame struct {
	Part         Part
	Object, Name string
}

func (b Blame) String() string {
	object := strings.TrimPrefix(b.Object, "public.")
	switch b.Part {
	case InPolicy:
		return fmt.Sprintf("the policy %q on %s", b.Name, object)
	case InRLS:
		return "row level security is off for " + object
	case InTable:
		return "the grants and policies of " + object
	case InColumn:
		return fmt.Sprintf("the column %s.%s", object, b.Name)
	case InTrigger:
		return "the triggers and foreign keys of " + object
	case InBucket:
		return fmt.Sprintf("the bucket %s is public", b.Name)
	case InRole:
		return fmt.Sprintf("the role %s %s", b.Object, b.Name)
	case InMetadata:
		return fmt.Sprintf("trust in %s of user_metadata, which users set", b.Name)
	case InHeader:
		return fmt.Sprintf("trust in the header %s, which clients set", b.Name)
	}
	return fmt.Sprintf("the %s %s", b.Part, object)
}

// Finding is something that looks wrong, or that is shared on purpose.
type Finding struct {
	// ID is the kind and the object, such as read:public.profiles. It ends in the column if the kind is about one.
	// pgtrial.yaml marks a finding as intended by it.
	ID       string `json:"finding"`
	Kind     Kind   `json:"kind"`
	Severity string `json:"severity"` // critical, high, medium, low or shared
	Object   string `json:"object"`   // the relation or function at fault
	// Exhibit shows the worst that was done. Its Says tells of the rest too.
	record.Exhibit
	Cause    string   `json:"cause,omitempty"` // Blame, in words
	File     string   `json:"file,omitempty"`  // where the cause was written
	Line     int      `json:"line,omitempty"`
	Steps    []string `json:"steps,omitempty"`    // the shortest list of requests that shows it
	Exposes  []string `json:"exposes,omitempty"`  // what else follows from the same cause
	Covers   []string `json:"covers,omitempty"`   // the other ids that have the same cause
	Fix      string   `json:"fix,omitempty"`      // SQL that mends it
	Intended string   `json:"intended,omitempty"` // the reason that it is no fault
	Exceeds  []string `json:"exceeds,omitempty"`  // how it goes beyond what was accepted

	Blame     Blame    `json:"-"`
	Sentences []string `json:"-"` // the parts of Says
	effect    string   // the id of what an escalation leads to. If that is intended, so is this way to it
	ways      map[way]bool
}

// IsFault reports whether f should fail a command or a check.
func (f Finding) IsFault() bool { return f.Intended == "" && fails(f.Severity) }

// Has reports whether f has that id, or covers it.
func (f Finding) Has(id string) bool { return f.ID == id || slices.Contains(f.Covers, id) }

func findingID(kind Kind, object string) string { return string(kind) + ":" + object }

// compareFindings puts the worst first. It is a total order on all but the requests, which hold random ids.
func compareFindings(a, b Finding) int {
	return cmp.Or(
		min(len(a.Intended), 1)-min(len(b.Intended), 1), grade(a.Severity)-grade(b.Severity),
		slices.Index(kinds, a.Kind)-slices.Index(kinds, b.Kind), cmp.Compare(a.ID, b.ID),
		len(a.Steps)-len(b.Steps), cmp.Compare(a.Says, b.Says), cmp.Compare(a.Cause, b.Cause),
	)
}

func (r *Report) find(kind Kind, object string) *Finding {
	if i := slices.IndexFunc(r.Findings, func(f Finding) bool { return f.Kind == kind && f.Object == object }); i >= 0 {
		return &r.Findings[i]
	}
	return nil
}

// fails reports whether there is a finding of a kind and an object that is more than a remark.
func (r *Report) fails(kind Kind, object string) bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool {
		return f.Kind == kind && f.Object == object && fails(f.Severity)
	})
}

// add makes a finding that no trace led to.
func (r *Report) add(kind Kind, object string, e record.Exhibit) {
	r.Findings = append(r.Findings, Finding{
		ID: findingID(kind, object), Kind: kind, Severity: severity(kind, e.Persona == spec.Anon), Object: object,
		Exhibit: e,
	})
}

func (r *Report) addRecursion(table *layout.Relation, o access.Observation) {
	says := fmt.Sprintf("a policy on %s leads back to itself, so requests that need it fail", table.Short())
	r.add(Recursion, table.String(), o.Exhibit(says))
}

func severity(kind Kind, byVisitor bool) string {
	switch {
	case kind == Unusable:
		return Low
	case kind == Recursion || kind == Attach || kind == Unowned && !byVisitor:
		return Medium
	case kind == Write || byVisitor && kind != Unowned:
		return Critical
	}
	return High
}

// finish marks the holes that are intended, makes one finding of those with one cause, and puts the worst first.
// r.Findings may come from several audits of different routes, in any order.
// With apart, holes of different ids stay apart, so that a check can except each by its id.
func (r *Report) finish(intended map[string]spec.Intent, s *cast.Schema, apart bool) {
	r.markIntended(intended, s)
	for _, id := range slices.Sorted(maps.Keys(intended)) {
		if !slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.ID == id || f.effect == id }) && !partialOnly(s, id) &&
			!slices.Contains(r.withheld, id) && !namesFunction(s.Layout, id) {
			r.Notes = append(r.Notes, fmt.Sprintf("%s is marked as intended, and was not found.", id))
		}
	}
	r.Findings = group(r.Findings, apart)
}

// group makes one finding of the holes that have the same id, and of the faults that have the same cause.
func group(holes []Finding, apart bool) (findings []Finding) {
	const mostExposed = 8
	slices.SortFunc(holes, compareFindings)
	direct, open := map[string]bool{}, map[string]bool{}
	for _, h := range holes {
		direct[h.ID] = direct[h.ID] || h.effect == "" && fails(h.Severity)
		open[h.ID] = open[h.ID] || h.effect == "" && h.IsFault()
	}
	for _, h := range holes {
		if open[h.effect] || direct[h.effect] && !h.IsFault() { // it takes no earlier step
			continue
		}
		i := slices.IndexFunc(findings, func(f Finding) bool { return f.Has(h.ID) })
		if i < 0 && !apart && h.IsFault() && h.Blame.Part != "" {
			i = slices.IndexFunc(findings, func(f Finding) bool { return f.Blame == h.Blame })
		}
		if i < 0 {
			h.Sentences = []string{h.Says}
			findings = append(findings, h)
			continue
		}
		f := &findings[i]
		if f.Exceeds = union(f.Exceeds, h.Exceeds); !f.Has(h.ID) {
			f.Covers = append(f.Covers, h.ID)
		}
		if fails(h.Severity) && h.Blame != f.Blame && h.Cause != "" {
			h.Says += " (" + h.Cause + ")"
		}
		alike := fails(h.Severity) == fails(f.Severity) && (h.Intended == "") == (f.Intended == "")
		if alike && !slices.Contains(f.Sentences, h.Says) && len(f.Exposes) < mostExposed {
			f.Sentences, f.Exposes, f.Says = append(f.Sentences, h.Says), append(f.Exposes, h.Says), f.Says+"; "+h.Says
		}
	}
	return findings
}

// IntendedRoutes returns breach.Options.Intended for the findings that are marked as intended with no limits.
func IntendedRoutes(intended map[string]spec.Intent) func(spec.Action, string) bool {
	return func(action spec.Action, via string) bool {
		has := func(kind Kind) bool {
			intent, ok := intended[findingID(kind, qualified(via))]
			return ok && !intent.Limited()
		}
		if action == spec.Read {
			return has(Bypass)
		}
		return has(Write) || has(Unowned)
	}
}

// qualified adds the schema public to a route's name, unless it has a schema.
func qualified(via string) string {
	if strings.Contains(via, ".") || strings.HasPrefix(via, layout.EdgePrefix) {
		return via
	}
	return "public." + via
}
