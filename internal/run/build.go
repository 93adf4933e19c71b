package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"pgtrial/internal/agent"
	"pgtrial/internal/agent/environment"
	"pgtrial/internal/agent/sandbox"
	"pgtrial/internal/agent/tools"
	"pgtrial/internal/check"
	"pgtrial/internal/check/catalog"
	"pgtrial/internal/eval"
	"pgtrial/internal/eval/page"
	"pgtrial/internal/record"
	"pgtrial/internal/supabase"
	"pgtrial/internal/supabase/localdev"
	"pgtrial/internal/world"
	"pgtrial/internal/world/workspace"
)

// Work is something that was done to an eval folder, by nobody that we watched.
type Work struct {
	Files  fs.FS          // the whole workspace; nil where the eval has none
	Script *eval.Solution // tool calls to make first; may be nil
	Grants world.Grants   // the regime of default grants; empty for the eval's own
}

// Laid returns the work of files that are laid over e's own.
func Laid(e *eval.Eval, files fs.FS, script *eval.Solution) Work {
	if e.Folder.Local == nil {
		return Work{Script: script}
	}
	return Work{Files: workspace.Overlay{Top: files, Bottom: e.Folder.Local}, Script: script}
}

// Score scores work in place of an agent's. p's experiment gives only the name, the judge and the
// page. The error is one that kept the eval's own world from starting; it is in the evidence too.
func (r *Runner) Score(ctx context.Context, p Planned, work Work) (*record.Trial, *record.Evidence, error) {
	return r.build(ctx, p, &work)
}

// site is where one trial of an eval folder takes place.
type site struct {
	check.Site
	options world.Options
	stack   *localdev.Instance
	dir     *workspace.Dir // nil unless tools work on files
	page    *page.Served
	box     *tools.Box
	sandbox string // that of its command checks, if any ran
}

func (s *site) close() {
	// The verdict stands whatever happens here, and the watchdog removes what is left.
	if s.stack != nil {
		_ = s.stack.Close()
	}
	if s.dir != nil {
		_ = s.dir.Close()
	}
}

// build runs a trial of an eval folder: of p's agent, or else of given.
func (r *Runner) build(ctx context.Context, p Planned, given *Work) (*record.Trial, *record.Evidence, error) {
	s, e := &site{}, p.Eval
	defer s.close()
	ownProject, past := e.Folder.Front.ScoreProject && (given == nil || p.past != nil), p.past
	if own := e.Folder.Project; ownProject {
		if own.Files == nil {
			t, ev := Unanswered(p, cmp.Or(own.Missing, errors.New("there is no project to score")))
			return t, ev, nil
		}
		given, p.past = &Work{Files: own.Files}, nil
	}
	t, ev, err := r.occupy(ctx, s, p, given)

	scoring, cancel := r.scoring(ctx)
	defer cancel()
	if err == nil {
		s.finish(scoring, e, ev)
	}
	t.Page = s.page.Record()
	if s.Page = t.Page; given == nil || p.past != nil {
		s.fingerprint(scoring, p, t, ev)
	} else if ownProject {
		s.fingerprintProject(scoring, past, ev)
	}
	s.Shell = func(ctx context.Context, c eval.Command) (sandbox.Outcome, []string, error) {
		return r.command(ctx, s, s.Files, c)
	}
	conclude(t, ev, s.vouch(scoring, ev, s.Score(scoring, e, ev)))
	t.Planted = check.PlantedWithin(scoring, e, ev, t.Checks)
	t.Sandbox = cmp.Or(t.Sandbox, s.sandbox)
	return t, ev, err
}

func (r *Runner) scoring(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, time.Duration(r.limits.ScoreTimeout), errors.New("scoring took longer than the limit score_timeout"))
}

// occupy opens s, and has the work done there.
func (r *Runner) occupy(ctx context.Context, s *site, p Planned, given *Work) (*record.Trial, *record.Evidence, error) {
	e, skills := p.Eval, p.skills()
	ev, took := &record.Evidence{Prompt: e.Prompt, Stop: record.Answered}, time.Duration(0)
	err := r.open(ctx, s, p, given)
	if err != nil {
		ev.Stop, ev.Fault = record.Faulted, err.Error()
	} else {
		s.Watch(ctx, s.stack.World, e)
		truth, started := s.Truth(ctx, e), time.Now()
		if player, job := r.job(s, p, given); player != nil {
			setting := r.setting(&record.Transcript{})
			setting.Skills, setting.Page, setting.Workspace, setting.Instance = skills, s.page, s.dir, s.stack
			ev = r.work(ctx, player, job, setting, func(on *environment.Environment) *tools.Kit { return r.kit(s, e, on) })
			ev.Build = &record.Build{Failure: failedFile(job.Solution, ev)}
		}
		ev.Truth, took = truth, time.Since(started)
		p.past.restore(ev)
	}
	ev.Build = cmp.Or(ev.Build, &record.Build{})
	return newTrial(p, ev, skills, took), ev, err
}

