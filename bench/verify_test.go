package bench

import (
	"bytes"
	"os/exec"
	"testing"

	"pgtrial/internal/run/runtest"
)

// BenchmarkVerify times the whole process on the strict habit tracker, from a warm cache. Its time
// covers the solutions, the baselines and the run with the other default grants too, so the rates are lower bounds.
func BenchmarkVerify(b *testing.B) {
	program, env, dir := runtest.Build(b), runtest.Env(b, nil), b.TempDir()
	id := orShort("build-habit-tracker-strict", "repair-removed-user-access")
	verify := func(flags ...string) []byte {
		cmd := exec.CommandContext(b.Context(), program, append([]string{"verify", "--only", id, "--json"}, flags...)...)
		cmd.Dir, cmd.Env = dir, env
		out, err := cmd.Output()
		if err != nil {
			b.Fatalf("%v\n%s", err, out)
		}
		return out
	}
	verify("--quick") // fills the cache
	all, equivalent := 0, 0
	for b.Loop() {
		out := verify()
		all, equivalent = all+bytes.Count(out, []byte(`"kind":"mutant"`)), equivalent+bytes.Count(out, []byte(`"result":"equivalent"`))
	}
	b.ReportMetric(float64(all)/b.Elapsed().Seconds(), "mutants/s")
	b.ReportMetric(float64(all-equivalent)/b.Elapsed().Seconds(), "scored/s")
}
