package access

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/quote"
	"pgtrial/internal/base/value"
)

// request returns the request that a step stands for.
func (e *Engine) request(s Step) Request {
	filter := ""
	switch r := s.Relation; {
	case s.Header != nil:
		return Request{}
	case s.SignUp:
		return Request{Method: http.MethodPost, Path: "/auth/v1/signup", Body: merged(s.Values, object{"data": s.Metadata})}
	case s.Metadata != nil && s.Actor.given != nil:
		return Request{Method: http.MethodPatch, Path: "(their own metadata, at the provider)", Body: s.Metadata}
	case s.Metadata != nil:
		return Request{Method: http.MethodPut, Path: "/auth/v1/user", Body: object{"data": s.Metadata}}
	case s.Function != nil && s.Function.Edge != nil:
		return functionRequest(s.Function.Edge, s.Values)
	case s.Function != nil:
		req := Request{Method: http.MethodPost, Path: restRoot + "rpc/" + Escape(s.Function.Name), Schema: s.Function.Schema}
		req.route = s.Route
		if req.Body = merged(s.Values, nil); len(s.Function.Params) == 1 && s.Function.Params[0].Name == "" {
			req.Body = s.Values[""]
		}
		return req
	case s.Action == spec.Create:
		return on(http.MethodPost, r, merged(s.Values, nil))
	case s.Row != nil && s.Row.table == r:
		inTable := *s.Row
		inTable.Relation, inTable.shown = r, s.Row.stored
		filter = inTable.filter(s.Actor)
	case s.Row != nil && s.Row.Relation == r:
		filter = s.Row.filter(s.Actor)
	case s.Action == spec.Read && s.Values != nil:
		return e.Markers.selectKnown(s.Actor, r).with(matching(s.Values))
	case s.Action == spec.Read:
		return e.Markers.selectKnown(s.Actor, r)
	default:
		filter = everyRow(r, s.Actor)
	}
	switch s.Action {
	case spec.Change:
		return on(http.MethodPatch, s.Relation, s.Values, filter)
	case spec.Delete:
		return on(http.MethodDelete, s.Relation, nil, filter)
	}
	return selectFrom(s.Relation, s.Actor, filter)
}

// Try makes one request in the present state, and undoes it.
func (e *Engine) Try(ctx context.Context, s Step) *Trace { return e.step(ctx, s, nil) }

// After makes a request, calls then with its changes in force, and undoes it. If the request fails, nothing is in force.
func (e *Engine) After(ctx context.Context, s Step, then func(*Trace)) {
	called := false
	if t := e.step(ctx, s, func(t *Trace) { called = true; then(t) }); !called {
		then(t)
	}
}

// step makes a request. If that succeeds, then is called before it is undone, unless it is nil.
func (e *Engine) step(ctx context.Context, s Step, then func(*Trace)) *Trace {
	e.prepare(ctx)
	if s.Request.Sent = ""; s.Request.Method == "" {
		s.Request = e.request(s)
	}
	t := &Trace{State: e.state, Before: e.before, Step: s}
	inForce := func() {
		if then != nil {
			e.Markers.apply(t.Changes, s.Actor)
			set(e.Client.tx, &e.before, append(slices.Clip(e.before), t))
			e.renewToken(ctx, t)
			then(t)
		}
	}
	if s.Metadata != nil || s.Header != nil {
		defer e.Client.tx.open()(ctx)
		if e.changeAccount(ctx, t); t.Response.OK() {
			inForce()
		}
		return t
	}

	sent := strings.ToLower(s.Request.String())
	for _, earlier := range e.before {
		sent += strings.ToLower(earlier.Request.String() + value.Text(earlier.Header))
	}
	if e.state != nil && e.state.Values != nil { // another row's value, which the state gave to this one, tells nothing of that row
		for _, s := range e.index.tokens.in(strings.ToLower(value.Text(e.state.Values))) {
			if s.Row != e.state.Row && !e.state.Row.Under(s.Row) {
				sent += " " + s.Token
			}
		}
	}
	r := e.Client.fetch(ctx, s.Actor, attempt{Request: s.Request, exact: true, then: func(r *result) {
		t.Request, t.Response, t.Changes = r.Request, r.Response, r.changes
		e.readBack(ctx, t, sent)
		inForce()
	}})
	t.Request, t.Response, t.Unfinished, t.rows, t.text = r.Request, r.Response, r.unfinished, r.rows, r.text
	listed := s.Relation
	if s.Action != spec.Read {
		listed = nil
	}
	t.Seen = append(e.sightings(listed, r, sent), t.Seen...)
	for _, file := range r.signed {
		t.Seen = append(t.Seen, Sighting{Row: file, Column: "name"})
	}
	return t
}

