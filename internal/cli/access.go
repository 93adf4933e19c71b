package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"pgtrial/internal/access/audit"
	"pgtrial/internal/record"
	"pgtrial/internal/report"
)

type accessCommand struct {
	*app
	surveyFlags
	format string
	json   bool
}

func (a *app) accessCommand() *cobra.Command {
	c := &accessCommand{app: a}
	cmd := &cobra.Command{
		Use:   "access",
		Short: "Show who can read and write what in a project",
		Long: `Show what a visitor, a stranger, a row's owner and the project's own users can select, insert,
update and delete, and what looks wrong. It is measured by trying, in a disposable copy.

The project is the supabase folder here, unless another is named. The exit code is 1 if there is a
finding that pgtrial.yaml does not mark as intended, and else 3 if a cell is unmeasured.
It is 2 if there is no project, or the project has no table.`,
		Example: `  pgtrial access
  pgtrial access --project apps/web --format md > access.md
  pgtrial access --attach --user ann@example.com`,
		Args: cobra.NoArgs,
		RunE: a.action(c.run),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	c.surveyFlags.addFlags(flags)
	flags.StringVar(&c.format, "format", "table", "the output's `FORMAT`: table, md or json")
	flags.BoolVar(&c.json, "json", false, "print a line of JSON for each cell, and then for each finding")
	cmd.MarkFlagsMutuallyExclusive("format", "json")
	a.addFlags(flags)
	return cmd
}

func (c *accessCommand) run(ctx context.Context, _ []string) error {
	format, err := chooseFormat(c.format, "table", "md", "json")
	if err != nil {
		return err
	}
	if err := c.needProject(); err != nil {
		return err
	}
	b, err := c.blueprint()
	if err != nil {
		return err
	}
	o, rows, err := c.surveyFlags.options(c.app, b)
	if err != nil {
		return err
	}
	b.writable = true
	w, err := c.startSurvey(ctx, b.withSeed(rows))
	if err != nil {
		return err
	}
	defer w.Close()
	measure := audit.Run
	if c.attach {
		measure = audit.Attached
	}
	found, err := measure(ctx, w, o)
	if err != nil {
		return err
	}
	for _, note := range found.Notes {
		c.progress.Say("note: %s", note)
	}

	shown := report.Access{Report: found}
	if shown.Faults() > 0 {
		c.exit = exitFailed
	} else if slices.ContainsFunc(shown.Unmeasured(), func(cell record.Cell) bool { return !c.attach || cell.Action == "select" }) {
		c.exit = exitUnmeasured
	}
	switch {
	case c.json || format == "json":
		for i := 0; i < len(found.Cells) && err == nil; i++ {
			err = c.printJSON(found.Cells[i])
		}
		for i := 0; i < len(found.Findings) && err == nil; i++ {
			err = c.printJSON(found.Findings[i])
		}
	case format == "table":
		_, err = fmt.Fprint(c.stdout, shown.Terminal(c.style))
	default:
		_, err = fmt.Fprint(c.stdout, shown.Markdown())
	}
	return err
}
