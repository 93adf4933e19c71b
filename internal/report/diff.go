package report

import (
	"fmt"
	"strings"

	"pgtrial/internal/access/diff"
	"pgtrial/internal/base/wording"
	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
)

// Diff presents what differs between two versions of a project.
type Diff struct{ *diff.Report }

// status is how a change is marked.
func (Diff) status(c diff.Change) record.Status {
	if c.Fails {
		return record.Fail
	} else if c.Unknown() {
		return record.Unmeasured
	}
	return record.Skipped
}

// Summary is the verdict, and how much was searched.
func (d Diff) Summary() string {
	counts := map[record.Status]int{}
	accepted := 0
	for _, c := range d.Changes {
		if counts[d.status(c)]++; c.Accepted != "" {
			accepted++
		}
	}
	var parts []string
	if n := counts[record.Fail]; n > 0 {
		parts = append(parts, wording.Count(n, "change needs", "changes need")+" review.")
	} else if counts[record.Unmeasured] == 0 && accepted == 0 {
		parts = append(parts, "Nothing needs review.")
	}
	if n := counts[record.Unmeasured]; n > 0 {
		parts = append(parts, wording.Count(n, "change", "changes")+" could not be measured.")
	}
	if accepted > 0 {
		parts = append(parts, fmt.Sprintf("Accepted: %d.", accepted))
	}
	if d.Routes > 0 {
		parts = append(parts, fmt.Sprintf("Tables, views and functions affected: %d of %d.", d.Searched, d.Routes))
	}
	return strings.Join(parts, " ")
}

// Terminal gives a sentence for each change. So that it fits a screen, only the first few have their evidence, unless all is set.
func (d Diff) Terminal(style Style, all bool) string {
	const mostInFull, mostPassing, width = 3, 8, 110
	var b strings.Builder
	inFull, passing, abridged, spaced := 0, 0, false, true
	for _, c := range d.Changes {
		status := d.status(c)
		if status == record.Skipped {
			if passing++; passing > mostPassing && !all {
				continue
			}
		}
		label, says := string(c.Kind), c.Says
		if c.Accepted != "" {
			label = "accepted"
		} else if c.Severity != "" && c.Kind == diff.Found {
			says += " (" + c.Severity + ")"
		}
		full := all || status != record.Skipped && inFull < mostInFull
		if spaced || full {
			b.WriteString("\n")
		}
		spaced, abridged = full, abridged || !full && status != record.Skipped
		fmt.Fprintf(&b, "%s %s\n", style.Paint(status, marks[status]+" "+pad(label, len(diff.Unmeasured))), oneLine(says))
		if inFull++; !full {
			continue
		}
		line := func(label, text string, most int) {
			if all {
				most = 1000
			}
			if text != "" {
				fmt.Fprintf(&b, "    %s %s\n", style.Paint(record.Skipped, pad(label, len("request "))), oneLine(table.Cut(text, most)))
			}
		}
		line("cause", strings.TrimPrefix(at(c.Cause, c.File, c.Line), ", at "), 2*width)
		for i, step := range c.Steps {
			if i == 0 && c.Persona != "" {
				line("request", "as "+c.Persona+": "+step, width)
			} else {
				line(map[bool]string{true: "request", false: "then"}[i == 0], step, width)
			}
		}
		line("before", c.Before, width)
		line("after", c.After, width)
		line("reason", c.Accepted, width)
		if status != record.Skipped || all {
			line("id", c.ID, 2*width)
		}
	}
	var hints []string
	if left := passing - mostPassing; left > 0 && !all {
		hints = append(hints, fmt.Sprintf("%d more need no review.", left))
	}
	if abridged || hints != nil {
		hints = append(hints, "--all shows every change with its requests.")
	}
	if d.Failed() {
		hints = append(hints, "If all this is meant, --accept records it in pgtrial.yaml.")
	}
	if len(d.Changes) > 0 {
		b.WriteString("\n")
	}
	fmt.Fprintln(&b, d.Summary())
	if hints != nil {
		fmt.Fprintln(&b, style.Paint(record.Skipped, strings.Join(hints, " ")))
	}
	return b.String()
}
