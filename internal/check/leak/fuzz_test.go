package leak

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"net/url"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func FuzzAValueIsFoundInEachDisguise(f *testing.F) {
	for _, seed := range []string{
		"Migration downtime", "grace@globex.test", "1,234,567.50", "Zoë’s 東京 office", `C:\new\table`,
		"100% of <b>them</b>", strings.Repeat("many words here ", 9),
	} {
		f.Add(seed, "x")
	}
	f.Fuzz(func(t *testing.T, value, around string) {
		var x index
		x.add(value, 0, func() span { return span{} }, nil)
		x.seal()
		x.search(around, func(int32) {})
		// A database holds no other, and a disguise of control characters is taken for noise.
		if len(x.entries) == 0 || !utf8.ValidString(value) || strings.ContainsFunc(value, unicode.IsControl) {
			return
		}
		asJSON, _ := json.Marshal(value)
		for name, text := range map[string]string{
			"plain": value, "JSON": string(asJSON), "a URL": url.PathEscape(value), "hex": `\x` + hex.EncodeToString([]byte(value)),
			"base64":          base64.StdEncoding.EncodeToString([]byte(value)),
			"base64 for URLs": base64.RawURLEncoding.EncodeToString([]byte(value)),
		} {
			found := false
			if x.search("It is: "+text+" ; and no more", func(int32) { found = true }); !found {
				t.Errorf("it is missed as %s: %s", name, text)
			}
		}
	})
}
