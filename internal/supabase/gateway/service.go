package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"

	"pgtrial/internal/supabase/logs"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/supabase/token"
	"pgtrial/internal/world"
)

// Service is a part of Supabase's API, such as Auth.
type Service struct {
	Name   string // for messages
	Prefix string // such as /auth/v1; the handler gets paths without it
	// Start returns the service's handler. It is nil for a service that is not served, which answers 501. ctx covers only
	// the start. A handler that is an io.Closer is closed with the gateway, and must then end its open streams.
	//
	// A handler may flush, and may hijack the connection. It must not return before it has finished with the connection.
	Start func(ctx context.Context, env Env) (http.Handler, error)
	// Lazy puts off Start until the first request, so that a run that does not use the service does not pay for it.
	Lazy bool
	// LogQuery keeps the query string in the Log. Leave it off if that can hold passwords or tokens.
	LogQuery bool
	// OwnCORS leaves preflight requests and the headers of CORS to the service.
	OwnCORS bool
}

// Env is what a service is started with.
type Env struct {
	World     *world.World
	Config    project.Config
	Keys      *token.Keys
	URL       string      // of the gateway
	BodyBytes int64       // the largest request body
	Logs      *logs.Store // nil if nobody can read them

	PostgREST, Auth string // the real programs to run in place of ours; empty for ours
}

// Off is the handler of a service that this section of config.toml turns off.
func Off(section string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		refuse(w, http.StatusServiceUnavailable, fmt.Sprintf("this service is off: config.toml has [%s] enabled = false", section))
	})
}

// Sendable replaces a status that a project's SQL chose, if it cannot be the final status of an HTTP response.
func Sendable(status int) int {
	if status < http.StatusOK || status > 999 {
		return http.StatusInternalServerError
	}
	return status
}

// route is a service and its state in one gateway.
type route struct {
	Service

	mu      sync.Mutex
	handler http.Handler // nil until the service has started
	closed  bool
}

// start returns the handler, and starts the service if need be. After a failure the next call tries again.
func (r *route) start(ctx context.Context, env Env) (http.Handler, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.handler != nil:
		return r.handler, nil
	case r.closed:
		return nil, errors.New("the API has stopped")
	}
	handler, err := r.Start(ctx, env)
	if err == nil {
		r.handler = handler
	}
	return handler, err
}

func (r *route) pending() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.Start != nil && r.handler == nil
}

func (r *route) close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer func() { r.closed = true }()
	if closer, ok := r.handler.(io.Closer); ok && !r.closed {
		return closer.Close()
	}
	return nil
}
