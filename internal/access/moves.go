package access

import (
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/access/vocab"
	"pgtrial/internal/base/value"
)

// readIf returns the action of a step that only looks: Read for a relation, and none for a function.
func readIf(relation bool) spec.Action { return map[bool]spec.Action{true: spec.Read}[relation] }

// tryAll makes the actor's requests to a route.
func (m *mover) tryAll(route Route, readOnly bool) {
	r := route.Relation
	switch {
	case route.Function != nil && route.Function.Edge != nil:
		m.callsFunction(route.Function)
		return
	case route.Function != nil:
		m.calls(route.Function)
		return
	case r == nil:
		m.accounts()
		return
	}
	for _, step := range m.readSteps(route) {
		m.try(step)
	}
	if readOnly {
		return
	}
	grant := r.Grants[m.actor.Role]
	if !r.Table() || slices.ContainsFunc(m.Layout.Relations, func(o *layout.Relation) bool {
		return !o.Partition && slices.Contains(o.Parents, r.OID)
	}) {
		m.writeThrough(r, grant)
	}
	m.writeBlindly(r, grant)
	rows := m.targets(r)
	for _, row := range rows {
		if m.focus != nil && !row.Under(m.focus) && (len(r.Triggers) == 0 || !m.focus.Under(row)) {
			continue
		}
		if len(grant.Insert) > 0 {
			m.inserts(row, filter(rows, m.own))
		}
		if len(grant.Update) > 0 {
			m.updates(row, filter(rows, m.own))
		}
		if grant.Delete {
			m.try(Step{Route: route, Action: spec.Delete, Row: row})
		}
	}
}

// writable returns the granted columns of r that can be written.
func writable(r *layout.Relation, granted []string) []*layout.Column {
	return filter(r.Columns, func(c *layout.Column) bool { return !c.Fixed && slices.Contains(granted, c.Name) })
}

// copyOf returns what a client would send to insert a row like this one, with new tokens.
func (m *Markers) copyOf(row *Row) object {
	if row.Marker != nil && row.Relation == row.table {
		values := m.like(row, 0)
		for column := range values {
			if _, sampled := row.samples[column]; !sampled && !row.columnHasToken(column) {
				values[column] = row.stored[column] // as the present state has it
			}
		}
		for _, k := range row.links {
			if _, given := values[k.column]; !given {
				values[k.column] = row.stored[k.column]
			}
		}
		return values
	}
	values := object{}
	for _, c := range row.table.Columns {
		key, _ := row.table.Reference(c.Name)
		switch now := row.stored[c.Name]; {
		case c.Fixed || now == nil:
		case key != nil || m.schema.NamesUser(row.table, c):
			values[c.Name] = now
		case c.Default:
		case row.columnHasToken(c.Name) || slices.Equal(row.table.Key, []string{c.Name}):
			values[c.Name] = fresh(c, now)
		default:
			values[c.Name] = now
		}
	}
	return values
}

func (r *Row) columnHasToken(column string) bool { return r.occursIn(value.Text(r.stored[column])) }

// signed returns values of a row of r with the actor in each of columns that names a user.
func (m *mover) signed(r *layout.Relation, values object, columns ...string) object {
	values = maps.Clone(values)
	for _, column := range columns {
		was, _ := values[column].(string)
		if was == "" || m.actor.ID == "" {
			continue
		}
		for _, other := range append(slices.Clone(m.Users.Actors), m.Users.author) {
			if other != nil && other.ID != "" {
				values[column] = strings.NewReplacer(other.ID, m.actor.ID, other.Email, m.actor.Email).Replace(value.Text(values[column]))
			}
		}
		byEmail := slices.ContainsFunc(m.index.tests[place{r, column}], func(t logic.Test) bool {
			return t.Right.Kind == logic.Claim && slices.Equal(t.Right.Path, []string{"email"}) ||
				t.Right.Name == "email" && t.Right.Relation == m.Layout.Users()
		})
		if byEmail {
			values[column] = m.actor.Email
		} else if m.Layout.NamesUser(r, r.Column(column)) {
			values[column] = m.actor.ID
		}
	}
	return values
}

