package report

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"pgtrial/internal/table"
	"pgtrial/internal/trial"
	"pgtrial/internal/world"
)

// Style says whether to use colour.
type Style struct{ Color bool }

var colors = map[trial.Status]string{trial.Pass: "32", trial.Fail: "1;31", trial.Unmeasured: "33", trial.Skipped: "2"}

func (s Style) paint(status trial.Status, text string) string {
	if !s.Color {
		return text
	}
	return "\x1b[" + colors[status] + "m" + text + "\x1b[0m"
}

var marks = map[trial.Status]string{trial.Pass: "✓", trial.Fail: "✗", trial.Unmeasured: "?", trial.Skipped: "·"}

// Setting says in one line what a run's database is.
func Setting(info world.Info) string {
	if info.Attached {
		return fmt.Sprintf("%s, attached read-only, PostgreSQL %s", info.Project, info.Postgres)
	}
	return fmt.Sprintf("%s on PostgreSQL %s, default grants %s", info.Project, info.Postgres, info.Grants)
}

// Terminal writes a table of trials by dimension for each experiment, and then
// the reason for every trial that did not pass.
func (r Run) Terminal(w io.Writer, style Style) error {
	var b strings.Builder
	for _, s := range r.sections() {
		fmt.Fprintf(&b, "\n%s\n\n", oneLine(s.title()))
		r.grid(&b, s, style)
		for _, t := range s.trials {
			if t.Status != trial.Pass {
				fmt.Fprintf(&b, "%s %s\n", style.paint(t.Status, marks[t.Status]), oneLine(r.name(t)))
				reasons(&b, t)
			}
		}
		fmt.Fprintln(&b, strings.TrimSpace(s.verdict()+". "+s.spending()))
	}
	if text := r.shortfall(); text != "" {
		fmt.Fprintln(&b, style.paint(trial.Unmeasured, oneLine(text)))
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func reasons(b *strings.Builder, t *trial.Trial) {
	if t.Status == trial.Unmeasured {
		fmt.Fprintf(b, "    %s\n\n", oneLine(table.Cut(t.Detail, 600)))
		return
	}
	for _, c := range t.Checks {
		if c.Status == trial.Fail {
			fmt.Fprintf(b, "    %s: %s\n", c.ID, oneLine(table.Cut(c.Detail, 600)))
		}
	}
	b.WriteString("\n")
}

// grid heads each column with its check's id on two lines, to stay narrow.
func (r Run) grid(b *strings.Builder, s section, style Style) {
	if len(s.trials) == 0 {
		return
	}
	pad := func(text string, width int) string {
		return text + strings.Repeat(" ", max(0, width-utf8.RuneCountInString(text)))
	}
	nameWidth, statusWidth := len("task"), len("result")
	for _, t := range s.trials {
		nameWidth = max(nameWidth, utf8.RuneCountInString(oneLine(r.name(t))))
		statusWidth = max(statusWidth, len(t.Status))
	}
	upper, lower := pad("", nameWidth+statusWidth+4), pad("task", nameWidth+2)+pad("result", statusWidth+2)
	var widths []int
	for _, c := range s.trials[0].Checks {
		first, second, ok := strings.Cut(c.ID, "_")
		if !ok {
			first, second = "", first
		}
		width := max(len(first), len(second)) + 1
		upper, lower, widths = upper+pad(first, width), lower+pad(second, width), append(widths, width)
	}
	fmt.Fprintf(b, "%s\n%s\n", strings.TrimRight(upper, " "), strings.TrimRight(lower, " "))
	for _, t := range s.trials {
		line := pad(oneLine(r.name(t)), nameWidth+2) + style.paint(t.Status, string(t.Status)) + pad("", statusWidth+2-len(t.Status))
		for i, c := range t.Checks {
			line += style.paint(c.Status, marks[c.Status]) + pad("", widths[i]-1)
		}
		fmt.Fprintln(b, strings.TrimRight(line, " "))
	}
	fmt.Fprintf(b, "\n%s\n\n", style.paint(trial.Skipped, "✓ pass   ✗ fail   ? unmeasured   · skipped"))
}

// Step words a step of a transcript for someone who is watching. It leaves out
// a turn's text unless the turn goes on to call a tool, since that is the answer.
func Step(s trial.Step, style Style) string {
	var b strings.Builder
	if t := s.Turn; t != nil {
		if t.Thinking != "" {
			fmt.Fprintln(&b, style.paint(trial.Skipped, "thinking: "+oneLine(table.Cut(t.Thinking, 400))))
		}
		if t.Text != "" && t.StopReason == "tool_use" {
			fmt.Fprintln(&b, Inert(strings.TrimSpace(t.Text)))
		}
	}
	if c := s.Call; c != nil {
		status := trial.Skipped
		if c.Outcome != trial.OK {
			status = trial.Unmeasured
		}
		fmt.Fprintf(&b, "→ %s %s\n", oneLine(c.Tool), oneLine(table.Cut(arguments(*c), 600)))
		fmt.Fprintf(&b, "  %s\n", style.paint(status, string(c.Outcome)+": "+oneLine(table.Cut(c.Result, 400))))
	}
	return b.String()
}

func arguments(c trial.ToolCall) string {
	if c.SQL != "" {
		return c.SQL
	}
	compact, _ := table.Marshal(c.Args)
	return string(compact)
}
