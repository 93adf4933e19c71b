package schema

import (
	"maps"
	"slices"
	"strings"

	"pgtrial/internal/supabase/project"
)

// Unfiltered is an UPDATE or DELETE with no WHERE clause, in a function's body.
//
// On Supabase the library safeupdate refuses such a statement when the API runs
// it. Plain PostgreSQL has no such library, so the statements are found by
// reading, and a request is refused if it ran the function and wrote the table.
type Unfiltered struct {
	Function uint32
	Verb     string // UPDATE or DELETE
	Table    string // without its schema
}

func findUnfiltered(bodies map[uint32]string) (found []Unfiltered) {
	for _, oid := range slices.Sorted(maps.Keys(bodies)) {
		tokens := slices.Collect(project.Tokens(bodies[oid]))
		for i, token := range tokens {
			verb, rest := strings.ToUpper(token), tokens[i+1:]
			if verb != "UPDATE" && verb != "DELETE" {
				continue
			}
			if table, ok := target(verb, rest); ok && !filtered(rest) {
				found = append(found, Unfiltered{oid, verb, table})
			}
		}
	}
	return found
}

// target reads the table after verb, unless the word starts no statement, as in
// FOR UPDATE and DO UPDATE SET.
func target(verb string, tokens []string) (table string, ok bool) {
	skip := func(word string) bool {
		if len(tokens) == 0 || !strings.EqualFold(tokens[0], word) {
			return false
		}
		tokens = tokens[1:]
		return true
	}
	if verb == "DELETE" && !skip("from") || skip("set") {
		return "", false
	}
	skip("only")
	for more := true; more && len(tokens) > 0; more = skip(".") {
		table, tokens = tokens[0], tokens[1:]
	}
	// SET comes after at most "AS alias".
	if verb == "UPDATE" && !slices.ContainsFunc(tokens[:min(3, len(tokens))], func(t string) bool { return strings.EqualFold(t, "set") }) {
		return "", false
	}
	if strings.HasPrefix(table, `"`) {
		return strings.ReplaceAll(strings.Trim(table, `"`), `""`, `"`), true
	}
	return strings.ToLower(table), table != ""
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
