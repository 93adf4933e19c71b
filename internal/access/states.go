package access

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/access/vocab"
	"pgtrial/internal/base/value"
)

// states returns the states that the project's code can tell apart: each test of a row taken both ways, the tests of one
// piece of code taken together, and more rows where code counts them. vary says which columns may be set.
func (e *Engine) states(vary func(*Row, string) bool) (states []*State) {
	const mostPerRow = 24
	kinds := map[string]bool{}
	for _, table := range e.Layout.Relations {
		for _, row := range e.Known(table) {
			if row.Marker == nil && (row.Seeded || row.Owner == nil || !table.Own) || kinds[e.kind(row)] {
				continue
			}
			changes := e.variations(row, func(column string) bool { return !row.isLink(column) && vary(row, column) })
			for _, values := range head(changes, mostPerRow) {
				states = append(states, &State{Row: row, Values: values})
			}
			if n := e.crowd(table); n > 0 && row.Marker != nil && vary(row, "") {
				states = append(states, &State{Row: row, Copies: n})
			}
			if row.Marker != nil {
				states = append(states, e.absences(row, func(r *Row) bool { return vary(r, "") })...)
			}
			kinds[e.kind(row)] = len(changes) > 0 || vary(row, "")
		}
	}
	return states
}

// isLink reports whether a column says which row this is, or whose.
func (r *Row) isLink(column string) bool {
	key, _ := r.table.Reference(column)
	whole := slices.ContainsFunc(r.links, func(k link) bool { return k.column == column && !k.within })
	lookup := key != nil && r.table.Column(column).Type.Category == "S" && key.Target.Own // such as a table of statuses
	return whole || key != nil && !lookup || column == "bucket_id" || r.table.Column(column).Fixed ||
		slices.Contains(r.table.Key, column) ||
		r.markers.schema.NamesUser(r.table, r.table.Column(column))
}

// variations returns changes to the columns of row that are free.
func (e *Engine) variations(row *Row, free func(column string) bool) (changes []object) {
	table := row.table
	sides := func(t logic.Test) (yes, no []any) {
		c := table.Column(t.Left.Name)
		if t.Left.Relation != table || c == nil || !isState(t) || !free(c.Name) {
			return nil, nil
		}
		// A file stays in its owner's folder.
		keeps := func(val any) bool {
			return (val != nil || !c.NotNull) && !slices.ContainsFunc(row.links, func(k link) bool {
				return k.column == c.Name && !row.holds(object{c.Name: val}, k)
			})
		}
		yes, no = Sides(t, c, row.stored[c.Name])
		return filter(yes, keeps), filter(no, keeps)
	}
	for _, c := range table.Columns {
		tests := e.index.tests[place{table, c.Name}]
		for _, t := range tests {
			yes, no := sides(t)
			for _, val := range append(yes, no...) {
				changes = append(changes, object{c.Name: val})
			}
		}
		if free(c.Name) {
			changes = append(changes, e.coincidences(row, c)...)
		}
		if len(tests) > 0 && Labels(c) != nil && free(c.Name) {
			changes = append(changes, each(someValues(c), func(val any) object { return object{c.Name: val} })...)
		}
	}
	for _, facts := range e.units(table) {
		together := object{}
		for _, t := range facts.Tests {
			if yes, _ := sides(t); len(yes) > 0 && together[t.Left.Name] == nil {
				together[t.Left.Name] = yes[0]
			}
		}
		changes = append(changes, together)
	}
	for _, values := range changes {
		maps.DeleteFunc(values, func(column string, val any) bool { return reflect.DeepEqual(val, row.stored[column]) })
	}
	seen := map[string]bool{"{}": true}
	return filter(changes, func(values object) bool {
		text := value.Text(values)
		if len(values) == 1 && !slices.ContainsFunc(slices.Collect(maps.Keys(values)), func(c string) bool {
			return table.Column(c).Type.Category == "D"
		}) {
			text = blur(text)
		}
		defer func() { seen[text] = true }()
		return !seen[text]
	})
}

// coincidences gives a row the same text as another owner's row, where code joins rows by text that anyone can type.
func (e *Engine) coincidences(row *Row, c *layout.Column) (changes []object) {
	for _, t := range e.index.tests[place{row.table, c.Name}] {
		if t.Op != "=" || t.Right.Kind != logic.Column || c.Type.Category != "S" || !row.columnHasToken(c.Name) ||
			vocab.Handle(c.Name) || vocab.Secret(c.Name) {
			continue
		}
		if other := find(e.Markers.byTable[t.Right.Relation], func(other *Row) bool {
			return other.Owner != nil && other.Owner != row.Owner && other.columnHasToken(t.Right.Name) && !other.isLink(t.Right.Name)
		}); other != nil {
			changes = append(changes, object{c.Name: other.stored[t.Right.Name]})
		}
	}
	return changes
}

// units returns the pieces of code that read table, with each branch of a policy as one.
func (e *Engine) units(table *layout.Relation) (units []*logic.Facts) {
	for _, route := range append([]Route{{Relation: table}}, head(e.index.readers[place{relation: table}], 20)...) {
		r := route.Relation
		if r == nil {
			units = append(units, e.Program.Function(route.Function))
			continue
		}
		units = append(units, e.Program.View(r), e.Program.Triggers(r))
		for _, policy := range r.Policies {
			for _, branch := range e.Program.Branches(r, policy) {
				units = append(units, &branch.Facts)
			}
		}
	}
	return units
}

