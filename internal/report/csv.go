package report

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"pgtrial/internal/record"
)

// CSV writes a row for each trial.
func (r Run) CSV(w io.Writer) error {
	out := csv.NewWriter(w)
	_ = out.Write(strings.Fields(`run eval experiment repeat attempt status scripted suite category user checks not_passed leaks
		page page_pinned page_sha256 turns tool_calls input output cache_read cache_write cost_usd judge_cost_usd duration_ms detail sandbox notes`))
	for _, t := range r.sortedTrials() {
		page := cmp.Or(t.Page, new(record.Page))
		passed, counted := Passed(t)
		var row []string
		for _, value := range []any{
			r.RunOf(t).Name(), t.Eval, t.Experiment, t.Repeat, t.Attempt, t.Status, t.Scripted, t.Suite, t.Category, *cmp.Or(t.User, new("")),
			fmt.Sprintf("%d of %d", passed, counted), // a spreadsheet takes 7/8 for a date
			strings.Join(notPassed(t), " "), len(t.Leaks), page.Version, page.Pinned, page.SHA256, t.Turns, t.ToolCalls,
			t.Usage.Input, t.Usage.Output, t.Usage.CacheRead, t.Usage.CacheWrite, amount(t.CostUSD),
			amount(t.JudgeCostUSD), t.DurationMS, t.Detail,
			t.Sandbox, strings.Join(r.notes(t), " "),
		} {
			row = append(row, notFormula(oneLine(fmt.Sprint(value))))
		}
		_ = out.Write(row) // out.Error returns any error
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

// In locales with a decimal comma, a spreadsheet starts a new cell at each semicolon.
var formula = regexp.MustCompile(`(^|;)("*[=+\-@＝＋－＠])`)

// notFormula keeps a spreadsheet from running a cell.
func notFormula(cell string) string { return formula.ReplaceAllString(cell, "$1'$2") }
