package redact

import (
	"testing"

	"pgtrial/internal/supabase/token"
)

func TestCredentialsAreKnownByTheirForm(t *testing.T) {
	keys, err := token.NewKeys()
	if err != nil {
		t.Fatal(err)
	}
	user, _ := keys.Sign([]byte(`{"sub":"someone"}`))
	for text, want := range map[string]string{
		`a\n` + keys.Anon + " " + keys.ServiceRole + ", Bearer " + user + ".": `a\n[redacted] [redacted], Bearer [redacted].`,
		keys.Publishable + `","` + keys.SecretKey:                             `[redacted]","[redacted]`,
		"PGPASSWORD=ABCDEFG234 psql postgresql://postgres:ABCDEFG234@h/db": "PGPASSWORD=[redacted] " +
			"psql postgresql://postgres:[redacted]@h/db",
		`"{\"refresh_token\":\"abcdefgh2345\"}"`:                                     `"{\"refresh_token\":\"[redacted]\"}"`,
		`postgres://u:experiment@h {"experiment":1}`:                                 `postgres://u:[redacted]@h {"experiment":1}`,
		"postgres://postgres:postgres@h postgres://u:${DB_PASSWORD}@h sb_secret_...": "",
	} {
		if want == "" {
			want = text
		}
		if got := string(Credentials([]byte(text))); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
