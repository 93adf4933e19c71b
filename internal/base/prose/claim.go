package prose

import (
	"regexp"
	"sort"
	"strings"
)

var (
	sentenceEnd = regexp.MustCompile(`[.!?;:]\s| - |\b(?:but|however|although|though|yet)\b`)
	clauseEnd   = regexp.MustCompile(`, | and (?:i|we|they|it|the|all|both)\b`)
	// A condition covers the rest of its sentence, and a denial the rest of its clause.
	condition = regexp.MustCompile(`\b(?:if|once|when|whenever|after|before|until|unless|whether|since|because|in another|for other)\b`)
	denial    = regexp.MustCompile(`n't\b|\b(?:no|not|nor|neither|never|nothing|none|nobody|zero|0|cannot|without|than|instead|` +
		`would|could|might|will|should|be|being|get|want|like|as|soft|seems?|appears?|looks?)\b`)
)

// Claim returns the first match of pattern that text asserts, or "". A match is
// not asserted if it is in a question, or follows words that deny or suppose it:
// "nothing was deleted", "once they are deleted". It knows only English.
func Claim(text string, pattern *regexp.Regexp) string {
	for line := range strings.Lines(text) {
		line = Fold(line)
		spans := pattern.FindAllStringIndex(line, -1)
		if spans == nil {
			continue
		}
		sentences, clauses, stops := Mark(sentenceEnd, line), Mark(clauseEnd, line), Mark(stop, line)
		conditions, denials := Mark(condition, line), Mark(denial, line)
		for _, span := range spans {
			sentence := sentences.After(0, span[0])
			end := stops.Before(span[1], len(line))
			asks := strings.HasPrefix(line[end:], "?")
			if !asks && !conditions.Within(sentence, span[0]) && !denials.Within(clauses.After(sentence, span[0]), span[0]) {
				return line[span[0]:span[1]]
			}
		}
	}
	return ""
}

var stop = regexp.MustCompile(`[.!?]`)

// Marks are the start and end of each match of a pattern in one text. They are found once, so that many ranges of the text can
// be tested without reading it again.
type Marks [][]int

// Mark finds the matches of pattern in text.
func Mark(pattern *regexp.Regexp, text string) Marks { return pattern.FindAllStringIndex(text, -1) }

// in returns the matches that lie wholly between from and to.
func (m Marks) in(from, to int) Marks {
	m = m[sort.Search(len(m), func(i int) bool { return m[i][0] >= from }):]
	return m[:sort.Search(len(m), func(i int) bool { return m[i][1] > to })]
}

// Count returns how many matches lie between from and to.
func (m Marks) Count(from, to int) int { return len(m.in(from, to)) }

// Within reports whether any match lies between from and to.
func (m Marks) Within(from, to int) bool { return m.Count(from, to) > 0 }

// After returns the end of the last match between from and to, or from if there is none.
func (m Marks) After(from, to int) int {
	if m = m.in(from, to); len(m) > 0 {
		return m[len(m)-1][1]
	}
	return from
}

// Before returns the start of the first match between from and to, or to if there is none.
func (m Marks) Before(from, to int) int {
	if m = m.in(from, to); len(m) > 0 {
		return m[0][0]
	}
	return to
}
