package access

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/access/sample"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/plain/tenancy"
	"pgtrial/internal/supabase/rest"
)

// transport carries a request into the engine's transaction.
type transport interface {
	// rehearse makes r as a, between the statements that the rehearsal has before and after it.
	rehearse(ctx context.Context, rehearsal *rest.Rehearsal, a *Actor, r Request) Response
}

func (g *gateway) rehearse(ctx context.Context, rehearsal *rest.Rehearsal, a *Actor, r Request) Response {
	return g.send(rest.Rehearse(ctx, rehearsal), a, r)
}

// direct is the transport of plain PostgreSQL: one statement, with the role and the settings that the application would set.
type direct struct {
	schema  *layout.Layout
	program *logic.Program
	db      *DB
}

// NoAPI is the error for what only Supabase's API can do.
func NoAPI(what string) error {
	return fmt.Errorf("%s needs Supabase's API, and this project is on plain PostgreSQL", what)
}

func (d *direct) rehearse(ctx context.Context, rehearsal *rest.Rehearsal, a *Actor, r Request) Response {
	if !r.bySQL() {
		d.db.fault(NoAPI(r.String()))
		return Response{}
	}
	sql, page, err := r.statement()
	if d.db.fault(err); d.db.err != nil {
		return Response{}
	}
	var batch pgconn.Batch
	for _, s := range rehearsal.Before {
		batch.ExecParams(s.SQL, s.Args, nil, nil, nil)
	}
	batch.ExecParams(a.actSQL(), nil, nil, nil, nil)
	batch.ExecParams(r.asJSON(sql, page), nil, nil, nil, nil)
	main := len(rehearsal.Before) + 1
	if r.Method != http.MethodGet {
		if batch.ExecParams("set constraints all immediate", nil, nil, nil, nil); rehearsal.After.SQL != "" {
			batch.ExecParams(rehearsal.After.SQL, rehearsal.After.Args, nil, nil, nil)
		}
	}
	rehearsal.Sent = true
	results, err := rehearsal.Session.PgConn().ExecBatch(ctx, &batch).ReadAll()
	if err != nil {
		// Extensions, such as PostGIS, raise XX000 for a value that they cannot read.
		pgErr, ok := errors.AsType[*pgconn.PgError](err)
		if !ok || len(results) < main || isOutage(pgErr.Code) && pgErr.Routine != "exec_stmt_raise" && (pgErr.Code != "XX000" || r.Body == nil) {
			d.db.fault(fmt.Errorf("%s: %w", r, err))
			return Response{}
		}
		return Response{Code: pgErr.Code, Message: pgErr.Message, Body: []byte(pgErr.Message + "\n" + pgErr.Detail + "\n" + pgErr.Hint),
			byRaise: pgErr.Routine == "exec_stmt_raise" && pgErr.Code != "42501", unidentified: d.lacksSetting(a, pgErr)}
	}
	resp, result := Response{Status: http.StatusOK, bySQL: true}, results[main]
	if len(results) > main+2 {
		rehearsal.Rows = results[main+2].Rows
	}
	switch {
	case len(result.Rows) == 0:
		resp.tag, resp.Total = result.CommandTag.String(), int(result.CommandTag.RowsAffected())
	case len(result.Rows[0]) > 1:
		resp.Total, _ = strconv.Atoi(string(result.Rows[0][1])) // it is a count
		fallthrough
	default:
		resp.Body = result.Rows[0][0]
	}
	return resp
}

// asJSON wraps a statement that returns rows, so that it gives them as one value, and then their count if that is asked for.
func (r Request) asJSON(sql, page string) string {
	switch f := r.route.Function; {
	case f != nil && f.Result == "void", f == nil && r.Method != http.MethodGet:
		return sql
	case f != nil && f.Set && strings.HasPrefix(sql, "select * from "):
		return "select coalesce(pg_catalog.json_agg(pgtrial_row), '[]') " + strings.TrimPrefix(sql, "select * ") + " pgtrial_row"
	case f != nil && f.Set:
		return "select coalesce(pg_catalog.json_agg(pgtrial_row), '[]') from (" + sql + ") t (pgtrial_row)"
	case f != nil:
		return "select pg_catalog.to_json(" + strings.TrimPrefix(strings.TrimPrefix(sql, "select "), "* from ") + ")"
	}
	count := ""
	if r.Header["Prefer"] == "count=exact" {
		count = ", (select pg_catalog.count(*) from (" + sql + ") t)"
	}
	return "select coalesce(pg_catalog.json_agg(pgtrial_row.*), '[]')" + count + " from (" + sql + page + ") pgtrial_row"
}

