package eval_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgtrial/internal/eval"
)

// lay writes files into a new folder. A text that starts with "->" makes a link.
func lay(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		name = filepath.Join(dir, name)
		err := os.MkdirAll(filepath.Dir(name), 0o755)
		if target, isLink := strings.CutPrefix(text, "->"); err == nil && isLink {
			err = os.Symlink(target, name)
		} else if err == nil {
			err = os.WriteFile(name, []byte(text), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func oneTask(id string) string {
	return "- {id: " + id + ", prompt: Hi, actingUser: null, checks: {expectAnswerContains: [fine]}}"
}

const oneCheck = "checks: [{id: a, sql: {query: select 1, expect: {equals: 1}}}]"

func TestAFileThatIsNearlyOursIsRefusedByName(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"b/checks.yml: pgtrial reads only the name checks.yaml": {"b/PROMPT.md": "Go", "b/checks.yml": oneCheck},
		"b/prompt.md: pgtrial reads only the name PROMPT.md":    {"b/prompt.md": "Go", "b/Checks.YAML": oneCheck},
		"b/check.yaml.txt: pgtrial reads only the name":         {"b/PROMPT.txt": "Go", "b/check.yaml.txt": oneCheck},
		"c/checks.yml: pgtrial reads only the name":             {"c/PROMT.md": "Go", "c/checks.yml": oneCheck},
		"e/checks.yml: pgtrial reads only checks.yaml, which":   {"e/checks.yml": oneCheck},
		"e/Local: pgtrial reads only the name local":            {"e/Local/a": ""},
		"e/solution: pgtrial reads only the name solutions":     {"e/solution/a/expect.yaml": ""},
		"e/remote/Project.SQL: pgtrial reads only the name":     {"e/remote/Project.SQL": ""},
		"e/local: it is a link that leads nowhere":              {"e/local": "->gone"},
		"a/expect.yml: pgtrial reads only the name":             {"e/solutions/a/expect.yml": ""},
		"a/script.yml: pgtrial reads only the name":             {"e/solutions/a/expect.yaml": "", "e/solutions/a/script.yml": ""},
		"more/task.yaml: pgtrial reads only the name tasks":     {"more/task.yaml": oneTask("b")},
		"more/tasks.jsonl: pgtrial reads only the name tasks":   {"more/tasks.jsonl": ""},
		"tasks_seed.sql: pgtrial reads only the name tasks.see": {"tasks_seed.sql": ""},
		"tasks.seed.sql: it is a link that leads nowhere":       {"tasks.seed.sql": "->gone"},
		"shared: it is a link that leads nowhere":               {"shared": "->../gone"},
	} {
		files["tasks.yaml"], files["e/PROMPT.md"], files["e/checks.yaml"] = oneTask("a"), "Go", oneCheck
		if _, err := eval.Load([]string{lay(t, files)}, eval.DefaultLimits()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestLinkedFoldersAreSearchedOnce(t *testing.T) {
	dir := lay(t, map[string]string{
		"evals/own/tasks.yaml": oneTask("own"), "evals/alias": "->own", "evals/own/loop": "->..", "evals/shared": "->../elsewhere",
		"elsewhere/TASKS.YML": oneTask("linked"), "elsewhere/deep/built/PROMPT.md": "Go", "elsewhere/deep/built/checks.yaml": oneCheck,
		"evals/notes/prompt.md": "Another tool's.", "evals/own/tasks.yaml.bak": "", "evals/own/tasks.md": "",
	})
	evals, err := eval.Load([]string{filepath.Join(dir, "evals")}, eval.DefaultLimits())
	var got []string
	for _, e := range evals {
		got = append(got, e.Suite+"/"+e.ID)
	}
	if want := []string{"own/own", "shared/linked", "deep/built"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v and %v, want %v", got, err, want)
	}
}

func TestTasksUnderALongerNameAreRead(t *testing.T) {
	dir := lay(t, map[string]string{
		"tasks.yaml": oneTask("a"), "task.yaml": oneTask("b"), "rls-tasks.yaml": oneTask("c"), "Taskfile.yml": "version: 3",
	})
	if evals, err := eval.Load([]string{dir, filepath.Join(dir, "rls-tasks.yaml")}, eval.DefaultLimits()); err != nil || len(evals) != 3 {
		t.Errorf("got %d evals and %v", len(evals), err)
	}
}

func TestEvalsThatNothingNamesAreNoticed(t *testing.T) {
	for name, want := range map[string]string{
		"evals/task.yaml": "evals", "evals/support.yaml": "evals/support.yaml", "mine/checks.yaml": "mine",
		"agent/PROMPT.md": "", "evals/notes.txt": "", "docs/a.yaml": "",
	} {
		dir := lay(t, map[string]string{name: oneTask("a")})
		if got := strings.TrimPrefix(strings.Join(eval.Nearby(dir), " "), dir+"/"); got != want {
			t.Errorf("beside %s: got %q, want %q", name, got, want)
		}
	}
}

func TestSettingsUnderAnotherNameAreRefused(t *testing.T) {
	const settings = `{"evals": ["mine"]}`
	for _, name := range []string{
		"pgtrial.yml", "PGTrial.yaml", ".pgtrial.yaml", "pgtrial.yaml.txt", "pg-trial.yml", "pgtrial.config.yaml",
		"pgtrial.json", "pgtrial.toml",
	} {
		if _, err := eval.ReadConfig(lay(t, map[string]string{name: settings})); err == nil ||
			!strings.Contains(err.Error(), name+": pgtrial reads only") {
			t.Errorf("%s: %v", name, err)
		}
	}
	for text, want := range map[string]string{"->gone": "leads nowhere", "evals: []": "pgtrial.yaml:1: evals names nothing"} {
		if _, err := eval.ReadConfig(lay(t, map[string]string{"pgtrial.yaml": text})); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
	others := map[string]string{
		"pgtrial": "a program", ".pgtrial/go.mod": "", "pgtrial.json": `{"status": "pass"}`, "pgtrial.jsonl": "", "pgtrial.md": "",
	}
	if _, err := eval.ReadConfig(lay(t, others)); err != nil {
		t.Errorf("files that are not settings: %v", err)
	}
}
