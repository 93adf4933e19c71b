package report

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"pgtrial/internal/record"
	"pgtrial/internal/report/results"
	"pgtrial/internal/run/store"
)

// CSV writes a row for each trial.
func (r Run) CSV(w io.Writer) error {
	out := csv.NewWriter(w)
	_ = out.Write(strings.Fields(`run eval experiment repeat attempt status scripted suite category user checks not_passed leaks
		page page_pinned page_sha256 turns tool_calls input output cache_read cache_write cost_usd judge_cost_usd duration_ms detail sandbox notes`))
	_, sections := r.sections()
	for _, s := range sections {
		for _, t := range s.column.Trials() {
			page := cmp.Or(t.Page, new(record.Page))
			var row []string
			for _, value := range []any{
				r.stored.RunOf(t).Name(), t.Eval, t.Experiment, t.Repeat, t.Attempt, t.Status, t.Scripted, t.Suite, t.Category, *cmp.Or(t.User, new("")),
				strings.Replace(score(t), "/", " of ", 1), // a spreadsheet takes 7/8 for a date
				strings.Join(notPassed(t), " "), len(t.Leaks), page.Version, page.Pinned, page.SHA256, t.Turns, t.ToolCalls,
				t.Usage.Input, t.Usage.Output, t.Usage.CacheRead, t.Usage.CacheWrite, amount(t.CostUSD), amount(t.JudgeCostUSD), t.DurationMS, t.Detail,
				t.Sandbox, strings.Join(notes(t), " "),
			} {
				row = append(row, notFormula(oneLine(fmt.Sprint(value))))
			}
			_ = out.Write(row) // Error has it
		}
	}
	out.Flush()
	return out.Error()
}

func amount(cost *float64) string {
	if cost == nil {
		return ""
	}
	return strconv.FormatFloat(*cost, 'f', 6, 64)
}

// Where the comma marks decimals, a spreadsheet starts a cell at each semicolon.
var formula = regexp.MustCompile(`(^|;)("*[=+\-@＝＋－＠])`)

// notFormula keeps a spreadsheet from running a cell.
func notFormula(cell string) string { return formula.ReplaceAllString(cell, "$1'$2") }

// JSON writes one object, on one line: the verdict, the runs, the figures and the trials.
func (r Run) JSON(w io.Writer) error {
	type run struct {
		Dir string `json:"dir"`
		*store.Meta
	}
	type line struct {
		*record.Trial
		Run string `json:"run"`
	}
	doc := struct {
		Format  int           `json:"format_version"`
		Status  record.Status `json:"status"`
		Verdict string        `json:"verdict"`
		Missing int           `json:"missing"`
		results.Summary
		Notes  []string `json:"notes"`
		Runs   []run    `json:"runs"`
		Trials []line   `json:"trials"`
	}{Format: store.Format, Missing: r.missing(), Notes: append(append([]string{}, r.caveats()...), r.stored.Notices...), Trials: []line{}}
	var sections []section
	doc.Summary, sections = r.sections()
	doc.Status, doc.Verdict = r.headline(doc.Summary)
	for _, part := range r.runs() {
		doc.Runs = append(doc.Runs, run{part.Dir, part.Meta})
	}
	for _, s := range sections {
		for _, t := range s.column.Trials() {
			doc.Trials = append(doc.Trials, line{t, r.stored.RunOf(t).Dir})
		}
	}
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	return enc.Encode(doc)
}
