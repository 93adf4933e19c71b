package token

import (
	"strings"
	"testing"
)

// Parts of true tokens are put in for $1 to $6, since no fuzzer would guess them.
func FuzzOnlyWhatWasSignedVerifies(f *testing.F) {
	keys, err := NewKeys()
	if err != nil {
		f.Fatal(err)
	}
	const claims = `{"role":"authenticated"}`
	user, _ := keys.Sign([]byte(claims))
	anon, _ := keys.Verify(keys.Anon)
	p := strings.Split(user+"."+keys.Anon, ".")
	parts := strings.NewReplacer("$1", p[0], "$2", p[1], "$3", p[2], "$4", p[3], "$5", p[4], "$6", p[5])
	for _, seed := range []string{
		"$1.$2.$3", "$4.$5.$6", "$4.$2.$6", "$1.$5.$3", "$1.$2e30.$3", "eyJhbGciOiJub25lIn0.$2.", "$1.$2", "$1.$2.$3\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		token := parts.Replace(text)
		payload, err := keys.Verify(token)
		signed := map[string]string{
			p[0] + "." + p[1]: claims, p[3] + "." + p[4]: string(anon),
		}[token[:max(0, strings.LastIndex(token, "."))]]
		if err == nil && (signed == "" || string(payload) != signed) || err != nil && (token == user || token == keys.Anon) {
			t.Fatalf("got %s, %v", payload, err)
		}
	})
}
