package rest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/supabase/rest/plan"
	"pgtrial/internal/supabase/rest/query"
	"pgtrial/internal/supabase/rest/schema"
	"pgtrial/internal/world/postgres"
)

const isolationSetting = "default_transaction_isolation"

// run executes p in one transaction. A read takes one round trip. A write takes two, so that it can be
// rolled back if its result is not what the request required, such as a single row.
func (x *exchange) run(ctx context.Context, p *plan.Plan) (*response, error) {
	config, r := x.schema.Config, p.Request
	begin, settings := x.opening(p)

	b := &batch{conn: x.conn.PgConn(), version: x.schema.Version}
	guard := safeUpdate{unsafe: x.schema.Unsafe}
	guarded := needsSafeUpdate(p, x.schema)
	if guarded {
		conn, err := guard.connect(ctx, x.conn.Config().Config)
		if err != nil {
			return nil, err
		}
		defer conn.Close(ctx)
		b.conn = conn
	}
	rehearsal, _ := ctx.Value(rehearsalKey{}).(Rehearsal)
	if rehearsal.Before == nil {
		b.add(query.Statement{SQL: begin})
	} else if err := rehearsal.begin(ctx, b, begin); err != nil {
		return nil, err
	}
	// A read has nothing to roll back unless Before has run, so it can commit in the same round trip.
	ends := p.ReadOnly() && rehearsal.Before == nil
	opened := b.add(settings)
	// Names are looked up, and the right to use their schemas checked, only when a
	// statement is prepared. So a prepared statement is used for only one role and search path.
	b.scope = x.caller.role + "\x00" + r.Schema
	if config.PreRequest.Name != "" {
		b.add(query.Procedure(config.PreRequest))
	}
	main := b.add(query.Main(p))
	var estimate *result
	if p.Write == nil && p.Call == nil && p.Media.Plan == "" && (r.Prefer.Count == "planned" || r.Prefer.Count == "estimated") {
		estimate = b.add(query.Estimate(p))
	}
	// A deferred trigger must run while the guard can still refuse what it does.
	if guarded || rehearsal.After != nil && !ends {
		b.add(query.Statement{SQL: "set constraints all immediate"})
	}
	if ends {
		b.end("commit")
	}

	err := b.send(ctx)
	err = cmp.Or(guard.refusal, err)
	x.current = opened.done
	var resp *response
	if err == nil {
		resp, err = respond(p, main, estimate)
	}
	switch {
	case err != nil:
		b.end("rollback")
	case ends:
		return resp, nil
	case rehearsal.After != nil:
		err = rehearsal.After(ctx, b.conn)
		b.end("rollback")
	case r.Prefer.Tx == "rollback" || config.Rollback && r.Prefer.Tx != "commit":
		b.add(query.Statement{SQL: "set constraints all immediate"})
		b.end("rollback")
	default:
		b.end("commit")
	}
	if endErr := b.send(ctx); endErr != nil {
		// A deferred constraint can fail here. The session may then not have been reset.
		b.end("rollback")
		if b.send(ctx) != nil {
			_ = b.conn.Close(ctx)
		}
		return nil, cmp.Or(err, endErr)
	}
	return resp, err
}

// opening returns the BEGIN, and the statement that checks the schema's version
// and makes PostgREST's settings, in its order.
func (x *exchange) opening(p *plan.Plan) (begin string, settings query.Statement) {
	settings = query.Statement{SQL: "select " + schema.ExpectSQL, Args: [][]byte{x.expected}}
	isolation := "read committed"
	set := func(name, value string) {
		if name != isolationSetting {
			settings.Args = append(settings.Args, []byte(name), []byte(value))
			settings.SQL += fmt.Sprintf(", pg_catalog.set_config($%d, $%d, true)", len(settings.Args)-1, len(settings.Args))
		} else if level := strings.ToLower(value); level == "repeatable read" || level == "serializable" {
			isolation = level
		}
	}
	setAll := func(values map[string]string) {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			set(name, values[name])
		}
	}

	headers, cookies := map[string]string{"host": x.http.Host}, map[string]string{}
	for name, values := range x.http.Header {
		headers[strings.ToLower(name)] = values[len(values)-1]
	}
	delete(headers, "cookie")
	for _, cookie := range x.http.Cookies() {
		cookies[cookie.Name] = cookie.Value
	}
	asJSON := func(values map[string]string) string {
		text, _ := json.Marshal(values) // only strings
		return string(text)
	}

	set("search_path", postgres.SearchPath(p.Request.Schema, x.schema.Config.SearchPath...))
	setAll(x.schema.RoleSettings[x.caller.role])
	set("role", x.caller.role)
	set("request.jwt.claims", string(x.caller.claims))
	set("request.method", x.http.Method)
	set("request.path", x.http.URL.EscapedPath())
	set("request.headers", asJSON(headers))
	set("request.cookies", asJSON(cookies))
	if zone := p.Request.Prefer.Timezone; zone != "" {
		set("timezone", zone)
	}
	if p.Call != nil {
		setAll(p.Call.Settings)
	}
	if p.ReadOnly() {
		return "begin isolation level " + isolation + " read only", settings
	}
	return "begin isolation level " + isolation + " read write", settings
}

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
