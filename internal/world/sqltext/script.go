package sqltext

import (
	"regexp"
	"strings"
)

// Command is a statement of a file that may have been written for psql.
type Command struct {
	Statement
	// Meta is the backslash command that SQL is or ends in, to the end of its line.
	Meta string
	// Copy is set for COPY FROM stdin. Rows is then the lines that follow, with the line \. that ends them, if there is one.
	Copy bool
	Rows string
}

// Script is Split for a file, which may hold psql's backslash commands and the rows of COPY FROM stdin.
func Script(text string) []Command { return split(text, true) }

func copiesInline(sql string) bool {
	previous := ""
	for token := range Tokens(sql) {
		switch {
		case previous == "" && !strings.EqualFold(token, "copy"):
			return false
		case strings.EqualFold(previous, "from"):
			return strings.EqualFold(token, "stdin")
		}
		previous = token
	}
	return false
}

var endOfRows = regexp.MustCompile(`^\\\.\r?\n?$`)

// inlineRows returns the rows that begin on the second line of text, and where they end.
func inlineRows(text string) (rows string, end int) {
	start := -1
	for line := range strings.Lines(text) {
		if end += len(line); start < 0 {
			start = end
		} else if len(line) <= 4 && endOfRows.MatchString(line) {
			break
		}
	}
	return text[start:end], end
}
