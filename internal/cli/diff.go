package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"pgtrial/internal/access/diff"
	"pgtrial/internal/base/usage"
	"pgtrial/internal/base/wording"
	"pgtrial/internal/eval"
	"pgtrial/internal/record/table"
	"pgtrial/internal/report"
	"pgtrial/internal/run/machine"
)

type diffing struct {
	command
	versions    machine.DiffFlags
	output      output
	all, accept bool
	only        []string
	reason      string
}

func diffCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff BASE [HEAD]",
		Short: "Show what a migration opens, breaks or destroys",
		Long: `Make users and rows on BASE, apply HEAD's new migrations to them, and send the same requests to both.
BASE and HEAD are each a git revision or a folder, and HEAD is the working tree unless it is given.
All of it happens in disposable copies.

The exit code is 1 for a new finding, for access that is gained to existing data, for a request that
worked and now breaks, and for data that a migration destroys or fails on. Otherwise it is 3 if
something changed that could not be measured. --accept records such changes as meant.`,
		Example: `  pgtrial diff main
  pgtrial diff HEAD~1 HEAD --project apps/web
  pgtrial diff main --accept --reason "Members may see invoices."`,
		Args: cobra.RangeArgs(1, 2),
	}
	c := new(diffing)
	c.define(a, cmd, c.diff)
	c.flags.BoolVar(&c.all, "all", false, "show every change with its requests")
	c.flags.BoolVar(&c.accept, "accept", false, "record the changes that fail, or are unmeasured, as meant in pgtrial.yaml")
	c.flags.StringSliceVar(&c.only, "only", nil, "with --accept, only the change with this `ID`; repeatable or comma-separated")
	c.flags.StringVar(&c.reason, "reason", "", "with --accept, the `TEXT` that says why (default: the change's own sentence)")
	c.flags.StringVar(&c.versions.Rows, "rows", "", "a `FILE` of SQL that adds rows, for tables that pgtrial cannot fill")
	c.outputFlags(&c.output, "text", "md", "json", "sarif", "github")
	c.flags.BoolVar(&c.json, "json", false, "print the report as one line of JSON")
	cmd.MarkFlagsMutuallyExclusive("format", "json")
	c.writingFlags()
	c.flags.Lookup("project").Usage = "a supabase/ folder or its parent `DIR` (default: as pgtrial.yaml says, else here)"
	return cmd
}

func (c *diffing) diff(ctx context.Context, args []string) error {
	switch err := c.output.check(c.json); {
	case err != nil:
		return err
	case slices.Contains(args, ""):
		return usage.Errorf("BASE or HEAD is empty, as a shell variable that is not set would be")
	case !c.accept && (c.only != nil || c.reason != ""):
		return usage.Errorf("--only and --reason go with --accept")
	}
	c.versions.Flags, c.versions.Base, c.versions.Head = c.spec.Flags, args[0], append(args, "")[1]
	found, err := c.Diff(ctx, c.versions)
	if err == nil && c.accept {
		err = c.record(found)
	}
	if err != nil {
		return err
	}
	if found.Failed() {
		c.exit = exitFailed
	} else if found.Incomplete() {
		c.exit = exitUnmeasured
	}
	shown := report.Diff{Report: found}
	return c.write(&c.output, func(format string, style report.Style) (string, error) {
		switch format {
		case "md":
			return shown.Markdown(), nil
		case "json":
			line, err := table.Marshal(found)
			return string(line) + "\n", err
		case "sarif":
			return shown.Alerts().SARIF()
		case "github":
			return shown.Alerts().GitHub(), nil
		}
		return shown.Terminal(style, c.all), nil
	})
}

// record writes the acceptances to pgtrial.yaml.
func (c *diffing) record(found *diff.Report) error {
	accepted, err := found.Accept(c.only, c.reason)
	if err != nil {
		return usage.Errorf("--only: %v", err)
	} else if accepted == nil {
		c.Say("There is nothing to accept.")
		return nil
	}
	var settings []eval.Setting
	for _, change := range accepted {
		settings = append(settings, eval.Setting{Path: []string{"access", "accepted", change.ID}, Value: change.Accepted})
	}
	if err := eval.EditConfig(".", settings...); err != nil {
		return usage.Mark(err)
	}
	c.Say("Recorded %s in %s.", wording.Count(len(accepted), "change", "changes"), eval.ConfigFile)
	return nil
}
