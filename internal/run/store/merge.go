package store

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"pgtrial/internal/record"
)

// Merge makes one run of several, and does not change them. Shards are first joined into one run.
// Trials of the same eval and experiment become further repeats. Evals or experiments that share
// only a name are never pooled: the later one is named NAME@2, with a notice.
func Merge(runs []*Stored) (*Stored, error) {
	runs, err := joinShards(runs)
	if err != nil {
		return nil, err
	}
	if len(runs) == 1 {
		return runs[0], nil
	}
	first := runs[0].Meta
	m := &Stored{
		Meta: &record.Meta{
			Format: Format, ToolVersion: first.ToolVersion, WorldInfo: first.WorldInfo, Started: first.Started,
			Settings: record.Settings{Repeat: 1},
		},
		parts: runs, partOf: map[*record.Trial]*Stored{},
	}
	evals, experiments, repeats := versions{}, versions{}, map[record.Key]int{}
	for i, run := range runs {
		twin := slices.IndexFunc(runs[:i], func(earlier *Stored) bool { return earlier.Meta.Started.Equal(run.Meta.Started) })
		if twin >= 0 {
			return nil, fmt.Errorf("%s and %s are copies of one run, whose trials would count twice", runs[twin].Dir, run.Dir)
		}
		m.Notices, m.Earlier = append(m.Notices, run.Notices...), append(m.Earlier, run.Earlier...)

		evalNames, experimentNames := map[string]string{}, map[string]string{}
		for _, e := range run.Meta.Evals {
			name, isNew := evals.name(e.ID, nil, e.Hash, e.Start, run.Meta.HashFor(e), run.Meta.Grants, run.Meta.Attached)
			if evalNames[e.ID] = name; isNew {
				m.Meta.Evals = append(m.Meta.Evals, record.Eval{ID: name, Hash: e.Hash, Start: e.Start, Project: e.Project})
				m.noteApart(run, e.ID, name, "its content or its project differs")
			}
		}
		for _, x := range run.Meta.Experiments {
			name, isNew := experiments.name(x.Name, optionalFacts(run, x), x)
			if experimentNames[x.Name] = name; isNew {
				m.noteApart(run, x.Name, name, "its settings or pages differ, or it scores the same work again")
				x.Name = name
				m.Meta.Experiments = append(m.Meta.Experiments, x)
			}
		}

		most := map[record.Key]int{}
		for _, t := range run.Trials {
			merged := *t
			merged.Eval, merged.Experiment = evalNames[t.Eval], experimentNames[t.Experiment]
			cell := record.Key{Eval: merged.Eval, Experiment: merged.Experiment}
			merged.Repeat += repeats[cell]
			most[cell] = max(most[cell], merged.Repeat)
			m.Trials, m.partOf[&merged] = append(m.Trials, &merged), run.RunOf(t)
		}
		for cell, n := range most {
			repeats[cell], m.Meta.Settings.Repeat = n, max(m.Meta.Settings.Repeat, n)
		}
	}
	return m, nil
}

func (s *Stored) noteApart(run *Stored, was, name, why string) {
	if name != was {
		s.Notices = append(s.Notices, fmt.Sprintf("%s of %s is shown as %s, because %s", was, run.Name(), name, why))
	}
}

// optionalFacts are the facts about an experiment that one run may have and another lack: each limit,
// the page that each eval was given, and which run scored the agents' work.
func optionalFacts(run *Stored, x record.Experiment) map[string]string {
	worked := run.Meta.Started
	if run.Meta.Rescored != nil {
		worked = run.Meta.Rescored.Started
	}
	known := map[string]string{"work " + worked.Format(time.RFC3339Nano): run.Dir}
	for name, value := range flat(run.Meta.Settings.Limits) {
		known["limit "+name] = value
	}
	for _, t := range run.Trials {
		if t.Experiment == x.Name && t.Page != nil {
			known["page "+t.Eval] = t.Page.Version + t.Page.SHA256
		}
	}
	return known
}

// versions holds, for each name, the different things that have gone by it.
type versions map[string][]version

type version struct {
	identity string
	facts    map[string]string
}

// name returns what to call an eval or an experiment in the merged run. It keeps the name of an earlier one
// if the two have the same identity, and agree on every fact that both have.
func (v versions) name(name string, facts map[string]string, identity ...any) (merged string, isNew bool) {
	raw, _ := json.Marshal(identity) // all of it was decoded from JSON
	i := slices.IndexFunc(v[name], func(earlier version) bool {
		for key, value := range facts {
			if known, ok := earlier.facts[key]; ok && known != value {
				return false
			}
		}
		return earlier.identity == string(raw)
	})
	if isNew = i < 0; isNew {
		i, v[name] = len(v[name]), append(v[name], version{string(raw), map[string]string{}})
	}
	maps.Copy(v[name][i].facts, facts)
	if i > 0 {
		name = fmt.Sprintf("%s@%d", name, i+1)
	}
	return name, isNew
}
