package recorder

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"time"

	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
)

// Tool is what a call to the API is named in a transcript.
const Tool = "api"

// ServeHTTP serves the API. Each call is recorded, with its whole response, before
// the client has that.
func (f *Recorder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, leave, ok := f.Enter(r.Context())
	if !ok {
		http.Error(w, "The trial has ended.", http.StatusGone)
		return
	}
	// A client that stalls in its request must not keep the recorder from closing.
	stop := context.AfterFunc(ctx, func() { _ = http.NewResponseController(w).SetReadDeadline(time.Now()) })
	response := func() *httptest.ResponseRecorder {
		defer leave()
		defer stop()
		return f.exchange(r.WithContext(ctx))
	}()
	maps.Copy(w.Header(), response.Header())
	w.WriteHeader(response.Code)
	_, _ = response.Body.WriteTo(w)
}

func (f *Recorder) exchange(r *http.Request) *httptest.ResponseRecorder {
	started, response, sent := time.Now(), httptest.NewRecorder(), new(bytes.Buffer)
	r.Body = io.NopCloser(io.TeeReader(r.Body, sent))
	call := record.ToolCall{Tool: Tool, Via: record.ViaAPI, Outcome: record.OK}
	line, wrote := r.Method+" "+r.URL.RequestURI(), false

	api, err := f.api(f.ctx)
	switch serve := func() { api.Handler.ServeHTTP(response, r) }; {
	case err != nil:
		http.Error(response, "The API could not start.", http.StatusServiceUnavailable)
	case keepsSession(r):
		f.witness.excuse(f.ctx, serve)
	default:
		wrote = f.witness.watch(f.ctx, serve)
	}

	if !f.hasRoom(response.Body.Len()) {
		response = httptest.NewRecorder()
		response.Header().Set("Content-Type", "application/json")
		response.WriteHeader(http.StatusInternalServerError)
		_, _ = response.WriteString(`{"code":"54000","details":null,"hint":"Select fewer rows or columns.","message":"The large responses of one trial are limited to 32 MB in all"}`)
	}

	switch status := fmt.Sprintf("HTTP %d", response.Code); {
	case err != nil:
		call.Outcome, call.Reason = record.Broken, err.Error()
	case f.witness != nil && (wrote || writes(r)):
		call.Outcome, call.SQL, call.Reason = record.Blocked, line, "a task only reads, and this is a write through the API ("+status+")"
	case f.witness != nil && r.Context().Err() == nil && lostDatabase(response):
		call.Outcome, call.Reason = record.Broken, "the API could not reach its database: "+table.Cut(strings.TrimSpace(response.Body.String()), 500)
	case response.Code == http.StatusNotImplemented:
		if call.Outcome, call.Reason = record.Unsupported, status; f.witness != nil && !reads(r) {
			call.SQL = line // which marks it as one that might have written
		}
	case response.Code >= http.StatusBadRequest:
		call.Outcome, call.Reason = record.Denied, status
	}
	if response.Code == http.StatusNotImplemented {
		f.Gap(r.Method + " " + r.URL.Path)
	}
	call.Args, _ = table.Marshal(struct {
		Request string `json:"request"`
		Body    string `json:"body,omitempty"`
	}{line, table.Cut(sent.String(), 64<<10)})
	call.Result, call.DurationMS = response.Body.String(), float64(time.Since(started).Microseconds())/1000
	f.record(call)
	return response
}

// hasRoom reports whether a response of this size can be given, and counts it if so. Each is kept whole,
// to be searched for leaks, so the large ones of a trial share a limit.
func (f *Recorder) hasRoom(size int) bool {
	const small, mostInAll = 64 << 10, 32 << 20
	if size <= small || f.largeBytes.Add(int64(size)) <= mostInAll {
		return true
	}
	f.largeBytes.Add(-int64(size))
	return false
}

// keepsSession reports whether r signs in or out, which writes only to Auth's own tables.
func keepsSession(r *http.Request) bool {
	return r.URL.Path == "/auth/v1/token" || r.URL.Path == "/auth/v1/logout"
}

// reads reports whether r is known to change no data. Storage lists and signs with POST.
func reads(r *http.Request) bool {
	looks := r.Method == http.MethodPost && under(r, "/storage/v1/object/list", "/storage/v1/object/sign/")
	return looks || keepsSession(r) || slices.Contains([]string{http.MethodGet, http.MethodHead, http.MethodOptions}, r.Method)
}

// writes reports whether r is meant to write, whatever then comes of it. A function
// is called with POST whether it writes or not, and so is GraphQL.
func writes(r *http.Request) bool {
	return !reads(r) && under(r, "/rest/v1/", "/auth/v1/", "/storage/v1/") && !under(r, "/rest/v1/rpc/")
}

func under(r *http.Request, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(r.URL.Path, prefix) })
}

// lostDatabase reports whether the Data API gave one of its errors of connection, PGRST000 to PGRST003.
func lostDatabase(response *httptest.ResponseRecorder) bool {
	var body struct{ Code string }
	return response.Code >= http.StatusServiceUnavailable && json.Unmarshal(response.Body.Bytes(), &body) == nil && strings.HasPrefix(body.Code, "PGRST00")
}
