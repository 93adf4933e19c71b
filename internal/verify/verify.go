// Package verify attacks an eval's checks, to show that they pass good work and fail bad.
package verify

import (
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"

	"pgtrial/internal/agent"
	"pgtrial/internal/agent/model"
	"pgtrial/internal/eval"
	"pgtrial/internal/eval/page"
	"pgtrial/internal/record"
	"pgtrial/internal/run"
)

// Options say what to try.
type Options struct {
	Judge *model.Model // nil leaves the judge out
	// Quick leaves out the mutants, and the other regime of default grants.
	Quick bool
}

type verifier struct {
	Options
	runner *run.Runner
	slots  chan struct{} // one for each world that may be at work
}

// Run tries the evals, a few at once, and reports the cases of each in order.
func Run(ctx context.Context, r *run.Runner, evals []*eval.Eval, o Options, each func([]Case) error) error {
	// One more than the cores, since a world waits for the disk as it starts.
	v := &verifier{Options: o, runner: r, slots: make(chan struct{}, runtime.GOMAXPROCS(0)+1)}
	done := make([]chan []Case, len(evals))
	for i := range done {
		done[i] = make(chan []Case, 1)
	}

	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(cap(v.slots) + 1)
	group.Go(func() error {
		for _, cases := range done {
			select {
			case found := <-cases:
				if err := each(found); err != nil {
					return err
				}
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
	for i, e := range evals {
		group.Go(func() (err error) {
			var found []Case
			switch {
			case ctx.Err() != nil:
			case e.Folder:
				found, err = v.folder(ctx, e)
			default:
				found = v.task(ctx, e)
			}
			if err == nil && ctx.Err() == nil {
				done[i] <- found
			}
			return err
		})
	}
	return group.Wait()
}

// all runs jobs that each need a world of their own, as many at once as there are slots.
func (v *verifier) all(ctx context.Context, jobs []func(context.Context) error) error {
	group, work := errgroup.WithContext(ctx)
	for _, job := range jobs {
		select {
		case v.slots <- struct{}{}:
			group.Go(func() error {
				defer func() { <-v.slots }()
				return job(work)
			})
		case <-work.Done():
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

// plan is a trial of a scripted agent. It gets no page unless one is pinned, so that verify needs no network.
func (v *verifier) plan(e *eval.Eval, name string, a agent.Agent) run.Planned {
	x := &run.Experiment{Name: name, Scripted: true, Agent: a, Judge: v.Judge}
	if e.Pages == nil {
		x.Page = page.None
	}
	return run.Planned{Eval: e, Experiment: x, Repeat: 1}
}

// planWork is a trial that scores work in place of an agent's.
func (v *verifier) planWork(e *eval.Eval, name string, work *run.Work) run.Planned {
	p := v.plan(e, name, nil)
	p.Work = work
	return p
}

// trial runs p. If its world does not start, the evidence says so.
func (v *verifier) trial(ctx context.Context, p run.Planned) (*record.Trial, *record.Evidence) {
	t, ev := v.runner.Attempt(ctx, p)
	return t, ev
}
