package run

import (
	"cmp"
	"context"

	"pgtrial/internal/check"
	"pgtrial/internal/record"
)

// recorded runs a trial from its recording. If that cannot be done, the trial is unmeasured.
func (r *Runner) recorded(ctx context.Context, p Planned) (*record.Trial, *record.Evidence) {
	p.Experiment = new(*p.Experiment)
	x, e := p.Experiment, p.Eval
	stand := x.Recording.StandIn(e, p.Repeat)
	x.Agent, x.Judge, p.past = stand.Agent, cmp.Or(stand.Judge, x.Judge), stand.Past
	if stand.Files != nil {
		p.Work = &Work{Files: stand.Files}
	}
	t, ev, _ := r.RunTrial(ctx, p) // the error is in the evidence too
	stand.Conclude(e, t, ev)
	t.Planted = check.PlantedWithin(ctx, e, ev, t.Checks)
	return t, ev
}
