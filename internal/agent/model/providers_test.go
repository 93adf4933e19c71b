package model_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgtrial/internal/agent/model"
	"pgtrial/internal/agent/model/anthropic"
	"pgtrial/internal/agent/model/modeltest"
	"pgtrial/internal/agent/model/openai"
	"pgtrial/internal/agent/model/retry"
	"pgtrial/internal/record"
)

// A subject is a provider, and the scripted server that it talks to.
type subject struct {
	*model.Model
	service *retry.Service
	server  *modeltest.Server
	api     string
	cutOff  string // the API's word for running out of tokens
}

const outputTokens = 64_000

var providers = map[string]func(*retry.Service, int) model.Provider{
	"anthropic":   func(s *retry.Service, most int) model.Provider { return anthropic.New(s, most) },
	"openai":      openai.NewResponses,
	"openai-chat": openai.NewChat,
}

func newSubject(t *testing.T, api string, script func(modeltest.Request) modeltest.Reply) subject {
	t.Helper()
	s := subject{Model: &model.Model{Name: "m"}, server: modeltest.New(script), api: api}
	s.cutOff = map[string]string{"anthropic": "max_tokens", "openai": "max_output_tokens", "openai-chat": "length"}[api]
	t.Cleanup(s.server.Close)
	s.service = &retry.Service{
		Name: "the API", APIKey: modeltest.Key, BaseURL: s.server.URL + "/v1", Retries: 2, FirstWait: time.Millisecond,
	}
	if api == "anthropic" {
		s.service.BaseURL = s.server.URL
	}
	s.Provider = providers[api](s.service, outputTokens)
	return s
}

// each runs test on every provider.
func each(t *testing.T, script func() func(modeltest.Request) modeltest.Reply, test func(*testing.T, subject)) {
	t.Helper()
	for api := range providers {
		t.Run(api, func(t *testing.T) {
			t.Parallel()
			test(t, newSubject(t, api, script()))
		})
	}
}

func steps(replies ...modeltest.Reply) func() func(modeltest.Request) modeltest.Reply {
	return func() func(modeltest.Request) modeltest.Reply { return modeltest.Steps(replies...) }
}

