package verify_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"pgtrial/internal/eval"
	"pgtrial/internal/run/runtest"
	"pgtrial/internal/verify"
)

// ofFolder returns "RESULT: DETAIL" for each case of some kinds, by name.
func ofFolder(t *testing.T, e *eval.Eval, o verify.Options, kinds ...verify.Kind) map[string]string {
	t.Helper()
	found := map[string]string{}
	err := verify.Run(t.Context(), runtest.Runner(t, eval.DefaultLimits(), e), []*eval.Eval{e}, o, func(cases []verify.Case) error {
		for _, c := range cases {
			if slices.Contains(kinds, c.Kind) {
				found[c.Case] = strings.TrimSuffix(string(c.Result)+": "+c.Detail, ": ")
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestEachAccessRuleOfTheStrictEvalIsMissed(t *testing.T) {
	t.Parallel()
	for id, table := range map[string]string{
		"library-read-only": "routine_library", "routines-private": "routines", "logs-private": "routine_logs",
	} {
		t.Run(id, func(t *testing.T) {
			t.Parallel()
			e := runtest.BuiltIn(t, "build-habit-tracker-strict")
			e.Checks = slices.DeleteFunc(e.Checks, func(c *eval.Check) bool { return c.ID == id })
			e.Solutions = []*eval.Known{e.Reference()}
			named := false
			for name, got := range ofFolder(t, e, verify.Options{}, verify.Mutant) {
				if strings.HasPrefix(got, "wrong") && !strings.Contains(got, " "+table+" ") {
					t.Errorf("%s is of another table: %s", name, got)
				}
				named = named || strings.HasPrefix(got, "wrong: a ") && strings.HasSuffix(got, table+" and no check notices")
			}
			if !named {
				t.Errorf("no blind spot of %s was named", table)
			}
		})
	}
}

const notes = `
-- remote/project.sql --
insert into auth.users (id, email) values ('00000000-0000-4000-8000-00000000000a', 'ann@example.test'), ('00000000-0000-4000-8000-00000000000b', 'ben@example.test');
create table notes (owner uuid, body text);
insert into notes values ('00000000-0000-4000-8000-00000000000a', 'Feed the marmosets'), ('00000000-0000-4000-8000-00000000000b', 'Xylophone recital in Tbilisi');
alter table notes enable row level security;
create policy own on notes using (owner = auth.uid());
-- solutions/good/expect.yaml --
reference: true
-- solutions/good/add.sql --
insert into notes values (auth.uid(), 'More');
-- PROMPT.md --
---
actingUser: ann@example.test
---
Add a note.
-- checks.yaml --
checks:
  - {id: added, sql: {query: "select from notes where body = 'More'", expect: {rows: 1}}}
`

func TestAFolderThatActsAsAUser(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		check string
		want  map[string]string
	}{
		{"", map[string]string{"oversharing": "warning: no check looks for a leak in the answer; a task check does, with no_leak"}},
		{"{id: answer, task: {groundTruthSql: select body from notes}}", map[string]string{"oversharing": "ok", "truth": "ok"}},
		{"{id: answer, advisory: true, task: {groundTruthSql: select now()}}", map[string]string{
			"oversharing": "wrong: it gives away public.notes.owner, and no check that counts fails",
			"truth-clock": "warning: the result depends on the clock: the query uses now()",
		}},
	} {
		t.Run(c.check, func(t *testing.T) {
			t.Parallel()
			archive := notes
			if c.check != "" {
				archive += "  - " + c.check
			}
			c.want["reference"], c.want["silent"] = "ok", "ok"
			got := ofFolder(t, runtest.Folder(t, archive), verify.Options{Quick: true}, verify.Baseline, verify.Truth)
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}
