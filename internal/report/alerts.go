package report

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"pgtrial/internal/record/table"
)

// Alerts are the findings of an audit or the changes of a diff, for tools that show them beside the code.
// They leave out what pgtrial.yaml accepts, since GitHub would show a suppressed alert like any other.
type Alerts struct {
	Command string // access or diff
	List    []Alert
}

// Alert is one finding or change.
type Alert struct {
	ID       string // the same in each run
	Rule     Rule
	Level    Level
	Severity string // of a finding
	Says     string
	Evidence [][2]string // labels and texts
	Object   string
	File     string // from the current folder; empty if the place is not known
	Line     int
}

// Rule is a kind of Alert.
type Rule struct{ ID, Means string }

// Level says whether an alert fails the command. The values are SARIF's.
type Level string

// The levels.
const (
	Fails   Level = "error"
	Unknown Level = "warning" // something could not be measured
	Remark  Level = "note"
)

// message returns the sentence and then the evidence, a line each.
func (a Alert) message() string {
	const longest = 600
	lines := []string{oneLine(table.Cut(a.Says, longest))}
	for _, part := range a.Evidence {
		lines = append(lines, part[0]+": "+oneLine(table.Cut(part[1], longest)))
	}
	return strings.Join(lines, "\n")
}

// Within returns the alerts with their files named from the root of the repository that the current folder is in, or
// else from that folder. An alert with no file there gets the first line of fallback, if that is there.
func (s Alerts) Within(fallback string) Alerts {
	root := RepositoryRoot()
	name := func(file string) string {
		abs, err := filepath.Abs(file)
		if err != nil || file == "" {
			return ""
		}
		if folder, err := filepath.EvalSymlinks(filepath.Dir(abs)); err == nil {
			abs = filepath.Join(folder, filepath.Base(abs))
		}
		if rel, err := filepath.Rel(root, abs); err == nil && filepath.IsLocal(rel) && !strings.HasPrefix(file, "builtin:") {
			return filepath.ToSlash(rel)
		}
		return ""
	}
	placed := Alerts{Command: s.Command}
	for _, a := range s.List {
		if a.File = name(a.File); a.File == "" {
			a.File, a.Line = name(fallback), 1
		}
		a.Line = cmp.Or(a.Line, 1)
		placed.List = append(placed.List, a)
	}
	return placed
}

// RepositoryRoot returns the nearest folder, from the current one up, that has a .git. With none it is the current folder.
func RepositoryRoot() string {
	here, _ := filepath.Abs(".") // without a current folder, no file can be named from it either
	if resolved, err := filepath.EvalSymlinks(here); err == nil {
		here = resolved
	}
	for dir := here; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		} else if dir == filepath.Dir(dir) {
			return here
		}
	}
}
