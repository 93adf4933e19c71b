package access

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/sample"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/value"
	"pgtrial/internal/plain/tenancy"
	"pgtrial/internal/record"
	"pgtrial/internal/supabase"
	"pgtrial/internal/supabase/auth"
	"pgtrial/internal/world"
)

// Actor is a persona that is ready to send requests.
type Actor struct {
	Name      string
	ID, Email string // empty for the visitor
	Role      string // the database role that the actor's requests run as
	Claims    string // of the actor's token, as JSON
	HasPast   bool   // its persona has a history, or events such as a ban

	token, password string
	header          http.Header
	handle          string // the random part of Email, if it has one
	given           object // the claims that a third party's user was given; nil for any other user

	app   *tenancy.Application // nil on Supabase
	unset bool                 // see Engine.Unidentified
}

// Outsider reports whether the actor is the visitor or a stranger, and so owns no marker row.
func (a *Actor) Outsider() bool { return a.Name == spec.Anon || a.Name == spec.Stranger }

// Claim returns a claim of the actor's token, or nil. Of a list it returns the first item.
func (a *Actor) Claim(path []string) (claim any) {
	_ = decode([]byte(a.Claims), &claim) // an actor with no token has no claims
	for _, key := range path {
		parent, _ := claim.(object)
		claim = parent[key]
	}
	if list, ok := claim.([]any); ok && len(list) > 0 {
		return list[0]
	}
	return claim
}

// becomeSQL makes the rest of a transaction run as a, as the Data API would.
func (a *Actor) becomeSQL() string {
	if a.app != nil {
		return a.actSQL()
	}
	return a.SettingsSQL() + "; set local search_path = public, extensions; set local role " + pgx.Identifier{a.Role}.Sanitize()
}

// SettingsSQL makes the settings of a request by a, which a trigger or a default may read.
func (a *Actor) SettingsSQL() string {
	if a.app != nil {
		return tenancy.SetSQL(a.Settings())
	}
	headers := object{"content-type": "application/json", "user-agent": "pgtrial", "x-forwarded-for": "127.0.0.1"}
	if a.token != "" {
		headers["authorization"] = "Bearer " + a.token
	}
	return "set local request.jwt.claims = " + literal(a.Claims) + "; set local request.headers = " + literal(value.Text(headers)) +
		"; set local request.cookies = '{}'; set local request.method = 'POST'; set local request.path = '/'"
}

var usualRoles = []string{"anon", "authenticated", spec.Service}

// Users makes actors and signs them in. It is the only part of the engine that talks to Auth for them.
type Users struct {
	Actors  []*Actor       // the personas in order, then the stranger and the visitor
	Service *Actor         // has the service key
	SignUp  map[string]any // Options.SignUp, or the guess that worked
	// ThirdParty is nil unless the project takes a third party's tokens.
	ThirdParty *supabase.ThirdParty
	// Bypassed has what Auth said of each user who was then stored with no trigger firing.
	Bypassed []Obstacle

	options Options
	world   *world.World
	schema  *layout.Layout
	db      *DB
	gateway *gateway
	markers *Markers
	roles   []string // whose privileges have been read, besides usualRoles
	author  *Actor   // see orAuthor
}

// Add has SignIn make more personas. One whose name is taken is left out.
func (u *Users) Add(personas []spec.Persona) {
	for _, p := range personas {
		if !slices.ContainsFunc(u.options.Personas, func(other spec.Persona) bool { return other.Name == p.Name }) {
			u.options.Personas = append(slices.Clip(u.options.Personas), p)
		}
	}
}

// Actor returns the named persona, or nil if it could not be signed in.
func (u *Users) Actor(name string) *Actor {
	if name == spec.Service {
		return u.Service
	}
	return find(u.Actors, func(a *Actor) bool { return a.Name == name })
}

