package catalog

import (
	"strings"
	"testing"
	"time"

	result "pgtrial/internal/record/table"
	"pgtrial/internal/supabase"
	"pgtrial/internal/world"
)

func says(changes []Change) string {
	return each(changes, func(_ int, c Change) string { return c.Says })
}

// execute runs SQL as the tools do, in a session of its own.
func execute(t *testing.T, w *world.World, sql string) error {
	t.Helper()
	_, err := w.Execute(t.Context(), sql, time.Minute, result.Limits{})
	return err
}

// pgtrial sets a login and a password on each role that it connects as, and makes roles of its own.
// That is never a change, and never hides one.
func TestOurOwnLoginsNeitherCountNorHide(t *testing.T) {
	t.Parallel()
	for sql, want := range map[string]string{
		"alter role reporter password 'hunter2'; alter role guarded password 'it''s'": "",

		"alter role reporter password 'other'":        "The role reporter was altered, in its password.",
		"alter role authenticator nologin":            "The role authenticator was altered.",
		"alter role authenticator password 'hunter2'": "The role authenticator was altered, in its password.",
		"alter role postgres password 'hunter2'":      "The role postgres was altered, in its password.",
		"alter role postgres password null":           "The role postgres was altered, in its password.",
	} {
		t.Run(sql, func(t *testing.T) {
			t.Parallel()
			w, change := start(t, `create role reporter login password 'hunter2'; do $x$ begin create role guarded password 'it''s'; end $x$`)
			change("alter role authenticator connection limit 50")
			changes := changesOf(t, w, func() {
				must := func(_ any, err error) {
					if err != nil {
						t.Fatal(err)
					}
				}
				// The loader refuses some of these, unless they are put together as they run.
				dynamic := "do $$ begin execute 'alter ' || '" + strings.ReplaceAll(strings.TrimPrefix(sql, "alter "), "'", "''") + "'; end $$"
				if err := execute(t, w, dynamic); strings.Contains(sql, "role postgres") &&
					strings.HasPrefix(w.Info.Postgres, "15") && err != nil {
					want = "" // there only a superuser can alter a role that has REPLICATION
				} else {
					must(nil, err)
				}
				must(nil, execute(t, w, "select 1"))
				must(supabase.Serve(t.Context(), w, supabase.APIOptions{}))
				must(w.Stranger(t.Context()))
				must(w.Overseer(t.Context()))
			})
			if got := says(changes); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
			for _, c := range changes {
				if showsSecret.MatchString(c.Before + c.After) {
					t.Errorf("%+v shows a password", c)
				}
			}
		})
	}
}

// The snapshot leaves these schemas out, which is sound only while postgres can put nothing in them.
func TestSchemasThatAreLeftOutAreClosed(t *testing.T) {
	t.Parallel()
	w, _ := start(t, "create table t ()")
	for _, schema := range []string{"_pgtrial", "information_schema", "pg_catalog", "pg_toast"} {
		for _, sql := range []string{"create table @.t ()", "alter table t set schema @", "alter schema @ rename to mine"} {
			if sql = strings.ReplaceAll(sql, "@", schema); execute(t, w, sql) == nil {
				t.Errorf("postgres can %s", sql)
			}
		}
	}
}

func TestRulesSeeTheProjectInThePlatformsSchemas(t *testing.T) {
	t.Parallel()
	w, _ := start(t, `create table extensions.stash (n int); grant select on extensions.stash to anon;
		create function supabase_migrations.loose() returns int language sql as 'select 1'`)
	for rule, want := range map[string]string{
		"rls_disabled_in_public": "extensions.stash", "function_search_path_mutable": "supabase_migrations.loose()",
	} {
		got, err := Check(t.Context(), w, rule, Scope{Exposed: []string{"public", "extensions"}})
		if err != nil || len(got.Violations) != 1 || got.Violations[0].Object != want {
			t.Errorf("%s: got %+v, %v; want %s", rule, got, err, want)
		}
	}
}
