package access

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/base/quote"
	"pgtrial/internal/base/value"
	"pgtrial/internal/world"
)

// DB is the engine's own SQL session, as postgres. It also keeps the first failure that is not the project's doing.
type DB struct {
	session    *world.Session
	bypassRole string // bypasses RLS
	err        error
}

// object is a row decoded from JSON. Its numbers are json.Number, so that they stay exact.
type object = map[string]any

// sessionSettings overrule the defaults that a project may have set. The timeout is that of the role authenticated.
var sessionSettings = map[string]string{
	"role": "none", "search_path": "public, extensions", "statement_timeout": "8s", "idle_session_timeout": "0",
	"timezone": "UTC", "default_transaction_read_only": "off", "standard_conforming_strings": "on",
	"session_replication_role": "origin", "row_security": "on",
	"request.headers": "{}", // once a transaction has set it, it would otherwise be left empty, which is no JSON
}

// fault keeps err, if it is the first.
func (db *DB) fault(err error) {
	if db.err == nil {
		db.err = err
	}
}

// isOutage reports whether an error code is about the server or the connection, and so says nothing of the project.
func isOutage(code string) bool {
	return inClass(code, "08", "53", "57P", "58", "XX", "PGRST00") && code != "53400"
}

func inClass(code string, classes ...string) bool {
	return slices.ContainsFunc(classes, func(class string) bool { return strings.HasPrefix(code, class) })
}

// refusal returns err if the project caused it. Any other error is kept as a fault.
func (db *DB) refusal(err error) *pgconn.PgError {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && !isOutage(pgErr.Code) {
		return pgErr
	}
	db.fault(err)
	return nil
}

// must runs SQL that the project cannot refuse. See runSQL for into.
func (db *DB) must(ctx context.Context, into any, sql string) {
	db.fault(runSQL(ctx, db.session.PgConn(), into, sql))
}

// try runs SQL, and returns the project's refusal of it, or nil.
func (db *DB) try(ctx context.Context, into any, sql string) *pgconn.PgError {
	return db.refusal(runSQL(ctx, db.session.PgConn(), into, sql))
}

// pastRLS returns sql, preceded by statements that bypass RLS for the rest of the transaction.
func (db *DB) pastRLS(sql string) string {
	return "set local role " + db.bypassRole + "; set local search_path = pg_catalog, pg_temp; " + sql
}

// Answer is the result of the last statement of some SQL.
type Answer struct {
	Columns []string
	Rows    [][]*string // as PostgreSQL prints them; nil is NULL
	Count   int         // of the rows returned or changed, which may be more than Rows keeps
	Refusal *pgconn.PgError
}

// Query runs sql as a, or as postgres if a is nil, and rolls it back.
func (db *DB) Query(ctx context.Context, a *Actor, sql string) (answer Answer) {
	db.rolledBack(ctx, a, func(conn *pgconn.PgConn) {
		if answer = db.answer(ctx, conn, sql); answer.Refusal == nil {
			answer.Refusal = db.answer(ctx, conn, "set constraints all immediate").Refusal
		}
	})
	return answer
}

// Texts runs sql as postgres, and returns its first column, which must not be null.
func (db *DB) Texts(ctx context.Context, sql string) (texts []string) {
	for _, row := range db.Query(ctx, nil, sql).Rows {
		texts = append(texts, *row[0])
	}
	return texts
}

// QueryReadOnly runs sql as postgres in a read-only transaction. It needs no engine, and leaves no trace in w.
func QueryReadOnly(ctx context.Context, w *world.World, sql string) (Answer, error) {
	session, err := w.Session(ctx, sessionSettings)
	if err != nil {
		return Answer{}, err
	}
	defer session.End()
	db := &DB{session: session}
	answer := db.Query(ctx, nil, "set transaction read only; "+sql)
	return answer, db.err
}

// rolledBack calls run in a transaction as a, who may be nil.
func (db *DB) rolledBack(ctx context.Context, a *Actor, run func(*pgconn.PgConn)) {
	begin := "begin"
	if a != nil {
		begin += "; " + a.becomeSQL()
	}
	if db.must(ctx, nil, begin); db.err == nil {
		run(db.session.PgConn())
		db.must(ctx, nil, "rollback")
	}
}

func (db *DB) answer(ctx context.Context, conn *pgconn.PgConn, sql string) (a Answer) {
	const mostKept = 200_000
	results := conn.Exec(ctx, sql)
	for results.NextResult() {
		reader := results.ResultReader()
		a = Answer{}
		for _, field := range reader.FieldDescriptions() {
			a.Columns = append(a.Columns, field.Name)
		}
		for reader.NextRow() {
			if a.Count++; len(a.Rows) < mostKept {
				row := make([]*string, len(a.Columns))
				for i, value := range reader.Values() {
					if value != nil {
						row[i] = new(string(value))
					}
				}
				a.Rows = append(a.Rows, row)
			}
		}
		tag, _ := reader.Close() // results.Close returns its error
		a.Count = max(a.Count, int(tag.RowsAffected()))
	}
	if err := results.Close(); err != nil {
		return Answer{Refusal: db.refusal(err)}
	}
	return a
}

// runSQL runs statements. Unless into is nil, it decodes the one JSON value that the last statement returns.
func runSQL(ctx context.Context, conn *pgconn.PgConn, into any, sql string) error {
	results, err := conn.Exec(ctx, sql).ReadAll()
	if err != nil || into == nil {
		return err
	}
	if rows := results[len(results)-1].Rows; len(rows) > 0 && rows[0][0] != nil {
		return decode(rows[0][0], into)
	}
	return nil
}

func decode(text []byte, into any) error {
	dec := json.NewDecoder(bytes.NewReader(text))
	dec.UseNumber()
	return dec.Decode(into)
}

var escapes = strings.NewReplacer(`\`, `\\`, "\x00", "")

// literal quotes text as an escape string, because the project's code can turn standard_conforming_strings off.
func literal(text string) string { return "E" + quote.SQL(escapes.Replace(text)) }

// where returns a condition for the rows of t that have these values. Values that are not a key's are compared
// as JSON, because not every type has an equality operator.
func where(values object, isKey bool) string {
	terms := []string{"true"}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		switch column, val := "t."+(pgx.Identifier{name}).Sanitize(), values[name]; {
		case val == nil:
			terms = append(terms, "false")
		case isKey:
			terms = append(terms, column+" = "+literal(value.Text(val)))
		default:
			terms = append(terms, fmt.Sprintf("to_jsonb(%s) = %s::jsonb -> 0", column, literal(textOf(val))))
		}
	}
	return "(" + strings.Join(terms, " and ") + ")"
}
