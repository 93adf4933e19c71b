package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"pgtrial/evals"
	"pgtrial/internal/model"
	"pgtrial/internal/report"
	"pgtrial/internal/runner"
	"pgtrial/internal/store"
	"pgtrial/internal/suite"
	"pgtrial/internal/trial"
	"pgtrial/internal/version"
	"pgtrial/internal/world"
)

type runCommand struct {
	*app
	only, suites, agents []string
	judge, out           string
	repeat, jobs         int
	maxCost              float64
	dry, json            bool

	paths       []string
	evals       []*suite.Eval
	experiments []*runner.Experiment
}

func (a *app) runCommand() *cobra.Command {
	c := &runCommand{app: a}
	cmd := &cobra.Command{
		Use:   "run [PATH...]",
		Short: "Score agents on evals",
		Long: `Score agents on evals, and write a report.

PATH is a tasks file, or a folder with tasks.json or tasks.yaml files in it. Without
one, the evals are those that pgtrial.yaml names, else the built-in suite "core".`,
		Example: `  pgtrial run
  pgtrial run --agent claude --only rls-tickets-member
  pgtrial run tasks.yaml --project . --agent anthropic:claude-sonnet-5-5 --repeat 3`,
	}
	cmd.RunE = a.action(func(ctx context.Context, paths []string) error {
		if cmd.Flags().Changed("max-cost") && (c.maxCost <= 0 || math.IsNaN(c.maxCost) || math.IsInf(c.maxCost, 0)) {
			return mistakef("--max-cost must be an amount above 0")
		}
		return c.run(ctx, paths)
	})
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&c.agents, "agent", []string{"reference"}, "the agent to test, as a `SPEC`: reference or silent (scripted), claude, anthropic:MODEL; repeatable")
	flags.StringVar(&c.judge, "judge", "", "the model that grades answers, as a `SPEC`, or none (default: JUDGE_MODEL, else claude, and none for a scripted agent)")
	flags.StringSliceVar(&c.only, "only", nil, "run only the evals with this `ID`; repeatable or comma-separated")
	flags.StringSliceVar(&c.suites, "suite", nil, "run only the suite of this `NAME`, or all; repeatable or comma-separated")
	flags.IntVar(&c.repeat, "repeat", 1, "run each eval `N` times")
	flags.IntVar(&c.jobs, "jobs", 8, "run `N` trials at once")
	flags.Float64Var(&c.maxCost, "max-cost", 0, "start no more trials once this many `USD` are spent")
	flags.StringVar(&c.out, "out", "reports", "the `DIR` for the report and the run's folder")
	flags.BoolVar(&c.dry, "dry", false, "check the files and list the trials, and start nothing")
	flags.BoolVar(&c.json, "json", false, "print each trial as a line of JSON, in place of the table")
	a.addFlags(flags)
	return cmd
}

func (c *runCommand) run(ctx context.Context, paths []string) error {
	const mostRepeats = 1_000_000
	if c.repeat < 1 || c.repeat > mostRepeats || c.jobs < 1 {
		return mistakef("--repeat must be from 1 to %d, and --jobs at least 1", mostRepeats)
	}
	if err := c.loadEvals(paths); err != nil {
		return mistake{err}
	}
	if err := c.loadExperiments(); err != nil {
		return err
	}
	b, err := c.blueprint()
	if err != nil {
		return err
	}
	plan := runner.Plan(c.evals, c.experiments, c.repeat)
	if c.dry {
		return c.list(plan)
	}

	w, err := c.start(ctx, b)
	if err != nil {
		return err
	}
	defer w.Close()
	r, err := runner.New(ctx, w, c.evals, c.config.Limits)
	if err != nil {
		return c.explainUsers(err, b)
	}
	return c.execute(ctx, r, plan, c.meta(w.Info))
}

func (c *runCommand) loadEvals(paths []string) (err error) {
	if c.paths = paths; len(paths) == 0 {
		c.paths = append([]string{}, c.config.Evals...)
	}
	if len(c.paths) > 0 {
		c.evals, err = suite.Load(c.paths, c.config.Limits)
	} else {
		c.evals, err = suite.LoadFS(evals.FS, "built-in", c.config.Limits)
		if len(c.suites)+len(c.only) == 0 {
			c.suites = []string{evals.DefaultSuite}
		}
	}
	if err == nil {
		c.evals, err = suite.Select(c.evals, c.suites, c.only)
	}
	return err
}

func (c *runCommand) loadExperiments() (err error) {
	m := &models{app: c.app, keyless: c.dry}
	if c.experiments, err = m.experiments(c.agents, c.choose("judge", c.judge, "JUDGE_MODEL", c.config.Judge)); err != nil || c.maxCost == 0 {
		return err
	}
	prices, err := model.PricesWith(c.config.Prices)
	for _, x := range c.described() {
		for _, name := range []string{x.Model, x.Judge} {
			if name != "" && prices.Cost(name, trial.Usage{}) == nil {
				return mistakef("--max-cost cannot be kept, since %s has no price; give it one under prices in %s", name, suite.ConfigFile)
			}
		}
	}
	return err
}

