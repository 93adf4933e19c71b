package bench

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"pgtrial/internal/run/runtest"
)

// The view leaks only in a state that the search must make, so the verdict has passes and failures.
const streakBoard = `create view streak_board as select r.title from routines r join routine_logs l on l.routine_id = r.id
  group by r.id having count(*) >= 3;
grant select on streak_board to anon;`

// BenchmarkOneVerdict runs one input many times, more at once than there are cores, and counts the verdicts that differ.
func BenchmarkOneVerdict(b *testing.B) {
	const id, atOnce = "build-habit-tracker-strict", 6
	program, env, dir := runtest.Build(b), runtest.Env(b, nil), b.TempDir()
	must(b, os.CopyFS(dir, runtest.BuiltIn(b, id).Reference().Files))
	must(b, os.WriteFile(filepath.Join(dir, "supabase/migrations/20990101000000_board.sql"), []byte(streakBoard), 0o644))
	for _, c := range []struct {
		args    []string
		verdict *regexp.Regexp
	}{
		{[]string{"score", id, "."}, regexp.MustCompile(`[✓✗?] [\w-]+:`)},
		{[]string{"access", "--json"}, regexp.MustCompile(`"(finding|severity|result)":"[^"]*"`)},
	} {
		b.Run(c.args[0], func(b *testing.B) {
			var verdicts sync.Map
			for b.Loop() {
				var runs errgroup.Group
				runs.SetLimit(atOnce)
				for range orShort(200, 2) {
					runs.Go(func() error {
						cmd := exec.CommandContext(b.Context(), program, c.args...)
						cmd.Dir, cmd.Env = dir, env
						out, err := cmd.Output()
						if cmd.ProcessState.ExitCode() != 1 {
							b.Errorf("the leak was not found: %v\n%s", err, out)
						}
						verdicts.Store(string(bytes.Join(c.verdict.FindAll(out, -1), []byte("\n"))), true)
						return nil
					})
				}
				must(b, runs.Wait())
			}
			n := 0
			for range verdicts.Range {
				n++
			}
			if b.ReportMetric(float64(n), "verdicts"); n != 1 {
				b.Errorf("one input gave %d verdicts", n)
			}
		})
	}
}
