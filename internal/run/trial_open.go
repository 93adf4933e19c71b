package run

import (
	"cmp"
	"context"
	"errors"
	"time"

	"pgtrial/internal/agent/recorder"
	"pgtrial/internal/agent/tools"
	"pgtrial/internal/eval"
	"pgtrial/internal/supabase"
	"pgtrial/internal/supabase/localdev"
	"pgtrial/internal/world"
	"pgtrial/internal/world/workspace"
)

// open gives the trial its page, its world and its workspace.
func (t *trial) open(ctx context.Context) (err error) {
	if own := t.Eval.Own; t.ofProject && own.Files == nil {
		return cmp.Or(own.Missing, errors.New("there is no project to score"))
	}
	if t.page, err = t.runner.serve(t.Planned); err != nil {
		return err
	}
	if !t.Eval.Writes {
		return t.joinSharedWorld(ctx)
	}
	if err := t.startOwnWorld(ctx); err != nil {
		return err
	}
	return t.layWorkspace()
}

func (t *trial) joinSharedWorld(ctx context.Context) error {
	shared, err := t.runner.shared[startOf(t.Eval)].current(ctx)
	if err != nil {
		return err
	}
	s := &t.subject
	t.tools, s.World, s.Leaks = shared.tools, shared.world, shared.leaks
	s.Gate, s.Persona = shared.tools.Gate(), shared.personas[t.Eval.Email()]
	return s.Start(ctx, t.Eval)
}

func (t *trial) startOwnWorld(ctx context.Context) (err error) {
	e, s := t.Eval, &t.subject
	if t.options = t.runner.worldOf(e); t.Work != nil {
		t.options.Grants = cmp.Or(t.Work.Grants, t.options.Grants)
	}
	o := t.runner.localdevOptions(t.options)
	o.API.Logs, o.Skipped = t.logs, e.Own.Skipped
	if o.Ready = t.spare.claim(ctx); t.Experiment.App != nil {
		o.API.Keys = t.Experiment.App.Keys
	}
	// This runs again whenever a reset of the database replaces the world.
	o.Started = func(ctx context.Context, w *world.World) (err error) {
		if s.World = w; e.Local == nil || e.Task != nil {
			if t.tools, err = tools.New(ctx, w, t.runner.limits.Tools()); err != nil {
				return err
			}
			if s.Persona, err = persona(ctx, w, e); err != nil {
				return err
			}
			s.Gate = t.tools.Gate()
		}
		if a := t.Experiment.App; a != nil && a.Writes != nil {
			if t.journal, err = recorder.NewJournal(ctx, w, a.Writes); err == nil {
				err = t.journal.ActAs(ctx, e.Email())
			}
			if err != nil {
				return err
			}
		}
		return s.Start(ctx, e)
	}
	t.db, err = localdev.Start(ctx, o)
	return err
}

// layWorkspace puts the files on disk only if tools are to work on them.
func (t *trial) layWorkspace() (err error) {
	files := t.Eval.Local
	switch {
	case files == nil:
		return nil
	case t.Work != nil && t.Work.Script == nil:
		t.subject.Files = t.Work.Files
		return nil
	case t.Work != nil:
		if files, err = workspace.Load(t.Work.Files, int64(t.runner.limits.SuiteBytes)); err != nil {
			return err
		}
	}
	if t.dir, err = workspace.At(t.Experiment.Workspace, files); err == nil {
		t.subject.Files = t.dir.FS()
	}
	return err
}

// worldOf says how to start the world of a trial whose agent can write.
func (r *Runner) worldOf(e *eval.Eval) world.Options {
	o := r.Worlds[e]
	o.Writable, o.Guarded = true, !e.AsOwner
	return o
}

// workspaceWorld says how to start a world for the workspace's migrations. Beside a hosted project it starts empty, so that
// the agent can change any of them.
func (t *trial) workspaceWorld() localdev.Options {
	o := t.options
	if o.Guarded = false; t.Eval.Hosted {
		empty, _ := localdev.Read(workspace.Files{}) // there is no file to be wrong
		o.Platform = supabase.WithProject(o.Platform, empty)
	}
	return t.runner.localdevOptions(o)
}

func (r *Runner) localdevOptions(o world.Options) localdev.Options {
	api := supabase.APIOptions{BodyBytes: int64(r.limits.BodyBytes)}
	return localdev.Options{World: o, API: api, Timeout: time.Duration(r.limits.MigrationTimeout)}
}
