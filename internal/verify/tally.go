package verify

import (
	"fmt"

	"pgtrial/internal/base/wording"
)

// Tally sums up cases. The zero value is ready.
type Tally struct {
	cases []Case
}

// Add counts the cases of an eval.
func (t *Tally) Add(cases []Case) {
	for _, c := range cases {
		c.Trial = nil // trials are large, and there may be many
		t.cases = append(t.cases, c)
	}
}

// Count is how many cases have that result.
func (t *Tally) Count(r Result) int {
	return t.count(func(c Case) bool { return c.Result == r })
}

func (t *Tally) count(wanted func(Case) bool) (n int) {
	for _, c := range t.cases {
		if wanted(c) {
			n++
		}
	}
	return n
}

// String is the summary, in a line or a few.
func (t *Tally) String() string {
	text := t.grades()
	if mutants := t.mutants(); mutants != "" {
		text += "In all, " + mutants + ".\n"
	}
	text += fmt.Sprintf("%d as predicted, %d wrong, %d unmeasured", t.Count(OK), t.Count(Wrong), t.Count(Unmeasured))
	if n := t.Count(Warning); n > 0 {
		text += ", " + wording.Count(n, "warning", "warnings")
	}
	return text + "."
}

func (t *Tally) mutants() string {
	with := func(r Result) int { return t.count(func(c Case) bool { return c.Kind == Mutant && c.Result == r }) }
	live := with(OK) + with(Acknowledged) + with(Wrong)
	if live+with(Equivalent) == 0 {
		return ""
	}
	text := fmt.Sprintf("%d mutants: %d equivalent", live+with(Equivalent)+with(Unmeasured), with(Equivalent))
	if live > 0 {
		// Rounded down, so that 100% means every mutant.
		text += fmt.Sprintf(", %d caught (%d%% of the rest)", with(OK), 100*with(OK)/(live+with(Unmeasured)))
	}
	for _, r := range []Result{Acknowledged, Wrong, Unmeasured} {
		if name := map[bool]Result{true: "unacknowledged", false: r}[r == Wrong]; with(r) > 0 {
			text += fmt.Sprintf(", %d %s", with(r), name)
		}
	}
	return text
}
