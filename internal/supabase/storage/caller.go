package storage

import (
	"cmp"
	"encoding/json"
	"errors"
	"time"

	"pgtrial/internal/supabase/token"
)

const serviceRole = "service_role"

// caller is who SQL runs as. The zero value is a client with no valid token.
type caller struct {
	token  string
	claims []byte
	Role   string `json:"role"`
	ID     string `json:"sub"`
}

// identify reads the request's token, as far as the route asks for one.
func (c *call) identify() (caller, error) {
	header := c.request.Header.Get("Authorization")
	if bearer, ok := token.Bearer(header); ok {
		header = bearer
	}
	who, err := c.callerOf(header)
	switch {
	case c.access == noToken, c.access == optional && err != nil:
		return caller{}, nil //nolint:nilerr // a route that needs no token takes a bad one as none
	case err != nil:
		return caller{}, denied(err.Error())
	}
	return who, nil
}

func (s *server) callerOf(jwt string) (who caller, err error) {
	who.claims, err = s.verify(jwt, &who)
	who.token, who.Role = jwt, cmp.Or(who.Role, "anon")
	return who, err
}

// verify checks a token's signature and times, and decodes its claims. Its errors are in the real service's words.
func (s *server) verify(jwt string, claims any) (payload []byte, err error) {
	payload, err = s.Keys.Verify(jwt)
	if _, miscounted := errors.AsType[token.PartsError](err); miscounted || errors.Is(err, token.ErrMalformed) {
		return nil, errors.New("Invalid Compact JWS") //nolint:staticcheck // clients match this text
	} else if err != nil {
		return nil, errors.New("signature verification failed")
	}
	var times struct{ Exp, Nbf *float64 }
	switch now := float64(time.Now().Unix()); {
	case json.Unmarshal(payload, &times) != nil || json.Unmarshal(payload, claims) != nil:
		return nil, errors.New("JWT Claims Set must be a top-level JSON object")
	case times.Exp != nil && *times.Exp <= now:
		return nil, errors.New(`"exp" claim timestamp check failed`)
	case times.Nbf != nil && *times.Nbf > now:
		return nil, errors.New(`"nbf" claim timestamp check failed`)
	}
	return payload, nil
}
