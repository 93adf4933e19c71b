// Package token makes a world's keys, and signs and verifies its JWTs.
package token

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/uuid"
)

// Keys are made for one world. As on a local Supabase, users' tokens are signed
// with an ES256 key, and a token signed with Secret is accepted too.
type Keys struct {
	Secret string // the HS256 secret, JWT_SECRET
	// The legacy API keys, which are JWTs.
	Anon, ServiceRole string
	// The opaque API keys, which the gateway exchanges for those.
	Publishable, SecretKey string

	id      string
	signing *ecdsa.PrivateKey

	// verified holds the payloads of tokens that passed, since checking an ES256
	// signature takes longer than most requests do.
	mu       sync.Mutex
	verified map[string][]byte
}

// NewKeys makes random keys.
func NewKeys() (*Keys, error) {
	k := &Keys{
		Secret:      rand.Text() + rand.Text(),
		Publishable: "sb_publishable_" + rand.Text(),
		SecretKey:   "sb_secret_" + rand.Text(),
		id:          uuid.NewString(),
	}
	legacy := func(role string) (string, error) {
		claims := jwt.MapClaims{"iss": "supabase-demo", "role": role, "exp": time.Now().AddDate(10, 0, 0).Unix()}
		return jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(k.Secret))
	}
	var errs [3]error
	k.signing, errs[0] = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	k.Anon, errs[1] = legacy("anon")
	k.ServiceRole, errs[2] = legacy("service_role")
	return k, errors.Join(errs[:]...)
}

var encoding = base64.RawURLEncoding

// Named gives the API keys by the Supabase CLI's names. It leaves out the JWT secret, which no agent holds.
func (k *Keys) Named() map[string]string {
	return map[string]string{
		"ANON_KEY": k.Anon, "SERVICE_ROLE_KEY": k.ServiceRole, "PUBLISHABLE_KEY": k.Publishable, "SECRET_KEY": k.SecretKey,
	}
}

// Sign makes a user's token of claims, a JSON object that is kept byte for byte.
func (k *Keys) Sign(claims []byte) (string, error) {
	header := fmt.Sprintf(`{"alg":"ES256","kid":%q,"typ":"JWT"}`, k.id)
	signed := encoding.EncodeToString([]byte(header)) + "." + encoding.EncodeToString(claims)
	signature, err := jwt.SigningMethodES256.Sign(signed, k.signing)
	return signed + "." + encoding.EncodeToString(signature), err
}

// The ways in which Verify fails, besides PartsError.
var (
	ErrMalformed = errors.New("token is malformed")
	ErrUnsigned  = errors.New("signing method none is invalid")
	ErrNoKey     = errors.New("no key is known for the token's algorithm and key id")
	ErrSignature = errors.New("signature is invalid")
)

// PartsError is a token with this many parts in place of three.
type PartsError int

func (e PartsError) Error() string { return "token contains an invalid number of segments" }

// Verify checks a token's signature, and returns its payload, which must not be
// changed. It does not look at the claims: the Data API and Auth have different rules for them.
func (k *Keys) Verify(token string) ([]byte, error) {
	k.mu.Lock()
	payload, ok := k.verified[token]
	k.mu.Unlock()
	if ok {
		return payload, nil
	}
	payload, err := k.verify(token)
	if err != nil {
		return nil, err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.verified == nil || len(k.verified) >= 1000 {
		k.verified = map[string][]byte{}
	}
	k.verified[token] = payload
	return payload, nil
}

// Bearer returns the token of an Authorization header, if it is of that scheme.
func Bearer(header string) (token string, ok bool) {
	scheme, token, _ := strings.Cut(header, " ")
	return strings.TrimSpace(token), strings.EqualFold(scheme, "Bearer")
}

func (k *Keys) verify(token string) ([]byte, error) {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return nil, PartsError(len(parts))
	}
	var decoded [3][]byte
	for i, part := range parts {
		var err error
		if decoded[i], err = encoding.DecodeString(part); err != nil {
			return nil, ErrMalformed
		}
	}
	var header struct{ Alg, Kid string }
	if json.Unmarshal(decoded[0], &header) != nil {
		return nil, ErrMalformed
	}
	// The algorithm chooses the key, so a public key can never be taken for a secret.
	var err error
	switch signed := parts[0] + "." + parts[1]; {
	case header.Alg == "none":
		return nil, ErrUnsigned
	case header.Alg == "HS256", header.Alg == "HS384", header.Alg == "HS512":
		err = jwt.GetSigningMethod(header.Alg).Verify(signed, decoded[2], []byte(k.Secret))
	case header.Alg == "ES256" && (header.Kid == "" || header.Kid == k.id):
		err = jwt.SigningMethodES256.Verify(signed, decoded[2], &k.signing.PublicKey)
	default:
		return nil, ErrNoKey
	}
	if err != nil {
		return nil, ErrSignature
	}
	return decoded[1], nil
}

// JWK is a JSON Web Key.
type JWK map[string]any

// Public returns the signing key's public half.
func (k *Keys) Public() JWK {
	point, _ := k.signing.PublicKey.Bytes() // a key that we generated is valid
	return JWK{
		"kty": "EC", "crv": "P-256", "alg": "ES256", "use": "sig", "key_ops": []string{"verify"}, "ext": true, "kid": k.id,
		"x": encoding.EncodeToString(point[1:33]), "y": encoding.EncodeToString(point[33:]),
	}
}

// Private returns the whole signing key, for the real Auth server.
func (k *Keys) Private() JWK {
	scalar, _ := k.signing.Bytes()
	key := k.Public()
	key["d"], key["key_ops"] = encoding.EncodeToString(scalar), []string{"sign", "verify"}
	return key
}

// Shared returns Secret as a JWK.
func (k *Keys) Shared() JWK { return JWK{"kty": "oct", "k": encoding.EncodeToString([]byte(k.Secret))} }
