package eval

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"pgtrial/evals"
	"pgtrial/internal/base/suggest"
	"pgtrial/internal/supabase/project"
)

// BuiltInPrefix goes before the name of a built-in project, where a folder is expected.
const BuiltInPrefix = "builtin:"

// BuiltInProject reads the built-in project of that name.
func BuiltInProject(name string) (*project.Project, error) {
	if evals.Projects[name] == "" {
		return nil, errors.New(suggest.Unknown("built-in project", name, slices.Sorted(maps.Keys(evals.Projects))))
	}
	return project.Read(evals.FS, name+"/supabase", BuiltInTitle(name))
}

// BuiltInTitle is what messages and reports call a built-in project.
func BuiltInTitle(name string) string { return evals.Projects[name] + builtInMark }

const builtInMark = " (built in)"

// IsBuiltIn reports whether p came from BuiltInProject.
func IsBuiltIn(p *project.Project) bool { return strings.HasSuffix(p.Name, builtInMark) }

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
