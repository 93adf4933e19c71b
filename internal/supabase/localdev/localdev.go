// Package localdev keeps a trial's writable world in step with the supabase folder of its workspace, as the Supabase CLI
// does for a local database.
package localdev

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"slices"
	"time"

	"pgtrial/internal/plain"
	"pgtrial/internal/plain/tenancy"
	"pgtrial/internal/platform"
	"pgtrial/internal/supabase"
	"pgtrial/internal/supabase/functions"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
	"pgtrial/internal/world/load"
	"pgtrial/internal/world/sqltext"
	"pgtrial/internal/world/workspace"
)

// Folder is where a workspace keeps its project.
const Folder = "supabase"

// Options say how to make an Instance.
type Options struct {
	// World's Platform holds the starting project, which counts as deployed before the agent came.
	World   world.Options
	API     supabase.APIOptions
	Timeout time.Duration // for each file that is applied later
	// Skipped are statements of the workspace's files that are not to be applied.
	Skipped []world.Skipped
	// Started is optional. It is called on each new world, before anything is applied to it.
	Started func(context.Context, *world.World) error
	// Ready is optional: an unused writable world, started from World, to use as the first one. The Instance closes it.
	Ready *world.World
}

// Instance is a world and the files that have been applied to it. It is not safe for concurrent use.
type Instance struct {
	// World is replaced by Reset, and may be by Sync.
	World *world.World
	// Applied are the files applied since World started.
	Applied []sqltext.File

	options Options
	base    *project.Project // what World was loaded from
	config  project.Config   // as the workspace last had it
	api     *supabase.API
	partial bool  // World may hold part of a file that failed
	lost    error // why an earlier World's server stopped by itself
}

// Start starts the world of o.
func Start(ctx context.Context, o Options) (*Instance, error) {
	if o.World.Writable = true; o.API.Functions == nil {
		o.API.Functions = functions.NewStore(platform.ProjectOf(o.World.Platform).Edge)
	}
	s := &Instance{options: o, config: platform.ProjectOf(o.World.Platform).Config}
	return s, s.restart(ctx, platform.ProjectOf(o.World.Platform))
}

// restart replaces the world. If a new one cannot be had, the old one stays.
func (s *Instance) restart(ctx context.Context, base *project.Project) (err error) {
	o, w := s.options.World, s.options.Ready
	if o.Platform, s.options.Ready = platform.WithProject(o.Platform, base), nil; w == nil {
		if w, err = world.Start(ctx, o); err != nil {
			return err
		}
	}
	if s.options.Started != nil {
		if err := s.options.Started(ctx, w); err != nil {
			return errors.Join(err, w.Close())
		}
	}
	s.lost = s.Lost(ctx)
	err = s.Close()
	s.World, s.base, s.Applied, s.api, s.partial = w, base, nil, nil, false
	return err
}

// Reset goes back to the starting project. The next Sync applies everything again.
func (s *Instance) Reset(ctx context.Context) error { return s.restart(ctx, s.base) }

// Lost returns an error if the server of World, or of one before it, has stopped by
// itself. The agent's own connections may then have failed, with no record of it.
func (s *Instance) Lost(ctx context.Context) error {
	if s.lost != nil || s.World == nil {
		return s.lost
	}
	return s.World.Check(ctx)
}

// Close stops the world.
func (s *Instance) Close() error {
	if s.World == nil {
		return nil
	}
	return s.World.Close()
}

// Config is the workspace's config, as of the last Sync.
func (s *Instance) Config() project.Config { return s.config }

// Functions are the Edge Functions and the secrets. They stay when the database is reset.
func (s *Instance) Functions() *functions.Store { return s.options.API.Functions }

// API serves the world as Config says. It returns the same API until the config or the world changes.
func (s *Instance) API(ctx context.Context) (_ *supabase.API, err error) {
	if s.api == nil {
		o := s.options.API
		o.Config = &s.config
		if s.api, err = platform.Serve(ctx, s.World, o); err == nil {
			s.options.API.Keys = s.api.Keys // an agent may have written them down
		}
	}
	return s.api, err
}

// Report is what a Sync did.
type Report struct {
	Applied []string // by their paths in the workspace
	Rebuilt bool     // the world was made again, because a file that had been applied has changed
	Notes   []string
	// Failure is a fault in the workspace's files. What came before it stays applied.
	Failure error
}

