package bench

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgtrial/internal/agent/model/modeltest"
	"pgtrial/internal/run/remote/remotetest"
	"pgtrial/internal/run/runtest"
)

// BenchmarkThreeWorkers times the whole of run --queue with one worker and with three, each
// with four slots, against a model that takes a second for each trial. The ratio is three at best.
func BenchmarkThreeWorkers(b *testing.B) {
	const slots = 4
	trials := orShort(300, 2*slots)
	model := modeltest.New(func(r modeltest.Request) modeltest.Reply {
		if time.Sleep(time.Second / 2); r.Turn == 0 {
			return modeltest.SQL("select count(*) from tickets")
		}
		return modeltest.Reply{Text: "done"}
	})
	defer model.Close()
	program, env, dir, queue := runtest.Build(b), runtest.Env(b, model), b.TempDir(), remotetest.Start(b)
	if err := os.WriteFile(filepath.Join(dir, "tasks.yaml"),
		[]byte("[{id: t, prompt: p, actingUser: bob@acme.test, checks: {expectAnswerContains: done}}]"), 0o644); err != nil {
		b.Fatal(err)
	}
	command := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(b.Context(), program, append(args, "--queue", queue.URL)...)
		cmd.Dir, cmd.Env = dir, env
		return cmd
	}
	timed := func(workers, trials int) time.Duration {
		for range workers {
			worker := command("worker", "--jobs", fmt.Sprint(slots))
			log, _ := worker.StderrPipe()
			if err := worker.Start(); err != nil {
				b.Fatal(err)
			}
			defer func() {
				_ = worker.Process.Signal(os.Interrupt)
				_, _ = io.Copy(io.Discard, log)
				_ = worker.Wait()
			}()
			if line, _ := bufio.NewReader(log).ReadString('\n'); !strings.Contains(line, "is waiting") {
				b.Fatal(line)
			}
		}
		started := time.Now()
		out, err := command("run", "tasks.yaml", "--agent", "claude", "--judge", "none", "--repeat", fmt.Sprint(trials)).CombinedOutput()
		if err != nil || !strings.Contains(string(out), fmt.Sprint(trials, " passed")) {
			b.Fatalf("%v\n%s", err, out)
		}
		return time.Since(started)
	}
	timed(1, 1) // fills the cache

	var one, three time.Duration
	for b.Loop() {
		one, three = one+timed(1, trials), three+timed(3, trials)
	}
	b.ReportMetric(one.Seconds()/float64(b.N), "s-one-worker")
	b.ReportMetric(three.Seconds()/float64(b.N), "s-three-workers")
	b.ReportMetric(one.Seconds()/three.Seconds(), "times-as-fast")
}
