// Package modeltest is a scripted model for tests and benchmarks: a loopback
// server that speaks Anthropic's Messages API and OpenAI's two, and rejects what they reject.
package modeltest

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
)

// Key is the only API key that the server accepts.
const Key = "dummy-key-for-loopback"

// Usage of every reply, a different count in each class.
const (
	InputTokens      = 1000
	OutputTokens     = 200
	CacheReadTokens  = 3000
	CacheWriteTokens = 400
)

// Request is what a script is shown.
type Request struct {
	Model   string
	System  string
	Prompt  string   // the first user message
	Prompts []string // all of them
	Turn    int      // how many replies the conversation holds
	// Results are the tool results so far, in order.
	Results []string
	Judge   bool // it asks for structured output
	Thinks  bool // it asks for adaptive thinking, or for encrypted reasoning
	Cached  int  // how many cache breakpoints it has
	Tools   []string
	Effort  string

	MaxTokens int
	Summary   bool     // it asks for the text of the model's thinking
	Fields    []string // that the structured output must have
	Header    http.Header
}

// Reply is what a script answers.
type Reply struct {
	Text  string
	Calls []Call
	Stop  string // in the API's own words; by default the usual one

	// Remark is for the user, and no part of the answer: a thinking block before a call, or commentary.
	Remark   string
	Category string // of a refusal, in the Messages API
	Model    string // that replies, if it is not the one that was asked

	Code        string // of the error that Status or StreamError gives; with it, a StreamError's message is Text
	Status      int    // if set, an HTTP error with Text as its message
	Header      map[string]string
	StreamError bool // an overloaded_error event comes in place of the message's end
	Cut         bool // the stream just ends there
	Hang        bool // the stream stays open there until the client leaves
}

// Call is a tool call in a Reply.
type Call struct {
	Name string // for the Responses API it may be NAMESPACE.NAME
	Args any
}

// Freeform is Args that are sent to a custom tool of the Responses API.
type Freeform string

// Malformed is Args that are sent as they are, JSON or not.
type Malformed string

func (c Call) arguments() string {
	if raw, ok := c.Args.(Malformed); ok || c.Args == nil {
		return cmp.Or(string(raw), "{}")
	}
	args, _ := json.Marshal(c.Args)
	return string(args)
}

type dialect struct {
	read   func(http.Header, []byte) (Request, error)
	stream func(http.ResponseWriter, Request, Reply)
}

// SQL is a Reply that runs a query.
func SQL(sql string) Reply {
	return Reply{Calls: []Call{{"run_readonly_sql", map[string]string{"sql": sql}}}}
}

// Server is a running model.
type Server struct {
	*httptest.Server
	script func(Request) Reply
	routes map[string]dialect

	mu       sync.Mutex
	requests []Request
	rejected []string
}

// New starts a server. script may be called from several goroutines at once.
// OpenAI's base URL is the server's with /v1 added.
func New(script func(Request) Reply) *Server { return start(script, read) }

// NewForPrograms is New without the rules of the Messages API.
func NewForPrograms(script func(Request) Reply) *Server { return start(script, skim) }

func start(script func(Request) Reply, readMessages func(http.Header, []byte) (Request, error)) *Server {
	s := &Server{script: script, routes: map[string]dialect{
		"/v1/messages": {readMessages, stream}, "/v1/responses": {readResponses,
			streamResponses}, "/v1/chat/completions": {readChat, streamChat},
	}}
	s.Server = httptest.NewServer(http.HandlerFunc(s.serve))
	return s
}

// Steps is a script that gives the replies in order, and then repeats the last.
func Steps(replies ...Reply) func(Request) Reply {
	return func(r Request) Reply { return replies[min(r.Turn, len(replies)-1)] }
}

