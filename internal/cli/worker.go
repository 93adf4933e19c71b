package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"pgtrial/internal/agent/proxy"
	"pgtrial/internal/base/version"
	"pgtrial/internal/eval"
	"pgtrial/internal/eval/skill"
	"pgtrial/internal/record/table"
	"pgtrial/internal/run"
	"pgtrial/internal/run/remote"
	"pgtrial/internal/run/store"
	"pgtrial/internal/world"
)

type workerCommand struct {
	*app
	url           string
	jobs          int
	agents, named []string
	hosts         []string // those that an eval's command checks may reach

	name    string
	allowed []*eval.Experiment // the only ones whose commands, servers and hosts it will use
}

func (a *app) workerCommand() *cobra.Command {
	c := &workerCommand{app: a}
	cmd := &cobra.Command{
		Use:   "worker --queue POSTGRES_URL",
		Short: "Run the trials that run --queue puts in a queue",
		Long: `Run the trials that run --queue puts in a queue, one run after another, until interrupted.

The evals come from the queue. The keys, PostgreSQL, the sandbox and the agent programs are
this machine's. An agent of your own, or an experiment with MCP servers or hosts, is run only
if --agent or --experiment names it here too, and a command check with hosts only if
--allow-host does.`,
		Example: `  pgtrial worker --queue postgres://evals@queue.internal/evals --jobs 4
  pgtrial worker --queue "$QUEUE" --agent "exec:python3 agent.py"`,
		Args: cobra.NoArgs,
		RunE: a.action(c.run),
	}
	flags, common := cmd.Flags(), new(pflag.FlagSet)
	flags.SortFlags = false
	flags.StringVar(&c.url, "queue", "", "the queue's database, as a `POSTGRES_URL`")
	flags.IntVar(&c.jobs, "jobs", 8, "run `N` trials at once")
	flags.StringArrayVar(&c.agents, "agent", nil, "let runs use this agent of your own, as a `SPEC`: exec:COMMAND or a URL; repeatable")
	flags.StringSliceVar(&c.named, "experiment", nil, "let runs use the agent, MCP servers and hosts of this `NAME` in pgtrial.yaml here, or all; repeatable or comma-separated")
	flags.StringSliceVar(&c.hosts, "allow-host", nil, "let an eval's command checks reach this `HOST`, written as in their hosts; repeatable or comma-separated")
	a.addFlags(common)
	for _, name := range []string{"postgres", "fresh", "sandbox"} { // the rest are the run's
		flags.AddFlag(common.Lookup(name))
	}
	_ = cmd.MarkFlagRequired("queue")
	return cmd
}

func (c *workerCommand) run(ctx context.Context, _ []string) (err error) {
	const mostJobs = 10_000
	if c.jobs < 1 || c.jobs > mostJobs {
		return mistakef("--jobs must be from 1 to %d", mostJobs)
	}
	q, err := c.newQueue(c.url)
	if err == nil {
		err = c.allow(ctx)
	}
	if err == nil {
		err = q.Open(ctx)
	}
	if err != nil {
		return err
	}
	defer q.Close()
	host, _ := os.Hostname()
	c.name = fmt.Sprintf("%s-%.4s", host, remote.NewID())
	c.progress.Say("The worker %s is waiting for runs at %s, with %d slots.", c.name, q.Where, c.jobs)
	q.Serve(ctx, remote.Worker{Name: c.name, Version: version.String(), Slots: c.jobs, Prepare: func(ctx context.Context, offer remote.Offer) (*remote.Ready, error) {
		ready, err := c.prepare(ctx, offer)
		if err == nil {
			return ready, nil
		}
		_, inProject := errors.AsType[*world.LoadError](err)
		_, inUser := errors.AsType[world.UserError](err)
		_, inRun := errors.AsType[remote.Objection](err)
		reason := string(store.Clean(c.secrets, []byte(err.Error())))
		if inProject || inUser || inRun {
			return nil, remote.Objection{Reason: reason}
		}
		return nil, errors.New(reason)
	}})
	return nil
}

// allow reads --allow-host, --agent and --experiment.
func (c *workerCommand) allow(ctx context.Context) (err error) {
	for _, host := range c.hosts {
		if err := proxy.CheckHost(host); err != nil {
			return mistakef("--allow-host: %w", err)
		}
	}
	if len(c.agents)+len(c.named) == 0 {
		return nil
	}
	m := &models{app: c.app}
	c.allowed, err = m.chosen(c.agents, c.named)
	for _, x := range c.allowed {
		if x.Lines == nil && !x.Own() {
			return mistakef("--agent %s: a run chooses its agents. This flag only allows one of your own: exec:COMMAND or a URL", x.Name)
		} else if x.Own() && err == nil { // to find a mistake now, and to know a password in its URL
			err = m.own(ctx, new(run.Experiment), x, choice{x.Agent, x.Name})
		}
	}
	return err
}

