package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"pgtrial/internal/report"
	"pgtrial/internal/report/results"
	"pgtrial/internal/run/store"
)

type compareCommand struct {
	*app
	within, format string
	json           bool

	opened map[string]*store.Stored
}

func (a *app) compareCommand() *cobra.Command {
	c := &compareCommand{app: a, opened: map[string]*store.Stored{}}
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
		RunE: a.action(c.run),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&c.within, "run", defaultOut, "the `RUN` in which to find an experiment that is named alone")
	flags.StringVar(&c.format, "format", "text", "the output's `FORMAT`: text, md or json")
	flags.BoolVar(&c.json, "json", false, "the same as --format json: a line for each comparison")
	cmd.MarkFlagsMutuallyExclusive("json", "format")
	return cmd
}

func (c *compareCommand) choose(spec string) (selection, error) {
	if spec == "" {
		return selection{}, mistakef("A and B must not be empty")
	}
	name, experiment := splitRun(spec)
	alone := name == ""
	if alone {
		name = c.within
	}
	var err error
	if c.opened[name] == nil {
		c.opened[name], err = c.openRuns([]string{name})
	}
	var chosen selection
	if err == nil {
		chosen, err = selectFrom(c.opened[name], experiment)
	}
	if err != nil && alone {
		err = mistakef("%s is neither a run nor an experiment: %w", spec, err)
	}
	return chosen, err
}

func (s selection) side(x store.Experiment, label string) results.Side {
	i := slices.IndexFunc(s.run.Meta.Experiments, func(other store.Experiment) bool { return other.Name == x.Name })
	return results.Side{Label: label, Meta: s.run.Meta, Column: results.Grid(s.run.Meta, s.run.Trials)[i]}
}

func (c *compareCommand) run(_ context.Context, specs []string) (err error) {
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
	if a.run.Partial() || b.run.Partial() {
		c.exit = exitUnmeasured
	}
	var comparisons []results.Comparison
	for _, y := range b.experiments {
		i, found := results.Counterpart(y, b.experiments, a.experiments)
		if !found {
			c.progress.Say("note: %s has no experiment %s to compare with.", specs[0], y.Name)
			continue
		}
		x := a.experiments[i]
		labels := [2]string{x.Name, y.Name}
		if x.Name == y.Name && a.run.Meta.Started.Equal(b.run.Meta.Started) {
			return mistakef("A and B are both %s of %s", x.Name, a.run.Dir)
		} else if x.Name == y.Name {
			labels = [2]string{x.Name + " in run A", y.Name + " in run B"}
		}
		comparisons = append(comparisons, results.Compare(a.side(x, labels[0]), b.side(y, labels[1])))
	}
	if comparisons == nil {
		return mistakef("A has %s, and B has %s; choose one of each, as RUN:EXPERIMENT", results.Names(a.experiments), results.Names(b.experiments))
	}
	return c.print(comparisons)
}

func (c *compareCommand) print(comparisons []results.Comparison) (err error) {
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
