package access

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/access/vocab"
	"pgtrial/internal/base/value"
	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
)

// plantAll writes a row for each marker and owner.
func (m *Markers) plantAll(ctx context.Context, markers []*spec.Marker) (obstacles []Obstacle) {
	m.specs = markers
	for _, marker := range markers {
		var owners []*Actor
		for _, name := range marker.Owners {
			if a := m.users.Actor(name); a != nil { // a missing user is an obstacle already
				owners = append(owners, a)
			}
		}
		if len(marker.Owners) == 0 {
			owners = []*Actor{nil}
		}
		for _, owner := range owners {
			obstacle := m.plant(ctx, marker, owner)
			for ; obstacle != nil && len(marker.Spare) > 0 && owner == owners[0]; marker.Spare = marker.Spare[1:] {
				delete(marker.Values, marker.Spare[0])
				obstacle = m.plant(ctx, marker, owner)
			}
			if obstacle != nil {
				obstacles = append(obstacles, *obstacle)
				break
			}
		}
	}
	for _, row := range m.Rows {
		m.fireHistoryTriggers(ctx, row)
	}
	return obstacles
}

// finish refreshes materialized views, as a schedule would, and drops the marker rows that the project's code removed.
func (m *Markers) finish(ctx context.Context) (obstacles []Obstacle) {
	for _, r := range m.schema.Relations {
		if r.Kind == "m" && r.Own {
			_ = m.db.try(ctx, nil, "refresh materialized view "+r.SQL()) // one that fails holds nothing new
		}
	}
	for _, row := range m.reload(ctx) {
		obstacles = append(obstacles, *row.refused("%s was written, and then removed by the project's own code", row.about(nil)))
		m.Rows = slices.DeleteFunc(m.Rows, func(r *Row) bool { return r == row })
		m.byTable[row.table] = slices.DeleteFunc(m.byTable[row.table], func(r *Row) bool { return r == row })
	}
	for table, rows := range m.byTable {
		m.known[table] = slices.Clone(rows)
	}
	return obstacles
}

// reload reads the marker rows again, and returns those that are gone.
func (m *Markers) reload(ctx context.Context) (gone []*Row) {
	for _, table := range m.schema.Relations {
		var queries []string
		for _, row := range m.byTable[table] {
			queries = append(queries, fmt.Sprintf("(select to_jsonb(t.*) from %s t where %s limit 1)", table.SQL(), row.where()))
		}
		var now []object
		if queries != nil {
			m.db.must(ctx, &now, m.db.pastRLS("select to_json(array["+strings.Join(queries, ", ")+"])"))
		}
		for i, stored := range now {
			if row := m.byTable[table][i]; stored == nil {
				gone = append(gone, row)
			} else {
				row.refresh(stored)
				row.planted = row.shown
			}
		}
	}
	return gone
}

// refused returns the obstacle of a row that could not be written.
func (r *Row) refused(format string, args ...any) *Obstacle {
	return &Obstacle{Cause: RowRefused, Marker: r.Marker, Exhibit: record.Exhibit{Says: fmt.Sprintf(format, args...)}}
}

func (m *Markers) plant(ctx context.Context, marker *spec.Marker, owner *Actor) *Obstacle {
	r := m.schema.Find(marker.Table)
	row := &Row{Marker: marker, Owner: owner, Relation: r, index: m.next(), markers: m}
	if r == nil {
		return row.refused("there is no table %s", marker.Table)
	}
	if m.adopt(ctx, row) {
		return nil
	}
	given, links, tokens, err := m.expand(row)
	if err != nil {
		obstacle := row.refused("%s cannot be written: %v", row.about(nil), err)
		if errors.Is(err, errMissingParent) {
			obstacle.Cause = MissingParent
		}
		return obstacle
	}
	m.advanceSequences(ctx, r)
	wanted := slices.Collect(maps.Keys(marker.Values))
	d := &draft{relation: r, owner: owner, given: given, wanted: slices.Concat(wanted, m.optional(r))}
	written, refusal := m.insert(ctx, d)
	if refusal != nil && len(d.wanted) > len(wanted) {
		written, refusal = m.insert(ctx, &draft{relation: r, owner: owner, given: given, wanted: wanted})
	}
	if refusal != nil && owner != nil && m.users.options.Derived { // a trigger may let only the server, or an admin, write it
		if again, refused := m.insert(ctx, &draft{
			relation: r, owner: owner, unsigned: true, given: given, wanted: wanted,
		}); refused == nil {
			written, refusal = again, nil
		}
	}
	withInsert := func(o *Obstacle, response string) *Obstacle {
		o.Persona, o.Request, o.Response = "postgres", "insert into "+r.Short()+" "+value.Text(written.sent), response
		return o
	}
	if refusal != nil {
		obstacle := row.refused("%s cannot be written, even past RLS: %s", row.about(nil), table.Cut(refusal.Message, 300))
		return withInsert(obstacle, refusal.Code+" "+table.Cut(refusal.Message+" "+refusal.Detail, 600))
	}
	row.insertion, row.links = *written, links
	row.tokens = append(row.tokens, tokens...)
	found := row.findStored()
	other := find(m.byTable[row.table], func(o *Row) bool { return len(row.table.Key) > 0 && o.where() == row.where() })
	// A trigger that drops the row may update another table's marker row, which findStored then takes for this one.
	if !found || other != nil && r.Table() && row.table != r {
		return withInsert(row.refused("%s was accepted, and no table holds it", row.about(nil)), "")
	}
	if other != nil {
		obstacle := row.refused("%s cannot hold both %s and %s: a unique constraint makes them one row",
			r.Short(), other.Marker.Name, marker.Name)
		obstacle.Stored = value.Text(row.stored)
		return obstacle
	}
	row.learnDefaults()
	m.Rows, m.byTable[row.table] = append(m.Rows, row), append(m.byTable[row.table], row)
	return nil
}

