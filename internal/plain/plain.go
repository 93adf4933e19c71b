// Package plain is the world.Platform of projects on plain PostgreSQL. Such a project has no API of ours. Its application
// connects as one role, and says who each request is for in settings that the policies read.
package plain

import (
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"

	"github.com/jackc/pgx/v5"

	"pgtrial/internal/plain/infer"
	"pgtrial/internal/supabase/database"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
	"pgtrial/internal/world/load"
	"pgtrial/internal/world/sqltext"
)

// Login is the role that requests log in as, before they take the application's.
const Login = "pgtrial_login"

const owner = "postgres"

// The Go files are embedded for hash: they decide what is loaded, too.
//
//go:embed sql plain.go load.go adapt.go settle.go
var files embed.FS

func embedded(name string) string {
	text, _ := files.ReadFile(name) // it is embedded
	return string(text)
}

func hash() string {
	h := sha256.New()
	fmt.Fprint(h, database.Hash(), load.Hash(), infer.Hash())
	_ = fs.WalkDir(files, ".", func(name string, _ fs.DirEntry, _ error) error {
		fmt.Fprintf(h, "%s\x00%s\x00", name, embedded(name))
		return nil
	})
	return fmt.Sprintf("%x", h.Sum(nil))
}

// Platform runs a project whose Plain is set.
type Platform struct {
	Project *project.Project
}

// Describe implements world.Platform. Who a request acts as is known only once the project is loaded, so it is in each User.
func (p Platform) Describe(world.Server) world.Description {
	const usual = `"$user", public`
	return world.Description{
		Name: p.Project.Name, Hash: p.Project.Hash(), BootstrapHash: hash(), Files: p.Project.Files(), Notes: p.Project.Notes,
		Roles:      world.Roles{Superuser: "pgtrial_admin", Owner: owner, Reader: "pgtrial_reader", App: Login},
		SearchPath: usual, OwnerSearchPath: usual, Schemas: []string{"_pgtrial"},
	}
}

// Bootstrap implements world.Platform.
func (Platform) Bootstrap(ctx context.Context, admin *pgx.Conn) error {
	_, err := admin.Exec(ctx, embedded("sql/bootstrap.sql"))
	if err == nil {
		err = database.Delegate(ctx, admin)
	}
	for _, sql := range []string{embedded("sql/roles.sql"), "drop database template0", "drop database template1", "vacuum (freeze, analyze)"} {
		if err == nil {
			_, err = admin.Exec(ctx, sql)
		}
	}
	if err != nil {
		return fmt.Errorf("setting up the platform: %w", err)
	}
	return nil
}

// Statements implements world.Platform.
func (Platform) Statements(s world.Server, sql string) ([]sqltext.Statement, error) {
	_, adapted, err := load.Loader{Target: world.Target{Server: s}, Adapt: adapter(s)}.Statements("SQL", sql)
	return adapted, err
}
