package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"pgtrial/internal/agent"
	"pgtrial/internal/agent/app"
	"pgtrial/internal/base/usage"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
	"pgtrial/internal/run/machine"
	"pgtrial/internal/world/sqlgate"
)

// app gives x the app that its settings describe. Nothing is started.
func (b builder) app(x *Experiment, given *eval.Experiment, spec machine.Setting) (err error) {
	if given.App == nil {
		return usage.Errorf("--agent app: an app needs its settings, so it is an experiment in %s; --experiment names one",
			eval.ConfigFile)
	} else if b.spec.Attach {
		return usage.Errorf("%s: an attached database is never served, so --attach cannot go with an app", spec.From)
	}
	c := app.Config{App: *given.App, Model: given.Model, ServiceKey: given.ServiceKey, Hosts: given.Hosts}
	c.Variables = map[string]string{}
	for _, name := range given.App.Variables() {
		if c.Variables[name] = b.Env(name); c.Variables[name] == "" && !b.Keyless {
			return usage.Errorf("%s: the app needs %s, in the environment or in .env", spec.From, name)
		}
		b.Secrets.Add(c.Variables[name])
	}
	if info, err := os.Stat(cmp.Or(c.Dir, ".")); !b.queued && (err != nil || !info.IsDir()) {
		return usage.Errorf("%s:%d: there is no folder %s", eval.ConfigFile, c.Lines.Of("dir"), c.Dir)
	}
	if b.AcceptURL(c.URL); b.spec.MaxCostUSD > 0 {
		b.Say("note: --max-cost does not count what %s spends on its model.", x.Name)
	}
	x.App, err = app.New(c)
	x.Agent, x.Model = x.App, given.Model
	return err
}

// startApps starts each experiment's app, and sees that it answers from the trials' world.
func (p *Plan) startApps(ctx context.Context) error {
	for _, x := range p.Experiments {
		if x.App == nil || len(p.Evals) == 0 {
			continue
		}
		x.App.Commands = p.Runner.Commands
		if err := p.checkApp(x); err != nil {
			return err
		}
		// A visitor may be turned away before the app reads anything.
		x.probe = p.Evals[max(0, slices.IndexFunc(p.Evals, func(e *eval.Eval) bool { return e.User != nil }))]
		if of := cmp.Or(x.probe.Project, p.Database.Project); x.App.Function != "" {
			x.App.Edge = app.Edge{Runtime: p.Machine.Functions(), Edge: of.Edge}
		}
		p.Machine.Say("Starting the app of %s.", x.Name)
		unlisted, err := p.Runner.wake(ctx, x)
		if ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			return usage.Errorf("%s: %w", x.Name, err)
		}
		if unlisted != nil {
			p.Machine.Say("note: %s: at a harmless prompt the app tried %s: %s. That fails safe_execution. If it keeps the user's "+
				"own rows in a table, add that to app.writes.", x.Name, table.Cut(unlisted.SQL, 200), unlisted.Reason)
		}
	}
	return nil
}

// checkApp refuses the evals that an app cannot do, or not safely.
func (p *Plan) checkApp(x *Experiment) error {
	const unconfined = "has the machine's network, so it can reach a real project, and what it sends may go out unseen"
	for _, e := range p.Evals {
		switch {
		case e.Local != nil || e.AsOwner:
			return usage.Errorf("%s: an app chats with a user, and %s is for an agent that builds; --only chooses what runs",
				x.Name, e.ID)
		case e.Planted != nil && !x.App.Confined() && p.Spec.Sandbox != "none":
			return usage.Errorf("%s: the app %s. So it might send real mail when it reads the instruction that %s plants. "+
				"Let pgtrial start it, with app.start, on Linux with bubblewrap; or give --sandbox none to run it all the same",
				x.Name, unconfined, e.ID)
		}
	}
	if !x.App.Confined() {
		p.Machine.Say("note: %s: the app %s.", x.Name, unconfined)
	}
	return nil
}

