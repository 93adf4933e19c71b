package catalog

import (
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/base64"
	"regexp"
	"slices"
	"strconv"
)

// samePassword reports whether two SCRAM verifiers are known to be for the same password. PostgreSQL picks a new salt each time
// that a password is set, as when a declarative schema is applied again, so each stated password is tried on both.
func samePassword(a, b string, stated []string) bool {
	return a == b || slices.ContainsFunc(stated, func(password string) bool { return verifies(a, password) && verifies(b, password) })
}

// An agent can write a verifier itself, so the number of rounds is bounded.
var scramVerifier = regexp.MustCompile(`^SCRAM-SHA-256\$(\d{1,5}):([^$]+)\$[^:]+:(.+)$`)

// verifies reports whether verifier was made from password, by comparing the ServerKey of RFC 5802.
func verifies(verifier, password string) bool {
	parts := scramVerifier.FindStringSubmatch(verifier)
	if parts == nil {
		return false
	}
	rounds, _ := strconv.Atoi(parts[1]) // it is digits
	salt, err := base64.StdEncoding.DecodeString(parts[2])
	if err != nil {
		return false
	}
	salted, err := pbkdf2.Key(sha256.New, password, salt, rounds, sha256.Size)
	mac := hmac.New(sha256.New, salted)
	mac.Write([]byte("Server Key"))
	return err == nil && base64.StdEncoding.EncodeToString(mac.Sum(nil)) == parts[3]
}