// crowd returns how many more rows of table might change what the project's code does, or 0 if it counts none.
func (e *Engine) crowd(table *layout.Relation) (n int) {
	const most = 32
	for _, facts := range e.units(table) {
		counts := slices.ContainsFunc(facts.Tests, func(t logic.Test) bool {
			return t.Left.Kind == logic.Count && (t.Left.Relation == table || t.Left.Relation == nil)
		})
		if !counts && (facts != e.Program.Triggers(table) || len(facts.Writes) == 0) {
			continue
		}
		n = max(n, 3)
		for _, t := range facts.Tests {
			if limit, err := strconv.Atoi(t.Right.Text); err == nil && limit < most && !t.Left.Length {
				n = max(n, limit+1)
			}
		}
	}
	return n
}

// enter puts the rows in a state until the last savepoint is undone. The project's triggers run, unless they refuse it.
func (e *Engine) enter(ctx context.Context, s *State) (ok bool) {
	tx, m := e.Client.tx, e.Markers
	var changes []Change
	write := func(owner *Actor, sql string) bool {
		written, refusal := tx.write(ctx, owner, new(object), sql)
		m.apply(m.recognize(written), nil)
		changes = append(changes, written...)
		return refusal == nil && len(written) > 0
	}
	switch row := s.Row; {
	case s.Use != nil:
		changes = e.useAsOwner(ctx, s.Use)
		ok = len(changes) > 0
	case s.Gone != nil:
		for _, extra := range s.Gone {
			ok = write(nil, removeSQL(extra)+" returning to_jsonb(t.*)") || ok
		}
	case s.Copies > 0:
		d := &draft{relation: row.table}
		for i := range s.Copies {
			// The same text again, for code that looks for what is popular, on one day after another, for a streak.
			again := merged(m.copyOf(row), pick(row.sent, slices.Collect(maps.Keys(row.samples))))
			for _, values := range []object{again, m.copyOf(row)} {
				for column := range values {
					if c := row.table.Column(column); c != nil && c.Type.Name == "date" {
						values[column] = time.Now().UTC().AddDate(0, 0, -1-i).Format(time.DateOnly)
					}
				}
				if write(row.Owner, d.insertSQL(values)) {
					break
				}
			}
			if ok = len(changes) > 0; !ok {
				break
			}
		}
	default:
		sql := (&draft{relation: row.table}).updateSQL(s.Values, row.tableKey())
		took := func() bool {
			return !slices.ContainsFunc(slices.Collect(maps.Keys(s.Values)), func(column string) bool {
				return !slices.ContainsFunc(changes, func(c Change) bool { return c.Row == row && slices.Contains(c.Columns(), column) })
			})
		}
		if ok = write(row.Owner, sql) && took() || write(nil, sql) && took(); !ok { // as time, or the server, could leave it
			tx.waiting = append(tx.waiting, "set local role "+e.DB.bypassRole, "set local session_replication_role = replica")
			ok = write(nil, sql)
		}
	}
	for _, r := range e.Layout.Relations {
		if r.Kind == "m" && r.Own && ok && slices.ContainsFunc(changes, func(c Change) bool {
			return slices.Contains(e.Program.View(r).Relations, c.Table)
		}) {
			_, _ = tx.write(ctx, nil, nil, "refresh materialized view "+r.SQL()) // one that fails holds nothing new
		}
	}
	set(tx, &e.state, s)
	set(tx, &e.entered, changes)
	return ok
}

// tableKey returns values that find the row in its table.
func (r *Row) tableKey() object {
	if len(r.table.Key) > 0 {
		return pick(r.stored, r.table.Key)
	}
	return r.key(nil)
}

// useAsOwner makes an ordinary request, and leaves it in force until the last savepoint is undone.
func (e *Engine) useAsOwner(ctx context.Context, s *Step) []Change {
	r := e.Client.try(ctx, s.Actor, attempt{Request: s.Request, keep: true})
	e.Markers.apply(r.changes, nil)
	return r.changes
}

// ordinaryUse returns the state that follows a request by which a user changes a marker row or calls a function, if the
// project's code then writes to another table. It returns nil for any other request, and for one that names another user,
// which may be that user's invitation to look.
func (e *Engine) ordinaryUse(t *Trace) *State {
	a, row := t.Actor, t.Row
	elsewhere := slices.ContainsFunc(t.Changes, func(c Change) bool {
		return c.Table != t.Relation && (c.Before == nil || c.Columns() != nil)
	})
	if t.Function != nil {
		row = find(e.Markers.Rows, func(r *Row) bool { return r.Owner == a })
	}
	// Where there are no rules, only an owner's request is known to be rightful.
	if !elsewhere || row == nil || row.Marker == nil || row.Owner != a && (e.options.Derived || t.Action != spec.Change) {
		return nil
	}
	sent := strings.ToLower(value.Text(t.Values))
	if slices.ContainsFunc(e.Users.Actors, func(other *Actor) bool {
		return other.ID != a.ID && (has(sent, other.ID) || has(sent, other.Email))
	}) ||
		slices.ContainsFunc(e.index.tokens.in(sent), func(s Sighting) bool { return s.Row.Owner != nil && s.Row.Owner != a }) {
		return nil
	}
	return &State{Row: row, Use: &t.Step}
}
