package functions

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	"pgtrial/internal/base/process"
)

// limitError is a limit that a worker has passed, in the words of the platform's log.
type limitError string

func (e limitError) Error() string { return string(e) }

const (
	errMemory    limitError = "Memory limit exceeded"
	errCPU       limitError = "CPU Time exceeded"
	errWallClock limitError = "Wall clock time limit exceeded"
)

// meter holds a worker to its limits on memory and CPU time. What it takes to start, before the function has a handler, is
// Deno's doing more than the function's, so that has an allowance of its own.
type meter struct {
	mu        sync.Mutex
	pid       int // of Deno; 0 until it is known
	used      time.Duration
	allowance time.Duration
}

// Deno holds about this much before a function has allocated anything.
const baseBytes = 48 << 20

// grant allows the CPU time of one more request. What is left over from requests that have ended is not carried on.
func (m *meter) grant(cpu time.Duration, alone bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if alone && m.pid != 0 && runtime.GOOS == "linux" {
		m.used, _ = usage(m.pid)
	}
	if alone {
		m.allowance = m.used
	}
	m.allowance += cpu
}

// exceeded returns the limit that the process has passed, or nil.
func (m *meter) exceeded(limits Limits) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.pid == 0 {
		return nil
	}
	var bytes int64
	switch m.used, bytes = usage(m.pid); {
	case bytes > limits.MemoryBytes+baseBytes:
		return errMemory
	case m.used > m.allowance:
		return errCPU
	}
	return nil
}

// watch ends the worker when it passes a limit. pid is that of the program that was started, which may be bubblewrap.
func (w *worker) watch(ctx context.Context, pid int) {
	const bootAllowance = 5 // times that of a request
	period := 50 * time.Millisecond
	if runtime.GOOS != "linux" { // each look starts a program
		period = 500 * time.Millisecond
	}
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	m := &w.meter
	m.grant(bootAllowance*max(w.limits.CPU, Limits{}.orDefaults().CPU), false)
	for booting := w.ready; ; {
		select {
		case <-ctx.Done():
			return
		case <-booting:
			booting = nil
			m.locate(pid)
			close(w.metered)
		case <-ticker.C:
			if booting != nil {
				m.locate(pid)
			}
			if err := m.exceeded(w.limits); err != nil {
				w.stop(err)
			}
		}
	}
}

// locate finds Deno, which is the last of bubblewrap's descendants and can have none of its own.
func (m *meter) locate(pid int) {
	tree := process.Tree(pid, 3)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.pid = tree[len(tree)-1]
}

// usage returns the CPU time of a process's main thread and the memory that is its own, or zeros if it has ended.
func usage(pid int) (cpu time.Duration, bytes int64) {
	if runtime.GOOS != "linux" {
		return usageByPS(pid)
	}
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/stat", pid))
	const userTime, systemTime, tick = 11, 12, 10 * time.Millisecond // places after the program's name
	if fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:])); len(fields) > systemTime {
		user, _ := strconv.Atoi(fields[userTime])
		system, _ := strconv.Atoi(fields[systemTime])
		cpu = time.Duration(user+system) * tick
	}
	var size, resident, shared int64
	pages, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	_, _ = fmt.Sscan(string(pages), &size, &resident, &shared)
	return cpu, (resident - shared) * int64(os.Getpagesize())
}

// usageByPS counts every thread, and cannot tell the pages of Deno's own file from the others.
func usageByPS(pid int) (cpu time.Duration, bytes int64) {
	const fileBytes = 64 << 20
	out, _ := exec.Command("/bin/ps", "-o", "rss=,time=", "-p", strconv.Itoa(pid)).Output() //nolint:noctx // it ends at once
	var clock string
	_, _ = fmt.Sscan(string(out), &bytes, &clock)
	for part := range strings.SplitSeq(clock, ":") {
		seconds, _ := strconv.ParseFloat(part, 64)
		cpu = 60*cpu + time.Duration(seconds*float64(time.Second))
	}
	return cpu, max(0, bytes<<10-fileBytes)
}
