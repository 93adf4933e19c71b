package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"pgtrial/internal/agent"
	"pgtrial/internal/agent/environment"
	"pgtrial/internal/agent/model"
	"pgtrial/internal/agent/tools"
	"pgtrial/internal/agent/toolserver"
	"pgtrial/internal/base/strict"
	"pgtrial/internal/check/leak"
	"pgtrial/internal/eval"
	"pgtrial/internal/eval/page"
	"pgtrial/internal/eval/skill"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
	"pgtrial/internal/world/sqltext"
)

// Experiment is an agent with its settings.
type Experiment struct {
	Name     string
	Model    string // empty for a scripted agent
	Scripted bool
	Agent    agent.Agent
	Judge    *model.Model // nil when the judge is off
	Skills   []skill.Skill
	Page     string // the version of an eval's page to serve; empty for its first
	// Effort and System are already in Agent, and are here for the record.
	Effort, System string

	Hosts       []string // those that its sandbox may reach
	Servers     map[string]toolserver.Config
	OnlyServers bool              // their tools take the place of all of ours
	Variables   map[string]string // what the servers' ${env:NAME} stand for
	Workspace   string            // an empty folder to work in, which is kept; by default a temporary one

	// For the record: the agent's spec, its program's version, and a hash of the settings that have no other place there.
	Spec, Version, Settings string
	// Recording, if it is set, takes Agent's place.
	Recording *Recording
}

// Runner runs trials: tasks in the world that those of one project and seed share, and each eval folder in a world of its own.
type Runner struct {
	// Worlds says how to start the world of each eval folder.
	Worlds map[*eval.Eval]world.Options
	// Sandbox is nil where there is none.
	Sandbox *environment.Sandbox
	// Commands is nil unless an experiment has an exec: agent or an MCP server.
	Commands *environment.Commands

	grounds map[start]*ground
	limits  eval.Limits
	live    map[string]page.Version // by URL
}

// ground is a read-only world, and what its tasks need of it.
type ground struct {
	world    *world.World
	tools    *tools.Box
	leaks    *leak.Finder
	personas map[string]*world.Persona

	mu        sync.Mutex
	successor *ground // the newest to have taken its place; only the first ground has one
}

// start tells apart the tasks that may be in different worlds.
type start struct {
	project *project.Project
	seed    *sqltext.File
}

func (r *Runner) ground(e *eval.Eval) *ground {
	first := r.grounds[start{e.Project, e.Seed}]
	first.mu.Lock()
	defer first.mu.Unlock()
	return cmp.Or(first.successor, first)
}

func (r *Runner) newGround(ctx context.Context, w *world.World) (g *ground, err error) {
	g = &ground{world: w, leaks: leak.New(w), personas: map[string]*world.Persona{}}
	g.tools, err = tools.New(ctx, w, r.limits.Tools())
	return g, err
}

// New makes a runner whose tasks are all in w. That may be nil, if there are none or if
// Share is to give them their worlds. Its errors are those of Share.
func New(ctx context.Context, w *world.World, evals []*eval.Eval, limits eval.Limits) (*Runner, error) {
	r := &Runner{limits: limits, grounds: map[start]*ground{}, live: map[string]page.Version{}, Worlds: map[*eval.Eval]world.Options{}}
	if w == nil {
		return r, nil
	}
	return r, r.Share(ctx, w, evals)
}

// Share puts the tasks among evals in w. It finds the user of each, so that a mistyped one stops
// the run before anything is paid for. The error then is a world.UserError for each such task.
func (r *Runner) Share(ctx context.Context, w *world.World, evals []*eval.Eval) error {
	g, err := r.newGround(ctx, w)
	if err != nil {
		return err
	}
	var unknown []error
	for _, e := range evals {
		if e.Folder != nil {
			continue
		}
		r.grounds[start{e.Project, e.Seed}] = g
		if _, seen := g.personas[e.Email()]; seen {
			continue
		}
		g.personas[e.Email()], err = persona(ctx, w, e)
		if _, ok := errors.AsType[world.UserError](err); !ok && err != nil {
			return err
		}
		unknown = append(unknown, err)
	}
	return errors.Join(unknown...)
}

// persona finds e's acting user, and if there is none says where it was named.
func persona(ctx context.Context, w *world.World, e *eval.Eval) (*world.Persona, error) {
	p, err := w.Persona(ctx, e.Email())
	if _, ok := errors.AsType[world.UserError](err); ok && e.File != "" {
		err = world.UserError{Err: strict.Errorf(e.File, e.Lines.Of("actingUser"), "%v", err)}
	}
	return p, err
}

// Page returns the version of its eval's page that a trial is to get, or nil if the
// eval has no page. That of a live one has no text.
func (p Planned) Page() (*page.Version, error) {
	if p.Eval.Folder == nil || p.Eval.Folder.PageURL == "" {
		return nil, nil
	}
	version, err := p.Eval.Folder.Pinned(p.Experiment.Page)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.Eval.ID, err)
	}
	return &version, nil
}

// FetchPages gets each live page of plan, once. Call it before any trial, so that a
// page that cannot be had costs nothing.
func (r *Runner) FetchPages(ctx context.Context, plan []Planned) error {
	for _, p := range plan {
		version, err := p.Page()
		if err == nil && version != nil && version.Name == page.Live && r.live[version.URL].Text == "" {
			r.live[version.URL], err = page.Fetch(ctx, version.URL)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// serve returns nil if the eval has no page.
func (r *Runner) serve(p Planned) (*page.Served, error) {
	version, err := p.Page()
	switch {
	case version == nil:
		return nil, err
	case version.Name != page.Live:
		return &page.Served{Version: *version}, nil
	case r.live[version.URL].Text == "":
		return nil, fmt.Errorf("the live page %s was not fetched", version.URL)
	}
	return &page.Served{Version: r.live[version.URL]}, nil
}

// skills holds those of the experiment's skills that the eval allows.
func (p Planned) skills() *skill.Skills {
	return &skill.Skills{All: slices.DeleteFunc(slices.Clone(p.Experiment.Skills), func(s skill.Skill) bool {
		f := p.Eval.Folder
		return f != nil && f.Front.Skills != nil && !slices.Contains(*f.Front.Skills, s.Name)
	})}
}
