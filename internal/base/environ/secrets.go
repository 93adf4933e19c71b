package environ

import (
	"cmp"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Secrets returns the keys, tokens and passwords among the user's variables, each under the name
// of the variable that holds it. Of a URL or a connection string, only the secret part is returned.
func (u User) Secrets() (secrets []Variable) {
	values := map[string]string{}
	for _, v := range u.all() {
		// Some dotenv libraries expand ${NAME}, and Node's ends a value at any #.
		expanded := os.Expand(v.Value, func(name string) string { return cmp.Or(values[name], "$"+name) })
		readings := []string{v.Value, expanded}
		if short, _, _ := strings.Cut(v.Value, "#"); len(short) >= 8 {
			readings = append(readings, short)
		}
		values[v.Name] = cmp.Or(values[v.Name], expanded)
		for _, value := range slices.Compact(readings) {
			for _, secret := range secretsOf(Variable{v.Name, value}) {
				if found := (Variable{v.Name, secret}); !slices.Contains(secrets, found) {
					secrets = append(secrets, found)
				}
			}
		}
	}
	return secrets
}

var (
	// A name with one of these holds a secret, unless its ending (aboutName) says otherwise, as in TOKEN_FILE.
	secretName = regexp.MustCompile(`(?:PASSWORD|PASSWD|PASSPHRASE|SECRET|TOKEN|API_?KEY|` +
		`(?:ACCESS|PRIVATE|SIGNING|ROLE|ENCRYPTION|MASTER|APP|SESSION|LICENSE|ADMIN)_?KEY|(?:^|_)PASS|_PWD?)\d*(?:_|$)`)
	aboutName = regexp.MustCompile(`_(?:NAME|FILE|PATH|DIR|TYPE|MODE|METHOD|LENGTH|TTL|EXPIRY|` +
		`HEADER|PREFIX|FIELD|PROVIDER|MODEL|REGION|POLICY|ENV|VAR|USER|EMAIL)$`)
	// These are also used for what is no secret, as in SORT_KEY=created_at.
	vagueName = words("KEYS? AUTH AUTHORIZATION CREDENTIALS? CREDS SALT PEPPER PAT JWT COOKIE SIGNATURE BEARER SECRETS")

	setting = whole(`(?i)true|false|yes|no|on|off|none|null|undefined|enabled|disabled|required|optional|development|production|` +
		`postgres|postgresql|password|\d{1,5}|\d+[a-z]{1,2}|\$\{?\w+\}?`)
	filePath   = regexp.MustCompile(`^(?:~|\.{1,2})?/`)
	plainWords = whole(`[A-Za-z_. -]{0,19}`)

	// The first group of each is a secret, wherever in a value it stands.
	secretForms = []*regexp.Regexp{
		regexp.MustCompile(`://[^\s/:@]*:([^\s/]+)@`),
		regexp.MustCompile(`^[\w.-]+:([^\s/]+)@[\w.-]+(?::\d+)?/`), // a login with no scheme
		regexp.MustCompile(`://(\w{20,})@`),
		regexp.MustCompile(`(?i)://\S*hook\S*/([\w-]{20,})`), // whoever has a webhook's address can use it
		regexp.MustCompile(`(?i)(?:password|pwd|secret|token|api[_-]?key|[?&]key|accountkey|\bsig)\s*=\s*('[^']+'|[^\s&;'"]+)`),
		regexp.MustCompile(`(?i)(?:password|secret|token|api_?key|private_key)"\s*:\s*"([^"]+)"`),
		regexp.MustCompile(`\b(?:Bearer|Basic) ([\w.+/=-]{12,})`),
		regexp.MustCompile(`(` + jwtPattern + `)`),
		regexp.MustCompile(`\b((?:sk-|[sr]k_(?:live|test)_|whsec_|gh[pousr]_|github_pat_|glpat-|` +
			`xox[a-z]-|sbp_|sb_secret_|sb_publishable_|hf_|gsk_|AIza|AKIA|ASIA)[\w-]{16,})`),
	}
	token = regexp.MustCompile(`[\w+=-]{20,}`)
)

func secretsOf(v Variable) (secrets []string) {
	name, value := upperSnake(v.Name), strings.TrimSpace(v.Value)
	add := func(secret string) {
		if secret != "" && !setting.MatchString(secret) {
			secrets = append(secrets, secret)
		}
	}
	named := secretName.MatchString(name) || vagueName.MatchString(name) && !plainWords.MatchString(value)
	// A key in base64 can begin with a slash, and so can a password.
	notAPath := named && (looksRandom(value) || passwordName.MatchString(name) && strings.Count(value, "/") == 1)
	switch {
	case filePath.MatchString(value) && !notAPath:
		return nil
	case named && !aboutName.MatchString(name) && !anyScheme.MatchString(value):
		add(value)
		if unescaped := strings.NewReplacer(`\n`, "\n", `\"`, `"`, `\\`, `\`, `\$`, `$`).Replace(value); unescaped != value {
			add(unescaped)
		}
	}
	for _, form := range secretForms {
		for _, match := range form.FindAllStringSubmatch(value, -1) {
			add(strings.Trim(match[1], "'"))
			if decoded, err := url.PathUnescape(match[1]); err == nil && decoded != match[1] {
				add(decoded)
			}
		}
	}
	for _, word := range token.FindAllString(strings.ReplaceAll(value, `\n`, "\n"), -1) {
		if looksRandom(word) {
			add(word)
		}
	}
	return secrets
}

// looksRandom reports whether text has a long run that keeps changing between small letters, capitals and
// digits. A hash or a UUID has only two of those, and is left alone: it is as often an id that a report must show.
func looksRandom(text string) bool {
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		changes, last, classes := 0, 0, 0
		for _, r := range run {
			class := 1
			if unicode.IsUpper(r) {
				class = 2
			} else if unicode.IsDigit(r) {
				class = 4
			}
			if class != last {
				changes++
			}
			last, classes = class, classes|class
		}
		if len(run) >= 16 && classes == 7 && changes*5 >= len(run)*2 {
			return true
		}
	}
	return false
}
