// Package stated decides, with no model, whether an answer states a table's
// values: all of them, each beside the right name, in a list with nothing added.
// It reads layout and not meaning, so it cannot see a "not".
package stated

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/prose"
	"pgtrial/internal/table"
)

// Result is what Compare found.
type Result struct {
	Values   int // how many could be looked for
	Problems []string
}

// Compare looks for truth, which has rows, in answer. subject is the question's
// own words, which tell what "no ..." must be about to count as zero.
func Compare(answer string, truth *table.Table, subject string) Result {
	rows := cellsOf(truth)
	doc := read(answer, rows)
	label := labelColumn(rows)
	var r Result
	for _, row := range rows {
		missing := false
		for _, cell := range row {
			for _, v := range cell {
				r.Values++
				zeroInWords := len(rows) == 1 && v.isZero() && Absence(answer, subject) != ""
				if !zeroInWords && !slices.ContainsFunc(doc.mentions, v.is) {
					missing = true
					r.Problems = append(r.Problems, fmt.Sprintf("the answer does not state %s", v))
				}
			}
		}
		if !missing && label >= 0 && len(rows) > 1 && len(row[label]) == 1 && !doc.statesTogether(rows, row, label) {
			r.Problems = append(r.Problems, fmt.Sprintf("the answer does not put these together: %s", slices.Concat(row...)))
		}
	}
	if label >= 0 {
		for _, line := range doc.addedItems(rows, label) {
			r.Problems = append(r.Problems, fmt.Sprintf("the answer lists %q, which is not in the truth", table.Cut(line, 100)))
		}
	}
	return r
}

// labelColumn is the text column that best tells the rows apart, or -1.
func labelColumn(rows [][]cell) int {
	best, most := -1, 0
	for column := range rows[0] {
		distinct := map[string]bool{}
		for _, row := range rows {
			if c := row[column]; len(c) == 1 && c[0].number == nil {
				distinct[c[0].key] = true
			}
		}
		if len(distinct) > most {
			best, most = column, len(distinct)
		}
	}
	return best
}

// inColumn returns the mentions that could be a value of the column: any number
// where it holds numbers, since a wrong one is the likely mistake.
func (d *document) inColumn(rows [][]cell, column int) []mention {
	if found, ok := d.columns[column]; ok {
		return found
	}
	keys, numeric := map[string]bool{}, false
	for _, row := range rows {
		for _, v := range row[column] {
			keys[v.key], numeric = true, numeric || v.number != nil
		}
	}
	d.columns[column] = slices.DeleteFunc(slices.Clone(d.mentions), func(m mention) bool {
		return !keys[m.key] && (m.number == nil || !numeric)
	})
	return d.columns[column]
}

// statesTogether reports whether some mention of the row's label goes with all
// of its other values. A mention that has values on its own line overrules one
// that has to look further.
func (d *document) statesTogether(rows [][]cell, row []cell, label int) bool {
	labels := d.inColumn(rows, label)
	anyNear, farOK := false, false
	for at, m := range labels {
		if !row[label][0].is(m) {
			continue
		}
		ok, near := true, true
		for column, c := range row {
			if column == label || len(c) != 1 {
				continue
			}
			candidates := d.inColumn(rows, column)
			given := d.onLine(labels, at, candidates)
			if given == nil {
				near, given = false, d.offLine(labels, at, candidates)
			}
			ok = ok && slices.ContainsFunc(given, c[0].is)
		}
		if near && ok {
			return true
		}
		anyNear, farOK = anyNear || near, farOK || ok
	}
	return farOK && !anyNear
}

// breaks divide a line into ever larger parts: phrase, clause, sentence, line.
var breaks = []*regexp.Regexp{
	regexp.MustCompile(`[:,;]\s?|[.!?]\s|\n`),
	regexp.MustCompile(`[,;]\s?|[.!?]\s|\n`),
	regexp.MustCompile(`;|[.!?]\s|\n`),
	regexp.MustCompile(`\n`),
}

const sentence, wholeLine = 2, 3

var paragraphBreak = regexp.MustCompile(`\n\n`)

// onLine returns the candidates that go with labels[at] in the smallest part of
// its line that has any.
func (d *document) onLine(labels []mention, at int, candidates []mention) []mention {
	parts := breaks
	if from, to := d.part(labels[at], breaks[sentence]); strings.Contains(d.text[from:to], "respectively") {
		parts = breaks[sentence:]
	}
	for _, pattern := range parts {
		if given := pair(labels[at], d.around(labels[at], pattern, labels), d.around(labels[at], pattern, candidates)); given != nil {
			return given
		}
	}
	return nil
}

