// Package platform tells whether a project is for Supabase or for plain PostgreSQL, and gives its world.Platform.
package platform

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"pgtrial/internal/plain"
	"pgtrial/internal/supabase"
	"pgtrial/internal/supabase/functions"
	"pgtrial/internal/supabase/gateway"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
)

// Of returns what p runs on. p is nil for an attached database, which is taken for Supabase's.
// runtime runs Supabase's Edge Functions.
func Of(p *project.Project, runtime *functions.Runtime) world.Platform {
	if p != nil && p.Plain != nil {
		return plain.Platform{Project: p}
	}
	return supabase.Platform{Project: p, Runtime: runtime}
}

// WithProject returns a platform like one that Of gave, for another version of its project.
func WithProject(like world.Platform, p *project.Project) world.Platform {
	if p.Plain != nil {
		return plain.Platform{Project: p}
	}
	return supabase.WithProject(like, p)
}

// ProjectOf returns the project that Of was given.
func ProjectOf(p world.Platform) *project.Project {
	if ours, ok := p.(plain.Platform); ok {
		return ours.Project
	}
	return supabase.ProjectOf(p)
}

// IsPlain reports whether w is of a project on plain PostgreSQL, and so has no API.
func IsPlain(w *world.World) bool {
	_, ok := w.Platform().(plain.Platform)
	return ok
}

// Migrate applies p's files to a running, writable world as its platform would, and returns how many succeeded.
// A fault in a file, or a file that takes longer than timeout, is a *world.LoadError.
func Migrate(ctx context.Context, w *world.World, p *project.Project, timeout time.Duration) (applied int, err error) {
	if ours, ok := w.Platform().(plain.Platform); ok {
		return ours.Migrate(ctx, w, p, timeout)
	}
	return supabase.Migrate(ctx, w, p, timeout)
}

// Users returns what up to most of the project's own users are called, for World.Persona.
func Users(ctx context.Context, w *world.World, most int) (names []string, err error) {
	if IsPlain(w) {
		return plain.Users(ctx, w, most)
	}
	err = w.Inspect(ctx, &names, fmt.Sprintf(`select json_agg(email) from (
		select email from auth.users u where email <> '' and to_jsonb(u) ->> 'deleted_at' is null order by created_at, email limit %d) u`, most))
	return names, err
}

// Serve is supabase.Serve for a world of either platform. On plain PostgreSQL it gives keys and a record of changes to
// the schema, and answers that no request is served.
func Serve(ctx context.Context, w *world.World, o supabase.APIOptions) (*supabase.API, error) {
	if IsPlain(w) {
		o.Services = []gateway.Service{{Start: func(context.Context, gateway.Env) (http.Handler, error) {
			return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				http.Error(w, "This project is on plain PostgreSQL, so it has no Supabase API.", http.StatusNotImplemented)
			}), nil
		}}}
	}
	return supabase.Serve(ctx, w, o)
}
