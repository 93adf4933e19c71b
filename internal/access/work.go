package access

import (
	"context"
	_ "embed"

	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/supabase/database"
	"pgtrial/internal/supabase/rest"
)

//go:embed scanned.sql
var scannedSQL string

// meter counts the rows that a transaction reads between its start and its stop.
type meter struct {
	from, to int
	stopped  bool
}

func (m *meter) start(ctx context.Context, conn *pgconn.PgConn) error {
	return query(ctx, conn, &m.from, scannedSQL)
}

func (m *meter) stop(ctx context.Context, conn *pgconn.PgConn) error {
	m.stopped = true
	return query(ctx, conn, &m.to, scannedSQL)
}

// analyze gives the planner the statistics that autovacuum would have by now. Without
// them a good index can go unused. A table that cannot be analysed is no fault.
func (l *Lab) analyze(ctx context.Context) {
	_ = l.refusal(query(ctx, l.db.PgConn(), nil, database.AnalyzeSQL))
}

// RequestReads makes a request as a, undoes it, and counts the table rows and index entries
// that it went through, within policies and functions too. ok is false if it failed.
func (l *Lab) RequestReads(ctx context.Context, a *Actor, req Request) (rows int, ok bool) {
	l.analyze(ctx)
	var m meter
	resp := l.send(rest.Rehearse(ctx, rest.Rehearsal{Before: m.start, After: m.stop}), a, req)
	return m.to - m.from, resp.OK() && m.stopped
}

// QueryReads is RequestReads for SQL, which with a nil actor runs as postgres.
func (l *Lab) QueryReads(ctx context.Context, a *Actor, sql string) (rows int, ok bool) {
	l.analyze(ctx)
	opening := "begin"
	if a != nil {
		opening += "; " + become(a)
	}
	var m meter
	conn := l.db.PgConn()
	l.fault(query(ctx, conn, nil, opening))
	if l.fault(m.start(ctx, conn)); l.err == nil && l.answer(ctx, conn, sql).Refusal == nil {
		l.fault(m.stop(ctx, conn))
	}
	l.fault(query(ctx, conn, nil, "rollback"))
	return m.to - m.from, m.stopped
}
