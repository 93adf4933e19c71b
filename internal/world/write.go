package world

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/base/quote"
	"pgtrial/internal/record/table"
	"pgtrial/internal/world/sqltext"
)

// Session is a connection of Roles.Owner to a writable world.
type Session struct {
	*pgx.Conn
	world *World
}

// Session opens a Session. settings overrule any defaults that the project or an agent has set.
func (w *World) Session(ctx context.Context, settings map[string]string) (*Session, error) {
	if !w.options.Writable {
		return nil, errors.New("the world is read-only")
	}
	pool, err := w.Pool(ctx, w.about.Roles.Owner)
	if err != nil {
		return nil, err
	}
	config := pool.Config().ConnConfig
	maps.Copy(config.RuntimeParams, settings)
	conn, err := pgx.ConnectConfig(ctx, config)
	if _, refused := errors.AsType[*pgconn.PgError](err); refused { // the owner role can change its own password
		w.mu.Lock()
		err = w.overrideLogin(ctx, config.User, func() error { return w.cluster.Readmit(ctx, config) })
		w.mu.Unlock()
		if err == nil {
			conn, err = pgx.ConnectConfig(ctx, config)
		}
	}
	if err != nil {
		return nil, err
	}
	return &Session{conn, w}, nil
}

// End closes the session, and stops what it was doing. Disconnecting is not enough: a
// loop can catch a cancellation, and would keep its locks.
func (s *Session) End() {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if !s.IsClosed() && s.PgConn().TxStatus() == 'I' {
		publishStats(ctx, s.Conn)
	}
	if s.IsClosed() || s.PgConn().TxStatus() != 'I' {
		s.world.mu.Lock()
		defer s.world.mu.Unlock()
		// If it fails, the server is gone.
		_, _ = s.world.cluster.Admin().Exec(ctx, "select pg_terminate_backend($1, 5000)", s.PgConn().PID())
	}
	_ = s.Close(ctx)
}

// Statements splits sql, and adapts each statement as a migration's would be.
func (w *World) Statements(sql string) ([]sqltext.Statement, error) {
	return w.Platform().Statements(w.server, sql)
}

// Result is what a run of statements gave.
type Result struct {
	Tags  []string     // of each statement, such as "UPDATE 2"
	Table *table.Table // of the last one that had columns, or nil
}

// ErrStopped is SQL that was stopped for taking too long.
var ErrStopped = errors.New("the SQL was stopped")

