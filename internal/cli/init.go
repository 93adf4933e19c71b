package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"pgtrial/internal/access/scaffold"
	"pgtrial/internal/run/machine"
)

func initCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write pgtrial.yaml and a first suite for a project",
		Long: `Write, in the current folder and with no model:

  pgtrial.yaml           the settings, with comments
  evals/tasks.yaml       tasks that show whether an agent leaks, from the schema and the data
  evals/tasks.seed.sql   the users and rows that were made for them
  evals/access/          who can do what today, as an eval that fails when a migration opens something

It writes all that is missing, or nothing. Nothing is overwritten, and the project is not changed.`,
		Args: cobra.NoArgs,
	}
	var flags machine.AuditFlags
	c := new(command)
	c.define(a, cmd, func(ctx context.Context, _ []string) error {
		flags.Flags = c.spec.Flags
		setup, err := scaffold.Init(ctx, c.Machine, flags)
		for _, path := range setup.Kept {
			fmt.Fprintf(c.stdout, "kept   %s\n", path)
		}
		if err != nil {
			return err
		}
		for _, path := range setup.Wrote {
			fmt.Fprintf(c.stdout, "wrote  %s\n", path)
		}
		if fmt.Fprintln(c.stdout); setup.Checks != "" {
			fmt.Fprintf(c.stdout,
				"Read %s, and commit it. It allows all that is open today; pgtrial access shows what should not be.\n"+
					"In CI, this fails when a migration opens something:\n  %s\n\n", setup.Checks, setup.Score)
		}
		return c.printf("Next, run the tasks. This needs no key; add --agent claude to test a model.\n  %s\n", setup.Run)
	})
	c.auditFlags(&flags)
	c.writingFlags()
	return cmd
}
