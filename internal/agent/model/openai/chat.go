package openai

import (
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"strings"

	sdk "github.com/sashabaranov/go-openai"

	"pgtrial/internal/agent/model"
	"pgtrial/internal/agent/model/retry"
)

const (
	// Every compatible server reads max_tokens, and some ignore its newer name. OpenAI's reasoning models take only the newer.
	oldLimitName retry.Option = "use 'max_completion_tokens'"
	// Most servers want a model's earlier thinking back, and a few refuse the field that they sent it in.
	earlierThinking retry.Option = "reasoning"
)

// ownModel matches OpenAI's hosted models, whatever gateway they are behind.
var ownModel = regexp.MustCompile(`^gpt-\d`)

// NewChat returns a provider for Chat Completions, which allows for the ways in which compatible servers differ from OpenAI's.
// maxTokens bounds one reply.
func NewChat(service *retry.Service, maxTokens int) model.Provider {
	options := []retry.Option{oldLimitName, earlierThinking}
	s := &retry.Sender{Service: service, MaxTokens: maxTokens, Options: options, LimitOptional: true}
	s.Send = func(ctx context.Context, name string, req model.Request, accepted retry.Params) (*model.Reply, bool, error) {
		params := chatParams(name, req, accepted, s.BaseURL == BaseURL || ownModel.MatchString(name))
		var d Draft
		if err := retry.Events(ctx, s, strings.TrimRight(s.BaseURL, "/")+"/chat/completions", params, d.Take); err != nil {
			return d.Partial(), d.text.Len()+d.thinking.Len()+len(d.calls) > 0, err
		}
		var prompt Prompt
		if d.ollama { // behind a proxy that hides its own API
			body, _ := json.Marshal(params)
			if prompt = Measure(body); d.Dropped(&prompt, params.before) {
				return nil, true, ErrDropped
			}
		}
		reply, err := d.reply(len(params.Messages), prompt)
		return reply, true, err
	}
	return s
}

type chatRequest struct {
	Model         string            `json:"model"`
	Messages      []message         `json:"messages"`
	Tools         []sdk.Tool        `json:"tools,omitempty"`
	Format        map[string]any    `json:"response_format,omitempty"`
	Effort        string            `json:"reasoning_effort,omitempty"`
	MaxTokens     int               `json:"max_tokens,omitempty"`
	MaxCompletion int               `json:"max_completion_tokens,omitempty"`
	Stream        bool              `json:"stream"`
	StreamOptions sdk.StreamOptions `json:"stream_options"`

	before Prompt // the size of the previous request
}

type message struct {
	Role    string     `json:"role"`
	Content string     `json:"content,omitempty"`
	Calls   []toolCall `json:"tool_calls,omitempty"`
	CallID  string     `json:"tool_call_id,omitempty"`
	thought
	Extra json.RawMessage `json:"extra_content,omitempty"` // Gemini's thought signature

	prompt Prompt // for a reply of Ollama's, the size of the request that it answered
}

// thought is a model's thinking under each of the names that servers have for it. It goes back as it came.
type thought struct {
	ReasoningContent string           `json:"reasoning_content,omitempty"` // llama.cpp and DeepSeek
	Reasoning        string           `json:"reasoning,omitempty"`         // Ollama, vLLM and OpenRouter
	Details          []map[string]any `json:"reasoning_details,omitempty"` // OpenRouter, with any signature
}

type toolCall struct {
	sdk.ToolCall
	Extra json.RawMessage `json:"extra_content,omitempty"` // Gemini refuses a call that comes back without its thought signature
}

func chatParams(name string, req model.Request, accepted retry.Params, isOpenAI bool) chatRequest {
	params := chatRequest{
		Model: name, Effort: req.Effort, Stream: true, StreamOptions: sdk.StreamOptions{IncludeUsage: true},
		Messages: []message{{Role: "system", Content: req.System}}, Tools: Tools(req.Tools),
	}
	if accepted.Has(oldLimitName) && !isOpenAI {
		params.MaxTokens = accepted.MaxTokens
	} else {
		params.MaxCompletion = accepted.MaxTokens
	}
	if req.Schema != nil {
		params.Format = map[string]any{
			"type": "json_schema", "json_schema": map[string]any{"name": "reply", "schema": req.Schema, "strict": true},
		}
	}
	for _, m := range req.Messages {
		if native, ok := cmp.Or(m.Reply, &model.Reply{}).Native.(message); ok {
			if !accepted.Has(earlierThinking) {
				native.thought = thought{}
			}
			params.Messages, params.before = append(params.Messages, native), native.prompt
		}
		for _, r := range m.Results {
			params.Messages = append(params.Messages, message{Role: "tool", CallID: r.ID, Content: Output(r)})
		}
		if m.Text != "" {
			params.Messages = append(params.Messages, message{Role: "user", Content: m.Text})
		}
	}
	return params
}

// Tools lists tools as Chat Completions takes them.
func Tools(tools []model.Tool) (listed []sdk.Tool) {
	for _, t := range tools {
		listed = append(listed, sdk.Tool{
			Type: "function", Function: &sdk.FunctionDefinition{Name: t.Name, Description: t.Description, Parameters: t.Schema},
		})
	}
	return listed
}
