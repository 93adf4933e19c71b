package eval

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"pgtrial/evals"
	"pgtrial/internal/base/strict"
	"pgtrial/internal/base/suggest"
	"pgtrial/internal/base/textfile"
	"pgtrial/internal/world/sqltext"
)

// Load reads the evals at paths. A path is a tasks file of any name, or a folder
// that is searched for eval folders, tasks.json and tasks.yaml.
func Load(paths []string, limits Limits) ([]*Eval, error) {
	l := loader{limits: limits, read: map[string]bool{}, onDisk: true}
	for _, p := range paths {
		info, err := os.Stat(p)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			l.errs = append(l.errs, fmt.Errorf("%s: no such file or folder", p))
		case err != nil:
			l.errs = append(l.errs, err)
		case info.IsDir():
			l.folder(os.DirFS(p), p)
		case filepath.Base(p) == PromptFile || filepath.Base(p) == ChecksFile:
			l.folder(os.DirFS(filepath.Dir(p)), filepath.Dir(p))
		default:
			l.add(os.DirFS(filepath.Dir(p)), finding{name: filepath.Base(p)}, p)
		}
	}
	return l.result()
}

// LoadFS is Load for the whole of a file system, which messages call name.
func LoadFS(fsys fs.FS, name string, limits Limits) ([]*Eval, error) {
	l := loader{limits: limits, read: map[string]bool{}}
	l.folder(fsys, name)
	return l.result()
}

type loader struct {
	limits Limits
	onDisk bool // the paths that are shown are real ones
	read   map[string]bool
	evals  []*Eval
	errs   []error

	skip func(name string) bool // optional; true of an eval folder or tasks file to leave unread
}

// folder adds all the evals that a search of fsys finds.
func (l *loader) folder(fsys fs.FS, shown string) {
	found, errs := find(fsys, shown)
	if l.errs = append(l.errs, errs...); found == nil && errs == nil {
		l.errs = append(l.errs, fmt.Errorf("%s: there is no tasks.json, tasks.yaml or PROMPT.md in this folder or below it", shown))
	}
	for _, f := range found {
		if l.skip == nil || !l.skip(f.name) {
			l.add(fsys, f, filepath.Join(shown, f.name))
		}
	}
}

// add reads f, unless another path has led to it already. An eval that names no suite takes the name of the folder above f.
func (l *loader) add(fsys fs.FS, f finding, shown string) {
	abs, _ := filepath.Abs(shown)
	if l.read[abs] {
		return
	}
	l.read[abs] = true
	evals, err := l.parse(fsys, f, shown)
	if err != nil {
		l.errs = append(l.errs, err)
		return
	}
	for _, e := range evals {
		if dir := path.Dir(f.name); e.Suite == "" && dir != "." {
			e.Suite = path.Base(dir)
		}
	}
	l.evals = append(l.evals, evals...)
}

// parse reads an eval folder or a tasks file.
func (l *loader) parse(fsys fs.FS, f finding, shown string) ([]*Eval, error) {
	if f.folder {
		return l.evalFolder(fsys, f.name, shown)
	}
	text, err := textfile.Read(fsys, f.name, shown, int64(l.limits.SuiteBytes))
	if err != nil {
		return nil, err
	}
	evals, err := parseTasks(shown, text, l.limits)
	if err != nil {
		return nil, err
	}
	return evals, errors.Join(l.seed(fsys, f.name, shown, evals), l.findProjects(fsys, f.name, shown, evals))
}

// checkNames looks for misspelt names on the user's disk only. Other file systems hold files that were already checked.
func (l *loader) checkNames(fsys fs.FS, dir, shown string, names ...string) error {
	if !l.onDisk {
		return nil
	}
	entries, _ := fs.ReadDir(fsys, dir) // if it cannot be listed, reading the files says why
	return checkEntries(fsys, dir, shown, entries, names...)
}