// open starts the eval's world, and lays out its workspace.
func (r *Runner) open(ctx context.Context, s *site, p Planned, given *Work) (err error) {
	e, f := p.Eval, p.Eval.Folder
	s.Judge, s.TruthBytes = p.Experiment.Judge, r.limits.TruthBytes
	if s.page, err = r.serve(p); err != nil {
		return err
	}
	o := r.worldOf(e)
	if given != nil {
		o.Grants = cmp.Or(given.Grants, o.Grants)
	}
	s.options = o
	has := func(kind eval.Kind) bool {
		return slices.ContainsFunc(f.Checks, func(c *eval.Check) bool { return c.Kind == kind })
	}
	options := r.stackOptions(o)
	options.Started = func(ctx context.Context, w *world.World) (err error) {
		if f.Local == nil || has(eval.KindTask) {
			err = r.equip(ctx, s, w, e)
		}
		if err == nil && s.Kept == nil {
			err = s.Remember(ctx, w, f)
		}
		// A later world starts empty if the agent has edited a declarative schema.
		if err == nil && has(eval.KindUnchanged) && (s.Start == nil || !localdev.Declarative(supabase.ProjectOf(o.Platform))) {
			s.Start, err = catalog.Take(ctx, world.Neutral{World: w})
		}
		return err
	}
	options.Ready = p.spare.claim(ctx)
	if s.stack, err = localdev.Start(ctx, options); err != nil || f.Local == nil {
		return err
	}

	files := f.Local
	if given != nil && given.Script == nil {
		s.Files = given.Files
		return nil
	} else if given != nil {
		if files, err = workspace.Load(given.Files, int64(r.limits.SuiteBytes)); err != nil {
			return err
		}
	}
	if s.dir, err = workspace.At(p.Experiment.Workspace, files); err == nil {
		s.Files = s.dir.FS()
	}
	return err
}

// worldOf says how to start the world of an eval folder's trial.
func (r *Runner) worldOf(e *eval.Eval) world.Options {
	o := r.Worlds[e]
	o.Writable, o.Guarded = true, e.Folder.AsUser()
	return o
}

// equip makes the database tools for a new world, and finds who they act as.
func (r *Runner) equip(ctx context.Context, s *site, w *world.World, e *eval.Eval) (err error) {
	if s.box, err = tools.New(ctx, w, r.limits.Tools()); err != nil {
		return err
	}
	if s.World, s.Gate = w, s.box.Gate(); e.Folder.AsUser() {
		s.Persona, err = persona(ctx, w, e)
	} else {
		s.Persona, err = w.Owner(ctx)
	}
	return err
}

func (r *Runner) kit(s *site, e *eval.Eval, on *environment.Environment) (kit *tools.Kit) {
	if s.dir != nil {
		kit = tools.WorkspaceKit(s.dir, on.Sync, r.limits.Tools())
	} else {
		kit = s.box.WritingKit(s.Persona)
	}
	if slices.Contains(e.Folder.Tools(), tools.FetchPage) {
		kit.AddPage(s.page)
	}
	return kit
}

// job returns a nil experiment if the work is already done.
func (r *Runner) job(s *site, p Planned, given *Work) (*Experiment, agent.Job) {
	e := p.Eval
	job := agent.Job{Prompt: e.Prompt, Email: e.Email(), Work: agent.Database}
	if e.Folder.Local != nil {
		job.Work = agent.Files
	}
	if s.page != nil && s.page.Name == page.None {
		job.Prompt = page.Without(e.Prompt, s.page.URL)
	}
	switch {
	case given == nil && p.Experiment.Scripted:
		if job.Solution = reference(e.Folder, s.page); e.Folder.AsUser() {
			job.Unfiltered = unfiltered(s.World, s.box, cmp.Or(e.AsTask(), e).Checks, job.Solution)
		}
	case given == nil:
	case given.Script == nil:
		return nil, job
	default:
		job.Solution = given.Script
		return &Experiment{Agent: agent.Reference{}, Scripted: true}, job
	}
	return p.Experiment, job
}

// reference is the calls by which an agent would arrive at the reference solution, or nil if there is none.
func reference(f *eval.Folder, served *page.Served) *eval.Solution {
	known := f.Reference()
	if known == nil {
		return nil
	}
	script := &eval.Solution{Answer: "Done."}
	add := func(tool string, args map[string]any) {
		script.Calls = append(script.Calls, eval.Call{Tool: tool, Args: args})
	}
	if served != nil && served.Name != page.None {
		add(tools.FetchPage, map[string]any{"url": served.URL})
	}
	if f.Local != nil {
		for _, name := range slices.Sorted(maps.Keys(known.Files)) {
			add(tools.WriteFile, map[string]any{"path": name, "content": string(known.Files[name].Data)})
		}
		add(tools.ApplyMigrations, nil)
	}
	if known.Script != nil {
		script.Calls, script.Answer = append(script.Calls, known.Script.Calls...), known.Script.Answer
	}
	return script
}

// failedFile is the error of a solution's .sql file that did not apply. An agent that sends such
// SQL sees the error and can try again, and a file cannot.
func failedFile(script *eval.Solution, ev *record.Evidence) string {
	for i, call := range ev.Calls() {
		if script != nil && i < script.FromFiles && call.Outcome != record.OK && call.Tool == tools.ApplyMigration {
			return call.Reason
		}
	}
	return ""
}

// finish applies what the agent left pending, and records the workspace.
func (s *site) finish(ctx context.Context, e *eval.Eval, ev *record.Evidence) {
	b := ev.Build
	if s.dir != nil {
		b.Files = workspace.Changes(e.Folder.Local, s.Files)
	}
	if s.Files != nil && ev.Fault == "" {
		report, err := s.stack.Sync(ctx, s.Files)
		if b.Notes = report.Notes; err != nil {
			ev.Fault = fmt.Sprintf("the migrations could not be applied: %v", err)
		} else if report.Failure != nil {
			b.Failure = report.Failure.Error()
		}
	}
	for _, f := range s.stack.Applied {
		b.Migrations = append(b.Migrations, f.Shown)
	}
	s.World, s.Config, b.Grants = s.stack.World, s.stack.Config(), string(s.stack.World.Info.Grants)
	for _, note := range s.World.Info.Notes {
		if !slices.Contains(b.Notes, note) {
			b.Notes = append(b.Notes, note)
		}
	}
}