func (u *Users) signInAll(ctx context.Context) (obstacles []Obstacle) {
	u.Service = u.withToken(&Actor{Name: spec.Service}, u.gateway.api.Keys.ServiceRole)
	visitor := u.withToken(&Actor{Name: spec.Anon}, u.gateway.api.Keys.Anon)
	if app := u.schema.Application; app != nil {
		u.withRole(visitor, app.VisitorRole)
		u.learnRole(ctx, u.withRole(u.Service, u.db.bypassRole))
	}
	personas := slices.Clone(u.options.Personas)
	if !slices.ContainsFunc(personas, func(p spec.Persona) bool { return p.Name == spec.Stranger }) {
		personas = append(personas, spec.Persona{Name: spec.Stranger})
	}
	for _, p := range personas {
		a := &Actor{Name: p.Name, Email: p.Email}
		var obstacle *Obstacle
		switch same := u.Actor(p.Same); {
		case same != nil:
			*a = *same
			a.Name = p.Name
		case p.Same != "": // that user is an obstacle already
			continue
		case p.Email != "":
			obstacle = u.mint(ctx, a)
		default:
			a, obstacle = u.create(ctx, p, u.options.NamedEmails)
		}
		if obstacle != nil {
			obstacles = append(obstacles, *obstacle)
		} else {
			u.Actors = append(u.Actors, u.withClaims(a, p.Claims))
		}
	}
	u.Actors = append(u.Actors, visitor)
	for _, a := range u.Actors {
		u.learnRole(ctx, a)
	}
	return obstacles
}

// Refresh gives each persona a new token, with the claims that a token hook or a trigger makes of the rows as they are.
// One that can no longer sign in keeps its token.
func (u *Users) Refresh(ctx context.Context) {
	for _, p := range u.options.Personas {
		if a := u.Actor(p.Name); a != nil && a.given == nil && u.mint(ctx, a) == nil {
			u.learnRole(ctx, u.withClaims(a, p.Claims))
		}
	}
}

// SignInSeeded signs in a user that the project already has. The user is not added to Actors.
func (u *Users) SignInSeeded(ctx context.Context, email string) (*Actor, *Obstacle) {
	a := &Actor{Name: email, Email: email}
	obstacle := u.mint(ctx, a)
	if obstacle == nil {
		u.learnRole(ctx, a)
	}
	return a, obstacle
}

// orAuthor returns owner. If that is nil it returns a user who sends no requests, and so can own any row.
func (u *Users) orAuthor(ctx context.Context, owner *Actor) *Actor {
	if owner != nil {
		return owner
	}
	if u.author == nil {
		u.author, _ = u.create(ctx, spec.Persona{Name: "an author"}, false) // without one, the row becomes the obstacle
	}
	return u.author
}

// create makes a user through Auth, so that the project's triggers fire, and signs the user in.
func (u *Users) create(ctx context.Context, p spec.Persona, namedEmail bool) (*Actor, *Obstacle) {
	a := &Actor{Name: p.Name, HasPast: len(p.Then)+len(p.After) > 0, password: "Aa1!" + rand.Text()}
	if namedEmail {
		a.Email = strings.ReplaceAll(p.Name, "_", "-") + "@pgtrial.test"
	} else {
		a.handle = sample.Word()
		a.Email = a.handle + "@example.test"
	}
	if u.schema.Application != nil {
		name, _, _ := strings.Cut(a.Email, "@")
		a.Email = strings.ReplaceAll(name, " ", "-") + tenancy.Domain
		if obstacle := u.register(ctx, a, p); obstacle != nil {
			return nil, obstacle
		}
		return a, nil
	}
	if u.OnlyClaims() {
		return u.claim(ctx, a, p)
	}
	obstacle := u.signUp(ctx, a, p, u.SignUp)
	if obstacle != nil && u.options.GuessSignUp && u.SignUp == nil && u.Bypassed == nil {
		for _, guess := range append(signUpGuesses(u.schema), u.fittingMetadata(ctx)) {
			if obstacle == nil || u.db.err != nil {
				break
			}
			if obstacle = u.signUp(ctx, a, p, guess); obstacle == nil {
				u.SignUp = guess
			}
		}
	}
	if obstacle == nil {
		obstacle = u.signIn(ctx, a)
	} else if u.bypass(ctx, a, p, obstacle) {
		obstacle = u.mint(ctx, a)
	}
	if obstacle != nil {
		return nil, obstacle
	}
	return a, nil
}

// signUpGuesses returns user_metadata with each key that the sign-up triggers read, and then with all of them.
// Single keys come first because one key may need a value that is not a word.
func signUpGuesses(schema *layout.Layout) (guesses []object) {
	all := object{}
	for _, key := range schema.Fired(schema.Users()).Keys() {
		guesses, all[key] = append(guesses, object{key: "$" + spec.Any}), "$"+spec.Any
	}
	return append(guesses, all)
}

