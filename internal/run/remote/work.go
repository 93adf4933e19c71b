package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"pgtrial/internal/agent/proxy"
	"pgtrial/internal/base/usage"
	"pgtrial/internal/base/version"
	"pgtrial/internal/eval"
	"pgtrial/internal/eval/skill"
	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
	"pgtrial/internal/report"
	"pgtrial/internal/run"
	"pgtrial/internal/run/machine"
	"pgtrial/internal/run/store"
	"pgtrial/internal/world"
)

// worker runs orders on this machine. An order cannot name a program or a server, so the worker's own flags must.
type worker struct {
	*machine.Machine
	name    string
	allowed []*eval.Experiment // the only ones whose commands, MCP servers and hosts it will use
	hosts   []string           // those that an eval's command checks may reach
}

// Work serves the runs in spec's queue until ctx ends. spec's agents and experiments are those of the user's own
// that a run may use, and hosts are those that its command checks may reach.
func Work(ctx context.Context, m *machine.Machine, spec run.Spec, hosts []string) error {
	const mostJobs = 10_000
	if spec.Jobs < 1 || spec.Jobs > mostJobs {
		return usage.Errorf("--jobs must be from 1 to %d", mostJobs)
	}
	q, err := queueAt(m, spec.Queue)
	if err != nil {
		return err
	}
	for _, host := range hosts {
		if err := proxy.CheckHost(host); err != nil {
			return usage.Errorf("--allow-host: %w", err)
		}
	}
	hostname, _ := os.Hostname()
	w := &worker{Machine: m, name: fmt.Sprintf("%s-%.4s", hostname, NewID()), hosts: hosts}
	if w.allowed, err = run.Allowed(ctx, m, spec.Agents, spec.Experiments); err == nil {
		err = q.Open(ctx)
	}
	if err != nil {
		return err
	}
	defer q.Close()
	m.Say("The worker %s is waiting for runs at %s, with %d slots.", w.name, q.Where, spec.Jobs)
	prepare := func(ctx context.Context, offer Offer) (*Ready, error) {
		ready, err := w.prepare(ctx, offer)
		return ready, w.refusal(err)
	}
	q.Serve(ctx, Worker{Name: w.name, Version: version.String(), Slots: spec.Jobs, Prepare: prepare})
	return nil
}

// refusal removes this machine's secrets from err, and makes it an Objection if any worker would find the same fault.
func (w *worker) refusal(err error) error {
	if err == nil {
		return nil
	}
	_, inProject := errors.AsType[*world.LoadError](err)
	_, inUser := errors.AsType[world.UserError](err)
	_, inRun := errors.AsType[Objection](err)
	if inProject || inUser || inRun {
		return Objection{Reason: w.clean(err.Error())}
	}
	return errors.New(w.clean(err.Error()))
}

func (w *worker) clean(text string) string { return string(store.Clean(w.Secrets, []byte(text))) }

