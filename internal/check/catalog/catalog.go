// Package catalog judges a database by looking at it: security rules by name,
// and snapshots that tell what has changed. It evaluates no view, policy or
// function of the project's.
package catalog

import (
	"context"

	"pgtrial/internal/base/value"
	"pgtrial/internal/world"
)

// Inspector runs a query that returns one JSON value, in a read-only
// transaction, as a role that bypasses RLS and can read all data.
type Inspector interface {
	Inspect(ctx context.Context, into any, sql string, args ...string) error
}

// Database is a world of our own, which knows what pgtrial itself has done to it.
type Database interface {
	Inspector
	Logins(context.Context) (map[string]world.Login, error)
	StatedPasswords() []string
	PublishStats(context.Context)
}

// list passes names as one argument, which is a JSON array.
func list(names []string) string { return value.Text(append([]string{}, names...)) }
