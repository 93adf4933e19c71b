package access

import (
	"slices"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
)

// This file makes the states in which rows are missing. Every marker has its parents and its children, so without them the
// search would never meet a routine with no log, a list with one guest left, or a file whose trip was deleted.

// absences returns such states for a marker row, as far as the project's code can tell them apart.
// removable says which rows may go.
func (e *Engine) absences(row *Row, removable func(*Row) bool) (states []*State) {
	var childless []*Row
	loose := false // some row refers to it with no foreign key, and so outlives it
	for _, table := range e.Layout.Relations {
		children := filter(e.Markers.byTable[table], func(child *Row) bool { return slices.Contains(child.Parents(), row) })
		if len(children) == 0 {
			continue
		}
		loose = loose || !slices.ContainsFunc(table.Foreign, func(k *layout.Constraint) bool { return k.Target == row.table })
		if !e.missed(table) || slices.ContainsFunc(children, func(child *Row) bool { return !removable(child) }) {
			continue
		}
		if childless = append(childless, children...); len(children) > 1 && len(table.Triggers) > 0 {
			states = append(states, &State{Row: row, Gone: children[1:]})
		}
	}
	if childless != nil {
		states = append(states, &State{Row: row, Gone: childless})
	}
	if loose && removable(row) {
		states = append(states, &State{Row: row, Gone: []*Row{row}})
	}
	return states
}

// missed reports whether code may act on there being no row of a table: by NOT EXISTS, by an outer join or by a count.
func (e *Engine) missed(table *layout.Relation) bool {
	return e.crowd(table) > 0 || slices.ContainsFunc(table.Columns, func(c *layout.Column) bool {
		key, _ := table.Reference(c.Name)
		return slices.ContainsFunc(e.index.tests[place{table, c.Name}], func(t logic.Test) bool {
			return key != nil && t.Negated && t.Right.Kind != logic.Null || c.NotNull && t.Right.Kind == logic.Null
		})
	})
}

// thinned returns a state for each table of a route in which an owner has rows of one kind, with all but the first removed.
// Code that selects "the" row fails on two before it does anything, and would hide its holes.
func (e *Engine) thinned(route Route) (states []*State) {
	for _, table := range e.index.facts[route].Relations {
		state, kinds := &State{}, map[string]bool{}
		for _, row := range e.Markers.byTable[table] {
			if state.Row == nil {
				state.Row = row
			} else if kinds[e.kind(row)] {
				state.Gone = append(state.Gone, row)
			}
			kinds[e.kind(row)] = true
		}
		if state.Gone != nil {
			states = append(states, state)
		}
	}
	return states
}
