package recorder

import (
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/world/sqlgate"
	"pgtrial/internal/world/sqltext"
)

// plansOnly matches an EXPLAIN that does not run its statement.
var plansOnly = regexp.MustCompile(`(?is)^explain\s*(?:verbose\s+)?(?:select|with|insert|update|delete|merge)\b`)

// Writes reports whether SQL is meant to change rows or the schema. SET, and a call of a function, are not.
func Writes(sql string) bool {
	return slices.ContainsFunc(sqltext.Split(sql), func(s sqltext.Statement) bool {
		code := strings.TrimSpace(sqltext.WithoutComments(s.SQL))
		return !plansOnly.MatchString(code) && slices.ContainsFunc(sqlgate.Touches(s.SQL), func(t sqlgate.Touch) bool {
			return t.Verb.Writes() && (t.Verb != sqlgate.Alter || altersSchema.MatchString(code))
		})
	})
}

// KeepScript notes SQL that only read, and that ran as postgres in a session of its own, so that Statements includes it. Only the
// rows of its last query were shown. What came before may have set a role or claims.
func (rec *Recorder) KeepScript(sql string) {
	var last []sqlReading
	var settings []statement
	for _, s := range sqltext.Split(sql) {
		touches := slices.DeleteFunc(sqlgate.Touches(s.SQL), func(t sqlgate.Touch) bool { return t.Verb.Writes() })
		if len(touches) > 0 {
			last = []sqlReading{{statement: statement{sql: s.SQL}, touches: touches, local: slices.Clone(settings)}}
		}
		if setsState.MatchString(strings.TrimSpace(sqltext.WithoutComments(s.SQL))) {
			settings = append(settings, statement{sql: s.SQL})
		}
	}
	rec.keepSQL(last)
}
