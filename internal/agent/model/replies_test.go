package model_test

import (
	"context"
	"errors"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"pgtrial/internal/agent/model"
	"pgtrial/internal/agent/model/modeltest"
	"pgtrial/internal/agent/model/retry"
	"pgtrial/internal/record"
)

func (s subject) mustAsk(t *testing.T, req model.Request) *model.Reply {
	t.Helper()
	reply, err := s.Ask(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

func TestThinkingInTheTextIsKeptAsThinking(t *testing.T) {
	each(t, steps(modeltest.Reply{Text: "<think>The query gave 17.</think>\nSorry."}), func(t *testing.T, s subject) {
		if reply := s.mustAsk(t, question()); reply.Answer != "Sorry." || reply.Text != "Sorry." ||
			!strings.Contains(reply.Thinking, "gave 17") {
			t.Errorf("got %+v", reply)
		}
	})
}

func TestRemarksAreSaidAndAreNotTheAnswer(t *testing.T) {
	looking := modeltest.SQL("select 1")
	looking.Remark = "Globex has a ticket."
	each(t, steps(looking, modeltest.Reply{Remark: "Now plan 2", Text: "5 customers"}), func(t *testing.T, s subject) {
		if s.Name = map[string]string{"anthropic": "claude-opus-5-5", "openai": "gpt-5.5"}[s.api]; s.Name == "" {
			return // Chat Completions has no remarks
		}
		req := question()
		reply := s.mustAsk(t, req)
		if reply.Text != looking.Remark || reply.Answer != "" || reply.Thinking == "" {
			t.Errorf("before a call: %+v", reply)
		}
		req.Messages = append(req.Messages, model.Message{Reply: reply},
			model.Message{Results: []model.Result{{ID: reply.Calls[0].ID, Text: "1"}}})
		if reply = s.mustAsk(t, req); reply.Answer != "5 customers" || s.api == "openai" && reply.Text != "Now plan 2\n\n5 customers" {
			t.Errorf("at the end: %+v", reply)
		}
	})
}

func TestAnEndlessReplyIsCutOff(t *testing.T) {
	for api, path := range map[string]string{"anthropic": "/messages", "openai": "/responses", "openai-chat": "/chat/completions"} {
		for name, endless := range modeltest.EndlessReplies(path) {
			t.Run(api+" "+name, func(t *testing.T) {
				server := httptest.NewServer(endless)
				defer server.Close()
				_, err := providers[api](&retry.Service{BaseURL: server.URL, Retries: 4}, outputTokens).Complete(t.Context(), "m", question())
				if cut := errors.Is(err, retry.ErrEndless); err == nil || cut != (endless.Status == 0) ||
					strings.Contains(err.Error(), "times") {
					t.Errorf("error = %.300v", err)
				}
			})
		}
	}
}

func TestTheLongestRealReplyIsWhole(t *testing.T) {
	text := strings.Repeat("a token ", outputTokens)
	each(t, steps(modeltest.Reply{Text: text}), func(t *testing.T, s subject) {
		if reply := s.mustAsk(t, question()); reply.Answer != text {
			t.Errorf("got %d bytes of %d", len(reply.Answer), len(text))
		}
	})
}

func TestASafetyFilterIsAlikeForEveryVendor(t *testing.T) {
	for _, tc := range []struct {
		api, category string
		reply         modeltest.Reply
	}{
		{"anthropic", "cyber", modeltest.Reply{Stop: "refusal", Category: "cyber"}},
		{"anthropic", model.NoCategory, modeltest.Reply{Text: "I cannot", Stop: "refusal"}},
		{"openai", "cyber_policy", modeltest.Reply{StreamError: true, Code: "cyber_policy", Text: "Flagged."}},
		{"openai", "invalid_prompt", modeltest.Reply{Status: 400, Code: "invalid_prompt", Text: "It may break our usage policy."}},
		{"openai", "content_filter", modeltest.Reply{Stop: "content_filter"}},
		{"openai-chat", "content_filter", modeltest.Reply{Status: 400, Code: "content_filter", Text: "Filtered."}},
		{"openai-chat", "PROHIBITED_CONTENT", modeltest.Reply{Stop: "content_filter: PROHIBITED_CONTENT"}},
	} {
		s := newSubject(t, tc.api, modeltest.Steps(tc.reply))
		reply := s.mustAsk(t, question())
		if err := reply.Unfair(); err == nil || !strings.Contains(err.Error(), tc.category) ||
			reply.Blocked != tc.category || reply.Requests != 1 {
			t.Errorf("%s, %s: got %+v, %v", tc.api, tc.category, reply, err)
		}
	}
}

func TestAReplyOfAnotherModelIsUnfair(t *testing.T) {
	each(t, steps(modeltest.Reply{Text: "17", Model: "claude-opus-4-8"}), func(t *testing.T, s subject) {
		for name, fair := range map[string]bool{"claude-opus-5-5": false, "claude-opus-4-8": true} {
			s.Name = name
			if err := s.mustAsk(t, question()).Unfair(); (err == nil) != fair {
				t.Errorf("%s: %v", name, err)
			}
		}
	})
}

func TestARateLimitInAStreamHoldsBackEveryTrial(t *testing.T) {
	for _, code := range []string{"rate_limit_exceeded", "slow_down", "429"} {
		each(t, steps(modeltest.Reply{StreamError: true, Code: code, Text: "Please try again in 20s."}), func(t *testing.T, s subject) {
			s.service.Retries = 0
			_, first := s.Ask(t.Context(), question())
			ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
			defer cancel()
			if _, err := s.Ask(ctx, question()); first == nil || err == nil || len(s.server.Requests()) != 1 {
				t.Errorf("%s: %v, and then %v, after %d requests", code, first, err, len(s.server.Requests()))
			}
		})
	}
}

func TestWhatWaitingCannotMendIsSentOnce(t *testing.T) {
	for _, bad := range []modeltest.Reply{
		{StreamError: true, Code: "insufficient_quota", Text: "No credit."},
		{StreamError: true, Code: "invalid_prompt", Text: "No."},
		{Status: 429, Code: "enforced_spend_limit_reached", Text: "The monthly cap."},
	} {
		each(t, steps(bad), func(t *testing.T, s subject) {
			if _, err := s.Ask(t.Context(), question()); err == nil || !strings.Contains(err.Error(), bad.Text) ||
				len(s.server.Requests()) != 1 {
				t.Errorf("%s: %v, after %d requests", bad.Code, err, len(s.server.Requests()))
			}
		})
	}
}

func TestARequestIsFittedToTheModelOnce(t *testing.T) {
	for _, tc := range []struct {
		api, model      string
		tokens, refused int
	}{
		{"anthropic", "claude-opus-4-8", outputTokens, 0},
		{"anthropic", "claude-opus-4-1", 32_000, 1},
		{"openai", "gpt-5.5", outputTokens, 0},
		{"openai", "gpt-4o", 16_000, 3},
		{"openai", "o3", outputTokens, 1},
		{"openai-chat", "gpt-4o", 16_000, 2},
		{"openai-chat", "gpt-5.5", outputTokens, 0},
		{"openai-chat", "our-gpt-5.5", outputTokens, 1},
		{"openai-chat", "qwen3", outputTokens, 0},
	} {
		s := newSubject(t, tc.api, modeltest.Steps(modeltest.Reply{Text: "hi"}))
		s.Name = tc.model
		for i := range 2 {
			if reply := s.mustAsk(t, question()); reply.Requests != 1 || s.server.Requests()[i].MaxTokens != tc.tokens {
				t.Errorf("%s:%s was asked %+v", tc.api, tc.model, s.server.Requests()[i])
			}
		}
		if refused := s.server.Rejected(); len(refused) != tc.refused {
			t.Errorf("%s:%s refused %q", tc.api, tc.model, refused)
		}
	}
}

func TestGemini(t *testing.T) {
	full := modeltest.Reply{Status: 400, Text: "The input token count (1200293) exceeds the maximum number of tokens allowed (1048576)."}
	s := newSubject(t, "openai-chat", modeltest.Steps(modeltest.SQL("select 1"), full))
	s.Name = "gemini-3.5-flash"
	req := question()
	reply := s.mustAsk(t, req)
	req.Messages = append(req.Messages, model.Message{Reply: reply}, model.Message{Results: []model.Result{{ID: reply.Calls[0].ID}}})
	if reply = s.mustAsk(t, req); reply.Stop != record.OutOfContext || s.server.Rejected() != nil {
		t.Errorf("got %+v, and it refused %q", reply, s.server.Rejected())
	}
}
