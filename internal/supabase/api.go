package supabase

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
	"pgtrial/internal/world"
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

	config project.Config
	server *http.Server
}

// Close stops the API.
func (a *API) Close() error { return a.server.Close() }

// configOf is the config that w's API was last served with, or else that of its project.
func configOf(w *world.World) project.Config {
	if api, ok := w.API().(*API); ok {
		return api.config
	}
	if p := ProjectOf(w.Platform()); p != nil {
		return p.Config
	}
	return project.Config{}
}

// Serve starts the API of a writable world. It stops when the world is closed, or
// when Serve is called again.
func Serve(ctx context.Context, w *world.World, o APIOptions) (*API, error) {
	if !w.Writable() {
		return nil, errors.New("only a writable world serves the API")
	}
	if err := watchSchema(ctx, w); err != nil {
		return nil, fmt.Errorf("watching the schema: %w", err)
	}
	if o.Config == nil {
		o.Config = new(configOf(w))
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
	api := &API{URL: "http://" + listener.Addr().String(), Keys: keys, Log: &g.Log, Handler: g, config: *o.Config}
	if err := startServices(ctx, w, o, api, g); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	// Kong, too, refuses a long URL or header. That also bounds a request's values.
	api.server = &http.Server{Handler: g, ReadHeaderTimeout: time.Minute, MaxHeaderBytes: 60 << 10}
	w.SetAPI(api)
	go api.server.Serve(listener) //nolint:errcheck // it ends only when Close stops it
	return api, nil
}

// watchSchema prepares the database for its first API, or else stops the last one.
func watchSchema(ctx context.Context, w *world.World) error {
	if last := w.API(); last != nil {
		return last.Close()
	}
	return w.ExecAsSuperuser(ctx, schema.WatchSQL)
}

func startServices(ctx context.Context, w *world.World, o APIOptions, api *API, g *gateway.Gateway) error {
	owner, err := w.Pool(ctx, "postgres")
	if err != nil {
		return err
	}
	if w.Listening() {
		api.DBURL = postgres.URL(owner.Config().ConnConfig)
	}

	if g.Auth, err = startAuth(ctx, w, o, api); err != nil {
		return err
	}
	g.Rest, err = startRest(ctx, w, o, api)
	return err
}

func startAuth(ctx context.Context, w *world.World, o APIOptions, api *API) (http.Handler, error) {
	if o.Config.Auth.Off {
		return gateway.Off("auth"), nil
	}
	pool, err := w.Pool(ctx, AuthRole)
	if err != nil {
		return nil, err
	}
	options := auth.Options{Config: o.Config.Auth, Keys: api.Keys, URL: api.URL + "/auth/v1", Pool: pool}
	if o.Auth == "" {
		return auth.New(options), nil
	}
	url := postgres.URL(pool.Config().ConnConfig)
	return runReal(ctx, w, o.Auth, []string{"serve"}, "/health", func(port int) []string { return auth.RealEnv(options, url, port) })
}

func startRest(ctx context.Context, w *world.World, o APIOptions, api *API) (http.Handler, error) {
	if o.Config.API.Off {
		return gateway.Off("api"), nil
	}
	pool, err := w.Pool(ctx, "authenticator")
	if err != nil {
		return nil, err
	}
	options := rest.Options{Pool: pool, Keys: api.Keys, BodyBytes: o.BodyBytes, Config: schema.Config{
		Schemas: o.Config.API.Schemas, Besides: o.Besides, SearchPath: o.Config.API.SearchPath, MaxRows: int64(o.Config.API.MaxRows), AnonRole: "anon",
	}}
	if o.PostgREST == "" {
		return rest.New(ctx, options)
	}
	url := postgres.URL(pool.Config().ConnConfig)
	return runReal(ctx, w, o.PostgREST, nil, "/", func(port int) []string { return rest.RealEnv(options, url, port) })
}
