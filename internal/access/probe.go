package access

import (
	"context"
	"maps"
	"net/http"
	"slices"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/value"
)

// Probe asks whether one actor can do one action to one marker row.
// The fields after Column say what a rule allows. They choose the requests, and tell one account's rows from another's.
type Probe struct {
	Actor  *Actor
	Action spec.Action
	Row    *Row
	Column string // narrows a read or a change; empty for the whole row

	// Forbidden makes the actor try as an intruder would. Otherwise the actor sends what the application would.
	Forbidden  bool
	Allowed    []*Row   // the rows that the actor may do the action to
	Controls   []*Actor // who may do the action to Row
	Send       []string // the only columns to insert; nil for any
	WholeTable bool     // the rule covers all of the table, and not just some markers
	ByOwner    bool     // the rule depends on who owns a row
}

// prober answers one Probe. Its Allowed has only rows of the probed table.
type prober struct {
	*Engine
	Probe
}

func (e *Engine) prober(p Probe) *prober {
	p.Allowed = filter(p.Allowed, func(r *Row) bool { return r.table == p.Row.table })
	p.Controls = append(slices.Clone(p.Controls), e.Users.Service)
	return &prober{e, p}
}

// Direct tries the action on the row's own relation, as the row was planted. A forbidden change is also tried by moving
// one of the actor's rows into the owner's account. It logs the observation, unless that is of one column.
func (e *Engine) Direct(ctx context.Context, probe Probe) (o Observation) {
	switch p := e.prober(probe); {
	case p.Action == spec.Read:
		o = p.read(ctx)
	case p.Action == spec.Create && p.Forbidden:
		o = p.forge(ctx)
	case p.Action == spec.Create:
		o = p.create(ctx)
	case p.Action == spec.Change:
		o = p.change(ctx)
	default:
		o = p.delete(ctx)
	}
	if probe.Column != "" {
		return o
	}
	if e.Log.add(o); probe.Action == spec.Change && probe.Forbidden && o.Outcome != Done {
		if moved, ok := e.prober(probe).move(ctx); ok {
			return moved
		}
	}
	return o
}

// Simplify returns o with the simplest request that shows the same, for a report.
func (e *Engine) Simplify(ctx context.Context, o Observation) Observation {
	if o.Action == spec.Read && o.Outcome == Done && o.Trace == nil {
		r := e.Client.try(ctx, o.Actor, attempt{Request: selectFrom(o.Relation, o.Actor, o.Row.filter(o.Actor))})
		if slices.ContainsFunc(r.Rows(), o.Row.is) {
			o.Request, o.Response = r.Request, r.Response
		}
	}
	return o
}

// observed returns the probe's observation, with r as its evidence.
func (p *prober) observed(outcome Outcome, r *result) Observation {
	o := Observation{
		Actor: p.Actor, Action: p.Action, Relation: p.Row.Relation, Row: p.Row, Owner: p.Row.Owner, Column: p.Column,
		Outcome: outcome, Request: r.Request, Response: r.Response,
	}
	switch {
	case outcome == Unknown && r.Code == timedOut:
		o.Basis = Unfinished
	case outcome == Unknown:
		o.Basis = Failed
	case outcome == Refused && !r.OK():
		o.Basis = Denied
	}
	if p.Action != spec.Create {
		o.Stored = p.Row.stored
	}
	return o
}

// wrote returns the observation of a write that left the row stored, which may be nil if it is gone.
// moved is the actor's row that it moved, or nil.
func (p *prober) wrote(r *result, stored object, moved *Row) Observation {
	o := p.observed(Done, r)
	if o.Moved = moved; stored != nil {
		o.Stored = stored
		placed := p.Action == spec.Create || moved != nil
		o.Own = placed && p.Row.Refers(p.Actor, stored)
	}
	return o
}