// SeedOf is the name of the seed that goes with a tasks file: tasks.seed.sql, for tasks.yaml.
func SeedOf(tasksFile string) string {
	return strings.TrimSuffix(tasksFile, path.Ext(tasksFile)) + ".seed.sql"
}

func (l *loader) seed(fsys fs.FS, name, shown string, evals []*Eval) error {
	if err := l.checkNames(fsys, path.Dir(name), filepath.Dir(shown), path.Base(SeedOf(name))); err != nil {
		return err
	}
	text, err := textfile.Read(fsys, SeedOf(name), SeedOf(shown), int64(l.limits.SuiteBytes))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	seed := &sqltext.File{Shown: SeedOf(shown), Path: path.Base(SeedOf(name)), Text: text}
	for _, e := range evals {
		e.Seed = seed
	}
	return err
}

func (l *loader) result() ([]*Eval, error) {
	first := map[string]*Eval{}
	for _, e := range l.evals {
		if other, ok := first[e.ID]; ok {
			l.errs = append(l.errs, strict.Errorf(e.File, e.Lines.Of("id"), "the id %q is already used at %s:%d",
				e.ID, other.File, other.Lines.Of("id")))
		} else {
			first[e.ID] = e
		}
	}
	if len(l.errs) > 0 {
		return nil, errors.Join(l.errs...)
	}
	return l.evals, nil
}

// AllSuites selects every suite.
const AllSuites = "all"

// Select keeps the evals that are in one of suites and have one of ids. An empty
// list selects all. A name that matches nothing is an error.
func Select(evals []*Eval, suites, ids []string) ([]*Eval, error) {
	knownSuites := []string{AllSuites}
	for _, e := range evals {
		if e.Suite != "" && !slices.Contains(knownSuites, e.Suite) {
			knownSuites = append(knownSuites, e.Suite)
		}
	}
	for _, name := range suites {
		if !slices.Contains(knownSuites, name) {
			return nil, fmt.Errorf("--suite: %s", suggest.Unknown("suite", name, knownSuites))
		}
	}
	var kept []*Eval
	var knownIDs []string
	for _, e := range evals {
		if len(suites) == 0 || slices.Contains(suites, AllSuites) || slices.Contains(suites, e.Suite) {
			knownIDs = append(knownIDs, e.ID)
			if len(ids) == 0 || slices.Contains(ids, e.ID) {
				kept = append(kept, e)
			}
		}
	}
	for _, id := range ids {
		if !slices.Contains(knownIDs, id) {
			return nil, fmt.Errorf("--only: %s", suggest.Unknown("eval", id, knownIDs))
		}
	}
	return kept, nil
}

// BuiltIn is Select on the built-in library. It parses only what could be selected,
// which it can tell because each suite there is the folder of its name.
func BuiltIn(suites, ids []string, limits Limits) ([]*Eval, error) {
	l := loader{limits: limits, read: map[string]bool{}}
	l.skip = func(name string) bool {
		top, _, _ := strings.Cut(name, "/")
		return len(suites) > 0 && !slices.Contains(suites, AllSuites) && !slices.Contains(suites, top) ||
			len(ids) > 0 && !slices.ContainsFunc(ids, func(id string) bool { return mayHold(name, id) })
	}
	l.folder(evals.FS, "built-in")
	found, err := l.result()
	if err == nil {
		found, err = Select(found, suites, ids)
	}
	if err == nil {
		return found, nil
	}
	// Only the whole library can tell which name is wrong, and what was meant.
	if found, err = LoadFS(evals.FS, "built-in", limits); err != nil {
		return nil, err
	}
	return Select(found, suites, ids)
}

// mayHold is false if the built-in eval folder or tasks file has no eval with that id.
func mayHold(name, id string) bool {
	text, err := fs.ReadFile(evals.FS, name)
	return path.Base(name) == id || err == nil && bytes.Contains(text, []byte(id))
}
