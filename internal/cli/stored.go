package cli

import (
	"path/filepath"
	"strings"

	"pgtrial/internal/base/suggest"
	"pgtrial/internal/report/results"
	"pgtrial/internal/run/store"
)

// defaultOut is where runs are written, and where the newest is looked for.
const defaultOut = "reports"

// openRuns reads and merges runs. A pattern such as reports/* names each of them
// three times, by its folder and its reports, and it still counts once.
func (a *app) openRuns(names []string) (*store.Stored, error) {
	if len(names) == 0 {
		names = []string{defaultOut}
	}
	var runs []*store.Stored
	seen := map[string]bool{}
	for _, name := range names {
		if len(names) > 1 && filepath.Base(name) == "merged.html" {
			continue
		}
		dirs, err := a.findShards(name)
		if err != nil {
			return nil, err
		}
		for _, dir := range dirs {
			if abs, _ := filepath.Abs(dir); !seen[abs] {
				run, err := store.Open(dir)
				if err != nil {
					return nil, mistake{err}
				}
				runs, seen[abs] = append(runs, run), true
			}
		}
	}
	if len(runs) == 0 {
		return nil, mistakef("merged.html is not a run")
	}
	merged, err := store.Merge(runs)
	if err != nil {
		return nil, mistake{err}
	}
	a.notices(merged)
	for _, run := range merged.Runs() {
		if run.Partial() {
			a.progress.Say("note: the sharded run in %s is incomplete: %s.", run.Dir, run.Meta.Stopped)
		}
	}
	return merged, nil
}

// findShards is findRun, except that a folder whose newest run is a shard means every shard in it.
func (a *app) findShards(name string) ([]string, error) {
	if dirs := store.ShardsIn(name); name != "" && dirs != nil {
		return dirs, nil
	}
	dir, err := a.findRun(name)
	return []string{dir}, err
}

// findRun says which run it took, where the name left that open.
func (a *app) findRun(name string) (string, error) {
	if strings.TrimSpace(name) == "" {
		return "", mistakef("a run's name is empty")
	}
	dir, err := store.Find(name)
	if err != nil {
		return "", mistake{err}
	}
	if newestOf(name, dir) {
		a.progress.Say("The newest run in %s is %s.", name, filepath.Base(dir))
	}
	return dir, nil
}

// newestOf reports whether name is a folder of runs, and not the run in dir itself.
func newestOf(name, dir string) bool { return filepath.Dir(dir) == filepath.Clean(name) }

func (a *app) notices(s *store.Stored) {
	for _, notice := range s.Notices {
		a.progress.Say("note: %s.", notice)
	}
}

// selection is a run, and some of its experiments.
type selection struct {
	run         *store.Stored
	experiments []store.Experiment
}

// splitRun parts RUN:EXPERIMENT. Either half may have colons of its own. The run is
// empty if no start of spec names one.
func splitRun(spec string) (run, experiment string) {
	for end := len(spec); end > 0; end-- {
		if end == len(spec) || spec[end] == ':' {
			if _, err := store.Find(spec[:end]); err == nil {
				return spec[:end], spec[min(end+1, len(spec)):]
			}
		}
	}
	return "", spec
}

// selectFrom narrows a run to the named experiment. With no name it keeps all.
func selectFrom(run *store.Stored, name string) (selection, error) {
	all := run.Meta.Experiments
	if name == "" {
		return selection{run, all}, nil
	}
	var names []string
	for i, x := range all {
		if names = append(names, x.Name); x.Name == name {
			return selection{run, all[i : i+1]}, nil
		}
	}
	return selection{}, mistakef("%s: %s It has: %s", run.Dir, suggest.Unknown("experiment", name, names), results.Names(all))
}
