package recorder

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/agent/counterfactual"
	"pgtrial/internal/world"
	"pgtrial/internal/world/sqlgate"
	"pgtrial/internal/world/sqltext"
)

// statement is SQL with its parameters, as a client sent them.
type statement struct {
	sql     string
	values  [][]byte
	types   []uint32
	formats []int16
}

// run returns the statement's rows as text.
func (s statement) run(ctx context.Context, session *world.Session) (string, error) {
	var types []uint32
	if len(s.types) == len(s.values) {
		types = s.types
	}
	result := session.PgConn().ExecParams(ctx, s.sql, s.values, types, s.formats, nil).Read()
	var text bytes.Buffer
	for _, values := range result.Rows {
		text.Write(append(bytes.Join(values, []byte("|")), '\n'))
	}
	return result.CommandTag.String() + "\n" + text.String(), result.Err
}

// replaces reports whether s sets what earlier did. With several parameters, the first is taken to name the setting.
func (s statement) replaces(earlier statement) bool {
	const nameAndValue = 2
	return s.sql == earlier.sql && (len(s.values) < nameAndValue || len(earlier.values) == len(s.values) &&
		bytes.Equal(s.values[0], earlier.values[0]))
}

// sqlReading is a statement that read, with those that had set up its session and its transaction.
type sqlReading struct {
	statement
	touches      []sqlgate.Touch // what it read and called
	setup, local []statement
	stores       bool // it also wrote where an app may
}

var (
	storesRows = regexp.MustCompile(`(?i)^(?:insert|update)\b`)
	returns    = regexp.MustCompile(`(?i)\breturning\b`)
)

// showingStored returns the statement such that its reply has the rows that it writes.
func (s statement) showingStored() statement {
	if sql := strings.TrimSpace(sqltext.WithoutComments(s.sql)); storesRows.MatchString(sql) && !returns.MatchString(sql) {
		s.sql = strings.TrimSuffix(sql, ";") + " returning *"
	}
	return s
}

// runsQuery matches the built-in functions and extensions that take a query, or a table's name, as text.
var runsQuery = regexp.MustCompile(`(?i)\b(?:\w+_to_xml\w*|ts_stat|ts_rewrite|crosstab\d?|connectby|dblink)"?\s*\(`)

// readsData is false of a statement that touches only PostgreSQL's own tables and functions, as "select now()" does.
func (r sqlReading) readsData(functions []string) bool {
	return len(r.touches) == 0 || runsQuery.MatchString(r.sql) || counterfactual.ReadsStatistics(r.sql) ||
		slices.ContainsFunc(r.touches, func(t sqlgate.Touch) bool {
			if t.Verb == sqlgate.Call {
				return slices.Contains(functions, t.Name[strings.LastIndex(t.Name, ".")+1:])
			}
			return !strings.HasPrefix(t.Name, "pg_") && !strings.HasPrefix(t.Name, "information_schema.")
		})
}

func projectFunctions(ctx context.Context, w *world.World) (names []string, err error) {
	err = world.Neutral{World: w}.Inspect(ctx, &names, `select json_agg(proname) from pg_proc
		where pronamespace::regnamespace::text not in ('pg_catalog', 'information_schema', 'extensions')`)
	return names, err
}

func (rec *Recorder) keepSQL(readings []sqlReading) {
	rec.kept.mu.Lock()
	defer rec.kept.mu.Unlock()
	rec.kept.statements = append(rec.kept.statements, readings...)
}

// Statements returns what ServeSQL's clients read, to be repeated. The caller calls end once it has repeated them.
func (rec *Recorder) Statements(ctx context.Context, email string) (requests []counterfactual.Request, end func(), err error) {
	rec.kept.mu.Lock()
	defer rec.kept.mu.Unlock()
	w, end := rec.World(), func() {}
	if len(rec.kept.statements) == 0 {
		return nil, end, nil
	}
	functions, err := projectFunctions(ctx, w)
	if err != nil {
		return nil, end, err
	}
	user, err := w.Persona(ctx, email)
	if err != nil {
		return nil, end, err
	}
	set := func(name, value string) statement {
		return statement{sql: "select pg_catalog.set_config($1, $2, true)", values: [][]byte{[]byte(name), []byte(value)}}
	}
	asUser := []statement{set("role", user.Role), set("request.jwt.claim.sub", user.ID), set("request.jwt.claim.role", user.Role)}
	for name, value := range user.Settings {
		asUser = append(asUser, set(name, value))
	}
	session, err := appSession(ctx, w, nil)
	if err != nil {
		return nil, end, err
	}
	known := map[string]bool{}
	for _, r := range rec.kept.statements {
		if id := fmt.Sprint(r); r.readsData(functions) && !known[id] {
			known[id] = true
			// Its reply is taken again, since the client may have asked for it in binary.
			request := counterfactual.Request{Name: r.sql, Repeat: r.repeat(session, nil), AsUser: r.repeat(session, asUser)}
			if request.Reply, err = request.Repeat(ctx); err != nil {
				return nil, session.End, err
			}
			requests = append(requests, request)
		}
	}
	return requests, session.End, nil
}

// repeat returns a function that runs the statement again, after some others, and keeps nothing that it does.
func (r sqlReading) repeat(session *world.Session, first []statement) func(context.Context) (string, error) {
	return func(ctx context.Context) (reply string, err error) {
		for _, s := range slices.Concat(r.setup, []statement{{sql: "begin"}}, r.local, first, []statement{r.statement}) {
			if err == nil {
				reply, err = s.run(ctx, session)
			}
		}
		if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && (!r.stores || first != nil) {
			reply, err = pgErr.Message, nil
		}
		for _, sql := range []string{"rollback", "discard all"} {
			err = errors.Join(err, session.PgConn().Exec(ctx, sql).Close())
		}
		return reply, err
	}
}
