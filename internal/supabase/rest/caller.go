package rest

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"time"

	"pgtrial/internal/supabase/rest/apierr"
	"pgtrial/internal/supabase/rest/schema"
	"pgtrial/internal/supabase/token"
)

// caller is who a request acts as.
type caller struct {
	role   string
	claims []byte
}

// identify reads the Authorization header. A request with no bearer token is
// anonymous, and one with a bad token never is.
func identify(header string, keys *token.Keys, config schema.Config, now time.Time) (c caller, err error) {
	claims := map[string]json.RawMessage{}
	if bearer, ok := token.Bearer(header); ok {
		payload, err := keys.Verify(bearer)
		if err != nil {
			return c, undecodable(bearer, err)
		}
		if json.Unmarshal(payload, &claims) != nil || claims == nil {
			return c, badToken(303, "Parsing claims failed")
		}
		if err := checkClaims(claims, config.Audience, now); err != nil {
			return c, err
		}
	}
	c.role = config.AnonRole
	if role, ok := claims["role"]; ok && (role[0] != '"' || json.Unmarshal(role, &c.role) != nil) {
		c.role = string(role)
	}
	if c.role == "" {
		e := apierr.New(http.StatusUnauthorized, 302, "Anonymous access is disabled")
		e.Header = map[string]string{"WWW-Authenticate": "Bearer"}
		return c, e
	}
	if claims["role"], err = json.Marshal(c.role); err == nil {
		c.claims, err = json.Marshal(claims)
	}
	return c, err
}

func badToken(code int, format string, args ...any) *apierr.Error {
	e := apierr.New(http.StatusUnauthorized, code, format, args...)
	e.Header = map[string]string{"WWW-Authenticate": fmt.Sprintf(`Bearer error="invalid_token", error_description=%q`, e.Message)}
	return e
}

func undecodable(bearer string, err error) error {
	parts, miscounted := errors.AsType[token.PartsError](err)
	switch {
	case bearer == "":
		return badToken(301, "Empty JWT is sent in Authorization header")
	case miscounted:
		return badToken(301, "Expected 3 parts in JWT; got %d", int(parts))
	case errors.Is(err, token.ErrUnsigned):
		return badToken(301, "Wrong or unsupported encoding algorithm").Detailed("JWT is unsecured but expected 'alg' was not 'none'")
	case errors.Is(err, token.ErrNoKey):
		return badToken(301, "No suitable key or wrong key type").Detailed("No suitable key was found to decode the JWT")
	case errors.Is(err, token.ErrSignature):
		return badToken(301, "No suitable key or wrong key type").Detailed("None of the keys was able to decode the JWT")
	}
	return badToken(301, "JWT cryptographic operation failed")
}

func checkClaims(claims map[string]json.RawMessage, audience string, now time.Time) error {
	const slack = 30 // seconds by which clocks may differ
	for _, rule := range []struct {
		claim, broken string
		ahead         float64 // 1 if the claim must not be in the future, and -1 the past
	}{{"exp", "JWT expired", -1}, {"nbf", "JWT not yet valid", 1}, {"iat", "JWT issued at future", 1}} {
		var at *float64
		if raw, ok := claims[rule.claim]; ok && json.Unmarshal(raw, &at) != nil {
			return badToken(303, "The JWT '%s' claim must be a number", rule.claim)
		}
		// PostgREST reads a time that is not a whole number as 0.
		if at != nil && *at != math.Trunc(*at) {
			*at = 0
		}
		if at != nil && (*at-float64(now.Unix()))*rule.ahead > slack {
			return badToken(303, "%s", rule.broken)
		}
	}
	raw, ok := claims["aud"]
	if !ok {
		return nil
	}
	if raw[0] == '"' {
		raw = slices.Concat([]byte("["), raw, []byte("]"))
	}
	var audiences []string
	if json.Unmarshal(raw, &audiences) != nil {
		return badToken(303, "The JWT 'aud' claim must be a string or an array of strings")
	}
	if audience != "" && len(audiences) > 0 && !slices.Contains(audiences, audience) {
		return badToken(303, "JWT not in audience")
	}
	return nil
}
