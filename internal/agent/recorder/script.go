package recorder

import (
	"context"
	"slices"
	"strings"

	"pgtrial/internal/world"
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

// ReadsData reports whether a script may tell of a project's rows, and not only of its catalog or of the time.
func ReadsData(ctx context.Context, w *world.World, sql string) (bool, error) {
	functions, err := projectFunctions(ctx, w)
	touches := slices.DeleteFunc(sqlgate.Touches(sql), func(t sqlgate.Touch) bool { return t.Verb.Writes() }) // SET counts as a change
	return sqlReading{statement: statement{sql: sql}, touches: touches}.readsData(functions), err
}
