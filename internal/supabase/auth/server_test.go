package auth_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgtrial/internal/supabase/auth"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/supabase/token"
)

func TestRoutes(t *testing.T) {
	s := start(t, "", "")
	s.do("GET /health", "", "").ok("name", "GoTrue")
	s.do("GET /settings", "", "").ok("external.email", "true", "external.anonymous_users", "false", "mailer_autoconfirm", "true")
	s.do("GET /.well-known/jwks.json", "", "").ok("keys.0.alg", "ES256", "keys.0.x", present, "keys.0.d", absent, "keys.1", absent)
	s.do("GET /signup", "", "").is(405)
	for _, request := range []string{"GET /", "GET /otpx", "GET /admin/nothing", "GET /health/%00"} {
		s.admin(request, "").is(404)
	}
	for _, request := range []string{
		"POST /otp", "POST /magiclink", "POST /recover", "GET /verify", "GET /authorize", "POST /factors/1/verify", "POST /sso",
		"POST /invite", "POST /admin/generate_link", "POST /token?grant_type=pkce",
		"GET /admin/users/" + s.signUp("ann").get("user.id") + "/factors",
	} {
		if got := s.admin(request, "{}").fails(501, "not_implemented").get("message"); !strings.HasPrefix(got, "pgtrial does not serve") {
			t.Errorf("%s: %s", request, got)
		}
	}
}

func TestErrorFormats(t *testing.T) {
	s := start(t, "", "")
	const (
		older = `{"code":422,"error_code":"weak_password","msg":"Password should be at least 6 characters.",` +
			`"weak_password":{"reasons":["length"]}}`
		newer = `{"code":"weak_password","message":"Password should be at least 6 characters.","weak_password":{"reasons":["length"]}}`
	)
	for _, c := range []struct{ version, echo, body string }{
		{"", "", older}, {"2023-12-31", "", older}, {"latest", "", older},
		{"2024-01-01", "2024-01-01", newer}, {"2030-06-01", "2024-01-01", newer},
	} {
		got := s.do("POST /signup", "", credentials("ann", `"password":"x"`), "X-Supabase-Api-Version", c.version)
		if got.is(422).header("X-Supabase-Api-Version", c.echo); got.Body.String() != c.body {
			t.Errorf("version %q: %s", c.version, got.Body)
		}
	}
}

func TestBadBodies(t *testing.T) {
	s := start(t, "", "")
	session := s.signUp("ann")
	path := " /admin/users/" + session.get("user.id")
	for request, bearer := range map[string]string{
		"POST /signup": "", passwordGrant: "", refreshGrant: "", "PUT /user": session.token(),
		"POST /admin/users": s.Keys.ServiceRole, "PUT" + path: s.Keys.ServiceRole, "DELETE" + path: s.Keys.ServiceRole,
	} {
		for _, body := range []string{
			"{", "[]", "\x00", `{"email":1,"refresh_token":1,"should_soft_delete":1}`, strings.Repeat("[", 1<<19),
		} {
			s.do(request, bearer, body).fails(400, "bad_json")
		}
		s.do(request, bearer, "{}"+strings.Repeat(" ", 1<<20)).fails(413, "request_entity_too_large")
	}
}

func TestRealEnv(t *testing.T) {
	t.Parallel()
	keys, err := token.NewKeys()
	if err != nil {
		t.Fatal(err)
	}
	config := project.Auth{TokenLifetime: time.Minute, ConfirmEmail: true, TokenHook: []string{"private", "hook"}}
	env := auth.RealEnv(auth.Options{Config: config, Keys: keys, URL: issuer}, "postgres://db", 9999)
	for _, want := range []string{
		"GOTRUE_API_HOST=127.0.0.1", "GOTRUE_API_PORT=9999", "GOTRUE_DB_DATABASE_URL=postgres://db", "API_EXTERNAL_URL=" + issuer,
		"GOTRUE_JWT_SECRET=" + keys.Secret, "GOTRUE_JWT_EXP=60", "GOTRUE_DISABLE_SIGNUP=true", "GOTRUE_MAILER_AUTOCONFIRM=false",
		"GOTRUE_HOOK_CUSTOM_ACCESS_TOKEN_URI=pg-functions://postgres/private/hook",
	} {
		if !slices.Contains(env, want) {
			t.Errorf("no %s", want)
		}
	}
}
