package verify

import (
	"fmt"
	"strings"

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
	status, known := map[Result]record.Status{OK: record.Pass, Wrong: record.Fail, Unmeasured: record.Unmeasured, Warning: record.Unmeasured}[r]
	if !known {
		status = record.Skipped
	}
	return style.Paint(status, fmt.Sprintf("%-5s", r))
}
