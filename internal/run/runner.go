package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"pgtrial/internal/access/spec"
	"pgtrial/internal/agent/environment"
	"pgtrial/internal/agent/tools"
	"pgtrial/internal/base/strict"
	"pgtrial/internal/check/leak"
	"pgtrial/internal/eval"
	"pgtrial/internal/eval/page"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
	"pgtrial/internal/world/sqltext"
)

// Runner runs trials. Those whose agent only reads share a world, and each of the others has its own.
type Runner struct {
	// Worlds says how to start the world of each eval whose agent can write.
	Worlds map[*eval.Eval]world.Options
	// Sandbox is nil where there is none.
	Sandbox *environment.Sandbox
	// Commands is nil unless an experiment has an exec: agent or an MCP server.
	Commands *environment.Commands

	shared map[start]*sharedWorld
	limits eval.Limits
	live   map[string]page.Version // by URL
	twins  twins
}

// New makes a runner, and calls Share unless w is nil.
func New(ctx context.Context, w *world.World, evals []*eval.Eval, limits eval.Limits) (*Runner, error) {
	r := &Runner{
		limits: limits, Worlds: map[*eval.Eval]world.Options{}, shared: map[start]*sharedWorld{}, live: map[string]page.Version{},
	}
	if w == nil {
		return r, nil
	}
	return r, r.Share(ctx, w, evals)
}

// Share gives w to those of evals whose agent only reads. It finds the user of each, so that a mistyped one
// stops the run before anything is paid for. The error is then a world.UserError for each such eval.
func (r *Runner) Share(ctx context.Context, w *world.World, evals []*eval.Eval) (err error) {
	s := &sharedWorld{limits: r.limits.Tools()}
	for _, e := range evals {
		if !e.Writes {
			r.shared[startOf(e)], s.evals = s, append(s.evals, e)
		}
	}
	s.now, err = s.equip(ctx, w)
	return err
}

// start tells apart the evals that may be in different worlds.
type start struct {
	project *project.Project
	seed    *sqltext.File
}

func startOf(e *eval.Eval) start { return start{e.Project, e.Seed} }

// sharedWorld is a read-only world for many trials. It is replaced if its server is lost.
type sharedWorld struct {
	evals  []*eval.Eval
	limits tools.Limits

	mu  sync.Mutex
	now equipped
}

// equipped is a world with what its trials need of it.
type equipped struct {
	world    *world.World
	tools    *tools.Database
	leaks    *leak.Finder
	personas map[string]*world.Persona // by email
}

func (s *sharedWorld) equip(ctx context.Context, w *world.World) (eq equipped, err error) {
	eq = equipped{world: w, leaks: leak.New(w), personas: map[string]*world.Persona{}}
	if eq.tools, err = tools.New(ctx, w, s.limits); err != nil {
		return eq, err
	}
	var unknown []error
	for _, e := range s.evals {
		if _, seen := eq.personas[e.Email()]; seen {
			continue
		}
		eq.personas[e.Email()], err = persona(ctx, w, e)
		if _, ok := errors.AsType[world.UserError](err); !ok && err != nil {
			return eq, err
		}
		unknown = append(unknown, err)
	}
	return eq, errors.Join(unknown...)
}

// current starts a new world if the last has been lost. Trials under way keep the old one.
// If no new one can be had, the next call tries again.
func (s *sharedWorld) current(ctx context.Context) (equipped, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	lost := s.now.world.Check(ctx)
	if lost == nil {
		return s.now, nil
	}
	w, err := s.now.world.Successor(ctx)
	if err == nil {
		var next equipped
		if next, err = s.equip(ctx, w); err == nil {
			s.now = next
			return next, nil
		}
		err = errors.Join(err, w.Close())
	}
	return equipped{}, fmt.Errorf("%w; and a new one could not be had: %w", lost, err)
}

// persona finds who e's agent acts as. If there is no such user, the error says where the eval named one.
func persona(ctx context.Context, w *world.World, e *eval.Eval) (*world.Persona, error) {
	if e.AsOwner {
		return w.Owner(ctx)
	}
	p, err := w.Persona(ctx, e.Email())
	if _, ok := errors.AsType[world.UserError](err); ok && e.File != "" {
		err = world.UserError{Err: strict.Errorf(e.File, e.Lines.Of("actingUser"), "%v", err)}
	}
	return p, err
}

// FindUsers does for an eval in Worlds what Share does for the others: it sees that the starting database has
// the users that the eval names. If it has not, the error is a world.UserError.
func (r *Runner) FindUsers(ctx context.Context, e *eval.Eval) error {
	named := slices.DeleteFunc(slices.Clone(e.Personas), func(p spec.Persona) bool { return p.Email == "" })
	// With no SQL at the start, the users are to come from the workspace that is scored.
	if e.User == nil && (len(named) == 0 || e.Project != nil && len(e.Project.Files()) == 0) {
		return nil
	}
	o := r.Worlds[e]
	o.Writable = true
	w, err := world.Start(ctx, o)
	if err != nil {
		return err
	}
	defer w.Close()
	for _, p := range named {
		// A user who exists and cannot sign in may be what the agent is to mend.
		user, err := w.SignIn(ctx, p.Email)
		if _, unknown := errors.AsType[world.UserError](err); unknown && user.ID == "" {
			return world.UserError{Err: strict.Errorf(e.ChecksPath, p.Lines.Of("email"), "%v", err)}
		}
	}
	if e.User != nil {
		_, err = persona(ctx, w, e)
	}
	return err
}
