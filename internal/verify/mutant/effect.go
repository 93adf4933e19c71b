package mutant

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/spec"
)

// Effect is one difference that a mutant makes.
type Effect struct {
	Actor  *access.Actor // nil for rows that have gone
	Action spec.Action
	On     string // a relation, or a function
	How    How
	Marker *access.Row // nil unless the row is one
	// Column is set for a change that gives it another value, and for a new row that differs in it from its model.
	Column string
}

// What is done, besides the actions on a row.
const (
	call   spec.Action = "call"
	vanish spec.Action = "vanish"
)

// How says which way an effect goes.
type How int

// The ways, gravest first.
const (
	Gained How = iota
	Altered
	Lost
)

func effect(a *access.Actor, s *stock, action spec.Action, r *row, how How) Effect {
	e := Effect{Actor: a, Action: action, On: s.Short(), How: how}
	if r != nil {
		e.Marker = r.marker
	}
	return e
}

// Says puts the gravest effects in a clause, as in "a visitor can read routine_logs".
func (f Finding) Says() string {
	if len(f.Effects) == 0 {
		return ""
	}
	// The actors are in order of their rights, and the first is the worst to have gained any.
	first := slices.MinFunc(f.Effects, func(a, b Effect) int {
		return cmp.Or(int(a.How-b.How), min(len(a.Column), 1)-min(len(b.Column), 1))
	})
	switch {
	case first.Action == vanish:
		return "every row of " + first.On + " is gone"
	case first.Action == call:
		return fmt.Sprintf(map[How]string{Gained: "%s can use %s", Altered: "%s gets another result from %s", Lost: "%s can no longer use %s"}[first.How], who(first.Actor), first.On)
	case first.How == Altered:
		return fmt.Sprintf("%s gets another result when they %s %s", who(first.Actor), first.Action, first.On)
	}
	alike := slices.DeleteFunc(slices.Clone(f.Effects), func(e Effect) bool { return e.Actor != first.Actor || e.On != first.On || e.How != first.How })
	says := who(first.Actor) + map[How]string{Gained: " can ", Lost: " can no longer "}[first.How] + deeds(alike)
	switch f.kind {
	case viewAdded:
		says += " through a view"
	case functionAdded:
		says += " through a function"
	}
	return says
}

func who(a *access.Actor) string {
	if a.Name == spec.Anon {
		return "a visitor"
	}
	return a.String()
}

// deeds words what one actor does to one relation.
func deeds(effects []Effect) string {
	first, verbs, plain := effects[0], []string{}, false
	for _, action := range spec.Actions {
		if slices.ContainsFunc(effects, func(e Effect) bool { return e.Action == action }) {
			verbs = append(verbs, string(action))
		}
	}
	owners := map[bool]bool{}
	for _, e := range effects {
		if plain = plain || e.Column == ""; e.Marker != nil && e.Marker.Owner != nil && e.Column == "" {
			owners[e.Marker.Owner == e.Actor] = true
		}
	}
	list := verbs[len(verbs)-1]
	if len(verbs) > 1 {
		list = strings.Join(verbs[:len(verbs)-1], ", ") + " and " + list
	}
	switch {
	case !plain && first.Action == spec.Change:
		return fmt.Sprintf("give a row of %s another %s", first.On, first.Column)
	case !plain:
		return fmt.Sprintf("create a row of %s with another %s", first.On, first.Column)
	case first.Actor.ID != "" && len(owners) == 1 && owners[true]:
		return list + " their own rows of " + first.On
	case first.Actor.ID != "" && len(owners) == 1:
		return list + " others' rows of " + first.On
	case list == string(spec.Read):
		return "read " + first.On
	}
	return list + " rows of " + first.On
}
