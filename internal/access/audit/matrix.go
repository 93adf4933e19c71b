package audit

import (
	"cmp"
	"slices"

	"pgtrial/internal/access"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
)

// ownerColumn is the matrix's name for the user Owner.
const ownerColumn = "owner"

// matrix reads the cells of a report from a log.
type matrix struct {
	log       access.Log
	relations []*layout.Relation
	actors    []*access.Actor // all who were counted
	obstacles []access.Obstacle
	probed    probes
}

// matrixRelations returns the project's tables and views that the API serves, and then storage.objects.
func matrixRelations(l *layout.Layout) (relations []*layout.Relation) {
	hidden := func(r *layout.Relation) bool { return !r.Exposed || !r.Own || len(r.Columns) == 0 }
	relations = slices.DeleteFunc(slices.Clone(l.Relations), hidden)
	slices.SortFunc(relations, func(a, b *layout.Relation) int {
		return cmp.Or(slices.Index(l.Schemas, a.Schema)-slices.Index(l.Schemas, b.Schema), cmp.Compare(a.Name, b.Name))
	})
	if objects := l.Find("storage.objects"); objects != nil {
		relations = append(relations, objects)
	}
	return relations
}

// fill gives the report a column for each of fixed and seeded, from matrices that share out the relations between them.
// With distinct, it leaves out a seeded user whose results are those of an earlier seeded user.
func (report *Report) fill(matrices []matrix, relations []*layout.Relation, fixed, seeded []string, distinct bool) {
	place := map[string]int{}
	for i, r := range relations {
		place[r.String()], report.Relations = i, append(report.Relations, r.String())
	}
	var columns [][]record.Cell
	for i, name := range slices.Concat(fixed, seeded) {
		var column []record.Cell
		for _, m := range matrices {
			actor := &access.Actor{Name: name} // its cells are unmeasured
			if j := slices.IndexFunc(m.actors, func(a *access.Actor) bool { return a.Name == name }); j >= 0 {
				actor = m.actors[j]
			}
			column = append(column, m.column(actor)...)
		}
		slices.SortStableFunc(column, func(a, b record.Cell) int { return place[a.Relation] - place[b.Relation] })
		if i < len(fixed) || !distinct || !slices.ContainsFunc(columns[len(fixed):], func(other []record.Cell) bool {
			return slices.EqualFunc(column, other, func(a, b record.Cell) bool { return a.Result == b.Result })
		}) {
			columns = append(columns, column)
		}
	}
	for i := range relations {
		for _, column := range columns {
			report.Cells = append(report.Cells, column[i*len(spec.Actions):][:len(spec.Actions)]...)
			if i == 0 {
				report.Personas = append(report.Personas, column[0].Persona)
			}
		}
	}
}

// probes has a single request of each kind: one that reached a row, if any did. One that was never sent has no entry.
type probes map[probe]sent

type sent struct {
	reached           bool
	request, response string
}

type probe struct {
	actor    *access.Actor
	action   spec.Action
	relation *layout.Relation
}

func (p probes) add(t *access.Trace) {
	if t.State != nil || len(t.Before) > 0 || t.Relation == nil {
		return
	}
	reached := t.Response.OK() && len(t.Changes) > 0
	if t.Action == spec.Read {
		reached = slices.ContainsFunc(t.Seen, func(s access.Sighting) bool {
			return s.Proof == access.Shown && s.Row.Relation == t.Relation
		})
	}
	key := probe{t.Actor, t.Action, t.Relation}
	if old, tried := p[key]; reached && !old.reached || !tried && (t.Response.OK() || t.Response.Code == "42501") {
		p[key] = sent{reached, table.Cut(t.Request.String(), 1000), t.Response.String()}
	}
}

func (m matrix) column(a *access.Actor) (cells []record.Cell) {
	for _, r := range m.relations {
		for _, action := range spec.Actions {
			cells = append(cells, m.cell(m.log.Whole(a, action, r)))
		}
	}
	return cells
}

// cell combines an observation of a whole relation with the other observations of that relation.
func (m matrix) cell(o access.Observation) record.Cell {
	r := o.Relation
	// A view that shows each caller their own rows is empty past RLS. It does have rows if anyone sees some.
	empty := o.Basis == access.NoRows || o.Basis == access.Unreadable
	if empty && !r.Table() && o.Action != spec.Create && slices.ContainsFunc(m.actors, func(other *access.Actor) bool {
		return m.log.Whole(other, spec.Read, r).Result() == access.Some
	}) {
		o.Outcome, o.Basis = access.Refused, access.PerCaller
	}
	c := o.Cell()
	if o.Request.Method != "" || o.Request.SQL != "" {
		shown := o.Exhibit("")
		c.Request, c.Response = shown.Request, shown.Response
	}
	if o.Actor.Name == Owner {
		c.Persona = ownerColumn
	}
	// Marker rows are tried in more ways than whole relations are.
	switch single, tried := m.probed[probe{o.Actor, o.Action, r}]; {
	case o.Outcome != access.Done && single.reached:
		c.Result, c.Detail = access.Some, "a row that was made for the test"
		c.Request, c.Response = single.request, single.response
	case o.Outcome == access.Unknown && tried && o.Basis != access.NoRows && o.Actor.Name != Owner:
		c.Result, c.Detail = access.None, "each row that was made for the test was refused"
		c.Request, c.Response = single.request, single.response
	case o.Outcome == access.Unknown && o.Basis != access.NotTried && o.Response.Code == "":
		why := obstacleOf(m.obstacles, func(m *spec.Marker) bool { return m != nil && spec.SameTable(m.Table, r.String()) })
		if why != "" {
			c.Detail += ", and " + why
		}
	}
	return c
}

// obstacleOf returns the sentence of the first obstacle whose marker is wanted, or "". A user's obstacle has a nil marker.
func obstacleOf(obstacles []access.Obstacle, wanted func(*spec.Marker) bool) string {
	if i := slices.IndexFunc(obstacles, func(o access.Obstacle) bool { return wanted(o.Marker) }); i >= 0 {
		return obstacles[i].Says
	}
	return ""
}
