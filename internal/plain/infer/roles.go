// Package infer works out from a loaded database which role its application runs as, and what it tells the database of
// each request. The grants and the policies decide, and names only break ties.
package infer

import (
	"cmp"
	"context"
	_ "embed"
	"slices"

	"pgtrial/internal/access/vocab"
	"pgtrial/internal/plain/tenancy"
)

// Role is one of a project's roles.
type Role struct {
	Name       string            `json:"name"`
	Login      bool              `json:"login"`
	Unbound    bool              `json:"unbound"`    // it bypasses row level security, or owns a table that does not force it
	Privileges int               `json:"privileges"` // one for each relation and command
	Policies   int               `json:"policies"`   // that name it, and are more than "true"
	Writes     bool              `json:"writes"`
	Creates    bool              `json:"creates"`  // it may create schemas, or tables beside the project's
	Defaults   map[string]string `json:"defaults"` // of custom settings
	Inherits   []string          `json:"inherits"`
	Schemas    []string          `json:"schemas"` // that it may use
	SearchPath string            `json:"search_path"`
}

// Roles are all of a project's roles, by name.
type Roles []Role

//go:embed roles.sql
var rolesSQL string

// ReadRoles reads them from the catalog.
func ReadRoles(ctx context.Context, db tenancy.Inspector) (roles Roles, err error) {
	err = db.Inspect(ctx, &roles, rolesSQL)
	return roles, err
}

// Find returns the named role, or the zero Role.
func (roles Roles) Find(name string) Role {
	if i := slices.IndexFunc(roles, func(r Role) bool { return r.Name == name }); i >= 0 {
		return roles[i]
	}
	return Role{}
}

func named(name string, words ...string) bool {
	return slices.ContainsFunc(vocab.Tokens(name), func(word string) bool { return slices.Contains(words, word) })
}

// operates reports whether a role's name is that of people or tools that look after a database.
func (r Role) operates() bool {
	return named(r.Name, "admin", "administrator", "superadmin", "superuser", "super", "owner", "migrator", "migration", "migrate",
		"flyway", "dba", "backup", "readonly", "ro", "analytic", "reporting", "monitor", "monitoring", "replication", "bypass", "system")
}

func (r Role) visits() bool {
	return named(r.Name, "anon", "anonymou", "anonymous", "guest", "unauthenticated")
}

func prefer(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// Application returns the role that requests most likely run as, or "" if there is none.
func (roles Roles) Application() string {
	used := func(r Role) bool { return r.Privileges+r.Policies > 0 }
	candidates := slices.DeleteFunc(slices.Clone(roles), func(r Role) bool {
		// A role for operators is not the application's, though the tables' owner may well be.
		return r.operates() && !named(r.Name, "owner") && r.Policies == 0 || !used(r) && (r.operates() || r.Unbound)
	})
	if len(candidates) == 0 { // but the only login that can write is, whatever it is called
		candidates = slices.DeleteFunc(slices.Clone(roles), func(r Role) bool { return !r.Login || !r.Writes && !r.Creates })
	}
	if len(candidates) == 0 {
		return ""
	}
	best := slices.MinFunc(candidates, func(a, b Role) int {
		return cmp.Or(
			prefer(!a.operates(), !b.operates()), prefer(used(a), used(b)), prefer(!a.visits(), !b.visits()),
			prefer(a.Policies > 0, b.Policies > 0), prefer(a.Writes, b.Writes), prefer(!a.Unbound, !b.Unbound),
			prefer(!slices.Contains(a.Inherits, b.Name), !slices.Contains(b.Inherits, a.Name)),
			b.Privileges-a.Privileges,
		)
	})
	// What a login bypasses or owns counts, even if its privileges come from a group.
	logins := slices.DeleteFunc(candidates, func(r Role) bool { return !r.Login || r.operates() || !slices.Contains(r.Inherits, best.Name) })
	if !best.Login && len(logins) == 1 {
		return logins[0].Name
	}
	return best.Name
}

// Visitor returns the role of requests by nobody, given that of the others.
func (roles Roles) Visitor(application string) string {
	if i := slices.IndexFunc(roles, Role.visits); i >= 0 && roles[i].Privileges > 0 {
		return roles[i].Name
	}
	return application
}

// Untried returns the roles that have privileges, other than the named ones, their groups, and ordinary members of the first.
func (roles Roles) Untried(tried ...string) (names []string) {
	for _, name := range slices.Clone(tried) {
		tried = append(tried, roles.Find(name).Inherits...)
	}
	for _, r := range roles {
		alike := slices.Contains(r.Inherits, tried[0]) && !r.Unbound && r.Policies == roles.Find(tried[0]).Policies
		if r.Privileges > 0 && !slices.Contains(tried, r.Name) && !alike {
			names = append(names, r.Name)
		}
	}
	return names
}

// Serving returns those of names that an application, and not an operator, may run as.
func Serving(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return Role{Name: name}.operates() })
}
