package access

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/access/sample"
	"pgtrial/internal/access/vocab"
	"pgtrial/internal/base/value"
)

// The numbers that a hostile client tries.
const (
	negative = json.Number("-1")
	large    = json.Number("30000")
)

// mover chooses one actor's requests in the present state. It reads the project's code for what to try, so a wrong
// reading can miss a hole, and cannot invent one.
type mover struct {
	*Engine
	ctx   context.Context //nolint:containedctx // a mover lasts for one pass over one route
	actor *Actor
	route Route
	focus *Row // if it is set, only this row, those under it, and those above it that have triggers are aimed at
	brief bool // fewer arguments are tried
	// try makes a request, and reports whether it changed a row. Its trace is nil if the request is known to work.
	try func(Step) (_ *Trace, worked bool)

	learned map[string]*Request // for each secret that has been looked for, the read that shows it to the actor
}

// own reports whether a row is the actor's.
func (m *mover) own(row *Row) bool { return row.Owner == m.actor || row.Maker == m.actor }

// targets returns one of each kind of a table's known rows: others' first, and then the actor's own.
func (m *mover) targets(table *layout.Relation) (rows []*Row) {
	const mostOthers, mostOwn, mostSeeded = 8, 3, 3
	var own []*Row
	kinds, seeded := map[string]bool{}, 0
	known := m.Known(table)
	// A seeded row that a marker row refers to can take that row with it.
	referredTo := func(row *Row) bool {
		return slices.ContainsFunc(table.Children, func(key *layout.Constraint) bool {
			return slices.ContainsFunc(m.Markers.byTable[key.Table], func(child *Row) bool {
				return m.Markers.parentBy(key, child.stored) == row
			})
		})
	}
	for _, row := range slices.Concat(filter(known, func(r *Row) bool { return r.Maker != nil || r == m.focus }), known) {
		kind := m.kind(row)
		switch {
		case m.own(row) && !kinds[kind]:
			own = append(own, row)
		case row.Seeded && row.Owner == nil && (seeded < mostSeeded && (!kinds[kind] || m.route.Function != nil) || referredTo(row)):
			seeded, rows = seeded+1, append(rows, row)
		case !m.own(row) && (!row.Seeded || row.Owner != nil) && !kinds[kind]:
			rows = append(rows, row)
		}
		kinds[kind] = true
	}
	return append(head(slices.Compact(rows), mostOthers), head(own, mostOwn)...)
}

// kind is the same for two rows that differ only in their keys and tokens.
func (e *Engine) kind(row *Row) string {
	parts := []string{row.table.String()}
	if row.Owner != nil {
		parts = append(parts, row.Owner.Name)
	}
	if row.Maker != nil {
		parts = append(parts, "made")
	}
	for _, c := range row.table.Columns {
		text := value.Text(row.stored[c.Name])
		if user := e.userWith(text); user != nil {
			parts = append(parts, user.Name)
		} else if e.index.setsApart(row.table, c) {
			parts = append(parts, blur(text))
		}
	}
	return strings.Join(parts, "\x00")
}

// setsApart reports whether rows that differ in a column may be treated differently.
func (x *index) setsApart(r *layout.Relation, c *layout.Column) bool {
	apart, known := x.apart[c]
	if !known {
		apart = len(x.tests[place{r, c.Name}]) > 0 || c.Name == "bucket_id" || vocab.Privileged(c.Name, "") == vocab.Role
		x.apart[c] = apart
	}
	return apart
}

// userWith returns the actor who has an id or an email, or nil.
func (e *Engine) userWith(text string) *Actor {
	return find(e.Users.Actors, func(a *Actor) bool { return a.ID != "" && (a.ID == text || a.Email == text) })
}

// victims returns the users whose rows the actor aims at.
func (m *mover) victims() (victims []*Actor) {
	for _, row := range m.Markers.Rows {
		if row.Owner != nil && row.Owner.ID != m.actor.ID && !slices.Contains(victims, row.Owner) {
			victims = append(victims, row.Owner)
		}
	}
	return head(victims, 3)
}

// users returns the ids, or the emails, of the actor and the victims.
func (m *mover) users(emails bool) (list []any) {
	for _, a := range append([]*Actor{m.actor}, m.victims()...) {
		if a.ID != "" && emails {
			list = append(list, a.Email)
		} else if a.ID != "" {
			list = append(list, a.ID)
		}
	}
	return list
}

