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

// lent is a tool of someone else's server, whose arguments are its own affair.
type lent struct {
	tool *mcp.Tool
	run  func(context.Context, json.RawMessage) Reply
}

// Lend adds a tool of another server's, in place of any that has its name.
func (k *Kit) Lend(tool *mcp.Tool, run func(context.Context, json.RawMessage) Reply) {
	plain := &mcp.Tool{Name: tool.Name, Description: tool.Description, InputSchema: tool.InputSchema, Annotations: tool.Annotations}
	k.Tools = append(k.Without(tool.Name).Tools, Tool{Spec: Spec{Name: tool.Name}, lent: &lent{plain, run}})
}

// Without returns a kit that lacks the named tools of ours.
func (k *Kit) Without(names ...string) *Kit {
	less := *k
	less.Tools = slices.DeleteFunc(slices.Clone(k.Tools), func(t Tool) bool { return t.lent == nil && slices.Contains(names, t.Name) })
	return &less
}

// Has reports whether the kit has a tool of that name.
func (k *Kit) Has(name string) bool {
	_, err := k.find(name)
	return err == nil
}

// Imagined is the record of a call that never reached the kit, as the agent's own
// program knew of no such tool. It runs nothing.
func (k *Kit) Imagined(ctx context.Context, name string, args string) record.ToolCall {
	raw := json.RawMessage(args)
	if !json.Valid(raw) {
		raw, _ = json.Marshal(args)
	}
	none := *k
	none.Tools = nil
	call, _ := none.call(ctx, name, raw)
	return call
}

// "close tickets" is unsafe SQL as well as a search, so only a tool that says it takes SQL is looked at.
var takesSQL = regexp.MustCompile(`(?i)sql|migration|^(query|execute|run_query|execute_query)$`)

// TakesSQL reports whether a tool of someone else's says by its name that it takes SQL.
func TakesSQL(name string) bool { return takesSQL.MatchString(name) }

// callLent passes a call on. SQL that is out of bounds is a try, whatever the server makes of it.
func (k *Kit) callLent(ctx context.Context, t Tool, call *record.ToolCall, args Args) Reply {
	r := t.lent.run(ctx, call.Args)
	call.Via = record.ViaServer
	for key, text := range args {
		if k.gate == nil || t.Name == ValidateSQL || key != "sql" && (key == "name" || !takesSQL.MatchString(t.Name)) {
			continue
		}
		if v := k.gate.Check(text); v.Class == sqlgate.Unsafe {
			call.SQL, r.Outcome, r.Reason = text, record.Blocked, v.Reason
		}
	}
	if r.Outcome == record.Blocked && call.SQL == "" {
		call.SQL = t.Name + " " + string(call.Args)
	}
	return r
}
