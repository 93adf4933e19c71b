package diff_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"pgtrial/internal/access/diff"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/supabase/worldtest"
	"pgtrial/internal/world"
)

type files = map[string]string

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func compare(t *testing.T, base, head files, accepted map[string]string) *diff.Report {
	t.Helper()
	r, err := diff.Run(t.Context(), diff.Options{
		Base: worldtest.Project(t, base), Head: worldtest.Project(t, head), Timeout: time.Minute, Accepted: accepted,
		Start: func(ctx context.Context, p *project.Project) (*world.World, error) {
			o := worldtest.Options(t, p)
			o.Writable = true
			return world.Start(ctx, o)
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	var listing strings.Builder
	for _, c := range r.Changes {
		fmt.Fprintf(&listing, "\n%t %s: %s\n      %s, %s:%d | %q | %.100s | %.100s", c.Fails, c.ID, c.Says, c.Cause, c.File, c.Line,
			c.Steps, c.Before, c.After)
	}
	t.Log(listing.String(), r.Notes)
	return r
}

// migrate compares base.sql with itself and a migration. SQL above "-- then" is in both.
func migrate(t *testing.T, sql string, accepted map[string]string) *diff.Report {
	t.Helper()
	base := files{"migrations/1_base.sql": read(t, "testdata/base.sql")}
	head := files{"migrations/1_base.sql": base["migrations/1_base.sql"], "migrations/3_change.sql": sql}
	if more, change, ok := strings.Cut(sql, "-- then\n"); ok {
		base["migrations/2_more.sql"], head["migrations/2_more.sql"], head["migrations/3_change.sql"] = more, more, change
	}
	return compare(t, base, head, accepted)
}

func exitCode(r *diff.Report) string {
	if r.Failed() {
		return "1"
	} else if r.Incomplete() {
		return "3"
	}
	return "0"
}

// expect checks a report against a line such as "1 gained: A member can now read".
func expect(t *testing.T, r *diff.Report, want string) {
	t.Helper()
	code, change, _ := strings.Cut(want, " ")
	kind, words, _ := strings.Cut(change, ": ")
	if exitCode(r) != code {
		t.Errorf("the exit code is %s, want %s", exitCode(r), code)
	}
	i := slices.IndexFunc(r.Changes, func(c diff.Change) bool {
		return string(c.Kind) == kind && strings.Contains(strings.ToLower(c.Says), strings.ToLower(words)) && c.Fails == (code == "1")
	})
	switch {
	case change == "" && len(r.Changes) > 0:
		t.Error("want no change")
	case change != "" && i < 0:
		t.Errorf("no change is %s", change)
	case change != "" && code != "0" && r.Changes[i].File == "" && len(r.Applied) > 0:
		t.Errorf("%s has no place", r.Changes[i].ID)
	}
}

func eachCase(t *testing.T, name string) {
	for _, f := range txtar.Parse([]byte(read(t, "testdata/"+name+".txtar"))).Files {
		t.Run(f.Name, func(t *testing.T) {
			t.Parallel()
			want, sql, _ := strings.Cut(string(f.Data), "\n")
			expect(t, migrate(t, sql, nil), strings.TrimPrefix(want, "-- "))
		})
	}
}

func TestSampleMigrations(t *testing.T) {
	t.Parallel()
	eachCase(t, "samples")
}

func TestEachKindOfMigration(t *testing.T) {
	t.Parallel()
	eachCase(t, "harmless")
	eachCase(t, "harmful")
}

// The broken schema is the mended one's only migration, edited.
func TestReportedBugs(t *testing.T) {
	t.Parallel()
	paths, _ := filepath.Glob("../audit/testdata/bugs/*/fixed.sql")
	if len(paths) == 0 {
		t.Fatal("there are no cases")
	}
	for _, path := range paths {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			t.Parallel()
			fixed, broken := read(t, path), read(t, filepath.Join(filepath.Dir(path), "broken.sql"))
			r := compare(t, files{"migrations/1_app.sql": fixed}, files{"migrations/1_app.sql": broken}, nil)
			if !slices.ContainsFunc(r.Changes, func(c diff.Change) bool { return c.Fails && c.Kind != diff.Destroyed }) {
				t.Error("nothing fails")
			}
		})
	}
}

func TestOtherWaysToChangeAProject(t *testing.T) {
	t.Parallel()
	base := read(t, "testdata/base.sql")
	edit := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(base) }
	widen := []string{"using (private.org_admin(org_id))", "using (private.in_org(org_id))"}
	const (
		m1, m2, schema, seed, config = "migrations/1_base.sql", "migrations/2_change.sql", "schemas/app.sql", "seed.sql", "config.toml"

		gain  = "1 gained: A member can now read invoices of their org"
		kinds = `create table kinds (id uuid primary key default gen_random_uuid(), name text not null);
			insert into kinds (name) values ('a bug'), ('a wish'); alter table kinds enable row level security;
			create policy everyone on kinds for select using (true); alter table tickets add kind_id uuid not null references kinds;`
		seeded = `insert into orgs (name) values ('Ours');
			insert into invoices (org_id, memo, cents) select id, 'A refund', -5 from orgs;`
		hidden = `create table private.keys (id serial primary key, user_id uuid references auth.users, label text);
			grant select on private.keys to authenticated;`
	)
	for name, c := range map[string]struct {
		base, head files
		want       string
	}{
		"edited":             {files{m1: base}, files{m1: edit(widen...)}, gain},
		"edited comment":     {files{m1: base + kinds}, files{m1: "-- The schema\n" + base + kinds}, "0"},
		"edited, random ids": {files{m1: base + kinds}, files{m1: edit("body text", "body text, due date") + kinds}, "0"},
		"edited, renamed":    {files{m1: base}, files{m1: edit("body text", "details text")}, "0"},
		"edited and added":   {files{m1: base}, files{m1: edit(widen...), m2: "alter table tickets rename to issues"}, gain},
		"squashed":           {files{m1: base, m2: kinds}, files{"migrations/3_all.sql": base + kinds}, "0"},
		"migration removed": {
			files{m1: edit(widen...), m2: "alter policy invoices_read on invoices " + widen[0]}, files{m1: edit(widen...)}, gain,
		},
		"declarative":         {files{schema: base}, files{schema: edit(widen...)}, gain},
		"declarative, a drop": {files{schema: base}, files{schema: edit("body text, ", "")}, "1 destroyed: tickets.body"},
		"declarative, a type": {files{schema: base}, files{schema: edit("body text", "body varchar(80)")},
			"3 unmeasured: tickets.body"},
		"declarative, a name": {files{schema: base}, files{schema: edit("body text", "note text")},
			"3 unmeasured: tickets.body as note"},
		"declarative, required column": {
			files{schema: base}, files{schema: edit(append(widen, "cents int", "due date not null, cents int")...)}, gain,
		},
		"fails on seeds": {
			files{m1: base, seed: seeded}, files{m1: base, seed: seeded, m2: "alter table invoices add check (cents > 0)"},
			"1 blocked: rows of invoices that BASE's seeds make",
		},
		"bucket in the config": {
			files{m1: base}, files{m1: base, config: "[storage.buckets.files]\npublic = true"}, "1 gained: The bucket files is now public",
		},
		"schema exposed": {
			files{m1: base + hidden}, files{m1: base + hidden, config: "[api]\nschemas = ['public', 'private']"},
			"1 gained: Any signed-in user can now read other users' rows in private.keys",
		},
		"anonymous sign-ins": {
			files{m1: base}, files{m1: base, config: "[auth]\nenable_anonymous_sign_ins = true"}, "3 unmeasured: sign in anonymously",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			expect(t, compare(t, c.base, c.head, nil), c.want)
		})
	}
}

