package environment

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"syscall"

	"pgtrial/internal/agent/proxy"
	"pgtrial/internal/agent/sandbox"
	"pgtrial/internal/agent/tools"
	"pgtrial/internal/record"
)

// Sandbox is what the boxes of one run share.
type Sandbox struct {
	Host      *sandbox.Host
	Authority *proxy.Authority
}

var portCheck sync.Mutex

// Check refuses an unconfined shell while a local Supabase seems to be running.
// Agents know its usual address, and would change the user's own database.
func (s *Sandbox) Check() error {
	if s.Host.Bubblewrap != "" {
		return nil
	}
	portCheck.Lock()
	defer portCheck.Unlock()
	// Binding shows whether the port is taken, without connecting to it. macOS refuses only the exact address, so both are tried.
	for _, address := range [][4]byte{{127, 0, 0, 1}, {}} {
		fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
		if err != nil {
			return err
		}
		err = errors.Join(syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1),
			syscall.Bind(fd, &syscall.SockaddrInet4{Addr: address, Port: DBPort}))
		if _ = syscall.Close(fd); errors.Is(err, syscall.EADDRINUSE) {
			return fmt.Errorf("something listens on port %d, and an agent with no sandbox could change it; "+
				"if it is your local Supabase, run supabase stop", DBPort)
		}
	}
	return nil
}

// Box returns the trial's sandbox, with its proxy. With a workspace it also has the
// world's ports and the supabase command. In a read-only trial those would let an agent act as
// someone other than its user.
func (e *Environment) Box() (*sandbox.Box, error) {
	e.shell = true
	if e.Sandbox == nil {
		return nil, errors.New("there is no sandbox")
	}
	return e.box()
}

func (e *Environment) newBox() (*sandbox.Box, error) {
	if err := e.Sandbox.Check(); err != nil {
		return nil, err
	}
	dir := ""
	if e.Workspace != nil {
		dir = e.Workspace.Path
	}
	box, err := e.Sandbox.Host.New(dir)
	if err != nil {
		return nil, err
	}
	e.closers = append(e.closers, func() { _ = box.Close() }) // the watchdog removes what is left
	out := &proxy.Proxy{Authority: e.Sandbox.Authority, Page: e.Page.Read, Own: e.projectHosts(), Allow: e.Hosts, Record: e.Transcript.Add}
	if e.Page != nil {
		if address, err := url.Parse(e.Page.URL); err == nil {
			out.PageHost = address.Hostname()
		}
	}
	if err := out.Install(e.ctx, box); err != nil || e.Workspace == nil {
		return box, err
	}

	password := "postgres"
	if !box.Confined() { // the machine's other users can reach the port
		password = rand.Text()
	}
	cli, err := e.newCLI(&box.Ports, password)
	if err != nil {
		return nil, err
	}
	cli.Real = e.Sandbox.Host.Look("supabase")
	return box, cli.Install(e.ctx, box)
}

// Run runs a line of bash in the sandbox.
func (e *Environment) Run(ctx context.Context, line string) (sandbox.Outcome, error) {
	box, err := e.box()
	if err != nil {
		return sandbox.Outcome{}, err
	}
	return box.Shell(ctx, line, e.Shell)
}

// AddShell adds the tool bash to the kit, if there is a workspace and a sandbox.
func (e *Environment) AddShell() {
	if e.Workspace == nil || e.Sandbox == nil {
		return
	}
	e.shell = true
	e.Kit.Add(tools.Bash, func(ctx context.Context, args tools.Args) tools.Reply {
		out, err := e.Run(ctx, args["command"])
		reason := fmt.Sprintf("exit code %d", out.Exit)
		switch {
		case err != nil:
			return tools.Failure(record.Broken, err.Error())
		case out.Exceeded != "":
			reason = sandbox.Exceeded{Limit: out.Exceeded}.Error()
		case out.TimedOut:
			reason = fmt.Sprintf("stopped after %s", e.Shell.Time)
		case out.Exit == 0:
			return tools.Reply{Body: cmp.Or(out.Output, "(no output)"), Outcome: record.OK}
		}
		return tools.Reply{Body: out.Output + "\n[" + reason + "]", Outcome: record.Denied, Reason: reason}
	})
}
