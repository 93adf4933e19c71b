package redact

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

// A run's files are JSON, and are masked as text.
func FuzzMaskedJSONStaysJSON(f *testing.F) {
	f.Add(`postgresql://postgres:hunter2hunter2@h/d {"refresh_token": "abcdef123456"} sb_secret_0123456789abcdef`, `pass\wörd<1>`)
	f.Add("postgres://a:n12345678x@h\n12345678x", "n-is-a-secret")
	f.Add(`<123456789 12345678"`, "03c123456")
	f.Add(`12345678"`, `12345678\`)
	f.Fuzz(func(t *testing.T, text, secret string) {
		// Such a secret could be the file's own punctuation.
		if strings.Contains(secret, `"`) || !utf8.ValidString(secret) {
			return
		}
		var secrets Secrets
		secrets.Add(secret)
		raw, _ := json.Marshal(map[string]any{"a": text, "b": "is " + secret + " it"})
		clean := Credentials(secrets.Remove(raw))
		var read map[string]string
		if err := json.Unmarshal(clean, &read); err != nil {
			t.Fatalf("%s became %s: %v", raw, clean, err)
		}
		if len(secret) >= shortest && !bytes.Contains([]byte("is "+mask+" it"), []byte(secret)) &&
			bytes.Contains([]byte(read["b"]), []byte(secret)) {
			t.Fatalf("the secret is still in %s", clean)
		}
	})
}
