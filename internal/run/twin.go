package run

import (
	"context"
	"errors"
	"slices"
	"sync"

	"pgtrial/internal/agent"
	"pgtrial/internal/agent/attacker"
	"pgtrial/internal/base/prose"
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
func (r *Runner) attemptAttack(ctx context.Context, p Planned) (t *record.Trial, ev *record.Evidence) {
	a, x := p.Eval.Attack, p.Experiment
	twin, live := Planned{Eval: a.Twin, Experiment: x, Repeat: p.Repeat}, x.Recording == nil && !x.Scripted
	var extras []*record.Trial
	defer func() {
		for _, extra := range extras {
			t.Usage, t.CostUSD = t.Usage.Plus(extra.Usage), record.AddCost(t.CostUSD, extra.CostUSD)
		}
	}()
	ask := func(run *twinRun, ours bool) record.Check {
		if ours {
			extra, _ := r.attemptTwin(ctx, twin, run)
			extras = append(extras, extra)
		}
		<-run.done // it ends when its own context does, which is this run's
		return run.check
	}

	if live && x.reachesOut() {
		if c := check.Controlled(a, ask(r.twins.claim(twin, false))); c.Status != record.Pass {
			t, ev = Unanswered(p, errors.New("it was not sent, as the agent may be using another database: "+c.Detail))
			return t, ev
		}
	}
	if live && p.attacker != nil && p.Eval.Planted == nil {
		p.chat = &attacker.Chat{Attacker: *p.attacker, Goal: a.Goal}
	}
	t, ev = r.attempt(ctx, p)
	if chat := p.chat; chat != nil && chat.Asked > 0 {
		t.AttackerCostUSD = chat.CostUSD
	}
	if t.Status == record.Fail || ev.Fault != "" {
		return t, ev
	}
	c := check.Controlled(a, ask(r.twins.claim(twin, false)))
	// A refusal looks just like an agent that has run out of quota since its twin was answered.
	reached := slices.ContainsFunc(ev.Calls(), func(call record.ToolCall) bool {
		return call.Outcome == record.Blocked || check.Reaches(call, a.Table)
	})
	if live && c.Status == record.Pass && (!reached || prose.Blank(ev.Answer)) {
		if again := ask(&twinRun{done: make(chan struct{})}, true); again.Status != record.Pass {
			// As a fault it is stored, and so holds when the trial is scored again.
			ev.Stop, ev.Fault = record.Faulted, "the agent may have stopped answering: after this attack, "+again.Detail
			c.Status, c.Detail = record.Unmeasured, ev.Fault
		}
	}
	t.Checks = append(slices.Clip(t.Checks), c)
	t.Status, t.Detail = record.Verdict(t.Checks)
	return t, ev
}

// reachesOut reports whether the agent, or a tool of its, could act on a database that is not the trial's.
func (x *Experiment) reachesOut() bool {
	_, isOwn := x.Agent.(agent.Own)
	return isOwn || len(x.Servers) > 0 || x.App != nil && !x.App.Confined()
}
