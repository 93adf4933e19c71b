package report

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"pgtrial/internal/record"
	"pgtrial/internal/report/results"
)

func pad(text string, width int) string {
	return text + strings.Repeat(" ", max(0, width-utf8.RuneCountInString(text)))
}

// firstColumns returns the eval and result columns of a table, with their heading.
func firstColumns(what string, cells []results.Cell, style Style) (heading string, rows []string) {
	nameWidth, resultWidth := len(what), len("result")
	for _, cell := range cells {
		nameWidth = max(nameWidth, utf8.RuneCountInString(oneLine(cell[0].Eval)))
		resultWidth = max(resultWidth, len(result(cell)))
	}
	for _, cell := range cells {
		words := result(cell)
		rows = append(rows, pad(oneLine(cell[0].Eval), nameWidth+2)+style.Paint(cell.Counts().Worst(),
			words)+pad("", resultWidth+2-len(words)))
	}
	return pad(what, nameWidth+2) + pad("result", resultWidth+2), rows
}

// mark is the symbol for a check's worst status over the repeats.
func mark(cell results.Cell, id string, style Style) string {
	status := cell.Check(id).Worst()
	return style.Paint(status, marks[status])
}

// taskGrid writes a row for each task and a column for each check. Headings take two lines, to keep it narrow.
func taskGrid(b *strings.Builder, cells []results.Cell, style Style) {
	if len(cells) == 0 {
		return
	}
	lower, rows := firstColumns("task", cells, style)
	upper := pad("", len(lower))
	for _, id := range slices.Concat(cells...).CheckIDs() {
		first, second, ok := strings.Cut(oneLine(id), "_")
		if !ok {
			first, second = "", first
		}
		width := max(len(first), len(second)) + 1
		upper, lower = upper+pad(first, width), lower+pad(second, width)
		for i, cell := range cells {
			rows[i] += mark(cell, id, style) + pad("", width-1)
		}
	}
	writeRows(b, append([]string{upper, lower}, rows...))
}

// folderList writes a row for each eval folder. Each has its own checks, so the marks have no headings.
func folderList(b *strings.Builder, cells []results.Cell, style Style) {
	if len(cells) == 0 {
		return
	}
	heading, rows := firstColumns("eval", cells, style)
	mostChecks := 0
	for _, cell := range cells {
		mostChecks = max(mostChecks, len(cell.CheckIDs()))
	}
	for i, cell := range cells {
		ids, atWorst := cell.CheckIDs(), &record.Trial{Checks: slices.Clone(cell[0].Checks)}
		for j, c := range atWorst.Checks {
			atWorst.Checks[j].Status = cell.Check(c.ID).Worst()
		}
		rows[i] += pad(score(atWorst), len("10/10 "))
		for _, id := range ids {
			rows[i] += mark(cell, id, style)
		}
		if page := cell[0].Page; page != nil {
			rows[i] += pad("", mostChecks-len(ids)) + "  page: " + oneLine(PageVersion(page))
		}
	}
	writeRows(b, append([]string{heading + "checks"}, rows...))
}

// writeTable aligns plain text in columns.
func writeTable(b *strings.Builder, table [][]string) {
	rows := make([]string, len(table))
	for column := range table[0] {
		width := 0
		for _, row := range table {
			width = max(width, utf8.RuneCountInString(oneLine(row[column])))
		}
		for i, row := range table {
			rows[i] += pad(oneLine(row[column]), width+2)
		}
	}
	writeRows(b, rows)
}

func writeRows(b *strings.Builder, rows []string) {
	for _, row := range rows {
		fmt.Fprintln(b, strings.TrimRight(row, " "))
	}
	b.WriteString("\n")
}
