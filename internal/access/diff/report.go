package diff

import (
	"cmp"
	"fmt"
	"slices"

	"pgtrial/internal/record"
)

// Report is what differs between two versions of a project.
type Report struct {
	Base    string   `json:"base"` // as the user named it
	Head    string   `json:"head"`
	Changes []Change `json:"changes"` // those that fail first, then the unmeasured, and then the rest
	// Applied are the migrations that were applied to BASE's rows.
	Applied []string `json:"applied"`
	// Searched is how many of HEAD's Routes, which are its tables, views and functions, the change can affect.
	Searched int      `json:"searched"`
	Routes   int      `json:"routes"`
	Notes    []string `json:"notes"`
	// Skipped are the statements that --keep-going left out of either side. Each is also an Unmeasured change.
	Skipped []record.SkippedStatement `json:"skipped,omitempty"`
}

// Kind is a kind of Change.
type Kind string

// The kinds, in the order of a report.
const (
	Found      Kind = "finding"    // a finding of the audit that BASE does not have
	Gained     Kind = "gained"     // a request does what it did not
	Broken     Kind = "broken"     // a request that worked meets an error, and not a refusal
	Destroyed  Kind = "destroyed"  // stored values are gone
	Blocked    Kind = "blocked"    // a migration fails on rows that BASE allows
	Unmeasured Kind = "unmeasured" // something changed, and could not be tried
	Lost       Kind = "lost"       // a request that worked is refused
	Mended     Kind = "mended"     // a finding of BASE is gone
)

// Kinds lists the kinds in that order.
var Kinds = []Kind{Found, Gained, Broken, Destroyed, Blocked, Unmeasured, Lost, Mended}

// Change is one difference.
type Change struct {
	// ID is the kind, the object and a digest of who can do what, as in gained:read:public.invoices:5c1f0a9e.
	// It is the same in each run, and a wider change has another.
	ID   string `json:"id"`
	Kind Kind   `json:"kind"`
	// Fails says that the change needs a reviewer's consent. It is false once it is Accepted, and for Unmeasured.
	Fails    bool   `json:"fails"`
	Accepted string `json:"accepted,omitempty"` // the reason that pgtrial.yaml gives
	Says     string `json:"says"`               // one or two whole sentences
	Object   string `json:"object,omitempty"`   // the table, view, function or bucket, with its schema
	Finding  string `json:"finding,omitempty"`  // the audit's id, for Found and Mended
	Severity string `json:"severity,omitempty"` // likewise

	Personas []string `json:"personas,omitempty"` // all whom it concerns
	Persona  string   `json:"persona,omitempty"`  // who sent Steps
	Steps    []string `json:"steps,omitempty"`    // the state, if it needs one, and the requests that show it
	// Before and After are the replies to the last step, or for Destroyed the stored values. Any may be empty.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`

	Cause string `json:"cause,omitempty"` // as in: the policy "own" on notes
	File  string `json:"file,omitempty"`  // of HEAD, from the current folder
	Line  int    `json:"line,omitempty"`
}

// Unknown reports whether c is something unmeasured that has not been accepted.
func (c Change) Unknown() bool { return c.Kind == Unmeasured && c.Accepted == "" }

// Failed reports whether any change fails.
func (r *Report) Failed() bool {
	return slices.ContainsFunc(r.Changes, func(c Change) bool { return c.Fails })
}

// Incomplete reports whether any change is Unknown.
func (r *Report) Incomplete() bool { return slices.ContainsFunc(r.Changes, Change.Unknown) }

// Accept marks as meant the changes that fail or are Unknown, or only those with some ids, and returns them.
// If reason is empty, each change's sentence is its reason.
func (r *Report) Accept(ids []string, reason string) (accepted []Change, err error) {
	for _, id := range ids {
		if !slices.ContainsFunc(r.Changes, func(c Change) bool { return c.ID == id }) {
			return nil, fmt.Errorf("no change has the id %s; --all shows each one's", id)
		}
	}
	for i, c := range r.Changes {
		if (c.Fails || c.Unknown()) && (ids == nil || slices.Contains(ids, c.ID)) {
			r.Changes[i].Fails, r.Changes[i].Accepted = false, cmp.Or(reason, c.Says)
			accepted = append(accepted, r.Changes[i])
		}
	}
	return accepted, nil
}
