package modeltest

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
)

// Streams returns a whole reply with thinking, text and a call, as each API sends it:
// Messages, Responses and Chat Completions. They are seeds for fuzzing.
func Streams() (streams [3][]byte) {
	reply := SQL("select 1")
	reply.Text = "Let me look."
	for i, d := range []dialect{{stream: stream}, {stream: streamResponses}, {stream: streamChat}} {
		recorder := httptest.NewRecorder()
		d.stream(recorder, Request{Model: "m", Thinks: true, Summary: true}, reply)
		streams[i] = recorder.Body.Bytes()
	}
	return streams
}

// Endless is a reply that never ends: Start, and then Repeat for as long as the client reads.
type Endless struct {
	Status        int
	Start, Repeat string
}

func (e Endless) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.WriteHeader(max(e.Status, http.StatusOK))
	more := strings.Repeat(e.Repeat, 1+(32<<10)/len(e.Repeat))
	for _, err := io.WriteString(w, e.Start); err == nil; {
		_, err = io.WriteString(w, more)
	}
}

// EndlessReplies returns, by name, the ways in which the API at that path can go on for ever.
func EndlessReplies(path string) map[string]Endless {
	long := strings.Repeat("one ", 2000)
	event := func(format string, args ...any) string { return "data: " + fmt.Sprintf(format, args...) + "\n\n" }
	replies := map[string]Endless{
		"one line":      {Start: `data: {"text":"`, Repeat: long},
		"comments":      {Repeat: ": " + long + "\n"},
		"an error body": {Status: http.StatusBadRequest, Start: `{"error":{"message":"`, Repeat: long},
	}
	switch {
	case strings.HasSuffix(path, "/messages"):
		start := event(`{"type":"message_start","message":{}}`) +
			event(`{"type":"content_block_start","index":0,"content_block":{"type":"text"}}`)
		for name, key := range map[string]string{"text": "text", "thinking": "thinking", "arguments": "partial_json"} {
			replies[name] = Endless{Start: start, Repeat: event(`{"type":"content_block_delta","index":0,"delta":{%q:%q}}`, key, long)}
		}
		replies["single words"] = Endless{Start: start, Repeat: event(`{"type":"content_block_delta","index":0,"delta":{"text":"one "}}`)}
	case strings.HasSuffix(path, "/responses"):
		replies["text"] = Endless{Repeat: event(`{"type":"response.output_text.delta","delta":%q}`, long)}
		replies["thinking"] = Endless{
			Repeat: event(`{"type":"response.output_item.done","item":{"type":"reasoning","summary":[{"text":%q}]}}`, long),
		}
		replies["calls"] = Endless{Repeat: event(`{"type":"response.output_item.done","item":{"type":"function_call","name":"t"}}`)}
	case strings.HasSuffix(path, "/api/chat"):
		replies["text"] = Endless{Repeat: fmt.Sprintf(`{"message":{"content":%q}}`+"\n", long)}
		replies["thinking"] = Endless{Repeat: fmt.Sprintf(`{"message":{"thinking":%q}}`+"\n", long)}
		replies["calls"] = Endless{Repeat: `{"message":{"tool_calls":[{"function":{"name":"t"}}]}}` + "\n"}
	default:
		for name, delta := range map[string]string{
			"text": `{"content":%q}`, "thinking": `{"reasoning":%q}`, "arguments": `{"tool_calls":[{"index":0,"function":{"arguments":%q}}]}`,
		} {
			replies[name] = Endless{Repeat: event(`{"choices":[{"delta":`+delta+`}]}`, long)}
		}
		replies["calls"] = Endless{Repeat: event(`{"choices":[{"delta":{"tool_calls":[{"function":{"name":"t"}}]}}]}`)}
	}
	return replies
}
