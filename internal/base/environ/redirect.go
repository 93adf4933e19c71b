package environ

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Trial has the address and keys that a program gets in place of those of the user's real project.
type Trial struct {
	APIURL, AnonKey string
	ServiceKey      string // empty unless the experiment allows it
	DBURL           string // likewise
}

// Redirect points the user's variables at a trial. It remembers what they reveal about the real project,
// so a custom domain or a password that is recognised under one name is also replaced under any other.
type Redirect struct {
	User
	addresses, logins *regexp.Regexp  // nil if there are none
	keyed, hosted     map[string]bool // the families that have a project's key, and PostgreSQL's host, port or user
}

var (
	// A family is a name without these endings: BACKEND_URL and BACKEND_ANON_KEY are both in the family BACKEND.
	ending = regexp.MustCompile(`(?:(?:^|_)(?:API|URL|URI|ENDPOINT|HOST|HOSTNAME|KEY|ANON|` +
		`PUBLISHABLE|SERVICE|ROLE|SECRET|PASS|PASSWD|PASSWORD|PWD?|PORT|USER|USERNAME))+$`)
	bareURL      = whole(`https?://[^/\s]+/?`)
	postgresURL  = regexp.MustCompile(`^(postgres(?:ql)?(?:\+\w+)?)://`)
	urlName      = words("URL URI DSN CONNECTION_STRING")
	hostName     = words("HOST HOSTNAME")
	passwordName = regexp.MustCompile(`PASSWORD|PASSWD|(?:^|_)PASS$|_PWD?$`)
	// A login can be split over variables of any name. Its port or its user gives it away. USER alone is the system's.
	postgresPart = whole(`(?:\w+_)?PORT=(?:5432|6543|54322)|\w+_USER(?:NAME)?=postgres(?:\.\w+)?`)
	projectRef   = regexp.MustCompile(`\b([a-z]{20})\.supabase\.`)
	serviceRest  = regexp.MustCompile(`/(?:rest|auth|functions|realtime|graphql|storage)/v1\b[^?#\s]*`)
)

func family(name string) string { return ending.ReplaceAllString(upperSnake(name), "") }

var projectHost = regexp.MustCompile(`(?i)^(?:\w+://)?[^/?#]*(?:` + hostedName + `|\.pooler\.supabase\.com\b)`)

// IsProject reports whether an address, which need have no scheme, is that of a hosted Supabase project or its database.
func IsProject(address string) bool { return projectHost.MatchString(address) }

// Set lists the variables that are set in the shell or in any of the files.
func (u User) Set() []Variable {
	variables := slices.Clone(u.Shell)
	for _, file := range u.Files {
		for _, p := range file.parts {
			if p.Name != "" && !p.commented {
				variables = append(variables, p.Variable)
			}
		}
	}
	return variables
}

// NewRedirect studies the user's variables.
func NewRedirect(u User) *Redirect {
	r := &Redirect{User: u, keyed: map[string]bool{}, hosted: map[string]bool{}}
	var addresses, logins []string
	for _, v := range u.all() {
		for _, ref := range projectRef.FindAllStringSubmatch(v.Value, -1) {
			logins = append(logins, ref[1])
		}
		if postgresPart.MatchString(upperSnake(v.Name) + "=" + v.Value) {
			r.hosted[family(v.Name)] = true
		}
		switch k := kindOf(v); {
		case k == address && webURL.MatchString(v.Value):
			_, rest, _ := strings.Cut(serviceRest.Split(v.Value, 2)[0], "://")
			if rest = strings.TrimRight(rest, "/"); strings.ContainsAny(rest, ".:") { // "localhost" alone is any local server
				addresses = append(addresses, rest)
			}
		case k == anonKey, k == serviceKey:
			r.keyed[family(v.Name)] = true
		case k == other && hostName.MatchString(upperSnake(v.Name)):
			r.hosted[family(v.Name)] = true
		case k == other:
			for _, secret := range secretsOf(v) {
				if len(secret) >= 12 { // a shorter one may be the project's name too
					logins = append(logins, secret)
				}
			}
		}
	}
	r.addresses, r.logins = anyOf(`(?:^|[^\w.-])`, addresses, `(?:$|[^\w.:-])`), anyOf("", logins, "")
	return r
}

func anyOf(before string, texts []string, after string) *regexp.Regexp {
	if texts == nil {
		return nil
	}
	for i, text := range texts {
		texts[i] = regexp.QuoteMeta(strings.ToValidUTF8(text, "\uFFFD"))
	}
	return regexp.MustCompile(before + "(?:" + strings.Join(texts, "|") + ")" + after)
}

