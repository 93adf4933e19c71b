package gateway

import (
	"bufio"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"pgtrial/internal/supabase/token"
)

// The log keeps this many requests, and this much of each body.
const (
	keptEntries = 5000
	keptBytes   = 4 << 10
)

// Entry is a request and its response. It holds no header, and a query or a body only if the service has LogBodies,
// so keys, tokens and passwords stay out of it. A stream gets its entry when it ends.
type Entry struct {
	Number int       `json:"number"` // from 1; a gap at the start is entries that were dropped
	Time   time.Time `json:"time"`
	Method string    `json:"method"`
	Path   string    `json:"path"`
	Query  string    `json:"query,omitempty"`
	// Role and User are what a correctly signed token claimed, or empty.
	Role       string  `json:"role,omitempty"`
	User       string  `json:"user,omitempty"`
	Status     int     `json:"status"`
	DurationMS float64 `json:"duration_ms"`
	// Cause is why a service failed, where its response does not say.
	Cause string `json:"cause,omitempty"`
	// The start of each body.
	Request   string `json:"request,omitempty"`
	Response  string `json:"response,omitempty"`
	Truncated bool   `json:"truncated,omitempty"`
}

// Log holds the latest requests. The zero value is ready, and safe for concurrent use.
type Log struct {
	Watch func(Entry) // optional; it is never called twice at once

	mu      sync.Mutex
	entries []Entry
	count   int
}

// Entries returns the requests that have been answered, oldest first.
func (l *Log) Entries() []Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.entries)
}

// record wraps an exchange. Its entry is added when finish is called.
func (l *Log) record(w http.ResponseWriter, r *http.Request, keys *token.Keys, bodies bool) (_ http.ResponseWriter, finish func()) {
	e := Entry{Time: time.Now(), Method: r.Method, Path: r.URL.Path}
	if bearer, ok := token.Bearer(r.Header.Get("Authorization")); ok {
		var claims struct{ Role, Sub string }
		if payload, err := keys.Verify(bearer); err == nil && json.Unmarshal(payload, &claims) == nil {
			e.Role, e.User = claims.Role, claims.Sub
		}
	}
	recorded, sent := &logged{ResponseWriter: w, status: http.StatusOK}, &excerpt{}
	if bodies {
		e.Query = r.URL.RawQuery
		r.Body = struct {
			io.Reader
			io.Closer
		}{io.TeeReader(r.Body, sent), r.Body}
	}
	return recorded, func() {
		e.Status, e.Cause, e.DurationMS = recorded.status, recorded.cause, float64(time.Since(e.Time).Microseconds())/1000
		if bodies {
			e.Request, e.Response, e.Truncated = string(sent.text), string(recorded.body.text), sent.cut || recorded.body.cut
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		l.count++
		e.Number = l.count
		l.entries = append(l.entries[max(0, len(l.entries)+1-keptEntries):], e)
		if l.Watch != nil {
			l.Watch(e)
		}
	}
}

type excerpt struct {
	text []byte
	cut  bool
}

func (e *excerpt) Write(p []byte) (int, error) {
	n := min(len(p), keptBytes-len(e.text))
	e.text, e.cut = append(e.text, p[:n]...), e.cut || n < len(p)
	return len(p), nil
}

// logged notes what a service answers.
type logged struct {
	http.ResponseWriter
	status int
	body   excerpt
	cause  string
}

// Explain logs why a service failed, where its response must not say. w is the one that the gateway gave the service.
func Explain(w http.ResponseWriter, err error) {
	if r, ok := w.(*logged); ok {
		r.cause = err.Error()
	}
}

// Unwrap is for http.ResponseController.
func (r *logged) Unwrap() http.ResponseWriter { return r.ResponseWriter }

// Flush implements http.Flusher.
func (r *logged) Flush() { _ = http.NewResponseController(r.ResponseWriter).Flush() }

// Hijack implements http.Hijacker.
func (r *logged) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := http.NewResponseController(r.ResponseWriter).Hijack()
	if err == nil {
		r.status = http.StatusSwitchingProtocols
	}
	return conn, buffered, err
}

func (r *logged) WriteHeader(status int) {
	r.status = status
	r.ResponseWriter.WriteHeader(status)
}

func (r *logged) Write(p []byte) (int, error) {
	_, _ = r.body.Write(p)
	return r.ResponseWriter.Write(p)
}
