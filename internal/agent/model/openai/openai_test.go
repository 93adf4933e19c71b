package openai

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"pgtrial/internal/agent/model"
	"pgtrial/internal/agent/model/modeltest"
	"pgtrial/internal/agent/model/retry"
)

func question() model.Request {
	return model.Request{System: "be brief", Messages: []model.Message{{Text: "hello"}}}
}

func TestReasoningIsCarriedBetweenTurns(t *testing.T) {
	server := modeltest.New(modeltest.Steps(modeltest.SQL("select 1"), modeltest.Reply{Text: "done"}))
	defer server.Close()
	p := NewResponses(&retry.Service{APIKey: modeltest.Key, BaseURL: server.URL + "/v1"}, 1000)
	req := question()
	reply, err := p.Complete(t.Context(), "gpt-5.5", req)
	if err != nil || reply.Thinking == "" {
		t.Fatalf("got %+v, %v", reply, err)
	}
	req.Messages = append(req.Messages, model.Message{Reply: reply}, model.Message{Results: []model.Result{{ID: reply.Calls[0].ID}}})
	if _, err := p.Complete(t.Context(), "gpt-5.5", req); err != nil {
		t.Fatal(err)
	}
	// The control: the server does miss it.
	reply.Native = reply.Native.([]json.RawMessage)[1:]
	if _, err := p.Complete(t.Context(), "gpt-5.5", req); err == nil || !strings.Contains(err.Error(), "without its reasoning") {
		t.Errorf("error = %v", err)
	}
}

func TestTheWaysThatServersStreamCalls(t *testing.T) {
	want := []string{`a {"x":1}`, `b {}`}
	for name, pieces := range map[string][]string{
		"interleaved": {`{"index":0,"id":"1","function":{"name":"a","arguments":"{\"x\""}}`,
			`{"index":1,"id":"2","function":{"name":"b"}}`, `{"index":0,"function":{"arguments":":1}"}}`},
		"one index": {`{"index":0,"id":"1","function":{"name":"a","arguments":"{\"x\":1}"}}`,
			`{"index":0,"id":"2","function":{"name":"b","arguments":""}}`},
		"no index, id": {`{"function":{"name":"a","arguments":"{\"x\""}}`, `{"function":{"arguments":":1}"}}`, `{"function":{"name":"b"}}`},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			for _, piece := range pieces {
				fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":{\"reasoning\":\"hm\",\"tool_calls\":[%s]}}]}\n\n", piece)
			}
			fmt.Fprint(w, "data: {\"choices\":[{\"delta\":{},\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n")
		}))
		reply, err := NewChat(&retry.Service{BaseURL: server.URL}, 1000).Complete(t.Context(), "local", question())
		if server.Close(); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		var got []string
		for _, call := range reply.Calls {
			got = append(got, call.Name+" "+string(call.Args))
		}
		if diff := cmp.Diff(want, got); diff != "" || reply.Stop != "" || reply.Calls[0].ID == reply.Calls[1].ID ||
			reply.Thinking == "" || !reply.Uncounted {
			t.Errorf("%s: got %+v\n%s", name, reply, diff)
		}
	}
}

func TestOurOwnRoomForAReplyDoesNotFillTheContext(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "max_tokens") {
			http.Error(w, `{"error": {"message": "This model's maximum context length is 8192 tokens."}}`, http.StatusBadRequest)
			return
		}
		fmt.Fprint(w, "data: {\"choices\":[{\"delta\":{\"content\":\"hi\"},\"finish_reason\":\"stop\"}]}\n\n")
	}))
	defer server.Close()
	if reply, err := NewChat(&retry.Service{BaseURL: server.URL}, 16_000).Complete(t.Context(), "local", question()); err != nil ||
		reply.Text != "hi" {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestOpenRoutersSignedReasoningGoesBackWhole(t *testing.T) {
	var sent []byte
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sent, _ = io.ReadAll(r.Body)
		for _, detail := range []string{`"text":"Let ","signature":""`, `"text":"me."`, `"signature":"signed"`} {
			fmt.Fprintf(w, `data: {"choices":[{"delta":{"reasoning_details":[{"type":"reasoning.text","index":0,%s}]}}]}`+"\n\n", detail)
		}
		fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"hi"},"finish_reason":"stop"}],`+
			`"usage":{"prompt_tokens":10,"completion_tokens":2,"total_tokens":112}}`)
	}))
	defer server.Close()
	p, req := NewChat(&retry.Service{BaseURL: server.URL}, 1000), question()
	for range 2 {
		reply, err := p.Complete(t.Context(), "m", req)
		if err != nil || reply.Usage.Output != 102 { // Gemini's thinking is only in the total
			t.Fatalf("got %+v, %v", reply, err)
		}
		req.Messages = append(req.Messages, model.Message{Reply: reply}, model.Message{Text: "go on"})
	}
	if want := `"reasoning_details":[{"index":0,"signature":"signed","text":"Let me.",` +
		`"type":"reasoning.text"}]`; !strings.Contains(string(sent), want) {
		t.Errorf("it sent %s", sent)
	}
}
