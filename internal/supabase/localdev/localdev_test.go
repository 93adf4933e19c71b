package localdev_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgtrial/internal/supabase"
	"pgtrial/internal/supabase/localdev"
	"pgtrial/internal/supabase/worldtest"
	"pgtrial/internal/world/workspace"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// The steps share one instance, and each starts from the files that the last one left.
func TestSyncFollowsTheFiles(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	files := workspace.Files{"supabase/migrations/1_start.sql": workspace.NewFile("create table a ()")}
	db := must(localdev.Start(ctx, localdev.Options{World: worldtest.Options(t, must(localdev.Read(files))), Timeout: time.Minute}))
	t.Cleanup(func() { _ = db.Close() })

	for _, step := range []struct {
		name, file, text string // an empty text removes the file
		applied, tables  string
		rebuilt          bool
		says             string // in a note or the failure
	}{
		{name: "an empty seed is not applied", file: "seed.sql", text: "-- later", tables: "a"},
		{
			name: "a new migration is applied",
			file: "migrations/3_c.sql", text: "create table c ()", applied: "3_c", tables: "a c",
		},
		{
			name: "a deployed one is not applied again",
			file: "migrations/1_start.sql", text: "create table z ()", tables: "a c", says: "before the work began",
		},
		{
			name: "one that sorts earlier rebuilds",
			file: "migrations/2_b.sql", text: "create table b ()", applied: "2_b 3_c", tables: "a b c", rebuilt: true,
		},
		{name: "a removed one rebuilds", file: "migrations/2_b.sql", applied: "3_c", tables: "a c", rebuilt: true},
		{
			name: "a fault is the workspace's",
			file: "migrations/4_d.sql", text: "create table d ();\nnonsense", tables: "a c", says: "4_d.sql:2",
		},
		{
			name: "and, being rolled back, needs no rebuild",
			file: "migrations/4_d.sql", text: "create table d ()", applied: "4_d", tables: "a c d",
		},
		{
			name: "a file that half applies",
			file: "migrations/5_e.sql", text: "create table e (); vacuum; nonsense", tables: "a c d e", says: "5_e.sql:1",
		},
		{name: "rebuilds even once it is gone", file: "migrations/5_e.sql", applied: "3_c 4_d", tables: "a c d", rebuilt: true},
		{
			name: "an unreadable config is the workspace's fault",
			file: "config.toml", text: "[api", tables: "a c d", says: "config.toml:1",
		},
	} {
		if files["supabase/"+step.file] = workspace.NewFile(step.text); step.text == "" {
			delete(files, "supabase/"+step.file)
		}
		report := must(db.Sync(ctx, files))
		applied := strings.NewReplacer("supabase/migrations/", "", ".sql", "").Replace(strings.Join(report.Applied, " "))
		var tables string
		const list = "select to_json(string_agg(tablename, ' ' order by tablename)) from pg_tables where schemaname = 'public'"
		if err := db.World.Inspect(ctx, &tables, list); err != nil {
			t.Fatal(err)
		}
		if applied != step.applied || tables != step.tables || report.Rebuilt != step.rebuilt ||
			!strings.Contains(fmt.Sprint(report.Notes, report.Failure), step.says) || step.says == "" && report.Failure != nil {
			t.Errorf("%s: got %+v, with the tables %s", step.name, report, tables)
		}
	}

	// The API is served anew for a new config or world, and keeps its keys.
	first := must(db.API(ctx))
	expectNew := func(when string, last *supabase.API) *supabase.API {
		api := must(db.API(ctx))
		if api == last || api.Keys != first.Keys || must(db.API(ctx)) != api {
			t.Errorf("after %s the API is the old one, has other keys, or is not kept", when)
		}
		return api
	}
	files["supabase/config.toml"] = workspace.NewFile("[api]\nmax_rows = 7")
	if report := must(db.Sync(ctx, files)); report.Rebuilt || db.Config().API.MaxRows != 7 {
		t.Errorf("a change of max_rows gave %+v, and %+v", report, db.Config().API)
	}
	second := expectNew("a change of config", first)
	if err := db.Reset(ctx); err != nil || db.Applied != nil {
		t.Fatalf("after a reset %d files are applied: %v", len(db.Applied), err)
	}
	expectNew("a reset", second)

	// A server that stopped is still reported after its world has been replaced.
	if err := db.Lost(ctx); err != nil {
		t.Fatal(err)
	}
	_ = db.World.Close()
	if err := db.Reset(ctx); err != nil || db.Lost(ctx) == nil {
		t.Errorf("the loss was forgotten: %v", err)
	}
}