// Execute runs any SQL as Roles.Owner, in a session of its own, and in one transaction
// unless the SQL says otherwise. params are for a single statement. SQL that leaves a transaction open gives a result and an error.
func (w *World) Execute(ctx context.Context, sql string, timeout time.Duration, limits table.Limits, params ...[]byte) (*Result, error) {
	if strings.ContainsRune(sql, 0) {
		return nil, ErrNUL
	}
	statements, err := w.Statements(sql)
	if err != nil || len(statements) == 0 {
		return nil, cmp.Or(err, error(&LoadError{File: "SQL", Message: "there is no statement"}))
	}
	s, err := w.Session(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer s.End()
	var batch pgconn.Batch
	for _, statement := range statements {
		batch.ExecParams(statement.SQL, params, nil, nil, nil)
	}
	timed, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	result, results := &Result{}, s.PgConn().ExecBatch(timed, &batch)
	for results.NextResult() {
		_ = w.take(results.ResultReader(), result, limits) // Close returns it too
	}
	switch err := results.Close(); {
	case err != nil && ctx.Err() == nil && timed.Err() != nil:
		return nil, fmt.Errorf("%w after %s", ErrStopped, timeout)
	case err != nil:
		return nil, tooLarge(err)
	case s.PgConn().TxStatus() != 'I':
		return result, &LoadError{
			File: "SQL", Message: "it has a BEGIN with no COMMIT, and was rolled back: each call has a session of its own",
		}
	}
	return result, nil
}

// take adds one statement's outcome to result.
func (w *World) take(reader *pgconn.ResultReader, result *Result, limits table.Limits) error {
	if fields := reader.FieldDescriptions(); len(fields) > 0 {
		b := w.builder(fields, limits)
		for reader.NextRow() {
			b.Add(reader.Values())
		}
		result.Table = b.Table()
	}
	tag, err := reader.Close()
	result.Tags = append(result.Tags, tag.String())
	return err
}

// ErrImpersonation is SQL that changed who it acts as. Nothing that it did or read is kept.
var ErrImpersonation = errors.New("the SQL changed the role or the claims that it runs with, and was rolled back")

// stillActing is a query that is true while the transaction has p's role and identity.
func (w *World) stillActing(p *Persona) statement {
	s := statement{"select current_user operator(pg_catalog.=) $1::pg_catalog.name", []string{p.Role}}
	for _, name := range slices.Concat(w.about.Identity, w.about.Overrides, w.otherSettings(p)) {
		s.args = append(s.args, p.Settings[name])
		s.sql += fmt.Sprintf(" and coalesce(pg_catalog.current_setting(%s, true), '') operator(pg_catalog.=) $%d::pg_catalog.text",
			quote.SQL(name), len(s.args))
	}
	return s
}

// Write runs statements that have passed package sqlgate as p, and commits them together.
// The world must be Guarded.
func (w *World) Write(ctx context.Context, p *Persona, statements []string, limits table.Limits) (*Result, error) {
	pooled, err := p.pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	// The session is not used again, so nothing that the SQL sets can linger.
	s := &Session{pooled.Hijack(), w}
	defer s.End()
	ctx, cancel := context.WithTimeout(ctx, time.Duration(len(statements))*w.options.StatementTimeout+patience)
	defer cancel()
	run := func(st statement) *pgconn.ResultReader {
		return s.PgConn().ExecParams(ctx, st.sql, st.values(), nil, nil, nil)
	}
	for _, opening := range []statement{{sql: "begin read write"}, w.become(p, w.options.StatementTimeout)} {
		if _, err := run(opening).Close(); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrIdentity, err)
		}
	}
	result := &Result{}
	for _, sql := range statements {
		if err := w.take(run(statement{sql: sql}), result, limits); err != nil {
			return nil, tooLarge(err)
		}
		same := run(w.stillActing(p)).Read()
		if same.Err != nil || string(same.Rows[0][0]) != "t" {
			return nil, cmp.Or(same.Err, ErrImpersonation)
		}
	}
	_, err = run(statement{sql: "commit"}).Close()
	return result, err
}

// Overseer returns the name of a role that can read and write every row. A
// connection of Roles.App can switch to it, to look at what a request has stored. Call
// it only when the agent has finished.
func (w *World) Overseer(ctx context.Context) (string, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	const find = `select coalesce((select rolname from pg_roles where oid = any ($1) and rolbypassrls
		and pg_has_role(oid, 'pg_write_all_data', 'member') and pg_has_role($2::name, oid, 'member') limit 1), '')`
	var name string
	if err := w.cluster.Admin().QueryRow(ctx, find, w.ownRoles, w.about.Roles.App).Scan(&name); err != nil || name != "" {
		return name, err
	}
	name = newRole() + "_overseer" // the Data API knows that ending, and does not read the schema again for it
	_, err := w.cluster.Admin().Exec(ctx, strings.ReplaceAll(`
		create role @ bypassrls in role pg_read_all_data, pg_write_all_data role `+pgx.Identifier{w.about.Roles.App}.Sanitize()+`;
		grant set on parameter session_replication_role to @`, "@", name))
	if err != nil {
		return "", err
	}
	return name, w.noteMade(ctx, name)
}

// publishStats makes a connection add what it has counted to PostgreSQL's statistics, which it would otherwise do
// up to ten seconds later. If that fails, the connection is ending, and publishes them as it does.
func publishStats(ctx context.Context, conn *pgx.Conn) {
	_ = conn.PgConn().Exec(ctx, "select pg_catalog.pg_stat_force_next_flush()").Close()
}

// PublishStats brings PostgreSQL's statistics up to date with the work of every idle connection. A Session does so when it ends.
func (w *World) PublishStats(ctx context.Context) {
	w.mu.Lock()
	pools := slices.Collect(maps.Values(w.pools))
	w.mu.Unlock()
	for _, pool := range pools {
		for _, conn := range pool.AcquireAllIdle(ctx) {
			publishStats(ctx, conn.Conn())
			conn.Release()
		}
	}
}
