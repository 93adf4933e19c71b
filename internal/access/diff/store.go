package diff

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/access"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/sample"
	"pgtrial/internal/base/quote"
	"pgtrial/internal/base/value"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
)

// row is a row as to_jsonb gives it. Its numbers are json.Number.
type row = map[string]any

// tables holds rows by the IDs of their tables.
type tables map[string][]row

// store reads and writes the rows of one world, past RLS and without its triggers and foreign keys.
// Like the engine, it keeps the first failure that is not the project's doing.
type store struct {
	*world.World
	api     project.API
	catalog *catalog
	epoch   string // from before anything was stored, besides what the project came with
	err     error

	session *world.Session
	role    string
}

// openStore starts a world. The caller closes the store.
func openStore(ctx context.Context, w *world.World, api project.API) (*store, error) {
	s := &store{World: w, api: api}
	if s.role, s.err = w.Overseer(ctx); s.err == nil {
		s.session, s.err = w.Session(ctx, map[string]string{
			"search_path": "public, extensions", "statement_timeout": "0", "idle_session_timeout": "0", "timezone": "UTC",
			"standard_conforming_strings": "on", "default_transaction_read_only": "off",
		})
	}
	if s.epoch = s.now(ctx); s.reread(ctx) != nil {
		s.close()
		return nil, s.err
	}
	return s, nil
}

func (s *store) close() {
	if s.session != nil {
		s.session.End()
	}
	_ = s.Close() // the world was only a copy
}

// reread reads the catalog again, and returns the store's failure.
func (s *store) reread(ctx context.Context) error {
	if s.err == nil {
		s.catalog, s.err = readCatalog(ctx, s.World, s.api)
	}
	return s.err
}

// layout returns nil after a failure.
func (s *store) layout(ctx context.Context) (l *layout.Layout) {
	if s.err == nil {
		l, s.err = layout.Read(ctx, world.Neutral{World: s.World}, s.api, nil)
	}
	return l
}

// asOwner runs sql as postgres, and reports whether the project took it. It decodes the last statement's one JSON value.
func (s *store) asOwner(ctx context.Context, into any, sql string) bool {
	err := s.exec(ctx, into, sql)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || strings.HasPrefix(refusal.Code, "53") {
		s.err = err
	}
	return err == nil
}

func (s *store) exec(ctx context.Context, into any, sql string) error {
	if s.err != nil {
		return s.err
	}
	results, err := s.session.PgConn().Exec(ctx, sql).ReadAll()
	if err != nil || into == nil {
		return err
	}
	if rows := results[len(results)-1].Rows; len(rows) > 0 && rows[0][0] != nil {
		decoder := json.NewDecoder(bytes.NewReader(rows[0][0]))
		decoder.UseNumber()
		return decoder.Decode(into)
	}
	return nil
}

func (s *store) unchecked(sql string) string {
	return "set local role " + s.role + "; set local session_replication_role = replica; " + sql
}

// must runs SQL that the project cannot refuse.
func (s *store) must(ctx context.Context, into any, sql string) {
	s.err = s.exec(ctx, into, s.unchecked(sql))
}

// now returns an epoch: rows that are written later can be told from the others.
func (s *store) now(ctx context.Context) (epoch string) {
	s.must(ctx, &epoch, "select to_json(pg_current_xact_id()::xid::text)")
	return epoch
}

// since is a condition for the rows that were written after an epoch.
func since(epoch string) string { return "age(t.xmin) < age(" + quote.SQL(epoch) + "::xid)" }

// eachTable decodes an object that has a query's value for each table. The query calls the table t.
func (s *store) eachTable(ctx context.Context, into any, of []*object, selected, condition string) {
	queries := []string{"select '', null::json where false"}
	for _, o := range of {
		queries = append(queries,
			fmt.Sprintf("select %s, %s from %s t where %s", quote.SQL(o.ID), selected, o.only(), condition))
	}
	s.must(ctx, into, "select json_object_agg(id, held) from ("+strings.Join(queries, " union all ")+") every_table (id, held)")
}

// read returns the rows that meet a condition.
func (s *store) read(ctx context.Context, of []*object, condition string) tables {
	all := tables{}
	s.eachTable(ctx, &all, of, "json_agg(to_jsonb(t.*))", condition)
	return all
}

