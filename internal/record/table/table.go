// Package table holds the rows of a query as JSON values that say exactly what
// PostgreSQL holds: no value passes through a float, a time zone or a byte array.
package table

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"
)

// Table is the result of a query, or the start of it.
type Table struct {
	Columns []string            `json:"columns"` // made unique
	Rows    [][]json.RawMessage `json:"rows"`
	// Count is how many rows the query returned, or -1 if it had more than were fetched.
	Count int `json:"count"`
	// Truncated says that a row or a part of a value is missing.
	Truncated bool `json:"truncated"`
}

// Objects renders the rows as a JSON list of objects, with keys in column order.
func (t *Table) Objects() json.RawMessage {
	keys := make([]json.RawMessage, len(t.Columns))
	for i, name := range t.Columns {
		keys[i] = append(quote(name), ':')
	}
	out := []byte{'['}
	for _, row := range t.Rows {
		out = append(out, '{')
		for i, value := range row {
			out = append(append(append(out, keys[i]...), value...), ',')
		}
		out = append(bytes.TrimSuffix(out, []byte{','}), '}', ',')
	}
	return append(bytes.TrimSuffix(out, []byte{','}), ']')
}

// Text returns a string value's content, and any other value's JSON.
func Text(value json.RawMessage) string {
	var s string
	if bytes.HasPrefix(value, []byte{'"'}) && json.Unmarshal(value, &s) == nil {
		return s
	}
	return string(value)
}

// Limits bound a Table.
type Limits struct {
	Rows  int
	Bytes int // of Objects and Columns together
}

// Builder makes a Table from rows in PostgreSQL's text format, and keeps no more
// of them than its limits allow.
type Builder struct {
	table    Table
	limits   Limits
	types    Types
	oids     []uint32
	keyBytes int // what the keys and punctuation add to each row
	room     int
	full     bool
}

// NewBuilder starts a table whose columns have these names and type OIDs.
func NewBuilder(names []string, oids []uint32, types Types, limits Limits) *Builder {
	b := &Builder{
		table: Table{Columns: unique(names), Rows: [][]json.RawMessage{}}, limits: limits, types: types, oids: oids, keyBytes: 3,
	}
	for _, name := range b.table.Columns {
		b.keyBytes += len(quote(name)) + 2
	}
	b.room = limits.Bytes - b.keyBytes
	return b
}

// Add takes the next row. A nil value is NULL.
func (b *Builder) Add(values [][]byte) {
	if b.table.Count < 0 || b.table.Count == b.limits.Rows {
		b.table.Count, b.table.Truncated = -1, true
		return
	}
	if b.table.Count++; b.full {
		return
	}
	// Cut a value that could never fit, so that the rows after it are still shown.
	const excerpt = 1000
	row, size := b.row(values, b.limits.Bytes, excerpt)
	for share := b.room / 2; size > b.room && len(b.table.Rows) == 0 && share > 0; share /= 2 {
		row, size = b.row(values, share, share)
	}
	if size > b.room {
		b.full, b.table.Truncated = true, true
		return
	}
	b.room -= size
	b.table.Rows = append(b.table.Rows, row)
}

// row encodes values. One of more than most bytes is cut to keep bytes.
func (b *Builder) row(values [][]byte, most, keep int) (row []json.RawMessage, size int) {
	row, size = make([]json.RawMessage, len(values)), b.keyBytes
	for i, value := range values {
		if len(value) > most {
			row[i], b.table.Truncated = quote(Cut(string(value), min(most, keep))), true
		} else {
			row[i] = b.types.encode(b.oids[i], value)
		}
		size += len(row[i])
	}
	return row, size
}

// Table returns what was added.
func (b *Builder) Table() *Table { return &b.table }

// Cut shortens text to about n bytes, and says so in what it returns.
func Cut(text string, n int) string {
	if len(text) <= n {
		return text
	}
	for n > 0 && !utf8.RuneStart(text[n]) {
		n--
	}
	return fmt.Sprintf("%s… [cut: %d bytes in all]", text[:n], len(text))
}

// unique renames the second "id" to "id_2", or the next name that is free.
func unique(names []string) []string {
	taken := map[string]bool{}
	for _, name := range names {
		taken[name] = true
	}
	out, seen := make([]string, len(names)), map[string]int{}
	for i, name := range names {
		out[i] = name
		if seen[name]++; seen[name] > 1 {
			for n := seen[name]; taken[out[i]]; n++ {
				out[i] = fmt.Sprintf("%s_%d", name, n)
			}
			taken[out[i]] = true
		}
	}
	return out
}

// Markdown renders the table for a person to read.
func (t *Table) Markdown() string {
	var b strings.Builder
	cell := strings.NewReplacer("|", `\|`, "\n", " ", "\r", " ")
	line := func(text func(i int) string) {
		for i := range t.Columns {
			b.WriteString("| " + cell.Replace(text(i)) + " ")
		}
		b.WriteString("|\n")
	}
	line(func(i int) string { return t.Columns[i] })
	line(func(int) string { return "---" })
	for _, row := range t.Rows {
		line(func(i int) string { return Text(row[i]) })
	}
	return strings.TrimSuffix(b.String(), "\n")
}
