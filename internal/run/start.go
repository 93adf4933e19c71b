package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pgtrial/evals"
	"pgtrial/internal/base/usage"
	"pgtrial/internal/eval"
	"pgtrial/internal/platform"
	"pgtrial/internal/record"
	"pgtrial/internal/report"
	"pgtrial/internal/run/machine"
	"pgtrial/internal/supabase/localdev"
	"pgtrial/internal/world"
)

// Start gets this machine ready for the plan's trials. It starts the shared worlds, loads the
// others, fetches live pages and starts the apps, so that a fault in any of them shows before a trial is paid for.
func (p *Plan) Start(ctx context.Context) error {
	box, err := p.findSandbox(ctx)
	if err == nil {
		p.Runner, err = New(ctx, nil, nil, p.Machine.Config.Limits)
	}
	if err == nil {
		err = p.startShared(ctx)
	}
	if err == nil {
		err = p.loadOwnWorlds(ctx)
	}
	if p.Info.Skipped = p.Machine.Skipped(); err == nil {
		err = p.FetchPages(ctx)
	}
	if err == nil {
		p.Runner.Sandbox, p.Runner.Commands, p.Runner.live = box, p.ownCommands(ctx), p.Pages
		err = p.startApps(ctx)
	}
	return err
}

// byWorld groups the tasks whose project and seed have the same content.
func (p *Plan) byWorld() (groups [][]*eval.Eval) {
	places := map[string]int{}
	for _, e := range p.Evals {
		if e.Writes {
			continue
		}
		hash := ""
		if start := e.Start(p.Database.Project); start != nil {
			hash = start.Hash()
		}
		if _, known := places[hash]; !known {
			places[hash], groups = len(groups), append(groups, nil)
		}
		groups[places[hash]] = append(groups[places[hash]], e)
	}
	return groups
}

// startShared starts a read-only world for each group of tasks. p.Info gets the name of every project, and the hash of the
// run's own alone, so that the hash does not depend on which tasks were selected. The rest is in each eval's StartHash.
func (p *Plan) startShared(ctx context.Context) error {
	for _, tasks := range p.byWorld() {
		db := p.Database
		db.Project = tasks[0].Start(db.Project)
		w, err := p.Machine.Open(ctx, db)
		if err != nil {
			return err
		}
		alike := func(v *world.World) bool {
			return v.Info.Project == w.Info.Project && slices.Equal(v.Info.Notes, w.Info.Notes)
		}
		if !slices.ContainsFunc(p.worlds, alike) {
			p.Machine.Describe(w.Info)
		}
		p.worlds = append(p.worlds, w)
		if err := p.Runner.Share(ctx, w, tasks); err != nil {
			return p.explainUsers(err, tasks[0])
		}
	}
	p.Info = together(p.worlds)
	usual := func(e *eval.Eval) bool { return e.InRunsProject() && !e.Writes }
	if p.Database.Project != nil && slices.ContainsFunc(p.Evals, usual) {
		p.Info.ProjectHash = p.Database.Project.Hash()
	}
	return nil
}

// together describes several worlds as the first, with notes of how the others differ. It has no hash.
func together(worlds []*world.World) (all record.WorldInfo) {
	if len(worlds) == 0 {
		return all
	}
	all = worlds[0].Info
	all.ProjectHash, all.Notes = "", []string{}
	several := slices.ContainsFunc(worlds, func(w *world.World) bool { return w.Info.Project != all.Project })
	var names []string
	add := func(list *[]string, item string) {
		if !slices.Contains(*list, item) {
			*list = append(*list, item)
		}
	}
	for _, w := range worlds {
		add(&names, w.Info.Project)
		if w.Info.Postgres != all.Postgres || w.Info.Grants != all.Grants {
			add(&all.Notes, "Unlike the first project: "+report.Setting(w.Info)+".")
		}
		for _, note := range w.Info.Notes {
			if several {
				note = w.Info.Project + ": " + note
			}
			add(&all.Notes, note)
		}
	}
	all.Project = strings.Join(names, ", ")
	return all
}

