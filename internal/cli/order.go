package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"pgtrial/evals"
	"pgtrial/internal/agent/model"
	"pgtrial/internal/eval"
	"pgtrial/internal/eval/page"
	"pgtrial/internal/record"
	"pgtrial/internal/run"
	"pgtrial/internal/run/remote/bundle"
	"pgtrial/internal/run/store"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
	"pgtrial/internal/world/workspace"
)

// order is a run as it goes through a queue. Anyone who can write there can forge one, so it has
// no field for a key, a server, a program or a place on the worker's disk.
type order struct {
	Meta   *store.Meta  // as planned, with no world and no secret
	Files  bundle.Files // those that the evals and projects are read from
	Places []eval.Place // nil for the built-in evals

	Project   *orderedProject // nil if every eval has its own
	Grants    world.Grants
	TokenHook *bool
	Prices    model.Prices

	Experiments      []orderedExperiment
	Judge, JudgeFrom string
	Pages            map[string]page.Version // the live ones, by URL
}

type orderedProject struct {
	Name, Path string // Path is empty for a built-in one
	Hash       string
}

type orderedExperiment struct {
	// Guarded is true of one with an agent of the user's own, MCP servers or hosts. Those and
	// its Agent stay behind: a worker must have its own experiment of that Name.
	Guarded                                         bool
	Name, Agent, Model, Effort, System, Page, Judge string
	Skills                                          []bundle.Files
}

// outcome is what a worker sends back.
type outcome struct {
	Trial    *record.Trial
	Evidence *record.Evidence
	Worker   string
}

func guarded(x *eval.Experiment) bool { return x.Own() || len(x.Servers)+len(x.Hosts) > 0 }

// order packs the run. r has fetched its live pages.
func (c *runCommand) order(planned *store.Meta, b blueprint, r *run.Runner) (o *order, err error) {
	judge := c.judgeChoice()
	o = &order{Files: bundle.Files{}, Grants: b.grants, TokenHook: c.config.TokenHook, Prices: c.config.Prices, Judge: judge.value, JudgeFrom: judge.from, Pages: r.LivePages()}
	bare := *planned
	bare.Settings.Flags = nil
	if o.Meta, err = store.Cleaned(c.secrets, &bare); err != nil {
		return nil, err
	}
	for i := 0; i < len(c.evals) && len(c.paths) > 0; i++ {
		place, err := eval.PlaceOf(c.evals[i])
		if o.Places = append(o.Places, place); err != nil {
			return nil, err
		}
	}
	if p := b.project; p != nil {
		if o.Project = (&orderedProject{Name: p.Name, Hash: p.Hash()}); !eval.IsBuiltIn(p) {
			abs, err := filepath.Abs(p.Name)
			if o.Project.Path = path.Join(".", abs); err != nil {
				return nil, err
			}
		}
	}
	for i, given := range c.given {
		x := orderedExperiment{Guarded: guarded(given), Name: o.Meta.Experiments[i].Name, Effort: given.Effort, System: given.System, Page: c.experiments[i].Page, Judge: given.Judge}
		if !x.Guarded {
			x.Agent, x.Model = given.Agent, given.Model
		}
		for _, s := range c.experiments[i].Skills {
			kept := &bundle.Recorder{From: s.Files, Files: bundle.Files{}}
			if _, err := workspace.Load(kept, int64(c.config.Limits.SuiteBytes)); err != nil {
				return nil, err
			}
			x.Skills = append(x.Skills, kept.Files)
		}
		o.Experiments = append(o.Experiments, x)
	}
	// To read the files as a worker will is the way to find all that it needs.
	if _, _, err := o.read(&bundle.Recorder{From: os.DirFS("/"), Files: o.Files}); err != nil {
		return nil, mistakef("--queue: the evals cannot be sent: %w", err)
	}
	return o, nil
}

// read makes the evals and the project from root, and sees that they are those that were planned.
func (o *order) read(root fs.FS) (s evalSet, b blueprint, err error) {
	config := eval.Config{TokenHook: o.TokenHook}
	if err := json.Unmarshal(o.Meta.Settings.Limits, &config.Limits); err != nil {
		return s, b, err
	}
	if s.evals, err = eval.Reload(root, o.Places, config.Limits); err == nil && o.Places == nil {
		var ids []string
		for _, e := range o.Meta.Evals {
			ids = append(ids, e.ID)
		}
		s.evals, err = eval.BuiltIn(nil, ids, config.Limits)
	}
	if err != nil {
		return s, b, err
	}
	s.paths, b.grants = o.Meta.Settings.Paths, o.Grants
	if !slices.Contains([]world.Grants{"", world.OpenGrants, world.ClosedGrants}, b.grants) {
		return s, b, fmt.Errorf("grants are open or closed, not %q", b.grants)
	}
	if b.project, err = o.Project.read(root); err != nil {
		return s, b, err
	}
	if applyTokenHook(config, b.project); b.project != nil && b.project.Hash() != o.Project.Hash {
		return s, b, fmt.Errorf("the project %s is not what it was when the run was planned", o.Project.Name)
	}
	planned := map[string]store.Eval{}
	for _, e := range o.Meta.Evals {
		planned[e.ID] = e
	}
	for _, e := range s.evals {
		applyTokenHook(config, e.Project)
		if was := planned[e.ID]; was.Hash != e.Hash() || was.Start != run.StartHash(e) || b.project == nil && e.InRunsProject() {
			return s, b, fmt.Errorf("the eval %s is not what it was when the run was planned", e.ID)
		}
	}
	return s, b, nil
}

// folders are where the evals lie on the coordinator's disk.
func (o *order) folders() (dirs []string) {
	for _, p := range o.Places {
		dir := "/" + p.Path
		if !p.Folder {
			dir = path.Dir(dir)
		}
		dirs = append(dirs, dir)
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

func (p *orderedProject) read(root fs.FS) (*project.Project, error) {
	if p == nil {
		return nil, nil
	} else if p.Path != "" {
		return project.Read(root, p.Path, p.Name)
	}
	for name := range evals.Projects {
		if eval.BuiltInTitle(name) == p.Name {
			return eval.BuiltInProject(name)
		}
	}
	return nil, fmt.Errorf("there is no built-in project %s", p.Name)
}

// holder names a part of the order that has the secret in it, or is empty. To mask it would change the eval.
func (o *order) holder(secret string) string {
	const shortest = 9 // a shorter password is also an ordinary word
	if len(secret) < shortest {
		return ""
	}
	texts := map[string][]byte{}
	for name, f := range o.Files {
		texts["/"+name] = f.Data
	}
	for url, version := range o.Pages {
		texts["the page "+url] = []byte(version.Text)
	}
	for _, x := range o.Experiments {
		texts["the system prompt of "+x.Name] = []byte(x.System)
		for i, skill := range x.Skills {
			for name, f := range skill {
				texts[fmt.Sprintf("%s, in skill %d of %s,", name, i+1, x.Name)] = f.Data
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		if bytes.Contains(texts[name], []byte(secret)) {
			return name
		}
	}
	return ""
}
