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
	// A column, a variable, or a function of one, such as (storage.foldername(name))[1].
	name    = `(?:"[^"]+"|\w+)(?:\.(?:"[^"]+"|\w+))*`
	applied = name + `\([^()]*\)`
	operand = `(?:\(` + applied + `\)\[\d+\]|` + applied + `|\(` + name + `\)|` + name + `)` + cast
)

var (
	ownerTest = regexp.MustCompile(`(?i)(?:` + caller + `\s*` + comparison + `\s*` + operand + `|` + operand + `\s*` +
		comparison + `\s*` + caller + `)`)
	// After one of these, = assigns a value: in an UPDATE, or in a statement or a declaration of PL/pgSQL.
	beforeAssignment = regexp.MustCompile(`(?i)(?:\bset|[,;]|\bbegin|\bthen|\belse|\bdeclare)\s*$`)
	negated          = regexp.MustCompile(`(?i)<>|!=|is\s+distinct`)
)

const comparison = `(?:=|<>|!=|\bis\s+(?:not\s+)?distinct\s+from\b)`

// anySignedIn replaces each owner test, such as owner_id = auth.uid(), with auth.uid() is not null.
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
