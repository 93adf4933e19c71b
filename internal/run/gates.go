package run

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"pgtrial/internal/base/usage"
	"pgtrial/internal/record"
	"pgtrial/internal/report/results"
	"pgtrial/internal/run/machine"
	"pgtrial/internal/run/store"
)

// Gates are --baseline and --min-pass-rate, as the user wrote them.
type Gates struct{ Baseline, MinPassRate string }

// Gated reports whether either is set.
func (g Gates) Gated() bool { return g != Gates{} }

// Apply holds a finished run to the gates, and sets its Meta.Gate. The run's files are not changed.
func (g Gates) Apply(m *machine.Machine, run *store.Stored) error {
	if n := len(run.Runs()); n > 1 {
		return usage.Errorf("--baseline and --min-pass-rate are for one run, or for its shards, and these are %d runs", n)
	}
	gates, err := g.open(m, run.Meta, run)
	if err == nil {
		run.Meta.Gate = gates.Judge(run)
	}
	return err
}

// open reads the gates for the run that is planned. own is that run, or nil if it is new.
func (g Gates) open(m *machine.Machine, planned *record.Meta, own *store.Stored) (gates results.Gates, err error) {
	gates.Accept = m.Config.Accept
	if g.MinPassRate != "" {
		number, percent := strings.CutSuffix(strings.TrimSpace(g.MinPassRate), "%")
		rate, err := strconv.ParseFloat(number, 64)
		if percent {
			rate /= 100
		}
		if inRange := rate >= 0 && rate <= 1; err != nil || !inRange {
			return gates, usage.Errorf("--min-pass-rate must be from 0 to 1, or a percentage such as 90%%, not %q", g.MinPassRate)
		}
		gates.MinPassRate = &rate
	}
	if g.Baseline == "" {
		return gates, nil
	}
	if gates.Baseline, err = openBaseline(m.Say, g.Baseline, planned, own); err != nil {
		return gates, usage.Errorf("--baseline: %w", err)
	}
	if err := gates.Check(planned); err != nil {
		return gates, usage.Errorf("--baseline could show no regression: %w", err)
	}
	return gates, nil
}

// openBaseline reads one run or, from a folder of runs, each eval's latest result.
func openBaseline(reader store.Reader, name string, planned *record.Meta, own *store.Stored) (*store.Stored, error) {
	isOwn := func(run *store.Stored) bool { return own != nil && own.Meta.Started.Equal(run.Meta.Started) }
	var runs []*store.Stored
	newest, err := store.Find(name)
	if err == nil && store.Holds(name, newest) {
		runs, err = store.RunsIn(name)
	}
	if err != nil {
		return nil, err
	}
	// The shards in a folder are one run, and the newest.
	if runs == nil || runs[0].Meta.Shard != nil {
		run, err := reader.Open(name)
		switch {
		case err != nil:
			return nil, err
		case isOwn(run):
			return nil, fmt.Errorf("%s is the run itself", name)
		case run.Partial():
			return nil, fmt.Errorf("%s is incomplete, so a regression could go unseen", name)
		case runs == nil:
			return run, nil
		}
		runs = slices.Insert(slices.DeleteFunc(runs, func(s *store.Stored) bool { return s.Meta.Shard != nil }), 0, run)
	}
	// A run that is resumed or reported on is compared with those before it.
	if runs = runs[1+slices.IndexFunc(runs, isOwn):]; len(runs) == 0 {
		return nil, fmt.Errorf("the only run in %s is the run itself, or a later one", name)
	}
	return results.Latest(filepath.Clean(name), runs, planned, func(run *store.Stored) (*store.Stored, error) {
		if run.Joined {
			return run, nil
		}
		opened, err := store.Open(run.Dir)
		if err == nil {
			reader.Notices(opened)
		}
		return opened, err
	})
}
