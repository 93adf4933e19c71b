package access

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/jackc/pgx/v5"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/base/quote"
)

// This file is for making a suite's seed data. Its changes are committed.

// Repeat inserts one more row like row, if the table takes it.
func (m *Markers) Repeat(ctx context.Context, row *Row) {
	d := &draft{relation: row.Relation, owner: row.Owner}
	_ = m.commit(ctx, d, &insertion{}, d.insertSQL(m.like(row, 0)))
}

// Set updates a column of row, and reports whether the table stored the value unchanged.
func (m *Markers) Set(ctx context.Context, row *Row, column, value string) bool {
	d, now := &draft{relation: row.Relation, owner: row.Owner}, &insertion{}
	if m.commit(ctx, d, now, d.updateSQL(object{column: value}, pick(row.shown, row.table.Key))) != nil || now.shown == nil {
		return false
	}
	maps.Copy(row.shown, now.shown)
	return now.shown[column] == value
}

// Epoch returns a new transaction id, which marks the present moment for Dump.
func (db *DB) Epoch(ctx context.Context) (epoch string) {
	db.must(ctx, &epoch, "select to_json(pg_catalog.pg_current_xact_id()::xid::text)")
	return epoch
}

// Dump returns an INSERT for each row of r that was written after epoch. It leaves out Auth's password hashes.
func (db *DB) Dump(ctx context.Context, r *layout.Relation, epoch string) (statements []string) {
	columns := filter(r.Columns, func(c *layout.Column) bool { return !c.Generated && (r.Own || c.Name != "encrypted_password") })
	var texts []string
	for _, c := range columns {
		texts = append(texts, pgx.Identifier{c.Name}.Sanitize()+"::text")
	}
	var rows [][]*string
	const sql = "select json_agg(array[%s]::text[] order by age(xmin) desc) from only %s where age(xmin) < age(%s::xid)"
	db.must(ctx, &rows, db.pastRLS(fmt.Sprintf(sql, strings.Join(texts, ", "), r.SQL(), literal(epoch))))
	for _, row := range rows {
		var names, values []string
		for i, value := range row {
			if name := (pgx.Identifier{columns[i].Name}).Sanitize(); value != nil {
				names, values = append(names, name), append(values, quote.SQL(*value))
			} else if columns[i].Default {
				names, values = append(names, name), append(values, "null")
			}
		}
		const insert = "insert into %s (%s) overriding system value\nvalues (%s) on conflict do nothing;"
		statements = append(statements, fmt.Sprintf(insert, r.SQL(), strings.Join(names, ", "), strings.Join(values, ", ")))
	}
	return statements
}
