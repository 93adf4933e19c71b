// Package catalog inspects a database without using it: it applies named security rules, and takes snapshots that tell what has
// changed. It never evaluates one of the project's views, policies or functions.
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
	// PlatformSchemas are those that are not the project's.
	PlatformSchemas() []string
}

// Database is a disposable world. It knows which roles and passwords pgtrial itself has set, so that those are left out.
type Database interface {
	Inspector
	Logins(context.Context) (map[string]world.Login, error)
	StatedPasswords() []string
	PublishStats(context.Context)
}

// list encodes names as a JSON array, to be passed as one argument.
func list(names []string) string { return value.Text(append([]string{}, names...)) }
