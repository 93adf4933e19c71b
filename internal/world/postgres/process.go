package postgres

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"
)

// process is a started program. err is set when done is closed.
type process struct {
	cmd  *exec.Cmd
	log  string
	done chan struct{}
	err  error
}

// spawn starts cmd with its output in a log. If we die, the watchdog sends it
// the signal of that name.
func (c *Cluster) spawn(cmd *exec.Cmd, signal string) (*process, error) {
	log, err := os.CreateTemp(c.scratch.Dir, filepath.Base(cmd.Path)+"-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	p := &process{cmd: cmd, log: log.Name(), done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux sends the parent-death signal when the starting thread ends.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.done)
		if p.err = cmd.Start(); p.err != nil {
			started <- p.err
			return
		}
		defer c.scratch.Watch(cmd.Process.Pid, signal)()
		started <- nil
		p.err = cmd.Wait()
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// stop sends signal and waits for the end, by force if it does not come.
func (p *process) stop(signal syscall.Signal) {
	_ = p.cmd.Process.Signal(signal)
	select {
	case <-p.done:
	case <-time.After(30 * time.Second):
		_ = p.cmd.Process.Kill()
		<-p.done
	}
}

func (p *process) lastWords() string {
	out, _ := os.ReadFile(p.log)
	return failure(p.err, out)
}

// Accompany runs a program that ends when the cluster does, with env as its whole
// environment. ended returns nil while it runs, and then its last words.
func (c *Cluster) Accompany(program string, args, env []string) (ended func() error, err error) {
	cmd := exec.Command(program, args...) //nolint:noctx // Close ends it
	// In our own folder, so that it finds no .env of the user's.
	cmd.Dir, cmd.Env, cmd.SysProcAttr = c.scratch.Dir, append([]string{}, env...), processAttributes()
	cmd.SysProcAttr.Credential = nil
	p, err := c.spawn(cmd, "KILL")
	if err != nil {
		return nil, err
	}
	c.companions = append(c.companions, p)
	return func() error {
		select {
		case <-p.done:
			return fmt.Errorf("%s ended: %s", program, p.lastWords())
		default:
			return nil
		}
	}, nil
}
