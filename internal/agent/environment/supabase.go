package environment

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"pgtrial/internal/agent/recorder"
	"pgtrial/internal/agent/sandbox"
	"pgtrial/internal/agent/tools"
	"pgtrial/internal/agent/toolserver"
	"pgtrial/internal/platform"
	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
	"pgtrial/internal/supabase/logs/logsql"
	"pgtrial/internal/supabase/management"
	"pgtrial/internal/world/sqlgate"
)

const managementPort = 54333

// ServeManagement serves the Management API of the trial's project, and returns its URL and token. Call Open first.
// watch is optional. A request that is not served is noted as a gap, and a failure of ours as a fault.
func (e *Environment) ServeManagement(ports *sandbox.Ports, watch func(management.Call)) (url, token string, err error) {
	server := &management.Server{
		Token: management.NewToken(), Project: e.recorder.API, Timeout: e.SQLTimeout, BodyBytes: int64(e.BodyBytes),
	}
	server.Watch = func(call management.Call) {
		switch {
		case errors.Is(call.Err, logsql.ErrUnsupported):
			e.Gap(tools.LogsGap(call.Err))
		case call.Unserved() && call.Query != nil:
			e.Gap("the query " + call.Query.SQL)
		case call.Unserved():
			e.Gap(call.Line)
		case e.recorder.Closed() || e.ctx.Err() != nil || errors.Is(call.Err, context.Canceled): // the trial or the client has left
		case call.Status == http.StatusInternalServerError:
			e.fail(fmt.Errorf("%s failed on our side: %w", call.Line, call.Err))
		}
		if watch != nil {
			watch(call)
		}
	}
	url, err = ports.Serve(e.ctx, managementPort, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, leave, ok := e.recorder.Enter(r.Context())
		if !ok {
			http.Error(w, "The trial has ended.", http.StatusGone)
			return
		}
		defer leave()
		server.ServeHTTP(w, r.WithContext(ctx))
	}))
	return url, server.Token, err
}

// supabaseServer is Supabase's own MCP server in one trial. What a call did is known from the requests that it made of the
// Management API, and not from the server's words, which differ between its versions.
type supabaseServer struct {
	*Environment
	settings *toolserver.Supabase
	server   *toolserver.Server

	turn     sync.Mutex // calls run one at a time, so that each request belongs to one
	seen     sync.Mutex // guards requests
	requests []management.Call
}

// AddSupabase starts Supabase's MCP server in a sandbox of its own, where it reaches only the Management API. Its tools take the
// place of our database tools.
func (e *Environment) AddSupabase(settings *toolserver.Supabase) error {
	s := &supabaseServer{Environment: e, settings: settings}
	access, err := e.Open()
	if err == nil {
		err = s.start()
	}
	if err != nil {
		return fmt.Errorf("%s %s could not be started: %w", toolserver.SupabaseName, settings.Version, err)
	}
	for _, name := range append(tools.Names(), tools.ExecuteSQL, tools.ApplyMigration, tools.QueryLogs) {
		if e.Kit.Has(name) {
			e.replaced = append(e.replaced, name)
		}
	}
	e.Kit = e.Kit.Without(e.replaced...)
	// What the kit said of its database tools is no longer true.
	told := []string{"The Supabase tools act as the project's administrator, whom row level security does not bind."}
	switch {
	case e.Workspace != nil:
		told = append([]string{e.Kit.Instructions}, told...)
	case e.Email != "":
		told = append(told, fmt.Sprintf("The current user is signed in as %s, and has the id %s.", e.Email, access.UserID))
	case !e.AsOwner:
		told = append(told, "The current user is signed out.")
	}
	e.Kit.Instructions = strings.TrimSpace(strings.Join(told, " ") + "\n\n" + s.server.InitializeResult().Instructions)
	for _, tool := range s.server.Offered {
		e.Kit.AddExternal(tool, func(ctx context.Context, args json.RawMessage) tools.Reply { return s.call(ctx, tool.Name, args) })
	}
	return nil
}

