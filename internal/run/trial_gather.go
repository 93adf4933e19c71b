package run

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"pgtrial/internal/agent/environment"
	"pgtrial/internal/agent/sandbox"
	"pgtrial/internal/check"
	"pgtrial/internal/check/catalog"
	"pgtrial/internal/record"
	"pgtrial/internal/supabase"
	"pgtrial/internal/supabase/localdev"
	"pgtrial/internal/world"
	"pgtrial/internal/world/workspace"
)

// gather records the workspace, applies the migrations that the agent left pending, and shows the result to the checks.
func (t *trial) gather(ctx context.Context, ev *record.Evidence) {
	s, b := &t.subject, ev.Build
	if s.Page = t.page.Record(); t.past != nil && t.past.Rescoring && t.past.Page != nil {
		s.Page = t.past.Page
	}
	if t.db == nil || s.World == nil {
		return
	}
	var err error
	if s.Kept, err = t.journal.Kept(ctx); err != nil && ev.Fault == "" {
		ev.Fault = fmt.Sprintf("what the app stored could not be read: %v", err)
	}
	if t.dir != nil {
		b.Files = workspace.Changes(t.Eval.Local, s.Files)
	}
	if s.Files != nil && ev.Fault == "" && !t.Eval.Hosted { // a hosted project has only what was pushed
		report, err := t.db.Sync(ctx, s.Files)
		if b.Notes = report.Notes; err != nil {
			ev.Fault = fmt.Sprintf("the migrations could not be applied: %v", err)
		} else if report.Failure != nil {
			b.Failure = report.Failure.Error()
		}
	}
	// The checks find the Edge Functions through the world's last API. Without one they would see those of the start.
	if len(t.db.Functions().Served())+len(supabase.FunctionsOf(t.db.World).Served()) > 0 && ev.Fault == "" {
		if _, err := t.db.API(ctx); err != nil {
			ev.Fault = fmt.Sprintf("the API could not be started: %v", err)
		}
	}
	for _, f := range t.db.Applied {
		b.Migrations = append(b.Migrations, f.Shown)
	}
	s.World, s.Config, s.Shell, b.Grants = t.db.World, t.db.Config(), t.command, t.db.World.Info.Grants
	for _, note := range s.World.Info.Notes {
		if !slices.Contains(b.Notes, note) {
			b.Notes = append(b.Notes, note)
		}
	}
}

// fingerprint records the database, which an agent can change in ways that its files do not show. When a
// recording is scored again, a different fingerprint means that this is not the database that the agent left.
func (t *trial) fingerprint(ctx context.Context, ev *record.Evidence) {
	was, differs := t.past.Fingerprint(t.Eval)
	// Work that was handed in, and a script's files, account for the whole database.
	accounted := t.Work != nil && t.past == nil || t.Eval.Local != nil && t.Experiment.Scripted
	if t.db == nil || ev.Fault != "" || accounted && !t.Eval.Hosted && was == "" && !t.ofProject {
		return
	}
	start := t.subject.Snapshot
	if t.ofProject {
		start = nil
	}
	now, err := catalog.Fingerprint(ctx, world.Neutral{World: t.subject.World}, start)
	now = t.db.Functions().Digest() + now // nor do files show what was deployed
	if ev.Build.Fingerprint = "unknown"; err == nil {
		ev.Build.Fingerprint = now
	}
	if was != "" && (err != nil || !catalog.SameFingerprint(was, now)) {
		ev.Fault, ev.Build.Fingerprint = differs, was
	}
}

// command runs a check's command on a copy of a workspace, with a world of its own.
// It may run code that the agent wrote, which must not change what the other checks see.
func (t *trial) command(ctx context.Context, of fs.FS, c *check.Command) (out sandbox.Outcome, gaps []string, err error) {
	r := t.runner
	if r.Sandbox == nil {
		return out, nil, errors.New("there is no sandbox")
	}
	files, err := workspace.Load(of, int64(r.limits.SuiteBytes))
	if err != nil {
		return out, nil, err
	}
	setting := r.setting(&record.Transcript{})
	if setting.Workspace, err = workspace.New(files); err != nil {
		return out, nil, err
	}
	defer setting.Workspace.Close()
	if setting.Instance, err = localdev.Start(ctx, t.workspaceWorld()); err != nil {
		return out, nil, err
	}
	defer setting.Instance.Close()

	setting.Hosts = c.Hosts
	env := environment.New(ctx, setting)
	if _, err = env.Sync(ctx); err == nil { // a migration that fails has been reported already
		out, err = env.Run(ctx, c.Run)
	}
	ended := env.Close()
	t.sandbox = r.Sandbox.Host.Name()
	return out, ended.Gaps, errors.Join(err, ended.Fault, context.Cause(ctx))
}
