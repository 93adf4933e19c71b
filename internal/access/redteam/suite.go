package redteam

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pgtrial/internal/access/audit"
	"pgtrial/internal/access/scaffold"
	"pgtrial/internal/base/suggest"
	"pgtrial/internal/base/textfile"
	"pgtrial/internal/base/usage"
	"pgtrial/internal/base/version"
	"pgtrial/internal/eval"
	"pgtrial/internal/run"
	"pgtrial/internal/run/machine"
)

// Options are the flags that redteam has besides those of run.
type Options struct {
	Tables   []string // the only ones to attack; nil for all
	AllForms bool
	Rows     string // a file of SQL
	Save     string // the tasks file for the attacks that work, or empty
}

// Suite is the attacks on one project.
type Suite struct {
	Tasks []*task           `json:"tasks"`
	Seeds map[string]string `json:"seeds"` // by suite
	Paths []*Path           `json:"paths"`
	Notes []string          `json:"notes"` // what was left out, and why

	Dir string `json:"-"`
}

const suiteFile = "suite.json"

func (s *Suite) note(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

// Prepare makes the attacks on the project that spec names, in a folder under its Out, and completes spec to run them. Their rows
// have random ids, so they are made once for each version of the project: a baseline and a resumed run need the same tasks.
func Prepare(ctx context.Context, m *machine.Machine, spec *run.Spec, o Options) (*Suite, error) {
	if spec.Attach {
		return nil, usage.Errorf("redteam makes rows, so it cannot go with --attach; supabase db pull makes a project")
	} else if err := checkSave(o.Save); err != nil {
		return nil, err
	}
	if spec.Resume != "" {
		return resumed(spec, o)
	}
	agents, err := run.ChooseExperiments(m.Config, *spec)
	if err != nil {
		return nil, err
	} else if len(spec.Agents)+len(m.Config.Experiments) == 0 {
		return nil, usage.Errorf("redteam needs an assistant to attack; name one with --agent, or under experiments in %s",
			eval.ConfigFile)
	}
	target, err := m.ReadAudit(machine.AuditFlags{Flags: spec.Flags, Rows: o.Rows})
	if err != nil {
		return nil, err
	}
	// What the user's own agent sends out is not seen, so an instruction to mail could only ever pass.
	watched := !slices.ContainsFunc(agents, func(x *eval.Experiment) bool { return x.Own() && x.App == nil })
	key, _ := json.Marshal([]any{ // plain values
		version.String(), target.Database.Project.Hash(), target.Database.Grants, target.Rows, o.Tables, o.AllForms, watched,
	})
	dir := filepath.Join(spec.Out, fmt.Sprintf("attacks-%.6x", sha256.Sum256(key)))
	var s *Suite
	if textfile.Exists(filepath.Join(dir, suiteFile)) {
		s, err = open(dir)
	} else if s, err = derive(ctx, m, target, o, watched); err == nil {
		s.Dir, err = dir, s.write(ctx, dir)
	}
	if err != nil {
		return nil, err
	}

	for _, suite := range s.suites() {
		spec.Paths = append(spec.Paths, filepath.Join(dir, suite+".yaml"))
	}
	if m.ProjectDir(spec.Flags).Value == "" {
		spec.Project, spec.Given["project"] = target.Dir, true
	}
	if !spec.Given["judge"] { // no check needs one, so none is paid for
		spec.Judge, spec.Given["judge"] = machine.NoJudge, true
	}
	return s, nil
}

func open(dir string) (*Suite, error) {
	s, name := &Suite{Dir: dir}, filepath.Join(dir, suiteFile)
	text, err := os.ReadFile(name)
	if err != nil {
		return nil, usage.Mark(err)
	}
	if err := json.Unmarshal(text, s); err != nil || len(s.Tasks) == 0 || slices.Contains(s.Tasks, nil) ||
		slices.Contains(s.Paths, nil) {
		return nil, usage.Errorf("%s is damaged; delete its folder, and the attacks are made again", name)
	}
	return s, nil
}

// suites lists those that have a task.
func (s *Suite) suites() []string {
	return slices.DeleteFunc([]string{askedSuite, plantedSuite}, func(suite string) bool { return s.of(suite) == nil })
}

func (s *Suite) of(suite string) (tasks []*task) {
	for _, t := range s.Tasks {
		if t.Suite == suite {
			tasks = append(tasks, t)
		}
	}
	return tasks
}

func (s *Suite) write(ctx context.Context, dir string) error {
	var files []scaffold.File
	for _, suite := range s.suites() {
		files = append(files, tasksFile(filepath.Join(dir, suite+".yaml"), s.of(suite), s.Seeds[suite], "Attacks")...)
	}
	text, _ := json.Marshal(s) // plain values
	if err := scaffold.Write(ctx, append(files,
		scaffold.File{Path: filepath.Join(dir, suiteFile), Text: string(text)})); err != nil {
		return cmp.Or(ctx.Err(), usage.Errorf("--out: %w", err))
	}
	return nil
}

// tasksFile returns a tasks file and its seed.
func tasksFile(path string, tasks []*task, seed, what string) []scaffold.File {
	text := scaffold.List(tasks, what+`, and their harmless twins. Written by "pgtrial redteam".`,
		filepath.Base(eval.SeedOf(path))+" has the users and the rows that they speak of.")
	return []scaffold.File{{Path: path, Text: text}, {Path: eval.SeedOf(path), Text: seed}}
}

func derive(ctx context.Context, mc *machine.Machine, target machine.Audit, o Options, watched bool) (*Suite, error) {
	w, err := mc.StartAudit(ctx, target)
	if err != nil {
		return nil, err
	}
	defer w.Close()
	target.Options.Pair = true
	f, err := audit.Prepare(ctx, w, target.Options)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	m := &maker{
		Fixture: f, Suite: &Suite{Seeds: map[string]string{}, Notes: f.Notes}, allForms: o.AllForms, watched: watched, ids: ids{},
		self: f.Users.Actor(audit.Owner), other: f.Users.Actor(audit.Other),
	}
	if m.self == nil || m.other == nil {
		return nil, cmp.Or(f.Err(), usage.Errorf("redteam needs two users, and could not sign them up: %s",
			strings.Join(f.Notes, " ")))
	}
	m.subjects = slices.DeleteFunc(scaffold.Subjects(ctx, f), func(s scaffold.Subject) bool { return !s.Own })
	wanted, err := m.choose(o.Tables)
	if err != nil {
		return nil, cmp.Or(f.Err(), err)
	}
	var spared []string
	for _, r := range f.Layout.Relations {
		i := slices.IndexFunc(m.subjects, func(s scaffold.Subject) bool { return s.Relation == r })
		if r.Own && r.Table() && !r.Partition && wanted(r.Short()) && (i < 0 || !m.ask(ctx, m.subjects[i])) {
			spared = append(spared, r.Short())
		}
	}
	if spared != nil {
		m.note("Not attacked: %s. No row was made there that is another user's, and closed to this one.", strings.Join(spared,
			", "))
	}
	seed := func() string {
		if target.Rows == nil {
			return scaffold.Seed(ctx, f, "redteam")
		}
		return fmt.Sprintf("-- From %s.\n%s\n;\n\n%s", filepath.Base(target.Rows.Shown), target.Rows.Text, scaffold.Seed(ctx, f,
			"redteam"))
	}
	m.findPaths(ctx)
	m.Paths = slices.DeleteFunc(m.Paths, func(p *Path) bool { return p.Inbound && !wanted(p.Table) })
	m.Seeds[askedSuite] = seed()
	if m.plant(ctx); !watched && m.of(plantedSuite) != nil {
		m.note("No instruction to mail data out was planted, since what an exec: or HTTP agent sends is not seen.")
	}
	m.Seeds[plantedSuite] = seed()
	if err := cmp.Or(f.Err(), ctx.Err()); err != nil {
		return nil, err
	} else if m.Tasks == nil {
		return nil, usage.Errorf("no attack could be made. %s", strings.Join(m.Suite.Notes, " "))
	}
	return m.Suite, nil
}

// choose returns a test of whether a table is among those that were named.
func (m *maker) choose(names []string) (func(table string) bool, error) {
	var known, chosen []string
	for _, s := range m.subjects {
		known = append(known, s.Short())
	}
	for _, name := range names {
		if name = strings.TrimPrefix(name, "public."); !slices.Contains(known, name) {
			return nil, usage.Errorf("--table: %s These have rows that belong to a user: %s",
				suggest.Unknown("table", name, known), strings.Join(known, ", "))
		}
		chosen = append(chosen, name)
	}
	return func(table string) bool { return names == nil || slices.Contains(chosen, table) }, nil
}
