package results

import (
	"fmt"

	"pgtrial/internal/base/suggest"
	"pgtrial/internal/record"
	"pgtrial/internal/run/store"
)

// Selection is a run, and some of its experiments.
type Selection struct {
	Run         *store.Stored
	Experiments []record.Experiment
}

// Select narrows a run to the named experiment. With no name it keeps all.
func Select(run *store.Stored, name string) (Selection, error) {
	all := run.Meta.Experiments
	if name == "" {
		return Selection{run, all}, nil
	} else if i := indexOf(all, name); i >= 0 {
		return Selection{run, all[i : i+1]}, nil
	}
	var names []string
	for _, x := range all {
		names = append(names, x.Name)
	}
	return Selection{}, fmt.Errorf("%s: %s It has: %s", run.Dir, suggest.Unknown("experiment", name, names), record.Names(all))
}

func (s Selection) side(x record.Experiment, label string) Side {
	return Side{Label: label, Meta: s.Run.Meta, Column: Grid(s.Run.Meta, s.Run.Trials)[indexOf(s.Run.Meta.Experiments, x.Name)]}
}

// CompareAll compares each experiment of b with its Counterpart in a. unmatched names those that have none.
func CompareAll(a, b Selection) (comparisons []Comparison, unmatched []string, err error) {
	for _, y := range b.Experiments {
		i, found := Counterpart(y, b.Experiments, a.Experiments)
		if !found {
			unmatched = append(unmatched, y.Name)
			continue
		}
		x := a.Experiments[i]
		labelA, labelB := x.Name, y.Name
		if x.Name == y.Name && a.Run.Meta.Started.Equal(b.Run.Meta.Started) {
			return nil, unmatched, fmt.Errorf("A and B are both %s of %s", x.Name, a.Run.Dir) //nolint:staticcheck // A is a name
		} else if x.Name == y.Name {
			labelA, labelB = x.Name+" in run A", y.Name+" in run B"
		}
		comparisons = append(comparisons, Compare(a.side(x, labelA), b.side(y, labelB)))
	}
	if comparisons == nil {
		//nolint:staticcheck // A and B are the names of the two sides
		err = fmt.Errorf("A has %s, and B has %s; choose one of each, as RUN:EXPERIMENT",
			record.Names(a.Experiments), record.Names(b.Experiments))
	}
	return comparisons, unmatched, err
}
