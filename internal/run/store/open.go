package store

import (
	"errors"
	"path/filepath"
	"strings"

	"pgtrial/internal/record"
)

// DefaultDir is where runs are written, and where the newest is looked for.
const DefaultDir = "reports"

const mergedReport = "merged.html"

// Reader opens runs by the names that a user gives. It is called with each line that the user should be told.
type Reader func(format string, args ...any)

// Open reads and merges runs. A pattern such as reports/* names each run three times, by its
// folder and its two reports, and the run still counts once.
func (say Reader) Open(names ...string) (*Stored, error) {
	var runs []*Stored
	seen := map[string]bool{}
	for _, name := range names {
		if len(names) > 1 && filepath.Base(name) == mergedReport {
			continue
		}
		dirs := ShardsIn(name) // a folder whose newest run is a shard means every shard in it
		if name == "" || dirs == nil {
			dir, err := say.Find(name)
			if dirs = []string{dir}; err != nil {
				return nil, err
			}
		}
		for _, dir := range dirs {
			if abs, _ := filepath.Abs(dir); !seen[abs] {
				run, err := Open(dir)
				if err != nil {
					return nil, err
				}
				runs, seen[abs] = append(runs, run), true
			}
		}
	}
	if len(runs) == 0 {
		return nil, errors.New(mergedReport + " is not a run")
	}
	merged, err := Merge(runs)
	if err != nil {
		return nil, err
	}
	say.Notices(merged)
	for _, run := range merged.Runs() {
		if run.Partial() {
			say("note: the sharded run in %s is incomplete: %s.", run.Dir, run.Meta.Stopped)
		}
	}
	return merged, nil
}

// Find returns a run's folder. Where name is a folder of runs, it says which one it took.
func (say Reader) Find(name string) (string, error) {
	if strings.TrimSpace(name) == "" {
		return "", errors.New("a run's name is empty")
	}
	dir, err := Find(name)
	if err == nil && Holds(name, dir) {
		say("The newest run in %s is %s.", name, filepath.Base(dir))
	}
	return dir, err
}

// Notices tells what was unusual in reading s.
func (say Reader) Notices(s *Stored) {
	for _, notice := range s.Notices {
		say("note: %s.", notice)
	}
}

// Holds reports whether name is a folder of runs that has the run in dir, and not that run itself.
func Holds(name, dir string) bool { return filepath.Dir(dir) == filepath.Clean(name) }

// SplitName parts RUN:EXPERIMENT. Either half may have colons of its own. run is empty if no start of spec names one.
func SplitName(spec string) (run, experiment string) {
	for end := len(spec); end > 0; end-- {
		if end == len(spec) || spec[end] == ':' {
			if _, err := Find(spec[:end]); err == nil {
				return spec[:end], spec[min(end+1, len(spec)):]
			}
		}
	}
	return "", spec
}

// ByKey indexes the run's trials.
func (s *Stored) ByKey() map[record.Key]*record.Trial {
	trials := map[record.Key]*record.Trial{}
	for _, t := range s.Trials {
		trials[t.Key()] = t
	}
	return trials
}

// HTMLPath is where the HTML report goes: beside the run or, for several, beside the last.
func (s *Stored) HTMLPath() string {
	runs := s.Runs()
	last := runs[len(runs)-1].Dir
	if len(runs) == 1 && !s.Joined {
		return last + ".html"
	}
	if newest, _ := Find(last); Holds(last, newest) { // a folder of shards
		return filepath.Join(last, mergedReport)
	}
	return filepath.Join(filepath.Dir(last), mergedReport)
}
