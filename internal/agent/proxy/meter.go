package proxy

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"pgtrial/internal/agent/model"
	"pgtrial/internal/agent/model/openai"
	"pgtrial/internal/agent/model/retry"
	"pgtrial/internal/base/shutdown"
	"pgtrial/internal/record"
)

// Upstream is a model's API, which the trials of a run share.
type Upstream struct {
	Service   *retry.Service
	Model     string // that the agent names
	Anthropic bool   // else it is OpenAI's, or like it
	Prices    model.Prices
	Budget    *model.Budget
}

var client = retry.Client()

// LimitReached ends a program that has reached a limit. That is the agent's result, and not a failure of ours.
type LimitReached struct{ Stop record.Stop }

func (r LimitReached) Error() string { return "the agent has reached the limit " + string(r.Stop) }

// Meter is an http.Handler that stands in for a model's API in one trial. It accepts a dummy key, forwards each
// request with the real one, and records each reply as a turn. It never retries, because the programs do.
type Meter struct {
	Key    string          // the dummy
	OnCall func(ModelCall) // optional

	up       Upstream
	maxTurns int
	record   func(record.Step)
	end      func(cause error)
	calls    *shutdown.Group
	made     time.Time

	mu       sync.Mutex
	turns    int
	spentUSD float64
	failures int   // since the last reply
	lastErr  error // the last of them
	stop     record.Stop
	stalled  bool // the API had long been silent when the trial ended
	models   modelGuard
	answer   *string       // of the last turn, if that had thinking or remarks in its text
	prompt   openai.Prompt // of the last turn
}

// NewMeter calls end when the program must not go on: with a LimitReached, or with a fault.
func NewMeter(ctx context.Context, up Upstream, maxTurns int, record func(record.Step), end func(cause error)) *Meter {
	return &Meter{
		Key: "sk-dummy-" + rand.Text(), up: up, maxTurns: maxTurns, record: record, end: end, calls: shutdown.New(ctx), made: time.Now(),
	}
}

// routes lists the paths that are forwarded, by Upstream.Anthropic, and whether each costs money.
// Other paths, such as batches and files, could spend money that we do not see.
var routes = map[bool]map[string]bool{
	true:  {"/v1/messages": true, "/v1/messages/count_tokens": false},
	false: {"/v1/responses": true, "/v1/responses/compact": true, "/v1/chat/completions": true},
}

// hosted matches the types of tool that a provider runs on its own servers, where we can neither see nor pin a page.
var hosted = regexp.MustCompile(`^(web_search|web_fetch|code_execution|code_interpreter|mcp|openrouter:)`)

type tool struct {
	Type, Name string
	Function   struct{ Name string }
}

type request struct {
	Model      string
	Tools      []tool
	Input      json.RawMessage
	Servers    []any `json:"mcp_servers"`
	Search     any   `json:"web_search_options"`
	Background bool

	prompt openai.Prompt
}

func (r request) check() error {
	for _, tool := range r.Tools {
		if hosted.MatchString(tool.Type) {
			return fmt.Errorf("the tool %s runs on the provider's servers, and is turned off in this sandbox", tool.Type)
		}
	}
	if len(r.Servers) > 0 || r.Search != nil || r.Background {
		return errors.New("mcp_servers, web_search_options and background are turned off in this sandbox")
	}
	return nil
}

// isTurn reports whether r is one of the agent's turns. Side requests, such as for a page's summary, offer no tools.
func (r request) isTurn() bool {
	return len(r.Tools) > 0 || bytes.Contains(r.Input, []byte(`"additional_tools"`))
}

func (m *Meter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, leave, ok := m.calls.Enter(r.Context())
	if !ok {
		refuse(w, http.StatusBadRequest, errors.New("the trial has ended"))
		return
	}
	defer leave()
	r = r.WithContext(ctx)
	metered, known := routes[m.up.Anthropic][r.URL.Path]
	if !known || r.Method != http.MethodPost {
		refuse(w, http.StatusNotFound, errors.New("this route is not served in the sandbox"))
		return
	}
	if r.Header.Get("X-Api-Key") != m.Key && r.Header.Get("Authorization") != "Bearer "+m.Key {
		refuse(w, http.StatusUnauthorized, errors.New("this is not the trial's key"))
		return
	}
	var req request
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 64<<20))
	if err = cmp.Or(err, json.Unmarshal(body, &req), req.check()); err == nil && metered {
		if err = m.admit(req); err != nil {
			m.end(err)
		}
	}
	if err != nil {
		refuse(w, http.StatusBadRequest, err)
		return
	}

	if r.URL.Path == "/v1/chat/completions" {
		req.prompt = openai.Measure(body)
	}
	m.forward(w, r, req, body, metered)
}

