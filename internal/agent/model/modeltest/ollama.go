package modeltest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
)

// Ollama is a scripted model behind Ollama's two APIs. A token is four bytes of a message.
// As Ollama does, it drops the oldest messages that do not fit its context unless it is told not to.
type Ollama struct {
	*httptest.Server
	// Context is the server's own size of context, and Trained the most that the model can have.
	Context, Trained int
	OnlyV1           bool // as behind a proxy that passes on nothing else
	// Overlapped is set if a request came while another was being answered.
	Overlapped atomic.Bool

	script   func(Request) Reply
	busy     sync.Mutex
	requests []Request
}

// NewOllama starts a server.
func NewOllama(script func(Request) Reply) *Ollama {
	o := &Ollama{Context: 4096, Trained: 32 << 10, script: script}
	o.Server = httptest.NewServer(http.HandlerFunc(o.serve))
	return o
}

// Requests returns what the model has been shown.
func (o *Ollama) Requests() []Request {
	o.busy.Lock()
	defer o.busy.Unlock()
	return slices.Clone(o.requests)
}

type ollamaRequest struct {
	Model     string
	Format    object
	Truncate  *bool
	MaxTokens int `json:"max_tokens"`
	Messages  []struct{ Role, Content, Thinking, Reasoning string }
	Options   struct {
		MaxTokens int `json:"num_predict"`
		Context   int `json:"num_ctx"`
	}
}

func (b ollamaRequest) tokens() (n int) {
	for _, m := range b.Messages {
		n += 4 + len(m.Content)/4
	}
	return n
}

func (o *Ollama) serve(w http.ResponseWriter, r *http.Request) {
	native := r.URL.Path == "/api/chat"
	var b ollamaRequest
	switch {
	case o.OnlyV1 && r.URL.Path != "/v1/chat/completions":
		http.NotFound(w, r)
		return
	case r.URL.Path == "/":
		fmt.Fprint(w, "Ollama is running")
		return
	case json.NewDecoder(r.Body).Decode(&b) != nil:
		http.Error(w, `{"error": "not JSON"}`, http.StatusBadRequest)
		return
	case !native:
		b.Truncate, b.Options.Context, b.Options.MaxTokens = nil, 0, b.MaxTokens
	}
	if !o.busy.TryLock() {
		o.Overlapped.Store(true)
		o.busy.Lock()
	}
	defer o.busy.Unlock()

	req := Request{Model: b.Model, Judge: b.Format != nil, MaxTokens: b.Options.MaxTokens, Thinks: true}
	for _, m := range b.Messages {
		if m.Role == "assistant" {
			req.Turn, req.Thinks = req.Turn+1, req.Thinks && m.Thinking+m.Reasoning != "" // whether its thinking came back
		}
	}
	size := min(cmp.Or(b.Options.Context, o.Context), o.Trained)
	for (b.Truncate == nil || *b.Truncate) && b.tokens() > size && len(b.Messages) > 2 {
		b.Messages = slices.Delete(b.Messages, 1, 2)
	}
	if b.tokens() > size && native {
		http.Error(w, `{"error": "request exceeds the available context size"}`, http.StatusBadRequest)
		return
	}
	for _, m := range b.Messages {
		if m.Role == "user" || m.Role == "system" {
			req.hear(m.Role, m.Content)
		}
	}
	o.requests = append(o.requests, req)
	reply, input := o.script(req), min(b.tokens(), size)
	output, reason := len(reply.Text)/4, "stop"
	if room := min(size-input, cmp.Or(req.MaxTokens, size)); output > room && native {
		reply.Text, output, reason = reply.Text[:4*room], room, "length"
	}
	var calls []object
	for _, call := range reply.Calls {
		var args any = call.arguments()
		if native {
			args = json.RawMessage(call.arguments())
		}
		calls = append(calls, object{"function": object{"name": call.Name, "arguments": args}})
	}
	if lines := json.NewEncoder(w); native {
		_ = lines.Encode(object{"message": object{"role": "assistant", "thinking": "A plan.", "content": reply.Text, "tool_calls": calls}})
		_ = lines.Encode(object{"done": true, "done_reason": reason, "prompt_eval_count": input, "eval_count": output})
		return
	}
	chunk, _ := json.Marshal(object{
		"system_fingerprint": "fp_ollama", "usage": object{"prompt_tokens": input, "completion_tokens": output},
		"choices": []object{{"delta": object{"reasoning": "A plan.", "content": reply.Text, "tool_calls": calls}, "finish_reason": reason}},
	})
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: %s\n\ndata: [DONE]\n\n", chunk)
}
