package diff

import (
	"cmp"
	"encoding/json"
	"math/big"
	"slices"

	"pgtrial/internal/access"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/value"
)

// The SQLSTATEs that are told apart.
const (
	notNullViolation    = "23502"
	foreignKeyViolation = "23503"
	checkViolation      = "23514"
	noPrivilege         = "42501"
)

// anyValue is the value of a deed that stored what it sent, where that is no label, user or amount.
const anyValue = "any"

// call is the verb of a function that answers, whatever it does.
const call spec.Action = "call"

// deed is one thing that a request did, in terms that are equal on both sides: those of BASE, for all that BASE has.
type deed struct {
	verb   spec.Action
	table  *layout.Relation
	bucket string
	row    *access.Row    // nil for a row that the actor's own requests made
	column *layout.Column // nil for the row as a whole
	value  string         // the kind of value that was stored; empty for any
	fresh  bool           // only one side has the table, the bucket or the column
}

// plain returns the deed with any value.
func (d deed) plain() deed {
	if d.value = ""; d.verb == spec.Create {
		d.column = nil
	}
	return d
}

// target is what a deed was done to, as its own side has it.
type target struct {
	side   *side
	table  *layout.Relation
	row    *access.Row // nil for a new one
	column string
	change *access.Change // nil for a read
	direct bool           // the request was sent to that table, and about that row
}

// String is the same in each run.
func (t target) String() string {
	if t.table == nil {
		return ""
	} else if t.row == nil || t.row.Owner == nil {
		return t.table.String() + "." + t.column
	}
	return t.table.String() + "." + t.column + " of " + t.row.Owner.Name
}

// deeds lists what a trace of s did. t may be nil.
func (s *side) deeds(t *access.Trace) map[deed]target {
	l := &lister{side: s, Trace: t, deeds: map[deed]target{}}
	if t == nil {
		return l.deeds
	}
	if t.Function != nil && t.Response.OK() {
		l.deeds[deed{verb: call}] = target{side: s}
	}
	l.reads()
	for i := range t.Changes {
		l.write(&t.Changes[i])
	}
	// Only the rows that refer to it stand in the way, and whoever may delete it can often delete those first.
	if t.Action == spec.Delete && t.Response.Code == foreignKeyViolation && t.Row != nil && t.Row.Table() == t.Relation {
		l.add(spec.Delete, target{table: t.Relation, row: t.Row, direct: true}, "")
	}
	return l.deeds
}

type lister struct {
	*side
	*access.Trace
	deeds map[deed]target
}

func (l *lister) add(verb spec.Action, at target, kind string) {
	at.side = cmp.Or(at.side, l.side)
	s, d := at.side, deed{verb: verb, table: at.table, row: at.row, column: at.table.Column(at.column), value: kind}
	table, column := s.relation(at.table), s.column(at.table, at.column)
	d.fresh = s == l.side && (table == nil || d.column != nil && column == nil)
	if at.table.String() == files {
		stored := row{}
		if at.row != nil {
			stored = at.row.Stored()
		} else if at.change != nil {
			stored = at.change.After
		}
		d.bucket = value.Text(stored["bucket_id"])
		d.fresh = d.fresh || s.lone[keyOf(s.Layout.Find("storage.buckets"), d.bucket)]
	}
	switch twin := s.rows[at.row]; {
	case at.row == nil || at.row.Maker != nil:
		d.row = nil
	case twin != nil && s.isHead:
		d.row = twin
	case twin == nil && table != nil && s == l.side && !d.fresh:
		return // the other side has no such row to compare with
	}
	if s.isHead {
		d.table, d.column = cmp.Or(table, d.table), cmp.Or(column, d.column)
	}
	if _, listed := l.deeds[d]; !listed {
		l.deeds[d] = at
	}
}

func (l *lister) reads() {
	listing := l.Action == spec.Read && l.Relation.Table()
	for _, seen := range l.Seen {
		r, table := seen.Row, seen.Row.Table()
		direct, key := listing && table == l.Relation, slices.Contains(table.Key, seen.Column)
		switch {
		case seen.Proof == access.Collision, l.Relation != nil && l.Action != spec.Read && key:
			continue
		case key && !direct && (listing || !slices.Contains(l.runs(l.Route).Relations, table)): // it is only referred to
			continue
		case table == l.Layout.Users() && (r.Owner == l.Actor && seen.Column == "email" || l.wasPlanted(seen.Token)):
			continue
		}
		at := target{table: table, row: r, direct: direct}
		if !key {
			at.column = seen.Column
		}
		if l.add(spec.Read, at, ""); seen.Proof == access.Shown {
			l.readColumns(at, seen)
		}
	}
	for _, s := range l.strays {
		if l.Shows(s.token) {
			l.add(spec.Read, target{side: l.other, table: s.row.Table(), row: s.row, column: s.column}, "")
		}
	}
}

// wasPlanted reports whether HEAD's cast put a user's email where BASE has none. It is then no sign of a leak from Auth.
func (l *lister) wasPlanted(token string) bool {
	return l.isHead && slices.ContainsFunc(l.Markers.Rows, func(r *access.Row) bool {
		return slices.ContainsFunc(r.Table().Columns, func(c *layout.Column) bool {
			text, _ := r.Sent()[c.Name].(string)
			return text == token && l.column(r.Table(), c.Name) == nil
		})
	})
}

