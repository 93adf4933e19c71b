package run

import (
	"cmp"
	"context"
	"errors"

	"pgtrial/internal/agent/sandbox"
	"pgtrial/internal/check"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/supabase/localdev"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world/workspace"
)

// Specimen is the database that some work left, kept so that it can be changed and scored more than once.
type Specimen struct {
	check.Scene
	Config project.Config

	runner   *Runner
	site     *site
	eval     *eval.Eval
	evidence *record.Evidence
}

// Specimen does work as Score would, and stops short of scoring. The caller closes it.
func (r *Runner) Specimen(ctx context.Context, p Planned, work Work) (*Specimen, error) {
	s := &site{}
	_, ev, err := r.occupy(ctx, s, p, &work)
	if err == nil {
		s.finish(ctx, p.Eval, ev)
		if why := cmp.Or(ev.Fault, ev.Build.Failure); why != "" {
			err = errors.New(why)
		}
	}
	if err != nil {
		s.close()
		return nil, err
	}
	s.Page, s.Judge = s.page.Record(), nil
	return &Specimen{Scene: s.Scene, Config: s.Config, runner: r, site: s, eval: p.Eval, evidence: ev}, nil
}

// Close stops the world.
func (k *Specimen) Close() { k.site.close() }

// Score runs the checks on the world as it is, and leaves their users and rows in it. changed is
// the SQL that has been run on it since the work was done. The error is a failure of ours.
func (k *Specimen) Score(ctx context.Context, changed string, haste *check.Haste) ([]record.Check, error) {
	ctx, cancel := k.runner.scoring(ctx)
	defer cancel()
	ev, s := *k.evidence, k.site.Site
	ev.Build, s.Haste = new(*ev.Build), haste
	// A command has a world of its own, which is made from the files.
	s.Shell = func(ctx context.Context, c eval.Command) (sandbox.Outcome, []string, error) {
		files := s.Files
		if p, err := localdev.Read(files); err == nil && changed != "" && !localdev.Declarative(p) {
			files = workspace.Overlay{Bottom: files, Top: workspace.Files{localdev.Folder + "/migrations/99999999999999_changed.sql": workspace.NewFile(changed)}}
		}
		return k.runner.command(ctx, k.site, files, c)
	}
	checks := k.site.vouch(ctx, &ev, s.Score(ctx, k.eval, &ev))
	if ev.Build.Fault != "" {
		return nil, errors.New(ev.Build.Fault)
	}
	return checks, nil
}
