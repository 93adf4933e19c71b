package replay

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/report/results"
	"pgtrial/internal/run/store"
)

// Prefix starts the spec of an agent that is a stored run: replay:RUN, or replay:RUN:EXPERIMENT.
const Prefix = "replay:"

// Source is an experiment of a stored run, which a new run replays or scores again.
type Source struct {
	Run     *store.Stored
	Was     record.Experiment
	Name    string // in the new run
	Rescore bool
}

// OpenRescore opens each experiment of a run, to be scored again.
func OpenRescore(runs store.Reader, name string) (sources []Source, err error) {
	run, err := runs.Open(name)
	if err != nil {
		return nil, err
	}
	for _, x := range run.Meta.Experiments {
		sources = append(sources, Source{run, x, x.Name, true})
	}
	return sources, nil
}

// Open opens the experiments that an agent's spec names. exact is the spec with the run's own folder in it,
// which means the same after newer runs have been stored.
func Open(runs store.Reader, spec string) (sources []Source, exact string, err error) {
	spec = strings.TrimPrefix(spec, Prefix)
	name, experiment := store.SplitName(spec)
	run, err := runs.Open(cmp.Or(name, spec))
	if err != nil {
		return nil, "", err
	}
	chosen, err := results.Select(run, experiment)
	for _, x := range chosen.Experiments {
		sources = append(sources, Source{run, x, Prefix + x.Name, false})
	}
	return sources, strings.TrimSuffix(Prefix+run.Dir+":"+experiment, ":"), err
}

func (s Source) evals() map[string]record.Eval {
	evals := map[string]record.Eval{}
	for _, e := range s.Run.Meta.Evals {
		evals[e.ID] = e
	}
	return evals
}

// Keep removes from evals those that s did not record.
func (s Source) Keep(evals []*eval.Eval) []*eval.Eval {
	recorded := s.evals()
	return slices.DeleteFunc(evals, func(e *eval.Eval) bool { return recorded[e.ID].ID == "" })
}

// Recording reads the source's trials as they are asked for. Their stored grades stand, unless there is a new judge.
func (s Source) Recording(newJudge bool) *Recording {
	evals, trials := s.evals(), s.Run.ByKey()
	r := &Recording{Rescore: s.Rescore, Find: func(e *eval.Eval, repeat int) (*Past, error) {
		t := trials[record.Key{Eval: e.ID, Experiment: s.Was.Name, Repeat: repeat}]
		if t == nil {
			return nil, errors.New("the recorded run did not finish this trial")
		}
		ev, err := s.Run.Evidence(t)
		unchanged, sameStart := evals[e.ID].Hash == e.Hash(), evals[e.ID].Start == e.StartHash()
		return &Past{Trial: t, Evidence: ev, Unchanged: unchanged, SameStart: sameStart, Replayed: s.Was.Replays != ""}, err
	}}
	if !newJudge {
		r.Judge = s.Was.Judge
	}
	return r
}

// Describe returns the source's entry in the new run's run.json, given the page and the judge that it has there.
func (s Source) Describe(page, judge string) record.Experiment {
	d := s.Was
	if !s.Rescore {
		d = record.Experiment{Name: s.Name, Scripted: true, Page: page, Replays: s.Was.Name, Recorded: s.Run.Name()}
	}
	d.Judge = judge
	return d
}

// Origin returns the run in which the agents worked. It refuses a rescore, described by now, in another database than theirs.
func (s Source) Origin(now *record.Meta) (*record.Origin, error) {
	// Evals that bring their own project give the run no hash, and are checked one by one.
	if found := store.ProjectDifferences(s.Run.Meta, now); found != nil && (now.ProjectHash != "" || now.Attached) {
		return nil, fmt.Errorf("%s cannot be scored again here: %s\n--project or --attach names the database as it was. "+
			"To try the recorded calls on this one: pgtrial run --agent replay:%[1]s", s.Run.Dir, found[0])
	}
	first := cmp.Or(s.Run.Meta.Rescored, &record.Origin{Started: s.Run.Meta.Started})
	return &record.Origin{Run: s.Run.Dir, Started: first.Started}, nil
}
