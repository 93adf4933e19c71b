package run

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"pgtrial/internal/base/usage"
	"pgtrial/internal/eval"
	"pgtrial/internal/eval/page"
	"pgtrial/internal/record"
	"pgtrial/internal/report/results"
	"pgtrial/internal/run/replay"
	"pgtrial/internal/run/store"
)

const replayPrefix = "replay:"

func isReplay(agent string) bool { return strings.HasPrefix(agent, replayPrefix) }

// recording is an experiment of a stored run, which takes the place of an agent.
type recording struct {
	run  *store.Stored
	was  record.Experiment
	name string // in the new run
}

// openRecordings opens the run to rescore, or those that --agent names to replay, and completes the spec from the first.
func (p *RunPlan) openRecordings() error {
	s, runs := &p.Spec, store.Reader(p.Machine.Say)
	flags := map[string][]string{}
	if s.Rescore != "" {
		run, err := runs.Open(s.Rescore)
		if err != nil {
			return usage.Mark(err)
		}
		for _, x := range run.Meta.Experiments {
			p.recordings = append(p.recordings, recording{run, x, x.Name})
		}
		// The project must be the one that the agents worked in. A run may come from anyone,
		// so it is not left to name a program to start or a database to attach.
		for _, name := range []string{"project", "grants", "limit"} {
			flags[name] = run.Meta.Settings.Flags[name]
		}
	}
	for i, agent := range s.Agents {
		spec, found := strings.CutPrefix(agent, replayPrefix)
		if !found {
			continue
		}
		name, experiment := store.SplitName(spec)
		var chosen results.Selection
		run, err := runs.Open(cmp.Or(name, spec))
		if err == nil {
			chosen, err = results.Select(run, experiment)
		}
		if err != nil {
			return usage.Errorf("--agent %s: %w", agent, err)
		}
		// The flag is stored with the run's own folder, since by the time of a resume the newest run is another.
		s.Agents[i] = strings.TrimSuffix(replayPrefix+run.Dir+":"+experiment, ":")
		for _, x := range chosen.Experiments {
			p.recordings = append(p.recordings, recording{run, x, replayPrefix + x.Name})
		}
	}
	if len(p.recordings) == 0 {
		return nil
	}

	first := p.recordings[0].run.Meta
	if !s.Given["repeat"] {
		s.Repeat = first.Settings.Repeat
	}
	for i, r := range p.recordings {
		if recorded := r.run.Meta.Settings.Repeat; s.Repeat > recorded {
			return usage.Errorf("--repeat %d is more than the %d that %s recorded", s.Repeat, recorded, r.run.Dir)
		}
		if slices.ContainsFunc(p.recordings[:i], func(other recording) bool { return other.name == r.name }) {
			return usage.Errorf("--agent: two of the replays are of an experiment named %s; replay them in separate runs", r.was.Name)
		}
	}
	if len(s.Suites)+len(s.Only) == 0 {
		s.Suites = []string{eval.AllSuites}
	}
	return p.repeat(first, flags)
}

// keepRecorded leaves out the evals that a recording lacks.
func (p *RunPlan) keepRecorded() error {
	for _, r := range p.recordings {
		recorded := r.evals()
		if p.Evals = slices.DeleteFunc(p.Evals, func(e *eval.Eval) bool { return recorded[e.ID].ID == "" }); len(p.Evals) == 0 {
			return usage.Errorf("%s recorded none of these evals", r.run.Dir)
		}
		if left := len(recorded) - len(p.Evals); left > 0 {
			p.Machine.Say("note: of the %d evals that %s recorded for %s, %d are left out.", len(recorded), r.run.Name(), r.was.Name, left)
		}
	}
	return nil
}

func (r recording) evals() map[string]record.Eval {
	evals := map[string]record.Eval{}
	for _, e := range r.run.Meta.Evals {
		evals[e.ID] = e
	}
	return evals
}

// experiment makes a recording ready to run, but for its judge.
func (r recording) experiment(s Spec) *Experiment {
	evals, trials, rescore := r.evals(), byKey(r.run.Trials), s.Rescore != ""
	find := func(e *eval.Eval, repeat int) (*replay.Past, error) {
		t := trials[record.Key{Eval: e.ID, Experiment: r.was.Name, Repeat: repeat}]
		if t == nil {
			return nil, errors.New("the recorded run did not finish this trial")
		}
		ev, err := r.run.Evidence(t)
		was := evals[e.ID]
		return &replay.Past{Trial: t, Evidence: ev, Unchanged: was.Hash == e.Hash(), SameStart: was.Start == e.StartHash(), Replayed: r.was.Replays != ""}, err
	}
	x := &Experiment{Name: r.name, Scripted: true, Page: cmp.Or(s.Page, r.was.Page), Recording: &replay.Recording{Rescore: rescore, Find: find}}
	if s.Judge == "" {
		x.Recording.Judge = r.was.Judge
	}
	if rescore {
		x.Scripted, x.Page = r.was.Scripted, page.None // each trial keeps the page that it had
	}
	return x
}

// describe is the entry in run.json of the recording's experiment.
func (r recording) describe(x *Experiment) record.Experiment {
	d := r.was
	if !x.Recording.Rescore {
		d = record.Experiment{Name: x.Name, Scripted: true, Page: x.Page, Replays: r.was.Name, Recorded: r.run.Name()}
	}
	if d.Judge = x.Recording.Judge; x.Judge != nil {
		d.Judge = x.Judge.Name
	}
	return d
}

// checkRescore sees that the project is the one that the agents worked in, and records in now where they did.
func (r recording) checkRescore(now *record.Meta) error {
	// Evals that bring their own project give the run no hash, and are checked one by one.
	if found := store.ProjectDifferences(r.run.Meta, now); found != nil && (now.ProjectHash != "" || now.Attached) {
		return usage.Errorf("%s cannot be scored again here: %s\n--project or --attach names the database as it was. "+
			"To try the recorded calls on this one: pgtrial run --agent replay:%[1]s", r.run.Dir, found[0])
	}
	now.Rescored = &record.Origin{Run: r.run.Dir, Started: r.run.Meta.Started}
	if earlier := r.run.Meta.Rescored; earlier != nil {
		now.Rescored.Started = earlier.Started
	}
	return nil
}
