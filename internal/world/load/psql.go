package load

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"pgtrial/internal/base/quote"
	"pgtrial/internal/world/sqltext"
)

// prepare turns text into steps. With psql, it does what psql would do before the server sees a statement.
func (l Loader) prepare(text string, psql bool) (steps []step) {
	session := psqlSession{variables: map[string]string{}}
	for _, c := range sqltext.Script(text) {
		s := step{Command: c, written: c.Statement}
		switch {
		case c.Meta != "":
			if s.refusal = session.meta(c, psql); s.refusal == "" {
				continue
			}
		case c.Copy && !psql:
			s.refusal = "COPY FROM stdin needs psql, and is taken only from a file that pg_dump wrote; " +
				"write the rows as INSERT statements, as pg_dump --inserts does"
		case c.Copy:
			var ended bool
			if s.Rows, ended = strings.CutSuffix(strings.TrimRight(c.Rows, "\r\n"), `\.`); !ended {
				s.refusal = `the rows of this COPY have no line \. to end them, so the file may have been cut short`
			}
		}
		if s.refusal == "" && psql {
			s.SQL = forOneDatabase(session.interpolate(s.SQL))
			s.refusal = session.place(headOf(s.SQL))
		}
		if s.refusal == "" {
			if s.SQL = forServer(s.SQL, l.Server.Major); l.Adapt != nil {
				s.SQL = l.Adapt(s.SQL)
			}
		}
		s.head = headOf(s.SQL)
		steps = append(steps, s)
	}
	return steps
}

// psqlSession is what psql keeps from one line of a file to the next.
type psqlSession struct {
	variables map[string]string
	database  string // of the last \connect
	filled    string // the database in which a table was made
}

var (
	metaName = regexp.MustCompile(`^\\(?:[\pL_]+|\S?)`)
	// pg_dump writes these two lines around every dump. They guard psql, and mean nothing to a server.
	restrictLine = regexp.MustCompile(`^\\(?:un)?restrict[ \t]+[0-9A-Za-z]+$`)
	setVariable  = regexp.MustCompile(`^\\set\s+(\w+)(?:\s+(?:'((?:[^'\\]|'')*)'|([^\s'\\:]+)))?$`)
	// These change only what psql prints, or say what already holds.
	cosmetic = strings.Fields(`\echo \qecho \warn \timing \pset \x \a \t \encoding \conninfo`)
)

// meta carries out a backslash command, or says why it does not. None reaches outside the text that it is in.
func (p *psqlSession) meta(c sqltext.Command, psql bool) (refusal string) {
	name := metaName.FindString(c.Meta)
	arguments := strings.TrimSpace(c.Meta[len(name):])
	set := setVariable.FindStringSubmatch(c.Meta)
	switch alone := c.SQL == c.Meta; {
	case alone && restrictLine.MatchString(c.Meta):
		return ""
	case !psql:
		return name + " is a command of psql and is not SQL"
	case !alone || strings.ContainsAny(arguments, "`\\"): // a program to run, or a second command
	case slices.Contains(cosmetic, name):
		return ""
	case name == `\connect` || name == `\c`:
		p.database = arguments
		return ""
	case name == `\unset`:
		delete(p.variables, arguments)
		return ""
	case set != nil:
		p.variables[set[1]] = strings.ReplaceAll(set[2], "''", "'") + set[3]
		return ""
	}
	return fmt.Sprintf("this %s is a command of psql that pgtrial does not carry out; write it as SQL", name)
}

// place refuses a table in a second database, as pg_dumpall writes. A world has one, and two must not be mixed.
func (p *psqlSession) place(head string) (refusal string) {
	switch {
	case p.database == "" || !strings.HasPrefix(head, "create table "):
	case p.filled == "":
		p.filled = p.database
	case p.filled != p.database:
		return fmt.Sprintf("the file makes tables in two databases, %s and %s; dump one of them", p.filled, p.database)
	}
	return ""
}

// interpolate replaces :name, :'name' and :"name" for each variable that is set.
func (p *psqlSession) interpolate(sql string) string {
	if len(p.variables) == 0 {
		return sql
	}
	var (
		result strings.Builder
		from   int
	)
	for at, token := range sqltext.PlacedTokens(sql) {
		value, set := p.variables[strings.Trim(token, `'"`)]
		if before := sql[from:at]; set && strings.HasSuffix(before, ":") && !strings.HasSuffix(before, "::") {
			switch token[0] {
			case '\'':
				value = quote.SQL(value)
			case '"':
				value = pgx.Identifier{value}.Sanitize()
			}
			result.WriteString(before[:len(before)-1] + value)
			from = at + len(token)
		}
	}
	return result.String() + sql[from:]
}
