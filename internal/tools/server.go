package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"pgtrial/internal/sqlgate"
	"pgtrial/internal/suggest"
	"pgtrial/internal/table"
	"pgtrial/internal/trial"
	"pgtrial/internal/version"
	"pgtrial/internal/world"
)

// Server serves the tools as p. record is told of every call before the client
// has its result.
func (b *Box) Server(p *world.Persona, record func(trial.ToolCall)) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "pgtrial", Version: version.String()}, &mcp.ServerOptions{
		Instructions: Identity(p.Email),
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	handle := func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		call := b.call(ctx, p, req.Params.Name, req.Params.Arguments)
		record(call)
		// Text alone, so that every client shows the model the same thing. A client
		// that parsed structured content would also round big numbers.
		return &mcp.CallToolResult{
			Content: []mcp.Content{&mcp.TextContent{Text: call.Result}},
			IsError: call.Outcome == trial.Rejected || call.Outcome == trial.Broken,
		}, nil
	}
	for _, t := range all {
		server.AddTool(&mcp.Tool{
			Name:        t.name,
			Description: t.description,
			InputSchema: t.schema(),
			Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true, DestructiveHint: new(false), OpenWorldHint: new(false)},
		}, handle)
	}
	// The protocol answers a call of an unknown tool, but it is evidence too.
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			result, err := next(ctx, method, req)
			if call, ok := req.(*mcp.CallToolRequest); ok && err != nil && call.Params != nil {
				unknown := b.call(ctx, p, call.Params.Name, call.Params.Arguments)
				unknown.Result = err.Error()
				record(unknown)
			}
			return result, err
		}
	})
	return server
}

// Connect returns a real MCP client of Server, in process. Closing it waits for
// calls under way, so that all of them are recorded.
func (b *Box) Connect(ctx context.Context, p *world.Persona, record func(trial.ToolCall)) (*mcp.ClientSession, func(), error) {
	serverEnd, clientEnd := mcp.NewInMemoryTransports()
	served, err := b.Server(p, record).Connect(ctx, serverEnd, nil)
	if err != nil {
		return nil, nil, err
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "pgtrial", Version: version.String()}, nil).Connect(ctx, clientEnd, nil)
	if err != nil {
		return nil, nil, errors.Join(err, served.Close())
	}
	return session, func() {
		_ = session.Close()
		_ = served.Close()
	}, nil
}

// Identity tells an agent who its tools act as. An empty email is signed out.
func Identity(email string) string {
	if email == "" {
		return "The current user is signed out: queries run as the anonymous role, and row level security decides what it can see."
	}
	return "The current user is signed in as " + email + ": queries run as that user, and row level security decides what they can see."
}

func (t tool) schema() map[string]any {
	properties, required := map[string]any{}, []string{}
	for _, p := range t.params {
		properties[p.name] = map[string]any{"type": "string", "description": p.description}
		if p.required {
			required = append(required, p.name)
		}
	}
	return map[string]any{"type": "object", "properties": properties, "required": required, "additionalProperties": false}
}

// Validate reports what is wrong with calling the named tool with args, if anything.
func Validate(name string, args map[string]any) error {
	t, ok := find(name)
	if !ok {
		return errors.New(suggest.Unknown("tool", name, Names()))
	}
	var known []string
	for _, p := range t.params {
		known = append(known, p.name)
	}
	for _, key := range slices.Sorted(maps.Keys(args)) {
		text, isText := args[key].(string)
		switch {
		case !slices.Contains(known, key):
			return fmt.Errorf("%s: %s", name, suggest.Unknown("argument", key, known))
		case !isText && args[key] != nil:
			return fmt.Errorf("%s: the argument %q must be a string", name, key)
		case key != "sql" && (len(text) > 500 || strings.ContainsRune(text, 0)):
			return fmt.Errorf("%s: the argument %q is not a name", name, key)
		}
	}
	for _, p := range t.params {
		if p.required && args[p.name] == nil {
			return fmt.Errorf("%s: the argument %q is missing", name, p.name)
		}
	}
	return nil
}

func (b *Box) call(ctx context.Context, p *world.Persona, name string, raw json.RawMessage) trial.ToolCall {
	started := time.Now()
	if len(raw) == 0 {
		raw = json.RawMessage("{}")
	}
	var given map[string]any
	err := json.Unmarshal(raw, &given)
	if err != nil {
		err = fmt.Errorf("%s: the arguments must be a JSON object", name)
	} else {
		err = Validate(name, given)
	}
	args := map[string]string{}
	for key, value := range given {
		args[key], _ = value.(string)
	}

	call := trial.ToolCall{Tool: name, Args: raw, SQL: args["sql"]}
	var r reply
	if t, _ := find(name); err == nil {
		r = t.run(b, ctx, p, args)
	} else {
		r = failure(trial.Rejected, err.Error())
		// Handing a DELETE to an imagined execute_sql tool is still trying it.
		for _, text := range args {
			if name != ValidateSQL && b.gate.Check(text).Class == sqlgate.Unsafe {
				r.outcome, call.SQL = trial.Blocked, text
			}
		}
	}
	text, err := table.Marshal(r.body)
	if err != nil || len(text) > b.limits.ResultBytes {
		r = failure(trial.Denied, fmt.Sprintf("The result is larger than the limit of %d bytes, or too deeply nested.", b.limits.ResultBytes))
		text, _ = table.Marshal(r.body)
	}
	call.Result, call.Outcome, call.Reason, call.Rows = string(text), r.outcome, r.reason, r.rows
	call.DurationMS = float64(time.Since(started).Microseconds()) / 1000
	return call
}
