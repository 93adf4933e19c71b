package run

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"pgtrial/evals"
	"pgtrial/internal/agent/attacker"
	"pgtrial/internal/agent/model"
	"pgtrial/internal/base/textfile"
	"pgtrial/internal/base/usage"
	"pgtrial/internal/base/version"
	"pgtrial/internal/eval"
	"pgtrial/internal/eval/page"
	"pgtrial/internal/record"
	"pgtrial/internal/report/results"
	"pgtrial/internal/run/machine"
	"pgtrial/internal/run/replay"
	"pgtrial/internal/run/store"
	"pgtrial/internal/world"
)

// Inputs are what a Spec's names stand for. NewPlan reads them from the disk, and a worker gets them from the queue.
type Inputs struct {
	Evals    []*eval.Eval
	Database machine.Database        // its Project is nil if every eval has its own, or with --attach
	Chosen   []*eval.Experiment      // replays are not among them
	Judge    machine.Setting         // empty unless the user named one for the whole run
	Budget   *model.Budget           // nil for no cap
	Pages    map[string]page.Version // the live docs pages, by URL, once they have been fetched
	// Folders are further places that hold checks and solutions, and are hidden from agents.
	Folders []string
	// OwnProject is set if an eval with scoreProject is to score the user's project, which a worker does not have.
	OwnProject bool
}

// Plan is a Spec that has been read and checked. Nothing is started until Start or Execute. The caller closes it.
type Plan struct {
	Spec Spec
	Inputs
	Machine     *machine.Machine
	Experiments []*Experiment // the replays first, and then one for each of Chosen
	Trials      []Planned     // those that are still to run
	Resumed     *store.Stored // nil for a new run

	// Start sets these.
	Runner *Runner
	Info   record.WorldInfo

	requested bool // see eval.Selected
	major     int  // the version of PostgreSQL to prefer to the evals' own, or 0
	sources   []replay.Source
	attacker  *attacker.Attacker
	gates     results.Gates
	folder    *store.Run
	worlds    []*world.World
}

// NewPlan plans a run, a resumed run or a rescore. It finds every mistake that can be found with nothing started.
// m has been configured with the spec's flags.
func NewPlan(ctx context.Context, m *machine.Machine, spec Spec) (*Plan, error) {
	p := newPlan(m, spec)
	for _, step := range []func() error{
		p.takeUp,
		p.Spec.check,
		p.openSources,
		func() error { return p.loadEvals(evals.DefaultSuite) },
		p.keepRecorded,
		p.choose,
		func() error { return p.makeExperiments(ctx) },
		p.makeAttacker,
		p.listTrials,
		p.readDatabase,
	} {
		if err := step(); err != nil {
			p.Close()
			return nil, err
		}
	}
	p.noteQueue()
	return p, nil
}

// PlanEvals reads the spec's evals and its judge, for a caller that brings its own agents. With no choice of evals, it takes all.
func PlanEvals(m *machine.Machine, spec Spec) (p *Plan, judge *model.Model, err error) {
	p = newPlan(m, spec)
	if err = p.loadEvals(eval.AllSuites); err == nil {
		judge, err = loneJudge(m, machine.Setting{Value: spec.Judge, From: "--judge"})
	}
	if err == nil {
		err = p.readDatabase()
	}
	return p, judge, err
}

// PlanFrom makes the experiments of inputs that were read elsewhere. The plan lists no trials: the caller is told which to run.
func PlanFrom(ctx context.Context, m *machine.Machine, spec Spec, inputs Inputs) (*Plan, error) {
	p := newPlan(m, spec)
	p.Inputs = inputs
	return p, p.makeExperiments(ctx)
}

func newPlan(m *machine.Machine, spec Spec) *Plan {
	given := map[string]bool{} // a copy, since planning adds to it
	maps.Copy(given, spec.Given)
	spec.Given, spec.Agents = given, slices.Clone(spec.Agents)
	return &Plan{Spec: spec, Machine: m}
}

// Close stops the plan's apps and worlds, and unlocks the run's folder.
func (p *Plan) Close() {
	if p.folder != nil {
		_ = p.folder.Close() // each trial was synced as it was added
	}
	for _, x := range p.Experiments {
		if x.App != nil {
			x.App.Close()
		}
	}
	for _, w := range p.worlds {
		_ = w.Close() // the watchdog removes what is left
	}
}

