package redact

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// A literal starts each pattern, so that text without one is passed over quickly.
var credentials = []*regexp.Regexp{
	regexp.MustCompile(`(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{16,})`),
	regexp.MustCompile(`(sb_(?:secret|publishable)_[\w-]{16,})`),
	regexp.MustCompile(`postgres(?:ql)?://[\w.-]*:([^\s@/"'\\$<{\[]{9,})@`),
	regexp.MustCompile(`refresh_token\\*": ?\\*"([\w-]{9,})`),
}

// Credentials masks secrets that are not in any Secrets: those of a trial's own world, and the tokens that an
// agent gets by signing in. It recognises a JWT, a Supabase key, a refresh token or the password in a
// database's URL by its form, and then masks that value everywhere in text.
func Credentials(text []byte) []byte {
	found := map[string]bool{}
	for _, pattern := range credentials {
		matches := pattern.FindAllSubmatch(text, -1)
		if matches == nil {
			continue
		}
		for _, match := range matches {
			found[string(match[1])] = true
		}
		text = pattern.ReplaceAllFunc(text, func(match []byte) []byte {
			at := pattern.FindSubmatchIndex(match)
			return slices.Concat(match[:at[2]], []byte(mask), match[at[3]:])
		})
	}
	for secret := range found {
		// A password that is an ordinary word, such as a table's name, is masked only in the URL.
		if strings.ContainsFunc(secret, unicode.IsDigit) && strings.ContainsFunc(secret, unicode.IsLetter) &&
			!strings.ContainsAny(secret, ":,}]") {
			text = replace(text, rule{secret: secret})
		}
	}
	return text
}

// Masked reports whether something may have been removed from text.
func Masked(text []byte) bool { return bytes.Contains(text, []byte(mask)) }
