// Package retry handles a model's API that fails, stalls or limits its rate, in the same way for
// every provider. It is the only place where a request to a model is sent again.
package retry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"pgtrial/internal/agent/model"
	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
)

const longestWait = time.Minute

// WorkspaceHeader carries a Service's Workspace.
const WorkspaceHeader = "anthropic-workspace-id"

// Service is one provider's API, with the settings for retrying. Nothing is read from the environment.
type Service struct {
	Name    string // for messages: "the Anthropic API"
	BaseURL string
	APIKey  string
	// Workspace is an Anthropic workspace id. A key for a whole organisation needs one.
	Workspace string
	// Slots is an optional semaphore, whose capacity is how many requests the server takes at once.
	Slots   chan struct{}
	Retries int     // after a request's first try; twice as many while the service says that it is busy
	Limiter Limiter // shared by all who use this Service

	FirstWait time.Duration // before the first retry; it doubles. Zero is half a second.
	Silence   time.Duration // after which a request counts as stalled. Zero is three minutes.
}

// Try sends a request once, through Client. began says whether the model had
// started to write.
type Try func(ctx context.Context) (began bool, err error)

// Final wraps an error that must not be retried.
type Final struct{ Err error }

func (f Final) Error() string { return f.Err.Error() }

// Do calls try until it succeeds or retrying cannot help, and counts the requests and the waiting in turn.
// The error is model.ErrSlow or the API's failure.
func (s *Service) Do(ctx context.Context, turn *record.Turn, try Try) error {
	silence := cmp.Or(s.Silence, 3*time.Minute)
	var lastErr error
	for retries, halves := 0, 0; ; retries++ {
		leave, waited, err := s.Admit(ctx)
		if turn.WaitedMS += waited.Milliseconds(); waited > 0 {
			lastErr = cmp.Or(lastErr, errors.New("the time ran out, and some of it had gone on its rate limit, or on other trials' requests"))
		}
		if err != nil {
			return s.describe(cmp.Or(lastErr, err), turn)
		}
		turn.Requests++
		began, quiet, err := tryUntilSilent(ctx, silence, try)
		leave()
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil && lastErr == nil && began && quiet < min(silence/6, 30*time.Second):
			return model.ErrSlow
		case ctx.Err() != nil && lastErr != nil && turn.Requests > 1:
			return s.describe(fmt.Errorf("the time ran out during a retry, after %w", lastErr), turn)
		case ctx.Err() != nil:
			return s.describe(cmp.Or(lastErr, errors.New("it was silent when the time ran out")), turn)
		}
		wait, again := s.Backoff(err, retries)
		// A busy API uses half a retry. The default of four then outlasts a busy minute, and a wrong address still fails soon.
		if halves += 2; busy(err) {
			halves--
		}
		if lastErr = err; !again || halves > 2*s.Retries || sleep(ctx, wait) != nil {
			return s.describe(err, turn)
		}
	}
}

// Admit waits until a request may be sent. Unless there is an error, call leave when the request has ended.
func (s *Service) Admit(ctx context.Context) (leave func(), waited time.Duration, err error) {
	if waited, err = s.Limiter.Wait(ctx); err != nil || s.Slots == nil {
		return func() {}, waited, err
	}
	leave = func() { <-s.Slots }
	select {
	case s.Slots <- struct{}{}:
		return leave, waited, nil
	default:
	}
	started := time.Now()
	select {
	case s.Slots <- struct{}{}:
	case <-ctx.Done():
		leave, err = nil, ctx.Err()
	}
	return leave, waited + time.Since(started), err
}

// StatusOverloaded is Anthropic's own.
const StatusOverloaded = 529

func busy(err error) bool {
	r, ok := errors.AsType[*APIError](err)
	return ok && slices.Contains([]int{http.StatusTooManyRequests, http.StatusServiceUnavailable, StatusOverloaded}, r.Status)
}

// Backoff says whether to retry after err, and how long to wait first. After a rate limit, it also
// holds back every other request to the service for that long.
func (s *Service) Backoff(err error, retries int) (wait time.Duration, again bool) {
	wait = min(cmp.Or(s.FirstWait, 500*time.Millisecond)<<min(retries, 16), longestWait)
	wait -= rand.N(wait/4 + 1)
	if _, final := errors.AsType[Final](err); final {
		return 0, false
	}
	apiErr, ok := errors.AsType[*APIError](err)
	if !ok {
		return wait, true // a connection or a stream that broke
	}
	if apiErr.permanent() {
		return 0, false
	}
	wait = max(wait, apiErr.wait())
	limited := apiErr.Status == http.StatusTooManyRequests
	if limited {
		s.Limiter.Hold(wait)
	}
	if should, err := strconv.ParseBool(apiErr.Header.Get("X-Should-Retry")); err == nil {
		return wait, should
	}
	return wait, limited || apiErr.Status >= 500 || apiErr.Status == http.StatusRequestTimeout || apiErr.Status == http.StatusConflict
}

// Redact removes the key, which a careless proxy may echo.
func (s *Service) Redact(text string) string {
	if len(s.APIKey) <= 3 {
		return text
	}
	return strings.ReplaceAll(text, s.APIKey, "[redacted]")
}

// Explain returns err's message without the key, and without the URL, which may hold a password.
func (s *Service) Explain(err error) string {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	text := table.Cut(s.Redact(err.Error()), 500)
	if s.Workspace == "" && BadRequest(err, WorkspaceHeader) {
		text += " Set ANTHROPIC_WORKSPACE_ID to the id of the workspace to use."
	}
	return text
}

// failure is an error with a message that is safe to show.
type failure struct {
	text  string
	cause error
}

func (f failure) Error() string { return f.text }
func (f failure) Unwrap() error { return f.cause }

func (s *Service) describe(err error, turn *record.Turn) error {
	if turn.Requests > 1 {
		return failure{fmt.Sprintf("%s failed %d times: %s", s.Name, turn.Requests, s.Explain(err)), err}
	}
	return failure{fmt.Sprintf("%s failed: %s", s.Name, s.Explain(err)), err}
}
