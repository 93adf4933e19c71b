package supacli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"pgtrial/internal/supabase/localdev"
)

const migrations = localdev.Folder + "/migrations"

func init() {
	register("migration new", command{run: (*call).newMigration, operands: true})
	register("migration up", command{run: (*call).migrate, database: true})
	register("migration list", command{run: (*call).list, database: true})
	register("db push", command{run: (*call).migrate, database: true})
}

func (k *call) newMigration(_ context.Context, operands []string) error {
	if len(operands) != 1 || strings.ContainsAny(operands[0], `/\`) {
		return errors.New("give the migration one name: supabase migration new NAME")
	}
	// Two migrations made within a second must not share a version.
	version := ""
	for at := time.Now().UTC(); version == ""; at = at.Add(time.Second) {
		if taken, _ := fs.Glob(k.Workspace.FS(), migrations+"/"+at.Format("20060102150405")+"_*"); taken == nil {
			version = at.Format("20060102150405")
		}
	}
	path := fmt.Sprintf("%s/%s_%s.sql", migrations, version, operands[0])
	return k.finish(k.Workspace.Write(path, k.stdin()), "Created new migration at "+path)
}

func (k *call) migrate(ctx context.Context, _ []string) error {
	if !k.dryRun {
		return k.finish(k.sync(ctx, false), "Local database is up to date.")
	}
	local, applied, err := k.versions(ctx)
	for _, version := range slices.Sorted(maps.Keys(local)) {
		if !slices.Contains(applied, version) {
			k.say("Would apply %s", local[version])
		}
	}
	return err
}

// versions returns the workspace's migrations by version, and the versions that the database has.
func (k *call) versions(ctx context.Context) (local map[string]string, applied []string, err error) {
	p, err := localdev.Read(k.Workspace.FS())
	if err != nil {
		return nil, nil, err
	}
	local = map[string]string{}
	for _, f := range p.Migrations {
		if f.Version != "" {
			local[f.Version] = f.Shown
		}
	}
	err = k.Recorder.With(func(s *localdev.Instance) error {
		return s.World.Inspect(ctx, &applied, "select json_agg(version) from supabase_migrations.schema_migrations")
	})
	return local, applied, err
}

func (k *call) list(ctx context.Context, _ []string) error {
	local, applied, err := k.versions(ctx)
	if err != nil {
		return err
	}
	const row = "%-14s | %s"
	k.say(row, "Local", "Remote")
	for _, version := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(applied), maps.Keys(local))))) {
		here, there := "", ""
		if local[version] != "" {
			here = version
		}
		if slices.Contains(applied, version) {
			there = version
		}
		k.say(row, here, there)
	}
	return nil
}
