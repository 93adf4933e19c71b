package world

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"
)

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
