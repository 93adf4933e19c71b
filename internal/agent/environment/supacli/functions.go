package supacli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"pgtrial/internal/agent/recorder"
	"pgtrial/internal/base/environ"
	"pgtrial/internal/base/textfile"
	"pgtrial/internal/supabase/functions"
	"pgtrial/internal/supabase/localdev"
	"pgtrial/internal/supabase/project"
)

func init() {
	envFile := func(f *pflag.FlagSet) { f.String("env-file", "", "") }
	register("functions new", command{run: (*call).newFunction, operands: true})
	register("functions serve", command{run: (*call).serveFunctions, operands: true, database: true, flags: func(f *pflag.FlagSet) {
		envFile(f)
		f.Bool("no-verify-jwt", false, "")
	}})
	register("functions deploy", command{run: (*call).deployFunctions, operands: true, flags: func(f *pflag.FlagSet) {
		for _, name := range []string{"no-verify-jwt", "prune", "use-api", "use-docker"} {
			f.Bool(name, false, "")
		}
		f.UintP("jobs", "j", 1, "")
	}})
	register("functions list", command{run: (*call).listFunctions})
	register("functions delete", command{run: (*call).deleteFunction, operands: true})
	register("secrets set", command{run: (*call).setSecrets, operands: true, flags: envFile})
	register("secrets list", command{run: (*call).listSecrets})
	register("secrets unset", command{run: (*call).unsetSecrets, operands: true})
}

func functionsOf(rec *recorder.Recorder) (store *functions.Store) {
	_ = rec.With(func(s *localdev.Instance) error { store = s.Functions(); return nil }) // that gives no error
	return store
}

// deployed returns the functions and the secrets of the hosted project.
func (k *call) deployed() (*functions.Store, error) {
	rec, err := k.hosted()
	if err != nil {
		return nil, err
	}
	return functionsOf(rec), nil
}

const newFunction = `import "jsr:@supabase/functions-js/edge-runtime.d.ts";

Deno.serve(async (req) => {
  const { name } = await req.json();
  return Response.json({ message: "Hello " + name + "!" });
});
`

func (k *call) newFunction(_ context.Context, slugs []string) error {
	if len(slugs) != 1 {
		return errors.New("give the name of one function")
	} else if err := project.CheckSlug(slugs[0]); err != nil {
		return err
	}
	folder := project.FunctionsFolder + "/" + slugs[0]
	if _, err := fs.Stat(k.Workspace.FS(), folder+"/index.ts"); err == nil {
		return errors.New(folder + "/index.ts already exists")
	}
	err := k.Workspace.Write(folder+"/index.ts", newFunction)
	if _, missing := fs.Stat(k.Workspace.FS(), folder+"/deno.json"); err == nil && missing != nil {
		err = k.Workspace.Write(folder+"/deno.json", "{\n  \"imports\": {}\n}\n")
	}
	return k.finish(err, "Created new Function at "+folder)
}

