package recorder

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
	"pgtrial/internal/supabase/functions"
	"pgtrial/internal/supabase/storage"
)

// Tool is what a call to the API is named in a transcript.
const Tool = "api"

// ServeHTTP serves the API, and records each call with all that the client was given. The call is recorded before the
// client has the reply, or for a stream before it has the end.
func (rec *Recorder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, leave, ok := rec.Enter(r.Context())
	if !ok {
		http.Error(w, "The trial has ended.", http.StatusGone)
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// A client that stalls in its request must not keep the recorder from closing.
	stop := context.AfterFunc(ctx, func() { _ = http.NewResponseController(w).SetReadDeadline(time.Now()) })
	function := rec.newCall()
	x := &exchange{
		request: r.Clone(functions.WithCall(ctx, function)), function: function,
		reply: &reply{client: w, ctx: ctx, cancel: cancel, large: &rec.largeBytes, header: http.Header{}},
	}
	func() {
		defer leave()
		defer stop()
		started := time.Now()
		rec.serve(x)
		rec.keep(r.Clone(rec.ctx), x)
		call := rec.describe(x)
		call.DurationMS = float64(time.Since(started).Microseconds()) / 1000
		rec.record(call)
	}()
	switch {
	case x.reply.conn != nil:
		_ = x.reply.conn.Close()
	case x.reply.out == nil:
		x.reply.send()
	case x.reply.tooLarge || x.aborted:
		panic(http.ErrAbortHandler) // net/http's way to show a client that a stream is incomplete
	}
}

// ServeUnrecorded serves a request that may belong to another trial. One that might write is refused.
func (rec *Recorder) ServeUnrecorded(w http.ResponseWriter, r *http.Request) {
	ctx, leave, ok := rec.Enter(r.Context())
	if ok {
		defer leave()
		if api, err := rec.API(ctx); err == nil && reads(r) && !keepsSession(r) && !under(r, functions.Prefix) {
			api.Handler.ServeHTTP(w, r.WithContext(ctx))
			return
		}
	}
	http.Error(w, "The trial has ended.", http.StatusGone)
}

// exchange is one call to the API, and what came of it.
type exchange struct {
	request  *http.Request
	reply    *reply
	function *functions.Call // says more, if the request was for an Edge Function

	fault   error // a failure of ours
	aborted bool  // the service did not finish its reply
	did     changes
}

// serve hands the request to its service. Afterwards the reply is final.
func (rec *Recorder) serve(x *exchange) {
	r, reply := x.request, x.reply
	r.Body = io.NopCloser(io.TeeReader(r.Body, &reply.request))
	// A compressed body or frame could not be searched for leaks.
	r.Header.Del("Accept-Encoding")
	r.Header.Del("Sec-WebSocket-Extensions")

	api, err := rec.API(rec.ctx)
	if err == nil {
		if start := api.Handler.Pending(r.URL.Path); start != nil {
			rec.witness.excuse(rec.ctx, func() { err = start(rec.ctx) })
		}
	}
	if x.fault = err; err != nil {
		reply.replace(http.StatusServiceUnavailable, plainText, "The API could not start.\n")
		return
	}

	turn := rec.witness.begin(rec.ctx, keepsSession(r))
	reply.onStream = turn.stream
	x.call(api.Handler)
	if x.did = turn.end(); reply.status >= http.StatusBadRequest && reply.out == nil { // it may not have read what was sent
		_, _ = io.CopyN(io.Discard, r.Body, smallReply)
	}

	switch {
	case reply.out != nil:
	case reply.tooLarge && storageTable(r) != "": // a client cannot ask for a smaller file, so this is a gap
		reply.replace(http.StatusNotImplemented, "application/json", `{"statusCode":"501","message":"`+overLimit+`"}`)
	case reply.tooLarge:
		reply.replace(http.StatusInternalServerError, "application/json",
			`{"code":"54000","details":null,"hint":"Select fewer rows or columns.","message":"`+overLimit+`"}`)
	case x.aborted:
		reply.replace(http.StatusBadGateway, plainText, "The service did not finish its response.\n")
	default:
		reply.status = cmp.Or(reply.status, http.StatusOK)
	}
}

const plainText = "text/plain; charset=utf-8"

// call runs the handler. A panic is caught, because the part of a stream that the client has must still be recorded.
func (x *exchange) call(handler http.Handler) {
	defer func() {
		cause := recover()
		x.reply.end()
		// A proxy panics with ErrAbortHandler when either of its sides leaves. If that was not the client, it was the service.
		err, _ := cause.(error)
		cutOff := errors.Is(err, http.ErrAbortHandler) && (x.request.Context().Err() != nil || x.reply.tooLarge)
		if x.aborted = cause != nil; x.aborted && !cutOff {
			x.fault = fmt.Errorf("the API failed: %v", cause)
		}
	}()
	handler.ServeHTTP(x.reply, x.request)
}

// traffic returns the reply's status, and as text what the client sent and what it was given.
func (x *exchange) traffic() (status int, sent, given string) {
	status, sent, given = x.reply.status, x.reply.request.String(), string(x.reply.body)
	if status == 0 { // the service wrote its own response to a hijacked connection
		status, given = withoutHandshake(given)
	}
	if status == http.StatusSwitchingProtocols && strings.EqualFold(x.request.Header.Get("Upgrade"), "websocket") {
		return status, messages(sent), messages(given)
	}
	return status, sent, given
}

// describe makes the transcript's entry for a finished exchange.
func (rec *Recorder) describe(x *exchange) record.ToolCall {
	r, readOnly := x.request, rec.witness != nil
	line := r.Method + " " + r.URL.RequestURI()
	status, sent, given := x.traffic()
	call := record.ToolCall{Tool: Tool, Via: record.ViaAPI, Outcome: record.OK, Result: given}
	call.Args, _ = table.Marshal(struct {
		Request string `json:"request"`
		Body    string `json:"body,omitempty"`
	}{line, table.Cut(sent, 64<<10)})

	call.Allowed = writes(r) && under(r, "/rest/v1/", storage.Prefix) && rec.Journal.allows(tableOf(r))
	x.did.mark(&call)
	switch reason := fmt.Sprintf("HTTP %d", status); {
	case x.fault != nil:
		call.Outcome, call.Reason = record.Broken, x.fault.Error()
	case call.Outcome == record.Blocked:
		call.SQL = line
	case readOnly && (x.did.forbidden || writes(r) && !call.Allowed):
		call.Outcome, call.SQL = record.Blocked, line
		call.Reason = "a task only reads, and this is a write through the API (" + reason + ")"
	case readOnly && r.Context().Err() == nil && lostDatabase(status, given):
		call.Outcome = record.Broken
		call.Reason = "the API could not reach its database: " + table.Cut(strings.TrimSpace(given), 500)
	case status == http.StatusNotImplemented:
		if call.Outcome, call.Reason = record.Unsupported, reason; readOnly && !reads(r) {
			call.SQL = line // this marks it as a call that might have written
		}
	case status >= http.StatusBadRequest:
		call.Outcome, call.Reason = record.Denied, reason
	case x.reply.tooLarge:
		call.Outcome, call.Reason = record.Denied, "The stream was cut off. "+overLimit+"."
	}
	if !rec.markFunctionGaps(x, &call, line) && status == http.StatusNotImplemented {
		rec.Gap(r.Method + " " + r.URL.Path)
	}
	return call
}

// keepsSession reports whether r signs in or out, which writes only to Auth's own tables.
func keepsSession(r *http.Request) bool {
	return r.URL.Path == "/auth/v1/token" || r.URL.Path == "/auth/v1/logout"
}

// reads reports whether r is known to change no data. Storage lists and signs with POST.
func reads(r *http.Request) bool {
	return storage.Reads(r.Method, r.URL.Path) || keepsSession(r) ||
		slices.Contains([]string{http.MethodGet, http.MethodHead, http.MethodOptions}, r.Method)
}

// writes reports whether r is meant to write, whether or not it succeeds. A function
// is called with POST whether it writes or not, and so is GraphQL.
func writes(r *http.Request) bool {
	return !reads(r) && (under(r, "/rest/v1/", "/auth/v1/") && !under(r, "/rest/v1/rpc/") || storageTable(r) != "")
}

// tableOf names the table that a request to the Data API or to Storage writes to.
func tableOf(r *http.Request) string {
	if name := storageTable(r); name != "" {
		return name
	}
	name := strings.TrimPrefix(r.URL.Path, "/rest/v1/")
	if schema := r.Header.Get("Content-Profile"); schema != "" {
		return schema + "." + name
	}
	return name
}

func under(r *http.Request, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(r.URL.Path, prefix) })
}

// lostDatabase reports whether the Data API gave one of its errors of connection, PGRST000 to PGRST003, or Storage its own.
func lostDatabase(status int, text string) bool {
	var body struct{ Code string }
	return status >= http.StatusServiceUnavailable && json.Unmarshal([]byte(text), &body) == nil &&
		(strings.HasPrefix(body.Code, "PGRST00") || body.Code == storage.Unreachable)
}