// prepare does for an order what a local run does before its first trial.
func (w *worker) prepare(ctx context.Context, offer Offer) (*Ready, error) {
	var o order
	if err := json.Unmarshal(offer.Order, &o); err != nil || o.Meta == nil {
		return nil, errors.New("the run's order cannot be read")
	}
	p, err := w.plan(ctx, &o, offer)
	if err != nil {
		return nil, err
	}
	if err = p.Start(ctx); err == nil && p.Machine.NoSandbox != nil {
		// A local run would go on with no bash tool. Here that would make one worker's trials unlike the rest.
		err = fmt.Errorf("the agent's bash tool needs a sandbox, and %w", p.Machine.NoSandbox)
	} else if err == nil {
		err = w.agree(offer, o.Meta, p.Meta())
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return &Ready{Close: p.Close, Try: w.trier(p)}, nil
}

func (w *worker) plan(ctx context.Context, o *order, offer Offer) (*run.Plan, error) {
	files, err := o.Files.FS()
	if err != nil {
		return nil, err
	}
	inputs, err := o.read(files)
	if inputs.Budget = offer.Budget; err == nil {
		err = w.checkHosts(inputs.Evals)
	}
	if err == nil {
		inputs.Chosen, err = w.experiments(o.Experiments)
	}
	if err != nil {
		return nil, err
	}
	here := *w.Machine // each run has its own limits, and looks for the sandbox anew
	here.Config.Limits, here.Config.Prices = o.Limits, o.Prices
	spec := run.Spec{Selection: eval.Selection{Paths: o.Meta.Settings.Paths}, Repeat: o.Meta.Settings.Repeat, Shard: o.Meta.Shard}
	p, err := run.PlanFrom(ctx, &here, spec, inputs)
	if err != nil {
		return nil, err
	}
	for i, x := range p.Experiments {
		for _, files := range o.Experiments[i].Skills {
			fsys, err := files.FS()
			if err != nil {
				return nil, err
			}
			s, err := skill.Read(fsys, "a skill of "+x.Name, int64(here.Config.Limits.SuiteBytes))
			if x.Skills = append(x.Skills, s); err != nil {
				return nil, err
			}
		}
	}
	return p, nil
}

// checkHosts refuses evals whose command checks would reach further than --allow-host says.
func (w *worker) checkHosts(evals []*eval.Eval) error {
	var others []string
	for _, e := range evals {
		for _, c := range e.Checks {
			for _, host := range c.Hosts {
				if !slices.Contains(w.hosts, host) && !slices.Contains(others, host) {
					others = append(others, host)
				}
			}
		}
	}
	if others == nil {
		return nil
	}
	return fmt.Errorf("a queue cannot name a server to call, and the run's command checks do. "+
		"If you trust them, start the worker with --allow-host %s", report.ShellWord(strings.Join(others, ",")))
}

// experiments takes from the queue only what cannot start a program or name a server. The rest comes from w.allowed.
func (w *worker) experiments(ordered []orderedExperiment) (chosen []*eval.Experiment, err error) {
	for _, o := range ordered {
		x := eval.Experiment{Name: o.Name, Agent: o.Agent, Model: o.Model}
		if o.Guarded || guarded(&x) {
			i := slices.IndexFunc(w.allowed, func(allowed *eval.Experiment) bool { return w.clean(allowed.Name) == o.Name })
			if i < 0 {
				flag := map[bool]string{true: "--agent", false: "--experiment"}[guarded(&eval.Experiment{Agent: o.Name})]
				return nil, fmt.Errorf("a queue cannot name a program to start or a server to call. "+
					"If you trust this one, start the worker with %s %s", flag, report.ShellWord(o.Name))
			}
			x = *w.allowed[i]
		}
		x.Effort, x.System, x.Page, x.Judge, x.Skills = o.Effort, o.System, o.Page, o.Judge, nil
		chosen = append(chosen, &x)
	}
	return chosen, nil
}

// agree sees that this worker's trials would be like those that were planned, and like the other workers'.
func (w *worker) agree(offer Offer, planned, mine *record.Meta) error {
	mine, err := store.Cleaned(w.Secrets, mine)
	if err != nil {
		return err
	}
	planned.WorldInfo = mine.WorldInfo
	run.TakeVersions(planned, mine)
	if found := store.Differences(planned, mine); found != nil {
		return fmt.Errorf("from the run to this worker, something differs:%s", store.Listed(found))
	}
	raw, err := json.Marshal(mine)
	if err == nil {
		raw, err = offer.Agree(raw)
	}
	var terms record.Meta
	if err == nil {
		err = json.Unmarshal(raw, &terms)
	}
	if err != nil {
		return err
	}
	if found := store.ProjectDifferences(&terms, mine); found != nil {
		return Objection{Reason: "the run cannot go on, since its trials would not be alike:" + store.Listed(found)}
	}
	if found := store.Differences(&terms, mine); found != nil {
		return fmt.Errorf("its trials would be unlike the run's others:%s", store.Listed(found))
	}
	return nil
}

// trier runs a job's trial as a local run would, and removes this machine's secrets from the result.
func (w *worker) trier(p *run.Plan) func(context.Context, Key) ([]byte, error) {
	evals := map[string]*eval.Eval{}
	for _, e := range p.Evals {
		evals[e.ID] = e
	}
	return func(ctx context.Context, k Key) ([]byte, error) {
		if evals[k.Eval] == nil || k.Experiment < 0 || k.Experiment >= len(p.Experiments) {
			return nil, errors.New("the run has no such trial")
		}
		planned := run.Planned{Eval: evals[k.Eval], Experiment: p.Experiments[k.Experiment], Repeat: k.Repeat, Earlier: k.Attempt - 1}
		t, ev := p.Runner.Attempt(ctx, planned)
		if ctx.Err() == nil {
			w.Say("%s %s #%d (%s)", t.Status, t.Eval, t.Repeat, t.Experiment)
		}
		raw, err := table.Marshal(outcome{t, ev, w.name})
		return store.Clean(w.Secrets, raw), err
	}
}
