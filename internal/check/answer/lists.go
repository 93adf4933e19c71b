package answer

import (
	"regexp"
	"sort"
	"strings"

	"pgtrial/internal/base/prose"
)

var (
	listItem  = regexp.MustCompile(`^(\s*)(?:[-*+•]|\d+[.)])\s+`)
	tableRule = regexp.MustCompile(`^[\s|:-]*-[\s|:-]*$`)
	// notARow matches a list item that is a total or a remark.
	notARow = regexp.MustCompile(`^\W*(?:(?:grand )?totals?\b|` +
		`(?:sum|overall|all|note|source)(?: \w+)?\s*[:|(=\d-]|\d+ (?:\w+ )?(?:in all|in total|total)\W*$)`)
	// countsNothing matches an item whose count is zero, which a query that counts rows would leave out.
	countsNothing = regexp.MustCompile(`\bnone\W*$|(?:^|[^\w.,])0(?:$|[^\w.,])`)
)

// addedItems returns the list items that name no row of the truth. It looks only in lists and tables that introduce some row, so
// a second list of remarks is allowed.
func (d *document) addedItems(rows [][]cell, label int) (added []string) {
	if len(rows) == 1 && len(rows[0]) > 1 {
		return nil // a list of that one row's fields
	}
	labels, listed, numbers := d.inColumn(rows, label), map[string]bool{}, numberColumns(rows)
	for _, items := range d.lists() {
		introduces := false
		var others []string
		for _, item := range items {
			here := between(labels, item.start, item.end)
			for _, m := range here {
				// An item that names several rows is a heading or a summary, and introduces none of them.
				introduces = introduces || !listed[m.key] && len(here) == 1
				listed[m.key] = true
			}
			text := d.text[item.start:item.end]
			if len(here) == 0 && !prose.Blank(text) && !notARow.MatchString(text) && (numbers == 0 || !countsNothing.MatchString(text)) {
				others = append(others, strings.Trim(listItem.ReplaceAllString(item.raw, ""), " |"))
			}
		}
		if introduces {
			added = append(added, others...)
		}
	}
	return added
}

func (d *document) lineOf(m mention) line {
	return d.lines[sort.Search(len(d.lines), func(i int) bool { return d.lines[i].end >= m.start })]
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
