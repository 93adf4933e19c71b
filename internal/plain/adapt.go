package plain

import (
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/supabase/database"
	"pgtrial/internal/world"
	"pgtrial/internal/world/sqltext"
)

const identifier = `(?:"(?:[^"]|"")+"|[\pL_%][\pL\d_$]*)`

var (
	mayHaveRoles  = regexp.MustCompile(`(?i)^(?:do|create\s+(?:role|user|group)|alter\s+(?:role|user|default))\b`)
	roleStatement = regexp.MustCompile(`(?i)\b(?:create\s+(?:role|user|group)|alter\s+(?:role|user))\s+(` + identifier + `)\s*(\w*)`)
	// What comes before a statement in a DO block. The group is the quote that opens the SQL of an EXECUTE.
	statementStart = regexp.MustCompile(`(?i)(?:^|;|\b(?:begin|then|else|loop)|\bexecute\s*(?:format\s*\(\s*)?('|\$\w*\$))` +
		`(?:\s|--[^\n]*\n|/\*.*?\*/)*$`)
	defaultsFor = regexp.MustCompile(`(?i)\balter\s+default\s+privileges\s+(?:in\s+schema\s+` + identifier + `\s+)?for\s+(?:role|user)\s+`)
)

// adapter rewrites the statements that need a superuser. The result still runs as postgres, so a statement that escapes
// these patterns fails; it gains nothing.
func adapter(s world.Server) func(sql string) string {
	return func(sql string) string {
		if mayHaveRoles.MatchString(sql) {
			// Defaults are stated for the role that runs the migrations, which here is postgres.
			sql = defaultsFor.ReplaceAllString(delegateRoles(sql), "${0}"+owner+", ")
		}
		return database.Delegated(s, sql)
	}
}

// delegateRoles hands each CREATE ROLE, and each ALTER ROLE of attributes, to the procedure role_statement.
func delegateRoles(sql string) string {
	for _, span := range slices.Backward(roleStatement.FindAllStringSubmatchIndex(sql, -1)) {
		before, name, next := sql[:span[0]], strings.ToLower(sql[span[2]:span[3]]), strings.ToLower(sql[span[4]:span[5]])
		start := statementStart.FindStringSubmatch(before)
		alters := strings.EqualFold(sql[span[0]:span[0]+1], "a")
		if start == nil || name == "mapping" || alters && slices.Contains([]string{"set", "reset", "rename", "in"}, next) {
			continue
		}
		rest := sql[span[0]:]
		if n, whole := statementLength(rest, start[1]); whole {
			sql = before + "call _pgtrial.role_statement($pgtrial$" + rest[:n] + "$pgtrial$)" + rest[n:]
		}
	}
	return sql
}

// statementLength finds the end of the statement that sql starts with, within a string if opener is not empty.
// whole is false if more is joined to that string.
func statementLength(sql, opener string) (n int, whole bool) {
	switch opener {
	case "":
		for token := range sqltext.Tokens(sql) {
			if token == ";" {
				break
			}
			n += strings.Index(sql[n:], token) + len(token)
		}
		return n, true
	case "'":
		for token := range sqltext.Tokens("'" + sql) {
			n = len(token) - len("''")
			break
		}
	default:
		n = strings.Index(sql, opener)
	}
	if n < 0 {
		return 0, false
	}
	return n, !strings.HasPrefix(strings.TrimSpace(sql[min(n+len(opener), len(sql)):]), "||")
}
