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
	register("migration up", migrating(false))
	register("migration list", command{run: (*call).list})
	register("db push", migrating(true))
}

func (k *call) newMigration(_ context.Context, operands []string) error {
	if len(operands) != 1 || strings.ContainsAny(operands[0], `/\`) {
		return errors.New("give the migration one name: supabase migration new NAME")
	}
	return k.addMigration(operands[0], k.stdin())
}

func (k *call) addMigration(name, sql string) error {
	// Two migrations made within a second must not share a version.
	version := ""
	for at := time.Now().UTC(); version == ""; at = at.Add(time.Second) {
		if taken, _ := fs.Glob(k.Workspace.FS(), migrations+"/"+at.Format("20060102150405")+"_*"); taken == nil {
			version = at.Format("20060102150405")
		}
	}
	path := fmt.Sprintf("%s/%s_%s.sql", migrations, version, name)
	return k.finish(k.Workspace.Write(path, sql), "Created new migration at "+path)
}

// migrating returns the command that applies pending migrations, to the linked project or the local stack by default.
func migrating(linkedByDefault bool) command {
	return command{run: func(k *call, ctx context.Context, _ []string) error {
		on, err := k.target(linkedByDefault)
		switch {
		case err != nil:
			return err
		case on == k.Hosted:
			return k.push(ctx, k.given("include-seed"))
		case !k.dryRun:
			return k.finish(k.sync(ctx, false), "Local database is up to date.")
		}
		h, err := k.history(ctx, on)
		if err != nil {
			return err
		}
		for _, f := range h.pending() {
			k.say("Would apply %s", f.Shown)
		}
		return nil
	}}
}

func (k *call) list(ctx context.Context, _ []string) error {
	on, err := k.target(true)
	if err != nil {
		return err
	}
	h, err := k.history(ctx, on)
	if err != nil {
		return err
	}
	sides := map[string][2]string{}
	for _, f := range h.Migrations {
		sides[f.Version] = [2]string{f.Version}
	}
	for _, r := range h.applied {
		sides[r.Version] = [2]string{sides[r.Version][0], r.Version}
	}
	const row = "%-14s | %s"
	k.say(row, "Local", "Remote")
	for _, version := range slices.Sorted(maps.Keys(sides)) {
		k.say(row, sides[version][0], sides[version][1])
	}
	return nil
}