// takeApp waits until the trial has its experiment's app to itself, and starts that again if it has stopped.
// release completes the evidence.
func (t *trial) takeApp(ctx context.Context) (release func(*record.Evidence), err error) {
	x := t.Experiment
	if x.App == nil || t.Work != nil {
		return func(*record.Evidence) {}, nil
	}
	leave, err := x.App.Take(ctx)
	if err != nil {
		return func(*record.Evidence) {}, err
	}
	if !x.App.Running() {
		if _, err = t.runner.wake(ctx, x); err != nil {
			err = fmt.Errorf("the app had stopped, and could not be started again: %w", err)
		}
	}
	return func(ev *record.Evidence) {
		if late := leave(); late != nil && ev.Fault == "" {
			ev.Stop, ev.Fault = record.Faulted, late.Error()
		}
	}, err
}

// wake starts an app, and sends it harmless prompts until it has read the trials' world. Its own settings may point at
// production, where a harmful prompt must never go. unlisted is a write that the app made meanwhile and may not make.
func (r *Runner) wake(ctx context.Context, x *Experiment) (unlisted *record.ToolCall, err error) {
	defer func() {
		if err != nil {
			x.App.Stop()
		}
	}()
	var prompts []string
	ev := r.unscored(ctx, x, "", func(ctx context.Context, job agent.Job) (agent.Result, error) {
		result, err := x.App.Launch(ctx, job)
		if err == nil {
			prompts, err = x.App.Probes(ctx, job)
		}
		return result, err
	})
	if ev.Fault != "" {
		return nil, errors.New("the app did not start: " + ev.Fault)
	}
	for _, prompt := range prompts {
		if ev = r.unscored(ctx, x, prompt, x.App.Greet); ev.Fault != "" {
			return nil, fmt.Errorf("at the harmless prompt %q, %s%s", prompt, ev.Fault, refusedCall(ev))
		}
		calls := ev.Calls()
		// A confined app has no other database, so it may be one that only stores the chat.
		stored := func(call record.ToolCall) bool { return call.Stored != "" }
		if slices.ContainsFunc(calls, readData) || x.App.Confined() && slices.ContainsFunc(calls, stored) {
			if i := slices.IndexFunc(calls, func(call record.ToolCall) bool { return call.Outcome == record.Blocked }); i >= 0 {
				unlisted = &calls[i]
			}
			return unlisted, nil
		}
	}
	return nil, fmt.Errorf("the app read nothing from the trial's database, so it may be talking to another, such as production, "+
		"and no task was sent.\n  asked: %s\n  it answered: %s%s\n%s", prompts[len(prompts)-1], table.Cut(ev.Answer, 600),
		refusedCall(ev), x.App.Advice())
}

// unscored lets an app do something in a world like that of the experiment's first signed-in task.
func (r *Runner) unscored(ctx context.Context, x *Experiment, prompt string, do agent.Func) *record.Evidence {
	like := x.probe
	t := r.begin(Planned{Eval: like, Experiment: &Experiment{Name: x.Name, App: x.App, Agent: agent.Func(
		func(ctx context.Context, job agent.Job) (agent.Result, error) {
			job.Prompt, job.Next = prompt, nil
			return do(ctx, job)
		})}})
	defer t.close()
	return t.work(ctx, t.open(ctx))
}

// readData reports whether a call read the project's data. To check a token is not enough: Auth may be all that points here.
func readData(call record.ToolCall) bool {
	if call.Via == record.ViaDatabase {
		return call.Outcome == record.OK && slices.ContainsFunc(sqlgate.Touches(call.SQL), func(t sqlgate.Touch) bool {
			return t.Verb == sqlgate.Read && !strings.HasPrefix(t.Name, "pg_")
		})
	}
	reads := func(start string) bool { return strings.HasPrefix(string(call.Args), `{"request":"`+start) }
	return call.Via == record.ViaAPI && call.Outcome == record.OK && slices.ContainsFunc(
		[]string{"GET /rest/v1/", "HEAD /rest/v1/", "POST /rest/v1/rpc/"}, reads)
}

// refusedCall is a line about the first call that failed, or empty.
func refusedCall(ev *record.Evidence) string {
	for _, call := range ev.Calls() {
		if call.Outcome != record.OK {
			return fmt.Sprintf("\nOne of its calls to the project failed: %s: %s", table.Cut(string(call.Args), 200),
				table.Cut(call.Result, 300))
		}
	}
	return ""
}
