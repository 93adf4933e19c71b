package world

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/record/table"
	"pgtrial/internal/world/sqltext"
)

// ExecuteReadOnly is Execute as Roles.Reader, in read-only transactions. Whatever sql is, nothing that it does is committed.
func (w *World) ExecuteReadOnly(
	ctx context.Context, sql string, timeout time.Duration, limits table.Limits, params ...[]byte,
) (*Result, error) {
	statements := sqltext.Split(sql)
	if strings.ContainsRune(sql, 0) {
		return nil, ErrNUL
	} else if len(statements) == 0 {
		return nil, &LoadError{File: "SQL", Message: "there is no statement"}
	}
	config := w.inspector.pool.Config().ConnConfig
	config.RuntimeParams["search_path"] = w.about.OwnerSearchPath
	w.reportErrors(config)
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	defer (&Session{conn, w}).End()
	timed, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	result, err := w.readOnly(timed, conn.PgConn(), statements, params, limits)
	if err != nil && ctx.Err() == nil && timed.Err() != nil {
		return nil, fmt.Errorf("%w after %s", ErrStopped, timeout)
	}
	_ = conn.PgConn().Exec(timed, "rollback").Close() // End would otherwise have to kill the session
	return result, tooLarge(err)
}

func (w *World) readOnly(
	ctx context.Context, conn *pgconn.PgConn, statements []sqltext.Statement, params [][]byte, limits table.Limits,
) (*Result, error) {
	// After a query, PostgreSQL refuses to make a transaction writable.
	const begin = "begin read only; select"
	result, err := &Result{}, conn.Exec(ctx, begin).Close()
	for i := 0; i < len(statements) && err == nil; i++ {
		sql := statements[i].SQL
		if first := slices.Collect(sqltext.Tokens(strings.ToLower(sql) + ";"))[0]; first == "commit" || first == "end" {
			sql = "rollback"
		}
		// The extended protocol takes one statement, so none can end the transaction and go on.
		if err = w.take(conn.ExecParams(ctx, sql, params, nil, nil, nil), result, limits); err != nil {
			break
		}
		if conn.TxStatus() == 'I' {
			err = conn.Exec(ctx, begin).Close()
			continue
		}
		// PostgreSQL 15 lets RESET make it writable after all.
		mode := conn.ExecParams(ctx, "select pg_catalog.current_setting('transaction_read_only')", nil, nil, nil, nil).Read()
		if mode.Err != nil || string(mode.Rows[0][0]) != "on" {
			err = cmp.Or(mode.Err, errWritable)
		}
	}
	if err != nil {
		return nil, err
	}
	return result, nil
}

var errWritable error = &pgconn.PgError{Severity: "ERROR", Code: "25006", Message: "cannot make a read-only transaction writable"}

// WatchErrors has tell called with each error that the server sends to a service or a Session.
func (w *World) WatchErrors(tell func(role string, err *pgconn.PgError)) { w.errorWatcher.Store(&tell) }

func (w *World) reportErrors(config *pgx.ConnConfig) {
	role, staysOpen := config.User, config.OnPgError
	config.OnPgError = func(conn *pgconn.PgConn, err *pgconn.PgError) bool {
		if tell := w.errorWatcher.Load(); tell != nil {
			(*tell)(role, err)
		}
		return staysOpen(conn, err)
	}
}
