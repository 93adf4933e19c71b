package database

import (
	"fmt"
	"regexp"
	"strings"

	"pgtrial/internal/base/textfile"
	"pgtrial/internal/world"
	"pgtrial/internal/world/sqltext"
)

var (
	psqlCommand = regexp.MustCompile(`^\\(?:[\pL_]+|\S?)`)
	// pg_dump writes these two lines around every dump. They guard psql, and mean nothing to a server.
	restrictLine = regexp.MustCompile(`^\\(?:un)?restrict[ \t]+[0-9A-Za-z]+[ \t\r]*(?:\n|$)`)
	inlineCopy   = regexp.MustCompile(`(?is)^copy\s.*\sfrom\s+stdin\b`)
)

// split is sqltext.Split for SQL that may have been written for psql. It leaves out the lines
// \restrict and \unrestrict. Anything else that only psql can run is a *world.LoadError in the file shown.
func split(shown, sql string) ([]sqltext.Statement, error) {
	var (
		kept    strings.Builder
		from    int // where the text that is not yet in kept starts
		refusal error
	)
	for at, token := range sqltext.PlacedTokens(sql) {
		if token != `\` {
			continue
		}
		kept.WriteString(sql[from:at])
		if line := restrictLine.FindString(sql[at:]); line != "" {
			from = at + len(strings.TrimSuffix(line, "\n"))
			continue
		}
		from = len(sql)
		refusal = &world.LoadError{File: shown, Line: textfile.Line(sql, at), Message: fmt.Sprintf(
			"%s is a command of psql and is not SQL, so the Supabase CLI cannot run it either", psqlCommand.FindString(sql[at:]))}
		break
	}
	if from > 0 {
		sql = kept.String() + sql[from:]
	}
	statements := sqltext.Split(sql)
	// The rows after a COPY have backslashes of their own, so the COPY is the thing to name.
	for _, s := range statements {
		if inlineCopy.MatchString(s.SQL) {
			return nil, &world.LoadError{File: shown, Line: s.Line, Message: "COPY FROM stdin needs psql, so the Supabase CLI cannot run it " +
				"either; write the rows as INSERT statements, as pg_dump --inserts does"}
		}
	}
	return statements, refusal
}
