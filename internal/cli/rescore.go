package cli

import (
	"context"

	"github.com/spf13/cobra"

	"pgtrial/internal/run/store"
)

func (a *app) rescoreCommand() *cobra.Command {
	c := &runCommand{app: a, repeat: 1}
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
	cmd.RunE = a.action(func(ctx context.Context, args []string) (err error) {
		if c.rescore = args[0]; store.ShardsIn(c.rescore) == nil {
			if c.rescore, err = c.findRun(args[0]); err != nil {
				return err
			}
		}
		return c.run(ctx, args[1:])
	})
	c.flags = cmd.Flags()
	c.flags.SortFlags = false
	c.flags.StringVar(&c.judge, "judge", "", "the model that grades answers anew, as a `SPEC`, or none (default: the stored grades)")
	c.addFlags(c.flags) // --only and --suite
	c.addRunFlags()
	return cmd
}
