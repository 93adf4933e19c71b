// Package supacli is the supabase command of a sandbox. The sandbox holds only a short
// script, which sends its arguments to this package. The work is done here, on the trial's world.
package supacli

import (
	"bufio"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"pgtrial/internal/agent/recorder"
	"pgtrial/internal/agent/sandbox"
	"pgtrial/internal/world/workspace"
)

//go:embed supabase.sh
var script string

// CLI serves the command for one trial.
type CLI struct {
	Recorder      *recorder.Recorder // of the local stack
	Hosted        *recorder.Recorder // nil unless the eval has a hosted project
	Workspace     *workspace.Dir
	APIURL, DBURL string        // as they are reached from the box
	Real          string        // the real CLI, which gets the commands that we lack; optional
	Timeout       time.Duration // for a query or a test file
	// Fault is told of a failure that is ours.
	Fault func(error)

	token   string
	stopped atomic.Bool
}

// Install puts supabase on box's PATH.
func (c *CLI) Install(ctx context.Context, box *sandbox.Box) (err error) {
	if c.token = rand.Text(); c.Real != "" {
		if c.Real, err = box.Expose(c.Real); err != nil {
			return err
		}
	}
	address, err := box.Handle(ctx, 54332, c.serve)
	if err == nil {
		_, err = box.WriteOwn("bin/supabase",
			[]byte(strings.NewReplacer("@ADDRESS@", strings.Replace(address, ":", "/", 1), "@TOKEN@", c.token).Replace(script)))
	}
	return err
}

// call is one run of the script.
type call struct {
	*CLI
	conn net.Conn
	from *bufio.Reader
	args []string
	options
}

func (c *CLI) serve(conn net.Conn) {
	ctx, leave, ok := c.Recorder.Enter(context.Background())
	if !ok {
		return
	}
	defer leave()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	k := &call{CLI: c, conn: conn, from: bufio.NewReader(io.LimitReader(conn, 32<<20))}
	if k.receive() != c.token {
		return
	}
	count, _ := strconv.Atoi(k.receive())
	for range min(count, 10_000) {
		k.args = append(k.args, k.receive())
	}
	exit, err := k.run(ctx)
	if ours, ok := errors.AsType[fault](err); ok && ctx.Err() == nil {
		c.Fault(fmt.Errorf("supabase %s failed on our side: %w", strings.Join(k.args, " "), ours.error))
	}
	if err != nil {
		k.send("err", err.Error()+"\n")
		exit = 1
	}
	k.send("exit", strconv.Itoa(exit))
}

// fault marks an error as ours, and not the agent's.
type fault struct{ error }

// notHere is a use of a command that we lack. It names that use, at the start of a sentence.
type notHere string

func (n notHere) Error() string { return string(n) + " is not available here" }

func ours(err error) error {
	if err == nil {
		return nil
	}
	return fault{err}
}

func (k *call) receive() string {
	text, _ := k.from.ReadString(0)
	return strings.TrimSuffix(text, "\x00")
}

func (k *call) send(verb, text string) {
	fmt.Fprintf(k.conn, "%s\x00%s\x00", verb, strings.ReplaceAll(text, "\x00", ""))
}

func (k *call) say(format string, args ...any)  { k.send("out", fmt.Sprintf(format, args...)+"\n") }
func (k *call) warn(format string, args ...any) { k.send("err", fmt.Sprintf(format, args...)+"\n") }

// finish prints a command's last line, unless it failed with err.
func (k *call) finish(err error, line string) error {
	if err == nil {
		k.say("%s", line)
	}
	return err
}

// read has the script read a file, so that it is one that the agent can see.
func (k *call) read(path string) (string, error) {
	k.send("file", path)
	text, status := k.receive(), k.receive()
	if status != "0" {
		return "", fmt.Errorf("%s cannot be read", path)
	}
	return text, nil
}

func (k *call) stdin() string {
	k.send("stdin", "")
	return k.receive()
}

// passOn gives the command to the real CLI, if there is one. If that fails, it is
// noted as a gap, because the cause may be that the sandbox has no Docker or network.
func (k *call) passOn(why string) (exit int, err error) {
	line := strings.Join(append([]string{"supabase"}, k.args...), " ")
	if k.Real == "" {
		k.Recorder.Gap(line)
		return 1, fmt.Errorf("%s is not available here. These are: %s", why, strings.Join(names(), ", "))
	}
	k.send("real", k.Real)
	if exit, err = strconv.Atoi(k.receive()); exit != 0 {
		k.Recorder.Gap(line + " (the real CLI failed)")
	}
	return exit, err
}
