package process

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// watchdogScript reads until its input closes, which happens however this process ends. The last
// line lists the process groups that are still running, each as SIGNAL:ID. It signals those, and
// gives each of them two seconds to end.
const watchdogScript = `
while read -r line; do running=$line; done
for p in $running; do kill -s "${p%:*}" -- "-${p#*:}"; done
for p in $running; do
	for try in 1 2 3 4 5 6 7 8 9 10; do kill -s 0 -- "-${p#*:}" || break; sleep 0.2; done
done
`

// Watchdog is a small shell process that outlives this one, even after kill -9.
// It then stops the programs that were started through it. It is safe for concurrent use.
type Watchdog struct {
	shell *exec.Cmd
	input io.WriteCloser

	mu      sync.Mutex
	running []string
}

// NewWatchdog starts a watchdog. cleanup is a shell script for it to run last, with args as $1 and so on.
func NewWatchdog(cleanup string, args ...string) (_ *Watchdog, err error) {
	args = append([]string{"-c", watchdogScript + cleanup, "pgtrial-watchdog"}, args...)
	w := &Watchdog{shell: exec.Command("/bin/sh", args...)} //nolint:noctx // it must outlive every context
	w.shell.Dir, w.shell.Env = "/", []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	w.shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if w.input, err = w.shell.StdinPipe(); err != nil {
		return nil, err
	}
	return w, w.shell.Start()
}

// Trigger makes the watchdog act as if this process had died, and waits for it to finish.
func (w *Watchdog) Trigger() error { return errors.Join(w.input.Close(), w.shell.Wait()) }

// Dismiss ends the watchdog without letting it act.
func (w *Watchdog) Dismiss() {
	_ = w.shell.Process.Kill()
	_ = w.shell.Wait()
}

// Ended reports whether Trigger or Dismiss has returned.
func (w *Watchdog) Ended() bool { return w.shell.ProcessState != nil }

// Process is a program that was started through a Watchdog.
type Process struct {
	*os.Process
	Done <-chan struct{} // closed when the program has ended
	Err  error           // from exec.Cmd.Wait; read it only after Done is closed
}

// Start starts cmd in a session of its own, so that Ctrl-C reaches it only through this process.
// If this process dies first, the watchdog sends cmd's process group the named signal, such as "KILL".
func (w *Watchdog) Start(cmd *exec.Cmd, signal string) (*Process, error) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = new(syscall.SysProcAttr)
	}
	cmd.SysProcAttr.Setsid = true
	started, done := make(chan error), make(chan struct{})
	p := &Process{Done: done}
	go func() {
		// Linux sends the parent-death signal when the thread that started the program ends, so keep that thread.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(done)
		if err := cmd.Start(); err != nil {
			started <- err
			return
		}
		p.Process = cmd.Process
		defer w.watch(fmt.Sprintf("%s:%d", signal, p.Pid))()
		started <- nil
		p.Err = cmd.Wait()
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// watch adds an entry to the watchdog's list, until forget is called.
func (w *Watchdog) watch(entry string) (forget func()) {
	send := func(add ...string) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.running = append(slices.DeleteFunc(w.running, func(e string) bool { return e == entry }), add...)
		fmt.Fprintln(w.input, strings.Join(w.running, " "))
	}
	send(entry)
	return func() { send() }
}

// Stop sends a signal and waits for the program to end. After 30 seconds it kills the program.
func (p *Process) Stop(signal syscall.Signal) {
	_ = p.Signal(signal)
	select {
	case <-p.Done:
	case <-time.After(30 * time.Second):
		_ = p.Kill()
		<-p.Done
	}
}