// usable returns a row's value, if the actor could come by it. An id can be learned or counted to. A token, or the id
// of an invitation, is a secret that the actor must have been shown.
func (m *mover) usable(row *Row, column string) (val any, ok bool) {
	val = row.stored[column]
	key, _ := row.table.Reference(column)
	secret := key == nil && (vocab.Secret(column) || vocab.Invitation(row.table.Name) && slices.Contains(row.table.Key, column) &&
		row.table.Column(column).Type.Category != "N")
	if val == nil || !secret || m.own(row) {
		return val, val != nil
	}
	token := strings.ToLower(value.Text(val))
	if _, sought := m.learned[token]; !sought {
		m.learned[token] = nil
		for _, route := range append([]Route{{Relation: row.table}}, m.index.readers[place{relation: row.table}]...) {
			step := Step{Actor: m.actor, Route: route, Action: readIf(route.Relation != nil), Values: object{}}
			if step.Request = m.request(step); m.index.facts[route] != nil && m.learned[token] == nil &&
				strings.Contains(m.Client.fetch(m.ctx, m.actor, attempt{Request: step.Request}).text, token) {
				m.learned[token] = &step.Request
			}
		}
	}
	return val, m.learned[token] != nil
}

// valuesOf returns the usable values of a column in the rows that the actor aims at.
func (m *mover) valuesOf(r *layout.Relation, column string) (list []any) {
	if r == m.Layout.Users() && (column == "id" || column == "email") {
		return m.users(column == "email")
	}
	for _, row := range m.targets(r) {
		if val, ok := m.usable(row, column); ok {
			list = append(list, val)
		}
	}
	return distinct(list)
}

// meeting returns the values that might satisfy a test whose left side is c, which now holds a value that may be nil.
func (m *mover) meeting(t logic.Test, c *layout.Column, now any) (list []any) {
	switch right := t.Right; right.Kind {
	case logic.Constant, logic.Null, logic.Now:
		yes, no := Sides(t, c, now)
		return append(yes, no...)
	case logic.Column:
		if len(right.Path) == 0 {
			list = m.valuesOf(right.Relation, right.Name)
		}
	case logic.Claim:
		for _, a := range append([]*Actor{m.actor}, m.victims()...) {
			if claim := a.Claim(right.Path); claim != nil {
				list = append(list, claim)
			}
		}
	}
	if t.Op == "contains" && (c.Type.Element != nil || len(t.Left.Path) > 0) {
		list = each(list, func(val any) any { return []any{val} })
	}
	if len(t.Left.Path) > 0 && c.Type.Category == "S" {
		return each(list, func(val any) any { return inPath(value.Text(now), t.Left.Path, val) })
	}
	return each(list, func(val any) any { return nested(now, t.Left.Path, val) })
}

// telling returns the values of a column that may mean something to the project: other users and parents, what its code
// compares the column with, each label, and the values of a role, a plan or an amount that a user would like to have.
func (m *mover) telling(r *layout.Relation, c *layout.Column, now any) (list []any) {
	key, to := r.Reference(c.Name)
	switch {
	case m.Layout.NamesUser(r, c):
		return m.users(false)
	case key != nil && !c.NotNull:
		return append(m.valuesOf(key.Target, to), nil)
	case key != nil:
		return m.valuesOf(key.Target, to)
	}
	for _, t := range m.index.tests[place{r, c.Name}] {
		list = append(list, m.meeting(t, c, now)...)
	}
	switch {
	case Labels(c) != nil || c.Type.Category == "B":
		list = append(list, someValues(c)...)
	case c.Type.Category == "S":
		for _, text := range []string{"admin", "pro", "paid", "approved"} {
			if vocab.Privileged(c.Name, text) != "" {
				list = append(list, text)
			}
		}
	case c.Type.Category == "N" && !slices.Contains(r.Key, c.Name):
		list = append(list, large, negative, json.Number("0"))
	case c.Type.Category == "D" && (vocab.Expiry(c.Name) || vocab.Privileged(c.Name, "2999-01-01") != ""):
		list = append(list, "2999-01-01")
	}
	return head(distinct(filter(list, func(val any) bool { return val != nil || !c.NotNull })), 12)
}

// fresh returns a new value that c is likely to accept, in place of now.
func fresh(c *layout.Column, now any) any {
	for _, v := range sample.For(c) {
		if value.Text(v.JSON) != value.Text(now) &&
			(Labels(c) == nil || c.Type.Element != nil || slices.Contains(Labels(c), value.Text(v.JSON))) {
			return v.JSON
		}
	}
	return now
}
