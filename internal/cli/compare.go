package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"pgtrial/internal/base/usage"
	"pgtrial/internal/report"
	"pgtrial/internal/report/results"
	"pgtrial/internal/run/store"
)

type comparing struct {
	command
	within, format string
	opened         map[string]*store.Stored
}

func compareCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compare A B",
		Short: "Say whether B is better than A",
		Long: `Say whether B is better than A, eval by eval, and which checks flipped.

Each of A and B is a RUN, a RUN:EXPERIMENT, or an EXPERIMENT of the newest run. Two
runs are compared by each experiment that they share. The exit code is 0 whatever the
verdict; to fail on a regression, use run --baseline.`,
		Example: `  pgtrial compare claude-no-skills claude
  pgtrial compare reports/eval-2026-11-02T09-00-00-000Z reports`,
		Args: cobra.ExactArgs(2),
	}
	c := &comparing{opened: map[string]*store.Stored{}}
	c.define(a, cmd, c.compare)
	c.flags.StringVar(&c.within, "run", store.DefaultDir, "the `RUN` in which to find an experiment that is named alone")
	c.flags.StringVar(&c.format, "format", "text", "the output's `FORMAT`: text, md or json")
	c.flags.BoolVar(&c.json, "json", false, "the same as --format json: a line for each comparison")
	cmd.MarkFlagsMutuallyExclusive("json", "format")
	return cmd
}

// choose reads RUN, RUN:EXPERIMENT or EXPERIMENT.
func (c *comparing) choose(spec string) (chosen results.Selection, err error) {
	if spec == "" {
		return chosen, usage.Errorf("A and B must not be empty")
	}
	name, experiment := store.SplitName(spec)
	alone := name == ""
	if alone {
		name = c.within
	}
	if c.opened[name] == nil {
		c.opened[name], err = store.Reader(c.Say).Open(name)
	}
	if err == nil {
		chosen, err = results.Select(c.opened[name], experiment)
	}
	if err != nil && alone {
		err = usage.Errorf("%s is neither a run nor an experiment: %w", spec, err)
	}
	return chosen, usage.Mark(err)
}

func (c *comparing) compare(_ context.Context, specs []string) (err error) {
	if c.json {
		c.format = "json"
	}
	if c.format, err = chooseFormat(c.format, "text", "md", "json"); err != nil {
		return err
	}
	a, err := c.choose(specs[0])
	if err != nil {
		return err
	}
	b, err := c.choose(specs[1])
	if err != nil {
		return err
	}
	if a.Run.Partial() || b.Run.Partial() {
		c.exit = exitUnmeasured
	}
	comparisons, unmatched, err := results.CompareAll(a, b)
	for _, name := range unmatched {
		c.Say("note: %s has no experiment %s to compare with.", specs[0], name)
	}
	if err != nil {
		return usage.Mark(err)
	}
	for i, comparison := range comparisons {
		if comparison.Evals == 0 {
			c.exit = exitUnmeasured
		}
		if i > 0 && c.format != "json" {
			fmt.Fprintln(c.stdout)
		}
		switch c.format {
		case "json":
			err = c.printJSON(comparison)
		case "md":
			err = report.ComparisonMarkdown(c.stdout, comparison)
		default:
			err = report.Comparison(c.stdout, comparison, c.style)
		}
		if err != nil {
			break
		}
	}
	return err
}
