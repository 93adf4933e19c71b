package access

import (
	"context"
	"maps"
	"slices"
	"strings"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/value"
	"pgtrial/internal/plain/tenancy"
	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
)

// This file has what differs for the users of plain PostgreSQL. Their claims stand for settings, and there is no Auth.

func (a *Actor) claims() (claims object) {
	_ = decode([]byte(a.Claims), &claims) // an actor with no token has no claims
	return claims
}

// Settings returns those that tell the database who the actor is.
func (a *Actor) Settings() map[string]string {
	switch {
	case a.app == nil:
		return map[string]string{"request.jwt.claims": a.Claims}
	case a.unset:
		values := map[string]string{}
		maps.Copy(values, a.app.Defaults)
		maps.Copy(values, a.app.Fixed)
		return values
	}
	return a.app.Values(a.claims())
}

// ActingRole is the role that the actor's statements run as. It is Role, unless each user is a role that is a member of that.
func (a *Actor) ActingRole() string {
	if a.app == nil {
		return a.Role
	}
	return a.app.RoleOf(a.claims())
}

// actSQL is one statement after which a transaction on plain PostgreSQL runs as a.
func (a *Actor) actSQL() string {
	return tenancy.SetSQL(a.Settings()) + ", pg_catalog.set_config('search_path', " + literal(a.app.SearchPath) +
		", true), pg_catalog.set_config('role', " + literal(a.ActingRole()) + ", true)"
}

// Preamble returns the statements that a person would run in a transaction to act as a. It is empty on Supabase.
func (a *Actor) Preamble() string {
	if a.app == nil {
		return ""
	}
	statements := []string{"set local role " + layout.Quote(a.ActingRole())}
	settings := a.Settings()
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		statements = append(statements, "set local "+layout.Quote(strings.Split(name, ".")...)+" = "+textSQL(settings[name]))
	}
	return strings.Join(statements, "; ")
}

// Called returns what a task's actingUser calls the actor, so that it signs in as the actor is now.
func (a *Actor) Called() string {
	if a.given != nil {
		return strings.Join(append([]string{a.Email}, claimWords("", a.given)...), " ")
	}
	if a.app == nil || !strings.HasSuffix(a.Email, tenancy.Domain) {
		return a.Email
	}
	words, usual, claims := []string{a.Email}, a.app.MadeUp(a.Email), a.claims()
	for _, s := range a.app.Settings {
		if held := a.Claim([]string{s.Claim}); held != nil && s.Holds != tenancy.Session && value.Text(claims[s.Claim]) != value.Text(usual[s.Claim]) {
			words = append(words, s.String()+"="+value.Text(held))
		}
	}
	return strings.Join(words, " ")
}

// Is reports whether a stored value is the actor's id. That may be a number.
func (a *Actor) Is(stored any) bool { return a.ID != "" && stored != nil && value.Text(stored) == a.ID }

// withRole gives a the token of a request by nobody, as a role.
func (u *Users) withRole(a *Actor, role string) *Actor {
	token, err := u.gateway.api.Keys.Sign([]byte(value.Text(object{tenancy.RoleClaim: role})))
	u.db.fault(err)
	return u.withToken(a, token)
}

// register makes a user as an application would: with a row in the table of users, and a tenant.
func (u *Users) register(ctx context.Context, a *Actor, p spec.Persona) *Obstacle {
	app := u.schema.Application
	claims := overlaid(app.MadeUp(a.Email), p.Claims)
	a.ID = value.Text(claims[tenancy.SubjectClaim])
	token, err := u.gateway.api.Keys.Sign([]byte(value.Text(claims)))
	u.db.fault(err)
	u.withToken(a, token)
	if app.Users == nil {
		u.addTenants(ctx, a, p, nil)
		return u.mint(ctx, a)
	}
	users, user := u.schema.Find(app.Users.Relation()), object{app.Users.Name: a.ID}
	if app.Email != "" {
		user[app.Email] = a.Email
	}
	u.addTenants(ctx, a, p, users)
	written, refusal := u.markers.insert(ctx, &draft{relation: users, owner: a, given: merged(a.tenantValues(users), user)})
	if refusal != nil && refusal.Code == foreignKeyViolation { // the tenant needs its owner first
		written, refusal = u.markers.insert(ctx, &draft{relation: users, owner: a, given: user})
	}
	if refusal != nil {
		return &Obstacle{Cause: AuthRefused, Exhibit: record.Exhibit{
			Says:    a.String() + " cannot be added to " + users.Short() + ": " + table.Cut(refusal.Message, 300),
			Request: "insert into " + users.Short() + " " + value.Text(written.sent), Response: refusal.Code + " " + refusal.Message,
		}}
	}
	u.addTenants(ctx, a, p, nil)
	return u.mint(ctx, a)
}

// addTenants gives a's tenants their rows, or with users only those that a row of that table would refer to. A tenant that
// the persona names is otherwise a marker's to make. If the table refuses the row, the user can still try to read.
func (u *Users) addTenants(ctx context.Context, a *Actor, p spec.Persona, users *layout.Relation) {
	for _, s := range a.app.Settings {
		if s.Key == nil || a.app.Users != nil && s.Key.Relation() == a.app.Users.Relation() {
			continue
		}
		tenants, key := u.schema.Find(s.Key.Relation()), object{s.Key.Name: a.Claim([]string{s.Claim})}
		wanted := p.Claims[s.Claim] == nil
		if users != nil {
			wanted = slices.ContainsFunc(users.Foreign, func(k *layout.Constraint) bool { return k.Target == tenants })
		}
		if wanted && u.db.Query(ctx, nil, "select from "+tenants.SQL()+" t where "+where(key, true)).Count == 0 {
			_, _ = u.markers.insert(ctx, &draft{relation: tenants, owner: a, given: key})
		}
	}
}

// tenantValues returns the columns of r that say which tenant a row is of, with the actor's.
func (a *Actor) tenantValues(r *layout.Relation) object {
	values := object{}
	if a.app == nil {
		return values
	}
	for _, s := range a.app.Settings {
		if c := find(r.Columns, func(c *layout.Column) bool { return holdsTenant(r, c, s) }); c != nil && s.Holds == tenancy.Tenant {
			values[c.Name] = a.Claim([]string{s.Claim})
		}
	}
	return values
}

func holdsTenant(r *layout.Relation, c *layout.Column, s tenancy.Setting) bool {
	if key, to := r.Reference(c.Name); key != nil && s.Key != nil {
		return key.Target.String() == s.Key.Relation() && to == s.Key.Name
	}
	return (strings.EqualFold(c.Name, s.Claim) || slices.Contains(s.Columns, c.Name)) && !c.Generated
}
