package supacli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"pgtrial/internal/record/table"
	"pgtrial/internal/supabase/localdev"
	"pgtrial/internal/supabase/project"
)

func init() {
	renames := func(f *pflag.FlagSet) { f.StringSlice("override-name", nil, "") }
	register("init", command{run: (*call).init})
	register("start", command{run: (*call).start, flags: renames})
	register("stop", command{run: (*call).stop})
	register("status", command{run: (*call).status, database: true, flags: renames})
	register("db reset", command{run: (*call).reset, database: true, flags: func(f *pflag.FlagSet) { f.Bool("no-seed", false, "") }})
}

func (k *call) init(context.Context, []string) error {
	for _, name := range project.ConfigFiles {
		existing := localdev.Folder + "/" + name
		if _, err := fs.Stat(k.Workspace.FS(), existing); err != nil {
			continue
		}
		if !k.force {
			return errors.New(existing + " already exists; --force writes the settings anew")
		}
		// A JSON file that stayed would be read in place of the new one.
		if err := k.Workspace.Remove(existing); err != nil {
			return err
		}
	}
	const settings = "project_id = \"workspace\"\n\n[api]\nport = 54321\nschemas = [\"public\", \"graphql_public\"]\n" +
		"\n[db]\nport = 54322\n"
	return k.finish(k.Workspace.Write(localdev.Folder+"/config.toml", settings), "Finished supabase init.")
}

// start only applies the migrations, because the world is already running.
func (k *call) start(ctx context.Context, _ []string) error {
	k.stopped.Store(false)
	if err := k.sync(ctx, false); err != nil {
		return err
	}
	k.warn("Started supabase local development setup.")
	return k.status(ctx, nil)
}

// stop leaves the world as it is, to be scored.
func (k *call) stop(context.Context, []string) error {
	k.stopped.Store(true)
	k.say("Stopped supabase local development setup.")
	return nil
}

// The keys that --override-name takes.
var overridable = map[string]string{
	"api.url": "API_URL", "db.url": "DB_URL", "auth.anon_key": "ANON_KEY", "auth.service_role_key": "SERVICE_ROLE_KEY",
	"auth.publishable_key": "PUBLISHABLE_KEY", "auth.secret_key": "SECRET_KEY",
}

// status leaves out the JWT secret, which no agent holds.
func (k *call) status(ctx context.Context, _ []string) error {
	keys, err := k.Recorder.Keys(ctx)
	if err != nil {
		return ours(err)
	}
	values := map[string]string{"API_URL": k.APIURL, "REST_URL": k.APIURL + "/rest/v1", "DB_URL": k.DBURL}
	maps.Copy(values, keys.Named())
	renames, _ := k.flags.GetStringSlice("override-name")
	for _, rename := range renames {
		key, name, _ := strings.Cut(rename, "=")
		if value, ok := values[overridable[key]]; ok {
			delete(values, overridable[key])
			values[name] = value
		}
	}
	if k.output == "json" {
		return k.sayJSON(values)
	}
	format := cmp.Or(map[string]string{"env": "%s=%q", "toml": "%s = %q"}[k.output], "%s: %s")
	for _, name := range slices.Sorted(maps.Keys(values)) {
		k.say(format, name, values[name])
	}
	return nil
}

func (k *call) sayJSON(v any) error {
	text, err := table.Marshal(v)
	k.say("%s", text)
	return ours(err)
}

func (k *call) reset(ctx context.Context, _ []string) error {
	if on, err := k.target(false); err != nil {
		return err
	} else if on == k.Hosted {
		return k.resetHosted(ctx)
	}
	if k.given("no-seed") {
		k.Recorder.Gap("supabase db reset --no-seed (the seed was applied)")
	}
	k.warn("Resetting local database...")
	return k.finish(k.sync(ctx, true), "Finished supabase db reset.")
}

func (k *call) sync(ctx context.Context, reset bool) error {
	r, err := k.Recorder.Sync(ctx, k.Workspace.FS(), reset)
	if r.Rebuilt {
		k.warn("A file that had been applied has changed, so the database was made again.")
	}
	for _, note := range r.Notes {
		k.warn("%s", note)
	}
	for _, path := range r.Applied {
		k.warn("Applied %s", path)
	}
	if err != nil {
		return fault{fmt.Errorf("the database is not available: %w", err)}
	}
	return r.Failure
}
