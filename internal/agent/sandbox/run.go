package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"time"

	"pgtrial/internal/base/process"
)

// Command is a program to run in a box, in its workspace.
type Command struct {
	Args           []string // the first is a whole path
	Env            []string // besides the box's
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Run runs an agent program until it ends or ctx does, and then kills all that it started. The exit code
// is not 0 after a kill. An error is either Exceeded, or means that c never ran, which is our failure.
//
// At a limit of the Quota, the commands that c has started are stopped, and c goes on if that is enough.
func (b *Box) Run(ctx context.Context, c Command) (exit int, err error) { return b.run(ctx, c, true) }

func (b *Box) run(ctx context.Context, c Command, isProgram bool) (exit int, err error) {
	// Killing bubblewrap ends every process inside at once, however fast they multiply.
	running, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stop(nil)
	cmd := exec.CommandContext(running, c.Args[0], c.Args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = b.workspace, slices.Concat(b.env, c.Env), c.Stdin, c.Stdout, c.Stderr
	if !b.Confined() {
		return process.Run(ctx, cmd)
	}
	if isProgram {
		script, err := b.WriteOwn("bash-env", []byte(exitOnRequest))
		if err != nil {
			return -1, err
		}
		cmd.Env = append(cmd.Env, "BASH_ENV="+script)
	}
	// Until the program runs, all that is written is bubblewrap's.
	complaint := &process.Output{Head: 1000}
	if cmd.Stderr = complaint; c.Stderr != nil {
		cmd.Stderr = io.MultiWriter(complaint, c.Stderr)
	}
	if c.Stdout != nil && c.Stdout == c.Stderr {
		cmd.Stdout = cmd.Stderr
	}
	guard := b.newGuard(isProgram, stop)
	entered, err := b.confine(cmd, guard.fileBytes(), func(inside processes) { guard.watch(running, inside) })
	if err != nil {
		return -1, err
	}
	exit, err = process.RunWithPID(ctx, cmd, func(pid int) { guard.bubblewrap.Store(int64(pid)) })
	if stop(nil); !entered() && ctx.Err() == nil && err == nil {
		err = errors.New(strings.TrimSpace(complaint.String()))
	}
	if err != nil {
		return exit, fmt.Errorf("the sandbox could not start: %w", err)
	}
	if exceeded := guard.end(context.Cause(running)); exceeded != nil {
		return -1, exceeded
	}
	return exit, nil
}

// Limits bound a shell command.
type Limits struct {
	Time        time.Duration
	OutputBytes int
}

// Outcome is how a shell command ended.
type Outcome struct {
	Output   string // stdout and stderr together; a long one loses its middle
	Exit     int
	TimedOut bool
	Exceeded string // the limit of the Quota at which it was stopped, if any
}

// Shell runs a line of bash.
func (b *Box) Shell(ctx context.Context, line string, limits Limits) (Outcome, error) {
	// The kernel takes no longer argument, and none with a NUL.
	if len(line) >= 128<<10 || strings.ContainsRune(line, 0) {
		return Outcome{Output: "The command is longer than 128 KB, or holds a NUL byte.", Exit: 126}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, limits.Time)
	defer cancel()
	out := &process.Output{Head: limits.OutputBytes / 2, Tail: limits.OutputBytes / 2}
	exit, err := b.run(ctx, Command{Args: []string{"/usr/bin/env", "bash", "-c", line}, Stdout: out, Stderr: out}, false)
	if exceeded, ok := errors.AsType[Exceeded](err); ok {
		return Outcome{Output: out.String(), Exit: exit, Exceeded: exceeded.Limit}, nil
	}
	return Outcome{Output: out.String(), Exit: exit, TimedOut: exit != 0 && ctx.Err() != nil}, err
}