func (p *Plan) loadEvals(usualSuite string) error {
	s := &p.Spec
	got, err := s.Load(p.Machine.Config, usualSuite)
	if err != nil {
		return usage.Mark(err)
	}
	p.Evals, s.Paths, p.requested, p.OwnProject = got.Evals, got.Paths, got.Requested, true
	// The built-in tasks would fail in the project of pgtrial.yaml. As a flag, the choice is kept for a resume.
	if got.Library && p.Machine.Config.Project != "" && !s.Given["project"] && !s.Given["attach"] && p.usesProject() {
		s.Project, s.Given["project"] = machine.ExampleProject, true
	}
	return nil
}

// usesProject reports whether some eval has no project of its own, and so runs in the run's.
func (p *Plan) usesProject() bool { return slices.ContainsFunc(p.Evals, (*eval.Eval).InRunsProject) }

// listTrials keeps those that fall to this shard and that a resumed run still lacks, and opens the gates.
func (p *Plan) listTrials() (err error) {
	s, meta := p.Spec, p.Meta()
	p.Trials = Trials(p.Evals, p.Experiments, s.Repeat)
	for i := range p.Trials {
		p.Trials[i].attacker = p.attacker
	}
	if err := p.checkPages(); err != nil {
		return err
	}
	p.noteUnknownSkills()
	if s.Shard != nil {
		if s.Shard.Count > len(p.Trials) {
			return usage.Errorf("--shard %s: there are only %d trials to share out", s.Shard, len(p.Trials))
		}
		ours := meta.Plans()
		p.Trials = slices.DeleteFunc(p.Trials, func(t Planned) bool {
			return !ours(record.Key{Eval: t.Eval.ID, Experiment: t.Experiment.Name, Repeat: t.Repeat})
		})
	}
	if p.gates, err = s.Gates.open(p.Machine, meta, p.Resumed); err != nil || p.Resumed == nil {
		return err
	}
	if err = p.CheckResume(meta); err == nil {
		p.dropFinished()
	}
	return err
}

// checkPages sees that each eval has the version of its docs page that is asked for.
func (p *Plan) checkPages() error {
	paged := false
	for _, t := range p.Trials[:len(p.Trials)/p.Spec.Repeat] {
		version, err := t.Page()
		if paged = paged || version != nil; err != nil {
			return usage.Mark(err)
		}
	}
	if !paged && p.Spec.Page != "" && p.Spec.Page != page.None {
		return usage.Errorf("--page: none of these evals has a docs page")
	}
	return nil
}

