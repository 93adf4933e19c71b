package access

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
)

// Plant writes the markers' rows. Each marker must come after those that it refers to.
// One that the project does not take is added to Unfit.
func (l *Lab) Plant(ctx context.Context, markers []*spec.Marker) {
	l.markers = markers
	for _, m := range markers {
		owners := []*Actor{nil}
		if len(m.Owners) > 0 {
			owners = owners[:0]
			for _, name := range m.Owners {
				if a := l.Actor(name); a != nil { // if not, that is already an obstacle
					owners = append(owners, a)
				}
			}
		}
		for _, owner := range owners {
			obstacle := l.plant(ctx, m, owner)
			for ; obstacle != nil && len(m.Spare) > 0 && owner == owners[0]; m.Spare = m.Spare[1:] {
				delete(m.Values, m.Spare[0])
				obstacle = l.plant(ctx, m, owner)
			}
			if obstacle != nil {
				l.Unfit = append(l.Unfit, Obstacle{Marker: m, Follows: strings.HasSuffix(obstacle.Says, errUnmade.Error()), Exhibit: *obstacle})
				break
			}
		}
	}
	for _, row := range l.Rows {
		l.live(ctx, row)
	}
	l.befall(ctx)
	// On Supabase a schedule would. One that cannot be refreshed holds nothing new.
	for _, r := range l.Layout.Relations {
		if r.Kind == "m" && r.Own {
			_ = l.refusal(query(ctx, l.db.PgConn(), nil, "refresh materialized view "+r.SQL()))
		}
	}
	for _, row := range l.settle(ctx) {
		l.Unfit = append(l.Unfit, Obstacle{Marker: row.Marker, Exhibit: record.Exhibit{Says: row.about(nil) + " was written, and then removed by the project's own code"}})
		l.Rows = slices.DeleteFunc(l.Rows, func(r *Row) bool { return r == row })
		l.stored[row.home] = slices.DeleteFunc(l.stored[row.home], func(r *Row) bool { return r == row })
	}
}

func (l *Lab) plant(ctx context.Context, m *spec.Marker, owner *Actor) *record.Exhibit {
	r := l.Layout.Find(m.Table)
	if r == nil {
		return &record.Exhibit{Says: "there is no table " + m.Table}
	}
	row := &Row{Marker: m, Owner: owner, Relation: r}
	given, links, tokens, err := l.values(m, r, owner)
	if err != nil {
		return &record.Exhibit{Says: fmt.Sprintf("%s cannot be written: %v", row.about(nil), err)}
	}
	l.scatter(ctx, r)
	d := &draft{relation: r, owner: owner, given: given, wanted: slices.Collect(maps.Keys(m.Values))}
	written, refusal := l.insert(ctx, d)
	if refusal != nil {
		return &record.Exhibit{
			Says:    fmt.Sprintf("%s cannot be written, even past RLS: %s", row.about(nil), table.Cut(refusal.Message, 300)),
			Persona: "postgres", Request: "insert into " + r.Short() + " " + spec.String(written.sent), Response: refusal.Code + " " + table.Cut(refusal.Message+" "+refusal.Detail, 600),
		}
	}
	row.made, row.links = *written, links
	if row.tokens = append(row.tokens, tokens...); !row.findHome() {
		return &record.Exhibit{Says: row.about(nil) + " was accepted, and no table holds it", Persona: "postgres", Request: "insert into " + r.Short() + " " + spec.String(written.sent)}
	}
	for _, other := range l.stored[row.home] {
		if len(row.home.Key) > 0 && other.where() == row.where() {
			return &record.Exhibit{Says: fmt.Sprintf("%s cannot hold both %s and %s: a unique constraint makes them one row", r.Short(), other.Marker.Name, m.Name), Stored: spec.String(row.stored)}
		}
	}
	for _, c := range r.Columns {
		text := spec.String(row.shown[c.Name])
		linked := slices.ContainsFunc(row.links, func(k link) bool { return k.column == c.Name })
		switch {
		case linked:
		case owner != nil && text == owner.ID:
			row.links = append(row.links, link{column: c.Name, value: text, user: owner, implicit: true})
		case slices.Contains(row.home.Key, c.Name) && l.unusual(row.home, c.Name, text):
			row.tokens = append(row.tokens, text)
		}
	}
	for i, k := range row.links { // a folder is someone's only as far as a policy makes it so
		row.links[i].implicit = k.implicit || k.within && r.Schema == "storage"
	}
	// A trigger may have replaced what was sent.
	stored := strings.ToLower(spec.String(row.stored))
	row.tokens = slices.DeleteFunc(row.tokens, func(token string) bool { return !strings.Contains(stored, token) })
	l.Rows, l.stored[row.home] = append(l.Rows, row), append(l.stored[row.home], row)
	return nil
}

