package environ

import (
	"encoding/base64"
	"encoding/json"
	"regexp"
	"strings"
)

// kind is what a variable says of a Supabase project or a PostgreSQL database.
type kind int

const (
	unrelated  kind = iota
	address         // of the project's API
	anonKey         // or a publishable key
	serviceKey      // or a secret key
	other           // a login, a part of one, a token, or a text that contains any of these
)

// whole makes a pattern that must match all of a value.
func whole(pattern string) *regexp.Regexp { return regexp.MustCompile(`^(?:` + pattern + `)$`) }

const (
	jwtPattern = `eyJ[\w-]+\.(eyJ[\w-]+)\.[\w-]*`
	// The paths of Supabase's services, which give a custom domain away.
	servicePath = `/(?:(?:rest|auth|functions|realtime|graphql)/v1|storage/v1/(?:object|s3))\b`
	hostedName  = `[\w}]\.supabase\.(?:co|in|red|net)\b`
)

var (
	jwt         = regexp.MustCompile(jwtPattern)
	onlyJWT     = whole(jwtPattern)
	webURL      = whole(`(?i)(http|ws)s?://[^\s,"']+`)
	publishable = whole(`sb_publishable_[\w-]+`)
	secretKey   = whole(`sb_secret_[\w-]+`)

	// 54321 is the API's port in a local Supabase.
	apiAddress = regexp.MustCompile(`(?i)^\w+://[^/?#]*(?:` + hostedName + `|:54321\b|` + servicePath + `)`)
	// A value with one of these anywhere in it leads to a project or a database.
	traces = regexp.MustCompile(`(?i)` + strings.Join([]string{
		hostedName,
		`\b(?:pooler|api|mcp)\.supabase\.com\b`,
		`[\w\]]:5432[1-9]?\b`,
		`://[^/\s]+` + servicePath,
		`\bsb_(?:publishable|secret)_\w|\bsbp_\w`,
		`\b(?:postgres(?:ql)?|pgsql|postgis)(?:\+\w+)?:(?://|host=)|\bjdbc:postgresql:|\bprisma://`,
		`\bhost(?:addr)?\s*=.*\b(?:dbname|user|username|password|database)\s*=`, // libpq's and Npgsql's key=value
		`\b(?:dbname|user|username|password|database)\s*=.*\bhost(?:addr)?\s*=`,
		`\bdbname\s*=|\bport\s*=\s*(?:5432|6543)\b|\buser ?(?:id|name)?\s*=\s*postgres\b`,
	}, "|"))
)

func kindOfValue(value string) kind {
	switch {
	case publishable.MatchString(value):
		return anonKey
	case secretKey.MatchString(value):
		return serviceKey
	case onlyJWT.MatchString(value):
		return kindOfJWT(value)
	case webURL.MatchString(value) && apiAddress.MatchString(value):
		return address
	case strings.HasPrefix(value, "/") && !strings.Contains(value, "://"): // PATH, whatever its folders are called
		return unrelated
	case traces.MatchString(value):
		return other
	}
	for _, token := range jwt.FindAllString(value, -1) {
		if kindOfJWT(token) != unrelated {
			return other
		}
	}
	return unrelated
}

// kindOfJWT leaves other services' tokens alone, since some model providers' keys are JWTs.
func kindOfJWT(token string) kind {
	var claims struct{ Role, Iss string }
	payload, _ := base64.RawURLEncoding.DecodeString(strings.Split(token, ".")[1])
	_ = json.Unmarshal(payload, &claims) // what cannot be read has no role
	switch {
	case claims.Role == "anon":
		return anonKey
	case claims.Role == "service_role":
		return serviceKey
	case claims.Role == "authenticated", claims.Role == "postgres", strings.Contains(claims.Role+claims.Iss, "supabase"):
		return other
	}
	return unrelated
}

// words makes a pattern for a name that has one of the words between underscores.
func words(list string) *regexp.Regexp {
	return regexp.MustCompile(`(?:^|_)(?:` + strings.ReplaceAll(list, " ", "|") + `)(?:_|$)`)
}

var (
	libpqName = whole(`PG(?:HOST|HOSTADDR|PORT|DATABASE|USER|PASSWORD|PASSFILE|SERVICE|SERVICEFILE|SSLKEY|SSLCERT|SSLPASSWORD)`)

	supabaseName = regexp.MustCompile(`SUPABASE|(?:^|_)(?:SUPA|PGRST|POSTGREST|GOTRUE)_|(?:^|_)(?:ANON|SERVICE_ROLE)_KEY$`)
	addressName  = words("URL URI ENDPOINT ADDRESS")
	siteName     = words("SITE REDIRECT CALLBACK DOCS") // the app's own pages
	keyName      = words("KEY APIKEY ANON PUBLISHABLE ROLE")
	serviceName  = words("SERVICE SECRET ADMIN PRIVATE")
	otherName    = words("JWT SIGNING S3 TOKEN SECRET PASSWORD PASS PAT HOST HOSTNAME DOMAIN REF PROJECT_ID")
	notAPIName   = words("JWT SIGNING S3")

	databaseName = words("DB DATABASE POSTGRES POSTGRESQL PG PGSQL PSQL PGVECTOR PGBOUNCER POOLER DATASOURCE RDS")
	loginName    = regexp.MustCompile(`(?:^|_)DB(?:HOST|USER|PASS|PASSWORD)$`)
	loginPart    = words("HOST HOSTNAME SERVER PORT USER USERNAME PASS PASSWORD PASSWD PWD PW URL URI DSN CONN CONNECTION_STRING " +
		"(?:DB|DATABASE)_NAME$ _?DBNAME$ [A-Z]+_(?:DB|DATABASE)$")
	otherEngine = regexp.MustCompile(
		`MYSQL|MARIA|MONGO|REDIS|SQLITE|MSSQL|ORACLE|DYNAMO|NEO4J|CLICKHOUSE|ELASTIC|INFLUX|TURSO|CHROMA|QDRANT|ASTRA|FIREBASE`)
	anyScheme = regexp.MustCompile(`^(?:[\w+]+(?::\w+)?://|file:|sqlite:)`)
)

// kindOfName classifies a variable by its name, for values that show nothing, such as a custom domain or a password.
func kindOfName(name, value string) kind {
	name = upperSnake(name)
	login := libpqName.MatchString(name) || loginName.MatchString(name) || databaseName.MatchString(name) && loginPart.MatchString(name)
	switch {
	// kindOfValue has already recognised any PostgreSQL URL, so a URL here is for another engine.
	case login && !otherEngine.MatchString(name) && !anyScheme.MatchString(value):
		return other
	case !supabaseName.MatchString(name), siteName.MatchString(name):
		return unrelated
	case login:
		return other
	case addressName.MatchString(name):
		return address
	case keyName.MatchString(name) && !notAPIName.MatchString(name) && serviceName.MatchString(name):
		return serviceKey
	case keyName.MatchString(name) && !notAPIName.MatchString(name):
		return anonKey
	case otherName.MatchString(name):
		return other
	}
	return unrelated
}

func kindOf(v Variable) kind {
	value := strings.TrimSpace(v.Value)
	if k := kindOfValue(value); k != unrelated {
		return k
	}
	return kindOfName(v.Name, value)
}
