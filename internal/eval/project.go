package eval

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"pgtrial/evals"
	"pgtrial/internal/base/strict"
	"pgtrial/internal/base/suggest"
	"pgtrial/internal/plain/tenancy"
	"pgtrial/internal/platform"
	"pgtrial/internal/supabase/project"
)

// OpenProject reads the project in a folder or a file, or what BuiltInPrefix names. plain may be nil.
func OpenProject(place string, plain *tenancy.Stated) (*project.Project, error) {
	if name, ok := strings.CutPrefix(place, BuiltInPrefix); ok {
		return BuiltInProject(name)
	}
	if _, err := os.Stat(place); err != nil {
		return nil, fmt.Errorf("there is no folder %s", place)
	}
	return platform.Open(place, plain)
}

// findProjects reads the projects that the tasks of one file name.
func (l *loader) findProjects(fsys fs.FS, file, shown string, tasks []*Eval) (err error) {
	read := map[string]*project.Project{}
	for _, e := range tasks {
		if e.ProjectPath == "" {
			continue
		}
		if read[e.ProjectPath] == nil {
			if read[e.ProjectPath], err = l.project(fsys, file, shown, e.ProjectPath); err != nil {
				return strict.Errorf(shown, e.Lines.Of("project"), "project: %v", err)
			}
		}
		e.Project = read[e.ProjectPath]
	}
	return nil
}

// project reads the one at place, which is relative to a tasks file.
func (l *loader) project(fsys fs.FS, file, shown, place string) (*project.Project, error) {
	dir, name := path.Join(path.Dir(file), place), filepath.Join(filepath.Dir(shown), place)
	if filepath.IsAbs(place) {
		dir, name = path.Clean(place)[1:], place
	}
	switch {
	case strings.HasPrefix(place, BuiltInPrefix):
		return OpenProject(place, nil)
	case l.onDisk:
		return OpenProject(name, nil)
	case fsys == fs.FS(evals.FS):
		return BuiltInProject(dir)
	}
	return platform.Find(fsys, dir, name, nil)
}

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