// digest adds the rows of each table to the catalog, as a part of it.
func (s *store) digest(ctx context.Context) {
	var sums map[string]string
	s.eachTable(ctx, &sums, s.catalog.userData(), "to_json(sum(hashtextextended(t.*::text, 0))::text)", "true")
	for id, sum := range sums {
		s.catalog.byID[id].Parts = append(s.catalog.byID[id].Parts, part{Kind: rowsPart, Text: sum})
	}
}

// insertSQL writes rows, which all have the columns of the first. With replace, they take the place of those with their keys.
func insertSQL(o *object, rows []row, replace bool) string {
	var columns, typed, keys []string
	for _, c := range o.Columns {
		if _, given := rows[0][c.Name]; given && !c.Generated {
			name := pgx.Identifier{c.Name}.Sanitize()
			if columns, typed = append(columns, name), append(typed, name+" "+c.SQL); slices.Contains(o.Key, c.Name) {
				keys = append(keys, name)
			}
		}
	}
	from := fmt.Sprintf("jsonb_to_recordset(%s) as v (%s)", quote.SQL(value.Text(rows)), strings.Join(typed, ", "))
	sql := fmt.Sprintf("insert into %s as t (%s) overriding system value select * from %s", o.sql(), strings.Join(columns, ", "),
		from)
	if replace && len(keys) > 0 && len(keys) == len(o.Key) {
		return fmt.Sprintf("delete from %s where (%s) in (select %[2]s from %s); %s", o.only(), strings.Join(keys, ", "), from, sql)
	}
	return sql
}

// updateSQL sets columns of the rows that meet a condition.
func updateSQL(o *object, values row, condition string) string {
	var columns, typed []string
	for _, c := range o.Columns {
		if _, given := values[c.Name]; given {
			name := pgx.Identifier{c.Name}.Sanitize()
			columns, typed = append(columns, name), append(typed, name+" "+c.SQL)
		}
	}
	return fmt.Sprintf("update %s t set (%s) = (select * from jsonb_to_record(%s) as v (%s)) where %s",
		o.only(), strings.Join(columns, ", "), quote.SQL(value.Text(values)), strings.Join(typed, ", "), condition)
}

// having is a condition for the rows that have the values of r in some columns.
func having(r row, columns []string) string {
	key := row{}
	for _, name := range columns {
		key[name] = r[name]
	}
	return "to_jsonb(t.*) @> " + quote.SQL(value.Text(key))
}

// fitter returns other values to try for a row that its table refuses. It may be nil.
type fitter func(table string) row

// refit is a row of another world that was stored with other values, as that world names them.
type refit struct {
	table       string
	row, values row
}

// receive stores rows of another world, whose objects have the names n here. A row that does not fit is given the values that
// it lacks, and then other labels, and is left out if it still does not fit. So is one whose key is taken, unless replace is set.
func (s *store) receive(ctx context.Context, rows tables, n *names, replace bool, fit fitter) (refits []refit) {
	var l *layout.Layout
	for _, id := range slices.Sorted(maps.Keys(rows)) {
		o := s.catalog.byID[n.objects[id]]
		if o == nil || len(rows[id]) == 0 || len(n.columns[id]) == 0 || o.Kind != "r" && o.Kind != "p" {
			continue
		}
		var renamed []row
		for _, r := range rows[id] {
			renamed = append(renamed, n.values(id, nil, r))
		}
		if len(n.labels) == 0 && s.asOwner(ctx, nil, s.unchecked(insertSQL(o, renamed, replace))) {
			continue
		}
		if l == nil {
			if l = s.layout(ctx); l == nil {
				return nil
			}
		}
		for _, r := range rows[id] {
			given := n.values(id, l.Find(o.ID), r)
			stored := first(fitted(l.Find(o.ID), given, fit), func(values row) bool {
				return s.asOwner(ctx, nil, s.unchecked(insertSQL(o, []row{values}, replace)))
			})
			changed := row{}
			for name, now := range n.columns[id] {
				if stored[now] != nil && !same(stored[now], given[now]) {
					changed[name] = stored[now]
				}
			}
			if len(changed) > 0 {
				refits = append(refits, refit{id, r, changed})
			}
		}
	}
	for _, o := range s.catalog.Objects {
		if o.Populated {
			s.asOwner(ctx, nil, "refresh materialized view "+o.sql()) // one that fails holds nothing new
		}
	}
	return refits
}

