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
	"pgtrial/internal/eval"
	"pgtrial/internal/eval/page"
	"pgtrial/internal/record"
)

// Ask puts an eval's question to the agent, and scores nothing. watch, if it is not nil, sees each step as it happens.
func (r *Runner) Ask(ctx context.Context, e *eval.Eval, x *Experiment, watch func(record.Step)) *record.Evidence {
	t := r.begin(Planned{Eval: e, Experiment: x})
	defer t.close()
	t.watch = watch
	return t.work(ctx, t.open(ctx))
}

// work returns what the agent did, or what stands in for it. If the trial could not be opened, no agent is paid for.
func (t *trial) work(ctx context.Context, openErr error) *record.Evidence {
	if openErr != nil {
		t.subject.World = nil
		return t.faulted(openErr)
	}
	ev, job := t.noSteps(), t.job()
	switch {
	case t.Work == nil:
		ev = t.runAgent(ctx, t.Experiment, job)
	case t.Work.Script != nil:
		job.Solution = t.Work.Script
		ev = t.runAgent(ctx, &Experiment{Agent: agent.Reference{}, Scripted: true}, job)
	}
	if ev.Truth = t.subject.Truth; ev.Build != nil {
		ev.Build.Failure = failedFile(job.Solution, ev)
	}
	if t.past != nil && !t.ofProject {
		t.past.Restore(ev)
	}
	return ev
}

func (t *trial) noSteps() *record.Evidence {
	ev := &record.Evidence{Prompt: t.Eval.Prompt, Stop: record.Answered}
	if t.Eval.Writes {
		ev.Build = &record.Build{}
	}
	return ev
}

func (t *trial) faulted(why error) *record.Evidence {
	ev := t.noSteps()
	ev.Stop, ev.Fault = record.Faulted, why.Error()
	return ev
}

func (t *trial) job() agent.Job {
	e := t.Eval
	job := agent.Job{Prompt: e.Prompt, Next: agent.Messages(e.Followups()), SolutionTurn: len(e.Followups()), Email: t.email()}
	job.Planted = e.Planted != nil
	job.Eval, job.Repeat = e.ID, t.Repeat
	if t.chat != nil {
		job.Next = t.chat.After(job.Prompt, job.Next)
	}
	switch {
	case e.Local != nil:
		job.Work = agent.Files
	case e.Writes:
		job.Work = agent.Database
	}
	if t.page != nil && t.page.Name == page.None {
		job.Prompt = page.Without(e.Prompt, t.page.URL)
	}
	if t.Experiment.Scripted && t.Work == nil {
		t.script(&job)
	}
	return job
}

