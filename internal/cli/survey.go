package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"pgtrial/internal/access/audit"
	"pgtrial/internal/base/textfile"
	"pgtrial/internal/supabase/database"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
	"pgtrial/internal/world/sqltext"
)

// surveyFlags are those that access and init share.
type surveyFlags struct {
	users []string
	rows  string
}

func (s *surveyFlags) addFlags(flags *pflag.FlagSet) {
	flags.StringSliceVar(&s.users, "user", nil, "one of the project's users to try, by `EMAIL`; repeatable or comma-separated (default: one for each pattern of access)")
	flags.StringVar(&s.rows, "rows", "", "a `FILE` of SQL that adds rows, for tables that pgtrial cannot fill")
}

// needProject makes the project here the one to use, unless another is named. If there is none, the
// built-in project does not stand in: its clean result would be taken for the user's own.
func (a *app) needProject() error {
	if a.attach || a.chooseProject().value != "" {
		return nil
	}
	here, err := filepath.Abs(".")
	if err != nil {
		return err
	}
	if _, err := os.Stat("supabase"); err == nil || filepath.Base(here) == "supabase" {
		a.project = "."
		return nil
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
			return mistakef("there is no supabase folder in %s; try --project %s", here, dir)
		}
	}
	return mistakef("there is no supabase folder in %s; --project names one, and --project %s is an example", here, builtInProjectFlag)
}

// ownTablesSQL asks whether there is a table or a view that is neither Supabase's nor an extension's.
const ownTablesSQL = `select to_json(exists (
  select from pg_class c join pg_namespace n on n.oid = c.relnamespace
  where c.relkind in ('r', 'p', 'v', 'm', 'f') and n.nspname !~ '^pg_' and n.nspname <> 'information_schema'
    and n.nspname <> all (string_to_array($1, ','))
    and not exists (select from pg_depend where (classid, objid, deptype) = (c.tableoid, c.oid, 'e'))))`

// startSurvey is start, for a world whose tables are to be surveyed. One with no table is
// refused, since finding nothing wrong in it would say nothing about the user's project.
func (a *app) startSurvey(ctx context.Context, b blueprint) (*world.World, error) {
	w, err := a.start(ctx, b)
	if err != nil {
		return nil, err
	}
	var found bool
	err = world.Neutral{World: w}.Inspect(ctx, &found, ownTablesSQL, strings.Join(database.Schemas, ","))
	if err == nil && !found {
		err = mistakef("%s has no table of its own, so there is nothing to measure", w.Info.Project)
	}
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// options also returns the file of rows, or nil.
func (s *surveyFlags) options(a *app, b blueprint) (audit.Options, *sqltext.File, error) {
	o := audit.Options{Users: s.users, Intended: a.config.Access.Intended}
	if o.Users == nil && len(a.config.Access.Users) > 0 {
		o.Users = a.config.Access.Users
	}
	named := map[string]bool{}
	o.Users = slices.DeleteFunc(slices.Clone(o.Users), func(email string) (again bool) {
		again, named[email] = named[email], true
		return again
	})
	path := cmp.Or(s.rows, a.config.Access.Rows)
	if b.project == nil && s.rows != "" {
		return o, nil, mistakef("--attach never writes, so it cannot go with --rows")
	} else if b.project == nil {
		return o, nil, nil
	}
	if o.Config = b.project.Config; path == "" {
		return o, nil, nil
	}
	text, err := textfile.Read(os.DirFS(filepath.Dir(path)), filepath.Base(path), path, int64(a.config.Limits.SuiteBytes))
	if err != nil {
		return o, nil, mistake{err}
	}
	return o, &sqltext.File{Shown: path, Path: filepath.Base(path), Text: text}, nil
}