func (u *Users) signUp(ctx context.Context, a *Actor, p spec.Persona, common object) *Obstacle {
	// The references were checked when the eval was read.
	expanded, _ := spec.Scope{}.Expand(common, func(spec.Ref) (any, error) { return sample.Word(), nil })
	body := object{"email": a.Email, "password": a.password, "email_confirm": true}
	body["user_metadata"], body["app_metadata"] = merged(expanded.(object), p.UserMetadata), p.AppMetadata
	var made struct{ ID string }
	obstacle := u.post(ctx, "/auth/v1/admin/users", body, &made, a.String()+" cannot be signed up")
	a.ID = made.ID
	return obstacle
}

// signIn gives a new user a token, with the claims that the database would give them at this moment.
func (u *Users) signIn(ctx context.Context, a *Actor) *Obstacle {
	if !u.options.Config.Auth.EmailSignup { // the project's users have no passwords
		return u.mint(ctx, a)
	}
	var session struct {
		Token string `json:"access_token"`
	}
	body := object{"email": a.Email, "password": a.password}
	obstacle := u.post(ctx, "/auth/v1/token?grant_type=password", body, &session, a.String()+" cannot sign in")
	if obstacle == nil {
		u.withToken(a, session.Token)
	}
	return obstacle
}

// mint gives a user the token that signing in would, without a password.
func (u *Users) mint(ctx context.Context, a *Actor) *Obstacle {
	user, err := u.world.SignIn(ctx, a.Email)
	token := ""
	if err == nil {
		token, err = u.gateway.api.Keys.Sign(user.Claims)
	}
	if err != nil {
		if _, theirs := errors.AsType[world.UserError](err); !theirs {
			u.db.fault(err)
		}
		obstacle := &Obstacle{Cause: AuthRefused, Exhibit: record.Exhibit{Says: err.Error(), Persona: a.Name}}
		if user.ID == "" {
			obstacle.Cause = UnknownUser
		}
		return obstacle
	}
	a.ID = user.ID
	if u.withToken(a, token); a.app != nil {
		return nil
	}
	// Signing in would store the token's session, and a policy may check that it is there.
	_ = u.db.try(ctx, nil, fmt.Sprintf(`insert into auth.sessions (id, user_id, created_at, updated_at, aal)
		select (%s::jsonb ->> 'session_id')::uuid, id, now(), now(), 'aal1' from auth.users where id::text = %s`,
		literal(a.Claims), literal(a.ID)))
	return nil
}

func (u *Users) withToken(a *Actor, token string) *Actor {
	claims, err := u.gateway.api.Keys.Verify(token)
	if err != nil {
		u.db.fault(fmt.Errorf("the token of %s: %w", a.Name, err))
	}
	a.token, a.Claims, a.Role = token, string(claims), auth.Claims(claims).Role()
	a.app = u.schema.Application
	return a
}

// withClaims merges claims into a's token.
func (u *Users) withClaims(a *Actor, claims object) *Actor {
	if len(claims) == 0 {
		return a
	}
	if a.given != nil {
		a.given = overlaid(a.given, claims)
	}
	var own object
	u.db.fault(decode([]byte(a.Claims), &own))
	token, err := u.gateway.api.Keys.Sign([]byte(value.Text(overlaid(own, claims))))
	u.db.fault(err)
	return u.withToken(a, token)
}

// overlaid returns base with the values of over, at any depth.
func overlaid(base, over object) object {
	all := merged(base, over)
	for key, val := range over {
		inner, isObject := val.(object)
		if under, both := base[key].(object); isObject && both {
			all[key] = overlaid(under, inner)
		}
	}
	return all
}

// learnRole reads the privileges of a's role, if that is one of the project's own. A token hook can assign such a role.
func (u *Users) learnRole(ctx context.Context, a *Actor) {
	if !slices.Contains(usualRoles, a.Role) && !slices.Contains(u.roles, a.Role) && u.db.err == nil {
		u.roles = append(u.roles, a.Role)
		u.db.fault(u.schema.AddRole(ctx, world.Neutral{World: u.world}, a.Role))
	}
}

// post calls Auth with the service key. If Auth refuses, the obstacle's sentence starts with failure.
func (u *Users) post(ctx context.Context, path string, body object, into any, failure string) *Obstacle {
	req := Request{Method: http.MethodPost, Path: path, Body: body}
	resp := u.gateway.send(ctx, u.Service, req)
	if resp.OK() && decode(resp.Body, into) == nil {
		return nil
	}
	says := failure + ": " + u.gateway.lastCause(ctx, string(resp.Body))
	return &Obstacle{Cause: AuthRefused, Exhibit: record.Exhibit{Says: says, Request: "POST " + path, Response: resp.String()}}
}
