package machine

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"pgtrial/internal/access/audit"
	"pgtrial/internal/base/textfile"
	"pgtrial/internal/base/usage"
	"pgtrial/internal/plain"
	"pgtrial/internal/plain/tenancy"
	"pgtrial/internal/platform"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
	"pgtrial/internal/world/sqltext"
)

// AuditFlags are the flags of access and init.
type AuditFlags struct {
	Flags
	Users []string
	Rows  string // a file of SQL
}

// Audit is a project whose access is to be measured.
type Audit struct {
	Database Database
	Dir      string // the project's folder, as the user named it
	Options  audit.Options
	Rows     *sqltext.File // nil if the user adds none
}

// ReadAudit reads the project that the user named, or else the one in the current folder. The built-in
// project is never the default, since its clean result would be taken for the user's own.
func (m *Machine) ReadAudit(flags AuditFlags) (a Audit, err error) {
	if !flags.Attach && m.ProjectDir(flags.Flags).Value == "" {
		if flags.Project, err = m.projectHere(); err != nil {
			return a, err
		}
	}
	if a.Database, err = m.Database(flags.Flags); err != nil {
		return a, err
	}
	a.Dir, a.Options.Intended = m.ProjectDir(flags.Flags).Value, m.Config.Access.Intended
	if a.Options.SignUp = m.Config.Access.SignUp; flags.Users == nil {
		flags.Users = m.Config.Access.Users
	}
	for _, email := range flags.Users {
		if !slices.Contains(a.Options.Users, email) {
			a.Options.Users = append(a.Options.Users, email)
		}
	}
	if !flags.Attach {
		a.Options.Fixes = true
		a.Options.Config, a.Options.Files = a.Database.Project.Config, a.Database.Project.Files()
		a.Rows, err = m.ReadRows(flags.Rows)
	} else if flags.Rows != "" {
		err = usage.Errorf("--attach never writes, so it cannot go with --rows")
	}
	return a, err
}

// projectHere returns "." if the current folder has a project. Otherwise its error suggests one that is nearby.
func (m *Machine) projectHere() (string, error) {
	here, err := filepath.Abs(".")
	if err != nil {
		return "", err
	}
	if _, err := os.Stat("supabase"); err == nil || filepath.Base(here) == "supabase" || m.Config.Plain != nil {
		return ".", nil
	}
	for _, pattern := range []string{".", "..", "../..", "*", "*/*", "*/*/*"} {
		found, _ := filepath.Glob(filepath.Join(pattern, "[sS]upabase"))
		for _, dir := range found {
			if project.Sign(os.DirFS(filepath.Dir(dir)), filepath.Base(dir)) == "" {
				continue
			}
			if filepath.Base(dir) == "supabase" {
				dir = filepath.Dir(dir)
			}
			return "", usage.Errorf("there is no supabase folder in %s; try --project %s", here, dir)
		}
	}
	if _, _, err := plain.Read(os.DirFS("/"), path.Join(".", here), ".", tenancy.Stated{}); !errors.Is(err, platform.ErrNone) {
		return ".", nil // whatever else is wrong with it is said when it is read
	}
	return "", usage.Errorf("there is no supabase folder in %s, nor other migrations; --project names one, and --project %s is an example",
		here, ExampleProject)
}

// ReadRows reads the file that --rows or pgtrial.yaml names, and returns nil if neither does.
func (m *Machine) ReadRows(flag string) (*sqltext.File, error) {
	path := cmp.Or(flag, m.Config.Access.Rows)
	if path == "" {
		return nil, nil
	}
	text, err := textfile.Read(os.DirFS(filepath.Dir(path)), filepath.Base(path), path, int64(m.Config.Limits.SuiteBytes))
	return &sqltext.File{Shown: path, Path: filepath.Base(path), Text: text}, usage.Mark(err)
}

// ownTablesSQL asks whether there is a bucket, or a table or a view that is neither Supabase's nor an extension's.
const ownTablesSQL = `select to_json(exists (
  select from pg_class c join pg_namespace n on n.oid = c.relnamespace
  where c.relkind in ('r', 'p', 'v', 'm', 'f') and n.nspname !~ '^pg_' and n.nspname <> 'information_schema'
    and n.nspname <> all (string_to_array($1, ','))
    and not exists (select from pg_depend where (classid, objid, deptype) = (c.tableoid, c.oid, 'e')))
  or coalesce(pg_relation_size(to_regclass('storage.buckets')) > 0, false))`

// StartAudit starts a writable world with the user's extra rows. It refuses one with no table, since
// finding nothing wrong in that would say nothing about the user's project. The caller closes the world.
func (m *Machine) StartAudit(ctx context.Context, a Audit) (*world.World, error) {
	a.Database.Writable = true
	w, err := m.Start(ctx, a.Database.WithSeed(a.Rows))
	if err != nil {
		return nil, err
	}
	var found bool
	err = world.Neutral{World: w}.Inspect(ctx, &found, ownTablesSQL, strings.Join(w.PlatformSchemas(), ","))
	if err == nil && !found {
		err = usage.Errorf("%s has no table of its own, so there is nothing to measure", w.Info.Project)
	}
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// Audit measures who can do what in the project or attached database that flags name.
func (m *Machine) Audit(ctx context.Context, flags AuditFlags) (*audit.Report, error) {
	a, err := m.ReadAudit(flags)
	if err != nil {
		return nil, err
	}
	w, err := m.StartAudit(ctx, a)
	if err != nil {
		return nil, err
	}
	defer w.Close()
	measure := audit.Run
	if flags.Attach {
		measure = audit.Attached
	}
	if again, ok := w.Options(); ok {
		a.Options.Again = func(ctx context.Context) (*world.World, error) { return world.Start(ctx, again) }
	}
	a.Options.Progress = m.Progress.Search
	found, err := measure(ctx, w, a.Options)
	m.Progress.Clear()
	if err == nil {
		m.Note(found.Notes...)
	}
	return found, err
}
