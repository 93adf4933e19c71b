package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"pgtrial/internal/eval"
	"pgtrial/internal/report"
	"pgtrial/internal/run"
	"pgtrial/internal/supabase"
	"pgtrial/internal/world"
)

// byWorld groups the tasks whose project and seed have the same content. usual is the run's.
func byWorld(evals []*eval.Eval, usual blueprint) (groups [][]*eval.Eval) {
	places := map[string]int{}
	for _, e := range evals {
		if e.Folder != nil {
			continue
		}
		hash := ""
		if start := e.Start(usual.project); start != nil {
			hash = start.Hash()
		}
		if _, known := places[hash]; !known {
			places[hash], groups = len(groups), append(groups, nil)
		}
		groups[places[hash]] = append(groups[places[hash]], e)
	}
	return groups
}

// share starts a read-only world for each group of s's tasks, and gives it to r. info names every
// project. Its hash is of the run's own alone, with no task's seed, so that it does not depend
// on which tasks were selected: the rest is in each eval's StartHash. The caller calls stop.
func (a *app) share(ctx context.Context, r *run.Runner, s evalSet, usual blueprint) (info world.Info, stop func(), err error) {
	var worlds []*world.World
	stop = func() {
		for _, w := range worlds {
			_ = w.Close() // the watchdog removes what is left
		}
	}
	cache, err := a.cache()
	if err != nil {
		return info, nil, err
	}
	var infos []world.Info
	for _, tasks := range byWorld(s.evals, usual) {
		b := usual
		b.project = tasks[0].Start(usual.project)
		w, err := a.startWith(ctx, b, cache, a.finder(cache))
		if err == nil {
			if !slices.ContainsFunc(infos, func(i world.Info) bool { return i.Project == w.Info.Project && slices.Equal(i.Notes, w.Info.Notes) }) {
				a.introduce(w.Info)
			}
			worlds, infos = append(worlds, w), append(infos, w.Info)
			if err = r.Share(ctx, w, tasks); tasks[0].Project == nil {
				err = s.explainUsers(err, b)
			}
		}
		if err != nil {
			stop()
			return info, nil, err
		}
	}
	info = together(infos)
	if usual.project != nil && slices.ContainsFunc(s.evals, func(e *eval.Eval) bool { return e.Folder == nil && e.Project == nil }) {
		info.ProjectHash = usual.project.Hash()
	}
	return info, stop, nil
}

// together describes several worlds as the first, with notes of how the others differ. It has no hash.
func together(infos []world.Info) (all world.Info) {
	if len(infos) == 0 {
		return all
	}
	all, several := infos[0], slices.ContainsFunc(infos, func(i world.Info) bool { return i.Project != infos[0].Project })
	var names []string
	all.ProjectHash, all.Notes = "", []string{}
	add := func(list *[]string, item string) {
		if !slices.Contains(*list, item) {
			*list = append(*list, item)
		}
	}
	for _, info := range infos {
		add(&names, info.Project)
		if info.Postgres != all.Postgres || info.Grants != all.Grants {
			add(&all.Notes, "Unlike the first project: "+report.Setting(info)+".")
		}
		for _, note := range info.Notes {
			if several {
				note = info.Project + ": " + note
			}
			add(&all.Notes, note)
		}
	}
	all.Project = strings.Join(names, ", ")
	return all
}

// explainUsers adds the likely cause when the evals and the run's project are not a pair.
func (s *evalSet) explainUsers(err error, b blueprint) error {
	if _, ok := errors.AsType[world.UserError](err); !ok {
		return err
	}
	switch ownProject := b.project == nil || b.project.Name != builtInProject; {
	case ownProject && len(s.paths) == 0:
		return fmt.Errorf("%w\nThese are the built-in tasks, for the built-in project; give the path of a tasks file for yours, or --project %s", err, builtInProjectFlag)
	case !ownProject && len(s.paths) > 0:
		return fmt.Errorf("%w\nThis is the built-in project; --project names your own", err)
	}
	return err
}

// hashWithSeeds is the project's hash in a run from when all of its tasks' seeds were in one world.
func hashWithSeeds(b blueprint, evals []*eval.Eval) string {
	if b.project == nil {
		return ""
	}
	for _, e := range evals {
		if e.Seed != nil && !slices.Contains(b.project.Seeds, *e.Seed) {
			b = b.withSeed(e.Seed)
		}
	}
	return b.project.Hash()
}

// runner starts the worlds that tasks share, and loads those of eval folders, so that a fault in
// any is known before anything is paid for. A major version above 0 is preferred to the evals' own.
// The caller calls stop.
func (a *app) runner(ctx context.Context, s evalSet, b blueprint, major int) (r *run.Runner, info world.Info, stop func(), err error) {
	box, err := a.sandboxFor(ctx, s)
	if err != nil {
		return nil, info, nil, err
	}
	if r, err = run.New(ctx, nil, nil, a.config.Limits); err != nil {
		return nil, info, nil, err
	}
	if info, stop, err = a.share(ctx, r, s, b); err != nil {
		return nil, info, nil, err
	}
	r.Sandbox = box
	found := map[int]world.Options{}
	for _, e := range s.evals {
		if e.Folder == nil {
			continue
		}
		start := cmp.Or(e.Folder.Start, b.project)
		ownMajor, err := a.bindProject(e, s)
		if err != nil {
			stop()
			return nil, info, nil, err
		}
		wanted := cmp.Or(major, ownMajor, start.Config.MajorVersion)
		o, known := found[wanted]
		if !known {
			o, err = a.folderOptions(ctx, b, wanted)
			found[wanted] = o
		}
		var own world.Info
		if o.Platform = (supabase.Platform{Project: start}); err == nil {
			if own, err = world.Prepare(ctx, o); err != nil && e.Folder.Local != nil {
				err = fmt.Errorf("%s: %w", filepath.Dir(start.Name), err) // its files are named from the top of the workspace
			}
		}
		// Trials start their worlds side by side, and the terminal is the run's by then.
		o.Fresh, o.Progress = false, nil
		if r.Worlds[e] = o; err == nil {
			err = r.FindUsers(ctx, e)
		}
		if err != nil {
			stop()
			return nil, info, nil, err
		}
		if info.Postgres == "" {
			info = world.Info{Project: ownProjects, Postgres: own.Postgres, Grants: own.Grants, Notes: own.Notes}
		}
		if e.Folder.Start == nil && info.ProjectHash == "" {
			if info.ProjectHash = own.ProjectHash; info.Project == ownProjects {
				info.Project = own.Project
			} else {
				info.Project += ", " + own.Project
			}
		}
	}
	return r, info, stop, nil
}

const ownProjects = "Each eval's own project"
