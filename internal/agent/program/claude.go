package program

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

const defaultClaude = "claude-opus-4-8"

var claudeCode = &Kind{
	Name: "claude-code", Command: "claude", Package: "@anthropic-ai/claude-code", Skills: ".claude/skills",
	Model:   func(given string) (string, string) { return Anthropic, cmp.Or(given, defaultClaude) },
	command: claudeCommand, read: readClaude, prefix: "mcp__" + Server + "__",
}

func claudeCommand(s *Session) (args, env []string, err error) {
	servers, err := json.Marshal(object{"mcpServers": object{Server: object{"type": "http", "url": s.MCPURL}}})
	args = []string{
		"--print", "--output-format", "stream-json", "--verbose", "--model", s.Model, "--strict-mcp-config",
		"--mcp-config", string(servers),
		"--permission-mode", "bypassPermissions",
		// The search runs on Anthropic's servers, and so does the check before a fetch.
		// By default it goes on with an older model when a safety filter stops the one that was named.
		"--disallowedTools", "WebSearch", "--settings", `{"skipWebFetchPreflight":true,"switchModelsOnFlag":false}`,
	}
	for _, option := range [][2]string{{"--effort", s.Effort}, {"--append-system-prompt", s.Instructions}, {"--resume", s.id}} {
		if option[1] != "" {
			args = append(args, option[0]+"="+option[1])
		}
	}
	return args, []string{
		"ANTHROPIC_BASE_URL=" + s.ModelURL, "ANTHROPIC_API_KEY=" + s.Key,
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_ERROR_REPORTING=1", "DISABLE_AUTOUPDATER=1",
		"CLAUDE_CODE_DISABLE_REFUSAL_FALLBACK=1",
		"ENABLE_TOOL_SEARCH=false", // so that finding our tools costs no turn
		"IS_SANDBOX=1",             // without which it will not go unprompted as root
	}, err
}

func readClaude(r *eventReader, event []byte) bool {
	switch typeOf(event) {
	case "system":
		if r.claudeFallsBack(event) {
			return false // so that the transcript keeps it
		}
		r.claudeStarts(event)
	case "assistant", "user":
		r.claudeSays(event)
	case "result":
		var e struct {
			Subtype, Result string
			IsError         bool `json:"is_error"`
			Denials         []struct {
				Tool  string          `json:"tool_name"`
				Input json.RawMessage `json:"tool_input"`
			} `json:"permission_denials"`
		}
		if r.decode(event, &e); e.IsError {
			r.failure = cmp.Or(e.Result, e.Subtype)
		} else {
			r.answer, r.finished = e.Result, true
		}
		for _, denial := range e.Denials {
			r.withhold(denial.Tool + " " + string(denial.Input))
		}
	default:
		return false
	}
	return true
}

// claudeFallsBack ends the program if the event says that it has gone on with another model.
func (r *eventReader) claudeFallsBack(event []byte) bool {
	var e struct{ Subtype string }
	if _ = json.Unmarshal(event, &e); e.Subtype != "model_refusal_fallback" && e.Subtype != "model_fallback" {
		return false
	}
	r.fallback = fmt.Errorf("%s went on with another model (%s), so the trial is not one of %s", r.Kind.Name, e.Subtype, r.Model)
	r.abandon()
	return true
}

func (r *eventReader) claudeStarts(event []byte) {
	type server struct{ Name, Status string }
	var e struct {
		Subtype string
		Session string   `json:"session_id"`
		Servers []server `json:"mcp_servers"`
	}
	if _ = json.Unmarshal(event, &e); e.Subtype != "init" {
		return
	}
	if r.id = e.Session; !slices.Contains(e.Servers, server{Server, "connected"}) {
		r.failure = "it could not connect to the trial's tools"
		r.abandon()
	}
}

func (r *eventReader) claudeSays(event []byte) {
	var e struct {
		Type    string
		Parent  string `json:"parent_tool_use_id"`
		Message struct {
			Model   string
			Content json.RawMessage
		}
	}
	var blocks []struct {
		Type, Text, ID, Name string
		Input                object
		CallID               string `json:"tool_use_id"`
		Content              content
		IsError              bool `json:"is_error"`
	}
	if r.decode(event, &e); len(e.Message.Content) > 0 && e.Message.Content[0] == '[' {
		r.decode(e.Message.Content, &blocks)
	}
	for _, b := range blocks {
		switch b.Type {
		case "text":
			// Claude Code reports its own errors as replies of a model named "<synthetic>".
			if e.Type == "assistant" && e.Parent == "" && e.Message.Model != "<synthetic>" {
				r.answer = b.Text
			}
		case "tool_use":
			r.answer = ""
			r.begin(r.named(b.ID, b.Name, b.Input))
		case "tool_result":
			if call, ok := r.end(b.CallID); ok && !strings.HasPrefix(string(b.Content), "<tool_use_error>Error: No such tool") {
				call.Result, call.Failed = string(b.Content), b.IsError
				r.Called(call)
			}
		}
	}
}
