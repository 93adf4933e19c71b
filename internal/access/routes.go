package access

import (
	"context"
	"net/http"
	"slices"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/sample"
)

// router visits the routes of the Data API that could lead to a marker row indirectly: views, functions, triggers
// and cascades. It does so once for each actor, and every probe of that actor reads the same visits.
type router struct {
	*reader
	guess  *guesser
	visits map[*Actor][]*visit
}

func (t *router) visitAll(ctx context.Context, a *Actor) []*visit {
	all, done := t.visits[a]
	if done {
		return all
	}
	for _, r := range t.schema.Relations {
		written := len(t.markers.written[r]) > 0 // a table that planting did not write to can hold no marker's values
		if !r.Exposed || len(r.Columns) == 0 || !r.Own && !written {
			continue
		}
		if len(r.Grants[a.Role].Select) > 0 && (!r.Table() || written) {
			all = append(all, t.list(ctx, a, r))
		}
		if !t.markers.Cover(r) {
			all = append(all, t.writeThrough(ctx, a, r)...)
		} else if len(r.Triggers) > 0 && t.schema.TouchesRows(t.schema.Fired(r)) {
			all = append(all, t.fireTriggers(ctx, a, r)...)
		}
	}
	for _, f := range t.schema.Functions {
		if f.Exposed && slices.Contains(f.Callers, a.Role) && t.schema.TouchesRows(&f.Code) {
			all = append(all, t.call(ctx, a, f)...)
		}
	}
	t.visits[a] = all
	return all
}

// write sends a write to r, which runs code.
func (t *router) write(ctx context.Context, a *Actor, r *layout.Relation, code *layout.Code, req Request) *visit {
	v := t.client.fetch(ctx, a, attempt{Request: req, reread: true})
	v.via, v.relation, v.code, v.writes = r.Short(), r, code, true
	return v
}

// fireTriggers inserts copies of other users' marker rows into r. A BEFORE trigger runs before any policy,
// and may act on the rows that it finds or quote them in an error.
func (t *router) fireTriggers(ctx context.Context, a *Actor, r *layout.Relation) (all []*visit) {
	granted := r.Grants[a.Role].Insert
	for _, row := range t.markers.Rows {
		if row.Relation == r && row.Owner != nil && row.Owner != a && len(granted) > 0 {
			for _, values := range distinct([]object{pick(t.markers.like(row, 0), granted), pick(row.sent, granted)}) {
				all = append(all, t.write(ctx, a, r, t.schema.Fired(r), on(http.MethodPost, r, values)))
			}
		}
	}
	return all
}

// writeThrough writes to a relation that has no marker row. The relation may be a view or a parent of one that has,
// or reach it by a cascade or a trigger.
func (t *router) writeThrough(ctx context.Context, a *Actor, r *layout.Relation) (all []*visit) {
	grant, code := r.Grants[a.Role], layout.Join(t.schema.Reach(&r.Code), t.schema.Fired(r))
	send := func(req Request) *visit {
		all = append(all, t.write(ctx, a, r, code, req))
		return all[len(all)-1]
	}
	if grant.Delete && r.Events&layout.Deletable != 0 {
		send(on(http.MethodDelete, r, nil, everyRow(r, a)))
	}
	// Each row that a marker refers to is also tried alone, because another row may make the whole statement fail.
	for _, key := range r.Children {
		for _, row := range t.markers.byTable[key.Table] {
			parent := object{}
			for i, column := range key.Columns {
				parent[key.To[i]] = row.stored[column]
			}
			if c := r.Column(key.To[0]); len(pick(parent, key.To)) == len(key.To) && row.Owner != a {
				if grant.Delete {
					send(on(http.MethodDelete, r, nil, matching(parent)))
				}
				if slices.Contains(grant.Update, c.Name) {
					send(on(http.MethodPatch, r, object{c.Name: sample.For(c)[0].JSON}, matching(parent)))
				}
			}
		}
	}
	if !slices.ContainsFunc(t.markers.Rows, func(row *Row) bool {
		inherits := slices.Contains(t.schema.Lineage(row.table), r) || slices.Contains(t.schema.Lineage(r), row.table)
		return inherits || code.Mentions(row.table.Name)
	}) {
		return all
	}
	if len(grant.Insert) > 0 && r.Events&layout.Insertable != 0 {
		for _, values := range t.guess.arguments(a, r, writable(r, grant.Insert), code) {
			send(on(http.MethodPost, r, values))
		}
		for _, row := range t.markers.Rows {
			if a.ID != "" && row.Owner != nil && row.Owner != a && code.Mentions(row.table.Name) {
				send(t.guess.upsert(a, r, row))
			}
		}
	}
	if r.Events&layout.Updatable != 0 {
		for _, c := range writable(r, grant.Update) {
			for _, values := range t.guess.arguments(a, r, []*layout.Column{required(c)}, code) {
				if v := send(on(http.MethodPatch, r, values, everyRow(r, a))); missedEveryRow(t.schema, r, v.result) {
					return all
				} else if v.Code == notSupported { // that column of the view is computed
					break
				}
			}
		}
	}
	return all
}

// writable returns the granted columns of r that can be written.
func writable(r *layout.Relation, granted []string) []*layout.Column {
	return filter(r.Columns, func(c *layout.Column) bool { return !c.Fixed && slices.Contains(granted, c.Name) })
}

// required returns a copy of c that must be given a value.
func required(c *layout.Column) *layout.Column {
	copied := *c
	copied.NotNull, copied.Default = true, false
	return &copied
}

// call calls f with the arguments that might make it return or change a marker row.
func (t *router) call(ctx context.Context, a *Actor, f *layout.Function) (all []*visit) {
	for _, req := range t.guess.calls(a, f) {
		v := t.client.fetch(ctx, a, attempt{Request: req, reread: true})
		v.via, v.code, v.writes = f.Short(), &f.Code, f.Volatility == "v"
		if all = append(all, v); v.unfinished {
			break
		}
	}
	return all
}
