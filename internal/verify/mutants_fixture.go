package verify

import (
	"context"
	"slices"

	"pgtrial/internal/access"
	"pgtrial/internal/access/audit"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/value"
	"pgtrial/internal/eval"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/verify/mutant"
	"pgtrial/internal/world"
)

// maxSeededUsers is how many of the project's own users the oracle acts as, besides those that the eval names.
const maxSeededUsers = 4

// writeFixture makes the eval's personas and markers, and two more users with a row in every table.
// This setup is all that the mutants' oracle shares with the access check, and it gets the result as plain data.
func writeFixture(ctx context.Context, w *world.World, config project.Config, e *eval.Eval) (mutant.Fixture, error) {
	if e.NoTokenHook {
		config.Auth.TokenHook = nil
	}
	o := audit.Options{Config: config, Personas: e.Personas, SignUp: e.SignUp, Markers: e.Markers, Pair: true}
	made, err := audit.Prepare(ctx, w, o)
	if err != nil {
		return mutant.Fixture{}, err
	}
	defer made.Close()
	fixture := mutant.Fixture{Schemas: made.Layout.Schemas, SearchPath: made.Layout.SearchPath(), Epoch: made.Epoch}
	add := func(a *access.Actor) {
		if a == nil || slices.ContainsFunc(fixture.Users, func(u *mutant.User) bool { return u.ID == a.ID }) {
			return
		}
		u := &mutant.User{Name: a.Name, Label: a.String(), ID: a.ID, Email: a.Email, Role: a.Role, Claims: a.Claims}
		if u.Become = a.Preamble(); a.Name == spec.Anon {
			u.Label = "a visitor"
		}
		fixture.Users = append(fixture.Users, u)
	}
	add(made.Users.Actor(spec.Anon))
	add(made.Users.Actor(spec.Stranger))
	for _, a := range made.Users.Actors {
		if a.Name != audit.Other { // who can do what audit.Owner can, and is there only to own rows
			add(a)
		}
	}
	limit := len(fixture.Users) + maxSeededUsers
	for _, a := range made.Seeded {
		if len(fixture.Users) < limit {
			add(a)
		}
	}
	for _, r := range made.Markers.Rows {
		m := &mutant.Marker{Name: r.Marker.Name, Relation: r.Relation.OID, Values: map[string]string{}}
		if r.Owner != nil {
			m.Owner = r.Owner.Name
		}
		for column, shown := range r.Shown() {
			if shown != nil {
				m.Values[column] = value.Text(shown)
			}
		}
		fixture.Markers = append(fixture.Markers, m)
	}
	return fixture, made.Err()
}
