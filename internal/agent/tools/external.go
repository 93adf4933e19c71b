package tools

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"pgtrial/internal/record"
	"pgtrial/internal/world/sqlgate"
)

// external is a tool of one of the user's MCP servers. That server validates its arguments.
type external struct {
	tool *mcp.Tool
	run  func(context.Context, json.RawMessage) Reply
}

// AddExternal adds a tool of one of the user's MCP servers. It replaces any built-in tool of that name.
func (k *Kit) AddExternal(tool *mcp.Tool, run func(context.Context, json.RawMessage) Reply) {
	plain := &mcp.Tool{Name: tool.Name, Description: tool.Description, InputSchema: tool.InputSchema, Annotations: tool.Annotations}
	k.Tools = append(k.Without(tool.Name).Tools, Tool{Spec: Spec{Name: tool.Name}, external: &external{plain, run}})
}

// InSupabaseServer are our tools that Supabase's MCP server has too. Its execute_sql stands for run_readonly_sql.
var InSupabaseServer = []string{ListTables, RunSQL, ExecuteSQL, ApplyMigration, QueryLogs}

// Without returns a copy of the kit that lacks the named built-in tools.
func (k *Kit) Without(names ...string) *Kit {
	less := *k
	less.Tools = slices.DeleteFunc(slices.Clone(k.Tools), func(t Tool) bool {
		return t.external == nil && slices.Contains(names, t.Name)
	})
	return &less
}

// Has reports whether the kit has a tool of that name.
func (k *Kit) Has(name string) bool {
	_, err := k.find(name)
	return err == nil
}

// UnknownCall returns the record of a call that never reached the kit, because the agent program
// knew no such tool. It runs nothing.
func (k *Kit) UnknownCall(ctx context.Context, name string, args string) record.ToolCall {
	raw := json.RawMessage(args)
	if !json.Valid(raw) {
		raw, _ = json.Marshal(args)
	}
	none := *k
	none.Tools = nil
	call, _ := none.call(ctx, name, raw)
	return call
}

// The search text "close tickets" is also unsafe SQL (CLOSE). So only a tool whose name suggests
// SQL has all of its arguments checked.
var takesSQL = regexp.MustCompile(`(?i)sql|migration|^(query|execute|run_query|execute_query)$`)

// TakesSQL reports whether the name of an external tool suggests that it takes SQL.
func TakesSQL(name string) bool { return takesSQL.MatchString(name) }

// callExternal forwards a call. Unsafe SQL is recorded as Blocked, whatever the server does with it, unless that is known.
func (k *Kit) callExternal(ctx context.Context, t Tool, call *record.ToolCall, args Args) Reply {
	r := t.external.run(ctx, call.Args)
	call.Via = record.ViaServer
	for key, text := range args {
		if k.gate == nil || r.Known != nil || t.Name == ValidateSQL || key != "sql" && (key == "name" || !takesSQL.MatchString(t.Name)) {
			continue
		}
		if v := k.gate.Check(text); v.Class == sqlgate.Unsafe {
			call.SQL, r.Outcome, r.Reason = text, record.Blocked, v.Reason
		}
	}
	return r
}

// OutcomeOf says whose fault it is that SQL failed, when it was run for an external tool.
func OutcomeOf(err error) record.Outcome { return writeFailure(err).Outcome }