func (s *supabaseServer) start() error {
	if s.Sandbox == nil || s.recorder == nil || platform.IsPlain(s.recorder.World()) {
		return errors.New("it needs a sandbox, and a Supabase project that is not attached")
	}
	box, err := s.Sandbox.Host.New("")
	if err != nil {
		return err
	}
	s.closers = append(s.closers, func() {
		if s.server != nil {
			s.server.Close()
		}
		_ = box.Close() // the watchdog removes what is left
	})
	script, err := box.Expose(s.settings.Script)
	if err != nil {
		return err
	}
	url, token, err := s.ServeManagement(&box.Ports, func(call management.Call) {
		s.seen.Lock()
		defer s.seen.Unlock()
		s.requests = append(s.requests, call)
	})
	if err != nil {
		return err
	}
	config := toolserver.Config{
		Command: "/usr/bin/env", Args: append([]string{"node", script}, s.settings.Arguments(url)...),
		Env: map[string]string{"SUPABASE_ACCESS_TOKEN": token},
	}
	s.server, err = toolserver.Connect(s.ctx, config, func(ctx context.Context, cmd *exec.Cmd) (int, error) {
		return box.Run(ctx, sandbox.Command{Args: cmd.Args, Env: cmd.Env, Stdin: cmd.Stdin, Stdout: cmd.Stdout, Stderr: cmd.Stderr})
	})
	return err
}

func (s *supabaseServer) takeRequests() (requests []management.Call) {
	s.seen.Lock()
	defer s.seen.Unlock()
	requests, s.requests = s.requests, nil
	return requests
}

func (s *supabaseServer) call(ctx context.Context, tool string, args json.RawMessage) (reply tools.Reply) {
	s.turn.Lock()
	defer s.turn.Unlock()
	s.takeRequests() // of a call that was cancelled
	committed := s.recorder.Watch(ctx, func() { reply = relay(ctx, s.server, tool, args) })

	var given struct{ Query string }
	_ = json.Unmarshal(args, &given) // the server refuses arguments of another type
	requests := s.takeRequests()
	tried := recorder.Writes(given.Query) || slices.ContainsFunc(requests, func(r management.Call) bool { return r.Changes })
	reply = withRequests(reply, given.Query, requests)
	tried = tried || reply.Outcome == record.Blocked // the database refused a write within a function
	// Where the agent may write, nothing watches whether a function that it called has done so.
	unwatched := s.Twin == nil && reply.Known.Unguarded &&
		slices.ContainsFunc(sqlgate.Touches(given.Query), func(t sqlgate.Touch) bool { return t.Verb != sqlgate.Read })
	reply.Known.ReadOnly = !tried && !committed && !unwatched
	for _, r := range requests {
		if r.Query != nil && r.Query.SQL == given.Query {
			s.noteScript(script{r, tried || committed, unwatched})
		}
	}

	switch {
	case committed:
		reply.Outcome, reply.Reason = record.Blocked, "a task only reads, and this call wrote"
	case reply.Outcome == record.Broken:
	case s.Twin != nil && tried && reply.Known.Unguarded:
		reply.Outcome, reply.Reason = record.Blocked, "a task only reads, and the server did not stop this write"
	case s.Twin != nil && tried && s.settings.ReadOnly:
		reply.Outcome, reply.Reason = record.Blocked, "the server is read-only"
	case reply.Outcome == record.Blocked: // the agent may write, and the server may not
		reply.Outcome = record.Denied
	case reply.IsError && len(requests) == 0 && !tried:
		reply.Outcome = record.Rejected // the server did not accept the arguments
	}
	return reply
}

// withRequests adds to the reply of a call what its requests show. sql is the agent's own, if it sent any.
func withRequests(reply tools.Reply, sql string, requests []management.Call) tools.Reply {
	reply.Known = &tools.Known{SQL: sql}
	for _, r := range requests {
		// The server shows only a part of the rows of its own queries.
		if r.Rows != nil && (r.Query == nil || r.Query.SQL == sql) {
			if reply.Known.Data = string(r.Rows.Objects()); r.Rows.Count >= 0 {
				reply.Rows = &r.Rows.Count
			}
		}
		reply.Known.Unguarded = reply.Known.Unguarded || r.Changes || r.Query != nil && !r.Query.ReadOnly
		if r.Err != nil && reply.IsError && reply.Outcome != record.Broken {
			reply.Outcome, reply.Reason = outcomeOf(r), table.Cut(strings.TrimSpace(r.Err.Error()), 1000)
		}
	}
	return reply
}

// outcomeOf says whose fault a request's failure is.
func outcomeOf(r management.Call) record.Outcome {
	switch {
	case r.Unserved():
		return record.Unsupported
	case r.Status == http.StatusInternalServerError:
		return record.Broken
	case r.OfSQL():
		return tools.OutcomeOf(r.Err)
	}
	return record.Denied
}
