package anthropic

import (
	"strings"
	"testing"
	"time"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"

	"pgtrial/internal/agent/model"
	"pgtrial/internal/agent/model/modeltest"
	"pgtrial/internal/agent/model/retry"
	"pgtrial/internal/record"
)

func serve(t *testing.T, script func(modeltest.Request) modeltest.Reply) (*Provider, *modeltest.Server) {
	t.Helper()
	server := modeltest.New(script)
	t.Cleanup(server.Close)
	return New(&retry.Service{
		Name: "the API", APIKey: modeltest.Key, BaseURL: server.URL, Retries: 2, FirstWait: time.Millisecond,
	}, 64_000), server
}

func question() model.Request {
	return model.Request{
		System:   "be brief",
		Messages: []model.Message{{Text: "hello"}},
		Tools: []model.Tool{
			{Name: "run_readonly_sql", Description: "runs", Schema: map[string]any{"type": "object", "properties": map[string]any{}}},
		},
	}
}

func TestAConversation(t *testing.T) {
	// The SDK would send these if it were let near the environment.
	t.Setenv("ANTHROPIC_API_KEY", "from-the-environment")
	t.Setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:9")
	first := modeltest.SQL("select '<é>'")
	first.Text = " \n"
	p, server := serve(t, modeltest.Steps(first, modeltest.Reply{Text: "done"}))

	req := question()
	reply, err := p.Complete(t.Context(), DefaultModel, req)
	if err != nil {
		t.Fatal(err)
	}
	wantUsage := record.Usage{
		Input: modeltest.InputTokens, Output: modeltest.OutputTokens, CacheRead: modeltest.CacheReadTokens,
		CacheWrite: modeltest.CacheWriteTokens,
	}
	if reply.Stop != "" || reply.Usage != wantUsage || reply.Thinking == "" || len(reply.Calls) != 1 ||
		!strings.Contains(string(reply.Calls[0].Args), "é") {
		t.Fatalf("got %+v", reply)
	}
	unanswered := append(req.Messages, model.Message{Reply: reply}, model.Message{Text: "well?"})
	req.Messages = []model.Message{req.Messages[0], {Reply: reply}, {Results: []model.Result{{ID: reply.Calls[0].ID, Text: "rows"}}}}
	if last, err := p.Complete(t.Context(), DefaultModel, req); err != nil || last.Stop != record.Answered || last.Text != "done" {
		t.Fatalf("got %+v, %v", last, err)
	}
	for _, r := range server.Requests() {
		if !r.Thinks || r.Cached != 2 {
			t.Errorf("a request lacks thinking or its two cache breakpoints: %+v", r)
		}
	}

	// The controls: the server does refuse what the API refuses.
	reply.Native.(sdk.MessageParam).OfAssistant.Content[0].OfThinking.Thinking += "!"
	if _, err := p.Complete(t.Context(), DefaultModel, req); err == nil || !strings.Contains(err.Error(), "signature is invalid") {
		t.Errorf("an altered thinking block: error = %v", err)
	}
	reply.Native.(sdk.MessageParam).OfAssistant.Content[0].OfThinking.Thinking = reply.Thinking
	req.Messages = unanswered
	if _, err := p.Complete(t.Context(), DefaultModel, req); err == nil || !strings.Contains(err.Error(), "no tool_result") {
		t.Errorf("an unanswered call: error = %v", err)
	}
}

func TestAModelWithoutAdaptiveThinking(t *testing.T) {
	p, server := serve(t, modeltest.Steps(modeltest.Reply{Text: "hi"}))
	for range 2 {
		if reply, err := p.Complete(t.Context(), "claude-haiku-4-5", question()); err != nil ||
			!strings.Contains(reply.Note, "without thinking") {
			t.Fatalf("got %+v, %v", reply, err)
		}
	}
	if rejected := server.Rejected(); len(rejected) != 1 {
		t.Errorf("it should ask once: %q", rejected)
	}
}

func TestEachRequestHasItsOwnTools(t *testing.T) {
	p, _ := serve(t, nil)
	for _, kind := range []string{"string", "string", "number"} {
		tools := []model.Tool{{Name: "same", Schema: map[string]any{"properties": map[string]any{"a": map[string]any{"type": kind}}}}}
		if _, err := p.withTools(tools); err != nil || !strings.Contains(string(p.tools.Load().json), kind) {
			t.Errorf("for a %s: %s, %v", kind, p.tools.Load().json, err)
		}
	}
}
