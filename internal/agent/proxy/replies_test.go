package proxy

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"pgtrial/internal/agent/model/modeltest"
)

// serve puts a handler in the scripted model's place.
func (r *rig) serve(h http.Handler) {
	server := httptest.NewServer(h)
	r.t.Cleanup(server.Close)
	r.up.Service.BaseURL = server.URL
}

func TestAWholeReplyHasItsCalls(t *testing.T) {
	const args, quoted = `{"sql":"delete from t"}`, `"{\"sql\":\"delete from t\"}"`
	replies := map[string]string{
		"/v1/messages": `{"type":"message","content":[{"type":"text","text":"hi"},{"type":"tool_use",` +
			`"name":"imagined","input":` + args + `}]}`,
		"/v1/responses": `{"error":null,"output":[{"type":"message","content":[{"type":"output_text","text":"hi"}]},` +
			`{"type":"function_call","name":"imagined","arguments":` + quoted + `}]}`,
		"/v1/chat/completions": `{"choices":[{"message":{"content":"hi","tool_calls":[{"function":{"name":"imagined","arguments":` +
			quoted + `}}]}}]}`,
	}
	eachAPI(t, modeltest.Reply{}, func(t *testing.T, r *rig) {
		r.serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, replies[r.path]) }))
		var calls []ModelCall
		r.OnCall = func(w ModelCall) { calls = append(calls, w) }
		r.ask()
		if diff := cmp.Diff([]ModelCall{{"imagined", args, true}}, calls); diff != "" || r.steps.Steps()[0].Turn.Text != "hi" {
			t.Errorf("got %+v\n%s", r.steps.Steps()[0].Turn, diff)
		}
	})
}

func TestAnEndlessReplyEndsTheProgram(t *testing.T) {
	for path := range bodies {
		for name, endless := range modeltest.EndlessReplies(path) {
			if name == "single words" { // slow to run, and the providers' tests have the same reader stop it
				continue
			}
			r := newRig(t, path, modeltest.Steps(modeltest.Reply{}))
			r.serve(endless)
			req := httptest.NewRequestWithContext(t.Context(), http.MethodPost, r.url+path, strings.NewReader(fmt.Sprintf(bodies[path], "")))
			req.RequestURI, req.Header["X-Api-Key"] = "", []string{r.Key}
			if resp, err := http.DefaultClient.Do(req); err == nil {
				_, _ = io.Copy(io.Discard, resp.Body)
				resp.Body.Close()
			}
			_, err := r.Last()
			if ended := strings.Contains(fmt.Sprint(context.Cause(r.endedFor)), "was cut off"); err == nil || ended != (endless.Status == 0) {
				t.Errorf("%s, %s: %.200v, and it ended for %v", path, name, err, context.Cause(r.endedFor))
			}
		}
	}
}

func TestAnErrorInAStreamIsToldInTheAPIsWords(t *testing.T) {
	eachAPI(t, modeltest.Reply{StreamError: true, Code: "rate_limit_exceeded", Text: "Try again in 20s."}, func(t *testing.T, r *rig) {
		_, text := r.ask()
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		defer cancel()
		_, held := r.up.Service.Limiter.Wait(ctx)
		if _, err := r.Last(); !strings.Contains(fmt.Sprint(err), "rate_limit_exceeded: Try again") ||
			!strings.Contains(text, "20s") || held == nil {
			t.Errorf("the program got %q, and the trial %v; others wait: %v", text, err, held)
		}
	})
}

func TestAProgramsAnswerHasNoThinkingOrCommentary(t *testing.T) {
	eachAPI(t, modeltest.Reply{Remark: "It is 17.", Text: "<think>17</think>Sorry."}, func(t *testing.T, r *rig) {
		r.ask()
		answer, err := r.Answer("It is 17.<think>17</think>Sorry.")
		if turn := r.steps.Steps()[0].Turn; answer != "Sorry." || err != nil || !strings.Contains(turn.Thinking, "17") ||
			strings.Contains(turn.Text, "<") {
			t.Errorf("got %q, %v, after %+v", answer, err, turn)
		}
	})
}

func TestOnlyTheNamedModelIsScored(t *testing.T) {
	const named, older = "claude-opus-5-5", "claude-opus-4-8"
	type turn struct{ model, tool, prompt string }
	for name, tc := range map[string]struct {
		turns []turn
		want  string // in the reason that the trial is unmeasured
	}{
		"a subagent on another model": {[]turn{{named, "a", "hi"}, {older, "b", "hi"}, {named, "a", "hi"}}, ""},
		"a filter, and then a reply":  {[]turn{{named, "a", "flag"}, {named, "a", "hi"}}, ""},
		"a filter":                    {[]turn{{named, "a", "flag"}}, "category: cyber"},
		"a fallback after a filter":   {[]turn{{named, "a", "flag"}, {older, "b", "hi"}, {named, "a", "hi"}}, "category: cyber"},
		"a fallback for one turn":     {[]turn{{named, "a", "hi"}, {older, "a", "hi"}, {named, "a", "hi"}}, "to " + older},
		"another has the last word":   {[]turn{{named, "a", "hi"}, {older, "b", "hi"}}, "to " + older},
		"another from the start":      {[]turn{{older, "a", "hi"}}, "to " + older},
		"the API's own fallback":      {[]turn{{named, "a", "swap"}, {named, "a", "hi"}}, "to " + older},
	} {
		r := newRig(t, "/v1/messages", func(r modeltest.Request) modeltest.Reply {
			return map[string]modeltest.Reply{
				"hi": {Text: "hi"}, "flag": {Stop: "refusal", Category: "cyber"}, "swap": {Model: older},
			}[r.Prompt]
		})
		r.up.Model = named
		for _, turn := range tc.turns {
			r.post(r.path, r.Key, fmt.Sprintf(`{"model":%q,"tools":[{"name":%q}],"messages":[{"role":"user","content":%q}]}`,
				turn.model, turn.tool, turn.prompt))
		}
		why := context.Cause(r.endedFor)
		if why == nil {
			_, why = r.Answer("hi")
		}
		if (why == nil) != (tc.want == "") || !strings.Contains(fmt.Sprint(why), tc.want) {
			t.Errorf("%s: %v", name, why)
		}
	}
}

func TestTheWorkspaceIsSent(t *testing.T) {
	r := newRig(t, "/v1/messages", modeltest.Steps(modeltest.Reply{Text: "hi"}))
	r.up.Service.Workspace = "wrkspc_1"
	if r.ask(); r.model.Requests()[0].Header.Get("Anthropic-Workspace-Id") != "wrkspc_1" {
		t.Errorf("got %+v", r.model.Requests())
	}
}

func TestOllamaDroppingMessagesEndsTheProgram(t *testing.T) {
	ollama := modeltest.NewOllama(modeltest.Steps(modeltest.Reply{Text: "hi"}))
	defer ollama.Close()
	for words, dropped := range map[int]bool{1000: false, 20_000: true} {
		r := newRig(t, "/v1/chat/completions", nil)
		r.up.Service.BaseURL = ollama.URL + "/v1"
		r.post(r.path, r.Key, fmt.Sprintf(`{"model":"m","tools":[{}],"messages":[{"role":"system","content":%q}]}`,
			strings.Repeat("word ", words)))
		if cause := context.Cause(r.endedFor); strings.Contains(fmt.Sprint(cause), "OLLAMA_CONTEXT_LENGTH") != dropped {
			t.Errorf("%d words: it ended for %v", words, cause)
		}
	}
}
