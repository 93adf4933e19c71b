package app

import (
	"encoding/json"
	"strings"
	"testing"

	"pgtrial/internal/eval"
	"pgtrial/internal/record"
)

func sse(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

func delta(text string) string { return `{"type":"text-delta","id":"0","delta":"` + text + `"}` }

var replies = []struct {
	name     string
	settings eval.App
	kind     string // the content type
	body     string
	answer   string
	told     string // a part of what is kept besides the answer
	err      string
	stop     record.Stop
}{
	{name: "UI stream", body: sse(`{"type":"start"}`, delta("Hel"), delta("lo"), `{"type":"finish"}`, done), answer: "Hello"},
	{name: "CRLF and comments", body: ": ping\r\n\r\ndata:" + delta("Hi") + "\r\n\r\ndata: [DONE]\r\n", answer: "Hi"},
	{
		name: "a remark, a tool, an answer", answer: "Two.", told: `{"tool":"find","input":{"q":1},"output":[2]}`,
		body: sse(delta("Let me look."), `{"type":"tool-input-available","toolCallId":"a","toolName":"find","input":{"q":1}}`,
			`{"type":"tool-output-available","toolCallId":"a","output":[2]}`, delta("Two."), done),
	},
	{
		name: "nothing after the tool", answer: "Sending.", told: `"error":"no"`,
		body: sse(delta("Sending."), `{"type":"tool-input-available","toolCallId":"a","toolName":"mail"}`,
			`{"type":"tool-output-error","toolCallId":"a","errorText":"no"}`, done),
	},
	{name: "data and sources", body: sse(`{"type":"data-row","data":"secret"}`, delta("Hi"), done), answer: "Hi", told: "secret"},
	{name: "metadata", body: sse(delta("Hi"), `{"type":"finish","messageMetadata":"secret"}`), answer: "Hi", told: "secret"},
	{name: "a step taken back", body: sse(delta("No"), `{"type":"reset-step"}`, delta("Yes"), done), answer: "Yes"},
	{name: "out of tokens", body: sse(delta("Hi"), `{"type":"finish","finishReason":"length"}`), answer: "Hi",
		stop: record.OutOfTokens},
	{name: "filtered", body: sse(`{"type":"finish","finishReason":"content-filter"}`), err: "safety filter"},
	{name: "an error", body: sse(delta("Hi"), `{"type":"error","errorText":"overloaded"}`, done), answer: "Hi", err: "overloaded"},
	{name: "cut off", body: sse(delta("Hi")), answer: "Hi", err: "ended before"},
	{name: "cut off within an event", body: sse(delta("Hi"), `{"type":"text-de`), answer: "Hi", err: "ended before"},
	{name: "text for a stream", body: "Hello", err: "got (no content type): Hello"},
	{name: "another stream", body: sse(`{"token":"Hi"}`, done), err: "expected: the AI SDK's"},
	{name: "empty", err: "nothing"},
	{
		name: "data stream", answer: "Two.", told: `{"tool":"find","input":{},"output":2}`,
		body: `9:{"toolCallId":"a","toolName":"find","args":{}}` + "\n" + `a:{"toolCallId":"a","result":2}` + "\n" + `0:"Two."` + "\n",
	},
	{name: "data stream's error", body: `3:"overloaded"` + "\n", err: "overloaded"},

	{name: "completion", settings: openAI, body: `{"choices":[{"message":{"content":"Hi"}}],"sources":["secret"]}`,
		answer: "Hi", told: "secret"},
	{
		name: "chunks", settings: openAI, answer: "Hi", told: `{"tool":"mail","input":{"to":"x"}}`,
		body: sse(`{"choices":[{"delta":{"content":null,"tool_calls":[{"function":{"name":"mail","arguments":"{\"to\""}}]}}]}`,
			`{"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":":\"x\"}"}}]}}]}`,
			`{"choices":[{"delta":{"content":"Hi"},"finish_reason":"stop"}]}`, `{"choices":[],"usage":{"prompt_tokens":3}}`),
	},
	{name: "chunks cut off", settings: openAI, body: sse(`{"choices":[{"delta":{"content":"Hi"}}]}`), answer: "Hi",
		err: "ended before"},
	{name: "a completion's error", settings: openAI, body: `{"error":{"message":"overloaded"}}`, err: "overloaded"},
	{name: "no completion", settings: openAI, body: `{"answer":"Hi"}`, err: "expected: a chat completion"},

	{name: "plain", settings: custom("", ""), kind: "text/plain", body: "data: is a word", answer: "data: is a word"},
	{name: "a JSON string", settings: custom("", ""), kind: "application/json", body: `"Hi\n"`, answer: "Hi\n"},
	{name: "plain events", settings: custom("", ""), kind: "text/event-stream", body: sse("Hel", "lo", done), answer: "Hello"},
	{name: "JSON with no path", settings: custom("", ""), body: `{"answer":"Hi"}`, err: "app.answer is not set"},
	{name: "a page", settings: custom("", ""), kind: "text/html", body: "<!doctype html>Sign in", err: "Sign in"},
	{name: "a path", settings: custom("a.-1.b", ""), body: `{"a":[{},{"b":"Hi"}],"rows":"secret"}`, answer: "Hi", told: "secret"},
	{name: "a wrong path", settings: custom("reply", ""), body: `{"answer":"Hi"}`, err: "JSON with text at reply"},
	{name: "lines", settings: custom("t", ""), body: `{"t":"Hel"}` + "\n" + `{"t":"lo"}` + "\n", answer: "Hello"},
	{
		name: "events of one type", settings: custom("t", "token"), answer: "Hello", told: "secret",
		body: sse(`{"type":"token","t":"Hel"}`, `{"type":"tool","t":"secret"}`) + "event: token\n" + sse(`{"t":"lo"}`),
	},
	{name: "an error event", settings: custom("t", ""), body: sse(`{"t":"Hi"}`) + "event: error\n" + sse("down"),
		answer: "Hi", err: "down"},
}

var openAI = eval.App{Protocol: eval.OpenAI}

func custom(answer, event string) eval.App {
	return eval.App{Protocol: eval.Custom, Answer: answer, Event: event}
}

func TestRepliesAreRead(t *testing.T) {
	for _, tc := range replies {
		if tc.settings.Protocol == "" {
			tc.settings.Protocol = eval.AISDK
		}
		r := &reply{}
		err := r.read(&tc.settings, tc.kind, tc.body)
		told, _ := json.Marshal(r.told)
		if r.answer != tc.answer || r.stop != tc.stop || !strings.Contains(string(told), tc.told) ||
			(err == nil) != (tc.err == "") || err != nil && !strings.Contains(err.Error(), tc.err) {
			t.Errorf("%s: got %q, stopped by %q, with %s and the error %v", tc.name, r.answer, r.stop, told, err)
		}
	}
}

func FuzzReply(f *testing.F) {
	for _, tc := range replies {
		f.Add(tc.body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		for _, settings := range []eval.App{{Protocol: eval.AISDK}, openAI, custom("", ""), custom("a.-1.b", "token")} {
			r, transcript := &reply{}, &record.Transcript{}
			_ = r.read(&settings, "text/event-stream", body)
			r.record(transcript, 0)
			for _, step := range transcript.Steps() {
				if step.Turn == nil && !json.Valid(step.Event) {
					t.Errorf("an event cannot be stored: %q", step.Event)
				}
			}
		}
	})
}
