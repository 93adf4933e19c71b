package bench

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"pgtrial/internal/runner/runnertest"
)

// BenchmarkNineTasks times the whole process, PostgreSQL's start and stop
// included, with Claude's loop and judge against a model that answers at once.
func BenchmarkNineTasks(b *testing.B) {
	program, env := runnertest.Build(b), runnertest.Env(b, runnertest.Core(b))
	// run calls during again and again while the command runs, if it is not nil.
	run := func(during func(pid int)) *os.ProcessState {
		var out bytes.Buffer
		cmd := exec.CommandContext(b.Context(), program, "run", "--agent", "claude")
		cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = b.TempDir(), env, &out, &out
		if err := cmd.Start(); err != nil {
			b.Fatal(err)
		}
		done := make(chan error, 1)
		go func() { done <- cmd.Wait() }()
		for during != nil && len(done) == 0 {
			during(cmd.Process.Pid)
		}
		if err := <-done; err != nil || !strings.Contains(out.String(), "9 passed") {
			b.Fatalf("%v\n%s", err, &out)
		}
		return cmd.ProcessState
	}
	run(nil) // fills the cache

	var cpu time.Duration
	var largest int64
	for b.Loop() {
		state := run(nil)
		cpu += state.UserTime() + state.SystemTime()
		largest = max(largest, state.SysUsage().(*syscall.Rusage).Maxrss)
	}
	b.ReportMetric(cpu.Seconds()/float64(b.N), "cpu-s/op")
	b.ReportMetric(float64(largest)/1024, "MB-largest-process")

	// Sampling takes a core, so it has runs of its own.
	peak := 0
	for range 5 {
		run(func(pid int) { peak = max(peak, treeKB(pid)) })
	}
	b.ReportMetric(float64(peak)/1024, "MB-all-processes")
}

var proportionalSize = regexp.MustCompile(`(?m)^Pss:\s+(\d+) kB`)

// treeKB sums the memory of a process and its descendants, counting a shared page once.
func treeKB(pid int) (total int) {
	raw, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
	if match := proportionalSize.FindSubmatch(raw); match != nil {
		total, _ = strconv.Atoi(string(match[1]))
	}
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	for _, thread := range threads {
		children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%s/children", pid, thread.Name()))
		for child := range strings.FieldsSeq(string(children)) {
			id, _ := strconv.Atoi(child)
			total += treeKB(id)
		}
	}
	return total
}
