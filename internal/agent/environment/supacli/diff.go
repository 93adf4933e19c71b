package supacli

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"pgtrial/internal/supabase/localdev"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/supabase/schemadiff"
	"pgtrial/internal/world"
)

func init() {
	register("db diff", command{run: (*call).diff, flags: func(f *pflag.FlagSet) {
		f.StringSliceP("schema", "s", nil, "")
		for _, engine := range []string{"use-migra", "use-pgadmin", "use-pg-schema", "use-pg-delta"} {
			f.Bool(engine, false, "")
		}
	}})
}

var dropping = regexp.MustCompile(`(?i)^(?:alter [^\n]* )?drop `)

// diff writes the migration that would take the workspace's migrations to the database's schema.
func (k *call) diff(ctx context.Context, _ []string) error {
	if strings.ContainsAny(k.file, `/\`) {
		return errors.New("--file takes the name of a new migration, and not a path")
	}
	k.warn("Creating shadow database...")
	wanted, err := k.wantedSchema(ctx)
	if err != nil {
		return err
	}
	var plan schemadiff.Plan
	var refusal error
	schemas, _ := k.flags.GetStringSlice("schema")
	err = k.inShadow(ctx, nil, func(w *world.World) (err error) {
		plan, refusal, err = schemadiff.Migration(ctx, w, wanted, schemas)
		return err
	})
	if err != nil {
		return err
	}
	if refusal != nil {
		k.warn("The diff failed when it was tried on the shadow database, so it needs mending by hand: %v", refusal)
		k.Recorder.Gap("supabase db diff (the diff does not apply: " + refusal.Error() + ")")
	}
	if names := strings.Join(plan.Unwritten, ", "); names != "" {
		k.warn("The diff leaves out these, which need statements by hand: %s", names)
		k.Recorder.Gap("supabase db diff (it leaves out " + names + ")")
	}
	k.warn("Finished supabase db diff.")
	switch {
	case plan.SQL() == "":
		k.warn("No schema changes found")
	case k.file == "":
		k.say("%s", plan.SQL())
	default:
		err = k.addMigration(k.file, plan.SQL())
	}
	if drops := slices.DeleteFunc(plan.Statements, func(sql string) bool { return !dropping.MatchString(sql) }); len(drops) > 0 {
		k.warn("Found drop statements in schema diff. Please double check if these are expected:\n%s", strings.Join(drops, "\n"))
	}
	return err
}

// wantedSchema reads the database that the command names. In place of the local one it takes the declarative schemas, if there are any.
func (k *call) wantedSchema(ctx context.Context) (wanted *schemadiff.Schema, err error) {
	read := func(w *world.World) (err error) {
		wanted, err = schemadiff.Read(ctx, w)
		return err
	}
	target, err := k.target(false)
	if local := errors.Is(err, errStopped) || target == k.Recorder && !k.linked; local {
		if declared, err := localdev.Declared(k.Workspace.FS()); err != nil {
			return nil, err
		} else if declared != nil {
			k.warn("Creating local database from declarative schemas...")
			err := k.inShadow(ctx, declared, read)
			return wanted, err
		}
	}
	if err != nil {
		return nil, err
	}
	err = target.With(func(s *localdev.Instance) error { return ours(read(s.World)) })
	return wanted, err
}

// inShadow calls use with a world of p, or if that is nil of the workspace's migrations. An error of use is ours.
func (k *call) inShadow(ctx context.Context, p *project.Project, use func(*world.World) error) error {
	return k.Recorder.With(func(s *localdev.Instance) (err error) {
		if p == nil {
			if p, err = s.Migrated(k.Workspace.FS()); err != nil {
				return err
			}
		}
		w, err := s.Shadow(ctx, p)
		if _, inFiles := errors.AsType[*world.LoadError](err); inFiles {
			return err
		} else if err != nil {
			return ours(err)
		}
		return ours(errors.Join(use(w), w.Close()))
	})
}
