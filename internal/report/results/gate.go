package results

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"pgtrial/internal/base/wording"
	"pgtrial/internal/record"
	"pgtrial/internal/run/store"
)

// Counterpart finds the experiment of an earlier run that x should be compared
// with: the one that it replays, else the one of its name, else the only one of each.
func Counterpart(x record.Experiment, among, earlier []record.Experiment) (int, bool) {
	for _, name := range []string{x.Replays, x.Name} {
		if i := indexOf(earlier, name); i >= 0 {
			return i, true
		}
	}
	return 0, len(earlier) == 1 && len(among) == 1
}

// Gates are what a run must meet, in place of passing every trial.
type Gates struct {
	Baseline    *store.Stored
	MinPassRate *float64
	// Accept has the user's reason for each failure that need not fail the gates, by its name.
	Accept map[string]string
}

// Check returns an error if the baseline has nothing to compare with the planned run. Such a gate could show no regression.
func (g Gates) Check(planned *record.Meta) error {
	if g.Baseline == nil {
		return nil
	}
	columns, evals := Grid(g.Baseline.Meta, g.Baseline.Trials), map[string]string{}
	for _, e := range planned.Evals {
		evals[e.ID] = e.Hash
	}
	var problems []error
	for _, x := range planned.Experiments {
		i, found := Counterpart(x, planned.Experiments, g.Baseline.Meta.Experiments)
		if !found {
			problems = append(problems, fmt.Errorf("%s has no experiment %s; it has %s",
				g.Baseline.Dir, x.Name, record.Names(g.Baseline.Meta.Experiments)))
			continue
		}
		shared := false
		for j, e := range g.Baseline.Meta.Evals {
			shared = shared || evals[e.ID] == e.Hash && columns[i].Cells[j].Counts().Measured() > 0
		}
		if !shared {
			problems = append(problems, fmt.Errorf("in %s, %s measured none of these evals with the content that they have now",
				g.Baseline.Dir, columns[i].Name))
		}
	}
	return errors.Join(problems...)
}

// Judge applies the gates to a run, and returns nil if there are none. A run with an
// unmeasured or missing trial can fail them, and cannot pass them.
func (g Gates) Judge(run *store.Stored) *record.Gate {
	if g.Baseline == nil && g.MinPassRate == nil {
		return nil
	}
	j := judging{Gates: g}
	columns := Grid(run.Meta, run.Trials)
	for _, column := range columns {
		j.againstHarms(column)
		if g.Baseline != nil {
			j.againstBaseline(Side{"this run", run.Meta, column})
		}
		counts := Cell(column.Trials()).Counts()
		if g.MinPassRate == nil || counts.Measured() == 0 {
			continue
		}
		rate := float64(counts.Passed) / float64(counts.Measured())
		list, side := &j.rest, "meets"
		if rate < *g.MinPassRate-1e-12 {
			list, side = &j.failures, "is under"
		}
		*list = append(*list, fmt.Sprintf("%s: the pass rate, %s (%s), %s the floor of %.4g%%.",
			column.Name, Percent(rate), counts.Fraction(), side, 100**g.MinPassRate))
	}
	if open := run.Meta.Planned() - Cell(run.Trials).Counts().Measured(); open > 0 {
		j.doubts = append(j.doubts, fmt.Sprintf("%d of %d trials are unmeasured or did not finish.", open, run.Meta.Planned()))
	}
	if j.objected {
		j.rest = slices.Insert(j.rest, 0, "To accept a failure, give its name and your reason under accept in pgtrial.yaml.")
	}
	status := Counts{Passed: 1, Failed: len(j.failures), Unmeasured: len(j.doubts)}.Worst()
	return &record.Gate{Status: status, Findings: slices.Concat(j.failures, j.doubts, j.rest)}
}

// judging collects the findings on one run: those that fail the gate, those that leave it undecided, and the rest.
type judging struct {
	Gates
	failures, doubts, rest []string
	objected               bool // one of the failures is an objection, which the user could accept
}

func (j *judging) againstBaseline(now Side) {
	say := func(list *[]string, format string, args ...any) {
		*list = append(*list, now.Name+": "+fmt.Sprintf(format, args...))
	}
	before := j.Baseline
	i, found := Counterpart(now.Experiment, now.Meta.Experiments, before.Meta.Experiments)
	if !found {
		say(&j.doubts, "the baseline has no such experiment.")
		return
	}
	c := Compare(Side{"the baseline", before.Meta, Grid(before.Meta, before.Trials)[i]}, now)
	regressed := c.Outcome == Worse
	if regressed {
		say(&j.failures, "%s", c.Verdict)
	}
	for _, flip := range c.Flips {
		if flip.fell {
			j.object(now.Name, objectionName("fail", flip.Eval), "%s regressed, %s.", flip.Eval, flip.Words())
			regressed = true
		} else if flip.Sign() < 0 {
			say(&j.rest, "%s fell, %s, which flakiness could explain.", flip.Eval, flip.Words())
		}
	}
	left := 0
	for _, apart := range c.SetApart {
		switch {
		case apart.B.Worst() != record.Fail:
			left++
		case apart.Unmeasured:
			say(&j.doubts, "%s fails (%s), and may have regressed: %s.", apart.Eval, apart.B.Fraction(), apart.Reason)
		default:
			j.object(now.Name, objectionName("fail", apart.Eval), "%s fails (%s), and has no result to be compared with, because %s.",
				apart.Eval, apart.B.Fraction(), apart.Reason)
		}
	}
	if c.Evals == 0 {
		say(&j.doubts, "%s", c.Verdict)
	} else if !regressed {
		say(&j.rest, "no regression from %s, in %s.", before.Name(), wording.Count(c.Evals, "eval", "evals"))
	}
	if left > 0 {
		say(&j.rest, "%s in one run alone, changed or unmeasured, and not compared.",
			wording.Count(left, "other eval is", "other evals are"))
	}
	if was := c.A.Experiment.Judge; was != now.Judge {
		say(&j.rest, "the judge was %s, and is %s, so the two were not graded alike.", cmp.Or(was, "off"), cmp.Or(now.Judge, "off"))
	}
}