// leastScattered is the least id that scatter leads to.
const leastScattered = 100_000_000

// scatter moves r's sequences far on, so that a serial id is as easy to know again as a UUID.
func (l *Lab) scatter(ctx context.Context, r *layout.Relation) {
	for _, c := range r.Columns {
		if c.Sequence != "" {
			// A project that keeps the right to itself only has plainer ids.
			_ = l.refusal(query(ctx, l.db.PgConn(), nil, fmt.Sprintf("select pg_catalog.setval(%s, greatest(last_value, %d) + %d) from %s where last_value < 2000000000",
				literal(c.Sequence), leastScattered+rand.N(8*leastScattered), 1000+rand.N(100_000), c.Sequence)))
		}
	}
}

// unusual reports whether a key's value was made for this row, and is unlikely to occur by chance.
func (l *Lab) unusual(home *layout.Relation, column, text string) bool {
	c := home.Column(column)
	if key, _ := home.Reference(column); key != nil || c == nil || !c.Default {
		return false
	}
	return c.Type.Name == "uuid" || c.Type.Category != "D" && len(text) >= len(fmt.Sprint(leastScattered)) && text == strings.ToLower(text)
}

// findHome finds the stored row among those that were written: the one most like what was sent.
func (r *Row) findHome() bool {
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
				best, r.home, r.stored = likeness, table, stored
			}
		}
	}
	if best > 0 {
		r.refresh(r.stored)
	}
	return best > 0
}

// live takes a twin of row through a change and a deletion, so that a trigger which
// keeps history has something to copy. The twin's values count as row's.
func (l *Lab) live(ctx context.Context, row *Row) {
	r := row.Relation
	if len(row.samples) == 0 || len(r.Key) == 0 || !r.Own || !slices.ContainsFunc(r.Triggers, func(t layout.Trigger) bool { return t.Later }) {
		return
	}
	// A trigger that only stamps the row copies it nowhere.
	if fired := l.Layout.Fired(r); !fired.Mentions("insert") && !fired.Mentions("execute") {
		return
	}
	d, twin := &draft{relation: r, owner: row.Owner, options: map[string][]option{}, chosen: map[string]int{}}, &made{}
	d.given = l.another(row, 0)
	for column, place := range row.samples {
		d.options[column] = []option{{sample: place + 1}}
	}
	first := d.fill()
	if l.store(ctx, d, twin, d.insertSQL(first.sent)) != nil || twin.shown == nil {
		return
	}
	key, second := pick(twin.shown, r.Key), d.fill()
	maps.Copy(second.sent, pick(key, slices.Collect(maps.Keys(second.sent))))
	// Either may be refused, and the twin is then one more row.
	_ = l.store(ctx, d, twin, d.updateSQL(second.sent, key))
	_ = l.store(ctx, d, twin, fmt.Sprintf("delete from %s t where %s%s", r.SQL(), where(key, true), returning))
	row.tokens = slices.Concat(row.tokens, first.tokens, second.tokens)
	for _, column := range r.Key {
		if text := spec.String(key[column]); l.unusual(r, column, text) {
			row.tokens = append(row.tokens, text)
		}
	}
}
