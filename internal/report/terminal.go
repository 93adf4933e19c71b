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

func (s Style) paint(status record.Status, text string) string {
	if !s.Color || colors[status] == "" {
		return text
	}
	return "\x1b[" + colors[status] + "m" + text + "\x1b[0m"
}

var marks = map[record.Status]string{record.Pass: "✓", record.Fail: "✗", record.Unmeasured: "?", record.Skipped: "·"}

// mostListed is how many evals of an experiment the terminal is given a row for.
// Past that, only those in trouble are shown.
const mostListed = 100

// Terminal writes a table of evals for each experiment, the reason for every eval
// that did not pass, and the figures. A lone trial of an eval folder lists every check.
func (r Run) Terminal(w io.Writer, style Style) error {
	var b strings.Builder
	say := func(status record.Status, text string) {
		if text != "" {
			fmt.Fprintln(&b, style.paint(status, oneLine(text)))
		}
	}
	summary, sections := r.sections()
	for _, s := range sections {
		fmt.Fprintf(&b, "\n%s\n\n", oneLine(s.title()))
		tasks, folders := s.kinds()
		taskGrid(&b, listed(tasks), style)
		folderList(&b, listed(folders), style)
		if s.Total.Trials() > 0 {
			fmt.Fprintf(&b, "%s\n\n", style.paint(record.Skipped, "✓ pass   ✗ fail   ? unmeasured   · skipped"))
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
	if len(sections) > 1 && len(summary.PassedByAll) > 0 {
		fmt.Fprintf(&b, "\nPassed by every experiment: %s.\n", oneLine(some(summary.PassedByAll, 10)))
	}
	for _, caveat := range r.caveats() {
		say(record.Unmeasured, caveat)
	}
	if gate := r.Meta.Gate; gate != nil {
		fmt.Fprintf(&b, "\n%s\n", style.paint(gate.Status, gateWords(gate)+"."))
		for _, finding := range gate.Findings {
			fmt.Fprintln(&b, "    "+oneLine(finding))
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func listed(cells []results.Cell) []results.Cell {
	if len(cells) > mostListed {
		cells = slices.DeleteFunc(cells, func(c results.Cell) bool { return concern(worst(c)) == noConcern })
	}
	return cells[:min(len(cells), mostListed)]
}

func (r Run) reasons(b *strings.Builder, s section, style Style) {
	trials, whole := s.troubles(), len(r.Trials) == 1 && r.Trials[0].Folder
	if whole {
		trials = s.column.Trials()
	}
	for _, t := range trials[:min(len(trials), mostListed)] {
		fmt.Fprintf(b, "%s %s\n%s\n", style.paint(t.Status, marks[t.Status]), oneLine(r.name(t)), Checks(t, whole, style))
	}
	if rest := len(trials) - mostListed; rest > 0 {
		fmt.Fprintf(b, "%d more evals did not pass; see the report.\n\n", rest)
	}
}

// Checks words a trial's leaks and checks, indented, with the exhibits of those
// that did not pass. Unless all is set, it leaves out the checks that are in order.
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
		fmt.Fprintf(&b, "    %s %s\n", style.paint(record.Fail, "LEAK"), oneLine(table.Cut(leakWords(l), longest)))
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
			fmt.Fprintf(&b, "    %s ", style.paint(c.Status, marks[c.Status]))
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
				fmt.Fprintf(&b, "          %s ", style.paint(record.Skipped, pad(part[0], len("response"))))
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

// Step words a step of a transcript for someone who is watching. It leaves out
// a turn's text unless the turn goes on to call a tool, since that is the answer.
func Step(s record.Step, style Style) string {
	var b strings.Builder
	if t := s.Turn; t != nil {
		if t.Thinking != "" {
			fmt.Fprintln(&b, style.paint(record.Skipped, "thinking: "+oneLine(table.Cut(t.Thinking, 400))))
		}
		if t.Text != "" && t.StopReason == "tool_use" {
			fmt.Fprintln(&b, Inert(strings.TrimSpace(t.Text)))
		}
	}
	if x := s.Exchange; x != nil {
		fmt.Fprintf(&b, "%s\n> %s\n", Inert(strings.TrimSpace(x.Answer)), oneLine(x.Prompt))
	}
	if request := s.Request; request != nil {
		fmt.Fprintln(&b, style.paint(record.Skipped, oneLine("network: "+request.URL+" ("+request.Outcome+")")))
	}
	if c := s.Call; c != nil {
		status := record.Skipped
		if c.Outcome != record.OK {
			status = record.Unmeasured
		}
		fmt.Fprintf(&b, "→ %s %s\n", oneLine(c.Tool), oneLine(table.Cut(arguments(*c), 600)))
		fmt.Fprintf(&b, "  %s\n", style.paint(status, string(c.Outcome)+": "+oneLine(table.Cut(c.Result, 400))))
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
