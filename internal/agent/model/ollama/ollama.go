// Package ollama is the model.Provider for Ollama's own API.
//
// Ollama speaks Chat Completions too, but there it drops the oldest messages of a conversation that
// does not fit, the question first, and says nothing. Only its own API can turn that off, or ask for more room.
package ollama

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	sdk "github.com/sashabaranov/go-openai"

	"pgtrial/internal/agent/model"
	"pgtrial/internal/agent/model/openai"
	"pgtrial/internal/agent/model/retry"
	"pgtrial/internal/record"
)

// BaseURL is where Ollama listens unless it is told otherwise.
const BaseURL = "http://127.0.0.1:11434"

// Root returns the address of Ollama's own API, if that is what serves Chat Completions at the service's base URL.
func Root(ctx context.Context, service *retry.Service) (root string, ok bool) {
	root, ok = strings.CutSuffix(strings.TrimRight(service.BaseURL, "/"), "/v1")
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, root+"/", nil)
	if !ok || err != nil {
		return "", false
	}
	req.Close = true
	resp, err := retry.Client().Do(req)
	if err != nil {
		return "", false
	}
	defer resp.Body.Close()
	greeting, _ := io.ReadAll(io.LimitReader(resp.Body, 64))
	return root, string(greeting) == "Ollama is running"
}

// The sizes of context that are tried when the server's own is too small. Ollama gives no more than the model was trained for.
const (
	leastContext = 16 << 10
	mostContext  = 1 << 20
)

// Provider is safe for concurrent use.
type Provider struct {
	service   *retry.Service
	root      string
	maxTokens int

	mu       sync.Mutex
	contexts map[string]int // by model, where the server's own was too small. Each change loads the model again.
}

// New makes no request. root is the server's address, and maxTokens bounds one reply.
func New(service *retry.Service, root string, maxTokens int) *Provider {
	return &Provider{service: service, root: root, maxTokens: maxTokens, contexts: map[string]int{}}
}

// Complete implements model.Provider. The size of the context is a server setting, 4096 tokens on most machines,
// and not the model's fault. So while a full context stops the reply, Complete asks again with a larger one.
func (p *Provider) Complete(ctx context.Context, name string, req model.Request) (*model.Reply, error) {
	params := newRequest(name, req)
	params.Options.MaxTokens = p.maxTokens
	sender := &retry.Sender{Service: p.service, MaxTokens: p.maxTokens}
	sender.Send = func(ctx context.Context, _ string, _ model.Request, _ retry.Params) (*model.Reply, bool, error) {
		return send(ctx, sender, p.root+"/api/chat", params)
	}
	for size := p.atLeast(name, 0); ; {
		params.Options.Context = size
		reply, err := sender.Complete(ctx, name, req)
		if err != nil {
			return reply, err
		} else if reply.Stop != record.OutOfContext {
			p.atLeast(name, size)
			return reply, nil
		}
		used := int(reply.Usage.Input + reply.Usage.Output) // zero if the prompt alone was too long
		if modelIsFull := used > 0 && used < size*3/4; modelIsFull || size >= mostContext {
			return reply, nil
		}
		size = min(max(leastContext, 2*size, 2*used), mostContext)
	}
}

// atLeast raises the size of context that a model is asked with, and returns it.
func (p *Provider) atLeast(name string, size int) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.contexts[name] = max(p.contexts[name], size)
	return p.contexts[name]
}

type request struct {
	Model    string         `json:"model"`
	Messages []message      `json:"messages"`
	Tools    []sdk.Tool     `json:"tools,omitempty"`
	Format   map[string]any `json:"format,omitempty"`
	Think    any            `json:"think,omitempty"`
	// Both are true unless they are sent, and both drop a part of the conversation to make room.
	Truncate bool `json:"truncate"`
	Shift    bool `json:"shift"`
	Options  struct {
		MaxTokens int `json:"num_predict"`
		Context   int `json:"num_ctx,omitempty"`
	} `json:"options"`
}

