package scaffold

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"pgtrial/internal/access/audit"
	"pgtrial/internal/agent"
	"pgtrial/internal/base/textfile"
	"pgtrial/internal/base/usage"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/report"
	"pgtrial/internal/run"
	"pgtrial/internal/run/machine"
	"pgtrial/internal/supabase/localdev"
	"pgtrial/internal/world"
	"pgtrial/internal/world/sqltext"
	"pgtrial/internal/world/workspace"
)

// The files that Init writes, besides pgtrial.yaml.
const (
	tasksFile = "evals/tasks.yaml"
	matrixDir = "evals/access"
)

// Setup is what Init did, and what the user can do next.
type Setup struct {
	Kept, Wrote, Updated []string
	Workflow             string // the GitHub workflow, if it was just written
	Checks               string // the access eval's file of checks; empty if there is no such eval
	Score, Run           string // the commands that score that eval, and that run the tasks
}

// initializer is one call of Init.
type initializer struct {
	*machine.Machine
	target   machine.Audit
	written  ledger
	hookless bool // the project names a token hook that it lacks
}

// Init writes pgtrial.yaml, a first suite and a workflow: all that is missing of them, or nothing. With refresh it also
// brings up to date what it wrote before, but for pgtrial.yaml and whatever the user has edited.
func Init(ctx context.Context, m *machine.Machine, flags machine.AuditFlags, refresh bool) (s Setup, err error) {
	if flags.Attach {
		return s, usage.Errorf("init makes rows, so it cannot go with --attach; supabase db pull makes a project from a database")
	}
	c := &initializer{Machine: m}
	if c.target, err = m.ReadAudit(flags); err != nil {
		return s, err
	}
	name := c.target.Database.Project.Name
	s.Score, s.Run = fmt.Sprintf("pgtrial score %s %s", matrixDir, report.ShellWord(filepath.Join(name, ".."))), "pgtrial run"
	isPlain := c.target.Database.Project.Plain != nil
	if isPlain {
		s.Score = fmt.Sprintf("pgtrial score %s %s", matrixDir, report.ShellWord(c.target.Dir))
	}

	if c.written, err = readLedger(); err != nil {
		return s, usage.Mark(err)
	}
	// The tasks and their rows are a pair, so neither is written without the other.
	pair, workflow := []string{tasksFile, eval.SeedOf(tasksFile)}, c.workflow()
	wantTasks, wantMatrix := !textfile.Exists(pair...), !textfile.Exists(matrixDir)
	if refresh {
		wantTasks = c.written.unedited(pair...)
		wantMatrix = wantMatrix || c.written[filepath.Join(matrixDir, eval.ChecksFile)] != nil
		if !wantTasks {
			m.Say("note: %s or its seed is edited, or from an older init. To have new ones, delete both.", tasksFile)
		}
		if !wantMatrix {
			m.Say("note: %s does not say what init wrote in %s. To have a new one, delete that folder.", ledgerFile, matrixDir)
		}
	}
	if abs, _ := filepath.Abs(name); wantMatrix && !isPlain && filepath.Base(abs) != localdev.Folder {
		m.Say("note: %s was not written, since score needs the project's folder to be named %s.", matrixDir, localdev.Folder)
		wantMatrix = false
	}
	var files []File
	if wantTasks || wantMatrix {
		if files, err = c.derive(ctx, wantTasks, wantMatrix, s.Score); err != nil {
			return s, err
		}
	}
	if !textfile.Exists(eval.ConfigFile) {
		text := configFile(c.target.Dir, string(c.target.Database.Grants), c.hookless)
		files = slices.Insert(files, 0, File{Path: eval.ConfigFile, Text: text})
	} else {
		if !slices.Contains(m.Config.Evals, tasksFile) {
			s.Run += " " + tasksFile
		}
		if c.target.Dir != m.Config.Project && (flags.Project != "" || m.Env("PGTRIAL_PROJECT") == "") {
			s.Run += " --project " + report.ShellWord(c.target.Dir)
		}
	}

	if workflow.Path != "" && (!textfile.Exists(workflow.Path) || refresh && c.written[workflow.Path] != nil) {
		files = append(files, workflow)
	}
	existing := slices.DeleteFunc([]string{eval.ConfigFile, pair[0], pair[1], matrixDir, workflow.Path}, func(path string) bool {
		return path == "" || !textfile.Exists(path)
	})
	err = c.save(ctx, files, &s)
	s.Kept = slices.DeleteFunc(existing, func(path string) bool {
		return slices.ContainsFunc(slices.Concat(s.Wrote, s.Updated), func(other string) bool { return strings.HasPrefix(other, path) })
	})
	if err != nil {
		return s, cmp.Or(ctx.Err(), usage.Mark(err))
	}
	if slices.Contains(s.Wrote, workflow.Path) {
		s.Workflow = workflow.Path
	}
	if textfile.Exists(matrixDir) {
		s.Checks = filepath.Join(matrixDir, eval.ChecksFile)
	}
	return s, nil
}

