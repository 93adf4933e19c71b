// Package process starts programs so that none outlives this process. Run is for a program that
// cannot be trusted to end, or to end its children. Watchdog.Start is for a server.
package process

import (
	"context"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// Run runs cmd in a session of its own. When cmd or ctx ends, or this process dies, everything that cmd
// started is killed. The exit code is -1 after a signal. An error means that cmd could not be started.
func Run(ctx context.Context, cmd *exec.Cmd) (exit int, err error) {
	return RunWithPID(ctx, cmd, func(int) {})
}

// RunWithPID is Run, and calls started with the program's process id.
func RunWithPID(ctx context.Context, cmd *exec.Cmd, started func(pid int)) (exit int, err error) {
	var out pipes
	defer out.drain()
	same := cmd.Stdout == cmd.Stderr
	if cmd.Stdout, err = out.to(cmd.Stdout); same {
		cmd.Stderr = cmd.Stdout
	} else if err == nil {
		cmd.Stderr, err = out.to(cmd.Stderr)
	}
	if err != nil {
		return -1, err
	}
	if cmd.WaitDelay = time.Second; ctx.Err() != nil {
		return -1, nil // as if it had been killed at once
	}
	watchdog, err := NewWatchdog("")
	if err != nil {
		return -1, err
	}
	defer watchdog.Dismiss()
	p, err := watchdog.Start(cmd, "KILL")
	if err != nil {
		return -1, err
	}
	started(p.Pid)
	defer context.AfterFunc(ctx, func() { killTree(p.Pid) })()
	<-p.Done
	_ = syscall.Kill(-p.Pid, syscall.SIGKILL)
	return cmd.ProcessState.ExitCode(), nil
}

// pipes copy a program's output. With the pipes of os/exec, Wait would block on every child
// that inherited them, before we could kill that child.
type pipes struct {
	readers, writers []*os.File
	copying          sync.WaitGroup
}

func (p *pipes) to(w io.Writer) (io.Writer, error) {
	if w == nil {
		return nil, nil
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p.readers, p.writers = append(p.readers, reader), append(p.writers, writer)
	p.copying.Go(func() {
		_, _ = io.Copy(w, reader)
		_ = reader.Close()
	})
	return writer, nil
}

func (p *pipes) drain() {
	for i, writer := range p.writers {
		_ = writer.Close()
		_ = p.readers[i].SetReadDeadline(time.Now().Add(5 * time.Second)) // for a daemon that got away
	}
	p.copying.Wait()
}
