// Package supabase is the world.Platform of Supabase projects. It also serves a world's HTTP API.
package supabase

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"pgtrial/internal/supabase/auth"
	"pgtrial/internal/supabase/database"
	"pgtrial/internal/supabase/functions"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/supabase/rest"
	"pgtrial/internal/world"
	"pgtrial/internal/world/postgres"
	"pgtrial/internal/world/sqltext"
)

var roles = world.Roles{
	Superuser: database.Superuser, Owner: "postgres", Reader: "supabase_read_only_user",
	App: rest.Role, Services: []string{auth.Role},
}

// Platform runs a project as Supabase would.
type Platform struct {
	Project *project.Project   // nil for world.Attach
	Runtime *functions.Runtime // for its Edge Functions; may be nil
}

// WithProject returns the Platform of another project, on the same machine as like.
func WithProject(like world.Platform, p *project.Project) Platform {
	ours, _ := like.(Platform)
	ours.Project = p
	return ours
}

// ProjectOf returns the Supabase project of p, or nil if it has none.
func ProjectOf(p world.Platform) *project.Project {
	ours, _ := p.(Platform)
	return ours.Project
}

// Describe implements world.Platform.
func (p Platform) Describe(s world.Server) world.Description {
	usual := postgres.SearchPath("public", "extensions")
	d := world.Description{
		Roles: roles, Schemas: database.Schemas, SearchPath: usual, OwnerSearchPath: usual,
		// What the Data API sets for a plain GET.
		Settings: map[string]string{
			"request.method": "GET", "request.path": "/", "request.headers": "{}", "request.cookies": "{}",
		},
		Identity: []string{claimsSetting},
		// auth.uid(), auth.jwt() and the like read these older settings first.
		Overrides: []string{"request.jwt.claim", "request.jwt.claim.sub", "request.jwt.claim.role", "request.jwt.claim.email"},
	}
	if p.Project == nil {
		return d
	}
	config := p.Project.Config
	d.Name, d.Hash, d.Files = p.Project.Name, p.Project.Hash(), p.Project.Files()
	d.BootstrapHash, d.Grants, d.Notes = database.Hash(), world.OpenGrants, p.Project.Notes
	d.SearchPath = postgres.SearchPath("public", config.API.SearchPath...)
	if config.ClosedGrants {
		d.Grants = world.ClosedGrants
	}
	if want := config.MajorVersion; want != 0 && want != s.Major {
		note := fmt.Sprintf("The project is for PostgreSQL %d and ran on %d; --postgres %[1]d insists on its own.", want, s.Major)
		d.Notes = slices.Concat([]string{note}, d.Notes)
	}
	return d
}

// Bootstrap implements world.Platform.
func (Platform) Bootstrap(ctx context.Context, admin *pgx.Conn) error {
	return database.Bootstrap(ctx, admin)
}

// Load implements world.Platform.
func (p Platform) Load(ctx context.Context, t world.Target) ([]string, error) {
	return database.Loader(t).Load(ctx, p.Project)
}

// Statements implements world.Platform.
func (Platform) Statements(s world.Server, sql string) ([]sqltext.Statement, error) {
	_, adapted, err := database.Statements(s, "SQL", sql)
	return adapted, err
}

// Migrate applies p's files to a running, writable world as the Supabase CLI would, and returns how many succeeded.
// A fault in a file, or a file that takes longer than timeout, is a *world.LoadError.
func Migrate(ctx context.Context, w *world.World, p *project.Project, timeout time.Duration) (applied int, err error) {
	s, err := w.Session(ctx, nil)
	if err != nil {
		return 0, err
	}
	defer s.End()
	return database.Loader{Owner: s.Conn, Server: w.Server(), FileTimeout: timeout}.Files(ctx, p)
}