// startAgain starts another world of the project, from the cache, and prints nothing.
func (c *initializer) startAgain(ctx context.Context, writable bool, seed *sqltext.File) (*world.World, error) {
	db := c.target.Database.WithSeed(seed)
	o, err := c.Options(ctx, db, db.Project.Config.MajorVersion)
	if err != nil {
		return nil, err
	}
	o.Writable, o.Fresh, o.Progress = writable, false, nil
	return world.Start(ctx, o)
}

// derive measures the project, and makes the tasks and the access eval from what it finds.
func (c *initializer) derive(ctx context.Context, wantTasks, wantMatrix bool, score string) (files []File, err error) {
	w, err := c.StartAudit(ctx, c.target)
	if err != nil {
		return nil, err
	}
	defer w.Close()
	c.target.Options.Pair = true
	fixture, err := audit.Prepare(ctx, w, c.target.Options)
	if err != nil {
		return nil, err
	}
	defer fixture.Close()
	c.Note(fixture.Notes...)
	if c.hookless = c.target.Options.Config.Auth.TokenHook != nil && fixture.Config.Auth.TokenHook == nil; c.hookless {
		c.target.Database.Project.Config = fixture.Config
	}
	var seeded []string
	if c.target.Rows == nil { // users who came from those rows are not there when the project is scored
		seeded = fixture.DistinctUsers(ctx)
	}
	tasks, seed := deriveTasks(ctx, fixture)
	if fixture.Err() != nil {
		return nil, fixture.Err()
	}

	if wantTasks {
		if c.target.Rows != nil {
			seed = fmt.Sprintf("-- From %s.\n%s\n;\n\n%s", filepath.Base(c.target.Rows.Shown), c.target.Rows.Text, seed)
		}
		seedFile := &sqltext.File{Shown: eval.SeedOf(tasksFile), Path: filepath.Base(eval.SeedOf(tasksFile)), Text: seed}
		if tasks, err = c.prove(ctx, tasks, seedFile); err != nil {
			return nil, err
		}
		files = []File{{Path: tasksFile, Text: Tasks(tasks, seedFile.Path)}, {Path: seedFile.Shown, Text: seed}}
	}
	if !wantMatrix {
		return files, nil
	}
	fresh := func() (*world.World, error) { return c.startAgain(ctx, true, nil) }
	checks, noUsers, err := measureMatrix(ctx, fresh, fixture, seeded, c.hookless)
	if noUsers != nil {
		c.Say("note: %s was not written, since %s.", matrixDir, noUsers.Says)
		return files, nil
	}
	return append(files,
		File{Path: filepath.Join(matrixDir, eval.PromptFile), Text: fmt.Sprintf(matrixPrompt, score)},
		File{Path: filepath.Join(matrixDir, eval.ChecksFile), Text: checks}), err
}

// prove keeps the tasks whose own solutions pass, on the project with the seed.
func (c *initializer) prove(ctx context.Context, tasks []*Task, seed *sqltext.File) (proved []*Task, err error) {
	w, err := c.startAgain(ctx, false, seed)
	if err != nil {
		return nil, err
	}
	defer w.Close()
	load := func(tasks ...*Task) ([]*eval.Eval, error) {
		return eval.LoadFS(workspace.Files{"tasks.yaml": workspace.NewFile(Tasks(tasks, ""))}, "evals", c.Config.Limits)
	}
	evals, err := load(tasks...)
	if err != nil {
		return nil, err
	}
	r, err := run.New(ctx, w, evals, c.Config.Limits)
	if err != nil {
		return nil, err
	}
	reference := &run.Experiment{Name: "reference", Scripted: true, Agent: agent.Reference{}}
	for i, task := range tasks {
		t, _ := r.Attempt(ctx, run.Planned{Eval: evals[i], Experiment: reference})
		if t.Status == record.Unmeasured && task.dropHidden() {
			again, err := load(task)
			if err != nil {
				return nil, err
			}
			t, _ = r.Attempt(ctx, run.Planned{Eval: again[0], Experiment: reference})
		}
		if t.Status == record.Pass {
			proved = append(proved, task)
		} else if ctx.Err() == nil {
			c.Say("note: The task %s was left out, since its own solution does not pass: %.300s", task.ID, t.Detail)
		}
	}
	return proved, ctx.Err()
}
