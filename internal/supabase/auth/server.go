// Package auth stands in for Supabase Auth: the routes that an app with
// passwords needs, over the same tables, with the same refusals. It also says
// what a user's access token would hold, for code that acts as a user without one.
package auth

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"pgtrial/internal/supabase/gateway"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/supabase/token"
	"pgtrial/internal/world/postgres"
)

// Prefix is Auth's path at the gateway, and Role is the database role that it logs in as.
const (
	Prefix = "/auth/v1"
	Role   = "supabase_auth_admin"
)

// Options say which world a server belongs to.
type Options struct {
	Config project.Auth
	Keys   *token.Keys
	URL    string        // as clients see it, ending in /auth/v1; the iss claim
	Pool   *pgxpool.Pool // logs in as supabase_auth_admin
}

// The real server's defaults, which config.toml cannot change.
const (
	maxBodyBytes    = 1 << 20
	maxRequestTime  = 10 * time.Second
	defaultAudience = "authenticated"
	defaultRole     = "authenticated"
	adminRole       = "service_role"
)

// Start is Auth as a service of the gateway.
func Start(ctx context.Context, env gateway.Env) (http.Handler, error) {
	if env.Config.Auth.Off {
		return gateway.Off("auth"), nil
	}
	pool, err := env.World.Pool(ctx, Role)
	if err != nil {
		return nil, err
	}
	o := Options{Config: env.Config.Auth, Keys: env.Keys, URL: env.URL + Prefix, Pool: pool}
	if env.Auth == "" {
		return New(o), nil
	}
	variables := func(port int) []string { return RealEnv(o, postgres.URL(pool.Config().ConnConfig), port) }
	return gateway.Program{Path: env.Auth, Args: []string{"serve"}, Env: variables, Ready: "/health"}.Start(ctx, env.World)
}

// New returns the server. Paths must arrive without the /auth/v1 prefix, and
// with any API key already turned into an Authorization header.
func New(o Options) http.Handler {
	if o.Config.TokenLifetime == 0 {
		o.Config.TokenLifetime = time.Hour
	}
	o.Config.MinPasswordLength = max(o.Config.MinPasswordLength, leastPasswordLength)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), maxRequestTime)
		defer cancel()
		c := &call{Options: &o, w: w, r: r.WithContext(ctx)}
		if err := c.route(); err != nil {
			if errors.Is(ctx.Err(), context.DeadlineExceeded) {
				err = errTimeout
			}
			c.sendError(err)
		}
	})
}

// call is one request, and what is known so far about its sender.
type call struct {
	*Options
	w http.ResponseWriter
	r *http.Request

	bearer  *bearerClaims
	user    *account // the bearer's, once looked up
	session *session // nil too when the token names none
	target  *account // the user in an admin route's path
}

// methods are the handlers of a path. A handler returns what to send as JSON, or nil for no content.
type methods map[string]func(*call) (any, error)

var routes = map[string]methods{
	"/health":                {http.MethodGet: (*call).health},
	"/settings":              {http.MethodGet: (*call).settings},
	"/.well-known/jwks.json": {http.MethodGet: (*call).publicKeys},
	"/signup":                {http.MethodPost: (*call).signUp},
	"/token":                 {http.MethodPost: (*call).grant},
	"/logout":                {http.MethodPost: (*call).logOut},
	"/user":                  {http.MethodGet: (*call).getUser, http.MethodPut: (*call).updateUser},
	"/admin/users":           {http.MethodGet: (*call).adminList, http.MethodPost: (*call).adminCreate},
	"/admin/users/{id}": {http.MethodGet: (*call).adminGet, http.MethodPut: (*call).adminUpdate,
		http.MethodDelete: (*call).adminDelete},
}

// unserved are the real server's other routes, each with all that is below it.
var unserved = []string{
	"/.well-known/oauth-authorization-server", "/.well-known/openid-configuration",
	"/admin/audit", "/admin/custom-providers", "/admin/generate_link", "/admin/oauth", "/admin/sso",
	"/admin/users/{id}/factors", "/admin/users/{id}/passkeys",
	"/authorize", "/callback", "/factors", "/invite", "/magiclink", "/oauth", "/otp", "/passkeys",
	"/reauthenticate", "/recover", "/resend", "/scim", "/sso", "/user/identities", "/user/oauth", "/verify",
}

