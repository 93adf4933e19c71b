package proxy

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"pgtrial/internal/agent/model/modeltest"
)

func FuzzRelay(f *testing.F) {
	for _, stream := range modeltest.Streams() {
		f.Add(stream, true)
	}
	f.Add([]byte(`{"usage": {"input_tokens": -5, "cache_read_input_tokens": 1}, "content": [{"text": `+
		`"a"}], "stop_reason": "end_turn"}`), false)
	f.Fuzz(func(t *testing.T, body []byte, streamed bool) {
		resp := &http.Response{Header: http.Header{}, Body: io.NopCloser(bytes.NewReader(body))}
		if streamed {
			resp.Header.Set("Content-Type", "text/event-stream")
		}
		passed, settled := httptest.NewRecorder(), 0
		relay(passed, resp, func() {}, func(counted *observedReply) {
			settled++
			if u := counted.result("m").Usage; min(u.Input, u.Output, u.CacheRead, u.CacheWrite) < 0 {
				t.Errorf("it would be paid for with %+v", u)
			}
		})
		if settled != 1 || !bytes.Equal(passed.Body.Bytes(), body) {
			t.Fatalf("it was counted %d times, and passed on as %q", settled, passed.Body)
		}
	})
}
