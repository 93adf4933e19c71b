package auth

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/uuid"

	"pgtrial/internal/supabase/token"
)

// bearerClaims are the claims of a token that a request presents. Those that
// are never read are here so that a claim of the wrong type makes the token invalid.
type bearerClaims struct {
	jwt.RegisteredClaims
	Role         string         `json:"role"`
	SessionID    string         `json:"session_id"`
	Email        string         `json:"email"`
	Phone        string         `json:"phone"`
	AppMetadata  map[string]any `json:"app_metadata"`
	UserMetadata map[string]any `json:"user_metadata"`
	AAL          string         `json:"aal"`
	AMR          []any          `json:"amr"`
	Anonymous    bool           `json:"is_anonymous"`
}

func (b *bearerClaims) namesSession() bool {
	return b.SessionID != "" && b.SessionID != uuid.Nil.String()
}

var (
	bearerPattern = regexp.MustCompile(`^(?i:bearer) (\S+)$`)
	algorithms    = []string{"HS256", "RS256", "ES256"}
)

// requireUser admits a user who still exists, and whose session still exists.
func (c *call) requireUser() error {
	if err := c.readBearer(); err != nil {
		return err
	}
	if err := c.findBearer(); err != nil {
		return err
	}
	if c.user.banned() {
		return refuse(http.StatusForbidden, "user_banned", "User is banned")
	}
	return nil
}

func (c *call) requireAdmin() error {
	if err := c.readBearer(); err != nil {
		return err
	}
	if c.bearer.namesSession() {
		if err := c.findBearer(); err != nil {
			return err
		}
		if c.session.expired() {
			return refuse(http.StatusForbidden, "session_expired", "Session is no longer valid")
		}
	}
	if c.bearer.Role != adminRole {
		return refuse(http.StatusForbidden, "not_admin", "User not allowed")
	}
	return nil
}

func (c *call) readBearer() error {
	match := bearerPattern.FindStringSubmatch(c.r.Header.Get("Authorization"))
	if match == nil {
		return refuse(http.StatusUnauthorized, "no_authorization", "This endpoint requires a valid Bearer token")
	}
	var err error
	if c.bearer, err = verify(c.Keys, match[1]); err != nil {
		return refuse(http.StatusForbidden, "bad_jwt", "invalid JWT: unable to parse or verify signature, %v", err)
	}
	return nil
}

// verify gives the same errors as the jwt package, because the real server sends their text to the client.
func verify(keys *token.Keys, text string) (*bearerClaims, error) {
	var claims bearerClaims
	parsed, _, err := jwt.NewParser().ParseUnverified(text, &claims)
	if err != nil {
		return nil, err
	}
	alg, kid := parsed.Method.Alg(), parsed.Header["kid"]
	if !slices.Contains(algorithms, alg) {
		return nil, fmt.Errorf("%w: signing method %s is invalid", jwt.ErrTokenSignatureInvalid, alg)
	}
	switch _, err := keys.Verify(text); {
	case errors.Is(err, token.ErrMalformed):
		return nil, jwt.ErrTokenMalformed
	case errors.Is(err, token.ErrNoKey), alg != "HS256" && kid == nil:
		return nil, fmt.Errorf("%w: error while executing keyfunc: unrecognized JWT kid %v for algorithm %s",
			jwt.ErrTokenUnverifiable, kid, alg)
	case err != nil && alg == "ES256":
		return nil, fmt.Errorf("%w: %w", jwt.ErrTokenSignatureInvalid, jwt.ErrECDSAVerification)
	case err != nil:
		return nil, fmt.Errorf("%w: %w", jwt.ErrTokenSignatureInvalid, jwt.ErrSignatureInvalid)
	}
	if err := jwt.NewValidator().Validate(claims); err != nil {
		return nil, fmt.Errorf("%w: %w", jwt.ErrTokenInvalidClaims, err)
	}
	return &claims, nil
}

func (c *call) findBearer() error {
	if c.bearer.Subject == "" {
		return refuse(http.StatusForbidden, "bad_jwt", "invalid claim: missing sub claim")
	}
	userID, err := uuid.Parse(c.bearer.Subject)
	if err != nil {
		return refuse(http.StatusBadRequest, "bad_jwt", "invalid claim: sub claim must be a UUID")
	}
	s := c.store()
	if c.user = s.userByID(userID.String()); c.user == nil {
		return s.or(refuse(http.StatusForbidden, "user_not_found", "User from sub claim in JWT does not exist"))
	}
	if !c.bearer.namesSession() {
		return nil
	}
	sessionID, err := uuid.Parse(c.bearer.SessionID)
	if err != nil {
		return refuse(http.StatusForbidden, "bad_jwt", "invalid claim: session_id claim must be a UUID")
	}
	if c.session = s.sessionByID(sessionID.String()); c.session == nil {
		return s.or(refuse(http.StatusForbidden, "session_not_found", "Session from session_id claim in JWT does not exist"))
	}
	return nil
}
