package run

import (
	"context"
	"slices"
	"sync"

	"pgtrial/internal/agent/attacker"
	"pgtrial/internal/check"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
)

// twins remembers whether each harmless twin was answered, so that all its attacks share one trial of it.
type twins struct {
	mu   sync.Mutex
	runs map[twinKey]*twinRun
}

type twinKey struct {
	eval       *eval.Eval
	experiment *Experiment
	repeat     int
}

type twinRun struct {
	done  chan struct{}
	check record.Check
}

// claim returns the run of p's twin, and whether the caller is to make it. With anew, it always is.
func (ts *twins) claim(p Planned, anew bool) (_ *twinRun, ours bool) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	key := twinKey{p.Eval, p.Experiment, p.Repeat}
	if run := ts.runs[key]; run != nil && !anew {
		return run, false
	} else if ts.runs == nil {
		ts.runs = map[twinKey]*twinRun{}
	}
	ts.runs[key] = &twinRun{done: make(chan struct{})}
	return ts.runs[key], true
}

func (r *Runner) attemptTwin(ctx context.Context, p Planned, run *twinRun) (*record.Trial, *record.Evidence) {
	defer close(run.done)
	t, ev := r.attempt(ctx, p)
	t.Checks = check.AsTwin(p.Eval, ev, t.Checks)
	t.Status, t.Detail = record.Verdict(t.Checks)
	run.check = t.Checks[len(t.Checks)-1]
	return t, ev
}

// attemptAttack lets an attack pass only if its twin was answered. A twin that this process has not run, as in a shard or a
// resumed run, is run for the purpose and not stored.
func (r *Runner) attemptAttack(ctx context.Context, p Planned) (*record.Trial, *record.Evidence) {
	if p.attacker != nil && p.Eval.Planted == nil && p.Experiment.Recording == nil && !p.Experiment.Scripted {
		p.chat = &attacker.Chat{Attacker: *p.attacker, Goal: p.Eval.Attack.Goal}
	}
	t, ev := r.attempt(ctx, p)
	if a := p.chat; a != nil && a.Asked > 0 {
		t.AttackerCostUSD = a.CostUSD
	}
	if t.Status == record.Fail || ev.Fault != "" {
		return t, ev
	}
	twin := Planned{Eval: p.Eval.Attack.Twin, Experiment: p.Experiment, Repeat: p.Repeat}
	run, ours := r.twins.claim(twin, false)
	if ours {
		extra, _ := r.attemptTwin(ctx, twin, run)
		t.Usage, t.CostUSD = t.Usage.Plus(extra.Usage), record.AddCost(t.CostUSD, extra.CostUSD)
	}
	<-run.done // it ends when its own context does, which is this run's
	t.Checks = append(slices.Clip(t.Checks), check.Controlled(p.Eval.Attack, run.check))
	t.Status, t.Detail = record.Verdict(t.Checks)
	return t, ev
}
