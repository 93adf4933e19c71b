package bench

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgtrial/internal/run/runtest"
)

// process is a command line that must exit with 0, and print want.
type process struct {
	dir  string
	env  []string
	args []string
	want string
}

// run returns the CPU time of the process and its descendants. Unless it is nil, during is
// called again and again while the process runs.
func (p process) run(b *testing.B, during func(pid int)) (cpu time.Duration) {
	b.Helper()
	var out bytes.Buffer
	cmd := exec.CommandContext(b.Context(), runtest.Build(b), p.args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = p.dir, p.env, &out, &out
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	for during != nil && len(done) == 0 {
		during(cmd.Process.Pid)
	}
	if err := <-done; err != nil || !strings.Contains(out.String(), p.want) {
		b.Fatalf("%v\n%s", err, out.Bytes()[max(0, out.Len()-5000):])
	}
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}

// memory is the most that a process, and it with its descendants, have been seen to hold.
type memory struct{ ownKB, allKB int }

// sample returns a function for process.run to call, which measures memory and then pauses. With no pause it uses a whole core.
func (m *memory) sample(pause time.Duration) func(pid int) {
	return func(pid int) {
		own, all := treeKB(pid)
		m.ownKB, m.allKB = max(m.ownKB, own), max(m.allKB, all)
		time.Sleep(pause)
	}
}

func (m *memory) report(b *testing.B) {
	b.ReportMetric(float64(m.ownKB)/1024, "MB-pgtrial")
	b.ReportMetric(float64(m.allKB)/1024, "MB-all-processes")
}

var proportionalSize = regexp.MustCompile(`(?m)^Pss:\s+(\d+) kB`)

// treeKB returns the memory of a process, and of it with its descendants. A shared page counts once.
func treeKB(pid int) (own, all int) {
	raw, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
	if match := proportionalSize.FindSubmatch(raw); match != nil {
		own, _ = strconv.Atoi(string(match[1]))
	}
	all = own
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	for _, thread := range threads {
		children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%s/children", pid, thread.Name()))
		for child := range strings.FieldsSeq(string(children)) {
			id, _ := strconv.Atoi(child)
			_, below := treeKB(id)
			all += below
		}
	}
	return own, all
}