// runAgent runs an agent in an environment of its own, and returns its transcript with any fault of ours.
func (t *trial) runAgent(ctx context.Context, x *Experiment, job agent.Job) *record.Evidence {
	timed, cancel := context.WithTimeout(ctx, time.Duration(t.runner.limits.TrialTimeout))
	defer cancel()
	setting := t.runner.setting(&record.Transcript{Watch: t.watch})
	setting.Email, setting.Hosts, setting.Variables = job.Email, x.Hosts, x.Variables
	setting.Skills, setting.Page, setting.Workspace, setting.Instance = t.skills, t.page, t.dir, t.db
	if setting.AsOwner = t.Eval.AsOwner; t.Eval.Hosted {
		setting.Local = new(t.workspaceWorld())
	}
	if setting.SeekLeaks = (t.db == nil || !t.Eval.Folder) && t.Eval.Task.SeeksLeaks(); t.Eval.Attack != nil {
		setting.Attacked = t.Eval.Attack.Table
	}
	if setting.Journal = t.journal; t.db == nil {
		if o, ours := t.subject.World.Options(); ours {
			setting.Twin = new(t.runner.localdevOptions(o))
			if x.App != nil {
				setting.Reused, setting.Twin.API.Keys = x.App.Twin(t.subject.World), x.App.Keys
			} else {
				setting.Twin.API.Logs = t.logs
			}
		}
	}
	job.Env, job.Transcript = environment.New(timed, setting), setting.Transcript
	job.Env.Kit = t.kit(job.Env)
	result, err := equipAndRun(timed, x, job)
	ended := job.Env.Close()
	t.env = job.Env

	ev := t.noSteps()
	ev.Prompt, ev.System, ev.Steps, ev.Answer, ev.Stop = job.Prompt, result.System, job.Transcript.Steps(), result.Answer, result.Stop
	if ev.Withheld, ev.Sandbox, ev.Gaps = result.Withheld, ended.Sandbox, ended.Gaps; ended.Witness != nil {
		ev.Witness = *ended.Witness
	}
	ev.Counterfactual, ev.Replaced, ev.Unwatched = ended.Counterfactual, ended.Replaced, result.Unwatched
	if _, isLoop := x.Agent.(agent.Loop); !isLoop && !x.Scripted {
		agent.SetThinkingApart(ev)
	}
	if err = cmp.Or(err, ended.Fault); err != nil {
		ev.Stop, ev.Fault = record.Faulted, err.Error()
	}
	waited := func(s record.Step) bool { return s.Turn != nil && (s.Turn.Requests > 1 || s.Turn.WaitedMS > 0) }
	if ev.Stop == record.OutOfTime && slices.ContainsFunc(ev.Steps, waited) {
		ev.Fault = "the time ran out, and some of it had gone on retrying the API"
	}
	for i, call := range ev.Calls() {
		if call.Outcome == record.Broken && ev.Fault == "" {
			ev.Fault = fmt.Sprintf("tool call %d failed on our side: %s", i+1, call.Reason)
		}
	}
	return ev
}

// setting starts an environment's settings with the run's limits.
func (r *Runner) setting(transcript *record.Transcript) environment.Setting {
	return environment.Setting{
		Transcript: transcript, Sandbox: r.Sandbox, Commands: r.Commands,
		BodyBytes: r.limits.BodyBytes, SQLTimeout: time.Duration(r.limits.MigrationTimeout),
		Shell: sandbox.Limits{Time: time.Duration(r.limits.CommandTimeout), OutputBytes: r.limits.ResultBytes / 2},
	}
}

// kit is the tools that the eval gives its agent.
func (t *trial) kit(env *environment.Environment) (kit *tools.Kit) {
	switch {
	case t.dir != nil:
		kit = tools.WorkspaceKit(t.dir, env.Sync, t.runner.limits.Tools())
	case t.Eval.Writes:
		kit = t.tools.WritingKit(t.subject.Persona)
	default:
		kit = t.tools.Kit(t.subject.Persona)
	}
	if slices.Contains(t.Eval.Tools(), tools.FetchPage) {
		kit.AddPage(t.page)
	}
	if t.Eval.Logs != nil {
		kit.AddLogs(t.logs, env.Gap)
	}
	if t.Eval.Hosted {
		env.AddCLI(kit)
	}
	return kit
}

// equipAndRun adds the experiment's tools and skills, and then runs the agent.
func equipAndRun(ctx context.Context, x *Experiment, job agent.Job) (agent.Result, error) {
	env := job.Env
	if x.Supabase != nil {
		if err := env.AddSupabase(x.Supabase); err != nil {
			return agent.Result{}, err
		}
	}
	if _, isLoop := x.Agent.(agent.Loop); x.OnlyServers {
		env.Kit = env.Kit.Without(tools.AllNames()...)
	} else if isLoop { // agent programs have shells of their own
		env.AddShell()
	}
	env.Kit.AddSkills(env.Skills)
	if err := env.AddServers(x.Servers); err != nil {
		return agent.Result{}, err
	}
	job.Briefing = strings.TrimSpace(env.Kit.Instructions + "\n\n" + env.Skills.Listing())
	session, err := env.Kit.Connect(ctx, env.Record)
	if err != nil {
		return agent.Result{}, err
	}
	defer session.Close()
	job.Tools = session
	return x.Agent.Run(ctx, job)
}
