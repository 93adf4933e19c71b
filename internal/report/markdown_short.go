package report

import (
	"fmt"
	"io"
	"slices"

	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
)

// ShortMarkdown writes Markdown that is short enough for a comment on a pull request.
func (r Run) ShortMarkdown(w io.Writer) error {
	const longest, mostExperiments = 300, 30
	m := &markdown{Run: r}
	status, headline := r.headline()
	m.line("## %s pgtrial: %s", marks[status], headline)
	m.caveats()

	var leaks, troubles, pages []string
	rows := [][]string{{"experiment", "passed", "unmeasured", "rate", "95% interval", "repeats", "cost", "mean time"}}
	for _, s := range r.sections {
		f := figuresOf(s.Total)
		cost := dollars(record.AddCost(s.Total.CostUSD, s.Total.JudgeCostUSD))
		rows = append(rows, []string{
			s.title(), s.Total.Fraction(), fmt.Sprint(s.Total.Unmeasured), f.Rate, f.Interval, atK(s.Total), cost, f.Time,
		})
		if versions := s.pages(); versions != nil {
			pages = append(pages, text(pageWords(s.Name, versions)))
		}
		for _, cell := range s.troubles() {
			t := worst(cell)
			who := fmt.Sprintf("**%s**, %s", text(t.Eval), text(s.Name))
			if len(t.Leaks) > 0 {
				leaks = append(leaks, who+": "+code(table.Cut(leakWords(t.Leaks[0]), longest)))
			} else if t.Status != record.Pass {
				troubles = append(troubles, fmt.Sprintf("%s (%s): %s", who, result(cell), code(table.Cut(t.Detail, longest))))
			}
		}
	}
	section := func(heading string, items []string) {
		if len(items) > 0 {
			m.line("\n**%s**\n", heading)
			m.list(items)
		}
	}
	section("Leaks", leaks)
	m.table(rows[:min(len(rows), 1+mostExperiments)])
	if rest := len(r.sections) - mostExperiments; rest > 0 {
		m.line("\nThe full report has %d more experiments.", rest)
		m.summary.Experiments = m.summary.Experiments[:mostExperiments]
	}
	section("Did not pass", troubles)
	section("Docs pages", pages)
	m.remarks()
	m.line("\nProject: %s.", text(some(r.settings(), 3)))
	_, err := w.Write(m.Bytes())
	return err
}

// settings describes each run's database, without repeats.
func (r Run) settings() []string {
	var settings []string
	for _, run := range r.Runs() {
		if setting := Setting(run.Meta.WorldInfo); !slices.Contains(settings, setting) {
			settings = append(settings, setting)
		}
	}
	return settings
}
