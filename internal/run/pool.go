// Package run plans trials and runs them. Runner.Trial shows one from start to end.
package run

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"

	"pgtrial/internal/agent/attacker"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/run/replay"
)

// Planned is a trial that is yet to run.
type Planned struct {
	Eval       *eval.Eval
	Experiment *Experiment
	Repeat     int
	Earlier    int // how many attempts there have been

	// Work, if it is set, is scored in place of the work of the experiment's agent.
	Work *Work

	past  *replay.Past // set while it is run from a recording
	spare *spare       // set if its world has been started for it

	attacker *attacker.Attacker // the run's; may be nil
	chat     *attacker.Chat     // its part in this trial, if it has one
}

// Trials lists every trial. Each round of repeats is whole before the next, so a
// run that is cut short has treated the evals and experiments alike.
func Trials(evals []*eval.Eval, experiments []*Experiment, repeats int) []Planned {
	var plan []Planned
	for repeat := 1; repeat <= repeats; repeat++ {
		for _, e := range evals {
			for _, x := range experiments {
				plan = append(plan, Planned{Eval: e, Experiment: x, Repeat: repeat})
			}
		}
	}
	return plan
}

// ErrCostCap is returned by Run when it left trials out for lack of money.
var ErrCostCap = errors.New("the cost cap was reached")

// Options shape a run.
type Options struct {
	Jobs int
	// MaxCostUSD stops new trials from starting once agents and judges have spent
	// this much. Those under way finish. Zero is no cap.
	MaxCostUSD float64
	// Started is called for one trial at a time.
	Started func(Planned)
	// Finished may be called for several at once. Its error ends the run.
	Finished func(*record.Trial, *record.Evidence) error
}

// Run works through plan. When ctx ends, the trials under way are abandoned,
// and not reported: an interrupted agent has neither passed nor failed.
func (r *Runner) Run(ctx context.Context, plan []Planned, o Options) error {
	var (
		mu          sync.Mutex
		next        int
		spent       float64
		group, work = errgroup.WithContext(ctx)
	)
	ahead := &spares{runner: r, plan: plan, jobs: o.Jobs, waiting: map[int]*spare{}}
	defer ahead.discard()
	take := func() (Planned, bool) {
		mu.Lock()
		defer mu.Unlock()
		if next == len(plan) || work.Err() != nil || o.MaxCostUSD > 0 && spent >= o.MaxCostUSD {
			return Planned{}, false
		}
		p := plan[next]
		p.spare = ahead.take(work, next)
		next++
		o.Started(p)
		return p, true
	}
	charge := func(p Planned, t *record.Trial, ev *record.Evidence) {
		mu.Lock()
		defer mu.Unlock()
		// Turn by turn, since one of unknown cost makes the trial's unknown. A recording was paid for in its own run.
		for _, s := range ev.Steps {
			if s.Turn != nil && s.Turn.CostUSD != nil && p.Experiment.Recording == nil {
				spent += *s.Turn.CostUSD
			}
		}
		for _, cost := range []*float64{t.JudgeCostUSD, t.AttackerCostUSD} {
			if cost != nil {
				spent += *cost
			}
		}
	}
	for range min(o.Jobs, len(plan)) {
		group.Go(func() error {
			for p, ok := take(); ok; p, ok = take() {
				t, ev := r.Attempt(work, p)
				if p.spare.discard(); work.Err() != nil {
					return work.Err()
				}
				charge(p, t, ev)
				if err := o.Finished(t, ev); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil || next == len(plan) {
		return err
	}
	return ErrCostCap
}

// Attempt runs one trial of a plan, for Run or for a worker of a queue.
func (r *Runner) Attempt(ctx context.Context, p Planned) (*record.Trial, *record.Evidence) {
	switch {
	case p.Eval.Attack != nil:
		return r.attemptAttack(ctx, p)
	case p.Eval.TwinOn != "":
		run, _ := r.twins.claim(p, true)
		return r.attemptTwin(ctx, p, run)
	}
	return r.attempt(ctx, p)
}

func (r *Runner) attempt(ctx context.Context, p Planned) (*record.Trial, *record.Evidence) {
	if p.Experiment.Recording != nil {
		return r.recorded(ctx, p)
	}
	t, ev, _ := r.Trial(ctx, p) // the error is in the evidence too
	return t, ev
}
