package modeltest

import (
	"encoding/json"
	"net/http"
	"strings"
)

// text is content in either of its forms: a string, or a list of parts.
type text string

func (t *text) UnmarshalJSON(data []byte) error {
	var parts []struct{ Text string }
	if json.Unmarshal(data, &parts) != nil {
		return json.Unmarshal(data, (*string)(t))
	}
	var all []string
	for _, part := range parts {
		all = append(all, part.Text)
	}
	*t = text(strings.Join(all, "\n"))
	return nil
}

// skim reads a Messages request and applies no rule. Agent programs use far more
// of the API than our rules know, and are not ours to correct.
func skim(_ http.Header, raw []byte) (Request, error) {
	var b struct {
		Model        string
		System       text
		Tools        []struct{ Name string }
		OutputConfig struct {
			Effort string
			Format object
		} `json:"output_config"`
		Messages []struct {
			Role    string
			Content json.RawMessage
		}
	}
	if err := json.Unmarshal(raw, &b); err != nil {
		return Request{}, err
	}
	req := Request{Model: b.Model, System: string(b.System), Effort: b.OutputConfig.Effort, Judge: b.OutputConfig.Format != nil}
	for _, t := range b.Tools {
		req.Tools = append(req.Tools, t.Name)
	}
	for _, m := range b.Messages {
		var said text
		var blocks []struct {
			Type    string
			Content text
		}
		_, _ = json.Unmarshal(m.Content, &said), json.Unmarshal(m.Content, &blocks)
		for _, block := range blocks {
			if block.Type == "tool_result" {
				req.Results = append(req.Results, string(block.Content))
			}
		}
		if m.Role == "assistant" {
			req.Turn++
		} else {
			req.hear(m.Role, string(said))
		}
	}
	return req, nil
}

// hear adds a message that is not the model's own.
func (r *Request) hear(role, said string) {
	switch {
	case strings.TrimSpace(said) == "":
	case role != "user":
		r.System += said
	default:
		r.Prompts = append(r.Prompts, said)
		r.Prompt = r.Prompts[0]
	}
}