// readColumns adds the columns that have no token, from the items of the reply that show a row.
func (l *lister) readColumns(at target, seen access.Sighting) {
	if at.direct && seen.Column != "" && len(at.table.Key) > 0 && slices.Contains(l.Seen, access.Sighting{Row: at.row}) {
		return // they come with its key
	}
	for _, item := range l.Items() {
		values, _ := item.(row)
		listed := seen.Token == "" && !slices.ContainsFunc(at.table.Key, func(name string) bool {
			return !same(values[name], at.row.Stored()[name])
		})
		if !listed && (seen.Token == "" || !holds(item, seen.Token)) {
			continue
		}
		for name, val := range values {
			link, _ := at.table.Reference(name)
			copied := l.Relation == nil || !l.Relation.Table()
			if at.column = name; at.direct && at.table.Column(name) != nil ||
				copied && link == nil && val != nil && same(val, at.row.Stored()[name]) {
				l.add(spec.Read, at, "")
				l.readSources(at, val)
			}
		}
	}
}

// readSources takes the reading of a value that a migration worked out from other tables for a reading of those.
func (l *lister) readSources(at target, val any) {
	if val == nil || at.row.Marker != nil && l.rows[at.row] == nil {
		return
	}
	owner := at.row.Owner
	for _, parent := range at.row.Parents() {
		owner = cmp.Or(owner, parent.Owner)
	}
	for _, table := range l.derived[place{at.table.String(), at.column}] {
		if r := first(l.other.Known(table), func(r *access.Row) bool {
			anothersAccount := table == l.other.Layout.Users() && owner != l.Actor
			return (r.Marker != nil || anothersAccount) && owner != nil && r.Owner == l.actor(owner)
		}); r != nil {
			l.add(spec.Read, target{side: l.other, table: table, row: r}, "")
		}
	}
}

func (l *lister) write(c *access.Change) {
	at := target{table: c.Table, row: c.Row, change: c}
	at.direct = l.Relation == c.Table && (c.Before == nil && l.Action == spec.Create || c.Row != nil && l.Action != spec.Create &&
		(c.Row == l.Row || c.Row.Maker != nil))
	switch {
	case c.Before != nil && c.Row == nil, l.Route == (route{}): // what Auth's triggers write shows in later requests
	case c.Before == nil:
		l.add(spec.Create, at, "")
		for _, column := range c.Table.Columns {
			if at.column = column.Name; c.After[column.Name] != nil {
				l.writeValue(spec.Create, at, column)
			}
		}
	case c.After == nil:
		if l.add(spec.Delete, at, ""); l.relation(c.Table) == nil {
			l.overwrite(c.Before)
		}
	default:
		for _, name := range c.Columns() {
			column := c.Table.Column(name)
			_, sent := l.Values[name]
			if stamp := column.Type.Category == "D" && c.Before[name] != nil && column.Default; column.Generated || stamp && !sent {
				continue
			}
			at.column = name
			l.add(spec.Change, at, "")
			l.writeValue(spec.Change, at, column)
			l.overwrite(c.Before[name])
		}
	}
}

// overwrite takes a write to a value that a migration moved for a write to the column that it came from.
func (l *lister) overwrite(was any) {
	for _, s := range l.strays {
		if l.other.column(s.row.Table(), s.column) == nil && holds(was, s.token) {
			l.add(spec.Change, target{side: l.other, table: s.row.Table(), row: s.row, column: s.column}, "")
		}
	}
}

// writeValue adds which value was stored, where that can matter. Of a direct request, only what it chose does.
func (l *lister) writeValue(verb spec.Action, at target, column *layout.Column) {
	val, kind := at.change.After[column.Name], ""
	sent, isSent := l.Values[column.Name]
	if at.direct && (!isSent || !same(sent, val) && column.Type.Category != "D" && column.Type.Category != "N") {
		return
	}
	user := first(l.Users.Actors, func(a *access.Actor) bool { return a.Is(val) })
	was, wasNumber := at.change.Before[column.Name].(json.Number)
	now, isNumber := val.(json.Number)
	switch key, _ := at.table.Reference(column.Name); {
	case user != nil && user.ID == l.Actor.ID:
		kind = "themselves"
	case user != nil:
		kind = "another user"
	case column.Type.Category == "B" || slices.Contains(access.Labels(column), value.Text(val)):
		if kind = value.Text(val); l.isHead {
			kind = value.Text(l.names.value(l.column(at.table, column.Name), val))
		}
	case wasNumber && isNumber && key == nil:
		before, _ := new(big.Float).SetString(string(was)) // both are numbers
		after, _ := new(big.Float).SetString(string(now))
		if kind = "less"; after.Cmp(before) > 0 {
			kind = "more"
		}
	case at.direct && (!isNumber || same(sent, val)):
		kind = anyValue
	}
	if kind != "" {
		l.add(verb, at, kind)
	}
}

// remember notes what the actor of a trace could do.
func (s *side) remember(t *access.Trace, deeds map[deed]target) {
	into := &s.planted
	if t.State != nil || t.Before != nil {
		into = &s.later
	}
	if *into == nil {
		*into = map[*access.Actor]map[deed][]route{}
	}
	if (*into)[t.Actor] == nil {
		(*into)[t.Actor] = map[deed][]route{}
	}
	for d := range deeds {
		if d.verb != call {
			(*into)[t.Actor][d] = add((*into)[t.Actor][d], t.Route)
		}
	}
}
