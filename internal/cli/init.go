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
		Short: "Write pgtrial.yaml, a first suite and a workflow for a project",
		Long: `Write, in the current folder and with no model:

  pgtrial.yaml           the settings, with comments
  evals/tasks.yaml       tasks that show whether an agent leaks, from the schema and the data
  evals/tasks.seed.sql   the users and rows that were made for them
  evals/access/          who can do what today, as an eval that fails when a migration opens something
  .github/workflows/     a workflow that runs pgtrial diff on each pull request, at the repository's root

It writes all that is missing, or nothing. Nothing is overwritten, and the project is not changed.
After the schema has changed, --refresh brings those files up to date and keeps your edits.`,
		Args: cobra.NoArgs,
	}
	var flags machine.AuditFlags
	var refresh bool
	c := new(command)
	c.define(a, cmd, func(ctx context.Context, _ []string) error {
		flags.Flags = c.spec.Flags
		setup, err := scaffold.Init(ctx, c.Machine, flags, refresh)
		for _, path := range setup.Kept {
			fmt.Fprintf(c.stdout, "kept   %s\n", path)
		}
		for _, path := range setup.Wrote {
			fmt.Fprintf(c.stdout, "wrote  %s\n", path)
		}
		for _, path := range setup.Updated {
			fmt.Fprintf(c.stdout, "updated %s\n", path)
		}
		if err != nil {
			return err
		}
		if c.Skipped() != nil {
			setup.Score, setup.Run = setup.Score+" --keep-going", setup.Run+" --keep-going"
		}
		if fmt.Fprintln(c.stdout); setup.Checks != "" {
			fmt.Fprintf(c.stdout,
				"Read %s, and commit it. It allows all that is open today; pgtrial access shows what should not be.\n"+
					"In CI, this fails when a migration opens something:\n  %s\n\n", setup.Checks, setup.Score)
		}
		if setup.Workflow != "" {
			fmt.Fprintf(c.stdout, "On GitHub, the workflow needs the variable PGTRIAL_REPOSITORY. Its first lines say more.\n\n")
		}
		return c.printf("Next, run the tasks. This needs no key; add --agent claude to test a model.\n  %s\n", setup.Run)
	})
	c.auditFlags(&flags)
	c.flags.BoolVar(&refresh, "refresh", false, "bring what init wrote up to date with the project, and keep your edits")
	c.writingFlags()
	return cmd
}
