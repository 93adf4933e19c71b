package cli

import (
	"path/filepath"
	"slices"

	"pgtrial/internal/report/results"
	"pgtrial/internal/run/store"
)

// openBaseline reads what --baseline names, for the run that is planned. own is that run, or nil if it is new.
func (a *app) openBaseline(name string, planned *store.Meta, own *store.Stored) (*store.Stored, error) {
	newest, err := store.Find(name)
	if err != nil {
		return nil, err
	}
	var runs []*store.Stored
	if newestOf(name, newest) {
		if runs, err = store.RunsIn(name); err != nil {
			return nil, err
		}
	}
	// The shards in a folder are one run, and the newest.
	if runs == nil || runs[0].Meta.Shard != nil {
		run, err := a.openRuns([]string{name})
		switch {
		case err != nil:
			return nil, err
		case own != nil && own.Meta.Started.Equal(run.Meta.Started):
			return nil, mistakef("%s is the run itself", name)
		case run.Partial():
			return nil, mistakef("%s is incomplete, so a regression could go unseen", name)
		case runs == nil:
			return run, nil
		}
		runs = slices.Insert(slices.DeleteFunc(runs, func(s *store.Stored) bool { return s.Meta.Shard != nil }), 0, run)
	}

	// A run that is resumed or reported on is compared with what came before it.
	if own != nil {
		runs = runs[1+slices.IndexFunc(runs, func(s *store.Stored) bool { return s.Meta.Started.Equal(own.Meta.Started) }):]
	}
	if len(runs) == 0 {
		return nil, mistakef("the only run in %s is the run itself, or a later one", name)
	}
	return results.Latest(filepath.Clean(name), runs, planned, func(run *store.Stored) (*store.Stored, error) {
		if run.Joined {
			return run, nil
		}
		opened, err := store.Open(run.Dir)
		if err == nil {
			a.notices(opened)
		}
		return opened, err
	})
}