// readBack reads the tables to which a request copied another row's tokens. Its changes must be in force.
func (e *Engine) readBack(ctx context.Context, t *Trace, sent string) {
	for _, c := range head(t.Changes, 20) {
		was := strings.ToLower(value.Text(c.Before))
		copied := filter(e.index.tokens.in(strings.ToLower(value.Text(c.After))), func(s Sighting) bool {
			return !strings.Contains(sent, s.Token) && !strings.Contains(was, s.Token) && s.Row.Owner != t.Actor &&
				!slices.Contains(s.Row.table.Key, s.Column)
		})
		if len(copied) == 0 || !c.Table.Exposed || t.readBack != nil {
			continue
		}
		filter := ""
		if key := pick(pick(c.After, c.Table.Key), c.Table.Grants[t.Actor.Role].Select); len(key) > 0 {
			filter = matching(key)
		}
		r := e.Client.fetch(ctx, t.Actor, attempt{Request: selectFrom(c.Table, t.Actor, filter)})
		for _, s := range e.sightings(nil, r, sent) {
			if slices.Contains(copied, s) {
				t.Seen, t.readBack = append(t.Seen, s), r
			}
		}
	}
}

// Within enters a state, which may be nil, repeats some steps, calls run, and undoes it all.
// ok is false if the state could not be entered or a step failed, and run was not called.
func (e *Engine) Within(ctx context.Context, state *State, before []*Trace, run func()) (ok bool) {
	return e.replay(ctx, state, before, func(renamed) { run() })
}

// renamed maps the ids that steps once made to those that they made when they were repeated.
type renamed map[string]string

func (e *Engine) replay(ctx context.Context, state *State, before []*Trace, run func(renamed)) (ok bool) {
	e.prepare(ctx)
	defer e.Client.tx.open()(ctx)
	if state != nil && !e.enter(ctx, state) {
		return false
	}
	ids := renamed{}
	var next func([]*Trace)
	next = func(left []*Trace) {
		if ok = len(left) == 0; ok {
			run(ids)
			return
		}
		e.step(ctx, ids.in(left[0].Step), func(t *Trace) {
			if ids.learn(left[0].Changes, t.Changes); len(t.Changes) > 0 || len(left[0].Changes) == 0 {
				next(left[1:])
			}
		})
	}
	next(before)
	return ok
}

func (ids renamed) learn(then, now []Change) {
	for i, c := range head(then, len(now)) {
		for column, was := range c.After {
			old, is := value.Text(was), value.Text(now[i].After[column])
			if c.Table == now[i].Table && old != is && len(old) >= shortestToken && c.Table.Column(column) != nil &&
				c.Table.Column(column).Type.Category != "D" {
				ids[old] = is
			}
		}
	}
}

// in returns a step with the new ids in place of the old.
func (ids renamed) in(s Step) Step {
	body := value.Text([]any{s.Request.Body, s.Values})
	changed := body
	for _, old := range slices.Sorted(maps.Keys(ids)) {
		s.Request.Path, changed = strings.ReplaceAll(s.Request.Path, old, ids[old]), strings.ReplaceAll(changed, old, ids[old])
	}
	var both []any
	if changed != body && decode([]byte(changed), &both) == nil {
		s.Request.Body = both[0]
		s.Values, _ = both[1].(object)
	}
	return s
}

// Shrink returns a trace like t that holds is still true of, without the state and the earlier steps that it does not need.
// holds is called as Search.Visit is. Shrink must be called outside any state.
func (e *Engine) Shrink(ctx context.Context, t *Trace, holds func(*Trace) bool) *Trace {
	try := func(state *State, before []*Trace) {
		e.replay(ctx, state, before, func(ids renamed) {
			if again := e.Try(ctx, ids.in(t.Step)); holds(again) {
				t = again
			}
		})
	}
	if t.State != nil {
		try(nil, t.Before)
	}
	for i := len(t.Before) - 1; i >= 0; i-- {
		try(t.State, slices.Delete(slices.Clone(t.Before), i, i+1))
	}
	return t
}

// Ask runs SQL in the present state as a, or past RLS if a is nil, and undoes it.
func (e *Engine) Ask(ctx context.Context, a *Actor, sql string) Answer {
	return e.Client.ask(ctx, a, sql)
}

// Suppose runs SQL as postgres, calls run with it in force, and undoes it. The SQL may change policies and grants.
// If the project refuses it, run is not called.
func (e *Engine) Suppose(ctx context.Context, sql string, run func()) *pgconn.PgError {
	e.prepare(ctx)
	tx := e.Client.tx
	defer tx.open()(ctx)
	changes, refusal := tx.write(ctx, nil, nil, sql)
	if refusal != nil {
		return refusal
	}
	e.Markers.apply(e.Markers.recognize(changes), nil)
	if len(changes) == 0 { // then it was meant for the catalog
		undo, err := e.Layout.RereadGrants(ctx, inspector{e}, slices.Concat(usualRoles, e.Users.roles))
		if e.DB.fault(err); err != nil {
			return nil
		}
		tx.onUndo(undo)
	}
	run()
	return nil
}

// inspector reads the catalog in the present state.
type inspector struct{ *Engine }

func (i inspector) PlatformSchemas() []string { return i.Client.tx.world.PlatformSchemas() }

func (i inspector) Inspect(ctx context.Context, into any, sql string, args ...string) error {
	tx := i.Client.tx
	defer tx.open()(ctx)
	list := ""
	if len(args) > 0 {
		list = "(" + strings.Join(each(args, quote.SQL), ", ") + ")"
	}
	conn := tx.conn(ctx)
	defer func() { tx.waiting = append(tx.waiting, "deallocate inspect") }()
	return runSQL(ctx, conn, into, i.DB.pastRLS(fmt.Sprintf("prepare inspect as %s\n; execute inspect%s", sql, list)))
}
