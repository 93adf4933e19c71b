package recorder

import (
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/world/sqlgate"
	"pgtrial/internal/world/sqltext"
)

// Writes reports whether SQL is meant to change rows or the schema. SET, a call of a function, and SQL that does not parse are not.
func Writes(sql string) bool {
	gate := sqlgate.New(nil, sqlgate.MaxLimit)
	if len(sql) <= sqlgate.MaxLimit && gate.Check(sql).Class == sqlgate.Invalid {
		return false
	}
	return slices.ContainsFunc(sqltext.Split(sql), func(s sqltext.Statement) bool {
		v := gate.Check(s.SQL)
		if v.Class == sqlgate.Safe || v.Class == sqlgate.Unsupported { // such as an EXPLAIN that runs nothing
			return false
		}
		alters := v.Type == "select" || altersSchema.MatchString(strings.TrimSpace(sqltext.WithoutComments(s.SQL)))
		return slices.ContainsFunc(sqlgate.Touches(s.SQL), func(t sqlgate.Touch) bool {
			return t.Verb.Writes() && (t.Verb != sqlgate.Alter || alters)
		})
	})
}

var commits, rollsBack = regexp.MustCompile(`(?i)^(?:commit|end)\b`), regexp.MustCompile(`(?i)^(?:rollback|abort|discard)\b`)

// KeepScript notes SQL that only read, and that ran as postgres in a session of its own, so that Statements includes it. Only the
// rows of its last query were shown. What came before may have set a role or claims.
func (rec *Recorder) KeepScript(sql string) {
	var last []sqlReading
	var settings, kept []statement // those in force, and those that a rollback would leave
	for _, s := range sqltext.Split(sql) {
		touches := slices.DeleteFunc(sqlgate.Touches(s.SQL), func(t sqlgate.Touch) bool { return t.Verb.Writes() })
		if len(touches) > 0 {
			last = []sqlReading{{statement: statement{sql: s.SQL}, touches: touches, local: slices.Clone(settings)}}
		}
		switch code := strings.TrimSpace(sqltext.WithoutComments(s.SQL)); {
		case commits.MatchString(code):
			kept = slices.DeleteFunc(slices.Clone(settings), func(s statement) bool { return setsLocally.MatchString(s.sql) })
			settings = slices.Clone(kept)
		case rollsBack.MatchString(code):
			settings = slices.Clone(kept)
		case setsState.MatchString(code):
			settings = append(settings, statement{sql: code})
		}
	}
	rec.keepSQL(last)
}
