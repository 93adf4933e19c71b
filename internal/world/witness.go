package world

import (
	"context"

	"github.com/jackc/pgx/v5"

	"pgtrial/internal/record"
)

// Witness reports whether any write has been committed since the world started.
// The guards should make that impossible, and this is an independent check of them.
func (w *World) Witness(ctx context.Context) record.Witness {
	if w.Info.Attached || w.options.Writable {
		return record.Witness{}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.witness.ask(ctx, w.cluster.Admin()); err != nil {
		return record.Witness{Asked: true, Error: err.Error()}
	}
	return record.Witness{Asked: true, Written: w.witness.written}
}

// Commits reports whether a writable world has committed any write since an earlier call, whose
// result next is passed as since. With 0 it only finds where to begin.
func (w *World) Commits(ctx context.Context, since int64) (wrote bool, next int64, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	ctx, cancel := adminContext(ctx)
	defer cancel()
	// The next call starts at the oldest open transaction, which may yet commit.
	if err = w.cluster.Admin().QueryRow(ctx, "select pg_snapshot_xmin(pg_current_snapshot())::text::bigint").Scan(&next); err != nil {
		return false, since, err
	}
	asked := witness{since: since}
	err = asked.ask(ctx, w.cluster.Admin())
	return asked.written, next, err
}

// witness watches transaction ids. Only a write takes one, and with autovacuum
// off nothing in a sealed cluster has a reason to commit one.
type witness struct {
	since   int64 // the first id that is not ours; 0 before start
	written bool
}

const nextTransaction = "pg_snapshot_xmax(pg_current_snapshot())::text::bigint"

func (w *witness) start(ctx context.Context, admin *pgx.Conn) error {
	return admin.QueryRow(ctx, "select "+nextTransaction).Scan(&w.since)
}

func (w *witness) ask(ctx context.Context, admin *pgx.Conn) error {
	if w.since == 0 || w.written {
		return nil
	}
	const committed = "select exists (select from generate_series($1::bigint, " + nextTransaction +
		" - 1) as x where pg_xact_status(x::text::xid8) = 'committed')"
	ctx, cancel := adminContext(ctx)
	defer cancel()
	// Nearly always no id has been taken at all, which a prepared statement is quick to show.
	var next int64
	if err := admin.QueryRow(ctx, "select "+nextTransaction, pgx.QueryExecModeCacheStatement).Scan(&next); err != nil || next == w.since {
		return err
	}
	return admin.QueryRow(ctx, committed, w.since).Scan(&w.written)
}

// adminContext is for a query on the one superuser connection. It ignores ctx's end, because cancelling a query would close
// that connection for every trial.
func adminContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), patience)
}
