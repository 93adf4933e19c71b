package cli

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"pgtrial/internal/access/audit"
	"pgtrial/internal/access/coverage"
	"pgtrial/internal/base/usage"
	"pgtrial/internal/record"
	"pgtrial/internal/report"
	"pgtrial/internal/run/machine"
)

type auditing struct {
	command
	audit  machine.AuditFlags
	output output
	accept []string
	reason string
}

func accessCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "access",
		Short: "Show who can read and write what in a project",
		Long: `Show what a visitor, a stranger, a row's owner and the project's own users can select, insert,
update and delete, and search for holes: as each role, in each state, and over several requests.
It is measured by trying, in a disposable copy.

The project is the supabase folder here, unless another is named. The exit code is 1 if there is a
finding that pgtrial.yaml does not mark as intended, and else 3 if a cell or an Edge Function is unmeasured or a branch of
a policy was not reached. It is 2 if there is no project, or the project has no table.
With --accept it is 0 once pgtrial.yaml is written.`,
		Example: `  pgtrial access
  pgtrial access --project apps/web --format md > access.md
  pgtrial access --also html=access.html --also pgtap=supabase/tests/access.test.sql
  pgtrial access --accept read:public.reviews --reason "Reviews are public."
  pgtrial access --attach --user ann@example.com`,
		Args: cobra.NoArgs,
	}
	c := new(auditing)
	c.define(a, cmd, c.access)
	c.auditFlags(&c.audit)
	c.outputFlags(&c.output, "text", "md", "json", "sarif", "github", "html", "pgtap")
	c.flags.BoolVar(&c.json, "json", false, "print a line of JSON for each cell, finding and persona, and then the coverage")
	c.flags.StringArrayVar(&c.accept, "accept", nil, "mark the finding of this `ID` as intended, as it is today; repeatable")
	c.flags.StringVar(&c.reason, "reason", "", "the `TEXT` that --accept records")
	cmd.MarkFlagsMutuallyExclusive("format", "json", "accept")
	cmd.MarkFlagsMutuallyExclusive("also", "accept")
	c.worldFlags()
	return cmd
}

func (c *auditing) access(ctx context.Context, _ []string) error {
	if err := c.output.check(c.json); err != nil {
		return err
	}
	pgTAP := c.output.format == "pgtap" || slices.ContainsFunc(c.output.files, func(f [2]string) bool { return f[0] == "pgtap" })
	switch {
	case c.reason != "" && c.accept == nil:
		return usage.Errorf("--reason goes with --accept")
	case pgTAP && c.spec.Attach:
		return usage.Errorf("a pgTAP suite needs rows to be made, so it cannot go with --attach")
	}
	c.audit.Flags = c.spec.Flags
	target, err := c.ReadAudit(c.audit)
	if err != nil {
		return err
	}
	found, err := c.Audit(ctx, c.audit)
	if err != nil {
		return err
	}
	if c.accept != nil {
		intents, err := c.AcceptFindings(found, c.accept, c.reason)
		if err != nil {
			return err
		}
		return c.printf("%s", report.Accepted(intents))
	}

	shown, status := report.Access{Report: found}, record.Pass
	// Writes are never tried in an attached database, so those cells do not count as unmeasured.
	unmeasured := slices.DeleteFunc(shown.Unmeasured(), func(cell record.Cell) bool {
		return c.spec.Attach && cell.Action != "select"
	})
	if shown.Faults() > 0 {
		status = record.Fail
	} else if len(unmeasured) > 0 || len(shown.Unreached()) > 0 || found.Skipped != nil || len(found.Untried) > 0 {
		status = record.Unmeasured
	}
	c.exit = exitCode(status, true)
	return c.write(&c.output, func(format string, style report.Style) (string, error) {
		switch format {
		case "md":
			return shown.Markdown(), nil
		case "json":
			return auditLines(found)
		case "sarif":
			return shown.Alerts(unmeasured).Within(target.LastMigration()).SARIF()
		case "github":
			return shown.Alerts(unmeasured).Within(target.LastMigration()).GitHub(), nil
		case "html":
			return shown.HTML(target.Name(), status)
		case "pgtap":
			return c.PgTAP(ctx, target, found)
		}
		return shown.Terminal(style), nil
	})
}

func auditLines(found *audit.Report) (string, error) {
	var lines bytes.Buffer
	to := &app{stdout: &lines}
	err := cmp.Or(printLines(to, found.Cells), printLines(to, found.Findings), printLines(to, found.Cast),
		printLines(to, found.Skipped), printLines(to, found.Untried))
	if err == nil && found.Coverage != nil {
		err = printLines(to, []*coverage.Summary{found.Coverage})
	}
	return lines.String(), err
}
