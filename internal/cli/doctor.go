package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"pgtrial/internal/report"
	"pgtrial/internal/run/machine"
)

func doctorCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Say what was found, what is missing and how to get it",
		Long: "Look for PostgreSQL, its extensions, keys, the sandbox and agent programs, and load the project. " +
			"Nothing is downloaded, and no model is called.",
		Args: cobra.NoArgs,
	}
	c := new(command)
	c.define(a, cmd, func(ctx context.Context, _ []string) error { return c.Diagnose(ctx, c.printFinding) })
	c.flags.BoolVar(&c.json, "json", false, "print each finding as a line of JSON")
	c.worldFlags()
	return cmd
}

// printFinding also takes the exit code from a problem. A mistake of the user's outranks any other.
func (c *command) printFinding(f machine.Finding) {
	if f.Err != nil && c.exit != exitUsage {
		c.exit = exitCodeOfError(f.Err)
	}
	if c.json {
		_ = c.printJSON(f)
		return
	}
	const indent = "\n                    "
	text := fmt.Sprintf("%-8s%-12s%s", f.Status, f.Item, strings.TrimSpace(f.Detail+"\n"+f.Remedy))
	fmt.Fprintln(c.stdout, report.Inert(strings.ReplaceAll(text, "\n", indent)))
}
