package eval

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"pgtrial/evals"
	"pgtrial/internal/base/strict"
	"pgtrial/internal/supabase/project"
)

// OpenProject reads a supabase folder, its parent, or what BuiltInPrefix names.
func OpenProject(place string) (*project.Project, error) {
	if name, ok := strings.CutPrefix(place, BuiltInPrefix); ok {
		return BuiltInProject(name)
	}
	if _, err := os.Stat(place); err != nil {
		return nil, fmt.Errorf("there is no folder %s", place)
	}
	return project.Open(place)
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
		return OpenProject(place)
	case l.onDisk:
		return OpenProject(name)
	case fsys == fs.FS(evals.FS):
		return BuiltInProject(dir)
	}
	return project.Find(fsys, dir, name)
}
