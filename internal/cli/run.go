package cli

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"pgtrial/internal/eval"
	"pgtrial/internal/run"
	"pgtrial/internal/run/remote"
)

type runCommand struct {
	*app
	evalSet
	agents, named []string
	page          string
	judge, out    string
	repeat, jobs  int
	maxCost       float64
	dry, json     bool

	resume, rescore string
	shard           shardFlag
	gating

	queueURL  string
	queueWait time.Duration
	queue     *remote.Queue // nil for a run on this machine

	flags       *pflag.FlagSet
	seedsPooled bool // the run to rescore counted its tasks' seeds in its project's hash
	resumed     resumption
	recordings  []recording
	given       []*eval.Experiment // those that are no recordings
	experiments []*run.Experiment  // those of the recordings first
}

func (a *app) runCommand() *cobra.Command {
	c := &runCommand{app: a}
	cmd := &cobra.Command{
		Use:   "run [PATH...]",
		Short: "Score agents on evals",
		Long: `Score agents on evals, and write a report.

PATH is a tasks file, an eval folder, or a folder that is searched for both. Without
one, the evals are those that pgtrial.yaml names, else the built-in suite "core".
The PATH "builtin" means the built-in evals and project, whatever pgtrial.yaml names.`,
		Example: `  pgtrial run
  pgtrial run --agent claude --only rls-tickets-member
  pgtrial run --agent claude --suite regression --page none
  pgtrial run tasks.yaml --project . --agent anthropic:claude-sonnet-5-5 --repeat 3
  pgtrial run --resume reports`,
	}
	cmd.RunE, c.flags = a.action(c.run), cmd.Flags()
	flags := c.flags
	flags.SortFlags = false
	flags.StringArrayVar(&c.agents, "agent", nil, "the agent to test, as a `SPEC`: reference, silent or oversharing (scripted), claude, anthropic:MODEL, openai:MODEL, openai-chat:MODEL, claude-code, codex, opencode, exec:COMMAND, a URL, replay:RUN; repeatable (default: the experiments in pgtrial.yaml, else reference)")
	flags.StringSliceVar(&c.named, "experiment", nil, "run the experiment of this `NAME` in pgtrial.yaml, or all; repeatable or comma-separated")
	flags.StringVar(&c.page, "page", "", "the `VERSION` of an eval's docs page to serve: a pinned one's name, live or none (default: the experiment's, else the first pinned)")
	flags.StringVar(&c.judge, "judge", "", "the model that grades answers, as a `SPEC`, or none (default: JUDGE_MODEL, else pgtrial.yaml's, else one of the agent's provider)")
	c.addFlags(flags) // --only and --suite
	flags.IntVar(&c.repeat, "repeat", 1, "run each eval `N` times")
	flags.StringVar(&c.resume, "resume", "", "run what is missing or unmeasured in this `RUN`, with the flags that it had")
	flags.Var(&c.shard, "shard", "run only part I of N of the trials, as `I/N`; report joins the parts")
	flags.StringVar(&c.queueURL, "queue", "", "have the trials run by pgtrial worker, through the database at this `POSTGRES_URL`")
	flags.DurationVar(&c.queueWait, "queue-wait", 10*time.Minute, "give up after this `TIME` with no worker, or no queue")
	c.addRunFlags()
	return cmd
}

// addRunFlags adds those that run and rescore share.
func (c *runCommand) addRunFlags() {
	c.flags.IntVar(&c.jobs, "jobs", 8, "run `N` trials at once")
	c.flags.Float64Var(&c.maxCost, "max-cost", 0, "start no more trials once this many `USD` are spent, and stop agent programs")
	c.addGateFlags(c.flags)
	c.flags.StringVar(&c.out, "out", defaultOut, "the `DIR` for the reports and the run's folder")
	c.flags.BoolVar(&c.dry, "dry", false, "check the files and list the trials, and start nothing")
	c.flags.BoolVar(&c.json, "json", false, "print each trial as a line of JSON, in place of the table")
	c.app.addFlags(c.flags)
}

func (c *runCommand) run(ctx context.Context, paths []string) (err error) {
	if c.queueURL != "" {
		if c.queue, err = c.newQueue(c.queueURL); err != nil {
			return err
		}
	}
	if c.resume != "" {
		if paths, err = c.takeUp(paths); c.resumed.folder != nil {
			defer c.resumed.folder.Close()
		}
		if err != nil {
			return err
		}
	}
	plan, err := c.plan(ctx, paths)
	if err != nil {
		return err
	}
	if c.rescore != "" && !slices.ContainsFunc(c.evals, (*eval.Eval).InRunsProject) {
		c.project = "" // it was the recorded run's, for tasks that are now left out
	}
	b, err := c.blueprintFor(c.evalSet)
	if err != nil {
		return err
	}
	if c.dry {
		return c.list(plan)
	} else if c.queue != nil {
		return c.runQueued(ctx, plan, b)
	}

	r, info, stop, err := c.runner(ctx, c.evalSet, b, 0)
	if err != nil {
		return err
	}
	defer stop()
	r.Commands = c.userCommands(ctx, c.experiments, c.places(), []string{c.out, c.baseline, c.resume})
	if err := r.FetchPages(ctx, plan); err != nil {
		return err
	}
	meta := c.meta(info)
	if c.rescore != "" {
		err = c.checkRescore(meta, b)
	}
	if was := c.resumed.stored; was != nil && err == nil {
		meta.Started, err = was.Meta.Started, c.checkResume(meta, c.changedPages(r)...)
	}
	if err != nil {
		return err
	}
	return c.execute(ctx, plan, meta, r.Run)
}
