package report

import (
	"regexp"
	"strings"

	"pgtrial/internal/record/table"
)

// commentBytes is under GitHub's limit of 65,536 characters, with room for what a workflow adds.
const commentBytes = 60_000

// GitHub makes mentions, references, links and emoji of these even where they are escaped.
var autolinked = regexp.MustCompile(`@|#|(?i:\bwww|\bGH-)|:(?:/|[\w+-]+:)`)

// sentence is text for a comment on GitHub. A word joiner, which is invisible, keeps a name from
// calling anyone or linking anywhere.
func sentence(s string) string {
	const longest = 1000
	return autolinked.ReplaceAllStringFunc(text(table.Cut(s, longest)), func(found string) string {
		return found[:1] + "&#8288;" + found[1:]
	})
}

// evidenceBlock writes labels and texts in a block of code.
func (m *markdown) evidenceBlock(parts [][2]string) {
	var lines []string
	for _, part := range parts {
		lines = append(lines, pad(part[0], len("response"))+" "+oneLine(table.Cut(part[1], 1000)))
	}
	if lines != nil {
		m.block("text", strings.Join(lines, "\n"))
	}
}

// fits keeps what write adds only if the text is then no longer than limit.
func (m *markdown) fits(limit int, write func()) bool {
	before := m.Len()
	if write(); m.Len() > limit {
		m.Truncate(before)
		return false
	}
	return true
}

// abridged writes n items within limit: the first in full, then those that fit as items of a list, then a count of the rest.
// full may be nil.
func (m *markdown) abridged(n, limit int, full func(i int), brief func(i int) string) {
	i := 0
	for full != nil && i < n && m.fits(limit-min((n-i-1)*200, limit/3), func() { full(i) }) {
		i++
	}
	if i < n {
		m.line("")
	}
	for i < n && m.fits(limit, func() { m.line("- %s", brief(i)) }) {
		i++
	}
	if i < n {
		m.line("- and %d more, which `--format json` has", n-i)
	}
}