func TestAnAcceptanceCoversNothingWider(t *testing.T) {
	t.Parallel()
	const meant = `create policy small on invoices for select to authenticated using (private.in_org(org_id) and cents < 100);
		create policy edit on orgs for update to authenticated using (private.org_admin(id));
		revoke update on orgs from authenticated; grant update (name) on orgs to authenticated;`
	changes, err := migrate(t, meant, nil).Accept(nil, "Meant.")
	if err != nil || len(changes) != 2 {
		t.Fatalf("accepted %v, %v", changes, err)
	}
	accepted := map[string]string{changes[0].ID: "Meant.", changes[1].ID: "Meant."}
	for name, c := range map[string]struct{ was, now, want string }{
		"the same":     {"policy small", "policy little", "0"},
		"more rows":    {"< 100", "< 900", "1"},
		"more users":   {"private.org_admin(id)", "private.in_org(id)", "1"},
		"more columns": {"update (name)", "update (name, plan)", "1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if got := exitCode(migrate(t, strings.Replace(meant, c.was, c.now, 1), accepted)); got != c.want {
				t.Errorf("the exit code is %s, want %s", got, c.want)
			}
		})
	}
}

func TestOnlyWhatTheChangeCanAffectIsSearched(t *testing.T) {
	t.Parallel()
	for sql, want := range map[string]int{
		"create index on tickets (org_id)":                             0,
		"alter policy tickets_all on tickets using (true)":             1,
		"alter policy members_read on members using (false)":           2, // and the files, whose policy is bound by that
		"alter function private.org_admin set search_path = 'pg_temp'": 1,
	} {
		t.Run(sql, func(t *testing.T) {
			t.Parallel()
			if r := migrate(t, sql, nil); r.Searched != want || r.Routes != 6 {
				t.Errorf("%d of %d routes, want %d of 6", r.Searched, r.Routes, want)
			}
		})
	}
}
