package rest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"pgtrial/internal/supabase/rest/apierr"
	"pgtrial/internal/supabase/rest/plan"
	"pgtrial/internal/supabase/rest/query"
)

// Session is a connection as Role whose transaction belongs to the caller, so that one request can build on another
// and all can be undone. It is not safe for concurrent use.
type Session struct {
	*pgx.Conn
	guard safeUpdate
}

// Connect opens a Session with the settings of the Data API's pool.
func Connect(ctx context.Context, pool *pgxpool.Pool) (_ *Session, err error) {
	s, config := &Session{}, pool.Config().ConnConfig
	config.OnNotice = func(conn *pgconn.PgConn, n *pgconn.Notice) { s.guard.hear(conn, n) }
	// Thousands of requests differ only in their values, and planning a policy takes longer than running it.
	config.RuntimeParams["plan_cache_mode"] = "force_generic_plan"
	s.Conn, err = pgx.ConnectConfig(ctx, config)
	return s, err
}

// Rehearsal makes a request run on a Session, with its deferred constraints, and neither commit nor roll back. The
// request is planned on the schema as it was last read. Only code in this process can ask for one.
type Rehearsal struct {
	Session *Session
	// Before runs first, in the same round trip. It must leave a transaction open.
	Before []query.Statement
	// After runs last, if it has SQL and the request could write.
	After query.Statement
	// OldClaims has Storage make the settings request.jwt.claim.sub and .role, as it does for any other request. They would then
	// be empty for the Session's later requests, and no longer null.
	OldClaims bool

	Cause error      // why Storage refused, which its response seldom says
	Sent  bool       // set unless the request was answered without the database, in which case Before has not run
	Rows  [][][]byte // of After
}

type rehearsalKey struct{}

// Rehearse returns the context for a request that is to be rehearsed.
func Rehearse(ctx context.Context, r *Rehearsal) context.Context {
	return context.WithValue(ctx, rehearsalKey{}, r)
}

// RehearsalOf returns the Rehearsal that a request's context asks for, or nil.
func RehearsalOf(ctx context.Context) *Rehearsal {
	r, _ := ctx.Value(rehearsalKey{}).(*Rehearsal)
	return r
}

func (s *Server) rehearse(r *http.Request, body []byte, rehearsal *Rehearsal) *response {
	x := &exchange{http: r, body: body, schema: s.schema.Load(), conn: rehearsal.Session.Conn}
	var resp *response
	p, err := x.prepare(r.Context(), s.Keys)
	if err == nil {
		resp, err = rehearsal.run(r.Context(), x, p)
	}
	if err != nil {
		return refusal(apierr.From(err, x.caller.role != x.schema.Config.AnonRole))
	}
	return resp
}

func (r *Rehearsal) run(ctx context.Context, x *exchange, p *plan.Plan) (*response, error) {
	b := &batch{conn: r.Session.PgConn(), version: x.schema.Version, more: 600}
	for _, statement := range r.Before {
		b.add(statement)
	}
	if r.Session.guard = (safeUpdate{unsafe: x.schema.Unsafe}); needsSafeUpdate(p, x.schema) {
		b.add(query.Statement{SQL: "discard plans"}) // so that the statements of functions are parsed again
		for _, name := range slices.Sorted(maps.Keys(reporting)) {
			b.add(query.Statement{SQL: fmt.Sprintf("set local %s = %s", name, reporting[name])})
		}
	}
	if p.ReadOnly() {
		b.add(query.Statement{SQL: "set transaction read only"})
	}
	_, settings := x.opening(p)
	_, main, estimate := x.queue(b, p, settings)
	after := &result{}
	if b.scope = ""; !p.ReadOnly() {
		if b.add(query.Statement{SQL: "set constraints all immediate"}); r.After.SQL != "" {
			after = b.add(r.After)
		}
	}
	r.Sent = true
	err := b.send(ctx)
	if err = cmp.Or(r.Session.guard.refusal, err); err != nil {
		return nil, err
	}
	r.Rows = after.rows
	return respond(p, main, estimate)
}
