// Package results turns a run's trials into figures: pass rates, the difference between two
// experiments, and the verdict of a gate. Its JSON keys are public.
package results

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"pgtrial/internal/record"
	"pgtrial/internal/report/stats"
)

// Cell is the trials of one eval by one experiment, in the order of their repeats.
type Cell []*record.Trial

// Column is an experiment, with a Cell for each eval of its run. Some may be empty.
type Column struct {
	record.Experiment
	Cells []Cell
}

// Grid sorts trials by the experiments and evals of their run.
func Grid(meta *record.Meta, trials []*record.Trial) []Column {
	cells := map[[2]string]Cell{}
	for _, t := range slices.SortedFunc(slices.Values(trials), func(a, b *record.Trial) int { return cmp.Compare(a.Repeat, b.Repeat) }) {
		key := [2]string{t.Experiment, t.Eval}
		cells[key] = append(cells[key], t)
	}
	columns := make([]Column, len(meta.Experiments))
	for i, x := range meta.Experiments {
		columns[i] = Column{x, make([]Cell, len(meta.Evals))}
		for j, e := range meta.Evals {
			columns[i].Cells[j] = cells[[2]string{x.Name, e.ID}]
		}
	}
	return columns
}

// Trials returns all of the column's trials, eval by eval.
func (c Column) Trials() []*record.Trial { return slices.Concat(c.Cells...) }

// Counts are trials by status, or one check's verdicts.
type Counts struct {
	Passed     int `json:"passed"`
	Failed     int `json:"failed"`
	Unmeasured int `json:"unmeasured"`
}

// Add counts one status. It ignores Skipped.
func (c *Counts) Add(status record.Status) {
	switch status {
	case record.Pass:
		c.Passed++
	case record.Fail:
		c.Failed++
	case record.Unmeasured:
		c.Unmeasured++
	}
}

// Plus returns the sum of c and other.
func (c Counts) Plus(other Counts) Counts {
	return Counts{c.Passed + other.Passed, c.Failed + other.Failed, c.Unmeasured + other.Unmeasured}
}

// Measured is how many passed or failed.
func (c Counts) Measured() int { return c.Passed + c.Failed }

// Worst returns Fail if anything failed, else Unmeasured if anything was, else Pass. It is Skipped if nothing was counted.
func (c Counts) Worst() record.Status {
	switch {
	case c.Failed > 0:
		return record.Fail
	case c.Unmeasured > 0:
		return record.Unmeasured
	case c.Passed > 0:
		return record.Pass
	}
	return record.Skipped
}

// Fraction is the passes of those measured, as "2/3".
func (c Counts) Fraction() string { return fmt.Sprintf("%d/%d", c.Passed, c.Measured()) }

func (c Counts) String() string {
	return fmt.Sprintf("%d passed, %d failed, %d unmeasured", c.Passed, c.Failed, c.Unmeasured)
}

func (c Counts) cluster() stats.Cluster { return stats.Cluster{Passes: c.Passed, Trials: c.Measured()} }

// Counts counts the trials.
func (c Cell) Counts() (counts Counts) {
	for _, t := range c {
		counts.Add(t.Status)
	}
	return counts
}

// Check counts one check's verdicts.
func (c Cell) Check(id string) (counts Counts) {
	for _, t := range c {
		if i := slices.IndexFunc(t.Checks, func(check record.Check) bool { return check.ID == id }); i >= 0 {
			counts.Add(t.Checks[i].Status)
		}
	}
	return counts
}

// CheckIDs lists the checks that any of the trials has, in the order met.
func (c Cell) CheckIDs() []string {
	var ids []string
	for _, t := range c {
		for _, check := range t.Checks {
			if !slices.Contains(ids, check.ID) {
				ids = append(ids, check.ID)
			}
		}
	}
	return ids
}

// Leaks counts the trials that leaked.
func (c Cell) Leaks() (n int) {
	for _, t := range c {
		if len(t.Leaks) > 0 {
			n++
		}
	}
	return n
}

// Percent formats a rate. It never rounds to 0% or 100%.
func Percent(rate float64) string {
	switch percent := math.Round(100 * rate); {
	case percent == 100 && rate < 1:
		return fmt.Sprintf("%.1f%%", math.Floor(1000*rate)/10)
	case percent == 0 && rate > 0:
		return fmt.Sprintf("%.1f%%", math.Ceil(1000*rate)/10)
	default:
		return fmt.Sprintf("%.0f%%", percent)
	}
}
