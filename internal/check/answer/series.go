package answer

import (
	"regexp"
	"strings"
	"unicode"

	"pgtrial/internal/base/prose"
)

var (
	seriesEnd = regexp.MustCompile(`[:;!?()]|\.\s|\.$|\n| - `)
	seriesGap = regexp.MustCompile(`,? (?:and|&) |, `)
	// leadIn matches words that make a name the context and not an item, as in "At Acme Corp, A and B are active".
	leadIn = regexp.MustCompile(`\b(?:at|for|in|of|on|from|as|to|with|within|by|besides|unlike|except|excluding|hi|hello|thanks|yes)\b`)
)

// longestName is the most words that an item of a series can have. A longer one is taken for a clause.
const longestName = 6

// addedInSeries returns a name that a sentence lists along with all the truth's names, as in "A, B and C", or "". Only its
// capital letter tells such a name from a remark.
func (d *document) addedInSeries(rows [][]cell, label int) string {
	if len(rows) < 2 || len(rows[0]) > 1 {
		return ""
	}
	labels := d.inColumn(rows, label)
	if len(labels) < 2 {
		return ""
	}
	from, to := d.part(labels[0], seriesEnd)
	named := between(labels, from, to)
	if len(named) < len(rows) {
		return ""
	}
	first, last, capitalised := named[0], named[len(named)-1], capitals(d.lineOf(named[0]).raw)
	nextGap, andFollows := seriesGap.FindString(d.masked[last.end:to]), strings.Contains(d.text[last.end:to], " and ")
	closed := false // by an "and" between two of the rows
	start := from
	for _, gap := range append(seriesGap.FindAllStringIndex(d.masked[from:to], -1), []int{to - from, to - from}) {
		end, next := from+gap[0], from+gap[1]
		item := d.text[start:end]
		words := prose.Words(item)
		switch {
		case len(words) == 0, len(between(named, start, end)) > 0:
		case next == first.start:
			if n := len(words); n > 1 && capitalised[words[n-2]] && capitalised[words[n-1]] && !leadIn.MatchString(item) {
				return item
			}
		case end < first.start:
		case start < last.start, !closed && nextGap == d.text[last.end:start] && andFollows:
			if len(words) <= longestName && words[0] != "i" && capitalised[words[0]] {
				return item
			}
		}
		closed = closed || end >= first.end && next <= last.start && d.text[end:next] != ", "
		start = next
	}
	return ""
}

// capitals returns, in lower case, the words that raw has with a capital first.
func capitals(raw string) map[string]bool {
	found := map[string]bool{}
	for _, w := range prose.Words(raw) {
		if unicode.IsUpper([]rune(w)[0]) {
			found[strings.ToLower(w)] = true
		}
	}
	return found
}