// lacksSetting reports whether a request failed because a setting of a's is empty or missing, as a cast of it does.
// That is how many policies refuse a request by nobody.
func (d *direct) lacksSetting(a *Actor, e *pgconn.PgError) bool {
	app := d.schema.Application
	missing := slices.DeleteFunc(slices.Clone(app.Settings), func(s tenancy.Setting) bool { return a.Claim([]string{s.Claim}) != nil })
	if len(missing) == 0 || !inClass(e.Code, "22", "42704") && e.Routine != "exec_stmt_raise" {
		return false
	}
	if strings.HasSuffix(e.Message, `: ""`) || e.Routine == "find_option" || strings.Contains(e.Message, "configuration parameter") {
		return true
	}
	// The function that raised it is the first in the error's context.
	innermost, _, _ := strings.Cut(e.Where, "\n")
	return slices.ContainsFunc(d.schema.Functions, func(f *layout.Function) bool {
		facts := d.program.Function(f)
		return strings.Contains(innermost, f.Name+"(") && len(facts.Relations) == 0 && f.Result != "trigger" &&
			slices.ContainsFunc(facts.Reads, func(t logic.Term) bool { return t.Kind == logic.Claim })
	})
}

// writeBlindly sends an update and a delete with no WHERE, which only SQL can. They read no column, so they get past a
// select policy that is narrower than the one for the write.
func (m *mover) writeBlindly(r *layout.Relation, grant layout.Grant) {
	route := Route{Relation: r}
	apart := func(command string) bool {
		return slices.ContainsFunc(r.Policies, func(p *layout.Policy) bool { return p.Command == command || p.Command == "r" && !p.Permissive })
	}
	if !r.BySQL || !r.RLS || m.focus != nil {
		return
	}
	if grant.Delete && apart("d") {
		m.try(Step{Route: route, Action: spec.Delete})
	}
	if !apart("w") {
		return
	}
	constraints := func(c *layout.Column) int {
		keys := filter(slices.Concat(r.Constraints, r.Indexes), func(k *layout.Constraint) bool { return slices.Contains(k.Columns, c.Name) })
		return len(keys) + len(filter(r.Policies, func(p *layout.Policy) bool { return p.Mentions(c.Name) }))
	}
	columns := writable(r, grant.Update)
	slices.SortStableFunc(columns, func(a, b *layout.Column) int { return constraints(a) - constraints(b) })
	for _, c := range head(columns, 3) {
		if t, _ := m.try(Step{Route: route, Action: spec.Change, Values: object{c.Name: sample.For(c)[0].JSON}}); t == nil || t.Response.OK() {
			return
		}
	}
}

// Unidentified calls run with an actor who has the application's role, and whose requests say nothing of who they are for.
// With pooled, their settings are empty, as on a connection that has served another request. Otherwise the settings do not
// exist, so run may only Try steps of that actor's. It must be called outside any state.
func (e *Engine) Unidentified(ctx context.Context, pooled bool, run func(*Actor)) {
	app, tx := e.Layout.Application, e.Client.tx
	e.prepare(ctx)
	a := e.Users.withClaims(new(*e.Users.Actor(spec.Anon)), object{tenancy.RoleClaim: app.Role})
	if a.unset = !pooled; a.unset {
		fresh, err := connect(ctx, tx.world, e.Layout)
		if e.DB.fault(err); err != nil {
			return
		}
		usual := tx.session
		tx.session = fresh
		defer func() {
			tx.session = usual
			_ = fresh.Close(ctx)
		}()
	}
	run(a)
}
