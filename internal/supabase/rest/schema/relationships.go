package schema

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// key is a primary, unique or foreign key, with its columns by number.
type key struct {
	Name          string `json:"name"`
	Kind          string `json:"kind"` // p, u or f
	Table         uint32 `json:"table"`
	Columns       []int  `json:"columns"`
	Target        uint32 `json:"target"`
	TargetColumns []int  `json:"target_columns"`
}

// place is a column of a relation.
type place struct {
	table  uint32
	column int
}

// showing is an exposed relation that has all of a key's columns, under these names.
type showing struct {
	table   *Table
	columns []string
}

// lineage maps each column to the exposed columns that show it: itself, and
// those of views, through any number of views between.
type lineage map[place]map[*Table][]string

func (c *catalog) lineage() lineage {
	origins := map[place]place{}
	for oid, definition := range c.Views {
		for column, origin := range viewOrigins(definition) {
			origins[place{oid, column}] = origin
		}
	}
	l := lineage{}
	for oid, t := range c.Tables {
		for _, column := range t.Columns {
			// Views can be made to refer to each other, so the walk is bounded.
			at, more := place{oid, column.Number}, true
			for steps := 0; more && steps <= len(c.Views); steps++ {
				if l[at] == nil {
					l[at] = map[*Table][]string{}
				}
				l[at][t] = append(l[at][t], column.Name)
				at, more = origins[at]
			}
		}
	}
	return l
}

// showings lists each way in which an exposed relation shows all the columns.
func (l lineage) showings(table uint32, columns []int) (all []showing) {
	byName := func(a, b *Table) int { return strings.Compare(a.Name.String(), b.Name.String()) }
	for _, t := range slices.SortedFunc(maps.Keys(l[place{table, columns[0]}]), byName) {
		ways := [][]string{nil}
		for _, column := range columns {
			var longer [][]string
			for _, way := range ways {
				for _, name := range l[place{table, column}][t] {
					longer = append(longer, append(slices.Clone(way), name))
				}
			}
			ways = longer
		}
		for _, way := range ways {
			all = append(all, showing{t, way})
		}
	}
	return all
}

// relationships derives them all from the keys, and sets each table's primary key.
func (c *catalog) relationships() map[Name][]*Relationship {
	l := c.lineage()
	unique := map[uint32][][]int{}
	for _, k := range c.Keys {
		if k.Kind != "f" {
			unique[k.Table] = append(unique[k.Table], slices.Sorted(slices.Values(k.Columns)))
		}
		if k.Kind == "p" {
			for _, s := range slices.CompactFunc(l.showings(k.Table, k.Columns), func(a, b showing) bool { return a.table == b.table }) {
				s.table.PrimaryKey = append(s.table.PrimaryKey, s.columns...)
			}
		}
	}

	from := map[Name][]*Relationship{}
	add := func(r *Relationship) { from[r.From] = append(from[r.From], r) }
	parents := map[*Table][]*Relationship{} // many-to-one, from within the primary key
	for _, k := range c.Keys {
		if k.Kind != "f" {
			continue
		}
		kind, columns := ManyToOne, slices.Sorted(slices.Values(k.Columns))
		if slices.ContainsFunc(unique[k.Table], func(u []int) bool { return slices.Equal(u, columns) }) {
			kind = OneToOne
		}
		for _, child := range l.showings(k.Table, k.Columns) {
			for _, parent := range l.showings(k.Target, k.TargetColumns) {
				r := &Relationship{
					From: child.table.Name, To: parent.table.Name, FromView: child.table.View, ToView: parent.table.View,
					Cardinality: kind, Constraint: k.Name, FromColumns: child.columns, ToColumns: parent.columns,
				}
				add(r)
				add(r.reversed())
				if kind == ManyToOne && !slices.ContainsFunc(child.columns, func(name string) bool {
					return !slices.Contains(child.table.PrimaryKey, name)
				}) {
					parents[child.table] = append(parents[child.table], r)
				}
			}
		}
	}
	for _, keys := range parents {
		for _, a := range keys {
			for _, b := range keys {
				if a.Constraint != b.Constraint {
					add(&Relationship{
						From: a.To, To: b.To, FromView: a.ToView, ToView: b.ToView, Cardinality: ManyToMany, Into: a.reversed(), Onward: b,
					})
				}
			}
		}
	}

	for _, f := range c.Computed {
		source, target := c.Tables[f.From], c.Tables[f.To]
		if source == nil || target == nil {
			continue
		}
		// A function that has a table's name replaces the ways to that table.
		from[source.Name] = slices.DeleteFunc(from[source.Name], func(r *Relationship) bool {
			return r.Function == nil && r.To == f.Function
		})
		r := &Relationship{From: source.Name, To: target.Name, Cardinality: OneToMany, Function: &f.Function}
		if f.One {
			r.Cardinality = ManyToOne
		}
		add(r)
	}
	for _, list := range from {
		slices.SortStableFunc(list, inErrorOrder)
	}
	return from
}

func (r *Relationship) reversed() *Relationship {
	back := &Relationship{
		From: r.To, To: r.From, FromView: r.ToView, ToView: r.FromView,
		Cardinality: r.Cardinality, Constraint: r.Constraint, FromColumns: r.ToColumns, ToColumns: r.FromColumns,
	}
	if r.Cardinality == ManyToOne {
		back.Cardinality = OneToMany
	}
	return back
}

// inErrorOrder is the order in which PostgREST lists the candidates of an ambiguous embed.
func inErrorOrder(a, b *Relationship) int {
	rank := func(r *Relationship) int {
		return slices.Index([]Cardinality{OneToMany, ManyToOne, OneToOne, ManyToMany}, r.Cardinality)
	}
	through := func(r *Relationship) []string {
		if r.Into != nil {
			return slices.Concat([]string{r.Into.To.String(), r.Into.Constraint, r.Onward.Constraint}, r.Into.ToColumns, r.Onward.FromColumns)
		}
		return slices.Concat([]string{r.Constraint}, r.FromColumns, r.ToColumns)
	}
	return cmp.Or(strings.Compare(a.To.String(), b.To.String()), rank(a)-rank(b), slices.Compare(through(a), through(b)))
}

// NodeTokens yields the words and brackets of a query tree as PostgreSQL prints
// it: nested {NODE :field value ...}.
func NodeTokens(tree string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := 0; i < len(tree); {
			start := i
			for i < len(tree) && !strings.ContainsRune(" \n(){}", rune(tree[i])) {
				if tree[i] == '\\' {
					i++
				}
				i++
			}
			i = min(max(i, start+1), len(tree))
			if token := tree[start:i]; token != " " && token != "\n" && !yield(token) {
				return
			}
		}
	}
}

// viewOrigins reads, from a view's stored query tree, the column that each of its
// own columns is a plain copy of. The catalog keeps that nowhere else. The view's
// columns are the TARGETENTRY nodes in the outermost node's :targetList.
func viewOrigins(tree string) map[int]place {
	origins := map[int]place{}
	depth, field, previous := 0, "", ""
	entry := map[string]int{}
	for token := range NodeTokens(tree) {
		switch {
		case token == "{":
			depth++
		case token == "}":
			if depth--; depth == 1 && field == ":targetList" && entry[":resorigtbl"] != 0 {
				origins[entry[":resno"]] = place{uint32(entry[":resorigtbl"]), entry[":resorigcol"]}
			}
		case depth == 1 && token[0] == ':':
			field = token
		case depth == 2:
			entry[previous], _ = strconv.Atoi(token)
			previous = token
		}
	}
	return origins
}
