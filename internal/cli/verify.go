package cli

import (
	"context"

	"github.com/spf13/cobra"

	"pgtrial/internal/run"
	"pgtrial/internal/verify"
)

type verifying struct {
	command
	quick, strict, verbose bool
}

func verifyCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify [PATH...]",
		Short: "Attack an eval's checks, with no model",
		Long: `Show that the checks pass good work and fail bad. Each solution must go as its expect.yaml predicts,
an agent that does nothing must fail, and so must each mutant of a correct solution that changes
what someone can do. One that no check notices is a blind spot, and is shown as a diff.

Of a task it also examines the truth query, the sample answers and any planted instruction.

PATH is as for run. Without one, the evals are those that pgtrial.yaml names, else all the built-in ones.`,
		Example: `  pgtrial verify
  pgtrial verify evals/my-eval --quick
  pgtrial verify --suite core --judge claude`,
	}
	c := new(verifying)
	c.define(a, cmd, c.verify)
	c.evalFlags()
	c.flags.StringVar(&c.spec.Judge, "judge", "",
		"a judge to try on the solutions and sample answers, as a `SPEC`; without one its checks are left out")
	c.flags.BoolVar(&c.quick, "quick", false, "leave out the mutants, and the other regime of default grants")
	c.flags.BoolVar(&c.strict, "strict", false, "fail on a warning too")
	c.flags.BoolVarP(&c.verbose, "verbose", "v", false, "list every mutant, and not only the blind spots")
	c.flags.BoolVar(&c.json, "json", false, "print each case as a line of JSON")
	c.worldFlags()
	return cmd
}

func (c *verifying) verify(ctx context.Context, paths []string) error {
	c.spec.Paths = paths
	plan, judge, err := run.PlanEvals(c.Machine, c.spec)
	if err != nil {
		return err
	}
	defer plan.Close()
	if err := plan.Start(ctx); err != nil {
		return err
	}
	var tally verify.Tally
	err = verify.Run(ctx, plan.Runner, plan.Evals, verify.Options{Judge: judge, Quick: c.quick}, func(cases []verify.Case) error {
		if tally.Add(cases); c.json {
			return printLines(c.app, cases)
		}
		return c.printf("%s", verify.Describe(cases, c.style, c.verbose))
	})
	if err != nil {
		return err
	}
	switch {
	case tally.Count(verify.Wrong) > 0, c.strict && tally.Count(verify.Warning) > 0:
		c.exit = exitFailed
	case tally.Count(verify.Unmeasured) > 0:
		c.exit = exitUnmeasured
	}
	if c.json {
		c.Say("%s", tally.String())
		return nil
	}
	return c.printf("\n%s\n", tally.String())
}
