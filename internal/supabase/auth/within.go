package auth

import (
	"context"

	"github.com/jackc/pgx/v5"
)

type withinKey struct{}

// Within returns the context for a request that is to run on conn, in a transaction that the caller has opened and will end.
// The caller has taken a role that can use Auth's tables. Only code in this process can ask for that.
func Within(ctx context.Context, conn *pgx.Conn) context.Context {
	return context.WithValue(ctx, withinKey{}, conn)
}

// lent returns a store on the connection that the request was given, or nil. To cancel a statement would close that connection.
func (c *call) lent() *store {
	conn, ok := c.r.Context().Value(withinKey{}).(*pgx.Conn)
	if !ok {
		return nil
	}
	return &store{ctx: context.WithoutCancel(c.r.Context()), db: conn}
}
