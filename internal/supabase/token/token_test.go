package token

import (
	"crypto/x509"
	"errors"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"
)

func TestVerify(t *testing.T) {
	must := func(token string, err error) string {
		if err != nil {
			t.Fatal(err)
		}
		return token
	}
	keys, err := NewKeys()
	other, otherErr := NewKeys()
	public, publicErr := x509.MarshalPKIXPublicKey(&keys.signing.PublicKey)
	if err := errors.Join(err, otherErr, publicErr); err != nil {
		t.Fatal(err)
	}
	claims := jwt.MapClaims{"role": "service_role"}
	user := must(keys.Sign([]byte(`{"role":"authenticated"}`)))
	parts := strings.Split(user, ".")
	for name, tc := range map[string]struct {
		token string
		want  error
	}{
		"a user's":               {user, nil},
		"a legacy key":           {keys.Anon, nil},
		"signed with the secret": {must(jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(keys.Secret))), nil},
		"another world's user":   {must(other.Sign([]byte("{}"))), ErrNoKey},
		"another world's key":    {other.ServiceRole, ErrSignature},
		"a changed payload": {parts[0] + "." + encoding.EncodeToString([]byte(`{"role":"service_role"}`)) + "." + parts[2],
			ErrSignature},
		"no signature": {parts[0] + "." + parts[1] + ".", ErrSignature},
		"alg none": {must(
			jwt.NewWithClaims(jwt.SigningMethodNone, claims).SignedString(jwt.UnsafeAllowNoneSignatureType)), ErrUnsigned},
		"the public key as a secret": {must(jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString(public)), ErrSignature},
		"not base64":                 {"a!.b.c", ErrMalformed},
		"an API key":                 {keys.SecretKey, PartsError(1)},
	} {
		// The second time, a good token comes from the cache, and a bad one must not.
		for range 2 {
			if payload, err := keys.Verify(tc.token); !errors.Is(err, tc.want) ||
				(err == nil) != strings.Contains(string(payload), `"role"`) {
				t.Errorf("%s: got %s, %v; want %v", name, payload, err, tc.want)
			}
		}
	}
}