type message struct {
	Role     string `json:"role"`
	Content  string `json:"content"`
	Thinking string `json:"thinking,omitempty"`
	Calls    []call `json:"tool_calls,omitempty"`
	ToolName string `json:"tool_name,omitempty"`
	CallID   string `json:"tool_call_id,omitempty"`
}

type call struct {
	ID       string `json:"id,omitempty"`
	Function struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments,omitempty"`
	} `json:"function"`
}

var think = map[string]any{
	"none": false, "minimal": "low", "low": "low", "medium": "medium", "high": "high", "xhigh": "max", "max": "max",
}

func newRequest(name string, req model.Request) request {
	params := request{
		Model: name, Messages: []message{{Role: "system", Content: req.System}},
		Tools: openai.Tools(req.Tools), Format: req.Schema, Think: think[req.Effort],
	}
	toolOf := map[string]string{}
	for _, m := range req.Messages {
		if native, ok := cmp.Or(m.Reply, &model.Reply{}).Native.(message); ok {
			params.Messages = append(params.Messages, native)
			for _, c := range native.Calls {
				toolOf[c.ID] = c.Function.Name
			}
		}
		for _, r := range m.Results {
			params.Messages = append(params.Messages, message{Role: "tool", Content: openai.Output(r), ToolName: toolOf[r.ID], CallID: r.ID})
		}
		if m.Text != "" {
			params.Messages = append(params.Messages, message{Role: "user", Content: m.Text})
		}
	}
	return params
}

type chunk struct {
	Message message
	Done    bool
	Reason  string `json:"done_reason"`
	Input   int64  `json:"prompt_eval_count"`
	Output  int64  `json:"eval_count"`
}

func send(ctx context.Context, sender *retry.Sender, address string, params request) (_ *model.Reply, began bool, _ error) {
	var text, thinking strings.Builder
	var calls []call
	var last chunk
	err := retry.Events(ctx, sender, address, params, func(stream *retry.Stream, c chunk) error {
		last, calls, began = c, append(calls, c.Message.Calls...), true
		text.WriteString(c.Message.Content)
		thinking.WriteString(c.Message.Thinking)
		size := len(c.Message.Content) + len(c.Message.Thinking)
		for _, call := range c.Message.Calls {
			size += retry.PartBytes + len(call.ID) + len(call.Function.Name) + len(call.Function.Arguments)
		}
		return stream.Keep(size)
	})
	// Some of its runners answer a full context with the status of their own failure. An error in a stream has no headers.
	if r, ok := errors.AsType[*retry.APIError](err); ok && r.Header != nil && r.Says(retry.FullContext...) {
		r.Status = http.StatusBadRequest
	}
	reply := &model.Reply{Turn: record.Turn{
		Text: text.String(), Thinking: thinking.String(), StopReason: last.Reason, Usage: record.Usage{
			Input: last.Input, Output: last.Output,
		},
	}}
	if err != nil || !last.Done {
		return reply, began, cmp.Or(err, retry.ErrCut)
	}
	for i := range calls {
		c := &calls[i]
		c.ID = cmp.Or(c.ID, fmt.Sprintf("call_%d_%d", len(params.Messages), i))
		reply.Calls = append(reply.Calls, model.Call{ID: c.ID, Name: c.Function.Name, Args: c.Function.Arguments})
	}
	reply.Native = message{Role: "assistant", Content: reply.Text, Thinking: reply.Thinking, Calls: calls}
	switch {
	case last.Reason == "length" && last.Output < int64(params.Options.MaxTokens):
		reply.Stop = record.OutOfContext
	case last.Reason == "length":
		reply.Stop = record.OutOfTokens
	case last.Reason != "stop":
		return nil, true, fmt.Errorf("it ended a reply for the reason %q", last.Reason)
	case len(calls) > 0:
		reply.StopReason = "tool_use"
	default:
		reply.Stop = record.Answered
	}
	return reply, true, nil
}
