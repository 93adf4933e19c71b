package truth

import (
	"slices"
	"strings"

	"pgtrial/internal/world/sqltext"
)

// text is SQL split into tokens, so that parts of it can be found and replaced.
type text struct {
	sql    string
	words  []string    // in lower case
	starts []int       // the offset of each word in sql, and then the end of the last
	pairs  map[int]int // from each bracket to its partner
}

func scan(sql string) *text {
	t := &text{sql: sql, pairs: map[int]int{}}
	var open []int
	end := 0
	for at, token := range sqltext.PlacedTokens(sql) {
		i := len(t.words)
		t.words, t.starts, end = append(t.words, strings.ToLower(token)), append(t.starts, at), at+len(token)
		if token == "(" || token == "[" {
			open = append(open, i)
		} else if last := len(open) - 1; (token == ")" || token == "]") && last >= 0 {
			t.pairs[open[last]], t.pairs[i], open = i, open[last], open[:last]
		}
	}
	t.starts = append(t.starts, end)
	return t
}

func (t *text) word(i int) string {
	if i < 0 || i >= len(t.words) {
		return ""
	}
	return t.words[i]
}

// is reports whether the word at i is one of keywords, and not a column of that name.
func (t *text) is(i int, keywords ...string) bool {
	return slices.Contains(keywords, t.word(i)) && t.word(i-1) != "." && t.word(i-1) != "as"
}

// find returns the position of the first keyword in [from, to) that is outside brackets, or to if there is none.
func (t *text) find(from, to int, keywords ...string) int {
	for i := from; i < to; i = max(i, t.pairs[i]) + 1 {
		if t.is(i, keywords...) {
			return i
		}
	}
	return to
}

func (t *text) between(from, to int) string { return t.sql[t.starts[from]:t.starts[to]] }

// with returns the SQL with the tokens in [from, to) replaced by words.
func (t *text) with(from, to int, words string) string {
	return t.sql[:t.starts[from]] + " " + words + " " + t.sql[t.starts[to]:]
}
