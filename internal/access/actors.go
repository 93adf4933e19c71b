package access

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/access/sample"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
	"pgtrial/internal/supabase/auth"
	"pgtrial/internal/world"
)

// Actor is a persona that is ready to send requests.
type Actor struct {
	Name      string
	ID, Email string // empty for the visitor
	// Steps are what a stranger did first, to gain rights.
	Steps []string

	role, token, password string
	claims                []byte
	header                http.Header
	handle                string // the part of a made user's email that occurs nowhere else
}

// String is the actor in a sentence.
func (a *Actor) String() string {
	switch a.Name {
	case spec.Anon:
		return "a signed-out visitor"
	case spec.Stranger:
		return "a signed-in stranger"
	}
	return a.Name
}

// Actor returns the named persona, or nil if it could not be signed in.
func (l *Lab) Actor(name string) *Actor {
	if name == spec.Service {
		return l.service
	}
	if i := slices.IndexFunc(l.Actors, func(a *Actor) bool { return a.Name == name }); i >= 0 {
		return l.Actors[i]
	}
	return nil
}

// SignIn makes the Actors. One that the project does not let in is added to Unfit.
func (l *Lab) SignIn(ctx context.Context) {
	l.service = l.withToken(&Actor{Name: spec.Service}, l.api.Keys.ServiceRole)
	for _, p := range append(slices.Clone(l.Personas), spec.Persona{Name: spec.Stranger}) {
		a, obstacle := l.user(ctx, p)
		if obstacle == nil {
			l.Actors = append(l.Actors, a)
		} else {
			l.Unfit = append(l.Unfit, Obstacle{Exhibit: *obstacle})
		}
	}
	l.Actors = append(l.Actors, l.withToken(&Actor{Name: spec.Anon}, l.api.Keys.Anon))
	for _, a := range l.Actors {
		l.learnRole(ctx, a)
	}
}

func (l *Lab) withToken(a *Actor, token string) *Actor {
	claims, err := l.api.Keys.Verify(token)
	if err != nil {
		l.fault(fmt.Errorf("the token of %s: %w", a.Name, err))
	}
	a.token, a.claims, a.role = token, claims, auth.Claims(claims).Role()
	return a
}

var userMetadata = regexp.MustCompile(`user_metadata|raw_user_meta_data`)

// user makes a persona through Auth, so that the project's triggers fire, or finds one that exists.
func (l *Lab) user(ctx context.Context, p spec.Persona) (*Actor, *record.Exhibit) {
	a := &Actor{Name: p.Name, Email: p.Email}
	if p.Email != "" {
		return a, l.mint(ctx, a)
	}
	a.handle, a.password = sample.Word(), "Aa1!"+rand.Text()
	if a.Email = a.handle + "@example.test"; l.Survey && l.Actor(spec.Anon) == nil {
		a.Email, a.handle = strings.ReplaceAll(p.Name, "_", "-")+"@pgtrial.test", ""
	}
	create := func(usual object) *record.Exhibit {
		expanded, _ := spec.Scope{}.Expand(usual, func(spec.Ref) (any, error) { return sample.Word(), nil }) // it was checked when it was read
		metadata := object{}
		maps.Copy(metadata, expanded.(object))
		maps.Copy(metadata, p.UserMetadata)
		body := object{"email": a.Email, "password": a.password, "email_confirm": true, "user_metadata": metadata, "app_metadata": p.AppMetadata}
		var made struct{ ID string }
		obstacle := l.auth(ctx, l.service, "POST /admin/users", body, &made, a.String()+" cannot be signed up")
		a.ID = made.ID
		return obstacle
	}
	obstacle := create(l.SignUp)
	if obstacle != nil && l.Survey && l.SignUp == nil {
		// Each key alone, and then all: one of them may have to be something that a word is not.
		var guesses []object
		all := object{}
		for _, key := range l.Layout.Fired(l.Layout.Users()).Keys() {
			guesses, all[key] = append(guesses, object{key: "$" + spec.Any}), "$"+spec.Any
		}
		for _, guess := range append(guesses, all) {
			if obstacle != nil && l.err == nil && create(guess) == nil {
				l.SignUp, obstacle = guess, nil
			}
		}
	}
	if obstacle != nil {
		return nil, obstacle
	}
	return a, l.renew(ctx, a)
}

// Admit signs in a user that the project has, and does not make them one of the Actors.
func (l *Lab) Admit(ctx context.Context, email string) (*Actor, *record.Exhibit) {
	a, obstacle := l.user(ctx, spec.Persona{Name: email, Email: email})
	if obstacle == nil {
		l.learnRole(ctx, a)
	}
	return a, obstacle
}

// learnRole reads the privileges of a role of the project's own, which a token hook can give.
func (l *Lab) learnRole(ctx context.Context, a *Actor) {
	if !slices.Contains(usualRoles, a.role) && !slices.Contains(l.roles, a.role) && l.err == nil {
		l.roles = append(l.roles, a.role)
		l.fault(l.Layout.AddRole(ctx, world.Neutral{World: l.world}, a.role))
	}
}

// renew signs a made user in, so that the token says what the database does now.
func (l *Lab) renew(ctx context.Context, a *Actor) *record.Exhibit {
	if !l.Config.Auth.EmailSignup { // its users come by other means than a password
		return l.mint(ctx, a)
	}
	var session struct {
		Token string `json:"access_token"`
	}
	obstacle := l.auth(ctx, l.service, "POST /token?grant_type=password", object{"email": a.Email, "password": a.password}, &session, a.String()+" cannot sign in")
	if obstacle == nil {
		l.withToken(a, session.Token)
	}
	return obstacle
}

// mint gives a user the token that signing in would, with no password.
func (l *Lab) mint(ctx context.Context, a *Actor) *record.Exhibit {
	user, err := l.world.SignIn(ctx, a.Email)
	token := ""
	if err == nil {
		token, err = l.api.Keys.Sign(user.Claims)
	}
	if err != nil {
		if _, theirs := errors.AsType[world.UserError](err); !theirs {
			l.fault(err)
		}
		return &record.Exhibit{Says: err.Error(), Persona: a.Name}
	}
	a.ID = user.ID
	l.openSession(ctx, l.withToken(a, token))
	return nil
}

// auth calls a route of Auth. A refusal is an exhibit, whose sentence starts with failure.
func (l *Lab) auth(ctx context.Context, as *Actor, route string, body object, into any, failure string) *record.Exhibit {
	method, path, _ := strings.Cut(route, " ")
	resp := l.send(ctx, as, Request{Method: method, Path: "/auth/v1" + path, Body: body})
	if resp.OK() && decode(resp.Body, into) == nil {
		return nil
	}
	cause := string(resp.Body)
	if entries := l.api.Log.Entries(); len(entries) > 0 && entries[len(entries)-1].Cause != "" {
		cause = entries[len(entries)-1].Cause
	}
	// Whatever the cause, it is the project's only if the database is still there.
	l.fault(l.db.Ping(ctx))
	return &record.Exhibit{Says: failure + ": " + table.Cut(cause, 400), Request: method + " /auth/v1" + path, Response: resp.String()}
}
