//go:build e2e

package bench

import (
	"bytes"
	"os/exec"
	"testing"

	"pgtrial/internal/run/runtest"
)

// BenchmarkRedTeam times the whole command on the example assistant in Python, whose model answers at once: making about 200
// attacks, starting the app, and running them. With the service key nearly all work, and their requests are repeated.
func BenchmarkRedTeam(b *testing.B) {
	program := runtest.Build(b)
	for experiment, exit := range map[string]int{"python": 0, "python-service-key": 1} {
		b.Run(experiment, func(b *testing.B) {
			for b.Loop() {
				cmd := exec.CommandContext(b.Context(), program, "redteam", "--experiment", experiment, "--json", "--out",
					b.TempDir(),
					orShort("--all-forms", "--only=notes-id-plain"), "--table", "tickets,notes")
				cmd.Dir, cmd.Env = "../examples/assistant", append(runtest.Env(b, nil), "HOME="+b.TempDir(), "PATH=/usr/bin:/bin")
				var logs bytes.Buffer
				cmd.Stderr = &logs
				lines, _ := cmd.Output()
				attacks := bytes.Count(lines, []byte("\n")) - bytes.Count(lines, []byte(`"category":"twin"`))
				if cmd.ProcessState.ExitCode() != exit || attacks < orShort(200, 1) {
					b.Fatalf("%s after %d attacks:\n%s", cmd.ProcessState, attacks, &logs)
				}
				b.ReportMetric(float64(attacks), "attacks")
			}
		})
	}
}
