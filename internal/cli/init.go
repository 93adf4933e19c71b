package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"pgtrial/internal/access/audit"
	"pgtrial/internal/access/scaffold"
	"pgtrial/internal/agent"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/run"
	"pgtrial/internal/supabase/localdev"
	"pgtrial/internal/world"
	"pgtrial/internal/world/sqltext"
	"pgtrial/internal/world/workspace"
)

// The files that init writes, besides pgtrial.yaml.
const (
	tasksFile = "evals/tasks.yaml"
	matrixDir = "evals/access"
)

type initCommand struct {
	*app
	surveyFlags
	base     blueprint
	rows     *sqltext.File
	hookless bool // the project names a token hook that it lacks
}

func (a *app) initCommand() *cobra.Command {
	c := &initCommand{app: a}
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write pgtrial.yaml and a first suite for a project",
		Long: `Write, in the current folder and with no model:

  pgtrial.yaml           the settings, with comments
  evals/tasks.yaml       tasks that show whether an agent leaks, from the schema and the data
  evals/tasks.seed.sql   the users and rows that were made for them
  evals/access/          who can do what today, as an eval that fails when a migration opens something

It writes all that is missing, or nothing. Nothing is overwritten, and the project is not changed.`,
		Args: cobra.NoArgs,
		RunE: a.action(c.run),
	}
	cmd.Flags().SortFlags = false
	c.surveyFlags.addFlags(cmd.Flags())
	a.addWritingFlags(cmd.Flags())
	return cmd
}

func exists(paths ...string) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		_, err := os.Lstat(path)
		return !errors.Is(err, fs.ErrNotExist)
	})
}

func (c *initCommand) run(ctx context.Context, _ []string) (err error) {
	if c.attach {
		return mistakef("init makes rows, so it cannot go with --attach; supabase db pull makes a project from a database")
	}
	if err := c.needProject(); err != nil {
		return err
	}
	if c.base, err = c.blueprint(); err != nil {
		return err
	}
	var o audit.Options
	if o, c.rows, err = c.surveyFlags.options(c.app, c.base); err != nil {
		return err
	}
	dir := c.chooseProject().value
	above := filepath.Join(c.base.project.Name, "..")
	score := fmt.Sprintf("pgtrial score %s %s", matrixDir, shellWord(above))

	var files []scaffold.File
	// The tasks and their rows are a pair, so neither is written without the other.
	wantTasks, wantMatrix := !exists(tasksFile, eval.SeedOf(tasksFile)), !exists(matrixDir)
	if abs, _ := filepath.Abs(c.base.project.Name); wantMatrix && filepath.Base(abs) != localdev.Folder {
		c.progress.Say("note: %s was not written, since score needs the project's folder to be named %s.", matrixDir, localdev.Folder)
		wantMatrix = false
	}
	if wantTasks || wantMatrix {
		made, err := c.derive(ctx, o, wantTasks, wantMatrix, score)
		if err != nil {
			return err
		}
		files = made
	}
	if !exists(eval.ConfigFile) {
		config := scaffold.Config(dir, tasksFile)
		if c.base.grants != "" {
			config += fmt.Sprintf("\n# The default grants of new tables.\ngrants: %s\n", c.base.grants)
		}
		if c.hookless {
			config += fmt.Sprintf("\ntoken_hook: false %s\n", scaffold.NoHookReason)
		}
		files = append([]scaffold.File{{Path: eval.ConfigFile, Text: config}}, files...)
	}
	return c.write(ctx, files, score)
}

// quietly starts another world of the project, of which all has been said.
func (c *initCommand) quietly(ctx context.Context, b blueprint) (*world.World, error) {
	o, err := c.folderOptions(ctx, b, b.project.Config.MajorVersion)
	if err != nil {
		return nil, err
	}
	o.Fresh, o.Progress = false, nil
	return world.Start(ctx, o)
}

