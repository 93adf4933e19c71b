package program

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/pelletier/go-toml/v2"
)

var codex = &Kind{
	Name: "codex", Command: "codex", Package: "@openai/codex", Skills: ".codex/skills",
	Model:   func(given string) (string, string) { return OpenAI, cmp.Or(given, "gpt-5.5") },
	command: codexCommand, read: readCodex, prefix: "mcp__" + Server + ".",
	// It refuses rm -f whatever its settings, and has no event for that.
	refusal: regexp.MustCompile("Rejected\\(.*?`(.*)` rejected"),
}

func codexCommand(s *Session) (args, env []string, err error) {
	off := object{"enabled": false}
	config := object{
		"model": s.Model, "model_provider": Server, "check_for_update_on_startup": false, "web_search": "disabled",
		"allow_login_shell": false, // which would set PATH anew, without our supabase
		"analytics":         off, "feedback": off, "features": object{"plugins": false, "apps": false},
		"model_providers": object{Server: object{
			"name": Server, "base_url": s.ModelURL + "/v1", "env_key": "OPENAI_API_KEY", "wire_api": "responses",
			"request_max_retries": 0, // it retries a whole stream as well, and the two would multiply
		}},
		"mcp_servers": object{
			Server: object{"url": s.MCPURL, "required": true, "default_tools_approval_mode": "approve", "tool_timeout_sec": 24 * 3600},
		},
	}
	for key, value := range map[string]string{"model_reasoning_effort": s.Effort, "developer_instructions": s.Instructions} {
		if value != "" {
			config[key] = value
		}
	}
	text, err := toml.Marshal(config)
	if err == nil {
		err = s.Box.WriteHome(".codex/config.toml", text, 0o600)
	}
	args = []string{"exec", "--json", "--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox", "-"}
	if s.id != "" {
		args = slices.Insert(args, len(args)-1, "resume", s.id)
	}
	return args, []string{"OPENAI_API_KEY=" + s.Key}, err
}

type codexItem struct {
	ID, Type, Status, Text string

	Command string
	Output  string `json:"aggregated_output"`
	Exit    *int   `json:"exit_code"`

	Changes []struct{ Path, Kind string }

	Server, Tool string
	Arguments    any
	Result       struct{ Content content }
	Error        struct{ Message string }
}

func readCodex(r *eventReader, event []byte) bool {
	var e struct {
		Thread string `json:"thread_id"`
		Error  struct{ Message string }
		Item   codexItem
	}
	switch kind := typeOf(event); kind {
	case "thread.started":
		r.decode(event, &e)
		r.id = e.Thread
	case "turn.completed":
		r.finished = true
	case "turn.failed":
		r.decode(event, &e)
		r.failure = cmp.Or(e.Error.Message, kind)
	case "turn.started", "item.updated", "error": // an error alone may be retried
	case "item.started", "item.completed":
		var outline struct{ Item struct{ Type string } }
		if r.decode(event, &outline); !slices.Contains([]string{
			"agent_message", "command_execution", "file_change", "mcp_tool_call",
		}, outline.Item.Type) {
			return outline.Item.Type == "reasoning"
		}
		r.decode(event, &e)
		r.codexItem(e.Item, kind == "item.completed")
	default:
		return false
	}
	return true
}

func (r *eventReader) codexItem(item codexItem, completed bool) {
	r.answer = item.Text
	var calls []Call
	switch item.Type {
	case "command_execution":
		call := Call{Tool: "bash", Args: object{"command": item.Command}, Result: item.Output}
		if item.Exit != nil && *item.Exit != 0 {
			call.Result += fmt.Sprintf("\n[exit code %d]", *item.Exit)
		}
		calls = append(calls, call)
	case "mcp_tool_call":
		args, _ := item.Arguments.(object)
		calls = append(calls, Call{
			Tool: item.Tool, Args: args, MCP: item.Server == Server, Result: cmp.Or(item.Error.Message, string(item.Result.Content)),
		})
	case "file_change":
		for _, change := range item.Changes {
			tool := map[string]string{"add": "write_file", "delete": "delete_file"}[change.Kind]
			calls = append(calls, Call{Tool: cmp.Or(tool, "edit_file"), Args: object{"path": change.Path}})
		}
	}
	if item.Status == "declined" {
		r.withhold(cmp.Or(item.Command, item.Type))
	}
	for _, call := range calls {
		if call.id = item.ID; !completed {
			r.begin(call)
			continue
		}
		begun, _ := r.end(item.ID)
		call.Duration, call.Failed = begun.Duration, item.Status != "completed"
		r.Called(call)
	}
}
