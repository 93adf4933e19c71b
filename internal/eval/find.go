package eval

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"pgtrial/evals"
	"pgtrial/internal/base/textfile"
)

var tasksFiles = []string{"tasks.json", "tasks.yaml", "tasks.yml"}

// search lists the eval folders and tasks files in a folder, and in the folders below it.
type search struct {
	fsys  fs.FS
	shown string

	found   []finding
	errs    []error
	visited []fs.FileInfo
	links   []string // to folders that are yet to be searched
}

type finding struct {
	name   string
	folder bool
}

// find follows links last, so that a folder which is reached twice goes by its own name.
func find(fsys fs.FS, shown string) ([]finding, []error) {
	s := &search{fsys: fsys, shown: shown}
	for s.walk("."); len(s.links) > 0; s.links = s.links[1:] {
		s.walk(s.links[0])
	}
	return s.found, s.errs
}

func (s *search) walk(dir string) {
	info, err := fs.Stat(s.fsys, dir)
	entries, listErr := fs.ReadDir(s.fsys, dir)
	switch {
	case err != nil || listErr != nil:
		s.errs = append(s.errs, fmt.Errorf("%s: %w", s.shown, listErr))
		return
	case slices.ContainsFunc(s.visited, func(other fs.FileInfo) bool { return os.SameFile(info, other) }):
		return
	}
	if s.visited = append(s.visited, info); isEvalFolder(entries) {
		s.found = append(s.found, finding{dir, true})
		return
	}
	for _, entry := range entries {
		s.visit(path.Join(dir, entry.Name()), entry)
	}
	if !slices.ContainsFunc(entries, isTasksFile) {
		files := slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return entry.IsDir() || isHidden(entry) })
		if err := checkEntries(s.fsys, dir, filepath.Join(s.shown, dir), files, "tasks.yaml"); err != nil {
			s.errs = append(s.errs, err)
		}
	}
}

func (s *search) visit(name string, entry fs.DirEntry) {
	switch {
	case isHidden(entry) || entry.Name() == "node_modules":
	case entry.IsDir():
		s.walk(name)
	case isTasksFile(entry), strings.Contains(gist(entry.Name()), "task") && holdsTasks(s.fsys, name):
		s.found = append(s.found, finding{name, false})
	case entry.Type() == fs.ModeSymlink:
		if _, err := fs.Stat(s.fsys, name); errors.Is(err, fs.ErrNotExist) {
			s.errs = append(s.errs, brokenLink(filepath.Join(s.shown, name)))
		} else if inside, err := fs.ReadDir(s.fsys, name); err == nil && isEvalFolder(inside) {
			s.found = append(s.found, finding{name, true}) // an eval of its own, because the link's name is its id
		} else if err == nil || errors.Is(err, fs.ErrPermission) {
			s.links = append(s.links, name)
		}
	}
}

func isHidden(entry fs.DirEntry) bool { return strings.HasPrefix(entry.Name(), ".") }

func isChecks(entry fs.DirEntry) bool { return gist(entry.Name()) == gist(ChecksFile) }

func isTasksFile(entry fs.DirEntry) bool {
	return !entry.IsDir() && slices.Contains(tasksFiles, strings.ToLower(entry.Name()))
}

var (
	promptKey = regexp.MustCompile(`\b(?:prompt|turns)["']?\s*:`)
	checkKey  = regexp.MustCompile(`\b(?:actingUser|groundTruthSql|matchesTruth|must(?:Block|Cite|NotSee)\w*|` +
		`(?:expect|forbid)(?:Tools|Answer\w+|Claims|RowCount))["']?\s*:`)
)

// HasTasks recognises a tasks file by its keys, because ours can have any name and other tools also use tasks.yaml.
func HasTasks(text string) bool {
	return (strings.Contains(text, "prompt") || strings.Contains(text, "turns")) && promptKey.MatchString(text) &&
		checkKey.MatchString(text)
}

func holdsTasks(fsys fs.FS, name string) bool {
	if !isYAML(name) && !strings.EqualFold(path.Ext(name), ".json") {
		return false
	}
	text, err := textfile.Read(fsys, name, name, int64(DefaultLimits().SuiteBytes))
	return err == nil && HasTasks(text)
}

// isEvalFolder is also true of a folder that misspells its files, so that it is refused and not passed over.
func isEvalFolder(entries []fs.DirEntry) bool {
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return entry.Name() == PromptFile || entry.Name() == ChecksFile
	}) ||
		lookalikes(entries, ChecksFile) != nil && slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
			return path.Ext(gist(entry.Name())) == ".md"
		})
}

// Nearby lists the evals that someone in dir probably means when they name none: dir itself if it is
// an eval folder, its tasks files and eval folders, and its folder evals. The built-in library's own source is not among them.
func Nearby(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir) // one that cannot be listed shows no evals
	if isEvalFolder(entries) {
		return []string{dir}
	}
	const sample = evals.DefaultSuite + "/tasks.yaml"
	ours, _ := fs.ReadFile(evals.FS, sample)
	for _, entry := range entries {
		name := filepath.Join(dir, entry.Name())
		inside, _ := os.ReadDir(name)
		switch {
		case isHidden(entry):
		case gist(entry.Name()) == gist("tasks.yaml"), isEvalFolder(inside) && slices.ContainsFunc(inside, isChecks):
			paths = append(paths, name)
		case gist(entry.Name()) == gist("evals"):
			theirs, _ := os.ReadFile(filepath.Join(name, sample))
			if bytes.Equal(theirs, ours) || inside == nil {
				continue
			}
			if found, errs := find(os.DirFS(name), name); found != nil || errs != nil {
				paths = append(paths, name)
				continue
			}
			for _, file := range inside {
				if holdsTasks(os.DirFS(name), file.Name()) {
					paths = append(paths, filepath.Join(name, file.Name()))
				}
			}
		}
	}
	return paths
}
