package gateway

import (
	"bufio"
	"encoding/json"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"pgtrial/internal/supabase/token"
)

const keptEntries = 5000

// Entry is a request and its outcome. It holds no header or body, and a query only if the service has LogQuery, so keys,
// tokens and passwords stay out of it. A stream gets its entry when it ends.
type Entry struct {
	Number              int // from 1; a gap at the start is entries that were dropped
	Time                time.Time
	Method, Path, Query string
	Role, User          string // what a correctly signed token claimed, or empty
	Status              int
	DurationMS          float64
	Cause               string // why a service failed, where its response does not say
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

// record wraps an exchange. Its entry is added when the returned function is called.
func (l *Log) record(w http.ResponseWriter, r *http.Request, keys *token.Keys, withQuery bool) (http.ResponseWriter, func() Entry) {
	e := Entry{Time: time.Now(), Method: r.Method, Path: r.URL.Path, Status: http.StatusOK}
	if bearer, ok := token.Bearer(r.Header.Get("Authorization")); ok {
		var claims struct{ Role, Sub string }
		if payload, err := keys.Verify(bearer); err == nil && json.Unmarshal(payload, &claims) == nil {
			e.Role, e.User = claims.Role, claims.Sub
		}
	}
	if withQuery {
		e.Query = r.URL.RawQuery
	}
	return &logged{w, &e}, func() Entry {
		e.DurationMS = float64(time.Since(e.Time).Microseconds()) / 1000
		l.mu.Lock()
		defer l.mu.Unlock()
		l.count++
		e.Number = l.count
		l.entries = append(l.entries[max(0, len(l.entries)+1-keptEntries):], e)
		if l.Watch != nil {
			l.Watch(e)
		}
		return e
	}
}

// logged notes in an entry what a service answers.
type logged struct {
	http.ResponseWriter
	entry *Entry
}

// Explain logs why a service failed, where its response must not say. w is the one that the gateway gave the service.
func Explain(w http.ResponseWriter, err error) {
	if r, ok := w.(*logged); ok {
		r.entry.Cause = err.Error()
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
		r.entry.Status = http.StatusSwitchingProtocols
	}
	return conn, buffered, err
}

func (r *logged) WriteHeader(status int) {
	r.entry.Status = status
	r.ResponseWriter.WriteHeader(status)
}
