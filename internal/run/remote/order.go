package remote

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"pgtrial/evals"
	"pgtrial/internal/agent/model"
	"pgtrial/internal/base/usage"
	"pgtrial/internal/eval"
	"pgtrial/internal/eval/page"
	"pgtrial/internal/plain/tenancy"
	"pgtrial/internal/platform"
	"pgtrial/internal/record"
	"pgtrial/internal/run"
	"pgtrial/internal/run/machine"
	"pgtrial/internal/run/remote/bundle"
	"pgtrial/internal/run/store"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
	"pgtrial/internal/world/workspace"
)

// order is a run as it goes through a queue. Anyone who can write there can forge one, so it has
// no field for a key, a server, a program or a place on the worker's disk.
type order struct {
	Meta   *record.Meta // as planned, with no world and no secret
	Files  bundle.Files // those that the evals and projects are read from
	Places []eval.Place // nil for the built-in evals

	Project   *orderedProject // nil if every eval has its own
	Grants    world.Grants
	KeepGoing bool `json:",omitempty"`
	TokenHook *bool
	Prices    model.Prices
	Limits    eval.Limits

	Experiments []orderedExperiment
	Judge       machine.Setting
	Pages       map[string]page.Version // the live ones, by URL
}

type orderedProject struct {
	Name, Path string // Path is empty for a built-in one
	Hash       string
	Root       string          `json:",omitempty"` // see project.Project
	Plain      *tenancy.Stated `json:",omitempty"`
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

func guarded(x *eval.Experiment) bool { return x.Own() || len(x.Servers)+len(x.Hosts)+len(x.Tools) > 0 }

// pack makes the order for a plan whose live pages have been fetched.
func pack(p *run.Plan, planned record.Meta) (o *order, err error) {
	config := p.Machine.Config
	o = &order{
		Files: bundle.Files{}, Grants: p.Database.Grants, TokenHook: config.TokenHook, Prices: config.Prices,
		Limits: config.Limits, Judge: p.Judge, Pages: p.Pages, KeepGoing: p.Spec.KeepGoing,
	}
	planned.Settings.Flags = nil
	if o.Meta, err = store.Cleaned(p.Machine.Secrets, &planned); err != nil {
		return nil, err
	}
	for i := 0; i < len(p.Evals) && len(p.Spec.Paths) > 0; i++ {
		place, err := eval.PlaceOf(p.Evals[i])
		if o.Places = append(o.Places, place); err != nil {
			return nil, err
		}
	}
	if used := p.Database.Project; used != nil {
		if o.Project = (&orderedProject{Name: used.Name, Hash: used.Hash(), Root: used.Root, Plain: used.Plain}); !eval.IsBuiltIn(used) {
			abs, err := filepath.Abs(cmp.Or(used.Root, used.Name))
			if o.Project.Path = path.Join(".", abs); err != nil {
				return nil, err
			}
		}
	}
	for i, given := range p.Chosen {
		x := orderedExperiment{
			Guarded: guarded(given), Name: o.Meta.Experiments[i].Name,
			Effort: given.Effort, System: given.System, Page: p.Experiments[i].Page, Judge: given.Judge,
		}
		if !x.Guarded {
			x.Agent, x.Model = given.Agent, given.Model
		}
		for _, s := range p.Experiments[i].Skills {
			kept := &bundle.Recorder{From: s.Files, Files: bundle.Files{}}
			if _, err := workspace.Load(kept, int64(config.Limits.SuiteBytes)); err != nil {
				return nil, err
			}
			x.Skills = append(x.Skills, kept.Files)
		}
		o.Experiments = append(o.Experiments, x)
	}
	// Reading the files as a worker will, through a recorder, finds all that the worker needs.
	if _, err := o.read(&bundle.Recorder{From: os.DirFS("/"), Files: o.Files}); err != nil {
		return nil, usage.Errorf("--queue: the evals cannot be sent: %w", err)
	}
	o.withholdSecrets()
	return o, nil
}

// read loads the evals and the project from root, and sees that they are those that were planned.
func (o *order) read(root fs.FS) (in run.Inputs, err error) {
	config := eval.Config{Limits: o.Limits, TokenHook: o.TokenHook}
	in.Judge, in.Pages, in.Folders, in.Database.Grants = o.Judge, o.Pages, o.folders(), o.Grants
	in.Database.KeepGoing = o.KeepGoing
	planned, ids := map[string]record.Eval{}, []string{}
	for _, e := range o.Meta.Evals {
		planned[e.ID], ids = e, append(ids, e.ID)
	}
	if in.Evals, err = eval.Reload(root, o.Places, config.Limits); err == nil && o.Places == nil {
		in.Evals, err = eval.BuiltIn(nil, ids, config.Limits)
	}
	if err != nil {
		return in, err
	}
	if !slices.Contains([]world.Grants{"", world.OpenGrants, world.ClosedGrants}, o.Grants) {
		return in, fmt.Errorf("grants are open or closed, not %q", o.Grants)
	}
	used, err := o.Project.read(root)
	if in.Database.Project = used; err != nil {
		return in, err
	}
	if config.ApplyTokenHook(used); used != nil && used.Hash() != o.Project.Hash {
		return in, fmt.Errorf("the project %s is not what it was when the run was planned", o.Project.Name)
	}
	for _, e := range in.Evals {
		config.ApplyTokenHook(e.NamedProject())
		if was := planned[e.ID]; was.Hash != e.Hash() || was.Start != e.StartHash() || used == nil && e.InRunsProject() {
			return in, fmt.Errorf("the eval %s is not what it was when the run was planned", e.ID)
		}
	}
	return in, nil
}

// folders are where the evals lie on the coordinator's disk. A worker from the same image has them there too.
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
	switch {
	case p == nil:
		return nil, nil
	case p.Root != "":
		return platform.Find(root, p.Path, p.Root, p.Plain)
	case p.Path != "":
		return project.Read(root, p.Path, p.Name)
	}
	for name := range evals.Projects {
		if eval.BuiltInTitle(name) == p.Name {
			return eval.BuiltInProject(name)
		}
	}
	return nil, fmt.Errorf("there is no built-in project %s", p.Name)
}

// holder names a part of the order that has the secret in it, or is empty. Masking the secret would change the eval.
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
