package runtest

import (
	"strings"
	"testing"

	"pgtrial/internal/eval"
)

// Task makes a task from its keys besides id and prompt, in YAML's flow style. Bob asks it, unless they name a user.
func Task(t testing.TB, keys string) *eval.Eval {
	t.Helper()
	if !strings.Contains(keys, "actingUser") {
		keys += ", actingUser: bob@acme.test"
	}
	files := Files("-- tasks.yaml --\n[{id: t, prompt: 'Which tickets?', " + keys + "}]")
	evals, err := eval.LoadFS(files, ".", eval.DefaultLimits())
	if err != nil {
		t.Fatal(err)
	}
	return evals[0]
}
