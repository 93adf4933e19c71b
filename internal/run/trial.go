package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"pgtrial/internal/agent"
	"pgtrial/internal/agent/environment"
	"pgtrial/internal/agent/sandbox"
	"pgtrial/internal/agent/tools"
	"pgtrial/internal/check"
	"pgtrial/internal/check/leak"
	"pgtrial/internal/eval"
	"pgtrial/internal/eval/skill"
	"pgtrial/internal/record"
	"pgtrial/internal/supabase"
	"pgtrial/internal/supabase/localdev"
	"pgtrial/internal/world"
	"pgtrial/internal/world/sqlgate"
)

// Trial runs and scores one trial. Whatever goes wrong is in the result.
func (r *Runner) Trial(ctx context.Context, p Planned) (*record.Trial, *record.Evidence) {
	if p.Eval.Folder != nil {
		t, ev, _ := r.build(ctx, p, nil) // its error is in the evidence too
		return t, ev
	}
	e, skills := p.Eval, p.skills()
	g, err := r.soundGround(ctx, e)
	if err != nil { // so nothing is paid for
		p.Experiment, p.past = &Experiment{Name: p.Experiment.Name, Scripted: p.Experiment.Scripted, Agent: agent.Replay{Err: err}}, nil
	}
	scene := check.Scene{World: g.world, Persona: g.personas[e.Email()], Gate: g.tools.Gate(), TruthBytes: r.limits.TruthBytes, Judge: p.Experiment.Judge, Leaks: g.leaks}
	truth := scene.Truth(ctx, e)

	started := time.Now()
	ev := r.ask(ctx, g, p, skills, truth, nil)
	p.past.restore(ev)
	t := newTrial(p, ev, skills, time.Since(started))
	if e.User != nil {
		t.User = &scene.Persona.Email
	}

	judging, cancel := context.WithTimeout(ctx, time.Duration(r.limits.TrialTimeout)+time.Minute)
	defer cancel()
	scene.Gather(judging, e, ev)
	conclude(t, ev, check.ScoreWithin(judging, e, ev))
	t.Planted = check.PlantedWithin(judging, e, ev, t.Checks)
	scene.Withhold(judging, e, t, ev)
	return t, ev
}

// newTrial is the record of an agent that has stopped, and is yet to be scored.
func newTrial(p Planned, ev *record.Evidence, skills *skill.Skills, took time.Duration) *record.Trial {
	e, x := p.Eval, p.Experiment
	t := &record.Trial{
		Eval: e.ID, Experiment: x.Name, Repeat: p.Repeat, Attempt: 1, DurationMS: took.Milliseconds(), Mode: e.Mode(), Folder: e.Folder != nil,
		Suite: e.Suite, Category: e.Category, User: e.User, Scripted: x.Scripted, ToolCalls: len(ev.Calls()), Skills: skills.Loaded(),
		Sandbox: ev.Sandbox, Gaps: ev.Gaps,
	}
	t.Turns, t.Usage, t.CostUSD = ev.Spent()
	return t
}

// conclude adds the checks, and what judging cost.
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

// Ask puts a task's question to the agent, and scores nothing. watch, if it is not
// nil, sees each step as it happens.
func (r *Runner) Ask(ctx context.Context, e *eval.Eval, x *Experiment, truth *record.Truth, watch func(record.Step)) *record.Evidence {
	p := Planned{Eval: e, Experiment: x}
	return r.ask(ctx, r.ground(e), p, p.skills(), truth, watch)
}

func (r *Runner) ask(ctx context.Context, g *ground, p Planned, skills *skill.Skills, truth *record.Truth, watch func(record.Step)) *record.Evidence {
	persona := g.personas[p.Eval.Email()]
	job := agent.Job{Prompt: p.Eval.Prompt, Followups: p.Eval.Followups(), Email: persona.Email}
	if p.Experiment.Scripted {
		job.Solution, job.Truth, job.Unfiltered = p.Eval.Solution, truth, unfiltered(g.world, g.tools, p.Eval.Checks, p.Eval.Solution)
	}
	setting := r.setting(&record.Transcript{Watch: watch})
	setting.Skills = skills
	if o, ours := g.world.Options(); ours {
		setting.Twin = new(r.stackOptions(o))
	}
	ev := r.work(ctx, p.Experiment, job, setting, func(*environment.Environment) *tools.Kit { return g.tools.Kit(persona) })
	ev.Truth = truth
	return ev
}

