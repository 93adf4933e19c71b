package load

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/base/quote"
	"pgtrial/internal/world/sqltext"
)

var dumpHeader = regexp.MustCompile(`(?m)^-- PostgreSQL database (?:cluster )?dump\r?$`)

// IsDump reports whether text starts as the output of pg_dump or pg_dumpall does.
func IsDump(text string) bool {
	const within = 1024 // supabase db dump puts a setting first
	return dumpHeader.MatchString(text[:min(len(text), within)])
}

const identifier = `(?:"(?:[^"]|"")+"|[\pL_][\pL\d_$]*)`

var (
	// The world has its one database, its one tablespace and its encoding already, and the planner can gather its own figures.
	needless = regexp.MustCompile(`(?is)^(?:(?:create|drop)\s+(?:database|tablespace)\s|(?:comment\s+on|security\s+label\s.*\son)\s+database\s|` +
		`alter\s+database\s+` + identifier + `\s+(?:owner|is_template|connection)\s|set\s+(?:client_encoding|default_tablespace)\b|` +
		`select\s+\*\s+from\s+pg_catalog\.pg_restore_(?:relation|attribute)_stats\s*\()`)
	namesDatabase = regexp.MustCompile(`(?is)^(alter\s+database|alter\s+(?:role|user)\s+` + identifier + `\s+in\s+database|` +
		`(?:grant|revoke)\s[\w\s,]*\son\s+database)\s+(` + identifier + `)`)
	// pg_dump uses it to act as an object's owner or a grant's giver, and only a superuser may.
	authorization = regexp.MustCompile(`(?i)^((?:re)?set)\s+session\s+authorization\b(\s+default$)?`)
)

// forOneDatabase rewrites a statement that was written for a superuser who is making a database of its own.
func forOneDatabase(sql string) string {
	if needless.MatchString(sql) {
		return nothing
	}
	if m := namesDatabase.FindStringSubmatch(sql); m != nil {
		if strings.HasPrefix(strings.Trim(m[2], `"`), "template") {
			return nothing
		}
		return m[1] + " postgres" + sql[len(m[0]):]
	}
	if m := authorization.FindStringSubmatch(sql); m != nil && m[2] != "" {
		return "reset role"
	}
	return authorization.ReplaceAllString(sql, "$1 role")
}

var (
	noTransactionTimeout = regexp.MustCompile(`(?i)^set\s+transaction_timeout\s*=\s*0$`)
	tablePrivileges      = regexp.MustCompile(`(?is)^((?:alter\s+default\s+privileges\s.*?\s)?(?:grant|revoke)\s+)([a-z,\s]+?)(\s+on\s.*)`)
)

// forServer takes out what every dump of PostgreSQL 17 has, if the server is older. Neither bears on who reaches which rows.
func forServer(sql string, major int) string {
	if major >= 17 {
		return sql
	}
	if noTransactionTimeout.MatchString(sql) {
		return nothing
	}
	m := tablePrivileges.FindStringSubmatch(sql)
	if m == nil {
		return sql
	}
	var kept []string
	for privilege := range strings.SplitSeq(m[2], ",") {
		if !strings.EqualFold(strings.TrimSpace(privilege), "maintain") {
			kept = append(kept, privilege)
		}
	}
	if kept == nil {
		return nothing
	}
	return m[1] + strings.Join(kept, ",") + m[3]
}

var (
	newOwner    = regexp.MustCompile(`(?is)^alter\s.*\sowner\s+to\s+(` + identifier + `)$`)
	allTriggers = regexp.MustCompile(`^alter table .* (dis|en)able trigger all $`) // of pg_dump --disable-triggers
	cleans      = regexp.MustCompile(`^drop |^alter table .* drop `)               // of pg_dump --clean
)

// mendDump returns what to try in place of a statement that pg_dump writes and that only a superuser, or a newer
// server, would take. It returns nil for any other.
func mendDump(s step, cause *pgconn.PgError, psql, dump bool) *sqltext.Command {
	const denied, unknown, duplicateSchema = "42501", "42704", "42P06"
	schema, lacksSchema := strings.CutPrefix(cause.Message, "permission denied for schema ")
	switch owner := newOwner.FindStringSubmatch(s.SQL); {
	case owner != nil && lacksSchema:
		// A new owner must be able to create in the schema, unless a superuser hands the object over.
		body := fmt.Sprintf("begin grant create on schema %[1]s to %[2]s; %[3]s\n; revoke create on schema %[1]s from %[2]s; end",
			pgx.Identifier{schema}.Sanitize(), owner[1], s.SQL)
		return &sqltext.Command{Statement: sqltext.Statement{SQL: "do " + quote.SQL(body)}}
	case !psql:
		return nil
	case cause.Code == denied && allTriggers.MatchString(s.head):
		role := map[string]string{"dis": "replica", "en": "default"}[allTriggers.FindStringSubmatch(s.head)[1]]
		return &sqltext.Command{Statement: sqltext.Statement{SQL: "set session_replication_role = " + role}}
	case dump && cleans.MatchString(s.head) && strings.HasSuffix(cause.Message, " does not exist"),
		// A view is refreshed as its owner, whom forced row level security stops in a dump's session. It stays empty.
		dump && cause.Code == denied && strings.HasPrefix(s.head, "refresh materialized view "):
		return Nothing
	case cause.Code == unknown && strings.HasPrefix(s.head, "set ") && strings.HasPrefix(cause.Message, "unrecognized configuration"),
		cause.Code == denied && strings.HasPrefix(s.head, "comment on "),
		cause.Code == duplicateSchema && strings.ReplaceAll(s.head, `"`, "") == "create schema public ":
		return Nothing
	}
	return nil
}