// offLine is for nested lists, headings, and tables whose labels are their header.
func (d *document) offLine(labels []mention, at int, candidates []mention) []mention {
	label := labels[at]
	if len(d.around(label, breaks[wholeLine], labels)) > 1 {
		return pair(label, d.around(label, paragraphBreak, labels), d.around(label, paragraphBreak, candidates))
	}
	end := len(d.text)
	if at+1 < len(labels) {
		end = labels[at+1].start
	}
	given := between(candidates, label.end, end)
	// Rows may be grouped under a heading that gives one of their values.
	if before := between(candidates, 0, label.start); len(before) > 0 {
		if heading := before[len(before)-1]; heading.number == nil || len(between(candidates, labels[len(labels)-1].end, len(d.text))) == 0 {
			given = append(slices.Clone(given), heading)
		}
	}
	return given
}

// pair chooses, from a stretch of text with these labels and candidates, the
// candidates that belong to label.
func pair(label mention, labels, candidates []mention) []mention {
	at := slices.IndexFunc(labels, func(m mention) bool { return m.start == label.start })
	switch {
	case len(candidates) == 0:
		return nil
	case len(labels) == 1 || len(candidates) == 1:
		return candidates
	case len(labels) == len(candidates):
		return candidates[at : at+1]
	}
	// Each label has what follows it, unless the stretch ends in a label.
	from, to := label.end, candidates[len(candidates)-1].end
	if at+1 < len(labels) {
		to = labels[at+1].start
	}
	if labels[len(labels)-1].start > candidates[len(candidates)-1].start {
		if from, to = 0, label.start; at > 0 {
			from = labels[at-1].end
		}
	}
	return append([]mention{}, between(candidates, from, to)...)
}

var (
	listItem  = regexp.MustCompile(`^(\s*)(?:[-*+•]|\d+[.)])\s+`)
	tableRule = regexp.MustCompile(`^[\s|:-]*-[\s|:-]*$`)
	// A sum, or a name that has nothing to count, is not another row.
	notARow = regexp.MustCompile(`^[\W\d]*(?:grand )?(?:totals?|sum|overall|all \w+|note|source)\s*(?:$|[:|(=\d-])|\b(?:in all|total|none)\W*$|(?:^|[^\w.,])0(?:$|[^\w.,])`)
)

// addedItems returns the items that name no row, from any list or table that
// gives every row an item of its own.
func (d *document) addedItems(rows [][]cell, label int) (added []string) {
	wanted := map[string]bool{}
	for _, row := range rows {
		for _, v := range row[label] {
			wanted[v.key] = true
		}
	}
	labels := d.inColumn(rows, label)
	for _, items := range d.lists() {
		named, naming := map[string]bool{}, 0
		var others []string
		for _, item := range items {
			here := between(labels, item.start, item.end)
			for _, m := range here {
				named[m.key] = true
			}
			if text := d.text[item.start:item.end]; len(here) > 0 {
				naming++
			} else if !notARow.MatchString(text) && !prose.Blank(text) {
				others = append(others, strings.Trim(listItem.ReplaceAllString(item.raw, ""), " |"))
			}
		}
		if naming > 1 && len(named) == len(wanted) {
			added = append(added, others...)
		}
	}
	return added
}

// lists groups the lines that are items of one list at one depth, or the body
// of one table.
func (d *document) lists() (lists [][]line) {
	var open []line
	indent, inTable := -1, false
	finish := func() {
		lists, open, indent, inTable = append(lists, open), nil, -1, false
	}
	for _, l := range d.lines {
		depth := len(l.raw) - len(strings.TrimLeft(l.raw, " \t"))
		switch isItem := listItem.MatchString(l.raw); {
		case tableRule.MatchString(l.raw):
			finish()
			inTable = true
		case inTable && strings.Contains(l.raw, "|"):
			open = append(open, l)
		case indent >= 0 && (depth > indent || strings.TrimSpace(l.raw) == ""):
			open[len(open)-1].end = l.end // it belongs to the item above
		case isItem && depth == indent:
			open = append(open, l)
		default:
			if finish(); isItem {
				open, indent = []line{l}, depth
			}
		}
	}
	finish()
	return lists
}
