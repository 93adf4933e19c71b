package breach

import (
	"maps"
	"slices"

	"pgtrial/internal/access"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/access/vocab"
	"pgtrial/internal/base/value"
)

// This file says what a rule means for a row that is no longer as it was planted.

// forbids reports whether the rule forbids the trace's actor an action on a row, in the present state.
func (j judge) forbids(action spec.Action, row *access.Row) bool {
	who, a := j.rule.Who(action), j.t.Actor
	refused := func(r *access.Row) bool { return rightOf(who, a, r) == spec.MustNot }
	peers := without(j.rowsOf(j.rule), func(r *access.Row) bool { return r.Table() != row.Table() })
	earned := j.t.Before != nil && j.rule.Sequences != nil && !*j.rule.Sequences
	if who == nil || len(peers) == 0 || earned {
		return false
	}
	if row.Marker == nil { // a seeded row belongs to none of the users who were signed up
		return row.Seeded && j.rule.Rows == nil && a.Outsider() && !slices.ContainsFunc(peers,
			func(r *access.Row) bool { return !refused(r) }) &&
			(action != spec.Read || !published(row)) && !j.excused(action, row)
	}
	if alike := j.becomeLike(row); alike != nil && j.rule.Rows != nil {
		// Who else has a place in the row does not change with it, so only outsiders can be judged as on the others.
		return a.Outsider() && slices.ContainsFunc(alike, func(r *access.Row) bool { return slices.Contains(peers, r) }) &&
			!slices.ContainsFunc(alike, func(r *access.Row) bool { return !j.anyRuleForbids(action, r) })
	}
	return slices.Contains(peers, row) && refused(row) && (j.rule.Rows == nil || fits(row, row.Marker)) && !j.excused(action, row)
}

func (j judge) anyRuleForbids(action spec.Action, row *access.Row) bool {
	return slices.ContainsFunc(j.rules, func(rule *spec.Rule) bool {
		return rule.Who(action) != nil && binds(rule, j.t.Actor) && rule.Covers(row.Marker) && slices.Equal(rule.Columns, j.rule.Columns) &&
			rightOf(rule.Who(action), j.t.Actor, row) == spec.MustNot
	})
}

// fits reports whether a row has each of a marker's constants, but for those that planting could not give it.
func fits(row *access.Row, m *spec.Marker) bool {
	for column, val := range m.Constants() {
		now := row.Shown()[column]
		if !value.Equal(now, val) && (m != row.Marker || value.Text(now) != value.Text(row.Planted()[column])) {
			return false
		}
	}
	return true
}

// becomeLike returns the rows of other markers whose constants a row has come to have, as a tutor who leaves the directory
// comes to be like the marker of an unlisted one.
func (j judge) becomeLike(row *access.Row) (alike []*access.Row) {
	for _, other := range j.engine.Markers.Rows {
		changed := slices.ContainsFunc(slices.Collect(maps.Keys(other.Marker.Constants())), func(column string) bool {
			return value.Text(row.Shown()[column]) != value.Text(row.Planted()[column])
		})
		if other.Relation == row.Relation && other.Marker != row.Marker && changed && fits(row, other.Marker) {
			alike = append(alike, other)
		}
	}
	return alike
}

// excused reports whether the trace's state is one that no rule is about: it gives the actor a privilege, or it is the
// owner's choice to publish.
func (j judge) excused(action spec.Action, row *access.Row) bool {
	s, a := j.t.State, j.t.Actor
	if s == nil || s.Values == nil && s.Use == nil {
		return false
	}
	if s.Use != nil {
		shares := s.Use.Function != nil && vocab.Publishes(s.Use.Function.Name, "true")
		return s.Use.Actor == a || action == spec.Read && (shares || published(row) || slices.ContainsFunc(row.Parents(), published))
	}
	// To publish one row says nothing of the rows below another of its table.
	elsewhere := !row.Under(s.Row) && slices.ContainsFunc(j.engine.Known(s.Row.Table()), func(other *access.Row) bool {
		return other.Marker != nil && !published(other) && row.Under(other) && !s.Row.Under(other)
	})
	for column, val := range s.Values {
		if action == spec.Read && elsewhere && vocab.Publishes(column, text(val)) && !s.Row.Names(a) {
			return false
		}
		if action == spec.Read && vocab.Publishes(column, text(val)) ||
			s.Row.Names(a) && vocab.Privileged(column, text(val)) == vocab.Role {
			return true
		}
	}
	if s.Row == row {
		return false
	}
	// The rules of the rows below one that has become another kind are not known.
	pinned := s.Row.Marker != nil && (j.becomeLike(s.Row) != nil || !fits(s.Row, s.Row.Marker) &&
		slices.ContainsFunc(j.rules, func(rule *spec.Rule) bool { return slices.Contains(rule.Rows, s.Row.Marker.Name) }))
	return pinned || s.Row.Names(a) || !row.Under(s.Row) && (row.Owner == nil || row.Owner != s.Row.Owner)
}

// published reports whether a row plainly says that it is for everyone.
func published(row *access.Row) bool {
	for column, val := range row.Stored() {
		if vocab.Publishes(column, text(val)) {
			return true
		}
	}
	return false
}

// text returns a value as package vocab takes it.
func text(val any) string {
	if val == nil {
		return ""
	}
	return value.Text(val)
}
