package runtest

import (
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"pgtrial/internal/eval"
	"pgtrial/internal/world/workspace"
)

// Files unpacks a txtar archive.
func Files(archive string) workspace.Files {
	files := workspace.Files{}
	for _, f := range txtar.Parse([]byte(archive)).Files {
		files[f.Name] = workspace.NewFile(string(f.Data))
	}
	return files
}

// Folder reads a txtar archive as the eval folder "eval". It is given a prompt if it has none.
func Folder(t testing.TB, archive string) *eval.Eval {
	t.Helper()
	evals, err := eval.LoadFS(Files("-- PROMPT.md --\nBuild it.\n"+archive), "eval", eval.DefaultLimits())
	if err != nil {
		t.Fatal(err)
	}
	return evals[0]
}
