package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"pgtrial/internal/base/quote"
	"pgtrial/internal/base/usage"
)

func pullCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pull [DIR]",
		Short: "Copy the schema of the database at DATABASE_URL into a project",
		Long: `Copy the schema, roles, grants and buckets of the database at DATABASE_URL into DIR, or the current folder,
so that it can be audited and attacked in a disposable copy. It works for Supabase and for plain PostgreSQL.

The database is only read. No row of yours and no password is copied, and what looks like a key is replaced.
No file is overwritten without --force.`,
		Example: `  pgtrial pull
  pgtrial pull pulled --api-schemas public,billing
  pgtrial access --project pulled`,
		Args: cobra.MaximumNArgs(1),
	}
	var force bool
	var apiSchemas []string
	c := new(command)
	c.define(a, cmd, func(ctx context.Context, args []string) error {
		dir, next := ".", "pgtrial access"
		if len(args) == 1 {
			dir, next = args[0], next+" --project "+quote.Shell(args[0])
		}
		// The argument is not repeated, since it may hold a password.
		if dir == "" || strings.Contains(dir, "://") || strings.Contains(dir, "password=") {
			return usage.Errorf("the argument is the folder to write to; the database's address goes in DATABASE_URL")
		}
		project, err := c.Pull(ctx, apiSchemas)
		if err != nil {
			return err
		}
		c.Say("Read %s: %s.", project.From, project.Counts)
		wrote, err := project.Save(dir, force)
		for _, path := range wrote {
			fmt.Fprintf(c.stdout, "wrote  %s\n", path)
		}
		if err != nil {
			return err
		}
		c.Note(project.Notes...)
		return c.printf("\nA key in an unusual form is not recognised, so read the files before you commit them. Next:\n  %s\n", next)
	})
	c.flags.StringSliceVar(&apiSchemas, "api-schemas", nil,
		"the `SCHEMAS` that Supabase's Data API exposes, comma-separated (default: worked out from the database)")
	c.flags.BoolVar(&force, "force", false, "replace the files of an earlier pull")
	c.flags.StringVar(&c.spec.Postgres, "postgres", "", "the PostgreSQL whose pg_dump to use, as a folder or a major version: `DIR|N`")
	return cmd
}