// serveFunctions prints what the functions log, until it is ended. They are served with or without it. Its flags hold until it
// is run again or the agent has finished, because a command's background processes end with that command.
func (k *call) serveFunctions(ctx context.Context, _ []string) error {
	secrets, err := k.envFile()
	if err != nil {
		return err
	}
	store := functionsOf(k.Recorder)
	store.Follow(k.Workspace.FS())
	store.Override(functions.Overrides{NoVerifyJWT: k.given("no-verify-jwt"), Secrets: secrets})
	messages := make(chan functions.Message, 1000)
	defer store.Listen(func(m functions.Message) {
		select {
		case messages <- m:
		default: // nobody is reading
		}
	})()
	k.warn("Serving functions on %s%s/<function-name>", k.APIURL, functions.Prefix)
	for _, f := range store.Served() {
		k.warn(" - %s%s/%s", k.APIURL, functions.Prefix, f.Slug)
	}
	k.send("wait", "")
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_, _ = io.Copy(io.Discard, k.from)
	}()
	for {
		select {
		case m := <-messages:
			k.warn("[%s] %s: %s", m.Level, m.Slug, m.Text)
		case <-ended:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
}

// envFile returns the variables of --env-file, without those that the platform sets itself.
func (k *call) envFile() (map[string]string, error) {
	values := map[string]string{}
	name, _ := k.flags.GetString("env-file")
	if name == "" {
		return values, nil
	}
	text, err := k.read(name)
	if err != nil {
		return nil, err
	}
	// The script drops NUL bytes, which leaves of UTF-16 its mark and the text.
	if text, err = textfile.Decode(name, []byte(strings.TrimPrefix(text, "\xff\xfe"))); err != nil {
		return nil, err
	}
	for _, v := range environ.Parse(text) {
		k.addSecret(values, v.Name, v.Value)
	}
	return values, nil
}

func (k *call) addSecret(values map[string]string, name, value string) {
	if strings.HasPrefix(name, "SUPABASE_") {
		k.warn("Env name cannot start with SUPABASE_, skipping: %s", name)
	} else {
		values[name] = value
	}
}

func (k *call) deployFunctions(_ context.Context, slugs []string) error {
	store, err := k.deployed()
	if err != nil {
		return err
	}
	local := project.ReadEdge(k.Workspace.FS(), localdev.Folder).Functions
	has := func(slug string) bool {
		return slices.ContainsFunc(local, func(f project.Function) bool { return f.Slug == slug })
	}
	for _, slug := range slugs {
		if !has(slug) {
			return fmt.Errorf("there is no %s/%s/index.ts, or config.toml turns that function off", project.FunctionsFolder, slug)
		}
	}
	if len(local) == 0 {
		return errors.New("no Functions were found in " + project.FunctionsFolder)
	}
	var done []string
	for _, f := range local {
		if len(slugs) > 0 && !slices.Contains(slugs, f.Slug) {
			continue
		}
		if k.flags.Changed("no-verify-jwt") {
			f.VerifyJWT = !k.given("no-verify-jwt")
		}
		if _, err := store.Deploy(f); err != nil {
			return fmt.Errorf("failed to deploy %s: %w", f.Slug, err)
		}
		done = append(done, f.Slug)
	}
	for _, d := range store.List() {
		if k.given("prune") && !has(d.Slug) && store.Delete(d.Slug) {
			k.say("Deleted Function %s", d.Slug)
		}
	}
	k.say("Deployed Functions: %s", strings.Join(done, ", "))
	return nil
}

func (k *call) listFunctions(context.Context, []string) error {
	store, err := k.deployed()
	if err != nil {
		return err
	}
	const row = "%-36s | %-20s | %-6s | %-7v | %s"
	listed := []map[string]any{}
	if k.output != "json" {
		k.say(row, "ID", "SLUG", "STATUS", "VERSION", "UPDATED_AT (UTC)")
	}
	for _, d := range store.List() {
		listed = append(listed, map[string]any{
			"id": d.ID, "slug": d.Slug, "name": d.Slug, "status": "ACTIVE", "version": d.Version, "verify_jwt": d.VerifyJWT,
			"created_at": d.Created.UnixMilli(), "updated_at": d.Updated.UnixMilli(),
		})
		if k.output != "json" {
			k.say(row, d.ID, d.Slug, "ACTIVE", d.Version, d.Updated.UTC().Format(time.DateTime))
		}
	}
	if k.output == "json" {
		return k.sayJSON(listed)
	}
	return nil
}

func (k *call) deleteFunction(_ context.Context, slugs []string) error {
	store, err := k.deployed()
	switch {
	case err != nil:
		return err
	case len(slugs) != 1:
		return errors.New("give the name of one function")
	case !store.Delete(slugs[0]):
		return fmt.Errorf("the function %s is not deployed", slugs[0])
	}
	return k.finish(nil, "Deleted Function "+slugs[0])
}

func (k *call) setSecrets(_ context.Context, pairs []string) error {
	store, err := k.deployed()
	if err != nil {
		return err
	}
	values, err := k.envFile()
	if err != nil {
		return err
	}
	for i, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		if !ok { // it may be a value, so it is not repeated
			return fmt.Errorf("argument %d is not NAME=VALUE", i+1)
		}
		k.addSecret(values, name, value)
	}
	if len(values) == 0 {
		return errors.New("no secret was given: give NAME=VALUE, or --env-file")
	}
	return k.finish(store.SetSecrets(values), "Finished supabase secrets set: "+strings.Join(slices.Sorted(maps.Keys(values)), ", "))
}

func (k *call) listSecrets(context.Context, []string) error {
	store, err := k.deployed()
	if err != nil {
		return err
	}
	const row = "%-30s | %s"
	listed := []map[string]string{}
	if k.output != "json" {
		k.say(row, "NAME", "DIGEST")
	}
	for _, s := range store.Secrets() {
		if listed = append(listed, map[string]string{"name": s.Name, "value": s.Digest}); k.output != "json" {
			k.say(row, s.Name, s.Digest)
		}
	}
	if k.output == "json" {
		return k.sayJSON(listed)
	}
	return nil
}

func (k *call) unsetSecrets(_ context.Context, names []string) error {
	store, err := k.deployed()
	if err != nil {
		return err
	} else if len(names) == 0 {
		return errors.New("give the names of the secrets to unset")
	}
	return k.finish(store.UnsetSecrets(names...), "Finished supabase secrets unset.")
}
