//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"regexp"
	"testing"

	"pgtrial/internal/run/runtest"
)

// PGTRIAL_SERVICES and the programs' own variables put the real servers through the same test.
func TestSupabaseJS(t *testing.T) {
	up := exec.CommandContext(t.Context(), runtest.Build(t), "up", "--json", "--project", "testdata/todos",
		"--port", "0", "--db-port", "0")
	up.Env = runtest.Env(t, nil)
	for _, name := range []string{"PGTRIAL_SERVICES", "PGTRIAL_AUTH", "PGTRIAL_POSTGREST"} {
		up.Env = append(up.Env, name+"="+os.Getenv(name))
	}
	values, _ := runtest.Up(t, up)
	cmd := node(t, "testdata/supabase.test.mjs")
	for name, value := range values {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	if out, err := cmd.Output(); err != nil || !regexp.MustCompile(`(?m)^\S+ pass 11$`).Match(out) {
		t.Errorf("%v\n%s", err, out)
	}
}