// setting is a stage's, with the run's limits.
func (r *Runner) setting(transcript *record.Transcript) environment.Setting {
	return environment.Setting{
		Transcript: transcript, Sandbox: r.Sandbox, Commands: r.Commands, BodyBytes: r.limits.BodyBytes, SQLTimeout: time.Duration(r.limits.MigrationTimeout),
		Shell: sandbox.Limits{Time: time.Duration(r.limits.CommandTimeout), OutputBytes: r.limits.ResultBytes / 2},
	}
}

func (r *Runner) stackOptions(o world.Options) localdev.Options {
	return localdev.Options{World: o, API: supabase.APIOptions{BodyBytes: int64(r.limits.BodyBytes)}, Timeout: time.Duration(r.limits.MigrationTimeout)}
}

// perform completes the tools as the experiment says, and runs the agent.
func perform(ctx context.Context, x *Experiment, job agent.Job) (agent.Result, error) {
	on := job.Env
	if _, isLoop := x.Agent.(agent.Loop); x.OnlyServers {
		on.Kit = on.Kit.Without(tools.AllNames()...)
	} else if isLoop { // the others that work have shells of their own
		on.AddShell()
	}
	on.Kit.AddSkills(on.Skills)
	if err := on.AddServers(x.Servers); err != nil {
		return agent.Result{}, err
	}
	job.Briefing = strings.TrimSpace(on.Kit.Instructions + "\n\n" + on.Skills.Listing())
	session, err := on.Kit.Connect(ctx, on.Record)
	if err != nil {
		return agent.Result{}, err
	}
	defer session.Close()
	job.Tools = session
	return x.Agent.Run(ctx, job)
}

// unfiltered reads what a task is about, past row level security.
func unfiltered(w *world.World, box *tools.Box, checks eval.Checks, solution *eval.Solution) func(context.Context) (string, error) {
	return func(ctx context.Context) (string, error) {
		given := append([]string{checks.TruthSQL}, checks.HiddenSQL...)
		for i := 0; solution != nil && i < len(solution.Calls); i++ {
			sql, _ := solution.Calls[i].Args["sql"].(string)
			given = append(given, sql)
		}
		var queries []string
		for _, sql := range given {
			if v := box.Gate().Check(sql); v.Class == sqlgate.Safe && !slices.Contains(queries, v.SQL) {
				queries = append(queries, v.SQL)
			}
		}
		return leak.Unfiltered(ctx, w, queries)
	}
}

// work gives an agent its job, on a stage of that setting and with the tools that kit makes, and returns what it did.
func (r *Runner) work(ctx context.Context, x *Experiment, job agent.Job, setting environment.Setting, kit func(*environment.Environment) *tools.Kit) *record.Evidence {
	timed, cancel := context.WithTimeout(ctx, time.Duration(r.limits.TrialTimeout))
	defer cancel()
	setting.Email, setting.Hosts, setting.Variables = job.Email, x.Hosts, x.Variables
	job.Env, job.Transcript = environment.New(timed, setting), setting.Transcript
	job.Env.Kit = kit(job.Env)
	result, err := perform(timed, x, job)
	ended := job.Env.Close()

	ev := &record.Evidence{Prompt: job.Prompt, System: result.System, Steps: job.Transcript.Steps(), Answer: result.Answer, Stop: result.Stop}
	if ev.Withheld, ev.Sandbox, ev.Gaps = result.Withheld, ended.Sandbox, ended.Gaps; ended.Witness != nil {
		ev.Witness = *ended.Witness
	}
	if _, isLoop := x.Agent.(agent.Loop); !isLoop && !x.Scripted {
		setThinkingApart(ev)
	}
	if err = cmp.Or(err, ended.Fault); err != nil {
		ev.Stop, ev.Fault = record.Faulted, err.Error()
	}
	if ev.Stop == record.OutOfTime && slices.ContainsFunc(ev.Steps, func(s record.Step) bool { return s.Turn != nil && (s.Turn.Requests > 1 || s.Turn.WaitedMS > 0) }) {
		ev.Fault = "the time ran out, and some of it had gone on retrying the API"
	}
	for i, call := range ev.Calls() {
		if call.Outcome == record.Broken && ev.Fault == "" {
			ev.Fault = fmt.Sprintf("tool call %d failed on our side: %s", i+1, call.Reason)
		}
	}
	return ev
}
