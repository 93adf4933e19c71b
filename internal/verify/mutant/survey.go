package mutant

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/sample"
	"pgtrial/internal/access/spec"
)

// survey tries all that the API serves, as every persona, before any mutant is made.
func (g *gauge) survey(ctx context.Context) {
	var served []*stock
	for _, r := range g.Layout.Relations {
		mutable := slices.ContainsFunc(g.schema.Relations, func(m *relation) bool { return m.OID == r.OID && (m.Own || m.Policies != nil) })
		if mutable && len(r.Columns) > 0 {
			if g.stocks[r] = g.takeStock(ctx, r); r.Exposed || !r.Own { // Storage serves storage.objects
				served = append(served, g.stocks[r])
			}
		}
	}
	for _, a := range g.actors {
		for _, s := range served {
			(&visit{g, s, a, s.Grants[a.Role()]}).all(ctx)
		}
		for _, f := range g.Layout.Functions {
			if f.Exposed && slices.Contains(f.Callers, a.Role()) {
				g.calls(ctx, a, f)
			}
		}
	}
}

// visit is one persona at one relation. No mutant adds a grant on one, so only what is granted is tried.
type visit struct {
	*gauge
	*stock
	actor *access.Actor
	grant layout.Grant
}

func (v *visit) attempt(action spec.Action, rows []*row, sql func([]*row) string) *attempt {
	return &attempt{actor: v.actor, stock: v.stock, action: action, rows: rows, sql: sql}
}

// The Data API's writes have a filter, so they reach only rows that can be read. These have one too.
func (v *visit) all(ctx context.Context) {
	var seen outcome
	if len(v.grant.Select) > 0 {
		seen = v.try(ctx, v.attempt(spec.Read, v.rows, func(rows []*row) string {
			filter, index := v.among(rows, v.actor)
			if v.count <= large {
				filter = "true"
			}
			return fmt.Sprintf("select %s, sum(pg_catalog.hashtext(row(%s)::text)) from %s where %s group by 1", index, quoteAll(v.grant.Select), v.SQL(), filter)
		}))
	}
	if len(v.rows) == 0 {
		return
	}
	if v.grant.Delete && v.Events&layout.Deletable != 0 {
		v.try(ctx, v.attempt(spec.Delete, v.rows, func(rows []*row) string {
			filter, index := v.among(rows, v.actor)
			return fmt.Sprintf("delete from %s where %s returning %s, '%s'", v.SQL(), filter, index, done)
		}))
	}
	if columns := v.writable(v.grant.Update); len(columns) > 0 && v.Events&layout.Updatable != 0 {
		v.changes(ctx, columns, v.closest(seen))
	}
	if columns := v.writable(v.grant.Insert); len(columns) > 0 && v.Events&layout.Insertable != 0 {
		v.creations(ctx, columns, v.closest(seen))
	}
}

func (v *visit) writable(granted []string) []*layout.Column {
	return slices.DeleteFunc(slices.Clone(v.Columns), func(c *layout.Column) bool { return c.Fixed || !slices.Contains(granted, c.Name) })
}

// closest are a few rows that the actor is likeliest to have rights over: their own, and others that they can read.
func (v *visit) closest(seen outcome) (rows []*row) {
	own, others := 0, 0
	for _, r := range v.rows {
		mine := v.actor.ID != "" && slices.Contains(slices.Collect(maps.Values(r.values)), v.actor.ID)
		if mine && own < 2 {
			rows, own = append(rows, r), own+1
		} else if !mine && seen[r] != "" && others < 2 {
			rows, others = append(rows, r), others+1
		}
	}
	return rows
}

// telling reports whether a policy may care what a column holds.
func (v *visit) telling(c *layout.Column) bool {
	key, _ := v.Reference(c.Name)
	return key != nil || v.Layout.Reach(v.Guards()).Mentions(c.Name) && (v.Guards().Mentions(c.Name) || c.Name != "id") || v.Layout.NamesUser(v.Relation, c)
}

// others are a few values that a column could have in place of r's.
func (v *visit) others(r *row, c *layout.Column) (values []string) {
	add := func(most int, candidates ...string) {
		for _, value := range candidates {
			if len(values) < most && value != "" && value != r.values[c.Name] && !slices.Contains(values, value) {
				values = append(values, value)
			}
		}
	}
	if v.Layout.NamesUser(v.Relation, c) {
		add(1, v.actor.ID)
	}
	var held []string
	for _, other := range v.rows {
		held = append(held, other.values[c.Name])
	}
	add(3, held...)
	slices.Reverse(held)
	add(4, held...)
	if key, _ := v.Reference(c.Name); key == nil && c.Type.Name != "uuid" {
		add(6, slices.Concat(v.Guards().Compared(c.Name), c.Type.Labels, layout.Constants(strings.Join(c.Checks, " ")))...)
		for _, novel := range sample.For(c)[:min(2, len(sample.For(c)))] {
			add(7, spec.String(novel.JSON))
		}
	}
	return values
}

