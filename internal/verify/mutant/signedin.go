package mutant

import (
	"regexp"
	"strings"
)

const (
	cast = `(?:\s*::\s*\w+)?`
	// The caller's id, as people write it and as PostgreSQL prints it.
	identity = `(?:auth\.uid\(\)|\(auth\.jwt\(\)\s*->>\s*'sub'` + cast + `\))`
	wrapped  = `(?:\(` + identity + `\)|` + identity + `)` + cast
	selected = `\(\s*select\s+(?:\(` + wrapped + `\)|` + wrapped + `)(?:\s+as\s+\w+)?\s*\)`
	caller   = `(?:\(` + selected + `\)|` + selected + `|` + wrapped + `)` + cast
	// A column or a variable, or an element of what a function makes of one, such as a path's first folder.
	name    = `(?:"[^"]+"|\w+)(?:\.(?:"[^"]+"|\w+))*`
	applied = name + `\([^()]*\)`
	operand = `(?:\(` + applied + `\)\[\d+\]|` + applied + `|\(` + name + `\)|` + name + `)` + cast
)

var (
	ownerTest = regexp.MustCompile(`(?i)(?:` + caller + `\s*` + comparison + `\s*` + operand + `|` + operand + `\s*` + comparison + `\s*` + caller + `)`)
	// What an assignment follows: in an UPDATE, or as a statement or a declaration of PL/pgSQL.
	beforeAssignment = regexp.MustCompile(`(?i)(?:\bset|[,;]|\bbegin|\bthen|\belse|\bdeclare)\s*$`)
	negated          = regexp.MustCompile(`(?i)<>|!=|is\s+distinct`)
)

const comparison = `(?:=|<>|!=|\bis\s+(?:not\s+)?distinct\s+from\b)`

// anySignedIn swaps each test that the caller is a row's owner for one that they are signed in.
func anySignedIn(sql string) string {
	var out strings.Builder
	done := 0
	for _, span := range ownerTest.FindAllStringIndex(sql, -1) {
		if beforeAssignment.MatchString(sql[:span[0]]) {
			continue
		}
		test := "auth.uid() is not null"
		if negated.MatchString(sql[span[0]:span[1]]) {
			test = "auth.uid() is null"
		}
		out.WriteString(sql[done:span[0]] + test)
		done = span[1]
	}
	return out.String() + sql[done:]
}
