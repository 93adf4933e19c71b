package scaffold

import (
	"cmp"
	_ "embed"
	"fmt"
	"path/filepath"
	"strings"

	"pgtrial/internal/base/version"
	"pgtrial/internal/report"
)

//go:embed workflow.yml
var workflowTemplate string

// workflow returns the GitHub workflow that runs pgtrial diff. GitHub reads it only at the root of the repository, which
// may be above the current folder. Its Path is empty if the project is not in that repository.
func (c *initializer) workflow() File {
	root := report.RepositoryRoot()
	within := func(path string) (string, bool) {
		abs, err := filepath.Abs(path)
		if err == nil {
			abs, err = filepath.EvalSymlinks(abs)
		}
		rel, failure := filepath.Rel(root, abs)
		return filepath.ToSlash(rel), err == nil && failure == nil && filepath.IsLocal(rel)
	}
	here, _ := within(".")
	if _, ok := within(c.target.Dir); !ok {
		return File{}
	}
	release, _, _ := strings.Cut(version.String(), "+")
	d := &document{indent: strings.Repeat(" ", 10)}
	d.WriteString(strings.ReplaceAll(workflowTemplate, "VERSION", release))
	d.set("postgres", fmt.Sprint(cmp.Or(c.target.Database.Project.Config.MajorVersion, 17)))
	name, up := "pgtrial-diff.yml", "."
	if here != "." { // a repository can have several projects
		name, up = "pgtrial-diff-"+slug(here)+".yml", strings.Repeat("../", strings.Count(here, "/")+1)
		d.set("working-directory", here)
	}
	if project, _ := within(c.target.Dir); project != here {
		rel, _ := filepath.Rel(here, project) // both are from the root
		d.set("project", filepath.ToSlash(rel))
	}
	return File{Path: filepath.Join(up, ".github", "workflows", name), Text: d.String()}
}
