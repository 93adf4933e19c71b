// Package gateway is the entrance to a world's API, as Kong is on a local Supabase. It routes each request to a service,
// turns API keys into tokens, answers CORS and keeps a log. Streams and WebSockets pass through it.
package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
)

// Gateway is an http.Handler.
type Gateway struct {
	Log Log

	env    Env
	routes []*route
}

// New starts the services that are not Lazy. A request goes to the first service whose prefix it has.
func New(ctx context.Context, services []Service, env Env) (*Gateway, error) {
	g := &Gateway{env: env}
	if env.World != nil {
		env.World.WatchErrors(env.Logs.DatabaseError)
	}
	for _, service := range services {
		r := &route{Service: service}
		if g.routes = append(g.routes, r); r.Start == nil || r.Lazy {
			continue
		}
		if _, err := r.start(ctx, env); err != nil {
			return nil, errors.Join(err, g.Close())
		}
	}
	return g, nil
}

// Close stops the services.
func (g *Gateway) Close() (err error) {
	for _, r := range g.routes {
		err = errors.Join(err, r.close())
	}
	return err
}

// Pending returns a function that starts the service of this path, or nil if there is nothing to start. ServeHTTP does that
// by itself. Pending is for a caller who must tell the start's failures and writes from those of the request.
func (g *Gateway) Pending(path string) func(context.Context) error {
	r := g.find(path)
	if !r.pending() {
		return nil
	}
	return func(ctx context.Context) error {
		_, err := r.start(ctx, g.env)
		return err
	}
}

// find returns the route of a path. It has no Prefix if there is none.
func (g *Gateway) find(path string) *route {
	for _, r := range g.routes {
		if path == r.Prefix || strings.HasPrefix(path, r.Prefix+"/") {
			return r
		}
	}
	return &route{}
}

func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r = r.Clone(r.Context())
	g.authorize(r.Header)
	forward(r)
	to := g.find(r.URL.Path)
	w, finish := g.Log.record(w, r, g.env.Keys, to.LogQuery)
	defer func() { g.publish(finish(), to.Prefix) }()

	switch {
	case !to.OwnCORS && allowOrigins(w.Header(), r):
	case to.Prefix == "":
		refuse(w, http.StatusNotFound, "no Route matched with those values")
	case to.Start == nil:
		message := fmt.Sprintf("pgtrial does not serve %s (%s); it serves %s", to.Name, to.Prefix, g.served())
		refuse(w, http.StatusNotImplemented, message)
	default:
		if handler, err := to.start(r.Context(), g.env); err != nil {
			Explain(w, err)
			refuse(w, http.StatusServiceUnavailable, to.Name+" could not start")
		} else {
			http.StripPrefix(to.Prefix, handler).ServeHTTP(w, r)
		}
	}
}

// allowOrigins sets the headers of CORS, and reports whether r is a preflight request, which those answer.
func allowOrigins(header http.Header, r *http.Request) (preflight bool) {
	header.Set("Access-Control-Allow-Origin", "*")
	if r.Method == http.MethodOptions && r.Header.Get("Access-Control-Request-Method") != "" {
		header.Set("Access-Control-Allow-Methods", "GET,HEAD,PUT,PATCH,POST,DELETE,OPTIONS")
		header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
		header.Set("Access-Control-Max-Age", "3600")
		return true
	}
	if r.Header.Get("Origin") != "" {
		header.Set("Access-Control-Expose-Headers", "Content-Range, Content-Location, Content-Profile, Location, Preference-Applied, "+
			"Link, X-Total-Count, X-Supabase-Api-Version")
	}
	return false
}

func (g *Gateway) served() string {
	var prefixes []string
	for _, r := range g.routes {
		if r.Start != nil {
			prefixes = append(prefixes, r.Prefix)
		}
	}
	return strings.Join(prefixes, " and ")
}

func refuse(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]string{"message": message})
}

// forward adds the X-Forwarded headers, which tell a service who its client is. Projects read these
// from request.headers, for audit logs and rate limits.
func forward(r *http.Request) {
	peer, _, _ := net.SplitHostPort(r.RemoteAddr)
	host := url.URL{Host: r.Host}
	r.Header.Set("X-Forwarded-For", strings.Join(append(r.Header.Values("X-Forwarded-For"), peer), ", "))
	r.Header.Set("X-Real-Ip", peer)
	r.Header.Set("X-Forwarded-Proto", "http")
	r.Header.Set("X-Forwarded-Host", host.Hostname())
	r.Header.Set("X-Forwarded-Port", cmp.Or(host.Port(), "80"))
}

// authorize chooses the Authorization that a service sees. As on a local Supabase
// it refuses nothing: an unknown key is passed on without "Bearer", and so counts as none.
func (g *Gateway) authorize(header http.Header) {
	given := header.Get("Authorization")
	switch key := header.Get("Apikey"); {
	case given != "" && !strings.HasPrefix(given, "Bearer sb_"):
	case key == g.env.Keys.SecretKey:
		header.Set("Authorization", "Bearer "+g.env.Keys.ServiceRole)
	case key == g.env.Keys.Publishable:
		header.Set("Authorization", "Bearer "+g.env.Keys.Anon)
	case key != "":
		header.Set("Authorization", key)
	default:
		header.Del("Authorization")
	}
}
