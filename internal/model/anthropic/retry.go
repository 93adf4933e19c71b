package anthropic

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"

	"pgtrial/internal/table"
)

const longestWait = time.Minute

// backoff says whether to try again after err, and when.
func (p *Provider) backoff(err error, retries int) (wait time.Duration, again bool) {
	wait = min(p.FirstWait<<min(retries, 16), longestWait)
	wait -= rand.N(wait/4 + 1) // so that trials do not return in step
	if retries >= p.Retries {
		return 0, false
	}
	apiErr, ok := errors.AsType[*sdk.Error](err)
	if !ok || apiErr.Response == nil {
		return wait, true // a connection or a stream that broke
	}
	header := apiErr.Response.Header
	if seconds, err := strconv.ParseFloat(header.Get("Retry-After"), 64); err == nil && seconds >= 0 {
		wait = time.Duration(min(seconds, longestWait.Seconds()) * float64(time.Second))
	}
	if should, err := strconv.ParseBool(header.Get("X-Should-Retry")); err == nil {
		return wait, should
	}
	// An error inside a stream has the stream's status, 200.
	passing := []int{http.StatusOK, http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests}
	return wait, apiErr.StatusCode >= 500 || slices.Contains(passing, apiErr.StatusCode)
}

// refused reports whether err is a 400 whose message has phrase.
func refused(err error, phrase string) bool {
	apiErr, ok := errors.AsType[*sdk.Error](err)
	return ok && apiErr.StatusCode == http.StatusBadRequest && strings.Contains(strings.ToLower(apiErr.Message), phrase)
}

// describe words err for a report. A proxy may echo the key, and the URL may
// hold a password, so neither is let through.
func (p *Provider) describe(err error, requests int) error {
	text := err.Error()
	if apiErr, ok := errors.AsType[*sdk.Error](err); ok {
		text = strings.TrimSpace(fmt.Sprintf("HTTP %d %s", apiErr.StatusCode, apiErr.Type())) + ": " + cmp.Or(apiErr.Message, apiErr.RawJSON())
	} else if urlErr, ok := errors.AsType[*url.Error](err); ok {
		text = urlErr.Err.Error()
	}
	if len(p.APIKey) > 3 {
		text = strings.ReplaceAll(text, p.APIKey, "[redacted]")
	}
	if requests > 1 {
		return fmt.Errorf("the Anthropic API failed %d times: %s", requests, table.Cut(text, 500))
	}
	return fmt.Errorf("the Anthropic API failed: %s", table.Cut(text, 500))
}
