// Package environment is what a trial offers to programs outside this process: its tools
// over HTTP, its world's API and database, and a sandbox. Each is made only when it
// is asked for, and whatever is done through it is recorded here.
package environment

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"pgtrial/internal/agent/recorder"
	"pgtrial/internal/agent/sandbox"
	"pgtrial/internal/agent/tools"
	"pgtrial/internal/base/shutdown"
	"pgtrial/internal/eval/page"
	"pgtrial/internal/eval/skill"
	"pgtrial/internal/record"
	"pgtrial/internal/supabase/localdev"
	"pgtrial/internal/world/workspace"
)

// The ports inside a sandbox. The first two are those of a local Supabase.
const (
	APIPort   = 54321
	DBPort    = 54322
	ModelPort = 54330
	toolsPort = 54331
)

// Setting is what an environment is made from. All but Transcript are optional.
type Setting struct {
	Transcript *record.Transcript
	Email      string // of the acting user
	Skills     *skill.Skills
	Page       *page.Served
	Workspace  *workspace.Dir

	// Instance is an eval folder's world. A task shares a sealed one, so it gives Twin
	// instead, which says how to start a copy in which nothing should be written.
	Instance *localdev.Instance
	Twin     *localdev.Options

	Sandbox   *Sandbox
	Commands  *Commands
	Hosts     []string          // those that the sandbox may reach
	Variables map[string]string // those of the user's that their MCP servers ask for

	BodyBytes  int
	SQLTimeout time.Duration
	Shell      sandbox.Limits
}

// Environment is one trial's.
type Environment struct {
	Setting
	Kit *tools.Kit // set it before anything is served
	// Ports are the machine's own.
	Ports sandbox.Ports

	ctx      context.Context
	calls    *shutdown.Group
	recorder *recorder.Recorder
	access   *Access
	box      func() (*sandbox.Box, error)
	closers  []func()
	listed   atomic.Bool
	shell    bool

	confined, unconfined atomic.Bool // whether a program of the user's has run so

	mu    sync.Mutex
	fault error
}

// New starts nothing. When ctx ends, so does all that is under way.
func New(ctx context.Context, setting Setting) *Environment {
	s := &Environment{Setting: setting, ctx: ctx, calls: shutdown.New(ctx)}
	s.box = sync.OnceValues(s.furnish)
	if s.Instance != nil {
		s.recorder = recorder.New(ctx, s.Instance, s.Record)
	}
	return s
}

// Record adds a call to the transcript. One that broke because the trial ended is not our failure.
func (s *Environment) Record(call record.ToolCall) {
	// The group closes a moment after ctx ends, and an agent can have left by then.
	if call.Outcome == record.Broken && (s.ctx.Err() != nil || s.calls.Closed()) {
		call.Outcome, call.Reason = record.Denied, "The trial ended before the call did."
	}
	s.Transcript.Add(record.Step{Call: &call})
}

func (s *Environment) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fault == nil {
		s.fault = err
	}
}

// Sync applies the workspace's pending migrations.
func (s *Environment) Sync(ctx context.Context) (report localdev.Report, err error) {
	err = s.recorder.With(func(st *localdev.Instance) error {
		report, err = st.Sync(ctx, s.Workspace.FS())
		return err
	})
	return report, err
}

// ServeTools serves a kit over MCP, and returns its URL.
func (s *Environment) ServeTools(ports *sandbox.Ports, kit *tools.Kit) (string, error) {
	server := kit.Server(s.Record)
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			ctx, leave, ok := s.calls.Enter(ctx)
			if !ok {
				return nil, errors.New("the trial has ended")
			}
			defer leave()
			if method == "tools/list" {
				s.listed.Store(true)
			}
			return next(ctx, method, req)
		}
	})
	// The path is the password, since every client can be given a URL.
	path, routes := "/"+rand.Text()+"/mcp", http.NewServeMux()
	routes.Handle(path, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
		&mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true, MaxRequestBodyBytes: int64(s.BodyBytes)}))
	address, err := ports.Serve(s.ctx, toolsPort, routes)
	return address + path, err
}

// Listed reports whether any client of ServeTools has asked what the tools are.
func (s *Environment) Listed() bool { return s.listed.Load() }

// Outcome is what an environment knows of a trial, besides its steps.
type Outcome struct {
	Sandbox string
	Gaps    []string
	Witness *record.Witness // of a task's own world, if it had one
	Fault   error
}

// Close ends all that the agent left running. An eval folder's world stays, to be scored.
func (s *Environment) Close() (o Outcome) {
	s.calls.Close()
	if s.recorder != nil {
		s.recorder.Close()
		o.Gaps, o.Witness = s.recorder.Gaps(), s.recorder.Witness(s.ctx)
		s.fail(s.recorder.With(func(st *localdev.Instance) error { return st.Lost(s.ctx) }))
	}
	s.Ports.Close()
	for _, closer := range s.closers {
		closer()
	}
	o.Sandbox, o.Fault = s.confinement(), s.fault
	return o
}
