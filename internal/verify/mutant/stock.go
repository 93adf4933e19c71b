package mutant

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"pgtrial/internal/access"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
)

// stock is a relation, and a sample of its rows.
type stock struct {
	*layout.Relation
	rows   []*row
	count  int // of a table's rows
	seeded int // of those, how many the solution left
}

type row struct {
	values map[string]string // as text, less the nulls
	marker *access.Row       // nil unless it is one
}

const (
	mostSampled = 20   // of a table's new rows, and as many of its old
	large       = 2000 // rows, past which a table is read only as far as its sample
)

func (g *gauge) takeStock(ctx context.Context, r *layout.Relation) *stock {
	s := &stock{Relation: r}
	if !r.Table() { // a view may show each caller rows of their own
		for _, a := range g.actors {
			if results, refusal := g.exec(ctx, fmt.Sprintf("rollback to attempt; %s; select %s from %s limit 2", a.Become(), s.texts(), r.SQL())); refusal == nil {
				s.add(g, results[len(results)-1].Rows)
			}
		}
		return s
	}
	isNew := fmt.Sprintf("age(xmin) < age(%s::xid)", literal(g.epoch))
	read := func(format string, args ...any) [][][]byte {
		return g.must(ctx, "rollback to attempt; "+g.Overseeing(fmt.Sprintf(format, args...)))
	}
	for _, counts := range read("select count(*), count(*) filter (where not %s) from %s", isNew, r.SQL()) {
		s.count, _ = strconv.Atoi(string(counts[0]))
		s.seeded, _ = strconv.Atoi(string(counts[1]))
	}
	s.add(g, read("select %s from %s where %s limit %d", s.texts(), r.SQL(), isNew, mostSampled))
	for _, offset := range []int{0, max(0, s.seeded-mostSampled/2)} {
		s.add(g, read("select %s from %s where not %s limit %d offset %d", s.texts(), r.SQL(), isNew, mostSampled/2, offset))
	}
	return s
}

func (s *stock) texts() string {
	var texts []string
	for _, c := range s.Columns {
		texts = append(texts, quote(c.Name)+"::text")
	}
	return strings.Join(texts, ", ")
}

func (s *stock) add(g *gauge, found [][][]byte) {
	for _, values := range found {
		r := &row{values: map[string]string{}}
		for i, c := range s.Columns {
			if values[i] != nil {
				r.values[c.Name] = string(values[i])
			}
		}
		if i := slices.IndexFunc(g.Rows, func(m *access.Row) bool { return m.Relation == s.Relation && s.is(r, m) }); i >= 0 {
			r.marker = g.Rows[i]
		}
		if !slices.ContainsFunc(s.rows, func(other *row) bool { return s.where(other, nil) == s.where(r, nil) }) {
			s.rows = append(s.rows, r)
		}
	}
}

// is compares a row with a marker by its key, or lacking one by its ids and words.
func (s *stock) is(r *row, m *access.Row) bool {
	return !slices.ContainsFunc(s.Columns, func(c *layout.Column) bool {
		telling := slices.Contains(s.Key, c.Name) || len(s.Key) == 0
		// JSON writes a time otherwise than SQL does.
		plain := c.Type.Name == "uuid" || c.Type.Name == "date" || slices.Contains([]string{"S", "N", "E"}, c.Type.Category)
		return telling && plain && m.Shown()[c.Name] != nil && spec.String(m.Shown()[c.Name]) != r.values[c.Name]
	})
}

// where picks a row out, by the columns that a can read if a is not nil.
func (s *stock) where(r *row, a *access.Actor) string {
	var readable []string
	if a != nil {
		readable = s.Grants[a.Role()].Select
	}
	unreadable := func(name string) bool { return len(readable) > 0 && !slices.Contains(readable, name) }
	var tests []string
	if len(s.Key) > 0 && !slices.ContainsFunc(s.Key, unreadable) {
		for _, name := range s.Key {
			tests = append(tests, quote(name)+" = "+literal(r.values[name]))
		}
		return "(" + strings.Join(tests, " and ") + ")"
	}
	for _, c := range s.Columns {
		if !unreadable(c.Name) {
			tests = append(tests, holds(r.values, c.Name))
		}
	}
	return "(" + strings.Join(tests, " and ") + ")"
}

// among gives a filter for rows, and an expression for the index of each.
func (s *stock) among(rows []*row, a *access.Actor) (filter, index string) {
	tests, index := []string{"false"}, "case when false then -1"
	for i, r := range rows {
		tests = append(tests, s.where(r, a))
		index += fmt.Sprintf(" when %s then %d", tests[i+1], i)
	}
	return strings.Join(tests, " or "), index + " else -1 end"
}

func holds(values map[string]string, column string) string {
	if value, ok := values[column]; ok {
		return quote(column) + "::text = " + literal(value)
	}
	return quote(column) + " is null"
}

func quote(name string) string { return pgx.Identifier{name}.Sanitize() }

func quoteAll(names []string) string {
	var quoted []string
	for _, name := range names {
		quoted = append(quoted, quote(name))
	}
	return strings.Join(quoted, ", ")
}

// literal relies on standard_conforming_strings, which the gauge's session sets.
func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
