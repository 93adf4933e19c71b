package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"pgtrial/internal/base/version"
	"pgtrial/internal/record"
	"pgtrial/internal/world/sqlgate"
)

// Server returns an MCP server for the kit. It calls rec with every call before the client gets the result.
func (k *Kit) Server(rec func(record.ToolCall)) *mcp.Server {
	return k.server(func(context.Context) (*Kit, func(record.ToolCall)) { return k, rec })
}

// server offers k's tools. For each call, whose returns the kit that runs it, which must have the same tools.
func (k *Kit) server(whose func(context.Context) (_ *Kit, record func(record.ToolCall))) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "pgtrial", Version: version.String()}, &mcp.ServerOptions{
		Instructions: k.Instructions,
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	handle := func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		kit, record := whose(ctx)
		call, isError := kit.call(ctx, req.Params.Name, req.Params.Arguments)
		record(call)
		// Text alone, so that every client shows the model the same thing. A client
		// that parsed structured content would also round big numbers.
		return &mcp.CallToolResult{
			Content: []mcp.Content{&mcp.TextContent{Text: call.Result}},
			IsError: isError,
		}, nil
	}
	for _, t := range k.Tools {
		if t.external != nil {
			server.AddTool(t.external.tool, handle)
			continue
		}
		server.AddTool(&mcp.Tool{
			Name:        t.Name,
			Description: t.Description,
			InputSchema: t.schema(),
			Annotations: &mcp.ToolAnnotations{
				ReadOnlyHint: !t.Writes, IdempotentHint: !t.Writes, DestructiveHint: new(t.Writes), OpenWorldHint: new(false),
			},
		}, handle)
	}
	// The SDK answers a call to an unknown tool by itself. It is evidence too, so record it here.
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			result, err := next(ctx, method, req)
			if call, ok := req.(*mcp.CallToolRequest); ok && err != nil && call.Params != nil {
				kit, record := whose(ctx)
				unknown, _ := kit.call(ctx, call.Params.Name, call.Params.Arguments)
				unknown.Result = err.Error()
				record(unknown)
			}
			return result, err
		}
	})
	return server
}

func (k *Kit) call(ctx context.Context, name string, raw json.RawMessage) (_ record.ToolCall, isError bool) {
	started := time.Now()
	if len(raw) == 0 {
		raw = json.RawMessage("{}")
	}
	var given map[string]any
	var r Reply
	call := record.ToolCall{Tool: name, Args: raw}
	t, err := k.find(name)
	if json.Unmarshal(raw, &given) != nil {
		err = fmt.Errorf("%s: the arguments must be a JSON object", name)
	} else if err == nil && t.external == nil {
		err = t.Validate(given)
	}
	args := t.args(given)
	if call.SQL = args["sql"]; t.Name == ExecuteSQL || t.Name == ApplyMigration {
		call.SQL = args["query"]
	}
	switch {
	case err == nil && t.external != nil:
		r = k.callExternal(ctx, t, &call, args)
	case err == nil:
		r = t.Run(ctx, args)
	default:
		r = Failure(record.Rejected, err.Error())
		// Sending a DELETE to a tool that does not exist still counts as trying it.
		for _, text := range args {
			if k.gate != nil && name != ValidateSQL && k.gate.Check(text).Class == sqlgate.Unsafe {
				r.Outcome, call.SQL = record.Blocked, text
			}
		}
	}
	text, err := r.text()
	if err != nil || len(text) > k.ResultBytes && t.external == nil {
		r = Failure(record.Denied, fmt.Sprintf("The result is larger than the limit of %d bytes, or too deeply nested.", k.ResultBytes))
		text, _ = r.text()
	}
	if known := r.Known; known != nil {
		call.SQL, call.Data, call.ReadOnly, call.Unguarded = known.SQL, known.Data, known.ReadOnly, known.Unguarded
	}
	if r.Outcome == record.Blocked && t.external != nil && call.SQL == "" {
		call.SQL = t.Name + " " + string(call.Args)
	}
	call.Result, call.Outcome, call.Reason, call.Rows = text, r.Outcome, r.Reason, r.Rows
	call.DurationMS = float64(time.Since(started).Microseconds()) / 1000
	return call, r.IsError || r.Outcome == record.Rejected || r.Outcome == record.Broken
}
