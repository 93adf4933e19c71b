package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"pgtrial/internal/eval"
	"pgtrial/internal/verify"
)

type verifyCommand struct {
	*app
	evalSet
	judge                        string
	json, quick, strict, verbose bool
}

func (a *app) verifyCommand() *cobra.Command {
	c := &verifyCommand{app: a}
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
		RunE: a.action(c.run),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	c.evalSet.addFlags(flags)
	flags.StringVar(&c.judge, "judge", "", "a judge to try on the solutions and sample answers, as a `SPEC`; without one its checks are left out")
	flags.BoolVar(&c.quick, "quick", false, "leave out the mutants, and the other regime of default grants")
	flags.BoolVar(&c.strict, "strict", false, "fail on a warning too")
	flags.BoolVarP(&c.verbose, "verbose", "v", false, "list every mutant, and not only the blind spots")
	flags.BoolVar(&c.json, "json", false, "print each case as a line of JSON")
	a.addFlags(flags)
	return cmd
}

func (c *verifyCommand) run(ctx context.Context, paths []string) error {
	if err := c.load(c.config, paths, eval.AllSuites); err != nil {
		return err
	}
	judge, err := (&models{app: c.app}).judge(choice{c.judge, "--judge"})
	if err != nil {
		return err
	}
	b, err := c.blueprintFor(c.evalSet)
	if err != nil {
		return err
	}
	r, _, stop, err := c.runner(ctx, c.evalSet, b, 0)
	if err != nil {
		return err
	}
	defer stop()

	var tally verify.Tally
	err = verify.Run(ctx, r, c.evals, verify.Options{Judge: judge, Quick: c.quick}, func(cases []verify.Case) error {
		tally.Add(cases)
		if !c.json {
			_, err := fmt.Fprint(c.stdout, verify.Describe(cases, c.style, c.verbose))
			return err
		}
		for _, found := range cases {
			if err := c.printJSON(found); err != nil {
				return err
			}
		}
		return nil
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
		c.progress.Say("%s", tally.String())
		return nil
	}
	_, err = fmt.Fprintf(c.stdout, "\n%s\n", tally.String())
	return err
}
