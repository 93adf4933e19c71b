package tenancy

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// CurrentUser is the value of Stated.User for a project in which each user is a database role.
const CurrentUser = "current_user"

// Stated is the section plain of pgtrial.yaml, or of an eval's front matter. What it leaves out is inferred.
// Its JSON is part of a project's hash.
type Stated struct {
	Tool         string            `json:"tool,omitempty"`
	Placeholders map[string]string `json:"placeholders,omitempty"`
	// Before and After are files of SQL, relative to the project, to run before and after the migrations.
	Before []string `json:"before,omitempty"`
	After  []string `json:"after,omitempty"`
	// Ignore has patterns for SQL outside the migrations that the database does not have.
	Ignore []string `json:"ignore,omitempty"`

	Role        string `json:"role,omitempty"`
	VisitorRole string `json:"visitor_role,omitempty"`
	Owner       string `json:"owner,omitempty"` // the role that runs the migrations

	// User and Tenant name settings. A key within JSON follows the name, as in request.jwt.claims->org_id.
	User   string            `json:"user,omitempty"`
	Tenant string            `json:"tenant,omitempty"`
	Users  string            `json:"users,omitempty"` // a table
	SignIn string            `json:"sign_in,omitempty"`
	Fixed  map[string]string `json:"settings,omitempty"`
}

var customSetting = regexp.MustCompile(`^[\pL_][\pL\d_$]*(\.[\pL_][\pL\d_$]*)+$`)

// IsCustom reports whether name is that of a setting which an application can make up, such as app.tenant_id.
func IsCustom(name string) bool { return customSetting.MatchString(name) }

// Split returns the setting that Stated.User or Stated.Tenant names, and the keys below it.
func Split(stated string) (name string, path []string) {
	parts := strings.Split(strings.ReplaceAll(stated, "->>", "->"), "->")
	for i := range parts {
		parts[i] = strings.Trim(parts[i], " '")
	}
	return strings.ToLower(parts[0]), parts[1:]
}

// Validate returns the first mistake that can be seen without a database. s may be nil.
func (s *Stated) Validate() error {
	if s == nil {
		return nil
	}
	for _, given := range [][2]string{{"user", s.User}, {"tenant", s.Tenant}} {
		if name, _ := Split(given[1]); given[1] != "" && !IsCustom(name) && given != [2]string{"user", CurrentUser} {
			return fmt.Errorf("plain.%s names a setting with a dot in it, such as app.%[1]s_id, and not %q", given[0], given[1])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Fixed)) {
		if !IsCustom(name) {
			return fmt.Errorf("plain.settings takes names with a dot in them, such as app.region, and not %q", name)
		}
	}
	for _, role := range []string{s.Role, s.VisitorRole, s.Owner} {
		if Reserved(role) || strings.ContainsRune(role, 0) || len(role) > 63 {
			return fmt.Errorf("plain: %q cannot be a role of the project's", role)
		}
	}
	if s.User != "" && s.User == s.Tenant {
		return errors.New("plain.user and plain.tenant name the same setting; keep the one that says what it holds")
	}
	return nil
}

// Reserved reports whether a role's name is PostgreSQL's own, or pgtrial's.
func Reserved(role string) bool {
	return role == "public" || role == "none" || strings.HasPrefix(role, "pg_") || strings.HasPrefix(role, "pgtrial_")
}
