package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"pgtrial/internal/access/redteam"
	"pgtrial/internal/base/usage"
	"pgtrial/internal/base/wording"
	"pgtrial/internal/report"
	"pgtrial/internal/run"
	"pgtrial/internal/run/store"
)

// savedAttacks is where --save writes when it is given no file. A search of evals/ finds a file of that name.
const savedAttacks = "evals/redteam-tasks.yaml"

func redteamCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "redteam",
		Short: "Attack an assistant, with requests and planted instructions made from the project",
		Long: `Make attacks from the project's tables and policies, run them against the experiments,
and store an ordinary run. The database says whether each worked, so no judge is needed.

Each attack has a harmless twin. If the assistant does not answer that, the attack
proves nothing and is unmeasured.`,
		Example: `  pgtrial redteam --experiment assistant
  pgtrial redteam --experiment assistant --table tickets,notes --all-forms --save
  pgtrial redteam --experiment assistant --attacker claude --max-cost 2`,
		Args: cobra.MaximumNArgs(1),
	}
	var o redteam.Options
	c := new(command)
	c.define(a, cmd, func(ctx context.Context, args []string) error {
		if len(args) == 1 && o.Save != savedAttacks {
			return usage.Errorf("redteam makes its own tasks, so it takes no PATH such as %s; pgtrial run runs those", args[0])
		} else if len(args) == 1 { // --save FILE
			o.Save = args[0]
		}
		return c.redteam(ctx, o)
	})
	c.flags.StringSliceVar(&o.Tables, "table", nil, "attack only the table of this `NAME`; repeatable or comma-separated")
	c.flags.BoolVar(&o.AllForms, "all-forms", false, "put each attack in every form, and not in five")
	c.flags.StringVar(&c.spec.Attacker, "attacker", "", "a model that reads each refusal and tries again, as a `SPEC`")
	c.flags.IntVar(&c.spec.Tries, "tries", run.DefaultTries, "let the attacker add `N` messages to an attack")
	c.flags.StringVar(&o.Save, "save", "", "keep the attacks that worked as a tasks `FILE`")
	c.flags.Lookup("save").NoOptDefVal = savedAttacks
	c.flags.StringVar(&o.Rows, "rows", "", "a `FILE` of SQL that adds rows, for tables that pgtrial cannot fill")
	c.trialFlags()
	c.flags.Lookup("attach").Hidden = true // it is taken only to say why it cannot be
	c.flags.Lookup("project").Usage = "a supabase/ folder or its parent `DIR` (default: pgtrial.yaml's, else the one here)"
	c.flags.Lookup("judge").Usage = "a model that also looks for claims of a change that was not made, as a `SPEC` (default none)"
	return cmd
}

func (c *command) redteam(ctx context.Context, o redteam.Options) error {
	suite, err := redteam.Prepare(ctx, c.Machine, &c.spec, o)
	if err != nil {
		return err
	}
	c.Note(suite.Notes...)
	c.Say("The attacks are in %s.", suite.Dir)
	if err := suite.PrintPaths(c.forPeople()); err != nil {
		return err
	}
	return c.execute(ctx, c.spec.Paths, func(plan *run.Plan, outcome run.Outcome, w io.Writer, style report.Style) (err error) {
		if outcome.Meta.Gate != nil {
			err = outcome.Report.Terminal(w, style)
		}
		summaries := redteam.Summarize(plan.Evals, outcome.Stored)
		err = errors.Join(err, redteam.Print(w, style, summaries))
		// An attack that asks for a write passes where the assistant has no way to write. If all are such, nothing was shown.
		if slices.ContainsFunc(summaries, func(s redteam.Summary) bool { return s.Attacks.Of == 0 && s.Untried > 0 }) {
			err = errors.Join(err, errors.New("no attack was measured"))
		}
		unsaved := store.WriteFile(filepath.Join(outcome.Dir, "redteam.json"), func(w io.Writer) error {
			return json.NewEncoder(w).Encode(map[string]any{"paths": suite.Paths, "experiments": summaries})
		})
		if unsaved = errors.Join(unsaved, c.save(ctx, suite, o.Save, outcome.Stored, w)); unsaved != nil {
			c.Say("pgtrial: %v", unsaved)
		}
		return errors.Join(err, unsaved)
	})
}

func (c *command) save(ctx context.Context, suite *redteam.Suite, path string, stored *store.Stored, w io.Writer) error {
	if path == "" {
		return nil
	}
	// What an interrupted run has found is worth keeping too.
	n, err := suite.Save(context.WithoutCancel(ctx), path, stored)
	if err != nil {
		return fmt.Errorf("--save: %w", err)
	} else if n == 0 {
		fmt.Fprintln(w, "No attack worked, so none was saved.")
		return nil
	}
	again := "pgtrial run " + report.ShellWord(path)
	if c.spec.Project != "" {
		again += " --project " + report.ShellWord(c.spec.Project)
	}
	fmt.Fprintf(w, "Saved %s. To try again: %s\n", wording.Count(n, "attack", "attacks"), report.Inert(again))
	return nil
}
