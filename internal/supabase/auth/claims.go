package auth

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"
)

// User is the part of a row of auth.users that reaches a token.
type User struct {
	ID           string          `json:"id"`
	Audience     string          `json:"aud"`
	Email        string          `json:"email"`
	Phone        string          `json:"phone"`
	Role         string          `json:"role"`
	AppMetadata  json.RawMessage `json:"raw_app_meta_data"`
	UserMetadata json.RawMessage `json:"raw_user_meta_data"`
	Anonymous    bool            `json:"is_anonymous"`
}

// Claims are the claims of a token, as JSON. Policies read them through auth.jwt().
type Claims json.RawMessage

// SignedOut returns the claims of a request that carries only the anon key.
func SignedOut() Claims { return Claims(`{"iss":"supabase-demo","role":"anon"}`) }

// SignedIn returns the claims that a password sign-in at now would give u, on a
// local Supabase with the default settings. A user with no role or audience,
// who could not really sign in, gets the usual ones.
func SignedIn(u User, sessionID string, now time.Time) (Claims, error) {
	u.Role, u.Audience = cmp.Or(u.Role, defaultRole), cmp.Or(u.Audience, defaultAudience)
	return u.claims(grant{
		issuer: "http://127.0.0.1:54321/auth/v1", sessionID: sessionID,
		at: now, lifetime: time.Hour, proofs: []proof{{"password", now.Unix()}},
	})
}

// grant is what a token says besides who its user is.
type grant struct {
	issuer, sessionID string
	at                time.Time
	lifetime          time.Duration
	proofs            []proof // newest first
}

// proof is an entry of the amr claim: a way in which the user has authenticated.
type proof struct {
	Method    string `json:"method"`
	Timestamp int64  `json:"timestamp"`
}

func (p proof) secondFactor() bool {
	return p.Method == "totp" || p.Method == "mfa/phone" || p.Method == "mfa/webauthn"
}

// claims is the one place where claims are made, for tokens and for personas.
func (u User) claims(g grant) (Claims, error) {
	claims := map[string]any{
		"iss":           g.issuer,
		"sub":           u.ID,
		"aud":           u.Audience,
		"iat":           g.at.Unix(),
		"exp":           g.at.Add(g.lifetime).Unix(),
		"email":         u.Email,
		"phone":         u.Phone,
		"role":          u.Role,
		"app_metadata":  orEmpty(u.AppMetadata),
		"user_metadata": orEmpty(u.UserMetadata),
		"aal":           "aal1",
		"session_id":    g.sessionID,
		"is_anonymous":  u.Anonymous,
	}
	if len(g.proofs) > 0 {
		claims["amr"] = g.proofs
	}
	if slices.ContainsFunc(g.proofs, proof.secondFactor) {
		claims["aal"] = "aal2"
	}
	return json.Marshal(claims)
}

func (u *account) claims(g grant) (Claims, error) {
	user := User{ID: u.ID, Audience: u.Audience, Email: string(u.Email), Phone: string(u.Phone), Role: u.Role, Anonymous: u.Anonymous}
	user.AppMetadata, _ = json.Marshal(u.AppMetadata) // both were decoded from JSON
	user.UserMetadata, _ = json.Marshal(u.UserMetadata)
	return user.claims(g)
}

func orEmpty(metadata json.RawMessage) json.RawMessage {
	if len(metadata) == 0 || string(metadata) == "null" {
		return json.RawMessage("{}")
	}
	return metadata
}

// Role returns the database role that the claims ask for, or "".
func (c Claims) Role() string {
	var claims struct {
		Role string `json:"role"`
	}
	_ = json.Unmarshal(c, &claims)
	return claims.Role
}
