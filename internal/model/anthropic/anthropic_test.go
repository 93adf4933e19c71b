package anthropic

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"

	"pgtrial/internal/model"
	"pgtrial/internal/model/modeltest"
	"pgtrial/internal/trial"
)

func serve(t *testing.T, script func(modeltest.Request) modeltest.Reply) (*Provider, *modeltest.Server) {
	t.Helper()
	server := modeltest.New(script)
	t.Cleanup(server.Close)
	return New(Options{APIKey: modeltest.Key, BaseURL: server.URL, MaxTokens: 64_000, Retries: 2, FirstWait: time.Millisecond}), server
}

func question() model.Request {
	return model.Request{
		System:   "be brief",
		Messages: []model.Message{{Text: "hello"}},
		Tools:    []model.Tool{{Name: "run_readonly_sql", Description: "runs", Schema: map[string]any{"type": "object", "properties": map[string]any{}}}},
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
	wantUsage := trial.Usage{Input: modeltest.InputTokens, Output: modeltest.OutputTokens, CacheRead: modeltest.CacheReadTokens, CacheWrite: modeltest.CacheWriteTokens}
	if reply.Stop != "" || reply.Usage != wantUsage || reply.Thinking == "" || len(reply.Calls) != 1 || !strings.Contains(string(reply.Calls[0].Args), "é") {
		t.Fatalf("got %+v", reply)
	}
	unanswered := append(req.Messages, model.Message{Reply: reply}, model.Message{Text: "well?"})
	req.Messages = []model.Message{req.Messages[0], {Reply: reply}, {Results: []model.Result{{ID: reply.Calls[0].ID, Text: "rows"}}}}
	if last, err := p.Complete(t.Context(), DefaultModel, req); err != nil || last.Stop != trial.Answered || last.Text != "done" {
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

func TestRetriesAreBounded(t *testing.T) {
	for _, tc := range []struct {
		name     string
		bad      modeltest.Reply
		times    int32
		requests int
		wantErr  string
	}{
		{"overloaded once", modeltest.Reply{Status: 529}, 1, 2, ""},
		{"rate limited", modeltest.Reply{Status: 429, Header: map[string]string{"Retry-After": "0.01"}}, 2, 3, ""},
		{"a cut stream", modeltest.Reply{Text: "half", Cut: true}, 1, 2, ""},
		{"an error in the stream", modeltest.Reply{Text: "half", StreamError: true}, 1, 2, ""},
		{"a stalled stream", modeltest.Reply{Text: "half", Hang: true}, 1, 2, ""},
		{"always overloaded", modeltest.Reply{Status: 529, Text: "Overloaded"}, 99, 3, "failed 3 times: HTTP 529 overloaded_error: Overloaded"},
		{"a bad request", modeltest.Reply{Status: 400, Text: "no, " + modeltest.Key}, 99, 1, "HTTP 400 invalid_request_error: no, [redacted]"},
		{"told not to", modeltest.Reply{Status: 500, Header: map[string]string{"X-Should-Retry": "false"}}, 99, 1, "HTTP 500"},
		{"a stop reason of the future", modeltest.Reply{Text: "x", Stop: "bored"}, 99, 1, `stop reason "bored"`},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			var n atomic.Int32
			p, server := serve(t, func(modeltest.Request) modeltest.Reply {
				if n.Add(1) <= tc.times {
					return tc.bad
				}
				return modeltest.Reply{Text: "whole"}
			})
			if tc.bad.Hang {
				p.Silence = 2 * time.Second
			}
			reply, err := p.Complete(t.Context(), DefaultModel, question())
			if tc.wantErr == "" && (err != nil || reply.Text != "whole" || reply.Requests != tc.requests) {
				t.Errorf("got %+v, %v", reply, err)
			}
			if tc.wantErr != "" && (err == nil || !strings.Contains(err.Error(), tc.wantErr)) {
				t.Errorf("error = %v, want %q", err, tc.wantErr)
			}
			if got := len(server.Requests()); got != tc.requests {
				t.Errorf("%d requests, want %d", got, tc.requests)
			}
		})
	}
}

func TestWaitingOnTheAPIIsNotTheAgentsSlowness(t *testing.T) {
	for _, reply := range []modeltest.Reply{{Status: 429, Header: map[string]string{"Retry-After": "1e9"}}, {Hang: true}} {
		p, _ := serve(t, modeltest.Steps(reply))
		p.plain.Store(DefaultModel, true) // so that nothing at all follows message_start
		ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		if _, err := p.Complete(ctx, DefaultModel, question()); err == nil || errors.Is(err, model.ErrSlow) {
			t.Errorf("error = %v", err)
		}
		cancel()
	}
}

func TestAModelWithoutAdaptiveThinking(t *testing.T) {
	p, server := serve(t, modeltest.Steps(modeltest.Reply{Text: "hi"}))
	for range 2 {
		if reply, err := p.Complete(t.Context(), "claude-haiku-4-5", question()); err != nil || !strings.Contains(reply.Note, "without thinking") {
			t.Fatalf("got %+v, %v", reply, err)
		}
	}
	if rejected := server.Rejected(); len(rejected) != 1 {
		t.Errorf("it should ask once: %q", rejected)
	}
}