// optional returns the columns of r that Options.FillOptional fills.
func (m *Markers) optional(r *layout.Relation) (names []string) {
	if !m.users.options.FillOptional || !r.Own {
		return nil
	}
	tested := m.tested()
	for _, c := range r.Columns {
		key, _ := r.Reference(c.Name)
		holdsWords := c.Type.Category == "S" || c.Type.Name == "json" || c.Type.Name == "jsonb"
		fits := holdsWords && (!c.Default || c.Type.Category != "S") || !c.Default && (c.Type.Category == "N" || c.Type.Name == "date")
		if fits && key == nil && !tested[place{r, c.Name}] && !m.schema.NamesUser(r, c) && !vocab.Ended(c.Name, "2001-01-01") {
			names = append(names, c.Name)
		}
	}
	return names
}

// learnDefaults updates r's links and tokens from the values that defaults and triggers gave it.
func (r *Row) learnDefaults() {
	for _, c := range r.Relation.Columns {
		switch text := value.Text(r.shown[c.Name]); {
		case r.linked(c.Name):
		case r.Owner != nil && text == r.Owner.ID:
			r.links = append(r.links, link{column: c.Name, value: text, user: r.Owner, implicit: true})
		case slices.Contains(r.table.Key, c.Name) && isGeneratedID(r.table, c.Name, text):
			r.tokens = append(r.tokens, text)
		}
	}
	for i, k := range r.links { // a folder belongs to a user only if a policy says so
		r.links[i].implicit = k.implicit || k.within && r.Relation.Schema == "storage"
	}
	// A trigger may have replaced a value that was sent.
	stored := strings.ToLower(value.Text(r.stored))
	r.tokens = slices.DeleteFunc(r.tokens, func(token string) bool { return !strings.Contains(stored, token) })
}

// leastSerial is the lowest id that a sequence gives after advanceSequences.
const leastSerial = 100_000_000

// advanceSequences moves r's sequences far ahead, so that a serial id is as recognizable as a UUID.
func (m *Markers) advanceSequences(ctx context.Context, r *layout.Relation) {
	const sql = "select pg_catalog.setval(%s, greatest(last_value, %d) + %d) from %s where last_value < 2000000000"
	for _, c := range r.Columns {
		if c.Sequence != "" {
			floor, step := leastSerial+rand.N(8*leastSerial), 1000+rand.N(100_000)
			// If the project refuses, its ids are only harder to recognize.
			_ = m.db.try(ctx, nil, fmt.Sprintf(sql, literal(c.Sequence), floor, step, c.Sequence))
		}
	}
}

// isGeneratedID reports whether a key's value came from the column's default, and is unlikely to occur by chance.
func isGeneratedID(r *layout.Relation, column, text string) bool {
	c := r.Column(column)
	if key, _ := r.Reference(column); key != nil || c == nil || !c.Default {
		return false
	}
	return c.Type.Name == "uuid" || c.Type.Category != "D" && len(text) >= len(fmt.Sprint(leastSerial)) && text == strings.ToLower(text)
}

// findStored sets r's table and stored row. Of the rows that the insert wrote, it takes the one most like what was sent.
func (r *Row) findStored() bool {
	if r.shown == nil {
		r.shown = maps.Clone(r.sent)
	}
	best := 0
	for _, table := range slices.SortedFunc(maps.Keys(r.wrote), func(a, b *layout.Relation) int { return int(a.OID) - int(b.OID) }) {
		for _, stored := range r.wrote[table] {
			likeness := 0
			for _, value := range stored {
				for _, shown := range r.shown {
					if shown != nil && reflect.DeepEqual(value, shown) {
						likeness++
					}
				}
			}
			if table == r.Relation {
				likeness += 1 << 20
			}
			if likeness > best {
				best, r.table, r.stored = likeness, table, stored
			}
		}
	}
	if best > 0 {
		r.refresh(r.stored)
	}
	return best > 0
}

// fireHistoryTriggers inserts, updates and deletes a twin of row, so that a trigger which keeps history has something
// to copy. The twin's tokens count as row's.
func (m *Markers) fireHistoryTriggers(ctx context.Context, row *Row) {
	r := row.Relation
	later := slices.ContainsFunc(r.Triggers, func(t layout.Trigger) bool { return t.Later })
	if len(row.samples) == 0 || len(r.Key) == 0 || !r.Own || !later {
		return
	}
	if fired := m.schema.Fired(r); !fired.Mentions("insert") && !fired.Mentions("execute") { // it copies nothing
		return
	}
	d, twin := &draft{relation: r, owner: row.Owner, given: m.like(row, 0), options: map[string][]option{}}, &insertion{}
	for column, place := range row.samples {
		d.options[column] = []option{{sample: place + 1}}
	}
	first := d.fill()
	if m.commit(ctx, d, twin, d.insertSQL(first.sent)) != nil || twin.shown == nil {
		return
	}
	key, second := pick(twin.shown, r.Key), d.fill()
	maps.Copy(second.sent, pick(key, slices.Collect(maps.Keys(second.sent))))
	// If either is refused, the twin stays as an ordinary row.
	_ = m.commit(ctx, d, twin, d.updateSQL(second.sent, key))
	_ = m.commit(ctx, d, twin, fmt.Sprintf("delete from %s t where %s%s", r.SQL(), where(key, true), returning))
	row.tokens = slices.Concat(row.tokens, first.tokens, second.tokens)
	for _, column := range r.Key {
		if text := value.Text(key[column]); isGeneratedID(r, column, text) {
			row.tokens = append(row.tokens, text)
		}
	}
}