func (r *Redirect) kindOf(v Variable) kind {
	name, isURL := upperSnake(v.Name), webURL.MatchString(v.Value)
	switch k := kindOf(v); {
	case k != unrelated:
		return k
	case strings.HasPrefix(v.Value, "/") && !passwordName.MatchString(name):
		return unrelated
	case r.addresses != nil && r.addresses.MatchString(v.Value) && isURL:
		return address
	case r.addresses != nil && r.addresses.MatchString(v.Value), r.logins != nil && r.logins.MatchString(v.Value):
		return other
	case r.keyed[family(name)] && addressName.MatchString(name) && bareURL.MatchString(v.Value):
		return address
	case r.hosted[family(name)] && (passwordName.MatchString(name) || hostName.MatchString(name)):
		return other
	}
	return unrelated
}

// Value returns the value that a program should see for v, and whether that replaces the user's.
func (r *Redirect) Value(v Variable, t Trial) (value string, replaced bool) {
	// Many servers keep their service key in SUPABASE_KEY. With the anon key they would be another, safer program.
	if t.ServiceKey != "" && kindOfValue(strings.TrimSpace(v.Value)) == serviceKey {
		return t.ServiceKey, true
	}
	if driver := postgresURL.FindStringSubmatch(v.Value); t.DBURL != "" && driver != nil {
		return driver[1] + strings.TrimPrefix(t.DBURL, "postgresql"), true
	}
	if value, usual := t.usual()[v.Name]; usual {
		return value, true
	}
	switch r.kindOf(v) {
	case unrelated:
		return v.Value, false
	case address:
		if value = t.APIURL; value != "" && strings.HasPrefix(v.Value, "ws") {
			value = "ws" + strings.TrimPrefix(value, "http")
		}
		if value != "" {
			value += serviceRest.FindString(v.Value)
		}
	case anonKey:
		value = t.AnonKey
	case serviceKey:
		value = t.ServiceKey
	case other:
		if name := upperSnake(v.Name); databaseName.MatchString(name) && urlName.MatchString(name) {
			value = t.DBURL
		}
	}
	return value, true
}

// usual returns the variables that are always set, whether or not the user has them.
func (t Trial) usual() map[string]string {
	return map[string]string{
		"SUPABASE_URL": t.APIURL, "SUPABASE_KEY": t.AnonKey, "SUPABASE_ANON_KEY": t.AnonKey, "SUPABASE_PUBLISHABLE_KEY": t.AnonKey,
		"SUPABASE_SERVICE_ROLE_KEY": t.ServiceKey, "SUPABASE_SECRET_KEY": t.ServiceKey,
		"SUPABASE_ACCESS_TOKEN": "", "SUPABASE_DB_URL": t.DBURL, "DATABASE_URL": t.DBURL,
	}
}

// Environment returns the NAME=VALUE pairs for a program. A variable that only a file has is set
// too if it is replaced, because a dotenv library by default leaves a variable that is set alone.
func (r *Redirect) Environment(t Trial) (pairs []string) {
	values := map[string]string{}
	for _, v := range r.Shell {
		values[v.Name], _ = r.Value(v, t)
	}
	for _, file := range r.Files {
		for _, p := range file.parts {
			if p.Name == "" || p.commented || slices.ContainsFunc(r.Shell, func(v Variable) bool { return v.Name == p.Name }) {
				continue
			}
			// A file of examples must not hide what another file shows to be a service key.
			_, set := values[p.Name]
			if value, replaced := r.Value(p.Variable, t); replaced && (!set || value != "" && value == t.ServiceKey) {
				values[p.Name] = value
			}
		}
	}
	for name, value := range t.usual() {
		if _, set := values[name]; !set {
			values[name] = value
		}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		pairs = append(pairs, name+"="+values[name])
	}
	return pairs
}

// Copies returns the rewritten text of each .env file that needs a change, by its path.
func (r *Redirect) Copies(t Trial) map[string]string {
	copies := map[string]string{}
	for _, file := range r.Files {
		var text strings.Builder
		changed := false
		for _, p := range file.parts {
			value, replaced := r.Value(p.Variable, t)
			written := p.text
			switch {
			case replaced && p.Name != "":
				written = p.lead + value + "\n"
			case r.kindOf(Variable{Value: p.text}) == unrelated:
			case p.Name == "": // a comment, or a line in a dialect that parse does not know
				written = "\n"
			case !strings.ContainsAny(p.Value, "'\n"): // the trace is in a comment after the value
				written = p.lead + "'" + p.Value + "'\n"
			}
			changed = changed || written != p.text
			text.WriteString(written)
		}
		if changed {
			copies[file.Path] = text.String()
		}
	}
	return copies
}
