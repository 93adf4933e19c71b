// Package environment is what a trial offers to programs outside this process: its tools
// over HTTP, its world's API and database, and a sandbox. Each is made only when it
// is asked for, and whatever is done through it is recorded here.
package environment

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"pgtrial/internal/agent/counterfactual"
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
	AsOwner    bool   // the agent acts as no user
	Skills     *skill.Skills
	Page       *page.Served
	Workspace  *workspace.Dir

	// Instance is an eval folder's world. A task shares a sealed one, so it gives Twin
	// instead, which says how to start a copy in which nothing should be written.
	Instance *localdev.Instance
	Twin     *localdev.Options
	// Local is set if Instance is a hosted project. It says how to start the workspace's local stack.
	Local *localdev.Options
	// Reused is optional. It holds the twin from one trial to the next.
	Reused *Reused
	// Journal is optional. It watches Instance for an app.
	Journal *recorder.Journal
	// SeekLeaks has the requests that were made of the world repeated at the end, without what the user may not see.
	SeekLeaks bool
	Attacked  string // the table that the trial attacks, if it is an attack

	Sandbox   *Sandbox
	Commands  *Commands
	Hosts     []string          // the hosts that the sandbox may reach
	Variables map[string]string // the user's variables that their MCP servers ask for

	BodyBytes  int
	SQLTimeout time.Duration
	Shell      sandbox.Limits
}

// Environment belongs to one trial.
type Environment struct {
	Setting
	Kit *tools.Kit // set it before anything is served
	// Ports are on the machine itself, outside any sandbox.
	Ports sandbox.Ports

	ctx      context.Context
	calls    *shutdown.Group
	recorder *recorder.Recorder
	local    localStack
	replaced []string // the built-in tools that AddSupabase took out
	access   *Access
	box      func() (*sandbox.Box, error)
	closers  []func()
	listed   atomic.Bool
	shell    bool
	start    counterfactual.Start // of Instance

	confined, unconfined atomic.Bool // whether a program of the user's has run with, or without, a sandbox

	over atomic.Bool // the agent has ended, and any later call is ours

	mu      sync.Mutex
	fault   error
	gaps    []string
	scripts []script // of Supabase's MCP server
	// Of the calls in which a server of the user's used the database port:
	direct     []counterfactual.Request
	unrepeated []string // the tools that cannot be called again
}

// New starts nothing. When ctx ends, so does all that is under way.
func New(ctx context.Context, setting Setting) *Environment {
	e := &Environment{Setting: setting, ctx: ctx, calls: shutdown.New(ctx)}
	e.box = sync.OnceValues(e.newBox)
	if e.Instance != nil {
		e.recorder = recorder.New(ctx, e.Instance, e.Record)
		e.recorder.Journal = e.Journal
		if e.Workspace != nil && e.Local == nil { // a hosted project has only what is deployed to it
			e.Instance.Functions().Follow(e.Workspace.FS())
		}
	}
	return e
}

// Record adds a call to the transcript. One that broke because the trial ended is not our failure.
func (e *Environment) Record(call record.ToolCall) {
	if e.over.Load() {
		return
	}
	// The group closes a moment after ctx ends, and an agent can have left by then.
	if call.Outcome == record.Broken && (e.ctx.Err() != nil || e.calls.Closed()) {
		call.Outcome, call.Reason = record.Denied, "The trial ended before the call did."
	}
	e.Transcript.Add(record.Step{Call: &call})
}

func (e *Environment) fail(err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.fault = cmp.Or(e.fault, err)
}

// Recorder serves the trial's world. It is nil before Open.
func (e *Environment) Recorder() *recorder.Recorder { return e.recorder }

// Sync applies the workspace's pending migrations.
func (e *Environment) Sync(ctx context.Context) (localdev.Report, error) {
	stack, err := e.stack()
	if err != nil {
		return localdev.Report{}, err
	}
	return stack.Sync(ctx, e.Workspace.FS(), false)
}

// Gap notes something that the agent asked for, which Supabase has and we lack.
func (e *Environment) Gap(what string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.gaps = recorder.WithGap(e.gaps, what)
}

// ServeTools serves a kit over MCP, and returns its URL.
func (e *Environment) ServeTools(ports *sandbox.Ports, kit *tools.Kit) (string, error) {
	server := kit.Server(e.Record)
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			ctx, leave, ok := e.calls.Enter(ctx)
			if !ok {
				return nil, errors.New("the trial has ended")
			}
			defer leave()
			if method == "tools/list" {
				e.listed.Store(true)
			}
			return next(ctx, method, req)
		}
	})
	// The path is the password, since every client can be given a URL.
	path, routes := "/"+rand.Text()+"/mcp", http.NewServeMux()
	routes.Handle(path, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
		&mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true, MaxRequestBodyBytes: int64(e.BodyBytes)}))
	address, err := ports.Serve(e.ctx, toolsPort, routes)
	return address + path, err
}

// Listed reports whether any client of ServeTools has asked what the tools are.
func (e *Environment) Listed() bool { return e.listed.Load() }

// Outcome is what an environment knows of a trial, besides its steps.
type Outcome struct {
	Sandbox        string
	Gaps           []string
	Replaced       []string        // the built-in tools that gave way to Supabase's MCP server
	Witness        *record.Witness // of a task's own world, if it had one
	Counterfactual *record.Counterfactual
	Fault          error
}

// Close ends all that the agent left running. An eval folder's world stays, to be scored.
func (e *Environment) Close() (o Outcome) {
	e.calls.Close()
	if e.recorder != nil {
		repeats := e.SeekLeaks && e.Twin != nil && e.access != nil
		if !repeats || e.direct == nil { // a server needs its connections until its calls have been repeated
			e.recorder.Close()
		}
		if o.Gaps, o.Witness = e.recorder.Gaps(), e.recorder.Witness(e.ctx); repeats {
			o.Counterfactual = e.repeatRequests()
		}
		if repeats && e.direct != nil {
			e.recorder.Close()
		}
		e.fail(e.recorder.With(func(st *localdev.Instance) error { return st.Lost(e.ctx) }))
	}
	local := e.closeStack()
	e.Ports.Close()
	for _, closer := range e.closers {
		closer()
	}
	o.Sandbox, o.Fault, o.Gaps, o.Replaced = e.confinement(), e.fault, slices.Concat(o.Gaps, local, e.gaps), e.replaced
	return o
}
