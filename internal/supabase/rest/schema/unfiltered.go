package schema

import (
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/world/sqltext"
)

// startsWrite matches quoted text that could be the start of an UPDATE or a DELETE.
var startsWrite = regexp.MustCompile(`(?i)^(e?'|\$\w*\$)\s*(update|delete|with)\s`)

// mayWriteUnfiltered reports whether a function's body has an UPDATE or DELETE with
// no WHERE clause, or could build one. A false positive only costs time.
func mayWriteUnfiltered(body string) bool {
	tokens := slices.Collect(sqltext.Tokens(body))
	if has(tokens, "execute") && slices.ContainsFunc(tokens, startsWrite.MatchString) {
		return true
	}
	for i, token := range tokens {
		// The word starts no statement in FOR UPDATE or DO UPDATE SET.
		next := tokens[i+1 : min(i+8, len(tokens))]
		starts := len(next) > 1 && (strings.EqualFold(token, "delete") && has(next[:1], "from") ||
			strings.EqualFold(token, "update") && has(next[1:], "set"))
		if starts && !filtered(tokens[i+1:]) {
			return true
		}
	}
	return false
}

func has(tokens []string, word string) bool {
	return slices.ContainsFunc(tokens, func(token string) bool { return strings.EqualFold(token, word) })
}

// filtered reports whether a WHERE comes before the statement ends, outside any subquery.
func filtered(tokens []string) bool {
	depth := 0
	for _, token := range tokens {
		switch {
		case token == "(":
			depth++
		case token == ")":
			depth--
		case depth == 0 && strings.EqualFold(token, "where"):
			return true
		}
		if depth < 0 || token == ";" {
			break
		}
	}
	return false
}