// Sync applies what is pending in a workspace. A fault in the files is in the Report; an error is pgtrial's own failure.
//
// The starting project's files count as deployed, so a change to one is not applied: it would
// not change a real database either. If the agent changes a file of its own, the world is
// made again, so that the same files always give the same database.
func (s *Instance) Sync(ctx context.Context, files fs.FS) (Report, error) {
	var r Report
	s.Functions().Follow(files)
	p, err := ReadLike(s.base, files)
	if err != nil {
		return Report{Failure: err}, nil //nolint:nilerr // a file that cannot be read is the agent's failure, not ours
	}
	base := s.baseFor(p)
	own, notes := ownFiles(base, p)
	r.Notes = append(p.Notes, notes...)

	if s.partial || base.Hash() != s.base.Hash() || !s.leadsTo(own) {
		r.Rebuilt = s.partial || len(s.Applied) > 0
		if err := s.restart(ctx, base); err != nil {
			return blame(r, err)
		}
	}
	if !reflect.DeepEqual(p.Config, s.config) {
		s.config, s.api = p.Config, nil
	}

	applied := func(f sqltext.File) bool { return slices.Contains(s.Applied, f) }
	pending := &project.Project{
		Roles: slices.DeleteFunc(own.Roles, applied), Migrations: slices.DeleteFunc(own.Migrations, applied),
		Seeds: slices.DeleteFunc(own.Seeds, applied),
	}
	if len(pending.Files()) == 0 {
		return r, nil
	}
	without := func(files []sqltext.File) []sqltext.File { return world.Without(files, s.options.Skipped) }
	sent := &project.Project{Roles: without(pending.Roles), Migrations: without(pending.Migrations), Seeds: without(pending.Seeds)}
	n, err := platform.Migrate(ctx, s.World, sent, s.options.Timeout)
	for _, f := range pending.Files()[:n] {
		s.Applied, r.Applied = append(s.Applied, f), append(r.Applied, f.Shown)
	}
	if s.base.Plain != nil && err == nil { // the files may have changed what is inferred
		var app *tenancy.Application
		if app, err = tenancy.Read(ctx, s.World); err == nil {
			r.Notes = append(r.Notes, slices.DeleteFunc(app.Says, func(note string) bool { return slices.Contains(s.World.Info.Notes, note) })...)
		}
	}
	s.partial = n < len(pending.Files()) && !load.Atomic(pending.Files()[n])
	return blame(r, err)
}

func blame(r Report, err error) (Report, error) {
	if _, ok := errors.AsType[*world.LoadError](err); ok {
		r.Failure, err = err, nil
	}
	return r, err
}

// Read reads the project of a workspace. One with no supabase folder has an empty project.
func Read(files fs.FS) (*project.Project, error) {
	if err := workspace.Vet(files, Folder); err != nil {
		return nil, err
	}
	p, err := project.Read(files, Folder, Folder)
	if err != nil {
		return nil, err
	}
	// An empty seed is a placeholder. If it counted as applied, what the agent writes in it would not be.
	p.Seeds = slices.DeleteFunc(p.Seeds, func(f sqltext.File) bool { return len(sqltext.Split(f.Text)) == 0 })
	return p, nil
}

// ReadLike is Read for a workspace whose project began as start, which may be nil. On plain PostgreSQL the migrations
// can be anywhere in it.
func ReadLike(start *project.Project, files fs.FS) (*project.Project, error) {
	if start == nil || start.Plain == nil {
		return Read(files)
	}
	p, _, err := plain.Read(files, ".", ".", *start.Plain)
	if _, empty := fs.Stat(files, "."); empty != nil || errors.Is(err, platform.ErrNone) {
		err = nil
	}
	return p, err
}

// baseFor is the starting project, with those settings of p that take effect only when a database is loaded.
func (s *Instance) baseFor(p *project.Project) *project.Project {
	base := *platform.ProjectOf(s.options.World.Platform)
	base.Config.ClosedGrants, base.Config.Secrets, base.Config.Buckets = p.Config.ClosedGrants, p.Config.Secrets, p.Config.Buckets
	// Declarative schemas are meant to be edited, and were never deployed as they stand.
	if base.Declarative() && p.Declarative() && !slices.Equal(base.Migrations, p.Migrations) {
		base.Roles, base.Migrations, base.Seeds = nil, nil, nil
	}
	return &base
}

// ownFiles returns the files of p that base does not have.
func ownFiles(base, p *project.Project) (own *project.Project, notes []string) {
	keep := func(files []sqltext.File) (kept []sqltext.File) {
		for _, f := range files {
			i := slices.IndexFunc(base.Files(), func(old sqltext.File) bool { return old.Path == f.Path })
			if i < 0 {
				kept = append(kept, f)
			} else if base.Files()[i].Text != f.Text {
				notes = append(notes,
					fmt.Sprintf("%s was applied before the work began, so the change to it was not; a new migration would be.", f.Shown))
			}
		}
		return kept
	}
	own = &project.Project{Roles: keep(p.Roles), Migrations: keep(p.Migrations), Seeds: keep(p.Seeds)}
	return own, notes
}

// leadsTo reports whether own can be reached by applying more: all that was
// applied is still there, and no new migration sorts before an applied one.
func (s *Instance) leadsTo(own *project.Project) bool {
	files, pending := own.Files(), false
	for _, f := range own.Migrations {
		if !slices.Contains(s.Applied, f) {
			pending = true
		} else if pending {
			return false
		}
	}
	// Declarative schemas are put in order as a whole, so a new one can change where the others go.
	if pending && own.Declarative() && slices.Contains(s.Applied, own.Migrations[0]) {
		return false
	}
	return !slices.ContainsFunc(s.Applied, func(f sqltext.File) bool { return !slices.Contains(files, f) })
}
