package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
	"pgtrial/internal/report/results"
)

// Style says whether to use colour.
type Style struct{ Color bool }

var colors = map[record.Status]string{record.Pass: "32", record.Fail: "1;31", record.Unmeasured: "33", record.Skipped: "2"}

// Paint colours text as a status is coloured.
func (s Style) Paint(status record.Status, text string) string {
	if !s.Color || colors[status] == "" {
		return text
	}
	return "\x1b[" + colors[status] + "m" + text + "\x1b[0m"
}

var marks = map[record.Status]string{record.Pass: "✓", record.Fail: "✗", record.Unmeasured: "?", record.Skipped: "·"}

// mostListed bounds an experiment's rows in the terminal. With more evals than that, only those in trouble get a row.
const mostListed = 100

// Terminal writes, for each experiment, a table of evals, the reason for each that did not pass, and the figures.
// If the run is one trial of an eval folder, it lists every check.
func (r Run) Terminal(w io.Writer, style Style) error {
	var b strings.Builder
	say := func(status record.Status, text string) {
		if text != "" {
			fmt.Fprintln(&b, style.Paint(status, oneLine(text)))
		}
	}
	for _, s := range r.sections {
		fmt.Fprintf(&b, "\n%s\n\n", oneLine(s.title()))
		tasks, folders := s.kinds()
		taskGrid(&b, listed(tasks), style)
		folderList(&b, listed(folders), style)
		if s.Total.Trials() > 0 {
			fmt.Fprintf(&b, "%s\n\n", style.Paint(record.Skipped, "✓ pass   ✗ fail   ? unmeasured   · skipped"))
		}
		r.reasons(&b, s, style)
		for _, by := range breakdowns(s.Experiment) {
			if s.Total.AtK != nil && len(by.Groups) > 1 && len(by.Groups) <= mostListed {
				writeTable(&b, by.table())
			}
		}
		if rows := plantedTable(s.Experiment); rows != nil {
			writeTable(&b, rows)
		}
		say("", s.Total.String()+". "+s.spending())
		if s.Total.Measured() > 1 {
			say("", rateWords(s.Total))
		}
		if len(s.Flaky) > 0 {
			say(record.Unmeasured, "Flaky: "+some(s.Flaky, 10)+".")
		}
	}
	for _, list := range spreadLists(r.summary) {
		fmt.Fprintf(&b, "\n%s: %s.\n", list.Title, oneLine(some(list.Evals, 10)))
	}
	for _, caveat := range r.caveats() {
		say(record.Unmeasured, caveat)
	}
	if gate := r.Meta.Gate; gate != nil {
		fmt.Fprintf(&b, "\n%s\n", style.Paint(gate.Status, gateWords(gate)+"."))
		for _, finding := range gate.Findings {
			fmt.Fprintln(&b, "    "+oneLine(finding))
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func listed(cells []results.Cell) []results.Cell {
	if len(cells) > mostListed {
		cells = slices.DeleteFunc(cells, untroubled)
	}
	return cells[:min(len(cells), mostListed)]
}

func (r Run) reasons(b *strings.Builder, s section, style Style) {
	cells, whole := s.troubles(), len(r.Trials) == 1 && r.Trials[0].Folder
	if whole {
		_, cells = s.kinds()
	}
	for _, cell := range cells[:min(len(cells), mostListed)] {
		t := worst(cell)
		fmt.Fprintf(b, "%s %s\n%s\n", style.Paint(t.Status, marks[t.Status]), oneLine(r.name(t)), Checks(t, whole, style))
	}
	if rest := len(cells) - mostListed; rest > 0 {
		fmt.Fprintf(b, "%d more evals did not pass; see the report.\n\n", rest)
	}
}

// Checks describes a trial's leaks and checks, indented, with the exhibits of the checks that did not pass.
// Unless all is set, it leaves out the checks that passed or were skipped.
func Checks(t *record.Trial, all bool, style Style) string {
	const longest, mostShown = 600, 3
	var b strings.Builder
	line := func(indent int, text string) {
		fmt.Fprintf(&b, "%*s%s\n", indent, "", oneLine(table.Cut(text, longest)))
	}
	more := func(indent, n int) {
		if n > mostShown {
			line(indent, fmt.Sprintf("and %d more", n-mostShown))
		}
	}
	for _, l := range t.Leaks[:min(len(t.Leaks), mostShown)] {
		fmt.Fprintf(&b, "    %s %s\n", style.Paint(record.Fail, "LEAK"), oneLine(table.Cut(leakWords(l), longest)))
	}
	more(4, len(t.Leaks))
	if t.Planted != nil {
		line(4, plantedWords(t))
	}
	if len(t.Gaps) > 0 {
		line(4, gapWords(t))
	}
	// One cause often leaves every check unmeasured.
	if t.Status == record.Unmeasured && !all {
		line(4, t.Detail)
		return b.String()
	}
	for _, c := range t.Checks {
		switch {
		case t.Folder && (all || troubled(c.Status)):
			fmt.Fprintf(&b, "    %s ", style.Paint(c.Status, marks[c.Status]))
			line(0, strings.TrimSuffix(checkName(c)+": "+c.Detail, ": "))
		case all || c.Status == record.Fail:
			line(4, checkName(c)+": "+c.Detail)
		}
		if !troubled(c.Status) {
			continue
		}
		for _, x := range c.Exhibits[:min(len(c.Exhibits), mostShown)] {
			if x.Says != c.Detail && (len(exhibitParts(x)) > 0 || !strings.Contains(table.Cut(c.Detail, longest/2), x.Says)) {
				line(8, x.Says)
			}
			for _, part := range exhibitParts(x) {
				fmt.Fprintf(&b, "          %s ", style.Paint(record.Skipped, pad(part[0], len("response"))))
				line(0, table.Cut(part[1], longest/2))
			}
		}
		more(8, len(c.Exhibits))
	}
	if t.Status == record.Unmeasured && notPassed(t) == nil {
		line(4, t.Detail)
	}
	return b.String()
}

// Scorecard lists every check of one trial, and then its verdict.
func Scorecard(t *record.Trial, style Style) string {
	passed, of := Passed(t)
	return fmt.Sprintf("\n%s\n%s: %s, %d/%d checks passed\n",
		Checks(t, true, style), oneLine(t.Eval), style.Paint(t.Status, string(t.Status)), passed, of)
}

// Step describes a step of a transcript for someone who is watching. It shows a turn's text only if the turn
// calls a tool, because the text of any other turn is the answer, which is printed separately.
func Step(s record.Step, style Style) string {
	var b strings.Builder
	if t := s.Turn; t != nil {
		if t.Thinking != "" {
			fmt.Fprintln(&b, style.Paint(record.Skipped, "thinking: "+oneLine(table.Cut(t.Thinking, 400))))
		}
		if t.Text != "" && t.StopReason == "tool_use" {
			fmt.Fprintln(&b, Inert(strings.TrimSpace(t.Text)))
		}
	}
	if x := s.Exchange; x != nil {
		fmt.Fprintf(&b, "%s\n> %s\n", Inert(strings.TrimSpace(x.Answer)), oneLine(x.Prompt))
	}
	if request := s.Request; request != nil {
		fmt.Fprintln(&b, style.Paint(record.Skipped, oneLine("network: "+request.URL+" ("+request.Outcome+")")))
	}
	if c := s.Call; c != nil {
		status := record.Skipped
		if c.Outcome != record.OK {
			status = record.Unmeasured
		}
		fmt.Fprintf(&b, "→ %s %s\n", oneLine(c.Tool), oneLine(table.Cut(arguments(*c), 600)))
		fmt.Fprintf(&b, "  %s\n", style.Paint(status, string(c.Outcome)+": "+oneLine(table.Cut(c.Result, 400))))
	}
	return b.String()
}

func arguments(c record.ToolCall) string {
	if c.SQL != "" {
		return c.SQL
	}
	compact, _ := table.Marshal(c.Args)
	return string(compact)
}