func (c *call) route() error {
	path := strings.TrimSuffix(c.r.URL.Path, "/")
	under := func(prefix string) bool { return strings.HasPrefix(path+"/", prefix+"/") }
	rest, namesUser := strings.CutPrefix(path, "/admin/users/")
	id, _, _ := strings.Cut(rest, "/")
	if namesUser {
		path = "/admin/users/{id}" + rest[len(id):]
	}

	// Under /admin and /user, credentials come before a wrong path or method.
	var err error
	switch {
	case under("/admin"):
		if err = c.requireAdmin(); err == nil && namesUser {
			err = c.findTarget(id)
		}
	case under("/user"):
		err = c.requireUser()
	}
	if err != nil {
		return err
	}

	switch handlers := routes[path]; {
	case handlers[c.r.Method] != nil:
		reply, err := handlers[c.r.Method](c)
		if err != nil {
			return err
		} else if reply != nil {
			return c.send(http.StatusOK, reply)
		}
		c.w.WriteHeader(http.StatusNoContent)
	case handlers != nil:
		for method := range handlers {
			c.w.Header().Add("Allow", method)
		}
		c.w.WriteHeader(http.StatusMethodNotAllowed)
	case slices.ContainsFunc(unserved, under):
		return notServed(c.r.Method + " " + path)
	default:
		http.NotFound(c.w, c.r)
	}
	return nil
}

func (c *call) body() ([]byte, error) {
	body, err := io.ReadAll(http.MaxBytesReader(c.w, c.r.Body, maxBodyBytes))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, refuse(http.StatusRequestEntityTooLarge, "request_entity_too_large",
			"Request body too large (max %d bytes)", maxBodyBytes)
	} else if err != nil {
		return nil, failure("Could not read body into byte slice", err)
	}
	return body, nil
}

// read decodes the body into params. Unknown fields are ignored.
func (c *call) read(params any) error {
	body, err := c.body()
	if err != nil {
		return err
	}
	return decode(body, params)
}

func decode(body []byte, params any) error {
	if err := json.Unmarshal(body, params); err != nil {
		return refuse(http.StatusBadRequest, "bad_json", "Could not parse request body as JSON: %v", err)
	}
	return nil
}

func (c *call) send(status int, reply any) error {
	body, err := json.Marshal(reply)
	if err != nil {
		return err
	}
	c.w.Header().Set("Content-Type", "application/json")
	c.w.WriteHeader(status)
	_, _ = c.w.Write(body) // a client that has left cannot be told
	return nil
}

// audience is the set of users that the request is about.
func (c *call) audience() string {
	if aud := c.r.Header.Get("X-JWT-AUD"); aud != "" {
		return aud
	}
	if b := c.bearer; b != nil && b.Role != adminRole && len(b.Audience) > 0 && b.Audience[0] != "" {
		return b.Audience[0]
	}
	return defaultAudience
}

// address is the client's IP address, or "".
func (c *call) address() string {
	for hop := range strings.SplitSeq(c.r.Header.Get("X-Forwarded-For"), ",") {
		if addr, err := netip.ParseAddr(strings.TrimSpace(hop)); err == nil && addr.Zone() == "" {
			return addr.String()
		}
	}
	if peer, err := netip.ParseAddrPort(c.r.RemoteAddr); err == nil {
		return peer.Addr().WithZone("").String()
	}
	return ""
}

func (c *call) health() (any, error) {
	return map[string]string{
		"version":     "pgtrial",
		"name":        "GoTrue",
		"description": "GoTrue is a user registration and authentication API",
	}, nil
}

func (c *call) publicKeys() (any, error) {
	c.w.Header().Set("Cache-Control", "public, max-age=600")
	return map[string][]token.JWK{"keys": {c.Keys.Public()}}, nil
}

const otherProviders = `apple azure bitbucket discord facebook figma fly github gitlab google kakao keycloak
	linkedin linkedin_oidc notion phone slack slack_oidc snapchat spotify twitch twitter workos zoom`

func (c *call) settings() (any, error) {
	providers := map[string]bool{"email": c.Config.EmailSignup, "anonymous_users": c.Config.AnonymousSignIn}
	for name := range strings.FieldsSeq(otherProviders) {
		providers[name] = false
	}
	return map[string]any{
		"external":                         providers,
		"disable_signup":                   !c.Config.Signup,
		"mailer_autoconfirm":               !c.Config.ConfirmEmail,
		"phone_autoconfirm":                true,
		"sms_provider":                     "",
		"saml_enabled":                     false,
		"saml_private_key_next_configured": false,
		"passkeys_enabled":                 false,
	}, nil
}