// failing gives bad that many times, and then a whole reply.
func failing(times int32, bad modeltest.Reply) func() func(modeltest.Request) modeltest.Reply {
	return func() func(modeltest.Request) modeltest.Reply {
		var n atomic.Int32
		return func(modeltest.Request) modeltest.Reply {
			if n.Add(1) <= times {
				return bad
			}
			return modeltest.Reply{Text: "whole"}
		}
	}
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

func TestAChatWithToolCalls(t *testing.T) {
	two := modeltest.SQL("select '<é>'")
	two.Calls = append(two.Calls, modeltest.Call{Name: "list_tables"})
	each(t, steps(two, modeltest.Reply{Text: "first answer"}, modeltest.Reply{Text: "second answer"}), func(t *testing.T, s subject) {
		s.Effort = "high"
		req := question()
		ask := func() *model.Reply {
			reply, err := s.Ask(t.Context(), req)
			if err != nil {
				t.Fatal(err)
			}
			req.Messages = append(req.Messages, model.Message{Reply: reply})
			return reply
		}
		reply := ask()
		usage := record.Usage{
			Input: modeltest.InputTokens, Output: modeltest.OutputTokens, CacheRead: modeltest.CacheReadTokens,
			CacheWrite: modeltest.CacheWriteTokens,
		}
		if reply.Stop != "" || reply.Usage != usage || len(reply.Calls) != 2 ||
			!strings.Contains(string(reply.Calls[0].Args), "é") || string(reply.Calls[1].Args) != "{}" {
			t.Fatalf("got %+v", reply)
		}
		if _, err := s.Ask(t.Context(), req); !strings.Contains(fmt.Sprint(err), "400") {
			t.Errorf("the server took calls that had no results: %v", err)
		}
		req.Messages = append(req.Messages, model.Message{
			Results: []model.Result{{ID: reply.Calls[0].ID, Text: "rows"}, {ID: reply.Calls[1].ID, Text: "no", IsError: true}},
		})
		if reply = ask(); reply.Stop != record.Answered || reply.Text != "first answer" {
			t.Fatalf("got %+v", reply)
		}
		req.Messages = append(req.Messages, model.Message{Text: "and then?"})
		if reply = ask(); reply.Text != "second answer" {
			t.Fatalf("got %+v", reply)
		}
		last := s.server.Requests()[2]
		if last.System != "be brief" || last.Effort != "high" || strings.Join(last.Prompts, "|") != "hello|and then?" ||
			len(last.Results) != 2 || len(last.Tools) != 1 {
			t.Errorf("the last request was %+v", last)
		}
	})
}

func TestAJudgeIsAskedForItsSchema(t *testing.T) {
	each(t, steps(modeltest.Reply{Text: "{}"}), func(t *testing.T, s subject) {
		req := model.Request{
			System: "grade", Messages: []model.Message{{Text: "this"}}, Schema: map[string]any{
				"type": "object", "additionalProperties": false,
			},
		}
		if _, err := s.Ask(t.Context(), req); err != nil || !s.server.Requests()[0].Judge {
			t.Errorf("got %v, after %+v", err, s.server.Requests())
		}
	})
}

func TestRunningOutIsTheAgentsResult(t *testing.T) {
	var stop sync.Map
	each(t, func() func(modeltest.Request) modeltest.Reply {
		return func(r modeltest.Request) modeltest.Reply {
			if word, ok := stop.Load(r.Prompt); ok {
				return modeltest.Reply{Text: "half", Stop: word.(string)}
			}
			return modeltest.Reply{Status: 400, Text: r.Prompt}
		}
	}, func(t *testing.T, s subject) {
		stop.Store(s.cutOff, s.cutOff)
		for prompt, want := range map[string]record.Stop{
			s.cutOff: record.OutOfTokens, "prompt is too long": record.OutOfContext,
			"This model's maximum context length is 8": record.OutOfContext,
		} {
			req := question()
			req.Messages[0].Text = prompt
			if reply, err := s.Ask(t.Context(), req); err != nil || reply.Stop != want {
				t.Errorf("%s: got %+v, %v", prompt, reply, err)
			}
		}
	})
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
		{"always overloaded", modeltest.Reply{Status: 529, Text: "Overloaded"}, 99, 5,
			"failed 5 times: HTTP 529 overloaded_error: Overloaded"},
		{"always broken", modeltest.Reply{Status: 500}, 99, 3, "failed 3 times: HTTP 500"},
		{"a bad request", modeltest.Reply{Status: 400, Text: "no, " + modeltest.Key}, 99, 1,
			"HTTP 400 invalid_request_error: no, [redacted]"},
		{"a redirect", modeltest.Reply{Status: 307, Header: map[string]string{"Location": "/v1/messages"}}, 99, 1, "HTTP 307"},
		{"told not to", modeltest.Reply{Status: 500, Header: map[string]string{"X-Should-Retry": "false"}}, 99, 1, "HTTP 500"},
		{"a stop reason of the future", modeltest.Reply{Text: "x", Stop: "bored"}, 99, 1, `reason "bored"`},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			each(t, failing(tc.times, tc.bad), func(t *testing.T, s subject) {
				if tc.bad.Hang {
					s.service.Silence = 2 * time.Second
				}
				reply, err := s.Ask(t.Context(), question())
				if tc.wantErr == "" && (err != nil || reply.Text != "whole" || reply.Requests != tc.requests) {
					t.Errorf("got %+v, %v", reply, err)
				}
				if tc.wantErr != "" && (err == nil || !strings.Contains(err.Error(), tc.wantErr)) {
					t.Errorf("error = %v, want %q", err, tc.wantErr)
				}
				if got := len(s.server.Requests()); got != tc.requests {
					t.Errorf("%d requests, want %d", got, tc.requests)
				}
			})
		})
	}
}

func TestOneRateLimitHoldsBackEveryTrial(t *testing.T) {
	each(t, failing(1, modeltest.Reply{Status: 429, Header: map[string]string{"Retry-After": "1e9"}}), func(t *testing.T, s subject) {
		s.service.Retries = 0
		if _, err := s.Ask(t.Context(), question()); !strings.Contains(fmt.Sprint(err), "429") {
			t.Fatalf("the first request was not refused: %v", err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		// Waiting on the API is not the agent's slowness.
		if _, err := s.Ask(ctx, question()); err == nil || !strings.Contains(err.Error(), "rate limit") || len(s.server.Requests()) != 1 {
			t.Errorf("error = %v, after %d requests", err, len(s.server.Requests()))
		}
	})
}

func TestOnlyAModelThatIsWritingIsSlow(t *testing.T) {
	for _, text := range []string{"", "half"} {
		each(t, steps(modeltest.Reply{Text: text, Hang: true}), func(t *testing.T, s subject) {
			// These do no thinking, so nothing at all comes before the text.
			if s.Name = "gpt-4.1"; s.cutOff == "max_tokens" {
				s.Name = "claude-haiku-4-5"
			}
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
			defer cancel()
			reply, err := s.Ask(ctx, question())
			if err == nil || errors.Is(err, model.ErrSlow) != (text != "") {
				t.Errorf("after %q: error = %v", text, err)
			}
			if s.api == "openai-chat" && text != "" && (reply == nil || reply.Text != text || reply.CostUSD != nil) {
				t.Errorf("of %q it kept %+v", text, reply)
			}
		})
	}
}
