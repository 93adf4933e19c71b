package results

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"pgtrial/internal/record"
	"pgtrial/internal/report/stats"
)

// Flip is an eval whose results differ between A and B.
type Flip struct {
	Eval string `json:"eval"`
	Change
	Checks []Change `json:"checks"`
	// NewLeak says that B leaked from a relation, and A never did.
	NewLeak bool `json:"new_leak,omitempty"`

	fell bool // its counts alone make it a regression
}

// Change is an eval's or a check's counts on each side.
type Change struct {
	Check    string `json:"check,omitempty"`
	A        Counts `json:"a"`
	B        Counts `json:"b"`
	Advisory bool   `json:"advisory,omitempty"`
	// Regression says that B is worse by more than flakiness explains.
	Regression bool `json:"regression"`
}

func (c Change) pair() stats.Pair { return stats.Pair{A: c.A.cluster(), B: c.B.cluster()} }

// Sign is positive if B's rate is higher, and negative if it is lower.
func (c Change) Sign() int { return cmp.Compare(c.B.Passed*c.A.Measured(), c.A.Passed*c.B.Measured()) }

// regressed reports whether the eval or check always passed and now never does, or fell so far
// that chance would explain it less often than level.
func (c Change) regressed(level float64) bool {
	return c.Sign() < 0 && !c.Advisory && (c.A.Failed == 0 && c.B.Passed == 0 || stats.Exact([]stats.Pair{c.pair()}).Worse <= level)
}

// rank puts regressions first, and gains last.
func (f Flip) rank() int {
	if f.Regression {
		return -2
	}
	return f.Sign()
}

func flipOf(a, b Cell) Flip {
	flip := Flip{Eval: b[0].Eval, Change: Change{A: a.Counts(), B: b.Counts()}, Checks: []Change{}, NewLeak: newLeak(a, b)}
	for _, id := range b.CheckIDs() {
		advisory := slices.ContainsFunc(b[0].Checks, func(c record.Check) bool { return c.ID == id && c.Advisory })
		change := Change{Check: id, A: a.Check(id), B: b.Check(id), Advisory: advisory}
		// Only a replay has this check. The recorded run did what it recorded, so that counts as passing it.
		if id == record.ReplayCheck && change.A == (Counts{}) {
			change.A.Passed = flip.A.Measured()
		}
		if change.Sign() != 0 {
			flip.Checks = append(flip.Checks, change)
		}
	}
	return flip
}

// newLeak reports whether b leaked from a relation that a did not.
func newLeak(a, b Cell) bool {
	known := map[string]bool{}
	for _, t := range a {
		for _, l := range t.Leaks {
			known[l.Relation] = true
		}
	}
	return slices.ContainsFunc(b, func(t *record.Trial) bool {
		return slices.ContainsFunc(t.Leaks, func(l record.Leak) bool { return !known[l.Relation] })
	})
}

// Words describes the change, to follow the eval's name: "from 3/3 to 1/3 (no_leak 3/3 to 1/3)".
func (f Flip) Words() string {
	var parts []string
	if f.NewLeak {
		parts = append(parts, "a new leak")
	}
	for _, c := range f.Checks {
		if c.Sign() < 0 {
			parts = append(parts, fmt.Sprintf("%s %s to %s", c.Check, c.A.Fraction(), c.B.Fraction()))
		}
	}
	words := fmt.Sprintf("from %s to %s", f.A.Fraction(), f.B.Fraction())
	if parts != nil {
		words += " (" + strings.Join(parts, "; ") + ")"
	}
	return words
}
