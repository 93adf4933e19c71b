package supacli

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"pgtrial/internal/agent/recorder"
	"pgtrial/internal/base/value"
	"pgtrial/internal/record/table"
	"pgtrial/internal/supabase"
	"pgtrial/internal/supabase/database"
	"pgtrial/internal/supabase/localdev"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
	"pgtrial/internal/world/sqltext"
)

// This file has the commands that go by a database's history of migrations, as they must on a hosted project.

func init() {
	register("migration repair", command{run: (*call).repair, operands: true, flags: func(f *pflag.FlagSet) { f.String("status", "", "") }})
	register("migration fetch", command{run: (*call).fetch})
}

// history is a workspace's migrations, beside those that a database has recorded.
type history struct {
	*project.Project
	applied []recorded // in order
}

type recorded struct {
	Version, Name string
	Statements    []string
}

func (k *call) history(ctx context.Context, of *recorder.Recorder) (h history, err error) {
	if h.Project, err = localdev.Read(k.Workspace.FS()); err != nil {
		return h, err
	}
	h.Migrations = slices.DeleteFunc(h.Migrations, func(f sqltext.File) bool { return f.Version == "" })
	const sql = `select json_agg(m order by version collate "C") from supabase_migrations.schema_migrations m`
	return h, world.Neutral{World: of.World()}.Inspect(ctx, &h.applied, sql)
}

func (h history) file(version string) *sqltext.File {
	if i := slices.IndexFunc(h.Migrations, func(f sqltext.File) bool { return f.Version == version }); i >= 0 {
		return &h.Migrations[i]
	}
	return nil
}

func (h history) has(version string) bool {
	return slices.ContainsFunc(h.applied, func(r recorded) bool { return r.Version == version })
}

func (h history) pending() []sqltext.File {
	return slices.DeleteFunc(slices.Clone(h.Migrations), func(f sqltext.File) bool { return h.has(f.Version) })
}

// conflict says why the pending migrations cannot simply follow the applied ones.
func (h history) conflict(anyOrder bool) error {
	var strangers, early []string
	for _, r := range h.applied {
		if h.file(r.Version) == nil {
			strangers = append(strangers, r.Version)
		}
	}
	for i, f := range h.Migrations {
		if i > 0 && h.Migrations[i-1].Version == f.Version {
			return fmt.Errorf("%s and %s have the same version", h.Migrations[i-1].Shown, f.Shown)
		} else if !h.has(f.Version) && len(h.applied) > 0 && f.Version < h.applied[len(h.applied)-1].Version {
			early = append(early, f.Shown)
		}
	}
	switch {
	case strangers != nil:
		return fmt.Errorf("remote migration versions not found in local migrations directory.\n\nIf your files are up to date, "+
			"repair the history:\nsupabase migration repair --status reverted %s\n\n"+
			"Or write those migrations as files:\nsupabase migration fetch",
			strings.Join(strangers, " "))
	case early != nil && !anyOrder:
		return fmt.Errorf("found local migration files to be inserted before the last migration on remote database.\n\n"+
			"Run the command again with --include-all to apply them:\n%s", strings.Join(early, "\n"))
	}
	return nil
}

// push applies to the hosted project what its history lacks. A file that has changed since it was applied is not applied again.
func (k *call) push(ctx context.Context, withSeed bool) error {
	h, err := k.history(ctx, k.Hosted)
	if err == nil {
		err = h.conflict(k.given("include-all"))
	}
	if err != nil {
		return err
	}
	pending := &project.Project{Migrations: h.pending()}
	if k.given("include-roles") {
		pending.Roles = h.Roles
	}
	if withSeed {
		var seeded []string
		if err := k.Hosted.World().Inspect(ctx, &seeded, "select json_agg(path) from supabase_migrations.seed_files"); err != nil {
			return err
		}
		pending.Seeds = slices.DeleteFunc(h.Seeds, func(f sqltext.File) bool { return slices.Contains(seeded, localdev.Folder+"/"+f.Path) })
	}
	files := pending.Files()
	if len(files) == 0 {
		return k.finish(nil, "Remote database is up to date.")
	} else if k.dryRun {
		for _, f := range files {
			k.say("Would push %s", f.Shown)
		}
		return nil
	}
	applied, err := supabase.Migrate(ctx, k.Hosted.World(), pending, k.Timeout)
	for _, f := range files[:applied] {
		k.warn("Applied %s", f.Shown)
	}
	if _, inFile := errors.AsType[*world.LoadError](err); !inFile {
		err = ours(err)
	}
	return k.finish(err, "Finished supabase db push.")
}

