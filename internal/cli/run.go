package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"pgtrial/internal/base/usage"
	"pgtrial/internal/base/wording"
	"pgtrial/internal/record"
	"pgtrial/internal/report"
	"pgtrial/internal/report/results"
	"pgtrial/internal/run"
	"pgtrial/internal/run/remote"
	"pgtrial/internal/run/store"
)

func runCommand(a *app) *cobra.Command {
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
	c := new(command)
	c.define(a, cmd, c.run)
	c.trialFlags()
	return cmd
}

// trialFlags adds those that run and redteam share.
func (c *command) trialFlags() {
	s := &c.spec
	c.flags.StringArrayVar(&s.Agents, "agent", nil,
		"the agent to test, as a `SPEC`: reference, silent or oversharing (scripted), claude, anthropic:MODEL, openai:MODEL, "+
			"openai-chat:MODEL, claude-code, codex, opencode, exec:COMMAND, a URL, replay:RUN; "+
			"repeatable (default: the experiments in pgtrial.yaml, else reference)")
	c.flags.StringSliceVar(&s.Experiments, "experiment", nil,
		"run the experiment of this `NAME` in pgtrial.yaml, or all; repeatable or comma-separated")
	c.flags.StringVar(&s.Page, "page", "",
		"the `VERSION` of an eval's docs page to serve: a pinned one's name, live or none "+
			"(default: the experiment's, else the first pinned)")
	c.flags.StringVar(&s.Judge, "judge", "",
		"the model that grades answers, as a `SPEC`, or none "+
			"(default: JUDGE_MODEL, else pgtrial.yaml's, else one of the agent's provider)")
	c.evalFlags()
	c.flags.IntVar(&s.Repeat, "repeat", 1, "run each eval `N` times")
	c.flags.StringVar(&s.Resume, "resume", "", "run what is missing or unmeasured in this `RUN`, with the flags that it had")
	c.flags.Var(shardFlag{s}, "shard", "run only part I of N of the trials, as `I/N`; report joins the parts")
	c.flags.StringVar(&s.Queue, "queue", "", "have the trials run by pgtrial worker, through the database at this `POSTGRES_URL`")
	c.flags.DurationVar(&s.QueueWait, "queue-wait", 10*time.Minute, "give up after this `TIME` with no worker, or no queue")
	c.runFlags()
}

func rescoreCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rescore RUN [PATH...]",
		Short: "Score a stored run again, with today's checks or another judge",
		Long: `Score a stored run again, with today's checks or another judge, and write a new run.
No agent is called. PATH says where the evals are now, if they have moved.

A stored grade stands if the judge would be asked just the same. Otherwise the check is
unmeasured, until --judge names a model to pay for.`,
		Example: `  pgtrial rescore reports
  pgtrial rescore reports/eval-2026-11-02T09-00-00-000Z --judge anthropic:claude-sonnet-5-5`,
		Args: cobra.MinimumNArgs(1),
	}
	c := &command{spec: run.Spec{Repeat: 1}}
	c.define(a, cmd, func(ctx context.Context, args []string) error {
		if c.spec.Rescore = args[0]; args[0] == "" {
			return usage.Errorf("a run's name is empty")
		}
		return c.run(ctx, args[1:])
	})
	c.flags.StringVar(&c.spec.Judge, "judge", "",
		"the model that grades answers anew, as a `SPEC`, or none (default: the stored grades)")
	c.evalFlags()
	c.runFlags()
	return cmd
}

// runFlags adds those that run and rescore share.
func (c *command) runFlags() {
	c.flags.IntVar(&c.spec.Jobs, "jobs", 8, "run `N` trials at once")
	c.flags.Float64Var(&c.spec.MaxCostUSD, "max-cost", 0,
		"start no more trials once this many `USD` are spent, and stop agent programs")
	c.gateFlags()
	c.flags.StringVar(&c.spec.Out, "out", store.DefaultDir, "the `DIR` for the reports and the run's folder")
	c.flags.BoolVar(&c.spec.Dry, "dry", false, "check the files and list the trials, and start nothing")
	c.flags.BoolVar(&c.json, "json", false, "print each trial as a line of JSON, in place of the table")
	c.worldFlags()
}

func (c *command) run(ctx context.Context, paths []string) error {
	return c.execute(ctx, paths, func(_ *run.Plan, o run.Outcome, w io.Writer, style report.Style) error {
		return o.Report.Terminal(w, style)
	})
}

