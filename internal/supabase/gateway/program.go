package gateway

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"time"

	"pgtrial/internal/world"
	"pgtrial/internal/world/postgres"
)

// Program is a server that runs as a process of its own, such as the real PostgREST.
type Program struct {
	Path  string
	Args  []string
	Env   func(port int) []string // its whole environment, for listening on this port of loopback
	Ready string                  // a path that answers once it is up
}

// Start runs the program until w is closed. It waits until the program answers, and returns a proxy to it.
func (p Program) Start(ctx context.Context, w *world.World) (http.Handler, error) {
	port, err := postgres.FreePort(ctx, 0)
	if err != nil {
		return nil, err
	}
	ended, err := w.StartProgram(p.Path, p.Args, p.Env(port))
	if err != nil {
		return nil, err
	}
	target := &url.URL{Scheme: "http", Host: fmt.Sprintf("127.0.0.1:%d", port)}
	transport := &http.Transport{MaxIdleConnsPerHost: 100, IdleConnTimeout: 20 * time.Second}

	const longest = time.Minute
	ctx, cancel := context.WithTimeout(ctx, longest)
	defer cancel()
	for !answers(ctx, transport, target.String()+p.Ready) {
		if err := ended(); err != nil {
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("%s did not answer within %s: %w", p.Path, longest, ctx.Err())
		case <-time.After(10 * time.Millisecond):
		}
	}
	return &httputil.ReverseProxy{
		Transport: transport,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			for _, name := range []string{"X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
				r.Out.Header[name] = r.In.Header[name] // the gateway's, which the proxy has removed
			}
			r.Out.URL.RawQuery = r.In.URL.RawQuery // the proxy would drop what it cannot parse
			r.Out.Header.Del("Origin")             // CORS is the gateway's
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, errors.Join(err, ended()).Error(), http.StatusBadGateway)
		},
	}, nil
}

// answers reports whether a server is up. PostgREST says 503 until it has read the schema.
func answers(ctx context.Context, transport http.RoundTripper, address string) bool {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return false
	}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	return resp.StatusCode < http.StatusInternalServerError
}