//go:embed wipe.sql
var wipeSQL string

// resetHosted drops all that the project has made, with its rows. A new world would bring the starting rows back, and so hide the loss.
func (k *call) resetHosted(ctx context.Context) error {
	if !k.given("yes") && !strings.HasPrefix(strings.ToLower(k.stdin()), "y") {
		return errors.New("this would delete all data of the remote database. Give --yes to go on")
	}
	k.warn("Resetting remote database...")
	if err := k.execute(ctx, k.Hosted, strings.ReplaceAll(wipeSQL, "@platform@", value.Text(database.Schemas))); err != nil {
		return err
	}
	return k.push(ctx, !k.given("no-seed"))
}

func (k *call) execute(ctx context.Context, on *recorder.Recorder, sql string, params ...[]byte) error {
	_, err := on.World().Execute(ctx, sql, k.Timeout, table.Limits{Rows: 1, Bytes: 100}, params...)
	return err
}

// repair changes the history, and runs no migration. With no versions, it makes the history that of the files.
func (k *call) repair(ctx context.Context, versions []string) error {
	status, _ := k.flags.GetString("status")
	if status != "applied" && status != "reverted" {
		return errors.New("give --status applied or --status reverted")
	} else if len(versions) == 0 && !k.given("yes") {
		return errors.New("give the versions to repair, or --yes to replace the whole history")
	}
	on, err := k.target(true)
	if err != nil {
		return err
	}
	h, err := k.history(ctx, on)
	if err != nil {
		return err
	}
	removed, added := versions, []recorded{}
	if len(versions) == 0 {
		for _, r := range h.applied {
			removed = append(removed, r.Version)
		}
		for _, f := range h.Migrations {
			versions = append(versions, f.Version)
		}
	}
	for _, version := range versions {
		switch f := h.file(version); {
		case version == "" || strings.Trim(version, "0123456789") != "":
			return fmt.Errorf("%q is not a version: that is the number at the start of a migration's name", version)
		case status == "reverted":
		case f == nil:
			return fmt.Errorf("there is no file %s/%s_*.sql", migrations, version)
		default:
			r := recorded{Version: version, Name: f.Title}
			for _, s := range sqltext.Split(f.Text) {
				r.Statements = append(r.Statements, s.SQL)
			}
			added = append(added, r)
		}
	}
	const remove = "delete from supabase_migrations.schema_migrations where $1::jsonb ? version"
	const add = `insert into supabase_migrations.schema_migrations (version, name, statements)
		select * from json_to_recordset($1::json) as m ("Version" text, "Name" text, "Statements" text[]) on conflict do nothing`
	if err = k.execute(ctx, on, remove, []byte(value.Text(removed))); err == nil {
		err = k.execute(ctx, on, add, []byte(value.Text(added)))
	}
	return k.finish(err, fmt.Sprintf("Repaired migration history: %v => %s", versions, status))
}

// fetch writes a file for each migration of the history.
func (k *call) fetch(ctx context.Context, _ []string) error {
	on, err := k.target(true)
	if err != nil {
		return err
	}
	h, err := k.history(ctx, on)
	for i := 0; i < len(h.applied) && err == nil; i++ {
		r := h.applied[i]
		name := r.Version + "_" + r.Name + ".sql"
		if strings.Contains(name, "/") || !fs.ValidPath(name) {
			return fmt.Errorf("the migration %q cannot be a file's name", name)
		}
		err = k.finish(k.Workspace.Write(migrations+"/"+name, strings.Join(r.Statements, ";\n")+";\n"), "Wrote "+migrations+"/"+name)
	}
	return err
}
