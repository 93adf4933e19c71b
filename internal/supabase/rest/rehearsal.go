package rest

import (
	"cmp"
	"context"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/supabase/rest/query"
)

// Rehearsal makes a request run as usual, including deferred constraints,
// and then be rolled back. So the caller can see what was stored, and no request
// changes what a later one finds. Only code in this process can ask for one.
type Rehearsal struct {
	// Before is optional. It runs first in the request's transaction, as the pool's
	// login, and must leave the role and the settings as it found them.
	Before func(context.Context, *pgconn.PgConn) error
	// After runs last in the transaction of a request that succeeded and could write.
	After func(context.Context, *pgconn.PgConn) error
}

type rehearsalKey struct{}

// Rehearse returns the context for a request that is to be rehearsed.
func Rehearse(ctx context.Context, r Rehearsal) context.Context {
	if r.After == nil {
		r.After = func(context.Context, *pgconn.PgConn) error { return nil }
	}
	return context.WithValue(ctx, rehearsalKey{}, r)
}

// begin opens the transaction and runs Before, which may write even if the request may not.
func (r Rehearsal) begin(ctx context.Context, b *batch, begin string) error {
	mode, readOnly := strings.CutSuffix(begin, " read only")
	b.add(query.Statement{SQL: mode})
	err := b.send(ctx)
	if err == nil {
		err = r.Before(ctx, b.conn)
	}
	if err != nil {
		b.end("rollback")
		return cmp.Or(err, b.send(ctx))
	}
	if readOnly {
		b.add(query.Statement{SQL: "set transaction read only"})
	}
	return nil
}
