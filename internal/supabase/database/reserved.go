package database

import (
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/base/quote"
)

// Supabase reserves its roles, through the library supautils. PostgreSQL has no trigger
// for statements about roles, so these are recognised by their text.
var (
	// serviceRoles cannot be changed or granted.
	serviceRoles = strings.Fields(`supabase_admin supabase_auth_admin supabase_storage_admin supabase_realtime_admin
		supabase_replication_admin supabase_read_only_user dashboard_user pgbouncer`)
	// apiRoles can be given settings and other roles, and cannot otherwise be changed.
	apiRoles = []string{"anon", "authenticated", "service_role", "authenticator"}

	unchangeable = slices.Concat(serviceRoles, apiRoles)
	ungrantable  = slices.Concat(serviceRoles, []string{"authenticator"})
)

const roleList = `(` + identifier + `(?:\s*,\s*` + identifier + `)*)`

var (
	roleName   = regexp.MustCompile(identifier)
	alterRole  = regexp.MustCompile(`(?i)^alter\s+(?:role|user)\s+(` + identifier + `)(\s+(?:in\s+database|set|reset)\b)?`)
	dropRole   = regexp.MustCompile(`(?i)^drop\s+(?:role|user)\s+(?:if\s+exists\s+)?` + roleList)
	createRole = regexp.MustCompile(`(?i)^create\s+(?:role|user)\s[^;]*?\bin\s+role\s+` + roleList)
	grantRole  = regexp.MustCompile(`(?i)^grant\s+` + roleList + `\s+to\s+` + roleList)
	revokeRole = regexp.MustCompile(`(?i)^revoke\s+` + roleList + `\s+from\s+` + roleList)
	aboutRoles = regexp.MustCompile(`(?i)\b(?:(?:alter|drop|create)\s+(?:role|user)|grant|revoke)\s`)
)

// roleRefusal returns SQL that fails as Supabase fails the statement that sql starts with, or "" if Supabase allows it.
func roleRefusal(sql string) string {
	const change, membership = "refuse_change", "refuse_membership"
	for _, rule := range []struct {
		statement *regexp.Regexp
		group     int // of the pattern, that lists roles
		reserved  []string
		procedure string
	}{
		{alterRole, 1, unchangeable, change},
		{dropRole, 1, unchangeable, change},
		{createRole, 1, ungrantable, membership},
		{grantRole, 1, ungrantable, membership},
		{grantRole, 2, serviceRoles, change},
		{revokeRole, 2, serviceRoles, change},
	} {
		m := rule.statement.FindStringSubmatch(sql)
		if m == nil {
			continue
		}
		if isSetting := rule.statement == alterRole && m[2] != ""; isSetting {
			rule.reserved = serviceRoles
		}
		for _, name := range roleName.FindAllString(m[rule.group], -1) {
			if slices.Contains(rule.reserved, unquote(name)) {
				return "call _pgtrial." + rule.procedure + "(" + literal(unquote(name)) + ")"
			}
		}
	}
	return ""
}

// guardRoles puts the refusal before each such statement of a DO block, so that it fails only if it is reached.
func guardRoles(block string) string {
	for _, span := range slices.Backward(aboutRoles.FindAllStringIndex(block, -1)) {
		before, rest := block[:span[0]], block[span[0]:]
		if refusal := roleRefusal(rest); refusal != "" && statementStart.MatchString(before) {
			block = before + refusal + "; " + rest
		}
	}
	return block
}

var bypassingRole = regexp.MustCompile(`(?is)^((?:create|alter)\s+(?:role|user)\s+(` + identifier + `)(?:[^']|'[^']*')*?\s)(no)?bypassrls(\s.*)?$`)

// delegateBypass is for PostgreSQL 15, where only a superuser can give BYPASSRLS. On Supabase, postgres can in any version.
func delegateBypass(sql string) string {
	m := bypassingRole.FindStringSubmatch(sql)
	return "do " + quote.SQL("begin "+m[1]+m[4]+"\n; call _pgtrial.set_bypass("+quote.SQL(unquote(m[2]))+", "+quote.SQL(strings.ToLower(m[3]))+" = ''); end")
}
