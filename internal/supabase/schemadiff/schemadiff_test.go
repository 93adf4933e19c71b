package schemadiff_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"pgtrial/internal/check/catalog"
	"pgtrial/internal/supabase/schemadiff"
	"pgtrial/internal/supabase/worldtest"
	"pgtrial/internal/world"
)

func start(t *testing.T, name string) *world.World {
	t.Helper()
	sql, err := os.ReadFile("testdata/" + name + ".sql")
	if err != nil && name != "empty" {
		t.Fatal(err)
	}
	o := worldtest.Options(t, worldtest.Migration(t, string(sql)))
	o.Writable = true
	return worldtest.StartWith(t, o)
}

func read(t *testing.T, w *world.World) *schemadiff.Schema {
	t.Helper()
	s, err := schemadiff.Read(t.Context(), w)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func execute(t *testing.T, w *world.World, sql string) {
	t.Helper()
	if _, err := w.Execute(t.Context(), sql, time.Minute, worldtest.Limits); err != nil {
		t.Fatalf("%v\n%s", err, sql)
	}
}

func migration(t *testing.T, shadow *world.World, wanted *schemadiff.Schema, schemas ...string) schemadiff.Plan {
	t.Helper()
	plan, refusal, err := schemadiff.Migration(t.Context(), shadow, wanted, schemas)
	if refusal != nil || err != nil {
		t.Fatalf("%v %v\n%s", refusal, err, plan.SQL())
	}
	return plan
}

// The package catalog is the oracle: it reads the catalog in its own way, and must find the migrated database to be the wanted one.
func TestApplyingTheDiffLeavesNoDiff(t *testing.T) {
	for _, tc := range []struct{ from, to, rows string }{
		{"empty", "after", ""},
		{"after", "empty", ""},
		{"after", "before", ""},
		{"before", "after", `[{"row":"(kept,ok,{ok},l,x,3,12,new,kept)"}]`},
	} {
		t.Run(tc.from+" to "+tc.to, func(t *testing.T) {
			t.Parallel()
			wanted, migrated := start(t, tc.to), start(t, tc.from)
			plan := migration(t, start(t, tc.from), read(t, wanted))
			execute(t, migrated, plan.SQL())

			snapshot, err := catalog.Take(t.Context(), world.Neutral{World: wanted})
			if err != nil {
				t.Fatal(err)
			}
			changes, err := snapshot.Changes(t.Context(), world.Neutral{World: migrated})
			if err != nil {
				t.Fatal(err)
			}
			for _, c := range changes {
				// PostgreSQL prints that one constraint otherwise once it has read its own print.
				if c.Kind != "rows" && c.Name != "New Schema.items.items_check" {
					t.Errorf("%s: %s\n%s\n%s", c.Kind, c.Says, c.Before, c.After)
				}
			}
			if tc.rows != "" {
				const sql = `select (title, feeling, feelings, size, kind, points, twice, "Added", name)::text as row from notes, tags`
				if got, err := migrated.Execute(t.Context(), sql, time.Minute, worldtest.Limits); err != nil || string(got.Table.Objects()) != tc.rows {
					t.Errorf("the rows are %+v, %v", got, err)
				}
			}
			if again := migration(t, migrated, read(t, wanted)); again.SQL() != "" {
				t.Errorf("a diff is left:\n%s", again.SQL())
			}
			if t.Failed() {
				t.Log(plan.SQL())
			}
		})
	}
}

func TestASmallChangeGetsASmallMigration(t *testing.T) {
	t.Parallel()
	w := start(t, "before")
	for _, tc := range []struct{ change, schemas, want string }{
		{change: "alter table tags add note_on date not null default now()",
			want: "alter table public.tags add column note_on date default now() not null"},
		{change: "alter type size add value 'm' before 'l'", want: "alter type public.size add value 'm' before 'l'"},
		{change: "alter table tags enable row level security; revoke delete on tags from anon",
			want: "alter table public.tags enable row level security; revoke delete on table public.tags from anon"},
		{change: "alter view titles set (security_invoker = on)", want: "alter view public.titles set (security_invoker = 'on')"},
		{change: "create table private.a (); create table b ()", schemas: "private", want: "create table private.a ( )"},
		{change: "create aggregate total(int) (sfunc = int4pl, stype = int)", want: "aggregate public.total(integer)"},
	} {
		from := read(t, w)
		execute(t, w, tc.change)
		to := read(t, w)
		if tc.schemas != "" {
			to = to.Within([]string{tc.schemas}, from)
		}
		plan := schemadiff.Diff(from, to)
		got := regexp.MustCompile(`\s+`).ReplaceAllString(strings.Join(slices.Concat(plan.Statements, plan.Unwritten), "; "), " ")
		if diff := cmp.Diff(tc.want, got); diff != "" {
			t.Errorf("%s:\n%s", tc.change, diff)
		}
	}
}
