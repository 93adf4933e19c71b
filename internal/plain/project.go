package plain

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"

	"pgtrial/internal/plain/migrations"
	"pgtrial/internal/plain/tenancy"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world/pgdump"
	"pgtrial/internal/world/sqltext"
)

const maxFileBytes = 1 << 30

// Read reads the project in dir, a folder or one file of fsys, which messages call name. It also says which tool's it is.
// If there is no SQL, the error is migrations.ErrNone, and the project is empty.
func Read(fsys fs.FS, dir, name string, stated tenancy.Stated) (*project.Project, migrations.Tool, error) {
	p := &project.Project{Name: name, Root: name, Plain: &stated}
	options := migrations.Options{Tool: migrations.Tool(stated.Tool), Placeholders: map[string]string{}}
	if stated.Owner == "" {
		options.Placeholders["DATABASE_OWNER"] = owner // graphile-migrate's name for the role that runs it
	}
	maps.Copy(options.Placeholders, stated.Placeholders)
	options.Besides = slices.Concat(stated.Before, stated.After, stated.Ignore)
	source, err := migrations.Find(fsys, dir, name, options)
	if err != nil {
		return p, "", err
	}
	if info, err := fs.Stat(fsys, dir); err == nil && !info.IsDir() {
		dir, name = path.Dir(dir), filepath.Dir(name)
	}
	var errBefore, errAfter error
	p.Name, p.Notes = source.Dir, source.Notes
	p.Roles, errBefore = readFiles(fsys, dir, name, "before", stated.Before)
	p.Seeds, errAfter = readFiles(fsys, dir, name, "after", stated.After)
	for _, f := range source.Files {
		if f.Autocommit = !f.Transaction; !slices.ContainsFunc(slices.Concat(p.Roles, p.Seeds), func(g sqltext.File) bool { return g.Path == f.Path }) {
			p.Migrations = append(p.Migrations, f.File)
		}
	}
	if mentions(p, queuesJobs) && !mentions(p, installsWorker) {
		const standIn = "graphile_worker (stand-in)"
		p.Roles = append(p.Roles, sqltext.File{Shown: standIn, Path: standIn, Text: embedded("sql/graphile_worker.sql")})
		p.Notes = append(p.Notes, "The schema graphile_worker is installed by a command, so it has a stand-in: add_job drops each job.")
	}
	if err = errors.Join(errBefore, errAfter); err == nil && source.Unapplied != nil {
		err = source.Unapplied
	}
	return p, source.Tool, err
}

var (
	queuesJobs     = regexp.MustCompile(`(?i)\bgraphile_worker"?\."?add_job\b`)
	installsWorker = regexp.MustCompile(`(?i)\bcreate\s+schema\s+(?:if\s+not\s+exists\s+)?"?graphile_worker\b`)
)

func mentions(p *project.Project, pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(p.Files(), func(f sqltext.File) bool { return pattern.MatchString(f.Text) })
}

func readFiles(fsys fs.FS, dir, name, key string, paths []string) (files []sqltext.File, err error) {
	for _, rel := range paths {
		f := sqltext.File{Path: path.Clean(rel), Shown: filepath.Join(name, rel), Autocommit: true}
		if f.Text, err = pgdump.Read(fsys, path.Join(dir, rel), f.Shown, maxFileBytes); err != nil {
			return nil, fmt.Errorf("plain.%s: %w", key, err)
		}
		files = append(files, f)
	}
	return files, nil
}
