package eval

import (
	"maps"
	"slices"
	"strings"

	"pgtrial/internal/access/spec"
)

// groups gives for each name, and each owner, the personas that it stands for on that owner's rows.
type groups map[string]map[string][]string

func (v *checksValidator) declare(file checksFile) {
	v.groups = file.Groups
	line, personas := file.Lines.Of("groups"), v.signedIn[:len(v.signedIn)-1]
	for _, name := range slices.Sorted(maps.Keys(v.groups)) {
		v.name(line, "group", name)
		for _, owner := range slices.Sorted(maps.Keys(v.groups[name])) {
			v.oneOf(line, "persona", personas, append([]string{owner}, v.groups[name][owner]...)...)
		}
	}
}

// ungrouped returns who with the members of each of the eval's groups in its place.
func (v *checksValidator) ungrouped(line int, who spec.Who, rule *spec.Rule) (plain spec.Who) {
	for _, entry := range who {
		name := strings.TrimPrefix(entry, spec.Maybe)
		group, ok := v.groups[name]
		if !ok {
			plain = append(plain, entry)
			continue
		}
		before := len(plain)
		for _, owner := range slices.Sorted(maps.Keys(group)) {
			if slices.ContainsFunc(v.Markers, func(m *spec.Marker) bool { return rule.Covers(m) && slices.Contains(m.Owners, owner) }) {
				for _, persona := range group[owner] {
					plain = append(plain, strings.TrimSuffix(entry, name)+spec.Among(persona, owner))
				}
			}
		}
		if len(plain) == before {
			v.mistake(line, "the group %s has nobody for the owners of this rule's markers", name)
		}
	}
	return plain
}

func (v *checksValidator) through(m *spec.Marker) {
	if m.Lines.Has("through") && (m.Through == nil || len(m.Owners) == 0) {
		v.mistake(m.Lines.Of("through"), "through names the columns that say whose a row is, or is [] for none, and the marker needs an owner")
	}
	for _, column := range m.Through {
		owned := false
		for _, owner := range m.Owners { // marker reports the mistakes in a reference
			_, _ = spec.Scope{Personas: v.signedIn, Markers: v.Markers, Self: owner}.Expand(m.Values[column], func(ref spec.Ref) (any, error) {
				owned = owned || ref.Persona == owner
				return "", nil
			})
		}
		if !owned {
			v.mistake(m.Lines.Of("through"), "%s cannot say whose the row is: under values it needs $owner, or a marker of the owner's", column)
		}
	}
}

func (v *checksValidator) columns(rule *spec.Rule) {
	line := rule.Lines.Of("columns")
	if rule.Lines.Has("columns") && (len(rule.Columns) == 0 || rule.Create != nil || rule.Delete != nil) {
		v.mistake(line, "columns names those to read or to change; create and delete need a rule of their own")
	}
	for _, m := range slices.DeleteFunc(slices.Clone(v.Markers), func(m *spec.Marker) bool { return !rule.Covers(m) }) {
		for _, column := range rule.Columns {
			value, given := m.Values[column]
			if whole, _ := spec.Whole(value); !given {
				v.mistake(line, "the marker %s needs a value for %s", m.Name, column)
			} else if rule.Read != nil && whole != spec.Any {
				v.mistake(line, "the marker %s needs $any for %s, so that its value can be known again wherever it shows", m.Name, column)
			}
		}
	}
}
