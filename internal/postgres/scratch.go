package postgres

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// watchdogScript waits for its input to close, which happens however this
// process ends. It then stops the processes on the last line, each given as
// SIGNAL:PID, and removes the folder.
const watchdogScript = `
while read -r line; do running=$line; done
for p in $running; do kill -s "${p%:*}" "${p#*:}"; done
for p in $running; do
	for try in 1 2 3 4 5 6 7 8 9 10; do kill -0 "${p#*:}" || break; sleep 0.2; done
done
rm -rf "$1" || { sleep 2; rm -rf "$1"; }
`

// scratch is a private folder for one cluster, which does not outlive us.
type scratch struct {
	dir      string
	watchdog *exec.Cmd
	lifeline io.WriteCloser

	mu      sync.Mutex
	running []string
}

func newScratch() (*scratch, error) {
	// A socket's whole path is limited to about 100 bytes.
	const longestParent = 60
	parent, err := filepath.Abs(os.TempDir())
	if err != nil || len(parent) > longestParent || unreachable(parent) != "" {
		parent = "/tmp"
	}
	dir, err := os.MkdirTemp(parent, "pgtrial-")
	if err != nil {
		return nil, err
	}
	s := &scratch{dir: dir, watchdog: exec.Command("/bin/sh", "-c", watchdogScript, "pgtrial-watchdog", dir)} //nolint:noctx // it must outlive every context
	s.watchdog.Dir = "/"
	s.watchdog.Env = []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	s.watchdog.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err = handOver(dir); err == nil {
		s.lifeline, err = s.watchdog.StdinPipe()
	}
	if err == nil {
		err = s.watchdog.Start()
	}
	if err != nil {
		_ = os.Remove(dir)
		return nil, fmt.Errorf("making a folder for PostgreSQL: %w", err)
	}
	return s, nil
}

// watch names a process to signal if we die, until the returned function is called.
func (s *scratch) watch(pid int, signal string) (forget func()) {
	entry := fmt.Sprintf("%s:%d", signal, pid)
	tell := func(add ...string) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.running = append(slices.DeleteFunc(s.running, func(e string) bool { return e == entry }), add...)
		fmt.Fprintln(s.lifeline, strings.Join(s.running, " "))
	}
	tell(entry)
	return func() { tell() }
}

func (s *scratch) remove() error {
	err := os.RemoveAll(s.dir)
	_ = s.watchdog.Process.Kill()
	_ = s.watchdog.Wait()
	return err
}
