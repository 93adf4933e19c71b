package world

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"pgtrial/internal/base/quote"
	"pgtrial/internal/record/table"
)

// patience is how long past its own timeout a server may be silent before it counts as lost.
const patience = 15 * time.Second

// ErrRowTooLarge is a row, a value or a message of more than 16 MB.
var ErrRowTooLarge = errors.New("a row, a value or a message is larger than 16 MB; select less, or use left() on long values")

// ErrNUL is SQL that cannot be sent.
var ErrNUL = errors.New("SQL cannot hold a NUL byte")

// A cursor takes only a SELECT or VALUES. Without it SET, COMMIT, DO and
// EXPLAIN ANALYZE CREATE TABLE AS all run in a read-only transaction.
const cursor = "declare pgtrial_rows no scroll cursor for "

// Read runs one query that is not trusted, as p. Whatever sql is, it cannot
// write, and in a world of our own it cannot change who it acts as. An error of
// the server's is a *pgconn.PgError.
func (w *World) Read(ctx context.Context, p *Persona, sql string, limits table.Limits) (*table.Table, error) {
	return w.collect(ctx, p, limits, statement{sql: cursor + sql},
		statement{sql: fmt.Sprintf("fetch %d from pgtrial_rows", limits.Rows+1)})
}

// Scan runs a query as p, and calls row for every row. sql must be ours, or have passed package sqlgate. The values
// are valid only until row returns. columns is optional, and is called first.
func (w *World) Scan(ctx context.Context, p *Persona, sql string, columns func([]pgconn.FieldDescription), row func([][]byte)) error {
	const whole = 2 * time.Minute // a table takes longer than an agent's query may
	return tooLarge(w.transact(ctx, p, whole, []statement{{sql: sql}}, columns, row))
}

// Stream is Scan for a table of any size. It has until ctx's deadline, and stops at the first error that row returns.
func (w *World) Stream(
	ctx context.Context, p *Persona, sql string, columns func([]pgconn.FieldDescription), row func([][]byte) error,
) error {
	timeout := 15 * time.Minute
	if deadline, ok := ctx.Deadline(); ok {
		timeout = time.Until(deadline)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var stopped error
	err := w.transact(ctx, p, timeout, []statement{{sql: sql}}, columns, func(values [][]byte) {
		if stopped == nil {
			if stopped = row(values); stopped != nil {
				cancel()
			}
		}
	})
	return cmp.Or(stopped, tooLarge(err))
}

// Explain runs sql as Read does, and returns its plan with what really happened,
// a line to a row.
func (w *World) Explain(ctx context.Context, p *Persona, sql string, limits table.Limits) (*table.Table, error) {
	return w.collect(ctx, p, limits, statement{sql: "explain (analyze, timing off, buffers off) " + cursor + sql})
}

func (w *World) collect(ctx context.Context, p *Persona, limits table.Limits, statements ...statement) (*table.Table, error) {
	if strings.ContainsRune(statements[0].sql, 0) {
		return nil, ErrNUL
	}
	b := table.NewBuilder(nil, nil, nil, limits)
	err := w.transact(ctx, p, w.options.StatementTimeout, statements,
		func(fields []pgconn.FieldDescription) { b = w.builder(fields, limits) }, func(values [][]byte) { b.Add(values) })
	if err != nil {
		return nil, tooLarge(err)
	}
	return b.Table(), nil
}

func (w *World) builder(fields []pgconn.FieldDescription, limits table.Limits) *table.Builder {
	names, oids := make([]string, len(fields)), make([]uint32, len(fields))
	for i, f := range fields {
		names[i], oids[i] = f.Name, f.DataTypeOID
	}
	return table.NewBuilder(names, oids, w.types, limits)
}

func tooLarge(err error) error {
	if table.TooLarge(err) {
		return ErrRowTooLarge
	}
	return err
}

type statement struct {
	sql  string
	args []string
}

func (s statement) values() [][]byte {
	values := make([][]byte, len(s.args))
	for i, arg := range s.args {
		values[i] = []byte(arg)
	}
	return values
}

// fixedSettings are the same in every user's transaction: the platform's own, how SQL is read (as package sqlgate read
// it) and how values are printed.
func fixedSettings(about Description) map[string]string {
	settings := map[string]string{
		"standard_conforming_strings": "on", "row_security": "on", "cursor_tuple_fraction": "1", "extra_float_digits": "1",
	}
	maps.Copy(settings, about.Settings)
	return settings
}

// actSQL is the query that says who is acting, for one transaction. become gives its parameters. A sealed world's
// connections log in with the fixed settings, so only other worlds need them here.
func actSQL(about Description, withFixed bool) string {
	var calls []string
	set := func(name, value string) {
		calls = append(calls, fmt.Sprintf("pg_catalog.set_config(%s, %s, true)", quote.SQL(name), value))
	}
	if fixed := fixedSettings(about); withFixed {
		for _, name := range slices.Sorted(maps.Keys(fixed)) {
			set(name, quote.SQL(fixed[name]))
		}
	}
	set("datestyle", "'ISO'") // at login it would also replace the project's order of day and month
	// The role is last, because it may not be allowed to call set_config.
	for i, name := range slices.Concat([]string{"search_path", "statement_timeout"}, about.Identity, []string{"role"}) {
		set(name, "$"+strconv.Itoa(i+1))
	}
	return "select " + strings.Join(calls, ", ")
}

func (w *World) become(p *Persona, timeout time.Duration) statement {
	args := []string{cmp.Or(p.path, p.SearchPath, w.about.SearchPath), strconv.FormatInt(max(1, timeout.Milliseconds()), 10)}
	for _, name := range w.about.Identity {
		args = append(args, p.Settings[name])
	}
	s := statement{w.actSQL, append(args, cmp.Or(p.Role, "none"))}
	for _, name := range w.otherSettings(p) { // they go first, because the role must be last
		s.args = append(s.args, name, p.Settings[name])
		s.sql = fmt.Sprintf("select pg_catalog.set_config($%d, $%d, true),%s", len(s.args)-1, len(s.args), strings.TrimPrefix(s.sql, "select"))
	}
	return s
}

// otherSettings names the settings of p's that the platform did not know of before the project was loaded.
func (w *World) otherSettings(p *Persona) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.Settings)), func(name string) bool { return slices.Contains(w.about.Identity, name) })
}

