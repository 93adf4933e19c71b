package eval

import (
	"cmp"
	"maps"
	"slices"

	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/strict"
	"pgtrial/internal/base/suggest"
)

// markers adds each marker to the eval, after those that it refers to.
func (v *Validator) markers(file checksFile) {
	var all []*spec.Marker
	for _, name := range slices.Sorted(maps.Keys(file.Markers)) {
		m := cmp.Or(file.Markers[name], &spec.Marker{Lines: strict.Lines{"": file.Lines.Of("markers")}})
		m.Name, all = name, append(all, m)
	}
	slices.SortStableFunc(all, func(a, b *spec.Marker) int { return a.Lines.Of("") - b.Lines.Of("") })

	visiting := map[*spec.Marker]bool{}
	var visit func(m *spec.Marker)
	visit = func(m *spec.Marker) {
		if slices.Contains(v.Markers, m) {
			return
		} else if visiting[m] {
			v.Mistake(m.Lines.Of("values"), "the marker %s refers to itself, or to one that refers back", m.Name)
			return
		}
		visiting[m] = true
		v.marker(m, all, func(name string) {
			visit(all[slices.IndexFunc(all, func(m *spec.Marker) bool { return m.Name == name })])
		})
		v.through(m)
		v.Markers = append(v.Markers, m)
	}
	for _, m := range all {
		visit(m)
	}
}

// marker validates m, and calls refers with the name of each marker that m's values refer to.
func (v *Validator) marker(m *spec.Marker, all []*spec.Marker, refers func(marker string)) {
	v.name(m.Lines.Of(""), "marker", m.Name)
	if m.Table == "" {
		v.Mistake(m.Lines.Of("table"), "the marker %s needs a table", m.Name)
	}
	for i, owner := range m.Owners {
		if known := v.personaNames(); !slices.Contains(known, owner) || slices.Contains(m.Owners[:i], owner) {
			v.Mistake(m.Lines.Of("owner"), "an owner is one of the personas, given once: %s", suggest.Unknown("persona", owner, known))
			return
		}
	}
	for _, owner := range append(m.Owners, "")[:max(1, len(m.Owners))] {
		_, err := spec.Scope{Personas: v.Actors(), Markers: all, Self: owner}.Expand(m.Values, func(ref spec.Ref) (any, error) {
			if ref.Marker != "" {
				refers(ref.Marker)
			}
			return "", nil
		})
		if err != nil {
			v.Mistake(m.Lines.Of("values"), "%v", err)
			return
		}
	}
}

// through validates the columns that say whose a marker's row is.
func (v *Validator) through(m *spec.Marker) {
	line := m.Lines.Of("through")
	if m.Lines.Has("through") && (m.Through == nil || len(m.Owners) == 0) {
		v.Mistake(line, "through names the columns that say whose a row is, or is [] for none, and the marker needs an owner")
	}
	for _, column := range m.Through {
		owned := false
		for _, owner := range m.Owners { // marker reports the mistakes in a reference
			_, _ = v.Scope(owner).Expand(m.Values[column], func(ref spec.Ref) (any, error) {
				owned = owned || ref.Persona == owner
				return "", nil
			})
		}
		if !owned {
			v.Mistake(line, "%s cannot say whose the row is: under values it needs $owner, or a marker of the owner's", column)
		}
	}
}
