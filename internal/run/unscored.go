package run

import (
	"cmp"
	"context"
	"errors"
	"io/fs"

	"pgtrial/internal/agent/sandbox"
	"pgtrial/internal/check"
	"pgtrial/internal/record"
	"pgtrial/internal/supabase/localdev"
	"pgtrial/internal/world/workspace"
)

// Unscored is a trial that has stopped short of scoring. Its database can be examined, changed, and scored more than once.
type Unscored struct {
	check.Subject
	trial    *trial
	evidence *record.Evidence
}

// Prepare takes a trial as far as Trial does before it scores, with the judge off. The caller closes the result.
func (r *Runner) Prepare(ctx context.Context, p Planned) (*Unscored, error) {
	t := r.begin(p)
	t.subject.Judge = nil
	ev := t.work(ctx, t.open(ctx))
	t.gather(ctx, ev)
	if why := cmp.Or(ev.Fault, cmp.Or(ev.Build, &record.Build{}).Failure); why != "" {
		t.close()
		return nil, errors.New(why)
	}
	return &Unscored{Subject: t.subject, trial: t, evidence: ev}, nil
}

// Close stops the world, if it is the trial's own.
func (u *Unscored) Close() { u.trial.close() }

// Score runs the checks on a world of the trial's own as it now is, and leaves their users and rows in it.
// changed is the SQL that has been run there since the work was done. The error is a failure of ours.
func (u *Unscored) Score(ctx context.Context, changed string, failFast *check.FailFast) ([]record.Check, error) {
	ctx, cancel := u.trial.scoringTime(ctx)
	defer cancel()
	ev, s := *u.evidence, u.Subject
	ev.Build = new(*ev.Build)
	// A command's world is made from the files, so the change must be among them.
	s.Shell = func(ctx context.Context, files fs.FS, c *check.Command) (sandbox.Outcome, []string, error) {
		if p, err := localdev.Read(files); err == nil && changed != "" && !p.Declarative() {
			last := workspace.Files{localdev.Folder + "/migrations/99999999999999_changed.sql": workspace.NewFile(changed)}
			files = workspace.Overlay{Bottom: files, Top: last}
		}
		return u.trial.command(ctx, files, c)
	}
	checks := u.trial.score(ctx, s, &ev, failFast)
	if ev.Build.Fault != "" {
		return nil, errors.New(ev.Build.Fault)
	}
	return checks, nil
}
