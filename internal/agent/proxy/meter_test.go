package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"pgtrial/internal/agent/model"
	"pgtrial/internal/agent/model/modeltest"
	"pgtrial/internal/agent/model/retry"
	"pgtrial/internal/record"
)

// bodies are a request to each API, with one tool. The first verb takes more keys.
var bodies = map[string]string{
	"/v1/messages":         `{%s"model":"m","tools":[{"name":"t"}],"messages":[{"role":"user","content":"hi"}]}`,
	"/v1/responses":        `{%s"model":"m","stream":true,"store":false,"tools":[{"name":"t"}],"input":[]}`,
	"/v1/chat/completions": `{%s"model":"m","stream":true,"tools":[{"function":{"name":"t"}}],"messages":[]}`,
}

type rig struct {
	*Meter
	t        *testing.T
	model    *modeltest.Server
	url      string
	path     string
	steps    record.Transcript
	endedFor context.Context
}

// newRig starts a meter before a scripted model. One reply costs $1.
func newRig(t *testing.T, path string, script func(modeltest.Request) modeltest.Reply) *rig {
	r := &rig{t: t, path: path, model: modeltest.NewForPrograms(script)}
	t.Cleanup(r.model.Close)
	up := Upstream{
		Service: &retry.Service{Name: "the API", BaseURL: r.model.URL, APIKey: modeltest.Key}, Anthropic: path == "/v1/messages",
	}
	if up.Prices = (model.Prices{"m": {Output: 1e6 / modeltest.OutputTokens}}); !up.Anthropic {
		up.Service.BaseURL += "/v1"
	}
	ctx, end := context.WithCancelCause(t.Context())
	r.Meter, r.endedFor = NewMeter(t.Context(), up, 3, r.steps.Add, end), ctx
	server := httptest.NewServer(r.Meter)
	t.Cleanup(server.Close)
	r.url = server.URL
	return r
}

// eachAPI runs test on a meter for each API.
func eachAPI(t *testing.T, reply modeltest.Reply, test func(*testing.T, *rig)) {
	for path := range bodies {
		t.Run(path, func(t *testing.T) { test(t, newRig(t, path, modeltest.Steps(reply))) })
	}
}

func (r *rig) post(path, key, body string) (status int, text string) {
	req, _ := http.NewRequestWithContext(r.t.Context(), http.MethodPost, r.url+path, strings.NewReader(body))
	req.Header.Set("Authorization", "Bearer "+key)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		r.t.Fatal(err)
	}
	defer resp.Body.Close()
	raw, _ := io.ReadAll(resp.Body)
	return resp.StatusCode, string(raw)
}

func (r *rig) ask() (int, string) { return r.post(r.path, r.Key, fmt.Sprintf(bodies[r.path], "")) }

func TestEachReplyIsATurn(t *testing.T) {
	reply := modeltest.Reply{
		Text: "some words", Calls: []modeltest.Call{{Name: "t"}, {Name: "imagined", Args: map[string]string{"sql": "delete from t"}}},
	}
	eachAPI(t, reply, func(t *testing.T, r *rig) {
		var calls []ModelCall
		r.OnCall = func(w ModelCall) { calls = append(calls, w) }
		if status, text := r.ask(); status != http.StatusOK || !strings.Contains(text, "words") {
			t.Fatalf("got %d %s", status, text)
		}
		r.Close()
		turn := r.steps.Steps()[0].Turn
		if want := (record.Usage{Input: 1000, Output: 200, CacheRead: 3000, CacheWrite: 400}); turn.Usage != want ||
			*turn.CostUSD != 1 || turn.Text != reply.Text {
			t.Errorf("got %+v", turn)
		}
		if diff := cmp.Diff([]ModelCall{{"t", "{}", false}, {"imagined", `{"sql":"delete from t"}`, true}}, calls); diff != "" {
			t.Error(diff)
		}
	})
}

func TestWhatNeverReachesTheProvider(t *testing.T) {
	eachAPI(t, modeltest.Reply{Text: "hi"}, func(t *testing.T, r *rig) {
		plain := fmt.Sprintf(bodies[r.path], "")
		for _, tc := range [][3]string{
			{r.path, "another trial's key", plain},
			{"/v1/files", r.Key, plain},
			{r.path, r.Key, "not JSON"},
			{r.path, r.Key, strings.Replace(plain, `"tools":[`, `"tools":[{"type":"web_search_20250305"},`, 1)},
			{r.path, r.Key, fmt.Sprintf(bodies[r.path], `"mcp_servers":[{}],`)},
			{r.path, r.Key, fmt.Sprintf(bodies[r.path], `"background":true,`)},
		} {
			if status, _ := r.post(tc[0], tc[1], tc[2]); status < 400 || len(r.model.Requests())+len(r.model.Rejected()) > 0 {
				t.Fatalf("%q got %d", tc, status)
			}
		}
	})
}

func TestRunningOut(t *testing.T) {
	for _, tc := range []struct {
		name     string
		prepare  func(*Upstream)
		requests int
		stop     record.Stop // or, if it is empty, a fault
	}{
		{"of turns", func(*Upstream) {}, 3, record.OutOfTurns},
		{"of money", func(up *Upstream) { up.Budget = &model.Budget{CapUSD: 1.5} }, 2, record.OutOfMoney},
		{"of money that others spent", func(up *Upstream) { up.Budget = &model.Budget{CapUSD: 1.5}; up.Budget.Pay(new(1.0)) }, 1, ""},
		{"with no price", func(up *Upstream) { up.Budget, up.Prices = &model.Budget{CapUSD: 1.5}, nil }, 0, ""},
	} {
		eachAPI(t, modeltest.Reply{Text: "hi"}, func(t *testing.T, r *rig) {
			tc.prepare(&r.up)
			for range 5 {
				r.ask()
			}
			cause := context.Cause(r.endedFor)
			if reached, _ := errors.AsType[LimitReached](cause); cause == nil || reached.Stop != tc.stop ||
				len(r.model.Requests()) != tc.requests {
				t.Errorf("%s: ended for %v, after %d requests", tc.name, cause, len(r.model.Requests()))
			}
		})
	}
}

func TestAFailureIsPassedOnOnceAndWithoutTheKey(t *testing.T) {
	eachAPI(t, modeltest.Reply{Status: 429, Text: "slow down, " + modeltest.Key, Header: map[string]string{"Retry-After": "30"}},
		func(t *testing.T, r *rig) {
			status, text := r.ask()
			if _, err := r.Last(); status != 429 || strings.Contains(text, modeltest.Key) || len(r.model.Requests()) != 1 ||
				!strings.Contains(fmt.Sprint(err), "slow down, [redacted]") {
				t.Errorf("got %d %s, and %v", status, text, err)
			}
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
			defer cancel()
			if _, err := r.up.Service.Limiter.Wait(ctx); err == nil {
				t.Error("other trials are not held back")
			}
		})
	eachAPI(t, modeltest.Reply{Text: "half", Cut: true}, func(t *testing.T, r *rig) {
		r.ask()
		if _, err := r.Last(); err == nil {
			t.Error("a cut stream is no failure")
		}
	})
}
