package ollama

import (
	"errors"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"pgtrial/internal/agent/model"
	"pgtrial/internal/agent/model/modeltest"
	"pgtrial/internal/agent/model/openai"
	"pgtrial/internal/agent/model/retry"
	"pgtrial/internal/record"
)

// converse asks a question, and gives each call a result of so many tokens.
func converse(t *testing.T, p model.Provider, resultTokens int) (*model.Reply, error) {
	t.Helper()
	req := model.Request{System: "be brief", Messages: []model.Message{{Text: "the question"}}}
	for {
		reply, err := p.Complete(t.Context(), "qwen3", req)
		if err != nil || reply.Stop != "" {
			return reply, err
		}
		result := model.Result{ID: reply.Calls[0].ID, Text: strings.Repeat("row ", resultTokens)}
		req.Messages = append(req.Messages, model.Message{Reply: reply}, model.Message{Results: []model.Result{result}})
	}
}

func TestOnlyTheModelsOwnLimitsStopIt(t *testing.T) {
	look := modeltest.SQL("select 1")
	for name, tc := range map[string]struct {
		result, answer, limit int // in tokens
		want                  record.Stop
	}{
		"all fits":                          {100, 10, 64_000, record.Answered},
		"the server's context is too small": {10_000, 10, 64_000, record.Answered},
		"it is too small for the answer":    {1500, 3000, 64_000, record.Answered},
		"the model's is too small":          {20_000, 10, 64_000, record.OutOfContext},
		"the model's is, for the answer":    {100, 40_000, 64_000, record.OutOfContext},
		"the user's limit":                  {100, 600, 500, record.OutOfTokens},
	} {
		t.Run(name, func(t *testing.T) {
			server := modeltest.NewOllama(modeltest.Steps(look, look, modeltest.Reply{Text: strings.Repeat("yes ", tc.answer)}))
			defer server.Close()
			if reply, err := converse(t, New(&retry.Service{}, server.URL, tc.limit), tc.result); err != nil || reply.Stop != tc.want {
				t.Fatalf("got %.200v, %v", reply, err)
			}
			for _, r := range server.Requests() {
				if r.Prompt != "the question" || !r.Thinks || r.MaxTokens != tc.limit {
					t.Errorf("the model was shown %+v", r)
				}
			}
		})
	}
}

func TestDroppedMessagesAreNoticedOnChatCompletions(t *testing.T) {
	look := modeltest.SQL("select 1")
	for resultTokens, want := range map[int]error{1000: nil, 2500: openai.ErrDropped, 20_000: openai.ErrDropped} {
		server := modeltest.NewOllama(modeltest.Steps(look, look, modeltest.Reply{Text: "yes"}))
		defer server.Close()
		service := &retry.Service{BaseURL: server.URL + "/v1"}
		if root, ok := Root(t.Context(), service); !ok || root != server.URL {
			t.Errorf("Root = %q, %v", root, ok)
		}
		server.OnlyV1 = true
		if _, ok := Root(t.Context(), service); ok {
			t.Error("Root found an API that is not served")
		}
		_, err := converse(t, openai.NewChat(service, 500), resultTokens)
		if second := server.Requests()[1]; !errors.Is(err, want) || !second.Thinks || second.MaxTokens != 500 {
			t.Errorf("results of %d tokens: error = %v, and the model was shown %.200v", resultTokens, err, second)
		}
	}
}

func TestRequestsTakeTurns(t *testing.T) {
	server := modeltest.NewOllama(modeltest.Steps(modeltest.SQL("select 1"), modeltest.Reply{Text: "yes"}))
	defer server.Close()
	p := New(&retry.Service{Slots: make(chan struct{}, 1)}, server.URL, 500)
	var trials sync.WaitGroup
	for range 16 {
		trials.Go(func() {
			if _, err := converse(t, p, 3000); err != nil {
				t.Error(err)
			}
		})
	}
	if trials.Wait(); server.Overlapped.Load() {
		t.Error("a request had to wait in the server, where that cannot be told from a slow model")
	}
}

func TestAnEndlessReplyIsCutOff(t *testing.T) {
	for name, endless := range modeltest.EndlessReplies("/api/chat") {
		server := httptest.NewServer(endless)
		_, err := converse(t, New(&retry.Service{}, server.URL, 500), 1)
		if server.Close(); err == nil || errors.Is(err, retry.ErrEndless) != (endless.Status == 0) {
			t.Errorf("%s: error = %.200v", name, err)
		}
	}
}