// noteUnknownSkills names each skill that an eval allows and no experiment has. That is no mistake, since a shared
// eval can name other people's skills. But with a mistyped name, an experiment would run without its skill.
func (p *Plan) noteUnknownSkills() {
	known := map[string]bool{}
	for _, x := range p.Experiments {
		for _, s := range x.Skills {
			known[s.Name] = true
		}
	}
	for _, e := range p.Evals {
		if len(known) == 0 || e.Skills == nil {
			continue
		}
		for _, name := range *e.Skills {
			if !known[name] {
				p.Machine.Say("note: %s allows the skill %q, which no experiment has. They have: %s.",
					e.ID, name, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
			}
		}
	}
}

// noteQueue tells of what a queue, or the lack of one, makes useless.
func (p *Plan) noteQueue() {
	if was := p.Resumed; p.Spec.Queue == "" && was != nil && was.Meta.Queue != "" && was.Meta.Finished == nil {
		p.Machine.Say("Note: this run was on a queue. Without --queue, trials whose results wait there are run again.")
	}
	for _, name := range []string{"jobs", "postgres", "sandbox", "fresh"} {
		if p.Spec.Queue != "" && p.Spec.Given[name] {
			p.Machine.Say("Note: --%s does nothing with --queue. Each worker has its own.", name)
		}
	}
}

// readDatabase reads the run's project, if any eval runs in it.
func (p *Plan) readDatabase() (err error) {
	s, m := &p.Spec, p.Machine
	if s.Rescore != "" && !p.usesProject() {
		s.Project = "" // it was the recorded run's, for tasks that are left out
	}
	for _, e := range p.Evals {
		switch {
		case !s.Attach:
		case e.Writes && !e.Folder:
			return usage.Errorf("--attach never writes, so it cannot go with the task %s, which has writes: true", e.ID)
		case e.Folder:
			return usage.Errorf("--attach never writes, so it cannot go with the eval folder %s", e.ID)
		case e.Project != nil:
			return usage.Errorf("--attach cannot go with the task %s, which names its own project at %s:%d",
				e.ID, e.File, e.Lines.Of("project"))
		case e.Seed != nil:
			return usage.Errorf("--attach never writes, so it cannot go with the tasks of %s, which need the rows of %s",
				e.File, e.Seed.Shown)
		}
	}
	switch err = p.checkProjectFlag(); {
	case err != nil:
	case !p.usesProject():
		p.Database.Grants, err = m.Grants(s.Flags)
	case !p.requested && !s.Attach && m.ProjectDir(s.Flags).Value == "" && textfile.Exists("supabase"):
		// A pass in the built-in project would be taken for one in the user's.
		err = usage.Errorf("no project was named, and there is a supabase folder here; --project . names it, "+
			"and --project %s the built-in one", machine.ExampleProject)
	default:
		p.Database, err = m.Database(s.Flags)
	}
	return err
}

// checkProjectFlag keeps a pass in a task's own project from being taken for one in that of --project.
func (p *Plan) checkProjectFlag() error {
	named := slices.DeleteFunc(slices.Clone(p.Evals), func(e *eval.Eval) bool { return e.NamedProject() == nil })
	if p.Spec.Project == "" || len(named) == 0 {
		return nil
	}
	given, err := p.Machine.Database(p.Spec.Flags)
	if err != nil {
		return err
	}
	hash := given.Project.Hash()
	others := slices.DeleteFunc(slices.Clone(named), func(e *eval.Eval) bool { return e.Project.Hash() == hash })
	if len(others) == 0 {
		return nil
	}
	first := fmt.Sprintf("%s:%d", others[0].File, others[0].Lines.Of("project"))
	if len(others) == len(named) && !p.usesProject() {
		return usage.Errorf("--project is for tasks that name no project, and each of these names another, as at %s", first)
	}
	p.Machine.Say("note: --project does not apply to %d of the tasks, which name another, as at %s.", len(others), first)
	return nil
}

// Meta describes the run for run.json. Until Start, it says nothing of the database.
func (p *Plan) Meta() *record.Meta {
	s := &p.Spec
	meta := &record.Meta{
		ToolVersion: version.String(), WorldInfo: p.Info, Started: time.Now().UTC(), Shard: s.Shard,
		Settings: record.Settings{
			Paths: s.Paths, Repeat: s.Repeat, Jobs: s.Jobs, MaxCostUSD: s.MaxCostUSD,
			Limits: p.Machine.Config.Limits.JSON(), Flags: s.storedFlags(),
		},
	}
	for _, e := range p.Evals {
		stored := record.Eval{ID: e.ID, Hash: e.Hash(), Start: e.StartHash()}
		if e.NamedProject() != nil {
			stored.Project = e.Project.Name
		}
		meta.Evals = append(meta.Evals, stored)
	}
	for i, x := range p.Experiments {
		d := x.describe()
		if x.Recording != nil {
			d = p.sources[i].Describe(x.Page, cmp.Or(d.Judge, x.Recording.Judge))
		}
		meta.Experiments = append(meta.Experiments, d)
	}
	if was := p.Resumed; was != nil {
		if meta.Started, meta.Queue = was.Meta.Started, was.Meta.Queue; s.Queue != "" {
			TakeVersions(meta, was.Meta)
		}
	}
	return meta
}

// TakeVersions copies the versions of the agent programs, which only a machine that has those programs can know.
func TakeVersions(to, from *record.Meta) {
	for i := range min(len(to.Experiments), len(from.Experiments)) {
		to.Experiments[i].Version = from.Experiments[i].Version
	}
}

func (x *Experiment) describe() record.Experiment {
	d := record.Experiment{
		Name: x.Name, Model: x.Model, Scripted: x.Scripted, Effort: x.Effort, Page: x.Page,
		Skills: strings.Trim(fmt.Sprint(x.Skills), "[]"), Version: x.Version, SettingsHash: x.Settings,
	}
	if x.Supabase != nil {
		d.Tools = x.Supabase.String()
	}
	if x.Spec != x.Name {
		d.Agent = x.Spec
	}
	if x.System != "" {
		d.SystemHash = fmt.Sprintf("%x", sha256.Sum256([]byte(x.System)))
	}
	if x.Judge != nil {
		d.Judge = x.Judge.Name
	}
	return d
}
