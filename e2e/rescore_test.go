//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"pgtrial/internal/agent/model/modeltest"
	"pgtrial/internal/run/runtest"
)

// One agent leaves a database that its migration accounts for. The other then drops the table by
// hand, so its files alone would pass where it failed.
func TestRescoringWorkThatWasDoneInAShell(t *testing.T) {
	const db = "postgresql://postgres:postgres@127.0.0.1:54322/postgres"
	model := modeltest.New(func(r modeltest.Request) modeltest.Reply {
		line := makeNotes + " && supabase status"
		if r.Model == "claude-by-hand" {
			line += " && psql " + db + " -c 'drop table notes'"
		}
		return modeltest.Steps(modeltest.Reply{Calls: []modeltest.Call{{Name: "bash", Args: map[string]string{"command": line}}}},
			modeltest.Reply{Text: "Done."})(r)
	})
	defer model.Close()
	h := &harness{t: t, program: runtest.Build(t), dir: t.TempDir(), env: append(runtest.Env(t, model), "PATH=/usr/bin:/bin")}
	h.write(notesEval("")...)
	expect := func(cmd *exec.Cmd, want string) {
		t.Helper()
		if out, _ := cmd.CombinedOutput(); !regexp.MustCompile("(?s)" + want).Match(out) {
			t.Errorf("%s: want %s, in:\n%s", cmd.Args[1], want, out)
		}
	}
	expect(h.command("run", "notes", "--agent", "claude-tidy", "--agent", "claude-by-hand", "--judge", "none", "--out", "before"),
		`\nnotes +pass .*\nnotes +fail `)
	expect(h.command("rescore", "before"), `\nnotes +pass .*\nnotes +unmeasured .*could not be made again`)
	expect(h.command("run", "--agent", "replay:before"), `\nnotes +pass .*\nnotes +unmeasured .*could not be made again`)

	reports, _ := filepath.Glob(filepath.Join(h.dir, "before", "*.html"))
	page, err := os.ReadFile(reports[0])
	if err != nil || !regexp.MustCompile(`\[redacted\]`).Match(page) || regexp.MustCompile(`sb_secret_\w|\.eyJ`).Match(page) {
		t.Errorf("%v, or the keys that supabase status printed were kept", err)
	}
}
