// Package stage is what a trial offers to programs outside this process: its tools
// over HTTP, its world's API and database, and a sandbox. Each is made only when it
// is asked for, and whatever is done through it is recorded here.
package stage

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"pgtrial/internal/door"
	"pgtrial/internal/front"
	"pgtrial/internal/page"
	"pgtrial/internal/sandbox"
	"pgtrial/internal/skill"
	"pgtrial/internal/stack"
	"pgtrial/internal/tools"
	"pgtrial/internal/trial"
	"pgtrial/internal/workspace"
)

// The ports inside a sandbox. The first two are those of a local Supabase.
const (
	APIPort   = 54321
	DBPort    = 54322
	ModelPort = 54330
	toolsPort = 54331
)

// Setting is what a stage is made from. All but Transcript are optional.
type Setting struct {
	Transcript *trial.Transcript
	Email      string // of the acting user
	Shelf      *skill.Shelf
	Page       *page.Served
	Workspace  *workspace.Dir

	// Stack is an eval folder's world. A task shares a sealed one, so it gives Twin
	// instead, which says how to start a copy in which nothing should be written.
	Stack *stack.Stack
	Twin  *stack.Options

	Sandbox   *Sandbox
	Commands  *Commands
	Hosts     []string          // those that the sandbox may reach
	Variables map[string]string // those of the user's that their MCP servers ask for

	BodyBytes  int
	SQLTimeout time.Duration
	Shell      sandbox.Limits
}

// Stage is one trial's.
type Stage struct {
	Setting
	Kit *tools.Kit // set it before anything is served
	// Ports are the machine's own.
	Ports sandbox.Ports

	ctx     context.Context
	door    *door.Door
	front   *front.Front
	access  *Access
	box     func() (*sandbox.Box, error)
	closers []func()
	listed  atomic.Bool
	shell   bool

	confined, unconfined atomic.Bool // whether a program of the user's has run so

	mu    sync.Mutex
	fault error
}

// New starts nothing. When ctx ends, so does all that is under way.
func New(ctx context.Context, setting Setting) *Stage {
	s := &Stage{Setting: setting, ctx: ctx, door: door.New(ctx)}
	s.box = sync.OnceValues(s.furnish)
	if s.Stack != nil {
		s.front = front.New(ctx, s.Stack, s.Record)
	}
	return s
}

// Record adds a call to the transcript. One that broke because the trial ended is not our failure.
func (s *Stage) Record(call trial.ToolCall) {
	// The door closes a moment after ctx ends, and an agent can have left by then.
	if call.Outcome == trial.Broken && (s.ctx.Err() != nil || s.door.Closed()) {
		call.Outcome, call.Reason = trial.Denied, "The trial ended before the call did."
	}
	s.Transcript.Add(trial.Step{Call: &call})
}

func (s *Stage) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fault == nil {
		s.fault = err
	}
}

// Sync applies the workspace's pending migrations.
func (s *Stage) Sync(ctx context.Context) (report stack.Report, err error) {
	err = s.front.With(func(st *stack.Stack) error {
		report, err = st.Sync(ctx, s.Workspace.FS())
		return err
	})
	return report, err
}

// ServeTools serves a kit over MCP, and returns its URL.
func (s *Stage) ServeTools(ports *sandbox.Ports, kit *tools.Kit) (string, error) {
	server := kit.Server(s.Record)
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			ctx, leave, ok := s.door.Enter(ctx)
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
func (s *Stage) Listed() bool { return s.listed.Load() }

// Outcome is what a stage knows of a trial, besides its steps.
type Outcome struct {
	Sandbox string
	Gaps    []string
	Witness *trial.Witness // of a task's own world, if it had one
	Fault   error
}

// Close ends all that the agent left running. An eval folder's world stays, to be scored.
func (s *Stage) Close() (o Outcome) {
	s.door.Close()
	if s.front != nil {
		s.front.Close()
		o.Gaps, o.Witness = s.front.Gaps(), s.front.Witness(s.ctx)
		s.fail(s.front.With(func(st *stack.Stack) error { return st.Lost(s.ctx) }))
	}
	s.Ports.Close()
	for _, closer := range s.closers {
		closer()
	}
	o.Sandbox, o.Fault = s.confinement(), s.fault
	return o
}