// forward sends a request that has been admitted, and passes its reply back.
func (m *Meter) forward(w http.ResponseWriter, r *http.Request, req request, body []byte, metered bool) {
	started := time.Now()
	heard := started
	defer func() {
		// A model that was writing when the time ran out was slow. One that had long been silent was down.
		if m.calls.Closed() && time.Since(heard) > min(30*time.Second, time.Since(m.made)/4) {
			m.locked(func() { m.stalled = true })
		}
	}()
	settle := func(t *observedReply) {
		t.reply.DurationMS = time.Since(started).Milliseconds()
		if m.settle(req, t); t.failure != nil && r.Context().Err() == nil {
			m.fail(t.failure)
		}
	}
	leave, waited, err := m.up.Service.Admit(r.Context())
	var resp *http.Response
	if err == nil {
		defer leave()
		resp, err = m.send(r, body)
	}
	if err != nil {
		if metered {
			settle(&observedReply{failure: err})
		}
		m.relayFailure(w, err)
		return
	}
	defer resp.Body.Close()
	w.Header().Set("Content-Type", resp.Header.Get("Content-Type"))
	if !metered {
		_, _ = io.Copy(w, io.LimitReader(resp.Body, 1<<20)) // a count of tokens
		return
	}
	broken := relay(w, resp, func() { heard = time.Now() }, func(t *observedReply) {
		t.reply.WaitedMS = waited.Milliseconds()
		settle(t)
	})
	if broken {
		panic(http.ErrAbortHandler) // so that the program sees a broken stream, and not a short one
	}
}

func (m *Meter) send(r *http.Request, body []byte) (*http.Response, error) {
	service := m.up.Service
	path := r.URL.RequestURI()
	if !m.up.Anthropic {
		path = strings.TrimPrefix(path, "/v1")
	}
	out, err := http.NewRequestWithContext(r.Context(), http.MethodPost, strings.TrimSuffix(service.BaseURL, "/")+path,
		bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	out.Header = r.Header.Clone()
	for _, name := range []string{
		"Authorization", "X-Api-Key", "Accept-Encoding", "Connection", "Content-Encoding", "Upgrade", retry.WorkspaceHeader,
	} {
		out.Header.Del(name)
	}
	if m.up.Anthropic {
		out.Header.Set("X-Api-Key", service.APIKey)
	} else if service.APIKey != "" {
		out.Header.Set("Authorization", "Bearer "+service.APIKey)
	}
	if service.Workspace != "" {
		out.Header.Set(retry.WorkspaceHeader, service.Workspace)
	}
	return client.Do(out)
}

func (m *Meter) relayFailure(w http.ResponseWriter, err error) {
	apiErr, ok := errors.AsType[*retry.APIError](err)
	if !ok || apiErr.Status < http.StatusBadRequest {
		refuse(w, http.StatusBadGateway, errors.New(m.up.Service.Explain(err)))
		return
	}
	for _, name := range []string{"Content-Type", "Retry-After", "Retry-After-Ms", "X-Should-Retry"} {
		w.Header()[name] = apiErr.Header[name]
	}
	w.WriteHeader(apiErr.Status)
	// A refusal of the key may quote a part of it, which redacting would miss.
	if apiErr.Status == http.StatusUnauthorized {
		apiErr.Body = errorBody(errors.New("the provider refused the real key"))
	}
	_, _ = io.WriteString(w, m.up.Service.Redact(string(apiErr.Body)))
}

// errorBody is in a form that the clients of both providers read.
func errorBody(err error) []byte {
	body, _ := json.Marshal(map[string]any{
		"type": "error", "error": map[string]string{"type": "invalid_request_error", "message": err.Error()},
	})
	return body
}

func refuse(w http.ResponseWriter, status int, err error) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(errorBody(err))
}
