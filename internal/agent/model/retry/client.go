package retry

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

// Client returns an HTTP client that turns any status from 300 up into an *APIError.
// It therefore follows no redirect, which could send the key to another host.
func Client() *http.Client {
	base := http.DefaultTransport.(*http.Transport).Clone()
	base.MaxIdleConns, base.MaxIdleConnsPerHost = 0, 1000 // one for each trial in flight
	return &http.Client{Transport: transport{base}}
}

type transport struct{ base http.RoundTripper }

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.base.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode < http.StatusMultipleChoices {
		if notify, ok := req.Context().Value(onReadKey{}).(func()); ok {
			resp.Body = watchedBody{resp.Body, notify}
		}
		return resp, nil
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(resp.Body, mostErrorBytes))
	return nil, newAPIError(resp.StatusCode, resp.Header, body)
}

var client = Client()

// post sends value as JSON to an address of the service, with the key as a bearer token.
func (s *Service) post(ctx context.Context, address string, value any) (io.ReadCloser, error) {
	body, err := json.Marshal(value)
	if err != nil {
		return nil, Final{err}
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return nil, Final{err}
	}
	if req.Header.Set("Content-Type", "application/json"); s.APIKey != "" {
		req.Header.Set("Authorization", "Bearer "+s.APIKey)
	}
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	return resp.Body, nil
}

// onReadKey is a context key. Its value is a func() to call whenever bytes of the response arrive.
type onReadKey struct{}

type watchedBody struct {
	io.ReadCloser
	notify func()
}

func (h watchedBody) Read(p []byte) (int, error) {
	n, err := h.ReadCloser.Read(p)
	if n > 0 {
		h.notify()
	}
	return n, err
}

// tryUntilSilent runs try, and cancels it if the API sends nothing for the length of silence. It watches bytes, not
// events, because SDKs hide the pings of a model that is thinking. quiet is how long ago the last byte came.
func tryUntilSilent(ctx context.Context, silence time.Duration, try Try) (began bool, quiet time.Duration, err error) {
	lastHeard := time.Now()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stalled := fmt.Errorf("the API was silent for %s", silence)
	alarm := time.AfterFunc(silence, func() { cancel(stalled) })
	defer alarm.Stop()
	began, err = try(context.WithValue(ctx, onReadKey{}, func() {
		lastHeard = time.Now()
		alarm.Reset(silence)
	}))
	if err != nil && errors.Is(context.Cause(ctx), stalled) {
		err = stalled
	}
	return began, time.Since(lastHeard), err
}
