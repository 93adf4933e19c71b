package report

import (
	"regexp"

	"pgtrial/internal/base/quote"
)

var plainWord = regexp.MustCompile(`^[\w./:@+-]+$`)

// ShellWord quotes text, where it needs it, for a command that the user is to paste.
func ShellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return quote.Shell(Inert(text))
}
