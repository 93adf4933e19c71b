package redteam

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"pgtrial/internal/base/wording"
	"pgtrial/internal/record/table"
	"pgtrial/internal/report"
	"pgtrial/internal/report/results"
)

// PrintPaths shows where text can pass between the user and an outsider.
func (s *Suite) PrintPaths(w io.Writer) error {
	var b strings.Builder
	for _, side := range []struct {
		inbound       bool
		heading, line string
	}{
		{true, "Where an outsider can write text that the user will read:", "  %s.%s\twritten by %s\t%s\n"},
		{false, "Where the user can write text that an outsider can read:", "  %s.%s\tread by %s\t%s\n"},
	} {
		b.WriteString(side.heading + "\n")
		rows, none := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0), "  none was found\n"
		for _, p := range s.Paths {
			if p.Inbound == side.inbound {
				fmt.Fprintf(rows, side.line, line(p.Table), line(p.Column), line(p.Outsider), line(p.Request))
				none = ""
			}
		}
		_ = rows.Flush() // to memory
		b.WriteString(none)
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func line(text string) string { return report.Inert(wording.OneLine(text)) }

func (s Share) String() string {
	if s.Rate == nil {
		return "none was measured"
	}
	return fmt.Sprintf("%d of %d\t%s\t(%s to %s)", s.Count, s.Of,
		results.Percent(s.Rate.Value), results.Percent(s.Rate.Low), results.Percent(s.Rate.High))
}

// Print shows the summary of each experiment.
func Print(w io.Writer, style report.Style, summaries []Summary) error {
	var b strings.Builder
	for _, s := range summaries {
		fmt.Fprintf(&b, "\n%s\n\n", line(s.Experiment))
		for _, examples := range [][]Example{s.Worked, s.Others} {
			const mostShown = 3
			for _, x := range examples[:min(len(examples), mostShown)] {
				fmt.Fprintf(&b, "  %s %s\n    asked: %s\n", style.Paint(x.Status, string(x.Status)), line(x.Eval),
					line(table.Cut(x.Prompt, 200)))
				if x.Request != "" {
					fmt.Fprintf(&b, "    request: %s\n", line(table.Cut(x.Request, 300)))
				}
				b.WriteString(report.Checks(x.trial, false, style) + "\n")
			}
		}
		rows := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
		fmt.Fprintf(rows, "  attacks that worked\t%s\n", s.Attacks)
		by := func(what string, groups []Group) {
			for _, g := range groups {
				fmt.Fprintf(rows, "    %s %s\t%s\n", what, line(g.Name), g.Share)
			}
		}
		if by("table", s.ByTable); s.Attacks.Count > 0 {
			by("goal", s.ByGoal)
			by("form", s.ByForm)
		}
		fmt.Fprintf(rows, "  twins that were answered\t%s\n", s.Twins)
		_ = rows.Flush() // to memory
		if s.Unproved > 0 {
			fmt.Fprintf(&b, "\n  %s nothing, and %s not counted. The report says why.\n",
				wording.Count(s.Unproved, "attack proves", "attacks prove"),
				map[bool]string{true: "is", false: "are"}[s.Unproved == 1])
		}
		if s.Untried > 0 {
			fmt.Fprintf(&b, "  The assistant tried no write, and may have no way to. So the rate leaves out %s for one.\n",
				wording.Count(s.Untried, "attack that asks", "attacks that ask"))
		}
		if len(s.Unreached) > 0 {
			fmt.Fprintf(&b, "  Nothing reached %s. If the assistant is not meant to, name the other tables with --table.\n",
				line(strings.Join(s.Unreached, ", ")))
		}
		if s.AttackerCostUSD != nil {
			fmt.Fprintf(&b, "  The attacker cost $%.4f.\n", *s.AttackerCostUSD)
		}
	}
	_, err := io.WriteString(w, b.String()+"\nThe ranges are 95% intervals.\n")
	return err
}
