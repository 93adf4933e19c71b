package catalog

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// ofEveryRow matches conditions that hold for every row once the caller has signed in, which anyone can do.
	ofEveryRow = regexp.MustCompile(`^(true|NOT false|` +
		`(\( SELECT )?auth\.uid\(\)( AS \w+\))? IS NOT NULL|` +
		`(\( SELECT )?(auth\.role\(\)|\(auth\.jwt\(\) ->> 'role'::text\))( AS \S+\))? = '(anon|authenticated)'::text)$`)
	scalarSelect = regexp.MustCompile(`(?s)^SELECT (.*?)( AS ("[^"]*"|\w+))?$`)
)

// alwaysTrue reports whether a condition, as PostgreSQL prints it, plainly admits
// every row. It knows constants, AND, OR, a thing compared with itself, and tests
// that the caller is signed in.
func alwaysTrue(condition string) bool {
	condition = strings.TrimSpace(condition)
	if inner, ok := strings.CutPrefix(condition, "("); ok && strings.HasSuffix(inner, ")") && len(split(inner, ")")) == 2 &&
		split(inner, ")")[1] == "" {
		return alwaysTrue(strings.TrimSuffix(inner, ")"))
	}
	if m := scalarSelect.FindStringSubmatch(condition); m != nil {
		return len(split(condition, " FROM ")) == 1 && alwaysTrue(m[1])
	}
	if terms := split(condition, " OR "); len(terms) > 1 {
		return slices.ContainsFunc(terms, alwaysTrue)
	}
	if terms := split(condition, " AND "); len(terms) > 1 {
		return !slices.ContainsFunc(terms, func(term string) bool { return !alwaysTrue(term) })
	}
	sides := split(condition, " = ")
	return len(sides) == 2 && sides[0] == sides[1] || ofEveryRow.MatchString(condition)
}

// split cuts text at each separator that is outside parentheses and quotes.
func split(text, separator string) []string {
	var parts []string
	var quote byte
	start, depth := 0, 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case depth == 0 && strings.HasPrefix(text[i:], separator):
			parts = append(parts, text[start:i])
			start = i + len(separator)
			i = start - 1
		case c == '\'' || c == '"':
			quote = c
		case c == '(':
			depth++
		case c == ')':
			depth--
		}
	}
	return append(parts, text[start:])
}