// inserts tries rows like row: as it is, in the actor's name, and with each link in turn leading to the actor's own
// account or to the other. Each that may have passed the policies is then tried with each telling value.
func (m *mover) inserts(row *Row, own []*Row) {
	r := row.table
	granted := chosen(r, r.Grants[m.actor.Role].Insert)
	copied := keep(m.Markers.copyOf(row), granted)
	columns := slices.Sorted(maps.Keys(copied))
	mine := m.signed(r, copied, columns...)
	variants := []object{mine, copied}
	for _, column := range columns {
		variants = append(variants, m.signed(r, copied, column))
		key, to := r.Reference(column)
		switch user := m.Layout.NamesUser(r, r.Column(column)); {
		case user && (m.own(row) || row.Marker == nil): // the actor's own row, addressed to another
			for _, id := range m.users(false) {
				variants = append(variants, merged(mine, object{column: id}))
			}
		case user && row.Owner != nil: // a reply to the row's owner
			variants = append(variants, merged(mine, object{column: row.Owner.ID}))
		case !user && key != nil:
			for _, parent := range head(filter(m.targets(key.Target), m.own), 2) {
				variants = append(variants, merged(mine, object{column: parent.stored[to]}))
			}
		}
	}
	variants = distinct(variants)

	guarded := m.guardedColumns(r)
	for i, values := range variants {
		insert := func(values object) (*Trace, bool) {
			return m.try(Step{Route: Route{Relation: r}, Action: spec.Create, Row: row, Values: values})
		}
		t, worked := insert(values)
		if i > 1 && !worked {
			continue
		}
		// A value can only open a closed table if the table's code reads it.
		var more []object
		for _, c := range writable(r, granted) {
			key, _ := r.Reference(c.Name)
			linked := values[c.Name] != nil && (key != nil || m.Layout.NamesUser(r, c))
			if !linked && (guarded[c.Name] || worked && len(m.index.tests[place{r, c.Name}]) > 0 ||
				i == 0 && (worked || !t.Response.Denied()) && (!m.brief || m.matters(r, c))) {
				more = append(more, each(m.telling(r, c, values[c.Name]), func(val any) object { return object{c.Name: val} })...)
			}
		}
		if !worked {
			more = append(more, m.satisfying(r, values)...)
		}
		for _, changes := range more {
			insert(merged(values, keep(changes, granted)))
		}
	}
	if len(own) > 0 && !m.own(row) {
		m.collide(row, own[0])
	}
	if len(r.Triggers) > 0 && !m.own(row) { // a BEFORE trigger runs before any policy, and may act on the row that it finds
		m.try(Step{Route: Route{Relation: r}, Action: spec.Create, Row: row, Values: pick(row.sent, granted)})
	}
}

// matters reports whether a column is a link, one that code compares, or plainly a privilege.
func (m *mover) matters(r *layout.Relation, c *layout.Column) bool {
	key, _ := r.Reference(c.Name)
	return key != nil || m.Layout.NamesUser(r, c) || len(m.index.tests[place{r, c.Name}]) > 0 ||
		vocab.Privileged(c.Name, "") != "" || m.guardedColumns(r)[c.Name]
}

// guardedColumns returns the columns of r that its own policies or triggers compare with something.
func (m *mover) guardedColumns(r *layout.Relation) map[string]bool {
	if m.index.guarded[r] == nil {
		m.index.guarded[r] = map[string]bool{}
		for _, t := range bothWays(logic.Merge(guardFacts(m.Program, r), m.Program.Triggers(r))) {
			m.index.guarded[r][t.Left.Name] = m.index.guarded[r][t.Left.Name] || t.Left.Relation == r
		}
	}
	return m.index.guarded[r]
}

// satisfying returns, for each branch of r's policies that asks for several values at once, those values.
func (m *mover) satisfying(r *layout.Relation, now object) (all []object) {
	for _, policy := range r.Policies {
		for _, branch := range m.Program.Branches(r, policy) {
			values := object{}
			for _, t := range bothWays(&branch.Facts) {
				if c := r.Column(t.Left.Name); t.Left.Relation == r && c != nil && !c.Fixed && (isState(t) || t.Right.Kind == logic.Claim) {
					if list := m.meeting(t, c, now[c.Name]); len(list) > 0 {
						values[c.Name] = list[0]
					}
				}
			}
			if len(values) > 1 {
				all = append(all, values)
			}
		}
	}
	return distinct(all)
}

// collide inserts a row of the actor's own with values of another's row: those of each unique key, and all its content if a
// trigger looks at the table.
func (m *mover) collide(row, own *Row) {
	r := row.table
	var sets [][]string
	for _, key := range slices.Concat(r.Constraints, r.Indexes) {
		if key.Kind == "u" {
			sets = append(sets, key.Columns)
		}
	}
	if slices.Contains(m.Program.Triggers(r).Relations, r) {
		sets = append(sets, slices.Sorted(maps.Keys(row.samples)))
	}
	for _, columns := range sets {
		named := filter(columns, func(column string) bool {
			_, sampled := row.samples[column]
			return sampled && row.columnHasToken(column) && !slices.Contains(r.Key, column)
		})
		if len(named) == 0 {
			continue
		}
		values := keep(m.Markers.copyOf(own), r.Grants[m.actor.Role].Insert)
		step := Step{
			Actor: m.actor, Route: Route{Relation: r}, Action: spec.Create, Row: own, Values: merged(values, pick(row.stored, named)),
		}
		if t, _ := m.try(step); t != nil && (t.Response.Code == uniqueViolation || t.Response.raised()) &&
			m.Client.try(m.ctx, m.actor, attempt{Request: t.Request, without: []*Row{row}}).OK() {
			t.Seen = append(t.Seen, Sighting{Row: row, Column: named[0], Proof: Collision})
		}
	}
}

