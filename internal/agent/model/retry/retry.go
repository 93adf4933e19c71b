// Package retry is how every provider treats a service that fails, stalls or
// asks for a pause. It is the only place where a model's request is sent again.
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

// Service is one provider's API, and how patient to be with it. Nothing is taken
// from the environment.
type Service struct {
	Name    string // for messages: "the Anthropic API"
	BaseURL string
	APIKey  string
	// Workspace is Anthropic's id of one, which a key for a whole organisation needs.
	Workspace string
	// Slots, if it is not nil, has room for as many requests as the server takes at once.
	Slots   chan struct{}
	Retries int     // after a request's first try; twice as many while the service says that it is busy
	Limiter Limiter // shared by all who use this Service

	FirstWait time.Duration // before the first retry; it doubles. Zero is half a second.
	Silence   time.Duration // after which a request counts as stalled. Zero is three minutes.
}

// Try sends a request once, through Client. began says whether the model had
// started to write.
type Try func(ctx context.Context) (began bool, err error)

// Final marks an error that no retry would mend.
type Final struct{ Err error }

func (f Final) Error() string { return f.Err.Error() }

// Do tries until there is a reply or no hope of one, and counts its requests and
// waits in turn. The error is model.ErrSlow or the service's failure.
func (s *Service) Do(ctx context.Context, turn *record.Turn, try Try) error {
	silence := cmp.Or(s.Silence, 3*time.Minute)
	var trouble error
	for retries, halves := 0, 0; ; retries++ {
		leave, waited, err := s.Admit(ctx)
		if turn.WaitedMS += waited.Milliseconds(); waited > 0 {
			trouble = cmp.Or(trouble, errors.New("the time ran out, and some of it had gone on its rate limit, or on other trials' requests"))
		}
		if err != nil {
			return s.describe(cmp.Or(trouble, err), turn)
		}
		turn.Requests++
		began, quiet, err := listen(ctx, silence, try)
		leave()
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil && trouble == nil && began && quiet < min(silence/6, 30*time.Second):
			return model.ErrSlow
		case ctx.Err() != nil && trouble != nil && turn.Requests > 1:
			return s.describe(fmt.Errorf("the time ran out during a retry, after %w", trouble), turn)
		case ctx.Err() != nil:
			return s.describe(cmp.Or(trouble, errors.New("it was silent when the time ran out")), turn)
		}
		wait, again := s.Backoff(err, retries)
		// So the usual four retries outlast a busy minute, and a wrong address is still soon told.
		if halves += 2; busy(err) {
			halves--
		}
		if trouble = err; !again || halves > 2*s.Retries || sleep(ctx, wait) != nil {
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
	r, ok := errors.AsType[*Refusal](err)
	return ok && slices.Contains([]int{http.StatusTooManyRequests, http.StatusServiceUnavailable, StatusOverloaded}, r.Status)
}

// Backoff says whether err may pass, and when. If it is a rate limit, then
// everyone who uses the service waits that long.
func (s *Service) Backoff(err error, retries int) (wait time.Duration, again bool) {
	wait = min(cmp.Or(s.FirstWait, 500*time.Millisecond)<<min(retries, 16), longestWait)
	wait -= rand.N(wait/4 + 1)
	if _, final := errors.AsType[Final](err); final {
		return 0, false
	}
	refusal, ok := errors.AsType[*Refusal](err)
	if !ok {
		return wait, true // a connection or a stream that broke
	}
	if refusal.lasting() {
		return 0, false
	}
	wait = max(wait, refusal.wait())
	limited := refusal.Status == http.StatusTooManyRequests
	if limited {
		s.Limiter.Hold(wait)
	}
	if should, err := strconv.ParseBool(refusal.Header.Get("X-Should-Retry")); err == nil {
		return wait, should
	}
	return wait, limited || refusal.Status >= 500 || refusal.Status == http.StatusRequestTimeout || refusal.Status == http.StatusConflict
}

// Redact removes the key, which a careless proxy may echo.
func (s *Service) Redact(text string) string {
	if len(s.APIKey) <= 3 {
		return text
	}
	return strings.ReplaceAll(text, s.APIKey, "[redacted]")
}

// Explain words err with neither the key nor the URL, which may hold a password.
func (s *Service) Explain(err error) string {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	text := table.Cut(s.Redact(err.Error()), 500)
	if s.Workspace == "" && Refused(err, WorkspaceHeader) {
		text += " Set ANTHROPIC_WORKSPACE_ID to the id of the workspace to use."
	}
	return text
}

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
