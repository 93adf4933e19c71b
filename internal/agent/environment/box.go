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

	"pgtrial/internal/agent/environment/supacli"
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

var looking sync.Mutex

// Check refuses an unconfined shell while a local Supabase seems to be running.
// Agents type its address by heart, and would change the user's own database.
func (s *Sandbox) Check() error {
	if s.Host.Bubblewrap != "" {
		return nil
	}
	looking.Lock()
	defer looking.Unlock()
	// Binding tells without connecting to anything. macOS objects only to the very same address.
	for _, address := range [][4]byte{{127, 0, 0, 1}, {}} {
		fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
		if err != nil {
			return err
		}
		err = errors.Join(syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1), syscall.Bind(fd, &syscall.SockaddrInet4{Addr: address, Port: DBPort}))
		if _ = syscall.Close(fd); errors.Is(err, syscall.EADDRINUSE) {
			return fmt.Errorf("something listens on port %d, and an agent with no sandbox could change it; if it is your local Supabase, run supabase stop", DBPort)
		}
	}
	return nil
}

// Box returns the trial's sandbox, with its proxy. Around a workspace it also has the
// world's ports and the supabase command. Elsewhere those would let an agent be
// someone other than its user.
func (s *Environment) Box() (*sandbox.Box, error) {
	s.shell = true
	if s.Sandbox == nil {
		return nil, errors.New("there is no sandbox")
	}
	return s.box()
}

func (s *Environment) furnish() (*sandbox.Box, error) {
	if err := s.Sandbox.Check(); err != nil {
		return nil, err
	}
	dir := ""
	if s.Workspace != nil {
		dir = s.Workspace.Path
	}
	box, err := s.Sandbox.Host.New(dir)
	if err != nil {
		return nil, err
	}
	s.closers = append(s.closers, func() { _ = box.Close() }) // the watchdog removes what is left
	out := &proxy.Proxy{Authority: s.Sandbox.Authority, Page: s.Page.Read, Allow: s.Hosts, Record: s.Transcript.Add}
	if s.Page != nil {
		if address, err := url.Parse(s.Page.URL); err == nil {
			out.PageHost = address.Hostname()
		}
	}
	if err := out.Install(s.ctx, box); err != nil || s.Workspace == nil {
		return box, err
	}

	password := "postgres"
	if !box.Confined() { // the machine's other users can reach the port
		password = rand.Text()
	}
	cli := &supacli.CLI{Recorder: s.recorder, Workspace: s.Workspace, Real: s.Sandbox.Host.Look("supabase"), Timeout: s.SQLTimeout, Fault: s.fail}
	if cli.APIURL, cli.DBURL, err = s.serveWorld(&box.Ports, password); err != nil {
		return nil, err
	}
	return box, cli.Install(s.ctx, box)
}

// Run runs a line of bash in the sandbox.
func (s *Environment) Run(ctx context.Context, line string) (sandbox.Outcome, error) {
	box, err := s.box()
	if err != nil {
		return sandbox.Outcome{}, err
	}
	return box.Shell(ctx, line, s.Shell)
}

// AddShell adds the tool bash to the kit, if there is a workspace and a sandbox.
func (s *Environment) AddShell() {
	if s.Workspace == nil || s.Sandbox == nil {
		return
	}
	s.shell = true
	s.Kit.Add(tools.Bash, func(ctx context.Context, args tools.Args) tools.Reply {
		out, err := s.Run(ctx, args["command"])
		reason := fmt.Sprintf("exit code %d", out.Exit)
		switch {
		case err != nil:
			return tools.Failure(record.Broken, err.Error())
		case out.Exceeded != "":
			reason = sandbox.Exceeded{Limit: out.Exceeded}.Error()
		case out.TimedOut:
			reason = fmt.Sprintf("stopped after %s", s.Shell.Time)
		case out.Exit == 0:
			return tools.Reply{Body: cmp.Or(out.Output, "(no output)"), Outcome: record.OK}
		}
		return tools.Reply{Body: out.Output + "\n[" + reason + "]", Outcome: record.Denied, Reason: reason}
	})
}
