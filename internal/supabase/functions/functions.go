// Package functions runs a project's Edge Functions on Deno.
//
// A Store holds the functions and the secrets. The Service starts a worker for a function at its first request: one Deno
// process, with no network, that can read only the function's own files and the installed packages. The function's requests to
// SUPABASE_URL come back through a socket. What it needs beyond that is a Gap.
package functions

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"pgtrial/internal/supabase/gateway"
	"pgtrial/internal/supabase/logs"
	"pgtrial/internal/supabase/token"
)

// Prefix is the service's path at the gateway.
const Prefix = "/functions/v1"

// Service is an http.Handler for paths without the Prefix.
type Service struct {
	// World is the gateway, which gets the functions' own requests. Set it before the first request.
	World http.Handler

	store   *Store
	runtime *Runtime
	env     gateway.Env
	gaps    Call // all that have been noted since Drain

	mu      sync.Mutex
	workers []*worker
	closed  bool
}

// New starts nothing. A nil runtime is the zero one.
func New(store *Store, runtime *Runtime) *Service {
	return &Service{store: store, runtime: cmp.Or(runtime, &Runtime{})}
}

// Start is the gateway.Service's.
func (s *Service) Start(_ context.Context, env gateway.Env) (http.Handler, error) {
	s.env = env
	return s, nil
}

func (s *Service) noteGap(gap Gap) { s.gaps.note(gap) }

// refusal is an answer of the platform's, in place of the function's.
type refusal struct {
	status  int
	Code    any    `json:"code"`
	Message string `json:"message"`
}

func (r *refusal) Error() string { return r.Message }

// StatusLimit answers a request whose function used too much memory or time.
const StatusLimit = 546

var (
	errNotFound = &refusal{http.StatusNotFound, "NOT_FOUND", "Requested function was not found"}
	errNoToken  = &refusal{http.StatusUnauthorized, http.StatusUnauthorized, "Missing authorization header"}
	errBadToken = &refusal{http.StatusUnauthorized, http.StatusUnauthorized, "Invalid JWT"}
	errTooLarge = &refusal{http.StatusRequestEntityTooLarge, "PAYLOAD_TOO_LARGE", "The request body is too large"}
	errCrash    = &refusal{http.StatusInternalServerError, "WORKER_ERROR", "Function exited due to an error (please check logs)"}
	errBoot     = &refusal{http.StatusServiceUnavailable, "BOOT_ERROR", "Function failed to start (please check logs)"}
	errIdle     = &refusal{http.StatusGatewayTimeout, "IDLE_TIMEOUT", "Request idle timeout limit reached"}
	errLimit    = &refusal{StatusLimit, "WORKER_LIMIT", "Function failed due to not having enough compute resources (please check logs)"}
	errStopped  = &refusal{http.StatusServiceUnavailable, "STOPPED", "The function was stopped"}
)

func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	slug, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	x := &exchange{Service: s, w: w, r: r, call: callOf(r.Context())}
	x.entry = logs.FunctionCall{Time: time.Now(), Slug: slug, Method: r.Method, URL: s.env.URL + Prefix + r.URL.Path}
	err := x.serve(slug)
	answer, isRefusal := errors.AsType[*refusal](err)
	if err != nil && !isRefusal && r.Context().Err() == nil {
		gap := Gap{slug, err.Error()}
		x.call.note(gap)
		s.noteGap(gap)
		answer = &refusal{http.StatusNotImplemented, "NOT_SERVED", "pgtrial could not run " + gap.String()}
	}
	if gaps := x.call.Gaps(); len(gaps) > 0 {
		gateway.Explain(w, errors.New(gaps[0].String()))
	}
	begun := x.entry.Status != 0
	if answer != nil && !begun {
		x.entry.Status = answer.status
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Access-Control-Allow-Origin", "*")
		w.WriteHeader(answer.status)
		_ = json.NewEncoder(w).Encode(answer) // a client that has left cannot be told
	}
	if x.entry.Duration = time.Since(x.entry.Time); x.entry.Status != 0 {
		s.env.Logs.Add(x.entry.Entry())
	}
	if x.cut && r.Context().Value(http.ServerContextKey) != nil && x.call.World == nil {
		panic(http.ErrAbortHandler) // net/http's way to show a client that a body is incomplete
	}
}

// exchange is one request.
type exchange struct {
	*Service
	w     http.ResponseWriter
	r     *http.Request
	call  *Call
	entry logs.FunctionCall // its Status is set once the response has begun
	cut   bool              // the response began, and did not end
}

