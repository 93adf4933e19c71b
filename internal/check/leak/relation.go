package leak

import (
	"context"
	_ "embed"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"

	"pgtrial/internal/base/value"
	"pgtrial/internal/world"
)

type relation struct {
	SQL, Name  string
	Table, RLS bool
	Columns    []column
}

type column struct {
	Name             string
	Key, Date, Bytes bool
	Nested           bool // it is read as JSON
	Dull             bool // its values are not indexed

	byVersion map[string][]byte // its values, if they are not in the database; see withContents
}

// place is a column of a relation.
type place struct{ relation, column string }

//go:embed relations.sql
var relationsSQL string

func relations(ctx context.Context, w *world.World, p *world.Persona) (found []relation, err error) {
	err = w.Catalog(ctx, p, &found, relationsSQL, value.Text(w.PlatformSchemas()))
	for i, r := range found {
		found[i].Columns = slices.DeleteFunc(r.Columns, func(c column) bool { return c.Dull && !c.Key })
		found[i] = withContents(w, found[i])
	}
	return slices.DeleteFunc(found, func(r relation) bool { return len(r.Columns) == 0 }), err
}

// longestValue is how many characters of one value are read.
const longestValue = 4_000_000

func isCut(cell []byte) bool {
	return len(cell) > longestValue && utf8.RuneCount(cell) > longestValue
}

// read gives each row of r, as p sees it, as the text of its columns. What is nested is JSON.
func (r relation) read(ctx context.Context, w *world.World, p *world.Persona, row func(values [][]byte) error) error {
	var columns []string
	for _, c := range r.Columns {
		name := pgx.Identifier{c.Name}.Sanitize()
		switch {
		case c.byVersion != nil:
			name = "version"
		case c.Nested:
			name = "pg_catalog.to_jsonb(" + name + ")"
		case c.Bytes: // bytes with an early zero are an image or the like, whose start is enough
			name = fmt.Sprintf(`pg_catalog.substr(%[1]s, 1, case when position('\x00' in pg_catalog.substr(%[1]s, `+
				`1, 8000)) > 0 then 64 else %d end)`,
				name, longestValue/2)
		}
		// substr, unlike left, unpacks no more of a compressed value than it returns.
		columns = append(columns, fmt.Sprintf("pg_catalog.substr(%s::text, 1, %d)", name, longestValue+1))
	}
	return w.Stream(ctx, p, "select "+strings.Join(columns, ", ")+" from "+r.SQL, nil, func(values [][]byte) error {
		if last := len(values) - 1; r.Columns[last].byVersion != nil {
			values = append(slices.Clip(values[:last]), r.Columns[last].byVersion[string(values[last])])
		}
		return row(values)
	})
}

// key describes the row by its primary key, such as "id = 7".
func (r relation) key(values [][]byte) string {
	var parts []string
	for i, c := range r.Columns {
		if c.Key {
			parts = append(parts, c.Name+" = "+string(values[i]))
		}
	}
	return strings.Join(parts, ", ")
}

// isID reports whether the column's numbers only tell rows apart.
func (c column) isID() bool { return c.Key || c.Name == "id" || strings.HasSuffix(c.Name, "_id") }

// each gives the values that a cell holds.
func (c column) each(cell []byte, do func(string)) {
	switch {
	case c.Dull || len(cell) == 0:
	case c.Nested:
		leaves(string(cell), do)
	default:
		contents(string(cell), do)
	}
}

// contents gives a cell's text. If that is JSON, or bytea that holds text, it gives the values inside too.
func contents(text string, each func(string)) {
	if digits, ok := strings.CutPrefix(text, `\x`); ok {
		if raw, err := hex.DecodeString(digits); err == nil {
			if each(text[:min(len(text), maxLetters+1)]); readable(raw) {
				each(string(raw))
			}
			return
		}
	}
	if each(text); (strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")) && json.Valid([]byte(text)) {
		leaves(text, each)
	}
}

// leaves gives each string and number in a JSON value, and each key that is an email.
func leaves(text string, each func(string)) {
	for leaf, kind := range value.Leaves(text) {
		if kind != value.Key || strings.Contains(leaf, "@") {
			each(leaf)
		}
	}
}
