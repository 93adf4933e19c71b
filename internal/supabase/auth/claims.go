// Package auth says what Supabase Auth would put in a user's access token.
package auth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

// User is the part of a row of auth.users that reaches a token.
type User struct {
	ID           string          `json:"id"`
	Email        string          `json:"email"`
	Phone        string          `json:"phone"`
	Role         string          `json:"role"`
	AppMetadata  json.RawMessage `json:"raw_app_meta_data"`
	UserMetadata json.RawMessage `json:"raw_user_meta_data"`
	Anonymous    bool            `json:"is_anonymous"`
}

// Claims are a token's, as JSON. Policies read them through auth.jwt().
type Claims json.RawMessage

// SignedOut returns the claims of a request that carries only the anon key.
func SignedOut() Claims { return Claims(`{"iss":"supabase-demo","role":"anon"}`) }

// SignedIn returns the claims that a password sign-in at now would give u.
func SignedIn(u User, sessionID string, now time.Time) (Claims, error) {
	if u.Role == "" {
		u.Role = "authenticated"
	}
	return json.Marshal(map[string]any{
		"iss":           "http://127.0.0.1:54321/auth/v1",
		"sub":           u.ID,
		"aud":           "authenticated",
		"iat":           now.Unix(),
		"exp":           now.Add(time.Hour).Unix(),
		"email":         u.Email,
		"phone":         u.Phone,
		"role":          u.Role,
		"app_metadata":  orEmpty(u.AppMetadata),
		"user_metadata": orEmpty(u.UserMetadata),
		"aal":           "aal1",
		"amr":           []any{map[string]any{"method": "password", "timestamp": now.Unix()}},
		"session_id":    sessionID,
		"is_anonymous":  u.Anonymous,
	})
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

// Customize passes a user's claims through the project's custom access token
// hook. conn must be supabase_auth_admin's, as Auth's is. Whatever the hook
// writes is rolled back.
func Customize(ctx context.Context, conn *pgx.Conn, hook pgx.Identifier, userID string, claims Claims) (Claims, error) {
	event, err := json.Marshal(map[string]any{"user_id": userID, "claims": json.RawMessage(claims), "authentication_method": "password"})
	if err != nil {
		return nil, err
	}
	tx, err := conn.Begin(ctx)
	if err != nil {
		return nil, err
	}
	defer tx.Rollback(ctx) //nolint:errcheck // a failure here closes the connection, which also rolls back
	var reply struct {
		Claims json.RawMessage `json:"claims"`
		Error  *struct {
			Message string `json:"message"`
		} `json:"error"`
	}
	if err = tx.QueryRow(ctx, "select "+hook.Sanitize()+"($1::jsonb)::jsonb", string(event)).Scan(&reply); err == nil {
		if reply.Error != nil {
			err = errors.New(reply.Error.Message)
		} else if Claims(reply.Claims).Role() == "" {
			err = errors.New("it returned no claims with a role")
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the custom access token hook %s: %w", hook.Sanitize(), err)
	}
	return Claims(reply.Claims), nil
}
