package supabase

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"pgtrial/internal/base/suggest"
	"pgtrial/internal/supabase/auth"
	"pgtrial/internal/world"
)

// claimsSetting is where the Data API puts a token's claims, for policies to read.
const claimsSetting = "request.jwt.claims"

func userOf(u auth.User, claims auth.Claims) world.User {
	return world.User{
		ID: u.ID, Email: u.Email, Role: claims.Role(),
		Claims: json.RawMessage(claims), Settings: map[string]string{claimsSetting: string(claims)},
	}
}

// NewUser implements world.Platform.
func (Platform) NewUser(ctx context.Context, w *world.World) (world.User, error) {
	user := auth.User{ID: uuid.NewString(), Email: "stranger" + MadeUpDomain}
	if party, err := ThirdPartyOf(ctx, w, configOf(w).Auth); err != nil {
		return world.User{}, err
	} else if party != nil && party.Sole {
		return party.signIn(ctx, w, user.ID+MadeUpDomain)
	}
	claims, err := auth.SignedIn(user, uuid.NewString(), time.Now())
	return userOf(user, claims), err
}

// SignIn implements world.Platform. The claims are those that Auth would put in the user's token.
func (Platform) SignIn(ctx context.Context, w *world.World, email string) (world.User, error) {
	if email == "" {
		return userOf(auth.User{}, auth.SignedOut()), nil
	}
	user, inAuth, err := findUser(ctx, w, strings.TrimSpace(email))
	if _, unknown := errors.AsType[world.UserError](err); unknown || err == nil && !inAuth {
		party, partyErr := ThirdPartyOf(ctx, w, configOf(w).Auth)
		if partyErr != nil {
			return world.User{}, partyErr
		}
		// Where there are users of both kinds, a bare email is one of Auth's.
		if words := strings.Fields(email); party != nil && len(words) > 0 && (party.Sole || len(words) > 1 || !strings.Contains(email, "@")) {
			return party.signIn(ctx, w, email)
		}
	}
	if err != nil {
		return world.User{}, err
	}
	claims, err := auth.SignedIn(user, uuid.NewString(), time.Now())
	if hook := configOf(w).Auth.TokenHook; err == nil && hook != nil {
		claims, err = callTokenHook(ctx, w, hook, user, claims)
	}
	return userOf(user, claims), err
}

func callTokenHook(ctx context.Context, w *world.World, hook []string, user auth.User, claims auth.Claims) (auth.Claims, error) {
	pool, err := w.Pool(ctx, auth.Role)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, w.QueryTimeout())
	defer cancel()
	conn, err := pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Release()
	if claims, err = auth.Customize(ctx, conn.Conn(), hook, user.ID, claims); err != nil {
		return nil, world.UserError{Err: fmt.Errorf("%s cannot sign in: %w", user.Email, err)}
	}
	return claims, nil
}

//go:embed user_tables.sql
var userTablesSQL string

// findUser looks for an email in any letter case: in auth.users, and then in public.profiles.
func findUser(ctx context.Context, w *world.World, email string) (_ auth.User, inAuth bool, err error) {
	var tables []struct{ Name, ID string }
	if err := w.Inspect(ctx, &tables, userTablesSQL); err != nil {
		return auth.User{}, false, err
	}
	if strings.ContainsRune(email, 0) {
		return auth.User{}, false, world.UserError{Err: fmt.Errorf("unknown user %q", email)}
	}
	for _, t := range tables {
		// Only auth.users speaks for the token: a profile's "role" is the app's own idea.
		row := fmt.Sprintf("jsonb_build_object('id', u.%s::text, 'email', u.email)", t.ID)
		if t.Name == "auth.users" {
			row = "to_jsonb(u) - 'encrypted_password'"
		}
		var users []auth.User
		sql := fmt.Sprintf("select json_agg(%s) from %s u where lower(u.email::text) = lower($1) "+
			"and u.%s is not null and to_jsonb(u) ->> 'deleted_at' is null", row, t.Name, t.ID)
		if err := w.Inspect(ctx, &users, sql, email); err != nil {
			return auth.User{}, false, fmt.Errorf("looking for %s in %s: %w", email, t.Name, err)
		}
		exact := slices.DeleteFunc(slices.Clone(users), func(u auth.User) bool { return u.Email != email })
		switch {
		case len(users) == 1:
			return users[0], t.Name == "auth.users", nil
		case len(exact) == 1:
			return exact[0], t.Name == "auth.users", nil
		case len(users) > 1:
			return auth.User{}, false, world.UserError{Err: fmt.Errorf("%d users in %s have the email %s", len(users), t.Name, email)}
		}
	}

	var known []string
	for _, t := range tables {
		var emails []string
		// The nearest name is a courtesy: a failure to list them changes only the message.
		_ = w.Inspect(ctx, &emails, "select json_agg(email) from (select email from "+t.Name+" where email::text <> '' limit 5000) as u")
		known = append(known, emails...)
	}
	if len(known) == 0 {
		return auth.User{}, false, world.UserError{
			Err: fmt.Errorf("unknown user %q: no user with an email was found in auth.users or public.profiles", email),
		}
	}
	return auth.User{}, false, world.UserError{Err: errors.New(suggest.Unknown("user", email, known))}
}
