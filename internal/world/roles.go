package world

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"pgtrial/internal/world/sqltext"
)

// Login is whether and how a role can connect.
type Login struct {
	Allowed bool   `json:"allowed"`
	Limit   int    `json:"limit"`           // of connections; -1 for none
	Until   string `json:"until,omitempty"` // when the password expires
	// Verifier is the password's hash, as pg_authid has it. It must never be stored or shown.
	Verifier string `json:"-"`
}

// override is a login that pgtrial has replaced in order to connect as its role.
type override struct{ project, ours Login }

// without undoes the override in now, the role's present login. A field that has changed since is left as it is.
func (o override) without(now Login) Login {
	if now.Allowed == o.ours.Allowed {
		now.Allowed = o.project.Allowed
	}
	if now.Limit == o.ours.Limit {
		now.Limit = o.project.Limit
	}
	if now.Until == o.ours.Until {
		now.Until = o.project.Until
	}
	// Our password stands for the one that the role has on the real platform, so to remove it is a change.
	if now.Verifier = cmp.Or(now.Verifier, "removed"); now.Verifier == o.ours.Verifier {
		now.Verifier = o.project.Verifier
	}
	return now
}

type role struct {
	oid   uint32
	name  string
	login Login
}

// readRoles returns the role with this name, or with "" all of them. The caller holds mu.
func (w *World) readRoles(ctx context.Context, name string) ([]role, error) {
	ctx, cancel := adminContext(ctx)
	defer cancel()
	rows, _ := w.cluster.Admin().Query(ctx, `
		select oid, rolname::text, rolcanlogin, rolconnlimit, coalesce(to_json(rolvaliduntil at time zone 'UTC') #>> '{}', ''), coalesce(rolpassword, '')
		from pg_authid where $1::text in ('', rolname::text)`, name) // rows carries the error
	roles, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (r role, err error) {
		err = row.Scan(&r.oid, &r.name, &r.login.Allowed, &r.login.Limit, &r.login.Until, &r.login.Verifier)
		return r, err
	})
	if err != nil {
		return nil, fmt.Errorf("reading the roles: %w", err)
	}
	return roles, nil
}

// projectLogin is r's login as the project, or an agent, left it.
func (w *World) projectLogin(r role) Login {
	if o, ok := w.overridden[r.oid]; ok {
		return o.without(r.login)
	}
	return r.login
}

// overrideLogin calls set, which gives a role a login of ours, and remembers what that replaces. The caller holds mu.
func (w *World) overrideLogin(ctx context.Context, name string, set func() error) error {
	before, err := w.readRoles(ctx, name)
	if err == nil {
		err = set()
	}
	if err != nil {
		return err
	}
	after, err := w.readRoles(ctx, name)
	if len(before) == 1 && len(after) == 1 {
		w.overridden[after[0].oid] = override{project: w.projectLogin(before[0]), ours: after[0].login}
	}
	return err
}

// noteLoader records that the owner role's password was set by pgtrial to load the project, unless the project set another.
// The SCRAM iteration count tells them apart: ours is 1, and PostgreSQL's is in the thousands.
func (w *World) noteLoader(ctx context.Context) error {
	roles, err := w.readRoles(ctx, w.about.Roles.Owner)
	for _, r := range roles {
		if project := r.login; strings.HasPrefix(r.login.Verifier, "SCRAM-SHA-256$1:") {
			project.Verifier, project.Until = "", ""
			w.overridden[r.oid] = override{project: project, ours: r.login}
		}
	}
	return err
}

// noteMade records that a role is pgtrial's own. The caller holds mu.
func (w *World) noteMade(ctx context.Context, name string) error {
	roles, err := w.readRoles(ctx, name)
	for _, r := range roles {
		w.ownRoles = append(w.ownRoles, r.oid)
	}
	return err
}

// Logins returns the login of each role by name, as if pgtrial had never connected: the roles that it made are left out, and
// the passwords that it set are not seen. It is for worlds of our own.
func (w *World) Logins(ctx context.Context) (map[string]Login, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	roles, err := w.readRoles(ctx, "")
	logins := map[string]Login{}
	for _, r := range roles {
		if !slices.Contains(w.ownRoles, r.oid) {
			logins[r.name] = w.projectLogin(r)
		}
	}
	return logins, err
}

// StatedPasswords returns the constants that follow the word PASSWORD in the SQL that the world was loaded from.
func (w *World) StatedPasswords() (passwords []string) {
	for _, f := range w.about.Files {
		passwords = append(passwords, passwordsIn(f.Text)...)
	}
	return passwords
}

func passwordsIn(sql string) (passwords []string) {
	previous := ""
	for token := range sqltext.Tokens(sql) {
		switch {
		case len(token) > 1 && token[0] == '\'' && strings.EqualFold(previous, "password"):
			passwords = append(passwords, strings.ReplaceAll(token[1:len(token)-1], "''", "'"))
		case len(token) > 3 && token[0] == '$' && strings.EqualFold(previous, "do"): // where a role is made only if it is missing
			passwords = append(passwords, passwordsIn(token[strings.Index(token[1:], "$")+2:])...)
		}
		previous = token
	}
	return passwords
}
