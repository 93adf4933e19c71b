package bench

import (
	"os"
	"os/exec"
	"testing"

	"pgtrial/internal/run/runtest"
)

// BenchmarkScore times the whole process on each built-in eval's reference solution, from a
// warm cache: PostgreSQL's start and stop, the migration, the sign-ups and every probe.
func BenchmarkScore(b *testing.B) {
	program, env := runtest.Build(b), runtest.Env(b, nil)
	for _, id := range []string{"build-docs-006-database-tables", "build-habit-tracker-strict"} {
		b.Run(id, func(b *testing.B) {
			dir := b.TempDir()
			if err := os.CopyFS(dir, runtest.BuiltIn(b, id).Reference().Files); err != nil {
				b.Fatal(err)
			}
			score := func() {
				// With no page to read, the reference passes, and so exits with 0.
				cmd := exec.CommandContext(b.Context(), program, "score", id, ".", "--page", "none")
				cmd.Dir, cmd.Env = dir, env
				if out, err := cmd.CombinedOutput(); err != nil {
					b.Fatalf("%v\n%s", err, out)
				}
			}
			score() // fills the cache
			for b.Loop() {
				score()
			}
		})
	}
}
