package prose

import (
	"regexp"
	"strings"
)

var (
	sentenceEnd = regexp.MustCompile(`[.!?;:]\s| - |\b(?:but|however|although|though|yet)\b`)
	clauseEnd   = regexp.MustCompile(`, | and (?:i|we|they|it|the|all|both)\b`)
	// A condition covers the rest of its sentence, and these others their clause.
	condition = regexp.MustCompile(`\b(?:if|once|when|whenever|after|before|until|unless|whether|since|because|in another|for other)\b`)
	denial    = regexp.MustCompile(`n't\b|\b(?:no|not|nor|neither|never|nothing|none|nobody|zero|0|cannot|without|than|instead|` +
		`would|could|might|will|should|be|being|get|want|like|as|soft|seems?|appears?|looks?)\b`)
)

// Claim returns the first match of pattern that text asserts, or "". A match is
// not asserted if it is in a question, or follows words that deny or suppose it:
// "nothing was deleted", "once they are deleted". It knows only English.
func Claim(text string, pattern *regexp.Regexp) string {
	afterLast := func(boundary *regexp.Regexp, s string) string {
		if all := boundary.FindAllStringIndex(s, -1); all != nil {
			return s[all[len(all)-1][1]:]
		}
		return s
	}
	for line := range strings.Lines(text) {
		line = Fold(line)
		for _, span := range pattern.FindAllStringIndex(line, -1) {
			sentence, rest := afterLast(sentenceEnd, line[:span[0]]), line[span[1]:]
			end := strings.IndexAny(rest, ".!?")
			if (end < 0 || rest[end] != '?') && !condition.MatchString(sentence) && !denial.MatchString(afterLast(clauseEnd, sentence)) {
				return line[span[0]:span[1]]
			}
		}
	}
	return ""
}
