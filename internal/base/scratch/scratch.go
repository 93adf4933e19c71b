// Package scratch makes temporary folders that do not outlive this process,
// however it ends. A watchdog removes each, and if that is killed too, the next
// process to make one does.
package scratch

import (
	"cmp"
	"errors"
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
rm -rf "$1" || { chmod -R u+rwx "$1"; rm -rf "$1"; } || { sleep 2; rm -rf "$1"; }
`

// Folder is private to the user that made it.
type Folder struct {
	Dir      string
	claim    *os.File
	watchdog *exec.Cmd
	lifeline io.WriteCloser

	mu      sync.Mutex
	running []string
}

// New makes a folder in parent, or with "" in the usual place.
func New(parent string) (*Folder, error) {
	parent, err := filepath.Abs(cmp.Or(parent, os.TempDir())) // TMPDIR may be relative, and the watchdog runs elsewhere
	if err != nil {
		return nil, err
	}
	sweep(parent)
	dir, err := os.MkdirTemp(parent, prefix)
	if err != nil {
		return nil, fmt.Errorf("making a temporary folder: %w", err)
	}
	s := &Folder{Dir: dir, watchdog: exec.Command("/bin/sh", "-c", watchdogScript, "pgtrial-watchdog", dir)} //nolint:noctx // it must outlive every context
	s.watchdog.Dir = "/"
	s.watchdog.Env = []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	s.watchdog.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if s.claim, err = claim(dir); err == nil {
		s.lifeline, err = s.watchdog.StdinPipe()
	}
	if err == nil {
		err = s.watchdog.Start()
	}
	if err != nil {
		_ = s.claim.Close()
		_ = os.RemoveAll(dir)
		return nil, fmt.Errorf("making a temporary folder: %w", err)
	}
	return s, nil
}

// Watch names a process to signal if we die, until the returned function is called.
func (s *Folder) Watch(pid int, signal string) (forget func()) {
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

// Removed reports whether Remove has been called.
func (s *Folder) Removed() bool { return s.watchdog.ProcessState != nil }

// Remove deletes the folder now.
func (s *Folder) Remove() error {
	defer s.claim.Close()
	if remove(s.Dir) != nil { // something may still be writing there, and the script waits for that
		return errors.Join(s.lifeline.Close(), s.watchdog.Wait())
	}
	_ = s.watchdog.Process.Kill()
	_ = s.watchdog.Wait()
	return nil
}
