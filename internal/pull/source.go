package pull

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"pgtrial/internal/world"
)

// source is where the database is, and how to log in.
type source struct {
	*pgx.ConnConfig
	keywords map[string]string // of the connection string
}

var keyword = regexp.MustCompile(`(\w+)\s*=\s*(?:'((?:[^'\\]|\\.)*)'|(\S*))`)

func parseURL(text string) (source, error) {
	config, err := pgx.ParseConfig(text)
	if err != nil {
		return source{}, world.ErrBadURL
	}
	s := source{ConnConfig: config, keywords: map[string]string{}}
	if strings.HasPrefix(text, "postgres://") || strings.HasPrefix(text, "postgresql://") {
		_, query, _ := strings.Cut(text[strings.LastIndex(text, "/")+1:], "?")
		if u, err := url.Parse(text); err == nil { // it refuses some lists of hosts
			query = u.RawQuery
		}
		values, _ := url.ParseQuery(query) // what can be read is returned
		for name := range values {
			s.keywords[name] = values.Get(name)
		}
	} else {
		for _, m := range keyword.FindAllStringSubmatch(text, -1) {
			s.keywords[m[1]] = strings.NewReplacer(`\\`, `\`, `\'`, `'`).Replace(m[2] + m[3])
		}
	}
	// An application's URL has parameters for its own driver, such as Prisma's schema=public, which a server refuses.
	params := map[string]string{"client_encoding": "UTF8", "application_name": "pgtrial"}
	if options := config.RuntimeParams["options"]; options != "" {
		params["options"] = options
	}
	config.RuntimeParams = params
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 15*time.Second)
	config.DefaultQueryExecMode = pgx.QueryExecModeExec // a pooler keeps no prepared statements
	return s, nil
}

func (s source) String() string {
	return fmt.Sprintf("database %s at %s:%d", cmp.Or(s.Database, s.User), s.Host, s.Port)
}

// environment tells pg_dump how to connect. Any user of the machine could read a command line.
func (s source) environment() []string {
	hosts, ports := []string{s.Host}, []string{strconv.Itoa(int(s.Port))}
	for _, other := range s.Fallbacks {
		if !slices.Contains(hosts, other.Host) {
			hosts, ports = append(hosts, other.Host), append(ports, strconv.Itoa(int(other.Port)))
		}
	}
	env := []string{
		"PGHOST=" + strings.Join(hosts, ","), "PGPORT=" + strings.Join(ports, ","), "PGUSER=" + s.User, "PGPASSWORD=" + s.Password,
		"PGDATABASE=" + cmp.Or(s.Database, s.User), "PGAPPNAME=pgtrial", "LC_ALL=C",
		"PGCONNECT_TIMEOUT=" + strconv.Itoa(int(s.ConnectTimeout.Seconds())),
	}
	if options := s.RuntimeParams["options"]; options != "" {
		env = append(env, "PGOPTIONS="+options)
	}
	// These are as strict as the driver's, so that pg_dump sends the password nowhere that the driver would not.
	for _, name := range strings.Fields("sslmode sslrootcert sslcert sslkey sslsni sslnegotiation channel_binding target_session_attrs") {
		variable := "PG" + strings.ToUpper(strings.ReplaceAll(name, "_", ""))
		if value := cmp.Or(s.keywords[name], os.Getenv(variable)); value != "" {
			env = append(env, variable+"="+value)
		} else if name == "sslmode" {
			env = append(env, variable+"="+s.sslMode())
		}
	}
	for _, name := range []string{"PATH", "HOME", "LD_LIBRARY_PATH"} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// sslMode is for a mode that the driver got from elsewhere, such as a service file.
func (s source) sslMode() string {
	optional := s.TLSConfig == nil
	for _, other := range s.Fallbacks {
		optional = optional || other.TLSConfig == nil
	}
	switch {
	case optional:
		return "prefer"
	case !s.TLSConfig.InsecureSkipVerify:
		return "verify-full"
	case s.TLSConfig.VerifyPeerCertificate != nil:
		return "verify-ca"
	}
	return "require"
}