// Requests returns those that were accepted so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Rejected returns why each malformed request was refused.
func (s *Server) Rejected() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.rejected)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	raw, _ := io.ReadAll(r.Body)
	key := cmp.Or(r.Header.Get("X-Api-Key"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	api, known := s.routes[r.URL.Path]
	switch {
	case r.Method != http.MethodPost || !known:
		fail(w, http.StatusNotFound, "no such route")
		return
	case key != Key:
		fail(w, http.StatusUnauthorized, "invalid API key: "+key) // as a careless proxy would
		return
	}
	req, err := api.read(r.Header, raw)
	if req.Header = r.Header; err == nil {
		err = checkLimit(req)
	}
	s.mu.Lock()
	if err != nil {
		s.rejected = append(s.rejected, err.Error())
	} else {
		s.requests = append(s.requests, req)
	}
	s.mu.Unlock()
	if err != nil {
		fail(w, http.StatusBadRequest, err.Error())
		return
	}

	reply := s.script(req)
	for name, value := range reply.Header {
		w.Header().Set(name, value)
	}
	if reply.Status != 0 {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(reply.Status)
		_ = json.NewEncoder(w).Encode(reply.failure(reply.Status, reply.Text))
		return
	}
	// Claude's classifier takes a field of this name for an attempt to extract the model's reasoning.
	if slices.Contains(req.Fields, "reasoning") && strings.HasPrefix(req.Model, "claude-opus-5") {
		reply = Reply{Stop: "refusal", Category: "reasoning_extraction"}
	}
	req.Model = cmp.Or(reply.Model, req.Model)
	w.Header().Set("Content-Type", "text/event-stream")
	api.stream(w, req, reply)
	if reply.Hang {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}
}

type object = map[string]any

func errorBody(status int, message string) object {
	kind := map[int]string{
		400: "invalid_request_error", 401: "authentication_error", 404: "not_found_error", 429: "rate_limit_error", 529: "overloaded_error",
	}[status]
	return object{"error": object{"type": cmp.Or(kind, "api_error"), "message": message}, "type": "error"}
}

// failure is errorBody with the reply's code, where OpenAI and Anthropic each put it.
func (r Reply) failure(status int, message string) object {
	body := errorBody(status, message)
	if cause := body["error"].(object); strings.HasSuffix(r.Code, "_limit_reached") {
		cause["details"] = object{"error_code": r.Code}
	} else if r.Code != "" {
		cause["code"], cause["message"] = r.Code, r.Text
	}
	return body
}

func fail(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(errorBody(status, message))
}

func sign(thinking string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte("signed:"+thinking)))
}

func sender(w http.ResponseWriter) func(kind string, event object) {
	return func(kind string, event object) {
		event["type"] = kind
		data, _ := json.Marshal(event)
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", kind, data)
	}
}

// halves lets text arrive in two pieces, as a real model's arrives in many.
func halves(text string) (first, second string) {
	half := strings.LastIndexAny(text[:len(text)/2], ` "`) + 1
	return text[:half], text[half:]
}

func stream(w http.ResponseWriter, req Request, reply Reply) {
	send := sender(w)
	index := 0
	block := func(start object, delta, key, text string, more ...object) {
		send("content_block_start", object{"index": index, "content_block": start})
		first, second := halves(text)
		for _, d := range append([]object{{"type": delta, key: first}, {"type": delta, key: second}}, more...) {
			send("content_block_delta", object{"index": index, "delta": d})
		}
		send("content_block_stop", object{"index": index})
		index++
	}

	send("message_start", object{"message": object{
		"id": fmt.Sprintf("msg_%d", req.Turn), "type": "message", "role": "assistant", "model": req.Model, "content": []any{},
		"usage": object{
			"input_tokens": InputTokens, "output_tokens": 1, "cache_read_input_tokens": CacheReadTokens,
			"cache_creation_input_tokens": CacheWriteTokens,
		},
	}})
	send("ping", object{})
	think := func(thinking string) {
		if !req.Summary {
			thinking = "" // the block and its signature come all the same
		}
		signature := object{"type": "signature_delta", "signature": sign(thinking)}
		block(object{"type": "thinking", "thinking": "", "signature": ""}, "thinking_delta", "thinking", thinking, signature)
	}
	if req.Thinks {
		think(fmt.Sprintf("Turn %d: <think> & \"plan\".\n", req.Turn))
	}
	if reply.Text != "" {
		block(object{"type": "text", "text": ""}, "text_delta", "text", reply.Text)
	}
	if reply.Remark != "" {
		think(reply.Remark)
	}
	stop := "end_turn"
	for i, call := range reply.Calls {
		id := fmt.Sprintf("toolu_%d_%d", req.Turn, i)
		block(object{"type": "tool_use", "id": id, "name": call.Name, "input": object{}}, "input_json_delta",
			"partial_json", call.arguments())
		stop = "tool_use"
	}
	switch {
	case reply.StreamError:
		send("error", reply.failure(529, "Overloaded"))
	case !reply.Cut && !reply.Hang:
		delta := object{"stop_reason": cmp.Or(reply.Stop, stop)}
		if reply.Category != "" {
			delta["stop_details"] = object{"type": "refusal", "category": reply.Category, "explanation": nil}
		}
		send("message_delta", object{"delta": delta, "usage": object{"output_tokens": OutputTokens}})
		send("message_stop", object{})
	}
}
