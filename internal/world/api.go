package world

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"pgtrial/internal/supabase/auth"
	"pgtrial/internal/supabase/gateway"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/supabase/rest"
	"pgtrial/internal/supabase/rest/schema"
	"pgtrial/internal/supabase/token"
	"pgtrial/internal/world/postgres"
)

// APIOptions say how to serve a world.
type APIOptions struct {
	Port      int  // on loopback; 0 for any
	ExactPort bool // if Port is taken, fail rather than take another
	BodyBytes int64
	Keys      *token.Keys // nil for new ones
	// The real programs to run in place of ours. Empty means ours.
	PostgREST, Auth string
	Watch           func(gateway.Entry) // optional; told of each request
	Config          *project.Config     // nil for that of the world's project
	Besides         []string            // schemas for our own Data API to serve, besides the project's
}

// API is a world's Data API and Auth, behind their gateway.
type API struct {
	URL   string
	DBURL string // of the role postgres; empty if the world has no port
	Keys  *token.Keys
	Log   *gateway.Log
	// Handler is what serves URL, for requests that need not leave the process.
	Handler http.Handler
}

// Serve starts the API of a writable world. It stops when the world is closed, or
// when Serve is called again.
func (w *World) Serve(ctx context.Context, o APIOptions) (*API, error) {
	if !w.writable {
		return nil, errors.New("only a writable world serves the API")
	}
	if err := w.watchSchema(ctx); err != nil {
		return nil, fmt.Errorf("watching the schema: %w", err)
	}
	if o.Config != nil {
		w.config = *o.Config
	}
	keys := o.Keys
	if keys == nil {
		var err error
		if keys, err = token.NewKeys(); err != nil {
			return nil, err
		}
	}
	listener, err := postgres.Bind(ctx, o.Port)
	if err != nil && !o.ExactPort {
		listener, err = postgres.Bind(ctx, 0)
	}
	if err != nil {
		return nil, err
	}
	g := &gateway.Gateway{Keys: keys, Log: gateway.Log{Watch: o.Watch}}
	api := &API{URL: "http://" + listener.Addr().String(), Keys: keys, Log: &g.Log, Handler: g}
	if err := w.startServices(ctx, o, api, g); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	// Kong, too, refuses a long URL or header. That also bounds a request's values.
	w.server = &http.Server{Handler: g, ReadHeaderTimeout: time.Minute, MaxHeaderBytes: 60 << 10}
	go w.server.Serve(listener) //nolint:errcheck // it ends only when Close stops it
	return api, nil
}

// watchSchema prepares the database for its first API, or else stops the last one.
func (w *World) watchSchema(ctx context.Context) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.server != nil {
		return w.server.Close()
	}
	_, err := w.cluster.Admin().Exec(ctx, schema.WatchSQL)
	return err
}

func (w *World) startServices(ctx context.Context, o APIOptions, api *API, g *gateway.Gateway) error {
	owner, err := w.Pool(ctx, "postgres")
	if err != nil {
		return err
	}
	if w.listening {
		api.DBURL = postgres.URL(owner.Config().ConnConfig)
	}

	if g.Auth, err = w.startAuth(ctx, o, api); err != nil {
		return err
	}
	g.Rest, err = w.startRest(ctx, o, api)
	return err
}

func (w *World) startAuth(ctx context.Context, o APIOptions, api *API) (http.Handler, error) {
	if w.config.Auth.Off {
		return gateway.Off("auth"), nil
	}
	pool, err := w.Pool(ctx, authRole)
	if err != nil {
		return nil, err
	}
	options := auth.Options{Config: w.config.Auth, Keys: api.Keys, URL: api.URL + "/auth/v1", Pool: pool}
	if o.Auth == "" {
		return auth.New(options), nil
	}
	url := postgres.URL(pool.Config().ConnConfig)
	return w.runReal(ctx, o.Auth, []string{"serve"}, "/health", func(port int) []string { return auth.RealEnv(options, url, port) })
}

func (w *World) startRest(ctx context.Context, o APIOptions, api *API) (http.Handler, error) {
	if w.config.API.Off {
		return gateway.Off("api"), nil
	}
	pool, err := w.Pool(ctx, "authenticator")
	if err != nil {
		return nil, err
	}
	options := rest.Options{Pool: pool, Keys: api.Keys, BodyBytes: o.BodyBytes, Config: schema.Config{
		Schemas: w.config.API.Schemas, Besides: o.Besides, SearchPath: w.config.API.SearchPath, MaxRows: int64(w.config.API.MaxRows), AnonRole: "anon",
	}}
	if o.PostgREST == "" {
		return rest.New(ctx, options)
	}
	url := postgres.URL(pool.Config().ConnConfig)
	return w.runReal(ctx, o.PostgREST, nil, "/", func(port int) []string { return rest.RealEnv(options, url, port) })
}