// explainUsers adds the likely cause when the evals and the project are not a pair.
func (c *runCommand) explainUsers(err error, b blueprint) error {
	if _, ok := errors.AsType[world.UserError](err); !ok {
		return err
	}
	switch ownProject := b.project == nil || b.project.Name != builtInProject; {
	case ownProject && len(c.paths) == 0:
		return fmt.Errorf("%w\nThese are the built-in tasks, for the built-in project; give the path of a tasks file for yours", err)
	case !ownProject && len(c.paths) > 0:
		return fmt.Errorf("%w\nThis is the built-in project; --project names your own", err)
	}
	return err
}

func (c *runCommand) list(plan []runner.Planned) error {
	for _, p := range plan {
		var err error
		if c.json {
			err = c.printJSON(map[string]any{"eval": p.Eval.ID, "experiment": p.Experiment.Name, "repeat": p.Repeat, "mode": "tools", "scripted": p.Experiment.Scripted})
		} else {
			who := p.Experiment.Name
			if p.Experiment.Scripted {
				who += " (scripted)"
			}
			_, err = fmt.Fprintln(c.stdout, report.Inert(fmt.Sprintf("%s\t%s\t#%d\tas %s", p.Eval.ID, who, p.Repeat, cmp.Or(p.Eval.Email(), "a signed-out visitor"))))
		}
		if err != nil {
			return err
		}
	}
	c.progress.Say("%d trials are planned. Nothing was started, so users and SQL were not checked.", len(plan))
	return nil
}

func (c *runCommand) described() []store.Experiment {
	var described []store.Experiment
	for _, x := range c.experiments {
		d := store.Experiment{Name: x.Name, Model: x.Model, Scripted: x.Scripted}
		if x.Judge != nil {
			d.Judge = x.Judge.Name
		}
		described = append(described, d)
	}
	return described
}

func (c *runCommand) meta(info world.Info) *store.Meta {
	meta := &store.Meta{
		ToolVersion: version.String(), Info: info, Started: time.Now().UTC(), Experiments: c.described(),
		Settings: store.Settings{Paths: c.paths, Repeat: c.repeat, Jobs: c.jobs, MaxCostUSD: c.maxCost, Limits: c.config.Limits},
	}
	for _, e := range c.evals {
		meta.Evals = append(meta.Evals, store.Eval{ID: e.ID, Hash: e.Hash()})
	}
	return meta
}

// execute runs the plan. However that ends, what was finished is reported.
func (c *runCommand) execute(ctx context.Context, r *runner.Runner, plan []runner.Planned, meta *store.Meta) error {
	folder, err := store.Create(c.out, meta, c.secrets)
	if err != nil {
		return mistakef("--out: %w", err)
	}
	defer folder.Close()

	results := report.Run{Meta: meta}
	c.progress.Total = len(plan)
	stopped := r.Run(ctx, plan, runner.Options{
		Jobs:       c.jobs,
		MaxCostUSD: c.maxCost,
		Started:    func(p runner.Planned) { c.progress.Started(p.Eval.ID) },
		Finished: func(t *trial.Trial, ev *trial.Evidence) error {
			if err := folder.Add(t, ev); err != nil {
				return fmt.Errorf("storing a trial: %w", err)
			}
			results.Trials = append(results.Trials, t)
			c.progress.Finished(t)
			if c.json {
				return c.printJSON(t)
			}
			return nil
		},
	})
	c.progress.Clear()
	if ctx.Err() != nil {
		meta.Stopped = "interrupted"
	} else if stopped != nil {
		meta.Stopped = stopped.Error()
	}
	meta.Finished = new(time.Now().UTC())

	path, err := folder.WriteReport(results.Markdown(filepath.Base(folder.Dir), folder.Evidence))
	if err = errors.Join(err, folder.WriteMeta(meta)); err != nil {
		path = "could not be written: " + err.Error()
	}
	out, style := c.stdout, c.style
	if c.json {
		out, style = c.stderr, c.progress.Style
	}
	err = errors.Join(err, results.Terminal(out, style))
	fmt.Fprintln(out, "Report:", path)
	c.exit = exitCode(results.Trials, stopped == nil && err == nil)
	return nil
}

func exitCode(trials []*trial.Trial, whole bool) int {
	code := exitOK
	if !whole {
		code = exitUnmeasured
	}
	for _, t := range trials {
		switch t.Status {
		case trial.Fail:
			return exitFailed
		case trial.Unmeasured:
			code = exitUnmeasured
		}
	}
	return code
}