// presenter shows people the results of a run.
type presenter func(*run.Plan, run.Outcome, io.Writer, report.Style) error

// forPeople is where to print what is not JSON.
func (c *command) forPeople() io.Writer {
	if c.json {
		return c.stderr
	}
	return c.stdout
}

func (c *command) execute(ctx context.Context, paths []string, present presenter) error {
	var on run.Executor = run.Local{}
	if c.spec.Paths = paths; c.spec.Queue != "" {
		queue, err := remote.NewExecutor(c.Machine, c.spec.Queue)
		if on = queue; err != nil {
			return err
		}
		defer queue.Close(ctx)
	}
	plan, err := run.NewPlan(ctx, c.Machine, c.spec)
	if err != nil {
		return err
	}
	defer plan.Close()
	if c.spec.Dry {
		return c.list(plan.Trials)
	}
	return plan.Execute(ctx, on, c.printTrial, func(o run.Outcome) error { return c.printOutcome(plan, o, present) })
}

func (c *command) list(plan []run.Planned) error {
	for _, p := range plan {
		e, x, services := p.Eval, p.Experiment, []string{}
		services = append(services, e.Services...)
		line := map[string]any{
			"eval": e.ID, "experiment": x.Name, "repeat": p.Repeat, "mode": e.Mode(), "services": services, "scripted": x.Scripted,
		}
		words := []string{
			e.ID, x.Name, fmt.Sprint("#", p.Repeat), "as " + cmp.Or(e.Email(), "a signed-out visitor"),
			string(e.Mode()), "services: " + cmp.Or(strings.Join(services, ", "), "none"),
		}
		if x.Scripted {
			words[1] += " (scripted)"
		}
		if e.AsOwner {
			words[3] = "as postgres"
		}
		if version, _ := p.Page(); version != nil { // planning has checked the error
			line["page"], words = version.Name, append(words, "page: "+version.Name)
		}
		var err error
		if c.json {
			err = c.printJSON(line)
		} else {
			_, err = fmt.Fprintln(c.stdout, report.Inert(strings.Join(words, "\t")))
		}
		if err != nil {
			return err
		}
	}
	c.Say("%s planned. Nothing was started, so users and SQL were not checked.",
		wording.Count(len(plan), "trial is", "trials are"))
	return nil
}

func (c *command) printTrial(t *record.Trial) error {
	if !c.json {
		return nil
	}
	return c.printJSON(t)
}

// printOutcome shows the results, and sets the exit code.
func (c *command) printOutcome(plan *run.Plan, o run.Outcome, present presenter) error {
	out, style := c.forPeople(), c.style
	if c.json {
		style = c.Progress.Style
	}
	unshown := present(plan, o, out, style)
	if o.Markdown != "" {
		fmt.Fprintln(out, "Report:", report.Inert(o.Markdown))
	}
	if o.HTML != "" {
		fmt.Fprintln(out, "To explore it: pgtrial report --open", report.ShellWord(o.Dir))
	}
	counts := results.Cell(o.Trials).Counts()
	if o.Stopped != nil || counts.Unmeasured > 0 {
		again := run.UntrustedFlags(o.Meta, nil)
		if c.spec.Queue != "" {
			again += " --queue POSTGRES_URL"
		}
		c.Say("To run what is missing or unmeasured: pgtrial run --resume %s%s", report.ShellWord(o.Dir), again)
	}
	unsaved := errors.Join(o.Unsaved, jobSummary(o.Report.ShortMarkdown))
	if unsaved != nil {
		c.Say("pgtrial: %v", unsaved)
	}
	if usage.Is(o.Stopped) {
		return o.Stopped
	}
	status := counts.Worst()
	if o.Meta.Gate != nil {
		status = o.Meta.Gate.Status
	}
	c.exit = exitCode(status, len(o.Trials) == o.Meta.Planned() && errors.Join(o.Stopped, unsaved, unshown) == nil)
	return nil
}

// jobSummary adds to the summary of a GitHub Actions job, if this is one.
func jobSummary(write func(io.Writer) error) error {
	path := os.Getenv("GITHUB_STEP_SUMMARY")
	if path == "" {
		return nil
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err == nil {
		_, err = fmt.Fprintln(f)
		err = errors.Join(err, write(f), f.Close())
	}
	if err != nil {
		return fmt.Errorf("GITHUB_STEP_SUMMARY: %w", err)
	}
	return nil
}
