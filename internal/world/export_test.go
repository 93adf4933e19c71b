package world

import "context"

// WriteBehindTheGuards commits sql, as a hole in the guards would.
func (w *World) WriteBehindTheGuards(ctx context.Context, sql string) error {
	_, err := w.cluster.Admin().Exec(ctx, sql)
	return err
}
