package logsql

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"pgtrial/internal/supabase/logs"
)

// relation is rows with named columns.
type relation struct {
	columns []column
	rows    [][]any
}

type column struct{ table, name string }

// execution is one call of Run.
type execution struct {
	ctx      context.Context
	entries  []logs.Entry
	now      time.Time
	bigQuery bool
	results  map[*query]*relation // no subquery sees the row around it, so each is run once
	steps    int
}

// spend bounds the time and the memory of a query.
func (x *execution) spend(steps int) {
	const most, between = 20_000_000, 1 << 16
	before := x.steps
	if x.steps += steps; x.steps > most || x.steps/between != before/between && x.ctx.Err() != nil {
		panic(unsupported("it takes too long"))
	}
}

func (x *execution) query(q *query) *relation {
	if x.results[q] == nil {
		r := x.selectFrom(q)
		if q.union != nil {
			more := x.query(q.union)
			if len(more.columns) != len(r.columns) {
				panic(mistake("The queries of a UNION have different numbers of columns"))
			}
			r.rows = append(r.rows, more.rows...)
		}
		x.results[q] = r
	}
	return x.results[q]
}

// from returns the rows of a query's FROM, and a binder for their columns.
func (x *execution) from(q *query) (*binder, [][]any) {
	b, rows := &binder{execution: x, aliases: q.aliases, records: map[string]string{}}, [][]any{nil}
	for _, s := range q.from {
		var next *relation
		switch {
		case s.unnest != nil:
			b.records[s.alias] = strings.TrimPrefix(b.attribute(s.unnest.name), "metadata")
			continue
		case s.query != nil:
			next = x.query(s.query)
		case x.bigQuery:
			next = x.logsTable(logs.Source(s.table))
		default:
			next = x.logsTable("")
		}
		for _, c := range next.columns {
			b.columns = append(b.columns, column{cmp.Or(s.alias, s.table), c.name})
		}
		on := b.bind(s.on)
		if b.arrays != nil || on.aggregates() {
			panic(unsupported("it takes no arrayJoin or aggregate in ON"))
		}
		rows = x.join(rows, next, on, s.left)
	}
	return b, rows
}

func (x *execution) join(rows [][]any, next *relation, on *expr, left bool) (joined [][]any) {
	// Where LEFT JOIN finds no row, ClickHouse gives each column the default of its type, and not NULL.
	missing := make([]any, len(next.columns))
	for i := 0; i < len(missing) && len(next.rows) > 0; i++ {
		missing[i] = defaultOf(next.rows[0][i])
	}
	for _, row := range rows {
		before, both := len(joined), slices.Clone(row)
		for _, other := range next.rows {
			if both = append(both[:len(row)], other...); x.holds(on, group{both}) {
				x.spend(2 * len(both))
				joined = append(joined, slices.Clone(both))
			}
		}
		if left && len(joined) == before {
			joined = append(joined, slices.Concat(row, missing))
		}
	}
	return joined
}

// group is the rows that give one row of a result. Without aggregates it has one.
type group [][]any

// plan is a query whose names are bound.
type plan struct {
	columns               []column
	items, keys, sortKeys []*expr
	where, having         *expr
	grouped               bool
}

func (b *binder) plan(q *query) (p plan) {
	for _, item := range q.items {
		if item.kind != starExpr {
			name := item.String()
			if item.kind == nameExpr {
				name = name[strings.LastIndex(name, ".")+1:]
			}
			p.items, p.columns = append(p.items, b.bind(item)), append(p.columns, column{name: cmp.Or(item.alias, name)})
			continue
		}
		for i, c := range b.columns {
			p.items, p.columns = append(p.items, &expr{kind: columnExpr, name: c.name, column: i}), append(p.columns, c)
		}
	}
	key := func(e *expr) *expr { // GROUP BY 1 means the first item
		n, isPlace := e.value.(int64)
		if !isPlace {
			return b.bind(e)
		} else if n < 1 || int(n) > len(p.items) {
			panic(mistake("Positional argument %d is out of bounds", n))
		}
		return p.items[n-1]
	}
	for _, e := range q.groupBy {
		p.keys = append(p.keys, key(e))
	}
	if q.groupByAll {
		p.keys = slices.DeleteFunc(slices.Clone(p.items), (*expr).aggregates)
	}
	for _, o := range q.orderBy {
		p.sortKeys = append(p.sortKeys, key(o.by))
	}
	p.where, p.having = b.bind(q.where), b.bind(q.having)
	for _, e := range q.aliases { // ARRAY JOIN repeats rows, even if nothing names its items
		if e.name == "arrayJoin" {
			b.bind(e)
		}
	}
	if slices.ContainsFunc(slices.Concat(p.keys, b.arrays, []*expr{p.where}), (*expr).aggregates) {
		panic(mistake("An aggregate function is found in WHERE, GROUP BY or arrayJoin; an alias may be hiding a column"))
	}
	late := slices.Concat(p.items, p.sortKeys, []*expr{p.having})
	if p.grouped = len(p.keys) > 0 || slices.ContainsFunc(late, (*expr).aggregates); p.grouped {
		for _, e := range late {
			e.checkGrouped(p.keys)
		}
	}
	return p
}