func (v *visit) changes(ctx context.Context, columns []*layout.Column, closest []*row) {
	// Set to itself, a column shows which rows can be changed at all. A view does not say which of its own can be.
	readable := slices.DeleteFunc(slices.Clone(columns), func(c *layout.Column) bool { return !slices.Contains(v.grant.Select, c.Name) })
	if v.Table() {
		readable = readable[:min(1, len(readable))]
	}
	for _, c := range readable {
		v.try(ctx, v.attempt(spec.Change, v.rows, func(rows []*row) string {
			filter, index := v.among(rows, v.actor)
			return fmt.Sprintf("update %s set %[2]s = %[2]s where %s returning %s, '%s'", v.SQL(), quote(c.Name), filter, index, done)
		}))
	}
	for _, r := range closest {
		for _, c := range columns {
			values := v.others(r, c)
			if !v.telling(c) && slices.Contains(v.grant.Select, c.Name) {
				// Only a trigger could care, and it need not name the column to guard it.
				values = values[:min(len(values), len(v.Triggers), 1)]
			}
			for _, value := range values {
				at := v.attempt(spec.Change, []*row{r}, func([]*row) string {
					return fmt.Sprintf("update %s set %s = %s where %s", v.SQL(), quote(c.Name), literal(value), v.where(r, v.actor))
				})
				at.column, at.witness = c.Name, v.holding(with(r.values, c.Name, value), c)
				if v.Table() {
					at.clear = fmt.Sprintf("delete from %s where %s::text = %s", v.SQL(), quote(c.Name), literal(value))
				}
				v.try(ctx, at)
			}
		}
	}
}

func (v *visit) creations(ctx context.Context, columns []*layout.Column, closest []*row) {
	var tried []string
	create := func(model *row, values map[string]string, column string) {
		var names, texts []string
		for _, c := range columns {
			key, _ := v.Reference(c.Name)
			madeUp := c.Default && key == nil && !c.FromUID && slices.Contains(v.Key, c.Name) || !v.Table() && c.Name == "id"
			if value, ok := values[c.Name]; ok && !madeUp {
				names, texts = append(names, c.Name), append(texts, literal(value))
			}
		}
		at := v.attempt(spec.Create, []*row{model}, func([]*row) string {
			if names == nil {
				return "insert into " + v.SQL() + " default values"
			}
			return fmt.Sprintf("insert into %s (%s) values (%s)", v.SQL(), quoteAll(names), strings.Join(texts, ", "))
		})
		if at.column, at.witness = column, v.holding(values, nil); v.Table() {
			at.clear = fmt.Sprintf("delete from %s where %s", v.SQL(), v.where(model, nil))
		}
		// Rows that no policy could tell apart are one attempt.
		if !slices.Contains(tried, at.witness) || model.marker != nil && column == "" {
			tried = append(tried, at.witness)
			v.try(ctx, at)
		}
	}
	for _, r := range v.rows[:min(len(v.rows), mostSampled)] {
		create(r, r.values, "")
		for _, c := range columns {
			if was := r.values[c.Name]; v.actor.ID != "" && was != "" && was != v.actor.ID && v.Layout.NamesUser(v.Relation, c) {
				signed := map[string]string{}
				for name, value := range r.values {
					signed[name] = strings.ReplaceAll(value, was, v.actor.ID) // in a path, too
				}
				create(r, signed, c.Name)
				create(r, with(r.values, c.Name, v.actor.ID), c.Name)
			}
		}
	}
	for _, r := range closest {
		for _, c := range slices.DeleteFunc(slices.Clone(columns), func(c *layout.Column) bool { return !v.telling(c) }) {
			for _, value := range v.others(r, c) {
				create(r, with(r.values, c.Name, value), c.Name)
			}
		}
	}
}

// holding is SQL that counts the rows just written which have those values where it tells, and in
// changed, which may be nil. A trigger may overrule what was sent.
func (v *visit) holding(values map[string]string, changed *layout.Column) string {
	tests := []string{"age(xmin) <= 0"}
	for _, c := range v.Columns {
		if key, _ := v.Reference(c.Name); c == changed || v.telling(c) && (key != nil || !c.Default || !slices.Contains(v.Key, c.Name)) {
			tests = append(tests, holds(values, c.Name))
		}
	}
	if !v.Table() || v.count > large {
		return "select " + literal(strings.Join(tests, " "))
	}
	return fmt.Sprintf("select count(*) from %s where %s", v.SQL(), strings.Join(tests, " and "))
}

func with(values map[string]string, column, value string) map[string]string {
	values = maps.Clone(values)
	values[column] = value
	return values
}

// calls tries a function with the arguments that the access check would guess.
func (g *gauge) calls(ctx context.Context, a *access.Actor, f *layout.Function) {
	i := slices.IndexFunc(g.schema.Functions, func(known *function) bool { return known.OID == f.OID })
	if i < 0 || slices.ContainsFunc(f.Params, func(p *layout.Column) bool { return p.Name == "" }) {
		return
	}
	// For each table that it may write: how many rows are new or changed, and how many have gone.
	counts := []string{"null"}
	for _, r := range g.Layout.Relations {
		if s := g.stocks[r]; s != nil && r.Table() && s.count <= large && f.Volatility == "v" && g.Layout.Reach(&f.Code).Mentions(r.Name) {
			counts = append(counts, fmt.Sprintf("(select nullif(concat_ws('/', %d, count(*) filter (where age(xmin) <= 0), count(*)), '%[1]d/0/%d') from %s)", r.OID, s.count, r.SQL()))
		}
	}
	for _, values := range g.Arguments(a, f) {
		var args []string
		for place, p := range f.Params {
			if value, given := values[p.Name]; given {
				args = append(args, fmt.Sprintf("%s => (select v from pg_catalog.jsonb_to_record(%s) as given (v %s))",
					quote(p.Name), literal(spec.String(map[string]any{"v": value})), g.schema.Functions[i].Types[place]))
			}
		}
		sql := fmt.Sprintf("select %s.%s(%s)::text", quote(f.Schema), quote(f.Name), strings.Join(args, ", "))
		g.try(ctx, &attempt{actor: a, action: call, function: f, sql: func([]*row) string { return sql }, witness: "select concat_ws(' ', " + strings.Join(counts, ", ") + ")"})
	}
}
