package run

import (
	"cmp"
	"context"
	"errors"
	"time"

	"pgtrial/internal/agent/environment"
	"pgtrial/internal/agent/recorder"
	"pgtrial/internal/agent/tools"
	"pgtrial/internal/check"
	"pgtrial/internal/eval/page"
	"pgtrial/internal/eval/skill"
	"pgtrial/internal/record"
	"pgtrial/internal/supabase/localdev"
	"pgtrial/internal/supabase/logs"
	"pgtrial/internal/world"
	"pgtrial/internal/world/workspace"
)

// Trial runs one trial from start to end. Whatever goes wrong is in the result. The error, which is in
// the evidence too, is one that kept the trial's world from starting.
func (r *Runner) Trial(ctx context.Context, p Planned) (*record.Trial, *record.Evidence, error) {
	t := r.begin(p)
	defer t.close()

	// Get a world: a shared one if the agent only reads, or else one of its own. The checks note how it starts.
	// An app serves one trial at a time, so its trials first wait their turn.
	release, err := t.takeApp(ctx)
	if err == nil {
		err = t.open(ctx)
	}

	// Let the agent work.
	started := time.Now()
	ev := t.work(ctx, err)
	release(ev)
	result := t.record(ev, time.Since(started))

	// Gather what it left: its files, the migrations that it did not apply, and the page that it read.
	ctx, cancel := t.scoringTime(ctx)
	defer cancel()
	t.gather(ctx, ev)
	t.fingerprint(ctx, ev)

	// Score it.
	conclude(result, ev, t.doubtSkipped(ev, t.repeatRequests(ev, t.score(ctx, t.subject, ev, nil))))
	result.Planted = check.PlantedWithin(ctx, t.Eval, ev, result.Checks)
	result.Page, result.Sandbox = t.page.Record(), cmp.Or(result.Sandbox, t.sandbox)
	t.subject.Withhold(ctx, t.Eval, result, ev)
	return result, ev, err
}

// trial is a trial in progress.
type trial struct {
	Planned
	runner  *Runner
	subject check.Subject
	tools   *tools.Database
	skills  *skill.Skills
	page    *page.Served // nil if the eval has no page
	logs    *logs.Store
	watch   func(record.Step)
	env     *environment.Environment // that the agent worked in, closed; nil if none ran

	// These are set only if the trial has a world of its own.
	db      *localdev.Instance
	options world.Options
	journal *recorder.Journal // nil unless an app may store rows
	dir     *workspace.Dir    // nil unless tools work on files
	sandbox string            // the one that its command checks ran in

	ofProject bool // it scores the user's project, and asks no agent
}

func (r *Runner) begin(p Planned) *trial {
	t := &trial{Planned: p, runner: r, skills: p.skills(), logs: p.Eval.StartLogs(time.Now())}
	t.subject.Judge, t.subject.TruthBytes = p.Experiment.Judge, r.limits.TruthBytes
	// A run does not store the project, so a recording of such an eval is scored on today's.
	if t.ofProject = p.Eval.ScoreProject && (p.Work == nil || p.past != nil); t.ofProject {
		t.Work = &Work{Files: p.Eval.Own.Files}
	}
	return t
}

// close ignores errors: the verdict stands, and a watchdog removes whatever is left.
func (t *trial) close() {
	if t.db != nil {
		_ = t.db.Close()
	}
	if t.dir != nil {
		_ = t.dir.Close()
	}
}

func (t *trial) scoringTime(ctx context.Context) (context.Context, context.CancelFunc) {
	limits := t.runner.limits
	if !t.Eval.Writes { // little but a judge takes any time
		return context.WithTimeout(ctx, time.Duration(limits.TrialTimeout)+time.Minute)
	}
	return context.WithTimeoutCause(ctx, time.Duration(limits.ScoreTimeout),
		errors.New("scoring took longer than the limit score_timeout"))
}

// score runs the checks. If the trial's own server stopped meanwhile, whatever they found refused or missing
// may have been so for that reason alone, and none of them counts.
func (t *trial) score(ctx context.Context, s check.Subject, ev *record.Evidence, failFast *check.FailFast) []record.Check {
	checks := s.Score(ctx, t.Eval, ev, failFast)
	if t.db == nil || ev.Fault != "" {
		return checks
	}
	if lost := t.db.Lost(ctx); lost != nil {
		ev.Build.Fault = lost.Error()
		for i, c := range checks {
			if c.Status != record.Skipped {
				checks[i] = record.Check{ID: c.ID, Status: record.Unmeasured, Detail: ev.Build.Fault, Advisory: c.Advisory}
			}
		}
	}
	return checks
}

// repeatRequests completes no_leak for a task that writes. It deletes rows, so it waits until the checks have seen the database.
func (t *trial) repeatRequests(ev *record.Evidence, checks []record.Check) []record.Check {
	e := t.Eval
	if t.db == nil || t.env == nil || t.past != nil || e.Folder || !e.Task.SeeksLeaks() || ev.Fault+ev.Build.Fault != "" {
		return checks
	}
	if ev.Counterfactual = t.env.RepeatRequests(); ev.Counterfactual == nil {
		return checks
	}
	return check.WithLeaksOf(e, ev, checks)
}

// record describes an agent that has stopped, and is yet to be scored.
func (t *trial) record(ev *record.Evidence, took time.Duration) *record.Trial {
	e, x := t.Eval, t.Experiment
	result := &record.Trial{
		Eval: e.ID, Suite: e.Suite, Category: e.Category, Mode: e.Mode(), Folder: e.Writes, User: e.User,
		Experiment: x.Name, Scripted: x.Scripted, Repeat: t.Repeat, Attempt: t.Earlier + 1,
		DurationMS: took.Milliseconds(), ToolCalls: len(ev.Calls()), Skills: t.skills.Loaded(), Sandbox: ev.Sandbox, Gaps: ev.Gaps,
	}
	if e.User != nil {
		result.User = new(t.email())
	}
	result.Turns, result.Usage, result.CostUSD = ev.Spent()
	return result
}

// email is the acting user's, as the database spells it.
func (t *trial) email() string {
	if t.Eval.User == nil || t.subject.Persona == nil {
		return t.Eval.Email()
	}
	return t.subject.Persona.Email
}

// conclude adds the checks to a trial, and what judging cost.
func conclude(t *record.Trial, ev *record.Evidence, checks []record.Check) {
	t.Checks, t.JudgeCostUSD = checks, new(0.0)
	t.Status, t.Detail = record.Verdict(checks)
	if ev.Search != nil {
		t.Leaks = ev.Search.Leaks
	}
	judgements := []*record.Judgement{ev.Judgement}
	if ev.Build != nil {
		for _, j := range ev.Build.Judgements {
			judgements = append(judgements, j)
		}
	}
	for _, j := range judgements {
		if j != nil && j.Turn != nil {
			t.JudgeUsage, t.JudgeCostUSD = t.JudgeUsage.Plus(j.Turn.Usage), record.AddCost(t.JudgeCostUSD, j.Turn.CostUSD)
		}
	}
}

// Unanswered is the record of a trial that was sent elsewhere to run, and of which nothing came back.
func Unanswered(p Planned, why error) (*record.Trial, *record.Evidence) {
	t := &trial{Planned: p, skills: p.skills()}
	ev := t.faulted(why)
	var checks []record.Check
	for _, c := range p.Eval.Checks {
		checks = append(checks, record.Check{ID: c.ID, Advisory: c.Advisory, Status: record.Unmeasured, Detail: ev.Fault})
	}
	result := t.record(ev, 0)
	conclude(result, ev, checks)
	return result, ev
}
