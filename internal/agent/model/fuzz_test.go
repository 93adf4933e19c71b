package model_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"pgtrial/internal/agent/model"
	"pgtrial/internal/agent/model/anthropic"
	"pgtrial/internal/agent/model/modeltest"
	"pgtrial/internal/agent/model/openai"
	"pgtrial/internal/agent/model/retry"
)

func FuzzStreams(f *testing.F) {
	for api, stream := range modeltest.Streams() {
		f.Add(uint8(api), stream)
		f.Add(uint8(api), stream[:len(stream)/2])
		f.Add(uint8(api), bytes.ReplaceAll(stream, []byte(`_tokens":`), []byte(`_tokens":-`)))
		f.Add(uint8(api), bytes.ReplaceAll(stream, []byte(`\"}`), nil))
	}
	var body atomic.Pointer[[]byte]
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = w.Write(*body.Load())
	}))
	defer server.Close()
	service := &retry.Service{BaseURL: server.URL, APIKey: modeltest.Key}
	providers := []model.Provider{anthropic.New(service, 1000), openai.NewResponses(service, 1000), openai.NewChat(service, 1000)}
	f.Fuzz(func(t *testing.T, api uint8, stream []byte) {
		body.Store(&stream)
		reply, err := (&model.Model{Name: "m", Provider: providers[int(api)%len(providers)]}).Ask(t.Context(), question())
		if err != nil {
			return
		}
		if _, err := json.Marshal([]any{reply.Turn, reply.Calls, reply.Native}); err != nil {
			t.Fatalf("it cannot be stored, or sent back: %v", err)
		}
		if u := reply.Usage; reply.StopReason == "" || min(u.Input, u.Output, u.CacheRead, u.CacheWrite) < 0 {
			t.Fatalf("a reply that never ended, or that earns money: %+v", reply)
		}
	})
}

func FuzzSplitThinking(f *testing.F) {
	for _, seed := range []string{"<think>a</think>b", "a</think>`<think>`", "◁think▷a", `{"a":"</think>"}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if said, thought := model.SplitThinking(text); len(said)+len(thought) > len(text) {
			t.Fatalf("%q became %q and %q", text, said, thought)
		}
	})
}
