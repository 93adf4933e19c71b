package supabase

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"pgtrial/internal/supabase/auth"
	"pgtrial/internal/supabase/database"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
)

// MadeUpDomain ends the email of a third party's user whom pgtrial has invented. Any such address can sign in.
const MadeUpDomain = "@pgtrial.test"

// ThirdParty is a provider of sign-in, such as Clerk, whose users are claims and have no row in auth.users.
type ThirdParty struct {
	project.ThirdParty // its Name is empty if only the schema shows that there is one
	// Sole says that the project has no use for auth.users.
	Sole bool

	users []struct{ Table, ID string } // where an email may be found with its subject
}

//go:embed thirdparty.sql
var thirdPartySQL string

// ThirdPartyOf returns the provider that config names, or else one that w's schema implies: it reads a token's subject as
// text, and uses neither auth.uid() nor auth.users. It returns nil if there is none.
func ThirdPartyOf(ctx context.Context, w *world.World, config project.Auth) (*ThirdParty, error) {
	var schema struct {
		UsesAuth, UsesUID, ReadsSubject, WantsUUID bool
		Firebase                                   string
		Users                                      []struct{ Table, ID string }
	}
	if err := (world.Neutral{World: w}).Inspect(ctx, &schema, thirdPartySQL, strings.Join(database.Schemas, ",")); err != nil {
		return nil, fmt.Errorf("looking for third-party auth: %w", err)
	}
	p := &ThirdParty{ThirdParty: config.ThirdParty, Sole: !schema.UsesAuth, users: schema.Users}
	if schema.Firebase != "" && (p.Name == "" || p.Name == project.Firebase) {
		p.ThirdParty = project.FirebaseProject(schema.Firebase)
	}
	if p.Name == "" && (schema.UsesAuth || schema.UsesUID || !schema.ReadsSubject || schema.WantsUUID) {
		return nil, nil
	}
	return p, nil
}

// Note says, for a report, whom the project's users were taken to be.
func (p *ThirdParty) Note() string {
	switch {
	case !p.Sole:
		return fmt.Sprintf("The project takes tokens from %s, and also uses auth.users, so only users of Supabase Auth "+
			"were tried.", p.Name)
	case p.Name == "":
		return "The project reads a token's subject as text, and uses neither auth.uid() nor auth.users, so its users were taken " +
			"to be a third party's: claims, with no row in auth.users."
	}
	return fmt.Sprintf("The project's users are %s's: claims, with no row in auth.users.", p.Name)
}

// subjectOf invents an id of the provider's form. It is the same for the same email, in any world.
func (p *ThirdParty) subjectOf(email string) string {
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(strings.ToLower(email))))
	switch p.Name {
	case project.Cognito:
		return uuid.NewSHA1(uuid.NameSpaceURL, []byte(id)).String()
	case project.Auth0:
		return "auth0|" + id[:24]
	case project.Firebase:
		return "f" + id[:27]
	}
	return "user_" + id[:27]
}

// signIn makes the user that name stands for: a subject or an email, and then any claims, as in "user_2a o.id=org_1".
func (p *ThirdParty) signIn(ctx context.Context, w *world.World, name string) (world.User, error) {
	words, now := strings.Fields(name), time.Now()
	claims := map[string]any{
		"sub": words[0], "role": "authenticated", "iss": cmp.Or(p.Issuer, "https://auth.pgtrial.test"),
		"aud": cmp.Or(p.Audience, "authenticated"), "iat": now.Unix(), "exp": now.Add(time.Hour).Unix(),
	}
	marks := []string{words[0]} // one of which the database must hold, or a slip of the pen would test someone who has nothing
	for _, word := range words[1:] {
		path, text, ok := strings.Cut(word, "=")
		if !ok || path == "" || text == "" {
			return world.User{}, world.UserError{Err: fmt.Errorf("user %q: write each claim as NAME=VALUE, as in org_id=org_1", name)}
		}
		if setClaim(claims, strings.Split(path, "."), text); strings.HasSuffix(strings.ToLower(path), "id") {
			marks = append(marks, text)
		}
	}
	switch email := words[0]; {
	case strings.HasSuffix(email, MadeUpDomain):
		claims["sub"], claims["email"], marks = p.subjectOf(email), email, nil
	case strings.Contains(email, "@"):
		subject, err := p.find(ctx, w, email)
		if err != nil {
			return world.User{}, err
		}
		claims["sub"], claims["email"], marks = subject, email, nil
	}
	if lacking, err := w.Lacks(ctx, marks); err != nil {
		return world.User{}, err
	} else if marks != nil && len(lacking) == len(marks) {
		return world.User{}, world.UserError{Err: fmt.Errorf("unknown user %q: no row holds %s", name, strings.Join(marks, " or "))}
	}
	raw, err := json.Marshal(claims)
	// Whoever signs this user in again goes by Email, so it is all that was given.
	return userOf(auth.User{ID: fmt.Sprint(claims["sub"]), Email: strings.Join(words, " ")}, raw), err
}

// setClaim takes text for JSON if it is a flag, a list or an object.
func setClaim(claims map[string]any, path []string, text string) {
	for _, key := range path[:len(path)-1] {
		inner, ok := claims[key].(map[string]any)
		if !ok {
			inner = map[string]any{}
		}
		claims[key], claims = inner, inner
	}
	claims[path[len(path)-1]] = text
	if (text == "true" || text == "false" || strings.ContainsAny(text[:1], "[{")) && json.Valid([]byte(text)) {
		claims[path[len(path)-1]] = json.RawMessage(text)
	}
}

// find returns the subject that the project's own table of users has beside an email.
func (p *ThirdParty) find(ctx context.Context, w *world.World, email string) (string, error) {
	for _, t := range p.users {
		var subjects []string
		sql := fmt.Sprintf("select json_agg(distinct %s) from %s where lower(email::text) = lower($1) and %[1]s is not null", t.ID, t.Table)
		switch err := w.Inspect(ctx, &subjects, sql, email); {
		case err != nil:
			return "", fmt.Errorf("looking for %s in %s: %w", email, t.Table, err)
		case len(subjects) == 1:
			return subjects[0], nil
		case len(subjects) > 1:
			return "", world.UserError{Err: fmt.Errorf("%d users in %s have the email %s", len(subjects), t.Table, email)}
		}
	}
	return "", world.UserError{Err: fmt.Errorf("unknown user %q: the project's users are a third party's, and no table of users "+
		"has that email; give the user's id, as the token's sub has it", email)}
}
