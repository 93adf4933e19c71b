package report

import (
	"fmt"
	"io"
	"strings"

	"pgtrial/internal/base/wording"
	"pgtrial/internal/record"
	"pgtrial/internal/report/results"
)

var outcomeStatus = map[results.Outcome]record.Status{
	results.Better: record.Pass, results.Worse: record.Fail, results.CannotTell: record.Unmeasured,
}

// differenceWords gives the difference with its interval. It is empty if nothing could be compared.
func differenceWords(c results.Comparison) string {
	d := c.Difference
	if d == nil {
		return ""
	}
	p := fmt.Sprintf("p = %.3f", c.P)
	if c.P < 0.001 {
		p = "p < 0.001"
	}
	return fmt.Sprintf("Difference: %s points (95%% interval %s to %s, from %s; exact test, %s).",
		results.Points(d.Value), results.Points(d.Low), results.Points(d.High), wording.Count(c.Evals, "eval", "evals"), p)
}

func halves(c results.Comparison) [][]string {
	rows := [][]string{{"", "experiment", "passed", "unmeasured", "rate"}}
	for i, h := range []results.Half{c.A, c.B} {
		rows = append(rows, []string{
			"AB"[i : i+1], fmt.Sprintf("%s (%s)",
				h.Label, about(h.Experiment)), h.Fraction(), fmt.Sprint(h.Unmeasured), results.Percent(h.Rate),
		})
	}
	return rows
}

func flips(c results.Comparison) [][]string {
	rows := [][]string{{"eval", "check", "A", "B", ""}}
	add := func(eval string, change results.Change, newLeak bool) {
		note := map[int]string{-1: "worse", 1: "better"}[change.Sign()]
		if newLeak {
			note = "regression: a new leak"
		} else if change.Regression {
			note = "regression"
		}
		rows = append(rows, []string{
			eval, checkName(record.Check{ID: change.Check, Advisory: change.Advisory}), change.A.Fraction(), change.B.Fraction(), note,
		})
	}
	for _, flip := range c.Flips {
		add(flip.Eval, flip.Change, flip.NewLeak)
		for _, check := range flip.Checks {
			add("", check, false)
		}
	}
	return rows
}

// asides lists the pages that each side was given, the evals that were left out, and what else differs.
func asides(c results.Comparison) []string {
	var lines, reasons []string
	for _, h := range []results.Half{c.A, c.B} {
		if h.Pages != nil {
			lines = append(lines, pageWords(h.Label, pageVersions(h.Pages))+".")
		}
	}
	evals := map[string][]string{}
	for _, a := range c.SetApart {
		if evals[a.Reason] == nil {
			reasons = append(reasons, a.Reason)
		}
		evals[a.Reason] = append(evals[a.Reason], a.Eval)
	}
	for _, reason := range reasons {
		lines = append(lines, fmt.Sprintf("Set apart, because %s: %s.", reason, some(evals[reason], mostItems)))
	}
	return append(lines, c.Notes...)
}

// Comparison writes how B differs from A, with the verdict last, where a terminal leaves it in view.
func Comparison(w io.Writer, c results.Comparison, style Style) error {
	var b strings.Builder
	if c.Evals > 0 {
		writeTable(&b, halves(c))
	}
	if len(c.Flips) > 0 {
		writeTable(&b, flips(c))
	}
	for _, line := range append(asides(c), differenceWords(c)) {
		if line != "" {
			fmt.Fprintln(&b, oneLine(line))
		}
	}
	fmt.Fprintln(&b, style.Paint(outcomeStatus[c.Outcome], oneLine(c.Verdict)))
	_, err := io.WriteString(w, b.String())
	return err
}

// ComparisonMarkdown is Comparison for a comment on a pull request.
func ComparisonMarkdown(w io.Writer, c results.Comparison) error {
	const mostRows = 60
	m := new(markdown)
	m.line("**%s**", text(c.Verdict))
	if c.Evals > 0 {
		m.line("\n%s", text(differenceWords(c)))
		m.table(halves(c))
	}
	if rows := flips(c); len(rows) > 1 {
		m.table(rows[:min(len(rows), mostRows)])
		if rest := len(rows) - mostRows; rest > 0 {
			m.line("\n%d more rows are left out.", rest)
		}
	}
	m.line("")
	m.list(texts(asides(c)))
	_, err := w.Write(m.Bytes())
	return err
}
