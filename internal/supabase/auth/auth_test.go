package auth_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"pgtrial/internal/supabase/auth"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/supabase/token"
	"pgtrial/internal/supabase/worldtest"
	"pgtrial/internal/world"
)

const (
	issuer        = "http://127.0.0.1:54321/auth/v1"
	passwordGrant = "POST /token?grant_type=password"
	refreshGrant  = "POST /token?grant_type=refresh_token"
)

// server is Auth over a world of its own.
type server struct {
	auth.Options
	t     *testing.T
	world *world.World
	db    *pgxpool.Pool // the role postgres
}

// start also makes the test parallel.
func start(t *testing.T, config, migration string) *server {
	t.Helper()
	t.Parallel()
	p := worldtest.Project(t, map[string]string{"config.toml": config, "migrations/1_test.sql": migration})
	o := worldtest.Options(t, p)
	o.Writable = true
	s := &server{t: t, world: worldtest.StartWith(t, o), Options: auth.Options{Config: p.Config.Auth, URL: issuer}}
	var err error
	s.Keys, err = token.NewKeys()
	s.must(err)
	s.Pool, err = s.world.Pool(t.Context(), "supabase_auth_admin")
	s.must(err)
	s.db, err = s.world.Pool(t.Context(), "postgres")
	s.must(err)
	return s
}

func (s *server) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// with returns a server over the same database, with other settings.
func (s *server) with(change func(*project.Auth)) *server {
	other := *s
	change(&other.Config)
	return &other
}

// do sends "METHOD /path" as supabase-js would. headers are names and values.
func (s *server) do(request, bearer, body string, headers ...string) reply {
	method, path, _ := strings.Cut(request, " ")
	r := httptest.NewRequestWithContext(s.t.Context(), method, path, strings.NewReader(body))
	r.Header.Set("X-Supabase-Api-Version", "2024-01-01")
	if bearer != "" {
		r.Header.Set("Authorization", "Bearer "+bearer)
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	w := httptest.NewRecorder()
	auth.New(s.Options).ServeHTTP(w, r)

	got := reply{ResponseRecorder: w, t: s.t, request: fmt.Sprintf("%s %.120s", request, body)}
	_ = json.Unmarshal(w.Body.Bytes(), &got.json) // some replies are not JSON
	if access := got.get("access_token"); access != absent {
		payload, err := s.Keys.Verify(access)
		if err != nil {
			s.t.Errorf("%s: %v", request, err)
		}
		var claims any
		_ = json.Unmarshal(payload, &claims) // a test then finds none
		got.json["claims"] = claims
	}
	return got
}

func (s *server) admin(request, body string) reply { return s.do(request, s.Keys.ServiceRole, body) }

// credentials is the body for name@x.test, with more members.
func credentials(name string, more ...string) string {
	return "{" + strings.Join(append([]string{`"email":"` + name + `@x.test"`, `"password":"secret1"`}, more...), ",") + "}"
}

func (s *server) signUp(name string, more ...string) reply {
	return s.do("POST /signup", "", credentials(name, more...))
}

func (s *server) signIn(name string) reply { return s.do(passwordGrant, "", credentials(name)) }

func (s *server) refresh(session reply) reply {
	return s.do(refreshGrant, "", `{"refresh_token":"`+session.get("refresh_token")+`"}`)
}

func (s *server) getUser(session reply) reply { return s.do("GET /user", session.token(), "") }

func (s *server) exec(sql string) {
	s.t.Helper()
	_, err := s.db.Exec(s.t.Context(), sql)
	s.must(err)
}

// selects checks the one value of a query.
func (s *server) selects(sql, want string) {
	s.t.Helper()
	var got string
	s.must(s.db.QueryRow(s.t.Context(), "select ("+sql+")::text").Scan(&got))
	if got != want {
		s.t.Errorf("%s\n got %s\nwant %s", sql, got, want)
	}
}

// reply is a response. A session's has its token's claims under "claims".
type reply struct {
	*httptest.ResponseRecorder
	t       *testing.T
	request string
	json    map[string]any
}

const (
	absent  = "(absent)"
	present = "(present)"
)

// get returns the value at a dotted path: a string as it is, and others as JSON.
func (r reply) get(path string) string {
	var at any = r.json
	for key := range strings.SplitSeq(path, ".") {
		found := false
		switch parent := at.(type) {
		case map[string]any:
			at, found = parent[key]
		case []any:
			if i, err := strconv.Atoi(key); err == nil && i < len(parent) {
				at, found = parent[i], true
			}
		}
		if !found {
			return absent
		}
	}
	if text, ok := at.(string); ok {
		return text
	}
	text, _ := json.Marshal(at)
	return string(text)
}

func (r reply) token() string { return r.get("access_token") }

// is checks the status, and then pairs of a path and its value.
func (r reply) is(status int, pairs ...string) reply {
	r.t.Helper()
	if r.Code != status {
		r.t.Errorf("%s: status %d, want %d: %s", r.request, r.Code, status, r.Body)
		return r
	}
	for i := 0; i < len(pairs); i += 2 {
		if got, want := r.get(pairs[i]), pairs[i+1]; got != want && (want != present || got == absent) {
			r.t.Errorf("%s: %s = %q, want %q", r.request, pairs[i], got, want)
		}
	}
	return r
}

func (r reply) ok(pairs ...string) reply {
	r.t.Helper()
	return r.is(http.StatusOK, pairs...)
}

func (r reply) fails(status int, code string) reply {
	r.t.Helper()
	return r.is(status, "code", code)
}

func (r reply) header(name, want string) reply {
	r.t.Helper()
	if got := r.Header().Get(name); got != want {
		r.t.Errorf("%s: %s = %q, want %q", r.request, name, got, want)
	}
	return r
}
