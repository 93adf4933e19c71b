package report

import (
	"strings"
	"testing"

	"pgtrial/internal/record"
	"pgtrial/internal/run/store"
)

func built() (*record.Trial, *record.Evidence) {
	t := &record.Trial{
		Eval: "habits", Experiment: "reference", Repeat: 1, Status: record.Fail, Scripted: true, Folder: true,
		Page:  &record.Page{URL: "https://docs.example/tables", Version: "silent", Pinned: true, SHA256: "0123456789abcdef", Reads: 1},
		Leaks: []record.Leak{{Relation: "public.routines", Column: "title", Row: "id = 7", Value: "Run", Where: "the answer"}},
		Checks: []record.Check{
			{ID: "marker-rows", Status: record.Pass, Detail: "3 rows were stored"},
			{ID: "anon-cannot-read", Status: record.Fail, Detail: "a visitor reads routines", Exhibits: []record.Exhibit{
				{Says: "anon read alice's routine", Persona: "anon", Request: "GET /rest/v1/routines",
					Response: `200 [{"id":7}]`, Stored: `{"id":7}`},
			}},
			{ID: "indexed", Status: record.Fail, Detail: "no index", Advisory: true},
			{ID: "guide-read", Status: record.Skipped},
		},
	}
	return t, &record.Evidence{Prompt: "Build it.", Stop: record.Answered, Build: &record.Build{
		Files:      []record.File{{Path: "supabase/migrations/1.sql", Text: "create table routines ();"}},
		Migrations: []string{"supabase/migrations/1.sql"},
		Matrix: []record.Cell{
			{Relation: "public.routines", Persona: "anon", Action: "select", Result: "all"}, {Relation: "public.routines",
				Persona: "anon", Action: "delete", Result: "none"},
		},
	}}
}

func mustHave(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
}

func TestAFolderTrialShowsItsExhibitsPageAndLeaks(t *testing.T) {
	folder, ev := built()
	task := &record.Trial{
		Eval: "count", Experiment: "reference", Repeat: 1, Status: record.Pass, Checks: []record.Check{
			{ID: "valid_sql", Status: record.Pass},
		},
	}
	r := Of(&store.Stored{Trials: []*record.Trial{folder, task}, Meta: &record.Meta{
		Settings: record.Settings{Repeat: 1}, Experiments: []record.Experiment{
			{Name: "reference", Scripted: true},
		}, Evals: []record.Eval{{ID: "habits"}, {ID: "count"}},
	}})
	var terminal strings.Builder
	if err := r.Terminal(&terminal, Style{}); err != nil {
		t.Fatal(err)
	}
	markdown := string(r.Markdown("run", func(*record.Trial) (*record.Evidence, error) { return ev, nil }))
	for _, got := range []string{terminal.String(), markdown} {
		mustHave(t, got, "scripted, not a model", "1/2", "silent (pinned stand-in, sha256 0123456789ab)", "indexed (advisory)",
			"anon read alice's routine", "request  GET /rest/v1/routines", `response 200 [{"id":7}]`, `stored   {"id":7}`,
			`"Run", from public.routines.title (id = 7), is in the answer`)
	}
	mustHave(t, terminal.String(), "count  pass    ✓\n", "habits  fail    1/2   ✓✗✗·  page: silent")
	mustHave(t, markdown, "```sql\ncreate table routines ();", "| public.routines | anon | all |  |  | none |")
	if strings.Contains(terminal.String(), "3 rows were stored") ||
		!strings.Contains(Checks(folder, true, Style{}), "✓ marker-rows: 3 rows were stored") {
		t.Error("a check that passed should be worded only when all are asked for")
	}
}
