// Package process starts programs so that none outlives this process. Run is for a program that
// cannot be trusted to end, or to end its children. Watchdog.Start is for a server.
package process

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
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

// killTree kills pid and its descendants, even those that have left its process group, as the shells of agent programs do.
func killTree(pid int) {
	_ = syscall.Kill(-pid, syscall.SIGSTOP)
	for _, member := range Tree(pid, math.MaxInt) {
		_ = syscall.Kill(-member, syscall.SIGKILL)
		_ = syscall.Kill(member, syscall.SIGKILL)
	}
}

// Tree lists pid and its descendants, parents first. It stops looking once it has found limit of them.
func Tree(pid, limit int) []int {
	tree := []int{pid}
	for i := 0; i < len(tree) && len(tree) < limit; i++ {
		tree = append(tree, children(tree[i])...)
	}
	return tree
}

func children(pid int) (pids []int) {
	var listed []byte
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, file := range threads {
		text, _ := os.ReadFile(file)
		listed = append(listed, text...)
	}
	if threads == nil {
		listed, _ = exec.Command("pgrep", "-P", strconv.Itoa(pid)).Output() //nolint:noctx // the context has ended
	}
	for field := range bytes.FieldsSeq(listed) {
		if child, err := strconv.Atoi(string(field)); err == nil && child > 1 {
			pids = append(pids, child)
		}
	}
	return pids
}
