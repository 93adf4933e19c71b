package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"pgtrial/internal/eval"
	"pgtrial/internal/eval/page"
	"pgtrial/internal/record"
	"pgtrial/internal/report"
	"pgtrial/internal/run"
	"pgtrial/internal/supabase/localdev"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world/workspace"
)

type scoreCommand struct {
	*app
	judge, page string
	json        bool
}

func (a *app) scoreCommand() *cobra.Command {
	c := &scoreCommand{app: a}
	cmd := &cobra.Command{
		Use:   "score EVAL DIR",
		Short: "Score a workspace that anyone made",
		Long: `Score a workspace against an eval folder's checks, with no agent.

EVAL is an eval folder, or a built-in eval's id. DIR is laid over the eval's local/, and
its pending migrations are applied to a disposable database. Nothing in DIR is changed.`,
		Example: `  pgtrial score build-habit-tracker-strict path/to/app
  pgtrial score build-docs-006-database-tables path/to/app --page none`,
		Args: cobra.ExactArgs(2),
		RunE: a.action(c.run),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&c.judge, "judge", "", "the model for the eval's judge checks, as a `SPEC` (default: JUDGE_MODEL, else pgtrial.yaml's, else none)")
	flags.StringVar(&c.page, "page", "", "with `none`, skip the check that the docs page was read")
	flags.BoolVar(&c.json, "json", false, "print the trial as a line of JSON")
	a.addWritingFlags(flags)
	return cmd
}

func (c *scoreCommand) run(ctx context.Context, args []string) error {
	e, err := c.evalFolder(args[0])
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(args[1])
	if err != nil {
		return mistake{workspace.Explain(err)}
	}
	defer root.Close()
	work, major, err := c.work(e, root.FS(), args[1])
	if err != nil {
		return mistakef("%s: %w", args[1], err)
	}
	p := run.Planned{Eval: e, Experiment: &run.Experiment{Name: "score", Scripted: true, Page: c.page}, Repeat: 1}
	if e.Folder.Pages == nil && c.page == "" {
		p.Experiment.Page = page.None
	}
	if _, err := p.Page(); err != nil || c.page == page.Live {
		return mistake{errors.Join(err, errors.New("--page: nobody reads a page here, so none is the one that makes a difference"))}
	}
	if p.Experiment.Judge, err = c.loneJudge(c.judge); err != nil {
		return err
	}

	s := evalSet{evals: []*eval.Eval{e}, asked: true}
	b, err := c.blueprintFor(s)
	if err != nil {
		return err
	}
	r, info, stop, err := c.runner(ctx, s, b, major)
	if err != nil {
		return err
	}
	defer stop()
	t, ev, err := r.Score(ctx, p, work)
	if err != nil || ctx.Err() != nil {
		return err
	}
	c.progress.Say("PostgreSQL %s, default grants %s", info.Postgres, ev.Build.Grants)
	for _, note := range ev.Build.Notes {
		c.progress.Say("note: %s", note)
	}
	if c.exit = exitCode([]*record.Trial{t}, true); c.json {
		return c.printJSON(t)
	}
	_, err = fmt.Fprint(c.stdout, report.Scorecard(t, c.style))
	return err
}

// work is what DIR amounts to for e, and the major version of PostgreSQL that it asks for, or 0.
func (c *scoreCommand) work(e *eval.Eval, dir fs.FS, shown string) (work run.Work, major int, err error) {
	if e.Folder.Local == nil {
		files, err := workspace.Load(dir, int64(c.config.Limits.SuiteBytes))
		if err == nil {
			work.Script, err = e.Folder.ReadScript(files, shown, c.config.Limits)
		}
		return work, 0, err
	}
	if _, err := fs.Stat(dir, localdev.Folder); errors.Is(err, fs.ErrNotExist) {
		if err := project.Misplaced(dir); err != nil {
			return work, 0, err
		}
		c.progress.Say("note: %s has no %s folder, so it adds no migration.", shown, localdev.Folder)
	}
	work = run.Laid(e, dir, nil)
	if err := workspace.Vet(work.Files, localdev.Folder); err != nil {
		return work, 0, err
	}
	if p, err := localdev.Read(work.Files); err == nil { // any other fault in it is a failure, and is scored
		major = p.Config.MajorVersion
	}
	return work, major, nil
}
