// Package database makes a plain PostgreSQL cluster into what a fresh Supabase
// database is, and loads a project into it as the Supabase CLI does.
package database

import (
	"context"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"fmt"
	"io/fs"

	"github.com/jackc/pgx/v5"

	"pgtrial/internal/world/load"
)

// Superuser is the name of a Supabase database's only superuser.
const Superuser = "supabase_admin"

// Schemas are the platform's own, as opposed to a project's.
var Schemas = []string{
	"_pgtrial", "_realtime", "auth", "cron", "extensions", "graphql", "graphql_public", "net", "pgbouncer", "pgmq",
	"pgsodium", "pgsodium_masks", "realtime", "storage", "supabase_functions", "supabase_migrations", "vault",
}

// The Go files are embedded for Hash: they decide what is loaded, too.
//
//go:embed *.sql sql standin database.go extensions.go adapt.go load.go reserved.go restated.go buckets.go
var files embed.FS

// Hash identifies what Bootstrap and Load do.
func Hash() string {
	h := sha256.New()
	fmt.Fprint(h, load.Hash())
	_ = fs.WalkDir(files, ".", func(name string, _ fs.DirEntry, _ error) error {
		fmt.Fprintf(h, "%s\x00%s\x00", name, embedded(name))
		return nil
	})
	return hex.EncodeToString(h.Sum(nil))
}

// embedded returns a file's text, or "" if there is no such file.
func embedded(name string) string {
	text, _ := files.ReadFile(name)
	return string(text)
}

// Bootstrap makes the platform's roles, schemas and extensions in an empty
// cluster, through a connection of Superuser.
func Bootstrap(ctx context.Context, admin *pgx.Conn) error {
	scripts, _ := fs.Glob(files, "sql/*.sql") // only a bad pattern fails
	for _, name := range scripts {
		if err := runScript(ctx, admin, name); err != nil {
			return err
		}
	}
	if err := offerExtensions(ctx, admin); err != nil {
		return err
	}
	if err := runScript(ctx, admin, "preinstalled.sql"); err != nil {
		return err
	}
	for _, sql := range []string{"drop database template0", "drop database template1", "vacuum (freeze, analyze)"} {
		if _, err := admin.Exec(ctx, sql); err != nil {
			return fmt.Errorf("%s: %w", sql, err)
		}
	}
	return nil
}

func runScript(ctx context.Context, admin *pgx.Conn, name string) error {
	if _, err := admin.Exec(ctx, embedded(name)); err != nil {
		return fmt.Errorf("setting up the platform (%s): %w", name, err)
	}
	return nil
}