// write sends a write to the probed table as a. A duplicate or a dependent row is no refusal, so it removes
// what is in the way and tries again: the conflicting rows one at a time, or the rows that refer to target.
func (p *prober) write(ctx context.Context, a *Actor, req Request, target *Row, conflicting ...*Row) *result {
	at := attempt{Request: req}
	// An implicit link may not say whose a row is. Whether the owner can read the new row decides that.
	implicit := slices.ContainsFunc(conflicting, func(r *Row) bool {
		return r.Owner != a && slices.ContainsFunc(r.links, func(k link) bool { return k.implicit })
	})
	rows := append([]*Row{target}, conflicting...)
	if implicit && (p.options.Derived || !p.reader.readsOthers(ctx, conflicting[0].Owner, rows)) {
		at.then = func(r *result) { r.seen = p.Client.sees(ctx, conflicting[0].Owner, r, target.table) }
	}
	hasChildren := req.Method != http.MethodPost && len(target.table.Children) > 0
	for {
		switch r := p.Client.try(ctx, a, at); {
		case r.duplicates(target.table) && len(at.without) < len(conflicting):
			at.without = conflicting[:len(at.without)+1]
		case r.Code == foreignKeyViolation && hasChildren && at.childless == nil:
			at.childless = target
		default:
			return r
		}
	}
}

// duplicates reports whether a write may have failed only because table has such a row already. A trigger may say so
// in words of its own, or drop the new row in silence.
func (r *result) duplicates(table *layout.Relation) bool {
	byTrigger := len(table.Triggers) > 0 && r.Method == http.MethodPost && (r.raised() || r.OK() && len(r.changes) == 0)
	return r.Code == uniqueViolation || r.Code == exclusionViolation || byTrigger
}

// siblings returns the other marker rows in the probed table that have the probed row's owner.
func (p *prober) siblings() []*Row {
	return filter(p.Markers.byTable[p.Row.table], func(r *Row) bool { return r != p.Row && r.Owner == p.Row.Owner })
}

// intrudes reports whether a row that the actor stored is in the account of the probed row.
// before is its old version if it was moved. seen says that the probed row's owner can read it.
func (p *prober) intrudes(stored, before object, seen bool) bool {
	a, row := p.Actor, p.Row
	if before == nil && (a.ID == "" || p.WholeTable && !p.ByOwner && len(p.Allowed) == 0) {
		return true // the actor has no account to put a row in
	}
	declared := slices.ContainsFunc(row.links, func(k link) bool { return !k.implicit && k.user == row.Owner })
	// Where only constants say whose a row is, as a team's name does, it does not matter who the author is.
	stated := row.Marker.Constants()
	if before == nil && !declared && !p.ByOwner && len(p.Allowed) == 0 && len(stated) > 0 && !slices.ContainsFunc(
		slices.Collect(maps.Keys(stated)), func(c string) bool { return !value.Equal(stored[row.storedName(c)], stated[c]) }) {
		return true
	}
	decisive := false // some link tells the probed row from those that the actor may make
	for _, k := range row.links {
		switch {
		case row.onlyMentions(k), p.ByOwner && k.user != row.Owner: // anyone's own row may refer to that
		case slices.ContainsFunc(p.Allowed, func(own *Row) bool { return own.holds(own.stored, k) }):
		case row.holds(stored, k) && (before == nil || !row.holds(before, k)) && (!k.implicit || !declared || seen):
			return true
		default:
			decisive = true
		}
	}
	if decisive || before != nil {
		return false
	}
	// With no such link, the marker's constant values must tell.
	for column, val := range stated {
		if len(p.Allowed) > 0 && value.Text(stored[row.storedName(column)]) != value.Text(val) {
			return false
		}
	}
	return true
}

// Intrudes reports whether a row that the probe's actor stored is in the account of the probed row.
// before is the stored row's old version if it was moved, and otherwise nil.
func (e *Engine) Intrudes(p Probe, stored, before map[string]any) bool {
	return e.prober(p).intrudes(stored, before, false)
}

// Refers reports whether stored is in the actor's own name, and so only refers to row's account.
func (r *Row) Refers(a *Actor, stored map[string]any) bool {
	return r.Owner != a && r.Relation.Own && r.signedBy(a, stored)
}

// Reads reports whether a can select row, in the present state.
func (e *Engine) Reads(ctx context.Context, a *Actor, row *Row) bool {
	return slices.ContainsFunc(e.Client.fetch(ctx, a, attempt{exact: true, Request: e.request(Step{
		Actor: a, Route: Route{Relation: row.Relation}, Action: spec.Read, Row: row,
	})}).rows, row.is)
}
