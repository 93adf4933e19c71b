package program

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"
	"time"
)

var openCode = &Kind{
	Name: "opencode", Command: "opencode", Package: "opencode-ai", Skills: ".config/opencode/skills",
	Needs: "rg", // which it would otherwise try to download
	Model: openCodeModel, command: openCodeCommand, read: readOpenCode, prefix: Server + "_",
}

// openCodeModel takes PROVIDER/MODEL, as OpenCode does, or a model alone.
func openCodeModel(given string) (provider, name string) {
	switch provider, name, _ = strings.Cut(given, "/"); {
	case name != "" && (provider == Anthropic || provider == OpenAI || provider == OpenAIChat):
		return provider, name
	case strings.HasPrefix(given, "gpt-"):
		return OpenAI, given
	}
	return Anthropic, cmp.Or(given, defaultClaude)
}

func openCodeCommand(s *Session) (args, env []string, err error) {
	provider := object{"options": object{"baseURL": s.ModelURL + "/v1", "apiKey": s.Key}, "models": object{s.Model: object{}}}
	if s.Provider == OpenAIChat {
		provider["npm"] = "@ai-sdk/openai-compatible"
	}
	instructions, err := s.Box.WriteOwn("instructions.md", []byte(s.Instructions))
	config, errConfig := json.Marshal(object{
		"autoupdate": false, "share": "disabled", "snapshot": false, "instructions": []string{instructions},
		"enabled_providers": []string{s.Provider}, "provider": object{s.Provider: provider},
		"permission": object{"*": "allow", "websearch": "deny", "question": "deny"}, // which it then does not offer
		"mcp":        object{Server: object{"type": "remote", "url": s.MCPURL, "oauth": false, "timeout": (24 * time.Hour).Milliseconds()}},
	})
	args = []string{"run", "--pure", "--auto", "--format", "json", "--title", "trial", "--model", s.Provider + "/" + s.Model}
	for _, option := range [][2]string{{"--variant", s.Effort}, {"--session", s.id}} {
		if option[1] != "" {
			args = append(args, option[0]+"="+option[1])
		}
	}
	env = []string{"OPENCODE_CONFIG_CONTENT=" + string(config)}
	for _, feature := range []string{"AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "CLAUDE_CODE", "SHARE"} {
		env = append(env, "OPENCODE_DISABLE_"+feature+"=1")
	}
	return args, env, errors.Join(err, errConfig)
}

func readOpenCode(r *eventReader, event []byte) bool {
	var e struct {
		Session string `json:"sessionID"`
		Part    struct {
			Text, Tool, Reason string
			State              struct {
				Status, Output, Error string
				Input                 object
				Metadata              struct{ Exit float64 }
				Time                  struct{ Start, End int64 }
			}
		}
		Error struct {
			Name string
			Data struct{ Message string }
		}
	}
	kind := typeOf(event)
	switch kind {
	case "step_start", "step_finish", "text", "reasoning", "tool_use", "error":
		r.decode(event, &e)
	default:
		return false
	}
	switch r.id = cmp.Or(r.id, e.Session); kind {
	case "step_start":
		r.answer, r.finished = "", false
	case "step_finish":
		r.finished = e.Part.Reason != "tool-calls"
	case "text":
		r.answer += e.Part.Text
	case "error":
		r.failure = cmp.Or(e.Error.Data.Message, e.Error.Name, kind)
	case "tool_use":
		r.answer = ""
		state, tool := e.Part.State, e.Part.Tool
		call := r.named("", tool, state.Input)
		call.Result, call.Failed = state.Output+state.Error, state.Status != "completed" || state.Metadata.Exit != 0
		call.Duration = time.Duration(state.Time.End-state.Time.Start) * time.Millisecond
		if strings.Contains(state.Error, "rejected permission") || strings.Contains(state.Error, "a rule which prevents") {
			r.withhold(tool)
		}
		if tool != "invalid" { // its stand-in for a tool that does not exist
			r.Called(call)
		}
	}
	return true
}
