package supabase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"pgtrial/internal/supabase/auth"
	"pgtrial/internal/supabase/functions"
	"pgtrial/internal/supabase/gateway"
	"pgtrial/internal/supabase/logs"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/supabase/rest"
	"pgtrial/internal/supabase/rest/schema"
	"pgtrial/internal/supabase/storage"
	"pgtrial/internal/supabase/token"
	"pgtrial/internal/world"
	"pgtrial/internal/world/postgres"
)

// services is all of Supabase's API. One with no Start answers that it is not served.
var services = []gateway.Service{
	{Name: "the Data API", Prefix: "/rest/v1", Start: rest.Start, LogQuery: true},
	{Name: "Auth", Prefix: auth.Prefix, Start: auth.Start},
	{Name: "Storage", Prefix: storage.Prefix, Start: storage.Start, Lazy: true},
	{Name: "Realtime", Prefix: "/realtime/v1"},
	{Name: "Edge Functions", Prefix: functions.Prefix, OwnCORS: true}, // Serve gives it a Start
	{Name: "GraphQL", Prefix: "/graphql/v1"},
	{Name: "the database's management API", Prefix: "/pg"},
	{Name: "Analytics", Prefix: "/analytics/v1"},
}

// APIOptions say how to serve a world.
type APIOptions struct {
	Port      int  // on loopback; 0 for any
	ExactPort bool // if Port is taken, fail rather than take another
	BodyBytes int64
	Keys      *token.Keys // nil for new ones
	// PostgREST and Auth are the real programs to run in place of ours. Empty means ours.
	PostgREST, Auth string
	Watch           func(gateway.Entry) // optional; told of each request
	Config          *project.Config     // nil for that of the world's project
	Services        []gateway.Service   // nil for Supabase's
	Logs            *logs.Store         // optional; the services write to it
	Functions       *functions.Store    // nil for those that the world last served, or else its project's
}

// API is a world's running services, behind their gateway.
type API struct {
	URL   string
	DBURL string // of the role postgres; empty if the world has no port
	Keys  *token.Keys
	Log   *gateway.Log
	// Handler is what serves URL, for requests that need not leave the process.
	Handler *gateway.Gateway
	// Functions has what is deployed, and Workers runs it.
	Functions *functions.Store
	Workers   *functions.Service

	config project.Config
	server *http.Server
}

// Serve starts the API of a writable world. It stops when the world is closed, or when Serve is called again.
func Serve(ctx context.Context, w *world.World, o APIOptions) (_ *API, err error) {
	if !w.Writable() {
		return nil, errors.New("only a writable world serves the API")
	}
	if last := w.API(); last != nil {
		err = last.Close()
	} else if err = w.ExecAsSuperuser(ctx, schema.WatchSQL); err != nil {
		err = fmt.Errorf("watching the schema: %w", err)
	}
	if err != nil {
		return nil, err
	}
	api := &API{Keys: o.Keys, config: configOf(w)}
	if o.Config != nil {
		api.config = *o.Config
	}
	platform, _ := w.Platform().(Platform)
	api.Functions = cmp.Or(o.Functions, FunctionsOf(w))
	if api.Workers = functions.New(api.Functions, platform.Runtime); o.Services == nil {
		o.Services = slices.Clone(services)
		o.Services[slices.IndexFunc(services, func(s gateway.Service) bool { return s.Prefix == functions.Prefix })].Start = api.Workers.Start
	}
	if api.Keys == nil {
		if api.Keys, err = token.NewKeys(); err != nil {
			return nil, err
		}
	}
	owner, err := w.Pool(ctx, roles.Owner)
	if err != nil {
		return nil, err
	}
	if w.Listening() {
		api.DBURL = postgres.URL(owner.Config().ConnConfig)
	}
	listener, err := postgres.Bind(ctx, o.Port)
	if err != nil && !o.ExactPort {
		listener, err = postgres.Bind(ctx, 0)
	}
	if err != nil {
		return nil, err
	}
	api.URL = "http://" + listener.Addr().String()
	api.Handler, err = gateway.New(ctx, o.Services, gateway.Env{
		World: w, Config: api.config, Keys: api.Keys, URL: api.URL, BodyBytes: o.BodyBytes,
		PostgREST: o.PostgREST, Auth: o.Auth, Logs: o.Logs,
	})
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	api.Log, api.Handler.Log.Watch, api.Workers.World = &api.Handler.Log, o.Watch, api.Handler
	// Kong, too, refuses a long URL or header. That also bounds a request's values.
	api.server = &http.Server{Handler: api.Handler, ReadHeaderTimeout: time.Minute, MaxHeaderBytes: 60 << 10}
	w.SetAPI(api)
	go api.server.Serve(listener) //nolint:errcheck // it ends only when Close stops it
	return api, nil
}

// Close stops the API.
func (a *API) Close() error { return errors.Join(a.server.Close(), a.Handler.Close()) }

// FunctionsOf returns the functions that w's API last served, or else those of its project.
func FunctionsOf(w *world.World) *functions.Store {
	if api, ok := w.API().(*API); ok {
		return api.Functions
	}
	return functions.NewStore(cmp.Or(ProjectOf(w.Platform()), &project.Project{}).Edge)
}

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
