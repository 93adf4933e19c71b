package verify

import (
	"fmt"
	"strings"

	"pgtrial/internal/base/wording"
	"pgtrial/internal/record"
	"pgtrial/internal/report"
)

// Describe presents the cases of one eval, for a terminal.
func Describe(cases []Case, style report.Style, verbose bool) string {
	var text strings.Builder
	for i, c := range cases {
		if i == 0 {
			fmt.Fprintf(&text, "%s\n", report.Inert(c.Eval))
		}
		if c.Kind == Mutant {
			continue
		}
		line := fmt.Sprintf("%-22s", c.Case)
		if c.Trial != nil {
			line += fmt.Sprintf(" %d/%d", c.Passed, c.Checks)
		}
		if c.Detail != "" {
			line += "  " + c.Detail
		} else if len(c.Fails) > 0 && (c.Kind == Solution || verbose) {
			line += "  does not pass " + strings.Join(c.Fails, ", ")
		}
		fmt.Fprintf(&text, "  %s %s\n", label(c.Result, style), report.Inert(strings.TrimSpace(line)))
		if c.Result == Wrong && c.Trial != nil {
			text.WriteString(report.Checks(c.Surprises(), true, style))
		}
	}
	describeMutants(&text, cases, style, verbose)
	return text.String()
}

func describeMutants(text *strings.Builder, cases []Case, style report.Style, verbose bool) {
	var tally Tally
	tally.Add(cases)
	if line := tally.mutants(); line != "" {
		fmt.Fprintf(text, "  %s\n", line)
	}
	for _, c := range cases {
		if c.Kind != Mutant || !verbose && (c.Result == OK || c.Result == Equivalent) {
			continue
		}
		fmt.Fprintf(text, "  %s %s\n", label(c.Result, style), report.Inert(c.Case))
		lines := []string{c.Detail}
		if c.Reason != "" {
			lines = append(lines, "reason: "+strings.TrimSpace(c.Reason))
		}
		if c.Result == Wrong || verbose {
			lines = append(lines, strings.Split(strings.TrimRight(c.Diff, "\n"), "\n")...)
		}
		for _, line := range lines {
			if line != "" {
				fmt.Fprintf(text, "        %s\n", report.Inert(line))
			}
		}
	}
}

func label(r Result, style report.Style) string {
	status, known := map[Result]record.Status{
		OK: record.Pass, Wrong: record.Fail, Unmeasured: record.Unmeasured, Warning: record.Unmeasured,
	}[r]
	if !known {
		status = record.Skipped
	}
	return style.Paint(status, fmt.Sprintf("%-5s", r))
}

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
