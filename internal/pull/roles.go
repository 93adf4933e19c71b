package pull

import (
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"pgtrial/internal/base/quote"
)

type role struct {
	Name                                                   string
	Login, Inherit, Super, BypassRLS, CreateRole, CreateDB bool
	Used                                                   bool // something in this database names it
}

type membership struct {
	Role, Member        string
	Admin, Inherit, Set bool
}

// setting is one of a role's or, with no role, the database's.
type setting struct{ Role, Name, Value string }

var (
	isServiceRole = regexp.MustCompile(serviceRoles).MatchString
	apiRoles      = []string{"anon", "authenticated", "service_role", "authenticator"}
	// dataRoles are the predefined roles that decide what a member sees. The others reach the server's files and processes.
	dataRoles = []string{"pg_read_all_data", "pg_write_all_data", "pg_monitor", "pg_read_all_settings", "pg_read_all_stats"}
)

// isGiven reports whether a copy has a role without being told to make it.
func (w *writer) isGiven(name string) bool {
	return name == "postgres" || strings.HasPrefix(name, "pg_") || strings.HasPrefix(name, "pgtrial_") ||
		w.Supabase && (isServiceRole(name) || slices.Contains(apiRoles, name))
}

// usedRoles returns the roles to make. A server may have those of other databases too, so these are the ones that the
// catalog or the code names, their members, and the groups that all those are in.
func (w *writer) usedRoles(code string) (roles []role) {
	used := map[string]bool{}
	for _, r := range w.Roles {
		// The catalog does not record what names the first superuser, who in a container often owns everything.
		inCode := regexp.MustCompile(`(?:\b(?i:role)\s+|\bTO (?:[^\s,]+, )*|')"?` + regexp.QuoteMeta(r.Name) + `(?:["';,\s]|$)`)
		// A Supabase project has its server to itself.
		used[r.Name] = !w.isGiven(r.Name) && (w.Supabase || r.Used || inCode.MatchString(code))
	}
	for _, downward := range []bool{true, false} {
		for grew := true; grew; {
			grew = false
			for _, m := range w.Members {
				from, to := m.Member, m.Role
				if downward {
					from, to = to, from
				}
				if used[from] && !used[to] && !w.isGiven(to) && (m.Inherit || m.Set) {
					used[to], grew = true, true
				}
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(w.Roles), func(r role) bool { return !used[r.Name] })
}

func named(roles []role, name string) bool {
	return slices.ContainsFunc(roles, func(r role) bool { return r.Name == name })
}

func quoted(name string) string { return pgx.Identifier{name}.Sanitize() }

// roleSQL makes the roles and their memberships.
func (w *writer) roleSQL(roles []role, entries []entry) (sql []string) {
	for _, r := range roles {
		line := "create role " + quoted(r.Name)
		for _, attribute := range []struct {
			word string
			has  bool
		}{
			{"login", r.Login}, {"noinherit", !r.Inherit}, {"createrole", r.CreateRole}, {"createdb", r.CreateDB},
			{"superuser", r.Super && !w.Supabase}, {"bypassrls", r.BypassRLS || r.Super && w.Supabase},
		} {
			if attribute.has {
				line += " " + attribute.word
			}
		}
		sql = append(sql, line)
	}
	var refused []string
	for _, m := range w.Members {
		ordinary := func(name string) bool { return named(roles, name) || w.Supabase && slices.Contains(apiRoles, name) }
		switch {
		case !ordinary(m.Member) || !m.Inherit && !m.Set: // the latter is what the maker of a role gets
		case m.Member == "authenticator" && slices.Contains(apiRoles, m.Role): // Supabase's own
		case ordinary(m.Role) && m.Role != "authenticator", m.Role == "postgres", slices.Contains(dataRoles, m.Role) && !w.Supabase:
			sql = append(sql, w.grantSQL(m))
		default:
			refused = append(refused, m.Member+" in "+m.Role)
		}
	}
	w.noteOf("These memberships cannot be had in a copy, so a member can do less there than in the database", refused)
	for _, r := range roles {
		if w.Supabase && owns(entries, r.Name) {
			sql = append(sql, "grant "+quoted(r.Name)+" to postgres") // or postgres could not hand over what it makes
		}
	}
	return sql
}

// grantSQL uses the options of version 16 only where it must, so that most copies load in 15 too.
func (w *writer) grantSQL(m membership) string {
	var options []string
	if m.Admin {
		options = append(options, "admin option")
	}
	usually := slices.ContainsFunc(w.Roles, func(r role) bool { return r.Name == m.Member && r.Inherit })
	if m.Inherit && !usually {
		options = append(options, "inherit true")
	} else if usually && !m.Inherit {
		options = append(options, "inherit false")
	}
	if !m.Set {
		options = append(options, "set false")
	}
	sql := "grant " + quoted(m.Role) + " to " + quoted(m.Member)
	if options != nil {
		sql += " with " + strings.Join(options, ", ")
	}
	return sql
}

var (
	// requestSettings are PostgreSQL's own that change what a request does. The others tune or watch the server.
	requestSettings = strings.Fields("search_path role row_security timezone statement_timeout lock_timeout default_transaction_isolation")
	// serverPrefixes are those of libraries that a server loads.
	serverPrefixes = strings.Fields(`pgaudit auto_explain pg_stat_statements pg_net pgsodium plan_filter safeupdate supautils
		cron rds cloudsql neon timescaledb pgtrial`)
	secretName = regexp.MustCompile(`(?i)secret|pass|pwd|auth|token|credential|salt|pepper|key|dsn|conninfo`)
)

// settingSQL restates the settings of the database and its roles. Any setting of the application's may be a secret,
// so it keeps its value only if that is harmless, or is in the code too and not named as a secret.
func (w *writer) settingSQL(roles []role, entries []entry) (sql []string) {
	var refused, replaced []string
	code := strings.Join(statements(entries), "\n")
	for _, s := range w.Settings {
		name := strings.ToLower(s.Name)
		prefix, _, custom := strings.Cut(name, ".")
		switch {
		case s.Role != "" && !named(roles, s.Role) && (!w.Supabase || !slices.Contains(apiRoles, s.Role)),
			!custom && !slices.Contains(requestSettings, name), custom && slices.Contains(serverPrefixes, prefix),
			s.Role == "" && (name == "role" || name == "row_security" || strings.HasSuffix(name, "_timeout")), // they would hold for migrations too
			w.Supabase && (name == "pgrst.jwt_secret" || strings.HasPrefix(name, "app.settings.jwt_")):
			continue
		case w.Supabase && custom && prefix != "pgrst":
			refused = append(refused, s.Name)
			continue
		}
		value := quote.SQL(s.Value)
		if name == "search_path" {
			value = searchPath(s.Value)
		} else if open := !custom || prefix == "pgrst" && name != "pgrst.jwt_secret" && name != "pgrst.db_uri"; !open && !harmless.MatchString(s.Value) &&
			(secretName.MatchString(name) || !strings.Contains(code, value)) {
			value, replaced = quote.SQL(w.standIn(s.Value)), append(replaced, s.Name)
		}
		target := "database postgres"
		if s.Role != "" {
			target = "role " + quoted(s.Role)
		}
		sql = append(sql, "alter "+target+" set "+pgx.Identifier(strings.Split(name, ".")).Sanitize()+" = "+value)
	}
	w.noteOf("The values of these settings were replaced, as they may be secrets", replaced)
	w.noteOf("These settings were left out, as only Supabase's superuser can make them", refused)
	return sql
}

// harmless is a value that a policy may act on, and that is too short to be a secret.
var harmless = regexp.MustCompile(`(?i)^(?:|on|off|true|false|\d{1,4})$`)

var listItem = regexp.MustCompile(`"(?:[^"]|"")*"|[^\s,"]+`)

func searchPath(value string) string {
	items := listItem.FindAllString(value, -1)
	for i, item := range items {
		if item[0] != '"' {
			item = strings.ToLower(item)
		}
		items[i] = quote.SQL(unquote(item))
	}
	if items == nil {
		return "''"
	}
	return strings.Join(items, ", ")
}
