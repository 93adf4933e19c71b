package catalog

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

const (
	// A snapshot keeps the rows of a table that is within both limits, and only digests of a larger one.
	keptRows  = 1000
	keptBytes = 128 << 10
	// tablesAtOnce bounds the size of a query and of its answer.
	tablesAtOnce = 32
)

// table is a table whose rows are compared.
type table struct {
	Name    string   `json:"name"`
	Own     bool     `json:"own"`
	Log     bool     `json:"log"`     // the platform adds rows to it by itself
	Sources []string `json:"sources"` // itself, or its partitions; quoted
	Columns []string `json:"columns"`
	Key     []string `json:"key"` // empty if it has no primary key

	content content
}

type content struct {
	All  digest      `json:"all"`
	Old  digest      `json:"old"`  // of the rows that have not been written since the snapshot
	Rows [][]*string `json:"rows"` // nil if the table is large
}

// digest holds sums of hashes, which do not depend on the order of rows. It has sums for each column too, since a column may
// have been dropped by the time of the comparison.
type digest struct {
	Count    int           `json:"count"`
	Whole    json.Number   `json:"whole"`
	Values   []json.Number `json:"values"`
	Anchored []json.Number `json:"anchored"` // each value hashed with its row's anchor, to catch swapped values
}

// anchor returns the columns that best tell rows apart: the primary key, or else the first column.
func (t *table) anchor() []string {
	if len(t.Key) > 0 {
		return t.Key
	}
	return t.Columns[:min(1, len(t.Columns))]
}

// narrowTo drops the columns of t that before lacks, and gives t the key of before if all of its columns remain.
func (t *table) narrowTo(before *table) {
	t.Columns = without(before.Columns, without(before.Columns, t.Columns))
	t.Key = nil
	if len(without(before.Key, t.Columns)) == 0 {
		t.Key = before.Key
	}
}

// readRows fills in the tables' content. since is a snapshot's nextXID, or empty.
func readRows(ctx context.Context, db Inspector, tables []*table, since string) error {
	// Planning a table's query takes longer than running it, and most of the platform's tables are empty.
	hasRows, err := askEach[bool](ctx, db, tables, (*table).hasRows)
	if err != nil {
		return err
	}
	var filled []*table
	for i, t := range tables {
		none := digest{Values: make([]json.Number, len(t.Columns)), Anchored: make([]json.Number, len(t.Columns))}
		t.content = content{All: none, Old: none, Rows: [][]*string{}}
		if hasRows[i] {
			filled = append(filled, t)
		}
	}
	contents, err := askEach[content](ctx, db, filled, func(t *table) string { return t.query(since) })
	for i, found := range contents {
		filled[i].content = found
	}
	return err
}

// askEach returns the one value of each table's query, in the order of tables.
func askEach[T any](ctx context.Context, db Inspector, tables []*table, query func(*table) string) (all []T, _ error) {
	for some := range slices.Chunk(tables, tablesAtOnce) {
		queries := each(some, func(_ int, t *table) string { return "(" + query(t) + ")" })
		var found []T
		if err := db.Inspect(ctx, &found, "select pg_catalog.array_to_json(array["+queries+"])"); err != nil {
			return nil, fmt.Errorf("reading the rows of %s: %w", each(some, func(_ int, t *table) string { return t.Name }), err)
		}
		all = append(all, found...)
	}
	return all, nil
}

// hasRows returns a query for whether t has any row.
func (t *table) hasRows() string {
	query := "select false"
	for _, source := range t.Sources {
		query += " or exists (select from only " + source + ")"
	}
	return query
}

// query returns SQL for t's content. It prints values with concat, since a cast to text or JSON could run a function of the
// project's.
func (t *table) query(since string) string {
	cells := each(t.Columns, func(_ int, name string) string {
		return fmt.Sprintf(`case when pg_catalog.num_nulls(%[1]s) = 0 then pg_catalog.concat(%[1]s) collate "C" end`,
			pgx.Identifier{name}.Sanitize())
	})
	old := "true"
	if since != "" {
		old = fmt.Sprintf("pg_catalog.age(xmin) > pg_catalog.age('%s'::xid)", since)
	}
	selects := make([]string, len(t.Sources))
	for i, source := range t.Sources {
		selects[i] = fmt.Sprintf("select array[%s]::text[] as cells, %s as old from only %s", cells, old, source)
	}
	rows := strings.Join(selects, " union all ")
	anchor := each(t.anchor(), func(_ int, name string) string { return fmt.Sprintf("cells[%d]", slices.Index(t.Columns, name)+1) })

	sums := func(filter string) string {
		perColumn := func(seed string) string {
			return each(t.Columns, func(i int, _ string) string {
				return fmt.Sprintf("sum(hashtextextended(cells[%d], %s))%s", i+1, seed, filter)
			})
		}
		return fmt.Sprintf("json_build_object('count', count(*)%[1]s, 'whole', sum(hashtextextended(line, "+
			"0))%[1]s, 'values', array[%[2]s]::numeric[], 'anchored', array[%[3]s]::numeric[])",
			filter, perColumn("0"), perColumn("anchor"))
	}
	oldSums := "null"
	if since != "" {
		oldSums = sums(" filter (where old)")
	}
	// OFFSET 0 keeps each value from being computed again wherever it is used.
	return fmt.Sprintf(`select json_build_object('all', %s, 'old', %s,
  'rows', case when count(*) <= %d and coalesce(sum(octet_length(line)), 0) <= %d then (select coalesce(json_agg(cells), '[]') from (%[5]s) as r) end)
from (select cells, old, cells::text as line, hashtextextended(array[%[6]s]::text[]::text, 0) as anchor from (%[5]s offset 0) as r offset 0) as r`,
		sums(""), oldSums, keptRows, keptBytes, rows, anchor)
}

// each maps the items to texts, and joins those with commas.
func each[T any](items []T, text func(int, T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(i, item)
	}
	return strings.Join(texts, ", ")
}
