package results

import (
	"cmp"
	"slices"

	"pgtrial/internal/record"
)

// Spread sorts a run's evals by whether they tell its experiments apart.
type Spread struct {
	// TellApart has the evals whose pass rate differs between experiments, the widest difference first.
	TellApart []Difference `json:"tell_apart"`
	// These name the evals that passed, and that failed, in every trial of every experiment.
	PassedByAll  []string `json:"passed_by_all"`
	PassedByNone []string `json:"passed_by_none"`
}

// Difference is one eval's best and worst result. Of experiments with the same rate, it names the first.
type Difference struct {
	Eval  string `json:"eval"`
	Best  Result `json:"best"`
	Worst Result `json:"worst"`
}

// Result is how one experiment did in one eval.
type Result struct {
	Experiment string `json:"experiment"`
	Counts
}

func (r Result) rate() float64 { return float64(r.Passed) / float64(r.Measured()) }

func (d Difference) width() float64 { return d.Best.rate() - d.Worst.rate() }

func spread(columns []Column) Spread {
	s := Spread{TellApart: []Difference{}, PassedByAll: []string{}, PassedByNone: []string{}}
	for i := 0; len(columns) > 0 && i < len(columns[0].Cells); i++ {
		var id string
		var measured []Result
		var all Counts
		for _, c := range columns {
			counts := c.Cells[i].Counts()
			if all = all.Plus(counts); counts.Measured() > 0 {
				id, measured = c.Cells[i][0].Eval, append(measured, Result{c.Name, counts})
			}
		}
		if measured == nil {
			continue
		}
		byRate := func(a, b Result) int { return cmp.Compare(a.rate(), b.rate()) }
		switch d := (Difference{id, slices.MaxFunc(measured, byRate), slices.MinFunc(measured, byRate)}); {
		case d.width() > 0:
			s.TellApart = append(s.TellApart, d)
		case len(measured) < len(columns) || all.Unmeasured > 0: // the missing trials might have gone the other way
		case all.Worst() == record.Pass:
			s.PassedByAll = append(s.PassedByAll, id)
		case all.Passed == 0:
			s.PassedByNone = append(s.PassedByNone, id)
		}
	}
	slices.SortStableFunc(s.TellApart, func(a, b Difference) int { return cmp.Compare(b.width(), a.width()) })
	return s
}