// prepare does for an order what run does before its first trial.
func (c *workerCommand) prepare(ctx context.Context, offer remote.Offer) (*remote.Ready, error) {
	var o order
	if err := json.Unmarshal(offer.Order, &o); err != nil || o.Meta == nil {
		return nil, errors.New("the run's order cannot be read")
	}
	files, err := o.Files.FS()
	if err != nil {
		return nil, err
	}
	here := *c.app // each run looks for the sandbox anew, and has its own limits
	here.config.Prices = o.Prices
	if err := json.Unmarshal(o.Meta.Settings.Limits, &here.config.Limits); err != nil {
		return nil, err
	}
	run := &runCommand{app: &here, repeat: o.Meta.Settings.Repeat, shard: shardFlag{o.Meta.Shard}, flags: new(pflag.FlagSet)}
	var b blueprint
	if run.evalSet, b, err = o.read(files); err == nil {
		err = c.checkHosts(run.evals)
	}
	if err != nil {
		return nil, err
	}
	m := &models{app: &here, budget: offer.Budget}
	for _, ordered := range o.Experiments {
		x, err := c.experiment(ctx, m, ordered, choice{o.Judge, o.JudgeFrom})
		if err != nil {
			return nil, err
		}
		run.experiments = append(run.experiments, x)
	}
	r, info, stop, err := here.runner(ctx, run.evalSet, b, 0)
	if err != nil {
		return nil, err
	}
	// A local run would go on with no bash tool. Here that would make one worker's trials unlike the rest.
	if err = here.shells.lacking; err != nil {
		err = fmt.Errorf("the agent's bash tool needs a sandbox, and %w", err)
	} else {
		err = c.agree(offer, o.Meta, run.meta(info))
	}
	if err != nil {
		stop()
		return nil, err
	}
	r.SetLivePages(o.Pages)
	r.Commands = here.userCommands(ctx, run.experiments, o.folders(), nil)
	if r.Sandbox != nil { // a worker from the coordinator's image has the checks and solutions on its own disk too
		r.Sandbox.Host.Hide = append(r.Sandbox.Host.Hide, o.folders()...)
	}
	return &remote.Ready{Close: stop, Try: c.trier(r, run)}, nil
}

// checkHosts refuses evals whose command checks would reach further than --allow-host says.
func (c *workerCommand) checkHosts(evals []*eval.Eval) error {
	var others []string
	for _, e := range evals {
		for i := 0; e.Folder != nil && i < len(e.Folder.Checks); i++ {
			for _, host := range e.Folder.Checks[i].Command.Hosts {
				if !slices.Contains(c.hosts, host) && !slices.Contains(others, host) {
					others = append(others, host)
				}
			}
		}
	}
	if others == nil {
		return nil
	}
	return fmt.Errorf("a queue cannot name a server to call, and the run's command checks do. If you trust them, start the worker with --allow-host %s", shellWord(strings.Join(others, ",")))
}

// experiment takes from the queue only what cannot start a program or name a server.
func (c *workerCommand) experiment(ctx context.Context, m *models, ordered orderedExperiment, judge choice) (*run.Experiment, error) {
	given := eval.Experiment{Name: ordered.Name, Agent: ordered.Agent, Model: ordered.Model}
	if ordered.Guarded || guarded(&given) {
		i := slices.IndexFunc(c.allowed, func(x *eval.Experiment) bool { return string(store.Clean(c.secrets, []byte(x.Name))) == ordered.Name })
		if i < 0 {
			flag := map[bool]string{true: "--agent", false: "--experiment"}[guarded(&eval.Experiment{Agent: ordered.Name})]
			return nil, fmt.Errorf("a queue cannot name a program to start or a server to call. If you trust this one, start the worker with %s %s", flag, shellWord(ordered.Name))
		}
		given = *c.allowed[i]
	}
	given.Effort, given.System, given.Page, given.Judge, given.Skills = ordered.Effort, ordered.System, ordered.Page, ordered.Judge, nil
	x, err := m.experiment(ctx, &given, judge)
	if err != nil {
		return nil, err
	}
	for _, files := range ordered.Skills {
		fsys, err := files.FS()
		if err != nil {
			return nil, err
		}
		s, err := skill.Read(fsys, "a skill of "+x.Name, int64(m.config.Limits.SuiteBytes))
		if x.Skills = append(x.Skills, s); err != nil {
			return nil, err
		}
	}
	return x, nil
}

// agree sees that this worker's trials would be like those that were planned, and like the other workers'.
func (c *workerCommand) agree(offer remote.Offer, planned, mine *store.Meta) error {
	mine, err := store.Cleaned(c.secrets, mine)
	if err != nil {
		return err
	}
	planned.WorldInfo = mine.WorldInfo
	takeVersions(planned, mine)
	if found := store.Differences(planned, mine); found != nil {
		return fmt.Errorf("from the run to this worker, something differs:%s", store.Listed(found))
	}
	raw, err := json.Marshal(mine)
	if err == nil {
		raw, err = offer.Agree(raw)
	}
	var terms store.Meta
	if err == nil {
		err = json.Unmarshal(raw, &terms)
	}
	if err != nil {
		return err
	}
	if found := store.ProjectDifferences(&terms, mine); found != nil {
		return remote.Objection{Reason: "the run cannot go on, since its trials would not be alike:" + store.Listed(found)}
	}
	if found := store.Differences(&terms, mine); found != nil {
		return fmt.Errorf("its trials would be unlike the run's others:%s", store.Listed(found))
	}
	return nil
}

// trier runs a job's trial as the local pool would, and removes this machine's secrets from the result.
func (c *workerCommand) trier(r *run.Runner, stored *runCommand) func(context.Context, remote.Key) ([]byte, error) {
	evals := map[string]*eval.Eval{}
	for _, e := range stored.evals {
		evals[e.ID] = e
	}
	return func(ctx context.Context, k remote.Key) ([]byte, error) {
		if evals[k.Eval] == nil || k.Experiment < 0 || k.Experiment >= len(stored.experiments) {
			return nil, errors.New("the run has no such trial")
		}
		t, ev := r.Attempt(ctx, run.Planned{Eval: evals[k.Eval], Experiment: stored.experiments[k.Experiment], Repeat: k.Repeat, Earlier: k.Attempt - 1})
		if ctx.Err() == nil {
			c.progress.Say("%s %s #%d (%s)", t.Status, t.Eval, t.Repeat, t.Experiment)
		}
		raw, err := table.Marshal(outcome{t, ev, c.name})
		return store.Clean(c.secrets, raw), err
	}
}