// ErrIdentity marks a failure to become the persona, before any query ran.
var ErrIdentity = errors.New("taking the user's role")

// transact runs statements in a read-only transaction as p, in one round trip,
// and hands over the last one's rows. Each goes by the extended protocol, which
// takes a single statement, so none can end the transaction and go on.
func (w *World) transact(
	ctx context.Context, p *Persona, timeout time.Duration, statements []statement,
	columns func([]pgconn.FieldDescription), row func([][]byte),
) error {
	conn, err := p.pool.Acquire(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	ctx, cancel := context.WithTimeout(ctx, time.Duration(len(statements))*timeout+patience)
	defer cancel()

	opening := []statement{{sql: "begin read only"}, w.become(p, timeout)}
	// Where a query can reach a function that sets who is acting, what it read counts only if that is still p.
	var closing []statement
	if len(w.otherSettings(p)) > 0 {
		closing = []statement{w.stillActing(p)}
	}
	pipeline := conn.Conn().PgConn().StartPipeline(ctx)
	// DISCARD ALL drops what a rollback leaves, such as an advisory lock.
	for _, group := range [][]statement{slices.Concat(opening, statements, closing), {{sql: "rollback"}}, {{sql: "discard all"}}} {
		for _, s := range group {
			pipeline.SendQueryParams(s.sql, s.values(), nil, nil, nil)
		}
		pipeline.SendPipelineSync()
	}

	err = pipeline.Flush()
	for i, last := 0, len(opening)+len(statements)-1; i <= last && err == nil; i++ {
		if i < last {
			err = receive(pipeline, nil, nil)
		} else {
			err = receive(pipeline, columns, row)
		}
		if err != nil && i < len(opening) {
			err = fmt.Errorf("%w: %w", ErrIdentity, err)
		}
	}
	if same := false; err == nil && closing != nil {
		if err = receive(pipeline, nil, func(values [][]byte) { same = string(values[0]) == "t" }); err == nil && !same {
			err = ErrImpersonation
		}
	}
	if closeErr := pipeline.Close(); closeErr != nil {
		// It may not be clean, so the pool must not reuse it.
		_ = conn.Conn().Close(ctx)
		return cmp.Or(err, closeErr)
	}
	return err
}

func receive(pipeline *pgconn.Pipeline, columns func([]pgconn.FieldDescription), row func([][]byte)) error {
	result, err := pipeline.GetResults()
	if err != nil {
		return err
	}
	reader, ok := result.(*pgconn.ResultReader)
	if !ok {
		return fmt.Errorf("the server sent %T in place of a result", result)
	}
	if columns != nil {
		columns(reader.FieldDescriptions())
	}
	for row != nil && reader.NextRow() {
		row(reader.Values())
	}
	_, err = reader.Close()
	return err
}

// newPool makes a pool for one of the API's services, or if service is false for personas.
func newPool(ctx context.Context, config *pgx.ConnConfig, service bool) (*pgxpool.Pool, error) {
	// Only ParseConfig can make a pool's configuration; its connection part is then replaced.
	poolConfig, err := pgxpool.ParseConfig(config.ConnString())
	if err != nil {
		return nil, ErrBadURL
	}
	config.DefaultQueryExecMode, config.MaxProtocolMessageBodyLen = pgx.QueryExecModeExec, table.MaxRowBytes
	poolConfig.ConnConfig, poolConfig.MaxConns = config, 10 // as many as PostgREST has
	if !service {
		// A read is bound by the CPU, so more connections than cores would only cost memory.
		poolConfig.MaxConns = int32(min(max(2, runtime.GOMAXPROCS(0)), 8))
	}
	return pgxpool.NewWithConfig(ctx, poolConfig)
}
