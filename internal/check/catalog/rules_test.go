package catalog

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

var exposed = []string{"public", "graphql_public", "storage", "pgmq_public"}

// Each file testdata/RULE.sql has objects that keep the rule, then a line
// "-- breaks: OBJECT; ...", then what makes those objects break it.
func TestEveryRulePassesAndFails(t *testing.T) {
	for _, rule := range Rules() {
		t.Run(rule, func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile("testdata/" + rule + ".sql")
			if err != nil {
				t.Fatal(err)
			}
			good, rest, _ := strings.Cut(string(text), "-- breaks: ")
			objects, bad, _ := strings.Cut(rest, "\n")
			w, change := start(t, "create schema private; grant usage on schema private to anon, authenticated;")

			change(good)
			got, err := Check(t.Context(), w, rule, Scope{Exposed: exposed})
			if err != nil || got.Examined == 0 || len(got.Violations) > 0 {
				t.Fatalf("on the good case: %+v, %v", got, err)
			}
			if description, _, _ := readRule(rule); description == "" || strings.Contains(got.Subject, "--") {
				t.Errorf("described as %q, with the subject %q", description, got.Subject)
			}

			change(bad)
			if got, err = Check(t.Context(), w, rule, Scope{Exposed: exposed}); err != nil {
				t.Fatal(err)
			}
			found := map[string]bool{}
			for _, v := range got.Violations {
				found[v.Object] = true
				t.Log(v.Says)
				if last := v.Object[strings.LastIndex(v.Object, ".")+1:]; !strings.Contains(v.Says, last) {
					t.Errorf("%q does not name %s", v.Says, v.Object)
				}
			}
			want := slices.Sorted(strings.SplitSeq(objects, "; "))
			if diff := cmp.Diff(want, slices.Sorted(maps.Keys(found))); diff != "" {
				t.Errorf("violations (-want +got):\n%s", diff)
			}
		})
	}
}

func TestFreshDatabaseBreaksNoRule(t *testing.T) {
	t.Parallel()
	w, change := start(t, "")
	for _, sql := range []string{"", "drop table storage.buckets cascade -- as supabase_storage_admin"} {
		change(sql)
		for _, rule := range Rules() {
			if got, err := Check(t.Context(), w, rule, Scope{Exposed: exposed}); err != nil || len(got.Violations) > 0 {
				t.Errorf("%s: %+v, %v", rule, got, err)
			}
		}
	}
	if n, err := Tables(t.Context(), w, exposed); n != 0 || err != nil {
		t.Errorf("Tables = %d, %v", n, err)
	}
}

func TestScope(t *testing.T) {
	t.Parallel()
	w, _ := start(t, `
		create schema api;
		create table notes (id int);
		create table api.notes (id int);
		create table "a/b" (id int);
		create table events (id int) partition by list (id);
		create table first partition of events default;
		create policy "own rows" on notes using (false);
		create function add(int, int) returns int language sql return 1;
		create function add(text[]) returns int language sql return 1;`)
	both := []string{"public", "api"}
	if n, err := Tables(t.Context(), w, both); n != 5 || err != nil {
		t.Errorf("Tables = %d, %v", n, err)
	}
	for _, c := range []struct {
		rule         string
		only, except []string
		examined     int
		broken       string
		missing      []string
	}{
		{"rls-enabled", []string{"notes"}, nil, 2, "api.notes public.notes", nil},
		{"rls-enabled", []string{"public.notes", "ntoes"}, nil, 1, "public.notes", []string{"ntoes"}},
		{"rls-enabled", []string{"public.*"}, []string{"events"}, 2, "public.a/b public.notes", nil},
		{"rls-enabled", []string{"notes"}, []string{"n*"}, 0, "", nil},
		{"rls_policy_always_true", []string{"notes", "own rows", "events"}, nil, 1, "", []string{"events"}},
		{"function_search_path_mutable", []string{"add"}, []string{"add(text[])"}, 1, "public.add(integer, integer)", nil},
	} {
		got, err := Check(t.Context(), w, c.rule, Scope{both, c.only, c.except})
		var broken []string
		for _, v := range got.Violations {
			broken = append(broken, v.Object)
		}
		if err != nil || got.Examined != c.examined || strings.Join(broken, " ") != c.broken ||
			!cmp.Equal(got.Missing, c.missing, cmpopts.EquateEmpty()) {
			t.Errorf("%+v: got %+v, %v", c, got, err)
		}
	}

	for rule, want := range map[string]string{"rls": `no rule "rls"`, "rls-enabled": `"[a" is not a name or a glob`} {
		if _, err := Check(t.Context(), w, rule, Scope{Only: []string{"[a"}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