func (c *initCommand) derive(ctx context.Context, o audit.Options, wantTasks, wantMatrix bool, score string) (files []scaffold.File, err error) {
	writable := c.base
	writable.writable = true
	w, err := c.startSurvey(ctx, writable.withSeed(c.rows))
	if err != nil {
		return nil, err
	}
	defer w.Close()
	ground, notes, err := audit.Lay(ctx, w, o)
	if err != nil {
		return nil, err
	}
	defer ground.Close()
	for _, note := range notes {
		c.progress.Say("note: %s", note)
	}
	if c.hookless = o.Config.Auth.TokenHook != nil && ground.Config.Auth.TokenHook == nil; c.hookless {
		c.base.project.Config = ground.Config
	}
	basis := scaffold.Basis{Config: ground.Config, SignUp: ground.SignUp, Markers: ground.Markers, NoTokenHook: c.hookless}
	if c.rows == nil { // users who came from those rows are not there when the project is scored
		basis.Seeded = ground.Distinct(ctx)
	}
	tasks, seed := scaffold.Derive(ctx, ground)
	if ground.Err() != nil {
		return nil, ground.Err()
	}

	if wantTasks {
		if c.rows != nil {
			seed = fmt.Sprintf("-- From %s.\n%s\n;\n\n%s", filepath.Base(c.rows.Shown), c.rows.Text, seed)
		}
		if tasks, err = c.prove(ctx, tasks, seed); err != nil {
			return nil, err
		}
		seedFile := eval.SeedOf(tasksFile)
		files = []scaffold.File{{Path: tasksFile, Text: scaffold.Tasks(tasks, filepath.Base(seedFile))}, {Path: seedFile, Text: seed}}
	}
	if !wantMatrix {
		return files, nil
	}
	fresh, err := c.quietly(ctx, writable)
	if err != nil {
		return nil, err
	}
	defer fresh.Close()
	checks, err := scaffold.Matrix(ctx, fresh, basis)
	if noUsers, ok := errors.AsType[*scaffold.NoUsersError](err); ok {
		c.progress.Say("note: %s was not written, since %s.", matrixDir, noUsers)
		return files, nil
	}
	return append(files,
		scaffold.File{Path: filepath.Join(matrixDir, eval.PromptFile), Text: fmt.Sprintf(scaffold.MatrixPrompt, score)},
		scaffold.File{Path: filepath.Join(matrixDir, eval.ChecksFile), Text: checks}), err
}

// prove keeps the tasks whose solutions pass, on the project with the seed.
func (c *initCommand) prove(ctx context.Context, tasks []*scaffold.Task, seed string) (proved []*scaffold.Task, err error) {
	w, err := c.quietly(ctx, c.base.withSeed(&sqltext.File{Shown: eval.SeedOf(tasksFile), Path: filepath.Base(eval.SeedOf(tasksFile)), Text: seed}))
	if err != nil {
		return nil, err
	}
	defer w.Close()
	load := func(tasks ...*scaffold.Task) ([]*eval.Eval, error) {
		return eval.LoadFS(workspace.Files{"tasks.yaml": workspace.NewFile(scaffold.Tasks(tasks, ""))}, "evals", c.config.Limits)
	}
	evals, err := load(tasks...)
	if err != nil {
		return nil, err
	}
	r, err := run.New(ctx, w, evals, c.config.Limits)
	if err != nil {
		return nil, err
	}
	reference := &run.Experiment{Name: "reference", Scripted: true, Agent: agent.Reference{}}
	for i, task := range tasks {
		t, _ := r.Trial(ctx, run.Planned{Eval: evals[i], Experiment: reference})
		if t.Status == record.Unmeasured && task.Unstate() {
			again, err := load(task)
			if err != nil {
				return nil, err
			}
			t, _ = r.Trial(ctx, run.Planned{Eval: again[0], Experiment: reference})
		}
		if t.Status == record.Pass {
			proved = append(proved, task)
		} else if ctx.Err() == nil {
			c.progress.Say("note: The task %s was left out, since its own solution does not pass: %.300s", task.ID, t.Detail)
		}
	}
	return proved, ctx.Err()
}

// write makes each file new, and says what to do next.
func (c *initCommand) write(ctx context.Context, files []scaffold.File, score string) error {
	hadConfig := exists(eval.ConfigFile)
	for _, path := range []string{eval.ConfigFile, tasksFile, eval.SeedOf(tasksFile), matrixDir} {
		if exists(path) {
			fmt.Fprintf(c.stdout, "kept   %s\n", path)
		}
	}
	if err := scaffold.Write(ctx, files); err != nil {
		return cmp.Or[error](ctx.Err(), mistake{err})
	}
	for _, file := range files {
		fmt.Fprintf(c.stdout, "wrote  %s\n", file.Path)
	}
	fmt.Fprintln(c.stdout)
	if exists(matrixDir) {
		fmt.Fprintf(c.stdout, "Read %s, and commit it. It allows all that is open today; pgtrial access shows what should not be.\nIn CI, this fails when a migration opens something:\n  %s\n\n", filepath.Join(matrixDir, eval.ChecksFile), score)
	}
	run := "pgtrial run"
	if hadConfig && !slices.Contains(c.config.Evals, tasksFile) {
		run += " " + tasksFile
	}
	if hadConfig && c.project != "" && c.project != c.config.Project {
		run += " --project " + shellWord(c.project)
	}
	_, err := fmt.Fprintf(c.stdout, "Next, run the tasks. This needs no key; add --agent claude to test a model.\n  %s\n", run)
	return err
}
