// Package logs holds what a project's services have logged, as the platform's log explorer shows it. The entries are
// kept in memory, so none of them is in the project's database.
package logs

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
)

// Source names the service that wrote an entry.
type Source string

// The platform's sources.
const (
	Requests         Source = "edge_logs"
	Postgres         Source = "postgres_logs"
	FunctionRequests Source = "function_edge_logs"
	FunctionConsole  Source = "function_logs"
	Auth             Source = "auth_logs"
	Storage          Source = "storage_logs"
	Realtime         Source = "realtime_logs"
	Workflows        Source = "workflow_run_logs"
)

// Sources lists them.
func Sources() (names []string) {
	for _, s := range []Source{Requests, Postgres, FunctionRequests, FunctionConsole, Auth, Storage, Realtime, Workflows} {
		names = append(names, string(s))
	}
	return names
}

// Entry is one line of a log.
type Entry struct {
	Time     time.Time // zero for now
	Source   Source
	Severity string // such as error; empty for info
	Message  string
	// Attributes have the platform's dotted keys, such as response.status_code.
	Attributes map[string]string
}

// MessageBytes is the length at which the platform cuts a function's messages, and a Store cuts all.
const MessageBytes = 10_000

const keptEntries = 20_000

func cut(text string) string { return strings.ToValidUTF8(text[:min(len(text), MessageBytes)], "") }

// Store holds the latest entries. It is safe for concurrent use. A nil Store keeps nothing.
type Store struct {
	mu      sync.Mutex
	entries []Entry
}

// Add logs an entry.
func (s *Store) Add(e Entry) {
	if s == nil {
		return
	}
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	e.Severity = cmp.Or(e.Severity, "info")
	e.Message = cut(e.Message)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.entries = append(s.entries[max(0, len(s.entries)+1-keptEntries):], e)
}

// Entries returns what has been added, in that order.
func (s *Store) Entries() []Entry {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.entries)
}

// SeverityOf is the severity of a request that was answered with this HTTP status.
func SeverityOf(status int) string {
	switch {
	case status >= 500:
		return "error"
	case status >= 400:
		return "warning"
	}
	return "info"
}

// FunctionID is the id of the Edge Function with this slug. It is the same in every world, so that seeded entries and real
// ones agree.
func FunctionID(slug string) string {
	return uuid.NewSHA1(uuid.NameSpaceURL, []byte("/functions/v1/"+slug)).String()
}

// FunctionCall is a request to an Edge Function, and its outcome.
type FunctionCall struct {
	Time        time.Time // when it began
	Slug        string
	Version     int
	ExecutionID string // empty if the request never reached the function
	Method, URL string // the URL has no query, which can hold a secret
	Status      int
	Duration    time.Duration
}

// Entry is the call's entry in FunctionRequests.
func (c FunctionCall) Entry() Entry {
	id, version := FunctionID(c.Slug), strconv.Itoa(c.Version)
	return Entry{
		Time: c.Time, Source: FunctionRequests, Severity: SeverityOf(c.Status),
		Message: fmt.Sprintf("%s | %d | %s", c.Method, c.Status, c.URL),
		Attributes: map[string]string{
			"function_id": id, "version": version, "deployment_id": id + "_" + version, "execution_id": c.ExecutionID,
			"execution_time_ms": strconv.FormatInt(c.Duration.Milliseconds(), 10), "response.status_code": strconv.Itoa(c.Status),
			"request.method": c.Method, "request.url": c.URL, "request.pathname": "/functions/v1/" + c.Slug,
		},
	}
}
