package rest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"pgtrial/internal/supabase/rest/apierr"
	"pgtrial/internal/supabase/rest/plan"
	"pgtrial/internal/supabase/rest/query"
	"pgtrial/internal/supabase/rest/schema"
)

const isolationSetting = "default_transaction_isolation"

// run does p in one transaction: in one round trip if it only reads, and else in
// two, so that a result which breaks the request's own terms is rolled back.
func (x *exchange) run(ctx context.Context, p *plan.Plan) (*response, error) {
	config, r := x.schema.Config, p.Request
	searchPath := make([]string, 0, 1+len(config.SearchPath))
	for _, name := range append([]string{r.Schema}, config.SearchPath...) {
		searchPath = append(searchPath, pgx.Identifier{name}.Sanitize())
	}
	begin, settings := x.opening(p, strings.Join(searchPath, ", "))

	b := &batch{conn: x.conn.PgConn(), version: x.schema.Version}
	b.add(query.Statement{SQL: begin})
	opened := b.add(settings)
	// Names are looked up, and the right to use their schemas checked, only when a
	// statement is prepared. So one that is prepared serves one role and one path.
	b.scope = x.caller.role + "\x00" + r.Schema
	if config.PreRequest.Name != "" {
		b.add(query.Procedure(config.PreRequest))
	}
	var before, after, estimate *result
	watched := len(x.schema.Unfiltered) > 0 && !p.ReadOnly()
	if watched {
		before = b.add(x.watchUnfiltered())
	}
	main := b.add(query.Main(p))
	if watched {
		after = b.add(x.watchUnfiltered())
	}
	if p.Write == nil && p.Call == nil && p.Media.Plan == "" && (r.Prefer.Count == "planned" || r.Prefer.Count == "estimated") {
		estimate = b.add(query.Estimate(p))
	}
	if p.ReadOnly() {
		b.end("commit")
	}

	err := b.send(ctx)
	x.current = opened.done
	if err == nil && watched {
		err = x.refuseUnfiltered(before, after)
	}
	var resp *response
	if err == nil {
		resp, err = respond(p, main, estimate)
	}
	switch {
	case err != nil:
		b.end("rollback")
	case p.ReadOnly():
		return resp, nil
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
			_ = x.conn.Close(ctx)
		}
		return nil, cmp.Or(err, endErr)
	}
	return resp, err
}

// opening returns the BEGIN, and the statement that checks the schema's version
// and makes PostgREST's settings, in its order.
func (x *exchange) opening(p *plan.Plan, searchPath string) (begin string, settings query.Statement) {
	settings = query.Statement{SQL: "select " + schema.ExpectSQL, Args: [][]byte{[]byte(x.schema.Version)}}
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

	set("search_path", searchPath)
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

// An UPDATE or DELETE takes this lock even if it changes no row.
const watchSQL = `select pg_catalog.pg_stat_get_xact_function_calls(watched.function), exists (
  select from pg_catalog.pg_locks l join pg_catalog.pg_class c on c.oid = l.relation
  where l.pid = pg_catalog.pg_backend_pid() and l.mode = 'RowExclusiveLock' and c.relname = watched.name)
from pg_catalog.json_to_recordset($1) as watched (function oid, name text)`

// watchUnfiltered asks, for each of the schema's Unfiltered, how often its
// function has run and whether its table has been written.
func (x *exchange) watchUnfiltered() query.Statement {
	var watched []map[string]any
	for _, u := range x.schema.Unfiltered {
		watched = append(watched, map[string]any{"function": u.Function, "name": u.Table})
	}
	list, _ := json.Marshal(watched) // numbers and strings
	return query.Statement{SQL: watchSQL, Args: [][]byte{list}}
}

func (x *exchange) refuseUnfiltered(before, after *result) error {
	for i, u := range x.schema.Unfiltered {
		if string(before.rows[i][0]) != string(after.rows[i][0]) && string(after.rows[i][1]) == "t" {
			return apierr.Unfiltered(u.Verb)
		}
	}
	return nil
}
