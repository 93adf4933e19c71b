package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"pgtrial/internal/record"
	"pgtrial/internal/report"
	"pgtrial/internal/run"
)

func scoreCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "score EVAL DIR",
		Short: "Score a workspace that anyone made",
		Long: `Score a workspace against an eval folder's checks, with no agent.

EVAL is an eval folder, or a built-in eval's id. DIR is laid over the eval's local/, and
its pending migrations are applied to a disposable database. Nothing in DIR is changed.`,
		Example: `  pgtrial score build-habit-tracker-strict path/to/app
  pgtrial score build-docs-006-database-tables path/to/app --page none`,
		Args: cobra.ExactArgs(2),
	}
	c := new(command)
	c.define(a, cmd, func(ctx context.Context, args []string) error {
		t, err := run.Score(ctx, c.Machine, c.spec, args[0], args[1])
		if err != nil {
			return err
		}
		return c.printScore(c.stdout, t)
	})
	c.flags.StringVar(&c.spec.Judge, "judge", "",
		"the model for the eval's judge checks, as a `SPEC` (default: JUDGE_MODEL, else pgtrial.yaml's, else none)")
	c.flags.StringVar(&c.spec.Page, "page", "", "with `none`, skip the check that the docs page was read")
	c.flags.BoolVar(&c.json, "json", false, "print the trial as a line of JSON")
	c.writingFlags()
	return cmd
}

// printScore shows one trial, and sets the exit code.
func (c *command) printScore(out io.Writer, t *record.Trial) error {
	if c.exit = exitCode(t.Status, true); c.json {
		return c.printJSON(t)
	}
	_, err := fmt.Fprint(out, report.Scorecard(t, c.style))
	return err
}
