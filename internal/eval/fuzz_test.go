package eval_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgtrial/evals"
	"pgtrial/internal/eval"
	"pgtrial/internal/run/runtest"
	"pgtrial/internal/world/workspace"
)

// Each input is one file of a folder that is otherwise sound.
func FuzzLoad(f *testing.F) {
	names := []string{"tasks.yaml", "tasks.json", "a/checks.yaml", "a/PROMPT.md", "a/solutions/s/expect.yaml"}
	for kind, seeds := range [][]string{
		{"- {id: a, turns: [x, y], actingUser: a@b.test, checks: {groundTruthSql: select 1, matchesTruth: " +
			"true, expectAnswerContains: x, maxToolCalls: 2}}"},
		{`[{"id": "a", "prompt": "x", "actingUser": null, "checks": {"expectTools": ["list_tables"]}}]`},
		{people + sound + `  - {id: s, needs: ok, sql: {as: ann, query: "select $note.id", expect: {rows: 1}}}
  - {id: r, api: {as: ben, control: ann, request: "GET /notes?id=eq.$ann.note", expect: {rows: 0}}}
  - {id: c, catalog: rls-enabled}
  - {id: f, file: "**/*.sql"}`},
		{"---\nsuite: x\nskills: [a]\n---\nBuild it."},
		{"reference: true", "fails: [ok]"},
	} {
		for _, seed := range seeds {
			f.Add(uint8(kind), seed)
		}
	}
	for kind, name := range map[uint8]string{0: "core/tasks.yaml", 2: "regression/build-docs-006-database-tables/checks.yaml"} {
		text, err := fs.ReadFile(evals.FS, name)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(kind, string(text))
	}
	f.Fuzz(func(t *testing.T, kind uint8, text string) {
		files := runtest.Files(strings.ReplaceAll("\n"+soundFolder, "\n-- ", "\n-- a/"))
		files[names[int(kind)%len(names)]] = workspace.NewFile(text)
		loaded, err := eval.LoadFS(files, "eval", eval.DefaultLimits())
		again, errAgain := eval.LoadFS(files, "eval", eval.DefaultLimits())
		if err != nil && !strings.HasPrefix(err.Error(), "eval/") || (err == nil) != (errAgain == nil) {
			t.Fatalf("the error names no file, or does not come again: %v", err)
		}
		// A hash that wandered would make a run impossible to resume.
		for i, e := range loaded {
			if e.ID == "" || strings.TrimSpace(e.Prompt) == "" || e.Hash() != again[i].Hash() {
				t.Fatalf("got %+v", e)
			}
		}
	})
}

func FuzzConfig(f *testing.F) {
	f.Add("project: .\nevals: [a]\nlimits: {rows: 5, trial_timeout: 1m}\nprices: {m: {input: 1, output: 2}}\n" +
		"access: {intended: {'a:b': c}}")
	f.Add("experiments:\n  a: {agent: claude, effort: high, hosts: [a.test], mcp_servers: {s: " +
		"{command: x, args: ['${DB_URL}']}}}\n  b:\n")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(filepath.Join(dir, eval.ConfigFile), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		config, err := eval.ReadConfig(dir)
		if err != nil {
			if !strings.HasPrefix(err.Error(), eval.ConfigFile+":") {
				t.Fatalf("the error names no place: %v", err)
			}
			return
		}
		if l := config.Limits; l.Rows < 1 || l.Turns < 1 || l.TrialTimeout <= 0 || l.StatementTimeout <= 0 {
			t.Fatalf("a limit that nothing can meet: %+v", l)
		}
		for _, x := range config.AllExperiments() {
			if x.Spec() == "" {
				t.Fatalf("no agent in %+v", x)
			}
		}
	})
}
