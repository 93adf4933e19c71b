// Package nearby searches the user's folders for the files to hide from their own agent: those that
// give away an eval's answers, and the .env files, which are shown with other values.
package nearby

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"pgtrial/internal/agent/sandbox"
	"pgtrial/internal/base/environ"
	"pgtrial/internal/eval"
)

// Found is the result of a search.
type Found struct {
	Answers  []string // checks, solutions, tasks files and their seeds
	Reports  []string // stored runs, which quote the checks
	EnvFiles []string // the nearest first
	// Repositories are the git folders whose history may hold any of Answers, and Objects is where they keep it.
	Repositories, Objects []string
}

// mostEntries bounds the search below each root, which can be a home folder. The nearest are seen first.
const mostEntries = 200_000

// Search looks in the current folder and that of the project, and in their repositories. It also looks in and
// beside each of evals, which are paths of eval folders, tasks files and folders of those, and within each of runs.
func Search(project string, evals, runs []string) Found {
	s := &search{visited: map[string]bool{}, linked: map[inode][]string{}}
	s.here, _ = sandbox.Resolve(".")
	s.walk(s.here)
	for dir := s.here; dir != filepath.Dir(dir); dir = filepath.Dir(dir) { // python-dotenv looks upwards
		s.EnvFiles = append(s.EnvFiles, environ.FilesIn(filepath.Dir(dir))...)
	}
	s.walk(top(s.here))
	if dir, err := sandbox.Resolve(project); project != "" && err == nil && exists(dir) {
		if filepath.Base(dir) == "supabase" {
			dir = filepath.Dir(dir)
		}
		s.walk(dir)
		s.walk(top(dir))
	}
	envFiles := s.EnvFiles // those beside other evals are some other project's

	for _, path := range evals {
		info, err := os.Stat(path)
		if path, _ = filepath.Abs(path); err != nil {
			continue
		}
		switch name := filepath.Base(path); {
		case info.IsDir():
		case name == eval.PromptFile || name == eval.ChecksFile:
			path = filepath.Dir(path)
		default:
			s.tasksFile(path)
			path = filepath.Dir(path)
		}
		if s.walk(path); isEvalFolder(path) {
			s.evalFolder(path)
			s.walk(filepath.Dir(path))
		}
	}
	for _, path := range runs {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			s.walk(path)
			s.Reports = append(s.Reports, ReportsIn(path)...)
		}
	}
	s.EnvFiles = envFiles
	s.addBackups()
	s.addHardLinks()
	s.addHistory()
	return s.Found
}

type search struct {
	Found
	here    string
	visited map[string]bool
	linked  map[inode][]string // the names of each file that has several
}

type inode struct{ device, number uint64 }

// hardLinked identifies a file that has more than one name.
func hardLinked(info fs.FileInfo) (id inode, ok bool) {
	stat := info.Sys().(*syscall.Stat_t)
	return inode{uint64(stat.Dev), stat.Ino}, info.Mode().IsRegular() && stat.Nlink > 1 //nolint:unconvert // Dev is narrower on macOS
}

var notSearched = []string{".git", "node_modules", "site-packages", "__pycache__", "/proc", "/sys", "/dev"}

func (s *search) walk(root string) {
	for queue, seen := []string{root}, 0; len(queue) > 0 && seen < mostEntries; queue = queue[1:] {
		dir, err := sandbox.Resolve(queue[0])
		if err != nil || s.visited[dir] || slices.Contains(notSearched, dir) {
			continue
		}
		s.visited[dir] = true
		if isRun(dir) {
			s.Reports = append(s.Reports, dir, dir+".md", dir+".html")
			continue
		} else if isEvalFolder(dir) {
			if s.evalFolder(dir); !sandbox.Within(s.here, dir) {
				continue
			}
		}
		entries, _ := os.ReadDir(dir)
		seen += len(entries)
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			if info, err := os.Stat(path); err != nil || slices.Contains(notSearched, entry.Name()) {
				continue
			} else if info.IsDir() {
				queue = append(queue, path)
			} else if info.Mode().IsRegular() {
				s.file(path, info)
			}
		}
	}
}

var reportKey = regexp.MustCompile(`^\{"format_version":\d+,"status":`)

func (s *search) file(path string, info fs.FileInfo) {
	if id, ok := hardLinked(info); ok {
		s.linked[id] = append(s.linked[id], path)
	}
	switch name := filepath.Base(path); {
	case environ.IsFileName(name), filepath.Base(filepath.Dir(path)) == ".envs",
		filepath.Base(filepath.Dir(filepath.Dir(path))) == ".envs":
		s.EnvFiles = append(s.EnvFiles, path)
	case reportName.MatchString(name):
		s.Reports = append(s.Reports, path)
	case slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
		if text := head(path); reportKey.MatchString(text) {
			s.Reports = append(s.Reports, path)
		} else if eval.HasTasks(text) {
			s.tasksFile(path)
		}
	}
}

// head returns the start of a file, without the zero bytes of UTF-16.
func head(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	raw, _ := io.ReadAll(io.LimitReader(file, 64<<10))
	return strings.ReplaceAll(string(raw), "\x00", "")
}

func (s *search) tasksFile(path string) { s.Answers = append(s.Answers, path, eval.SeedOf(path)) }

func exists(path ...string) bool {
	_, err := os.Stat(filepath.Join(path...))
	return err == nil
}

// isEvalFolder is stricter than the loader, because an agent's own prompt may also be in a PROMPT.md.
func isEvalFolder(dir string) bool {
	return exists(dir, eval.PromptFile) && (exists(dir, eval.ChecksFile) || exists(dir, "checks.yml") || exists(dir, "solutions"))
}

// evalFolder adds the checks, solutions and starting database. The prompt, the workspace and any other files stay visible.
func (s *search) evalFolder(dir string) {
	for _, name := range []string{eval.ChecksFile, "checks.yml", "solutions", "remote"} {
		root, err := sandbox.Resolve(filepath.Join(dir, name))
		if err != nil || slices.Contains(s.Answers, root) {
			continue
		}
		s.Answers = append(s.Answers, root)
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type() == fs.ModeSymlink { // it may lead out of the folder
				s.Answers = append(s.Answers, path)
			}
			return nil
		})
	}
}

// addBackups adds what editors and merges leave beside the files in Answers, such as checks.yaml~ and .checks.yaml.swp.
func (s *search) addBackups() {
	for _, path := range s.Answers {
		if filepath.Ext(path) == "" {
			continue
		}
		entries, _ := os.ReadDir(filepath.Dir(path))
		for _, entry := range entries {
			rest, ok := strings.CutPrefix(strings.TrimLeft(entry.Name(), ".#"), filepath.Base(path))
			if ok && strings.IndexAny(rest, ".~#_-") == 0 {
				s.Answers = append(s.Answers, filepath.Join(filepath.Dir(path), entry.Name()))
			}
		}
	}
}

// addHardLinks adds the other names of the files in Answers.
func (s *search) addHardLinks() {
	for _, root := range s.Answers {
		_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
			if info, err := os.Stat(path); err == nil {
				if id, ok := hardLinked(info); ok {
					s.Answers = append(s.Answers, s.linked[id]...)
				}
			}
			return nil
		})
	}
}

var reportName = regexp.MustCompile(`^eval-\d{4}-\d\d-\d\dT[\d-]+Z(?:\.md|\.html)?$`)

func isRun(dir string) bool { return exists(dir, "run.json") && exists(dir, "trials.jsonl") }

// ReportsIn lists the runs and reports in a folder such as reports/.
func ReportsIn(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if reportName.MatchString(entry.Name()) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}
