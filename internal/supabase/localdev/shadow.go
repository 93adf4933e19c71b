package localdev

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"pgtrial/internal/supabase"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
)

// Migrated returns the project that a workspace's migrations make, with no seed. If the trial started from declarative schemas
// alone, those come first, because they count as deployed.
func (s *Instance) Migrated(files fs.FS) (*project.Project, error) {
	p, err := Read(files)
	if err != nil {
		return nil, err
	}
	if p.Seeds = nil; p.Declarative() {
		p.Migrations = nil
	}
	if start := supabase.ProjectOf(s.options.World.Platform); start.Declarative() {
		p.Migrations = slices.Concat(start.Migrations, p.Migrations)
	}
	return p, nil
}

// Declared returns the project that a workspace's declarative schemas make, with no seed, or nil if it has none.
func Declared(files fs.FS) (*project.Project, error) {
	if _, err := Read(files); err != nil || project.Sign(files, Folder) == "" {
		return nil, err
	}
	p, err := project.FindSchemas(files, ".", "")
	if err != nil || !p.Declarative() {
		return nil, err
	}
	p.Seeds = nil
	return p, nil
}

// Shadow starts another world, and applies p's files to it. A fault in those is a *world.LoadError. The caller closes the world.
func (s *Instance) Shadow(ctx context.Context, p *project.Project) (*world.World, error) {
	o := s.options.World
	// The files are applied to an empty project, so that an agent's every attempt does not go into the cache.
	empty := &project.Project{Name: p.Name, Config: project.Config{ClosedGrants: p.Config.ClosedGrants, Secrets: p.Config.Secrets}}
	o.Platform, o.Guarded, o.Fresh, o.Progress, o.KeepGoing = supabase.WithProject(o.Platform, empty), false, false, nil, nil
	o.Listen = world.Options{}.Listen
	w, err := world.Start(ctx, o)
	if err != nil {
		return nil, err
	}
	declared := 0
	for declared < len(p.Migrations) && p.Migrations[declared].Declared {
		declared++
	}
	migrations := world.Without(p.Migrations, s.options.Skipped)
	for _, part := range []*project.Project{{Roles: p.Roles, Migrations: migrations[:declared]}, {Migrations: migrations[declared:]}} {
		if _, err := supabase.Migrate(ctx, w, part, s.options.Timeout); err != nil {
			return nil, errors.Join(err, w.Close())
		}
	}
	return w, nil
}
