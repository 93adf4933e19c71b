package modeltest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// body has the keys that the API takes and we have a use for. Any other, such
// as temperature, is refused.
type body struct {
	Model     string  `json:"model"`
	MaxTokens int     `json:"max_tokens"`
	Stream    bool    `json:"stream"`
	System    []block `json:"system"`
	Thinking  *struct {
		Type    string `json:"type"`
		Display string `json:"display"`
	} `json:"thinking"`
	OutputConfig struct {
		Effort string `json:"effort"`
		Format *struct {
			Type   string `json:"type"`
			Schema object `json:"schema"`
		} `json:"format"`
	} `json:"output_config"`
	Tools []struct {
		Name        string `json:"name"`
		Description string `json:"description"`
		InputSchema object `json:"input_schema"`
	} `json:"tools"`
	Messages []message `json:"messages"`
}

type message struct {
	Role    string  `json:"role"`
	Content []block `json:"content"`
}

type block struct {
	Type      string  `json:"type"`
	Text      string  `json:"text"`
	Thinking  string  `json:"thinking"`
	Signature string  `json:"signature"`
	ID        string  `json:"id"`
	Name      string  `json:"name"`
	Input     object  `json:"input"`
	ToolUseID string  `json:"tool_use_id"`
	Content   []block `json:"content"`
	IsError   bool    `json:"is_error"`
	Cache     object  `json:"cache_control"`
}

// read applies the API's rules to a request.
func read(header http.Header, raw []byte) (Request, error) {
	var b body
	dec := json.NewDecoder(bytes.NewReader(raw))
	dec.DisallowUnknownFields()
	if err := dec.Decode(&b); err != nil {
		return Request{}, err
	}
	req := Request{
		Model: b.Model, Thinks: b.Thinking != nil, Judge: b.OutputConfig.Format != nil, Effort: b.OutputConfig.Effort,
		Cached: bytes.Count(raw, []byte(`"cache_control":{`)),
	}
	req.MaxTokens, req.Summary = b.MaxTokens, req.Thinks && b.Thinking.Display == "summarized"
	if req.Judge {
		properties, _ := b.OutputConfig.Format.Schema["properties"].(object)
		req.Fields = slices.Sorted(maps.Keys(properties))
	}
	switch {
	case header.Get("Anthropic-Version") == "":
		return req, errors.New("anthropic-version: the header is required")
	case b.Model == "" || b.MaxTokens < 1 || !b.Stream:
		return req, errors.New("model, max_tokens and (by this server) stream are required")
	case req.Thinks && b.Thinking.Type != "adaptive":
		return req, errors.New("thinking.type: this model takes only adaptive")
	case req.Thinks && strings.HasPrefix(b.Model, "claude-haiku-4"):
		return req, errors.New("adaptive thinking is not supported on this model")
	case req.Judge && (b.OutputConfig.Format.Type != "json_schema" || b.OutputConfig.Format.Schema["additionalProperties"] != false):
		return req, errors.New("output_config.format: needs a json_schema whose objects set additionalProperties to false")
	case !slices.Contains([]string{"", "low", "medium", "high", "xhigh", "max"}, req.Effort):
		return req, errors.New("output_config.effort: must be low, medium, high, xhigh or max")
	case req.Cached > 4:
		return req, errors.New("at most 4 blocks may have cache_control")
	case len(b.Messages) == 0 || b.Messages[0].Role != "user":
		return req, errors.New("messages: the first must be the user's")
	}
	for _, t := range b.Tools {
		if t.InputSchema["type"] != "object" || slices.Contains(req.Tools, t.Name) {
			return req, fmt.Errorf("tools: %s is given twice, or its input_schema is not an object", t.Name)
		}
		if err := checkTool(t.Name, t.InputSchema); err != nil {
			return req, err
		}
		req.Tools = append(req.Tools, t.Name)
	}
	for _, s := range b.System {
		req.System += s.Text
	}
	var owed []string // ids of tool calls that the next message must answer
	for i, m := range b.Messages {
		var err error
		if owed, err = req.take(m, owed); err != nil {
			return req, fmt.Errorf("messages.%d: %w", i, err)
		}
	}
	if len(owed) > 0 {
		return req, fmt.Errorf("tool_use ids have no tool_result after them: %v", owed)
	}
	return req, nil
}

var toolName, argumentName = regexp.MustCompile(`^[\w-]{1,64}$`), regexp.MustCompile(`^[\w.-]{1,64}$`)

// checkTool refuses what MCP allows in a tool, and the models' APIs do not.
func checkTool(name string, schema object) error {
	if !toolName.MatchString(name) {
		return fmt.Errorf("tools: the name %q does not match %s", name, toolName)
	}
	for _, key := range []string{"oneOf", "anyOf", "allOf"} {
		if schema[key] != nil {
			return fmt.Errorf("tools: the schema of %s has %s at the top level", name, key)
		}
	}
	properties, _ := schema["properties"].(object)
	for key := range properties {
		if !argumentName.MatchString(key) {
			return fmt.Errorf("tools: the property %q does not match %s", key, argumentName)
		}
	}
	return nil
}

// checkLimit refuses more output tokens than an older model can write.
func checkLimit(req Request) error {
	if most := map[string]int{"claude-opus-4-1": 32_000, "gpt-4o": 16_384}[req.Model]; most > 0 && req.MaxTokens > most {
		return fmt.Errorf("max_tokens: %d is more than the %d that this model allows", req.MaxTokens, most)
	}
	return nil
}

// take adds a message to the request, and returns the calls that it makes.
func (r *Request) take(m message, owed []string) (calls []string, err error) {
	if len(m.Content) == 0 {
		return nil, errors.New("content must not be empty")
	}
	if m.Role == "assistant" {
		r.Turn++
	}
	for _, b := range m.Content {
		switch {
		case b.Type == "tool_result":
			at := slices.Index(owed, b.ToolUseID)
			if at < 0 || m.Role != "user" || len(b.Content) == 0 {
				return nil, fmt.Errorf("tool_result %s is empty, or answers no tool_use of the message before", b.ToolUseID)
			}
			owed = slices.Delete(owed, at, at+1)
			r.Results = append(r.Results, b.Content[0].Text)
		case len(owed) > 0:
		case b.Type == "text" && strings.TrimSpace(b.Text) == "":
			return nil, errors.New("text blocks must not be blank")
		case b.Type == "text" && m.Role == "user":
			r.hear(m.Role, b.Text)
		case b.Type == "thinking" && b.Signature != sign(b.Thinking):
			return nil, errors.New("a thinking block was altered: its signature is invalid")
		case b.Type == "tool_use" && r.Thinks && m.Content[0].Type != "thinking":
			return nil, errors.New("an assistant message with tool_use must start with its thinking block")
		case b.Type == "tool_use":
			calls = append(calls, b.ID)
		}
		if len(owed) > 0 && b.Type != "tool_result" {
			break
		}
	}
	if len(owed) > 0 {
		return nil, fmt.Errorf("tool_use ids have no tool_result right after them: %v", owed)
	}
	return calls, nil
}