// serve returns a *refusal, or else a gap.
func (x *exchange) serve(slug string) error {
	current := x.store.current(slug)
	if x.call.missing = current.Deployment == nil; x.call.missing {
		return errNotFound
	}
	if x.entry.Version = current.Version; current.verify && x.r.Method != http.MethodOptions {
		if err := verify(x.r.Header.Get("Authorization"), x.env.Keys); err != nil {
			return err
		}
	}
	if x.r.Header.Get("Upgrade") != "" {
		return errors.New("it was asked for a WebSocket, which a function cannot open here")
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, x.r.Body, cmp.Or(x.env.BodyBytes, 1<<20)))
	if err != nil {
		return errTooLarge
	}
	for name, value := range x.call.Secrets {
		if _, set := current.secrets[name]; !set && current.inherited[name] == "" {
			current.inherited[name] = value
		}
	}
	w, err := x.enter(current, x.call)
	if err != nil {
		return err
	}
	defer x.leave(w, x.call)
	x.entry.ExecutionID = w.id

	ctx, cancel := context.WithCancelCause(x.r.Context())
	defer cancel(nil)
	idle := time.AfterFunc(w.limits.Response, func() { cancel(errIdle) })
	defer idle.Stop()
	defer time.AfterFunc(w.limits.Wall, func() { w.stop(errWallClock) }).Stop()
	select {
	case <-w.metered:
		err = x.relay(ctx, w, body, idle)
	case <-w.done:
		return w.cause
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err == nil && x.call.World != nil {
		x.call.sought, err = w.settle(ctx)
	} else if err == nil && x.call.Linger > 0 {
		lingering, stop := context.WithTimeout(ctx, x.call.Linger)
		defer stop()
		_, _ = w.settle(lingering) // Drain reports work that goes on
	}
	switch w.noteRefusals(); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		if x.call.World != nil { // it would go on into the next call
			w.stop(errStopped)
			<-w.done
		}
		return context.Cause(ctx)
	}
	// A connection is lost a moment before the process is known to have ended. If that lives on, the function's stream failed.
	select {
	case <-w.done:
		return w.cause
	case <-time.After(250 * time.Millisecond):
		if x.cut && !w.stopping() {
			return errCrash
		}
	}
	w.stopAfter(2*time.Second, errCrash)
	return w.cause
}

func verify(authorization string, keys *token.Keys) error {
	bearer, ok := token.Bearer(authorization)
	if authorization == "" {
		return errNoToken
	}
	var claims struct{ Exp, Nbf *float64 }
	payload, err := keys.Verify(bearer)
	now := float64(time.Now().Unix())
	if !ok || err != nil || json.Unmarshal(payload, &claims) != nil ||
		claims.Exp != nil && *claims.Exp <= now || claims.Nbf != nil && *claims.Nbf > now {
		return errBadToken
	}
	return nil
}

var hopHeaders = []string{"Connection", "Keep-Alive", "Te", "Trailer", "Transfer-Encoding", "Expect"}

// relay sends the request to a worker, and its response to the client. A body of unknown length is passed on as it comes.
func (x *exchange) relay(ctx context.Context, w *worker, body []byte, idle *time.Timer) error {
	out, err := http.NewRequestWithContext(ctx, x.r.Method, "http://function", bytes.NewReader(body))
	if err != nil {
		return err
	}
	out.URL.Path, out.URL.RawPath, out.URL.RawQuery = x.r.URL.Path, x.r.URL.RawPath, x.r.URL.RawQuery
	out.Host, out.Header = x.r.Host, x.r.Header.Clone()
	for _, name := range slices.Concat(hopHeaders, []string{settleHeader, watchHeader, "Accept-Encoding"}) {
		out.Header.Del(name)
	}
	if x.call.Watch {
		out.Header.Set(watchHeader, "1")
	}
	w.grant()
	resp, err := w.transport.RoundTrip(out)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	idle.Stop()
	if runtime.GOOS == "linux" { // it may have passed a limit between two looks
		if err := w.meter.exceeded(w.limits); err != nil {
			w.stop(err)
			return err
		}
	}
	if encoding := resp.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		w.gap("it compressed its response, which then cannot be searched")
	}
	for _, name := range hopHeaders {
		resp.Header.Del(name)
	}
	w.noteRefusals()
	maps.Copy(x.w.Header(), resp.Header)
	x.entry.Status = gateway.Sendable(resp.StatusCode)
	x.w.WriteHeader(x.entry.Status)
	to := io.Writer(x.w)
	if resp.ContentLength < 0 {
		to = flushing{x.w}
		_, _ = to.Write(nil)
	}
	_, err = io.Copy(to, resp.Body)
	x.cut = err != nil
	return err
}

type flushing struct{ http.ResponseWriter }

func (f flushing) Write(p []byte) (int, error) {
	n, err := f.ResponseWriter.Write(p)
	_ = http.NewResponseController(f.ResponseWriter).Flush() // the next write reports a client that has left
	return n, err
}