// fitted returns versions of a row to try, the most faithful first.
func fitted(table *layout.Relation, r row, fit fitter) (versions []row) {
	if table == nil {
		return []row{r}
	}
	const mostSamples = 4
	for i := range mostSamples {
		values := maps.Clone(r)
		if i > 0 && fit != nil {
			maps.Copy(values, fit(table.String()))
		}
		for _, c := range table.Columns {
			samples, labels := sample.For(c), access.Labels(c)
			key, _ := table.Reference(c.Name)
			text, isText := values[c.Name].(string)
			switch {
			case values[c.Name] == nil && c.NotNull && c.Default:
				delete(values, c.Name)
			case i > 0 && isText && labels != nil && !slices.Contains(labels, text):
				values[c.Name] = labels[0]
			case values[c.Name] == nil && c.Required(),
				i > 1 && c.Checks != nil && labels == nil && key == nil && !slices.Contains(table.Key, c.Name):
				values[c.Name] = samples[min(i, len(samples)-1)].JSON
			}
		}
		versions = append(versions, values)
	}
	return versions
}

// followSequences moves each sequence at least as far as the one of its name in another world.
func (s *store) followSequences(ctx context.Context, other *store) {
	var sql []string
	shared := func(name string) bool { return slices.Contains(other.catalog.Sequences, name) }
	for _, name := range filter(s.catalog.Sequences, shared) {
		var last json.Number
		if other.must(ctx, &last, "select to_json(last_value) from "+name+" where is_called"); last != "" {
			sql = append(sql, fmt.Sprintf("select setval(%s, %s) from %s where last_value <= %[2]s", quote.SQL(name), last, name))
		}
	}
	for _, statement := range sql {
		s.asOwner(ctx, nil, s.unchecked(statement)) // one that has less room stays where it is
	}
}

// pairRows finds the rows of b that the rows of a have become, and returns their places. a must have b's names for its columns.
// It goes by the key, and then by a long value that no other row has, or by all the values that do not differ between two loads.
func pairRows(a, b []row, key []string) map[int]int {
	pairs, taken := map[int]int{}, map[int]bool{}
	by := func(signature func(row) string) {
		places := map[string][]int{}
		for j, r := range b {
			if !taken[j] {
				places[signature(r)] = append(places[signature(r)], j)
			}
		}
		for i, r := range a {
			if _, paired := pairs[i]; paired {
				continue
			}
			if text := signature(r); text != "" && len(places[text]) > 0 {
				pairs[i], taken[places[text][0]], places[text] = places[text][0], true, places[text][1:]
			}
		}
	}
	of := func(columns []string, read func(string) string) func(row) string {
		return func(r row) (text string) {
			for _, name := range columns {
				text += read(value.Text(r[name])) + "\x00"
			}
			return text
		}
	}
	if len(a) == 0 || len(b) == 0 {
		return pairs
	}
	whole := func(text string) string { return text }
	common := filter(slices.Sorted(maps.Keys(a[0])), func(name string) bool { _, ok := b[0][name]; return ok })
	keyed := len(key) > 0 && !slices.ContainsFunc(key, func(name string) bool { return !slices.Contains(common, name) })
	if keyed {
		by(of(key, whole))
	}
	if keyed && len(pairs) > 0 && len(taken) == len(b) {
		return pairs
	}
	by(of(common, whole))
	for _, name := range common {
		seen := map[string]int{}
		for _, r := range a {
			seen[value.Text(r[name])]++
		}
		by(func(r row) string {
			if text, _ := r[name].(string); len(text) >= shortestWord && seen[text] == 1 && !moment.MatchString(text) {
				return text
			}
			return ""
		})
	}
	by(of(filter(common, func(name string) bool { return !slices.Contains(key, name) || len(key) > 1 }), func(text string) string {
		return generated.ReplaceAllString(text, "")
	}))
	return pairs
}
