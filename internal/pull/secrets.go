package pull

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/base/quote"
	"pgtrial/internal/world/sqltext"
)

const secretWord = `(?:secret|passw(?:or)?d|passphrase|pepper|salt|token|(?:api|access|secret|private|service|role|signing|encryption|anon)[_-]?key)`

// In each pattern, the group is a secret. The first ones go by its form, and the others by what it is called.
var secretPatterns = []*regexp.Regexp{
	regexp.MustCompile(`(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]+)`),
	regexp.MustCompile(`\b((?:sb_secret|sb_publishable|sbp|[sr]k_live|[sr]k_test|whsec|gh[pousr]|github_pat)_[\w-]{16,})`),
	regexp.MustCompile(`\b((?:sk|xox[a-z])-[\w-]{20,}|SG\.[\w-]{16,}\.[\w-]{16,}|re_[A-Za-z0-9]{8,}_[A-Za-z0-9]{16,}|AKIA[0-9A-Z]{16}|AIza[\w-]{30,}|\d{8,}:AA[\w-]{30,})`),
	regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY-----([^-']+)-----END`),
	regexp.MustCompile(`(?:hooks\.slack\.com|discord(?:app)?\.com/api/webhooks|hooks\.zapier\.com|hook\.\w+\.make\.com)/([\w/-]{8,})`),
	regexp.MustCompile(`\w://[^\s/:@']*:([^\s/@'%][^\s/@']*)@`),
	regexp.MustCompile(`\b(?:Bearer|Basic|Token) ([\w.~+/-]*\d[\w.~+/=-]{5,}|[\w.~+/=-]{16,})`),
	// In a connection string or a URL's query.
	regexp.MustCompile(`(?i)(?:(?:'|\b(?:host|user|dbname|port)=[^\s']+ [^'\n]*?\b)password|[?&][\w-]*(?:key|sig|code|` + secretWord + `))` +
		`=([^\s&'"%][^\s&'"]*)`),
	// Given to a variable, a parameter or a setting, or compared with one.
	regexp.MustCompile(`(?i)(?:secret|passw(?:or)?d|passphrase|pepper|(?:api|secret|private|signing|encryption)_?key)["']?` +
		`(?:::text|, true|[\s)]|constant|text|varchar|bytea)*(?::=|=>|=|!=|<>|default|\bto)\s*'([^'\n]{4,})'`),
	regexp.MustCompile(`(?i)\b(?:role|user)\s[^;']*\bpassword\s+'{1,2}([^'\n%][^'\n]*)'`),
	// The key or the password of a cryptographic function.
	regexp.MustCompile(`(?i)\b(?:pgp_sym_(?:en|de)crypt\w*|(?:en|de)crypt(?:_iv)?|hmac|sign|verify)\s*\((?:[^(),']|'[^']*'|\([^()]*\))*,\s*'([^'\n]+)'`),
	regexp.MustCompile(`(?i)\bcrypt\s*\(\s*'([^'\n]+)'`),
}

var (
	// namedText is compared with or given to something that is called a secret. That may also be a word such as 'refresh'.
	namedText = regexp.MustCompile(`(?i)` + secretWord + `(?:["']?(?:::text|[\s)]|constant|text|varchar|uuid)*(?::=|=>|!=|<>|default|[=:])|'\s*,)` +
		`\s*["']{1,2}([^\s'"]+)["']`)
	// inProse is as in a comment.
	inProse = regexp.MustCompile(`(?i)` + secretWord + `:\s+([^\s'",;]+)`)
	// randomText is a whole string that no person would have made up, unless it is an alphabet, or words and a number.
	randomText = regexp.MustCompile(`'([\w+/=-]*[A-Za-z0-9+/]{24}[\w+/=-]*)'`)
	madeUp     = regexp.MustCompile(`(?i:abcdef|012345|234567)|^(?:[A-Za-z][a-z]{2,}|[_/-])+(?:[A-Za-z]?\d{1,4})?(?:[A-Z][a-z]{2,}|[_/-])*$`)

	uuid = regexp.MustCompile(`^[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$`)
	hex  = regexp.MustCompile(`^(?:[0-9a-fA-F]{16,}|[0-9]{5,})$`)
)

// placeholder stands for the nth secret. It can be cast and decoded as the secret could.
func placeholder(secret string, n int) string {
	switch {
	case uuid.MatchString(secret):
		return fmt.Sprintf("00000000-0000-4000-8000-%012d", n)
	case hex.MatchString(secret):
		return fmt.Sprintf("%0*d", len(secret), n)
	}
	return fmt.Sprintf("pgtrialremoved%02d", n)
}

func isRandom(text string) bool {
	return len(text) >= 9 && strings.ContainsAny(text, "0123456789") && strings.ToLower(text) != strings.ToUpper(text)
}

// standIn returns what replaces a secret. Equal secrets stay equal and others stay different, so that code which compares
// them does the same.
func (w *writer) standIn(secret string) string {
	for i, known := range w.secrets {
		if replaced := placeholder(known, i+1); secret == known || secret == replaced {
			return replaced
		}
	}
	w.secrets = append(w.secrets, secret)
	return placeholder(secret, len(w.secrets))
}

// removeSecrets replaces what looks like a secret, and each other use of one.
func (w *writer) removeSecrets(s source) {
	settings := slices.Clone(w.secrets)
	if isRandom(s.Password) && !named(w.Roles, s.Password) {
		w.standIn(s.Password)
	}
	files := w.project.Files
	before := slices.Clone(files)
	for i := range files {
		if files[i].Settings {
			continue
		}
		text := withoutWebhookSecrets(files[i].Text)
		for _, pattern := range secretPatterns {
			text = replaceGroup(pattern, text, w.standIn)
		}
		for _, pattern := range []*regexp.Regexp{namedText, inProse, randomText} {
			text = replaceGroup(pattern, text, func(found string) string {
				if !isRandom(found) || pattern == randomText && madeUp.MatchString(found) {
					return found
				}
				return w.standIn(found)
			})
		}
		files[i].Text = text
	}
	var places []string
	for i := range files {
		for _, secret := range w.secrets {
			if isRandom(secret) { // a word could also be a column's name
				files[i].Text = strings.ReplaceAll(files[i].Text, secret, w.standIn(secret))
			} else if slices.Contains(settings, secret) {
				files[i].Text = strings.ReplaceAll(files[i].Text, quote.SQL(secret), quote.SQL(w.standIn(secret)))
			}
		}
		old := strings.Split(before[i].Text, "\n")
		for n, line := range strings.Split(files[i].Text, "\n") {
			if n < len(old) && line != old[n] {
				places = append(places, fmt.Sprintf("%s:%d", files[i].Path, n+1))
			}
		}
	}
	w.noteOf("What looked like a secret was replaced, at", places)
}

// replaceGroup replaces the first group of each match, and keeps the number of lines.
func replaceGroup(pattern *regexp.Regexp, text string, with func(string) string) string {
	var out strings.Builder
	done := 0
	for _, span := range pattern.FindAllStringSubmatchIndex(text, -1) {
		found := text[span[2]:span[3]]
		out.WriteString(text[done:span[2]] + with(found) + strings.Repeat("\n", strings.Count(found, "\n")))
		done = span[3]
	}
	return out.String() + text[done:]
}

var (
	webhook      = regexp.MustCompile(`EXECUTE FUNCTION supabase_functions\.http_request\(((?:'(?:[^']|'')*'|[, ])*)\)`)
	edgeFunction = regexp.MustCompile(`^/functions/v1/[\w-]+`)
)

// withoutWebhookSecrets keeps of a database webhook only its host, its Edge Function and its method. Any header, parameter
// or other path may be a key, in a form that no pattern knows.
func withoutWebhookSecrets(text string) string {
	return replaceGroup(webhook, text, func(list string) string {
		arguments := slices.DeleteFunc(slices.Collect(sqltext.Tokens(list)), func(token string) bool { return token == "," })
		for i, argument := range arguments {
			switch i {
			case 0:
				address := "http://localhost"
				if u, err := url.Parse(strings.Trim(argument, "'")); err == nil && u.Host != "" {
					address = u.Scheme + "://" + u.Host + edgeFunction.FindString(u.Path)
				}
				arguments[i] = quote.SQL(address)
			case 2, 3:
				arguments[i] = "'{}'"
			}
		}
		return strings.Join(arguments, ", ")
	})
}