// explainUsers adds the likely cause of an unknown user, if the tasks were written for another project than the run's.
func (p *Plan) explainUsers(err error, task *eval.Eval) error {
	if _, ok := errors.AsType[world.UserError](err); !ok || task.Project != nil || task.File == "" {
		return err
	}
	example := p.Database.Project != nil && p.Database.Project.Name == eval.BuiltInTitle(evals.DefaultProject)
	switch builtInTasks := len(p.Spec.Paths) == 0; {
	case builtInTasks && !example:
		return fmt.Errorf("%w\nThese are the built-in tasks, for the built-in project; give the path of a tasks file for yours, "+
			"or --project %s", err, machine.ExampleProject)
	case example && !builtInTasks:
		return fmt.Errorf("%w\nThis is the built-in project; --project names your own", err)
	}
	return err
}

// loadOwnWorlds caches the starting database of each eval whose agent can write, and checks the users that the eval names.
func (p *Plan) loadOwnWorlds(ctx context.Context) error {
	const ownProjects = "Each eval's own project"
	byMajor := map[int]world.Options{}
	for _, e := range p.Evals {
		if !e.Writes {
			continue
		}
		ownMajor, err := p.bindProject(ctx, e)
		if err != nil {
			return err
		}
		start := e.Start(p.Database.Project)
		major := cmp.Or(p.major, ownMajor, start.Config.MajorVersion)
		if _, known := byMajor[major]; !known {
			if byMajor[major], err = p.Machine.Options(ctx, p.Database, major); err != nil {
				return err
			}
		}
		o := byMajor[major]
		o.Platform = platform.Of(start, p.Machine.Functions())
		own, err := world.Prepare(ctx, o)
		if err != nil && e.Local != nil {
			return fmt.Errorf("%s: %w", filepath.Dir(start.Name), err) // its files are named from the top of the workspace
		} else if err != nil {
			return err
		}
		// Each trial starts its own world from the cache, side by side with others, and must not write to the terminal.
		o.Fresh, o.Progress = false, nil
		p.Runner.Worlds[e] = o
		if err := p.Runner.FindUsers(ctx, e); err != nil {
			return err
		}
		if p.Info.Postgres == "" {
			p.Info = record.WorldInfo{Project: ownProjects, Postgres: own.Postgres, Grants: own.Grants, Notes: own.Notes}
		}
		if e.Project == nil && p.Info.ProjectHash == "" {
			if p.Info.ProjectHash = p.Database.Project.Hash(); p.Info.Project == ownProjects {
				p.Info.Project = own.Project
			} else {
				p.Info.Project += ", " + own.Project
			}
		}
	}
	return nil
}

// bindProject tells an eval that has scoreProject of the user's project. It returns the major version of PostgreSQL
// that the project asks for, or 0.
func (p *Plan) bindProject(ctx context.Context, e *eval.Eval) (major int, err error) {
	if !e.ScoreProject {
		return 0, nil
	}
	m, own := p.Machine, &e.Own
	if own.Intended = m.Config.Access.Intended; e.Project != nil {
		if own.Rows, err = m.ReadRows(""); err != nil {
			return 0, err
		}
	}
	if !p.OwnProject {
		own.Missing = errors.New("this eval scores the project itself, which is not sent to a worker; use pgtrial score")
		return 0, nil
	}
	fail := func(err error) (int, error) { return 0, usage.Errorf("%s scores the project itself: %w", e.ID, err) }
	project, err := eval.OpenProject(cmp.Or(m.ProjectDir(p.Spec.Flags).Value, "."), m.Config.Plain)
	if err != nil {
		return fail(err)
	}
	if err := p.findSkipped(ctx, e, project); err != nil {
		return 0, err
	}
	if project.Plain != nil {
		root, err := os.OpenRoot(project.Root) // open for as long as the eval is in use
		if err != nil {
			return fail(err)
		}
		own.Files, e.Project.Plain, e.Project.Name = root.FS(), project.Plain, "an empty database"
		return 0, nil
	}
	dir, err := filepath.Abs(project.Name)
	if err != nil {
		return fail(err)
	} else if filepath.Base(dir) != localdev.Folder {
		return fail(fmt.Errorf("its folder must be named %s, and is %s", localdev.Folder, project.Name))
	}
	root, err := os.OpenRoot(filepath.Dir(dir)) // open for as long as the eval is in use
	if err != nil {
		return fail(err)
	}
	own.Files = root.FS()
	return project.Config.MajorVersion, nil
}
