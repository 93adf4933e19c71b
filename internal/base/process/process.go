// Package process runs a program that cannot be trusted to end, or to end its children.
package process

import (
	"context"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"
)

// Run runs cmd in a session of its own. When it ends, or ctx does, or this
// process dies, all that it started is killed. The exit code is -1 after a
// signal. An error means that it could not be started.
func Run(ctx context.Context, cmd *exec.Cmd) (exit int, err error) {
	return RunAnd(ctx, cmd, func(int) {})
}

// RunAnd is Run, and tells started the process's id.
func RunAnd(ctx context.Context, cmd *exec.Cmd, started func(pid int)) (exit int, err error) {
	// Linux sends the parent-death signal, which bubblewrap asks for, when the starting thread ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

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
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setsid: true}, time.Second
	if ctx.Err() != nil {
		return -1, nil // as if it had been killed at once
	}
	if err := cmd.Start(); err != nil {
		return -1, err
	}
	pid := cmd.Process.Pid
	started(pid)
	defer watch(pid)()
	defer context.AfterFunc(ctx, func() { killTree(pid) })()
	_ = cmd.Wait()
	_ = syscall.Kill(-pid, syscall.SIGKILL)
	return cmd.ProcessState.ExitCode(), nil
}

// watch starts a shell that kills the group if its input closes, which happens
// however this process ends.
func watch(group int) (stop func()) {
	dog := exec.Command("/bin/sh", "-c", `read -r _; kill -s KILL -- "-$1"`, "pgtrial-watchdog", strconv.Itoa(group)) //nolint:noctx // it must outlive every context
	dog.Dir, dog.Env, dog.SysProcAttr = "/", []string{}, &syscall.SysProcAttr{Setsid: true}
	if _, err := dog.StdinPipe(); err != nil || dog.Start() != nil {
		return func() {}
	}
	return func() {
		_ = dog.Process.Kill()
		_ = dog.Wait()
	}
}

// pipes copy a program's output. Those of os/exec would wait for every child that
// inherited them, before we have had the chance to kill it.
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
