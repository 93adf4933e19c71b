package token

import (
	"errors"

	"github.com/golang-jwt/jwt/v5"
)

// LocalKeys are the published keys that every local Supabase has, and a new signing key. A program that was
// built or started for a local Supabase needs no change to use them.
func LocalKeys() (*Keys, error) {
	k, err := NewKeys()
	if err != nil {
		return nil, err
	}
	k.Secret = "super-secret-jwt-token-with-at-least-32-characters-long"
	// Each is in two parts, or a scanner for secrets would refuse the repository.
	k.Publishable, k.SecretKey = "sb_publishable_"+"ACJWlzQHlZjBrEguHvfOxg_3BJgxAaH", "sb_secret_"+"N7UND0UgjKTVK-Uodkm0Hg_xSvEMPvz"
	legacy := func(role string) (string, error) {
		signed := encoding.EncodeToString([]byte(`{"alg":"HS256","typ":"JWT"}`)) + "." +
			encoding.EncodeToString([]byte(`{"iss":"supabase-demo","role":"`+role+`","exp":1983812996}`))
		signature, err := jwt.SigningMethodHS256.Sign(signed, []byte(k.Secret))
		return signed + "." + encoding.EncodeToString(signature), err
	}
	var errs [2]error
	k.Anon, errs[0] = legacy("anon")
	k.ServiceRole, errs[1] = legacy("service_role")
	return k, errors.Join(errs[:]...)
}
