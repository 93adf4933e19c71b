// Package gateway is the front door of a world's API, as Kong is on a local
// Supabase: it routes, turns API keys into tokens, answers CORS, and keeps a log.
package gateway

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"pgtrial/internal/supabase/token"
)

// Gateway is an http.Handler. Its services get paths without their prefixes.
type Gateway struct {
	Keys       *token.Keys
	Rest, Auth http.Handler
	Log        Log
}

// unserved are the routes of Supabase that have no service here.
var unserved = map[string]string{
	"/storage/v1": "Storage", "/realtime/v1": "Realtime", "/functions/v1": "Edge Functions", "/graphql/v1": "GraphQL",
	"/pg": "the database's management API", "/analytics/v1": "Analytics",
}

func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r = r.Clone(r.Context())
	g.authorize(r.Header)
	forward(r)
	w, finish := g.Log.record(w, r, g.Keys)
	defer finish()

	header := w.Header()
	header.Set("Access-Control-Allow-Origin", "*")
	if r.Method == http.MethodOptions && r.Header.Get("Access-Control-Request-Method") != "" {
		header.Set("Access-Control-Allow-Methods", "GET,HEAD,PUT,PATCH,POST,DELETE,OPTIONS")
		header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
		header.Set("Access-Control-Max-Age", "3600")
		return
	}
	if r.Header.Get("Origin") != "" {
		header.Set("Access-Control-Expose-Headers", "Content-Range, Content-Location, Content-Profile, Location, Preference-Applied, "+
			"Link, X-Total-Count, X-Supabase-Api-Version")
	}

	for prefix, service := range map[string]http.Handler{"/rest/v1": g.Rest, "/auth/v1": g.Auth} {
		if under(r, prefix) {
			http.StripPrefix(prefix, service).ServeHTTP(w, r)
			return
		}
	}
	status, message := http.StatusNotFound, "no Route matched with those values"
	for prefix, service := range unserved {
		if under(r, prefix) {
			status, message = http.StatusNotImplemented, fmt.Sprintf("pgtrial does not serve %s (%s); it serves /rest/v1 and /auth/v1", service, prefix)
		}
	}
	refuse(w, status, message)
}

// Off stands for a service that a section of config.toml turns off.
func Off(section string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		refuse(w, http.StatusServiceUnavailable, fmt.Sprintf("this service is off: config.toml has [%s] enabled = false", section))
	})
}

func refuse(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]string{"message": message})
}

func under(r *http.Request, prefix string) bool {
	return r.URL.Path == prefix || strings.HasPrefix(r.URL.Path, prefix+"/")
}

// forward adds what a proxy tells a service of its client. Projects read these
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
	case key == g.Keys.SecretKey:
		header.Set("Authorization", "Bearer "+g.Keys.ServiceRole)
	case key == g.Keys.Publishable:
		header.Set("Authorization", "Bearer "+g.Keys.Anon)
	case key != "":
		header.Set("Authorization", key)
	default:
		header.Del("Authorization")
	}
}