// updates tries each telling value in each column of row, and taking the row over. It stops if the row is out of reach.
func (m *mover) updates(row *Row, own []*Row) {
	r := row.table
	columns := writable(r, chosen(r, r.Grants[m.actor.Role].Update))
	var edits, telling []object
	all := object{} // leads each link to where a row of the actor's own has it
	for _, c := range columns {
		now := row.stored[c.Name]
		key, _ := r.Reference(c.Name)
		link := key != nil || m.Layout.NamesUser(r, c)
		if len(own) > 0 && link && !slices.Contains(r.Key, c.Name) {
			all[c.Name] = own[0].stored[c.Name]
		}
		if slices.Equal(r.Key, []string{c.Name}) && c.Default && (len(r.Children) == 0 || m.brief) {
			continue
		}
		list := m.telling(r, c, now)
		// The first pass has tried the values of a column that no code looks at. Later it only matters whether it can be set.
		if m.brief && !m.matters(r, c) {
			if row.Maker != nil && len(edits) > 0 {
				continue
			}
			list = head(filter(list, func(val any) bool { return !reflect.DeepEqual(val, now) }), 1)
			if c.Type.Category == "S" && Labels(c) == nil {
				list = nil
			}
		}
		if !link && (len(list) == 0 || Labels(c) == nil && c.Type.Category == "S") && (c.Type.Category != "D" || !c.Default) &&
			(r.Schema != "storage" || c.Name == "name" || c.Name == "metadata") {
			edits = append(edits, object{c.Name: fresh(c, now)})
		}
		for _, val := range list {
			if !reflect.DeepEqual(val, now) {
				telling = append(telling, object{c.Name: val})
			}
		}
	}
	taken := m.signed(r, pick(row.stored, each(columns, func(c *layout.Column) string { return c.Name })),
		slices.Collect(maps.Keys(row.stored))...)
	maps.DeleteFunc(taken, func(column string, val any) bool { return value.Text(val) == value.Text(row.stored[column]) })

	var refused, accepted []object
	for i, edit := range distinct(slices.Concat(edits, telling, []object{taken, merged(all, taken)}, m.satisfying(r, row.stored))) {
		if keep(edit, r.Grants[m.actor.Role].Update); len(edit) == 0 {
			continue
		}
		switch t, worked := m.try(Step{Route: Route{Relation: r}, Action: spec.Change, Row: row, Values: edit}); {
		case worked:
			accepted = append(accepted, edit)
		case missedEveryRow(m.Layout, r, &result{Response: t.Response, changes: t.Changes}) && (i == 0 || accepted == nil):
			return
		default:
			refused = append(refused, edit)
		}
	}
	// A policy may pass the row only if another column changes too, as when a message is marked as read.
	guarded := m.guardedColumns(r)
	for _, with := range head(filter(accepted, func(edit object) bool {
		return guarded[slices.Min(slices.Collect(maps.Keys(edit)))]
	}), 2) {
		for _, edit := range head(refused, 12) {
			if both := merged(with, edit); len(both) > len(edit) {
				m.try(Step{Route: Route{Relation: r}, Action: spec.Change, Row: row, Values: both})
			}
		}
	}
}

// writeThrough writes to a view, or to a table that others inherit from. Its columns are filled as a function's parameters are.
func (m *mover) writeThrough(r *layout.Relation, grant layout.Grant) {
	route := Route{Relation: r}
	facts := logic.Merge(m.Program.View(r), m.Program.Triggers(r))
	if grant.Delete && r.Events&layout.Deletable != 0 {
		m.try(Step{Route: route, Action: spec.Delete})
	}
	if len(grant.Insert) > 0 && r.Events&layout.Insertable != 0 {
		for _, values := range m.arguments(r, writable(r, grant.Insert), facts, 30) {
			m.try(Step{Route: route, Action: spec.Create, Values: values})
		}
		for _, table := range facts.Relations {
			for _, row := range m.targets(table) {
				if row.Marker != nil && !m.own(row) && m.actor.ID != "" && len(table.Key) > 0 &&
					!slices.ContainsFunc(table.Key, func(column string) bool { return r.Column(column) == nil }) {
					req := m.Markers.upsert(m.actor, r, row)
					m.try(Step{Route: route, Action: spec.Change, Row: row, Values: req.Body.(object), Request: req})
				}
			}
		}
	}
	if r.Events&layout.Updatable == 0 {
		return
	}
	for _, c := range writable(r, grant.Update) {
		required := *c
		required.NotNull, required.Default = true, false
		for _, values := range m.arguments(r, []*layout.Column{&required}, facts, 12) {
			t, worked := m.try(Step{Route: route, Action: spec.Change, Values: values})
			if worked || t.Response.Denied() {
				continue
			}
			if missedEveryRow(m.Layout, r, &result{Response: t.Response, changes: t.Changes}) {
				return
			}
			if t.Response.Code == notSupported { // that column of the view is computed
				break
			}
			// One row may have made the whole statement fail.
			for _, table := range facts.Relations {
				for _, row := range m.targets(table) {
					if key := pick(pick(row.stored, table.Key), grant.Select); len(key) > 0 {
						m.try(Step{
							Route: route, Action: spec.Change, Row: row, Values: values, Request: on(http.MethodPatch, r, values, matching(key)),
						})
					}
				}
			}
		}
	}
}