func (x *execution) selectFrom(q *query) *relation {
	b, rows := x.from(q)
	p := b.plan(q)
	for _, array := range b.arrays {
		var longer [][]any
		for _, row := range rows {
			for _, item := range as[[]any](x.eval(array, group{row})) {
				x.spend(2 * len(row))
				longer = append(longer, append(slices.Clone(row), item))
			}
		}
		rows = longer
	}
	rows = slices.DeleteFunc(rows, func(row []any) bool { return !x.holds(p.where, group{row}) })

	var results [][]any // each has its items, and then its sort keys
	seen := map[string]bool{}
	for _, g := range x.groups(p, rows) {
		if !x.holds(p.having, g) {
			continue
		}
		row := x.evalAll(p.items, g)
		if q.distinct {
			if seen[literal(row)] {
				continue
			}
			seen[literal(row)] = true
		}
		results = append(results, append(row, x.evalAll(p.sortKeys, g)...))
	}
	sortRows(results, len(p.items), q.orderBy)
	if results = results[min(q.offset, len(results)):]; q.limit >= 0 {
		results = results[:min(q.limit, len(results))]
	}
	for i := range results {
		results[i] = results[i][:len(p.items)]
	}
	return &relation{p.columns, results}
}

func (x *execution) groups(p plan, rows [][]any) (groups []group) {
	if p.grouped && len(p.keys) == 0 {
		return []group{rows}
	}
	places := map[string]int{}
	for _, row := range rows {
		key := literal(x.evalAll(p.keys, group{row}))
		if i, ok := places[key]; ok && p.grouped {
			groups[i] = append(groups[i], row)
		} else {
			places[key], groups = len(groups), append(groups, group{row})
		}
	}
	return groups
}

// sortRows sorts by the values from the column first on. NULL comes last in either direction.
func sortRows(rows [][]any, first int, orders []order) {
	slices.SortStableFunc(rows, func(a, b []any) int {
		for i, o := range orders {
			x, y := a[first+i], b[first+i]
			if x == nil || y == nil {
				if x != nil || y != nil {
					return int(truth(x == nil) - truth(y == nil))
				}
			} else if c := compare(x, y); c != 0 && o.descending {
				return -c
			} else if c != 0 {
				return c
			}
		}
		return 0
	})
}

// holds reports whether a condition is true. A nil one is.
func (x *execution) holds(e *expr, g group) bool { return e == nil || isTrue(x.eval(e, g)) }

func (x *execution) evalAll(list []*expr, g group) []any {
	values := make([]any, len(list))
	for i, e := range list {
		values[i] = x.eval(e, g)
	}
	return values
}

func (x *execution) eval(e *expr, g group) any {
	switch x.spend(1); e.kind {
	case constantExpr:
		return e.value
	case columnExpr:
		return g[0][e.column]
	case queryExpr:
		r := x.query(e.query)
		if len(r.rows) > 1 {
			panic(mistake("A scalar subquery returned more than one row"))
		}
		return append(r.values(), nil)[0]
	}
	f, ok := functions[e.name]
	if !ok {
		return x.aggregate(e, g)
	} else if f.lazy != nil {
		return f.lazy(x, e.args, g)
	}
	args := x.evalAll(e.args, g)
	if !f.takesNull && slices.ContainsFunc(args, func(v any) bool { return v == nil }) {
		return nil
	}
	result := f.run(args)
	if text, ok := result.(string); ok {
		x.spend(len(text) / 16)
	} else if items, ok := result.([]any); ok {
		x.spend(len(literal(items)) / 4)
	}
	return result
}

// values has each row as one value, which is a tuple if there are several columns.
func (r *relation) values() []any {
	values := make([]any, len(r.rows))
	for i, row := range r.rows {
		if values[i] = row; len(row) == 1 {
			values[i] = row[0]
		}
	}
	return values
}
