package audit

import (
	"context"
	"slices"

	"pgtrial/internal/access"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/record"
)

// count takes the census of each wanted relation, for each actor that has none of it yet.
func (s *surveyor) count(ctx context.Context, actors []*access.Actor, wanted func(*layout.Relation) bool) {
	for _, r := range s.shown {
		if !wanted(r) {
			continue
		}
		stock := s.Stock(ctx, r)
		for _, a := range actors {
			if s.tallies[a] == nil {
				s.tallies[a] = map[*layout.Relation][]access.Tally{}
			}
			if s.tallies[a][r] == nil && s.Err() == nil {
				s.tallies[a][r] = s.Census(ctx, a, stock)
				s.asSeeded[r] = s.asSeeded[r] || stock.Count == s.seeds[r].Count
			}
		}
	}
}

// cells is a's column of the matrix.
func (s *surveyor) cells(a *access.Actor, everyone []*access.Actor) (cells []record.Cell) {
	for _, r := range s.shown {
		for i, t := range s.tallies[a][r] {
			// A view that shows each caller their own is empty past RLS. It is known to have rows if anyone sees some.
			if t.Result == access.Unmeasured && t.Code == "" && !r.Table() && spec.Actions[i] != spec.Create && slices.ContainsFunc(everyone, func(other *access.Actor) bool {
				return s.tallies[other][r][0].Result == access.Some
			}) {
				t.Result, t.Detail = access.None, "0 rows, of a view that depends on who asks"
			}
			// The probes try more ways than a census does.
			if probed, ok := s.Cell(r, a, spec.Actions[i]); ok && t.Result != access.All && t.Result != access.Some {
				if probed.Result == access.All || probed.Result == access.Some {
					t.Result, t.Detail = access.Some, "a row that was made for the test"
				} else if probed.Result == access.None && t.Result == access.Unmeasured && a.Name != Owner {
					t.Result, t.Detail = access.None, probed.Detail
				}
			}
			if t.Result == access.Unmeasured && t.Code == "" {
				if i := slices.IndexFunc(s.Unfit, func(o access.Obstacle) bool { return o.Marker != nil && spec.SameTable(o.Marker.Table, r.String()) }); i >= 0 {
					t.Detail += ", and " + s.Unfit[i].Says
				}
			}
			if a.Name == Owner {
				t.Persona = OwnerColumn
			}
			cells = append(cells, t.Cell)
		}
	}
	return cells
}

func (s *surveyor) tabulate(everyone []*access.Actor) {
	if s.Err() != nil {
		return
	}
	var columns [][]record.Cell
	for _, name := range []string{spec.Stranger, Owner} {
		if s.Actor(name) == nil {
			columns = append(columns, untried(s.shown, map[string]string{Owner: OwnerColumn, spec.Stranger: name}[name], "nobody could be signed up"))
		}
	}
	made := len(columns)
	for _, a := range everyone {
		column := s.cells(a, everyone)
		if slices.Contains(s.Seeded, a) && s.Users == nil && slices.ContainsFunc(columns[made:], func(other []record.Cell) bool {
			return slices.ContainsFunc(s.Seeded, func(b *access.Actor) bool { return b.Name == other[0].Persona }) && samePattern(column, other)
		}) {
			continue
		}
		columns = append(columns, column)
	}
	slices.SortStableFunc(columns, func(a, b []record.Cell) int {
		order := []string{OwnerColumn, spec.Stranger, spec.Anon}
		return slices.Index(order, b[0].Persona) - slices.Index(order, a[0].Persona)
	})
	s.report.fill(s.shown, columns)
}

func samePattern(a, b []record.Cell) bool {
	return slices.EqualFunc(a, b, func(a, b record.Cell) bool { return a.Result == b.Result })
}

func untried(relations []*layout.Relation, persona, why string) (cells []record.Cell) {
	for _, r := range relations {
		for _, action := range spec.Actions {
			cells = append(cells, record.Cell{Relation: r.String(), Persona: persona, Action: action.SQL(), Result: access.Unmeasured, Detail: why})
		}
	}
	return cells
}

// fill lays the personas' columns out by relation.
func (r *Report) fill(relations []*layout.Relation, columns [][]record.Cell) {
	for i, relation := range relations {
		r.Relations = append(r.Relations, relation.String())
		for _, column := range columns {
			if r.Cells = append(r.Cells, column[i*len(spec.Actions):][:len(spec.Actions)]...); i == 0 {
				r.Personas = append(r.Personas, column[0].Persona)
			}
		}
	}
}
