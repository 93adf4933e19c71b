package results

import (
	"slices"

	"pgtrial/internal/record"
	"pgtrial/internal/run/store"
)

// Latest makes one baseline for the planned run from several runs, which are newest first and need
// only their Dir and Meta. For each experiment and eval it takes the trials of the newest run that
// measured that eval with the content that it has now, so a partial run hides no earlier result.
//
// A failure in a run that its own gate rejected is never taken: the command that found a regression
// would pass on its second try. open reads a run's trials, and is called only for one that may add some.
func Latest(
	folder string, runs []*store.Stored, planned *record.Meta, open func(*store.Stored) (*store.Stored, error),
) (*store.Stored, error) {
	meta := *runs[0].Meta
	meta.Evals, meta.Experiments, meta.Shard = nil, counterparts(runs, planned), nil
	latest := &store.Stored{Dir: folder, Meta: &meta}

	wanted, place := map[string]string{}, map[string]int{}
	for _, e := range planned.Evals {
		wanted[e.ID] = e.Hash
	}
	list := func(e record.Eval) {
		if i, listed := place[e.ID]; !listed {
			place[e.ID], meta.Evals = len(meta.Evals), append(meta.Evals, e)
		} else if e.Hash == wanted[e.ID] && meta.Evals[i].Hash != e.Hash {
			meta.Evals[i] = e
		}
	}
	filled, sources := map[record.Key]bool{}, []string{}
	for _, run := range runs {
		var columns []Column
		for j, e := range run.Meta.Evals {
			if !run.Meta.Rejected() {
				list(e) // even if it was not measured, or had other content, so that the gate can say which
			}
			for i, x := range run.Meta.Experiments {
				key := record.Key{Eval: e.ID, Experiment: x.Name}
				if e.Hash != wanted[e.ID] || filled[key] || indexOf(meta.Experiments, x.Name) < 0 {
					continue
				}
				if columns == nil {
					opened, err := open(run)
					if err != nil {
						return nil, err
					}
					columns = Grid(run.Meta, opened.Trials)
				}
				cell := columns[i].Cells[j]
				if counts := cell.Counts(); counts.Measured() > 0 && (counts.Failed == 0 || !run.Meta.Rejected()) {
					list(e)
					filled[key], latest.Trials, sources = true, append(latest.Trials, cell...), append(sources, run.Dir)
				}
			}
		}
	}
	if sources = slices.Compact(sources); len(sources) == 1 {
		latest.Dir = sources[0]
	}
	return latest, nil
}

// counterparts returns the experiments of runs that match a planned one by name, each from its newest run.
// If none does, it returns the newest run's, because Counterpart can still pair a lone experiment with a lone one.
func counterparts(runs []*store.Stored, planned *record.Meta) (found []record.Experiment) {
	for _, run := range runs {
		for _, x := range run.Meta.Experiments {
			named := slices.ContainsFunc(planned.Experiments, func(p record.Experiment) bool {
				return p.Name == x.Name || p.Replays == x.Name
			})
			if named && indexOf(found, x.Name) < 0 {
				found = append(found, x)
			}
		}
	}
	if found == nil {
		return runs[0].Meta.Experiments
	}
	return found
}

func indexOf(experiments []record.Experiment, name string) int {
	return slices.IndexFunc(experiments, func(x record.Experiment) bool { return x.Name == name })
}
