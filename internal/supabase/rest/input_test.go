package rest_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"pgtrial/internal/supabase/rest/request"
	"pgtrial/internal/supabase/token"
)

func TestTokens(t *testing.T) {
	s := serve(t, `create table open (n int)`)
	strangers, err := token.NewKeys()
	if err != nil {
		t.Fatal(err)
	}
	encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	timed := func(claim string, from time.Duration) string {
		return s.sign(t, fmt.Sprintf(`{%q: %d}`, claim, time.Now().Add(from).Unix()))
	}
	parts, mighty := strings.Split(s.user(t, "ann"), "."), encode(`{"role":"service_role"}`)
	trips := []trip{
		{name: "empty", with: "Authorization: Bearer", status: 401, code: "PGRST301"},
		{name: "two parts", as: "a.b", status: 401, code: "PGRST301", says: "Expected 3 parts in JWT; got 2"},
		{name: "not base64", as: "!.!.!", status: 401, code: "PGRST301"},
		{name: "unsigned", as: encode(`{"alg":"none"}`) + "." + mighty + ".", status: 401, code: "PGRST301"},
		{name: "altered", as: parts[0] + "." + mighty + "." + parts[2], status: 401, code: "PGRST301"},
		{name: "another's key", as: strangers.ServiceRole, status: 401, code: "PGRST301"},
		{name: "expired", as: timed("exp", -time.Hour), status: 401, code: "PGRST303",
			header: `WWW-Authenticate: Bearer error="invalid_token", error_description="JWT expired"`},
		{name: "not yet valid", as: timed("nbf", time.Hour), status: 401, code: "PGRST303"},
		{name: "issued later", as: timed("iat", time.Hour), status: 401, code: "PGRST303"},
		{name: "within the slack", as: timed("iat", 25*time.Second), status: 200},
		{name: "mistyped claim", as: s.sign(t, `{"exp":"soon"}`), status: 401, code: "PGRST303"},
		{name: "fractional expiry", as: s.sign(t, `{"exp":99999999999.5}`), status: 401, says: "JWT expired"},
		{name: "no object", as: s.sign(t, `[]`), status: 401, code: "PGRST303"},
		{name: "unknown role", as: s.sign(t, `{"role":"a'; reset role; --"}`), status: 401, code: "22023"},
		{name: "forbidden role", as: s.sign(t, `{"role":"postgres"}`), status: 403, code: "42501"},
		{name: "another scheme", with: "Authorization: Basic abc", status: 200},
		{name: "audience", after: "alter role authenticator set pgrst.jwt_aud = 'us'", as: s.sign(t, `{"aud":["them"]}`),
			status: 401, code: "PGRST303"},
		{name: "no anonymous role", after: "alter role authenticator set pgrst.db_anon_role = ''", status: 401, code: "PGRST302"},
	}
	for i := range trips {
		trips[i].do = "GET /open"
	}
	s.run(t, trips)
}

func TestBadInput(t *testing.T) {
	s := serve(t, `create table t (id int primary key, up int references t, doc jsonb); insert into t values (1)`)
	s.look = `select count(*)::text from t`
	nest := func(open, core, shut string, depth int) string {
		return strings.Repeat(open, depth) + core + strings.Repeat(shut, depth)
	}
	const deep = request.MaxDepth
	trips := []trip{
		{do: "GET /t?select=" + nest("up(", "id", ")", deep), status: 200},
		{do: "GET /t?or=(" + nest("or(", "id.eq.1", ")", deep-1) + ")", status: 200},
		{do: "GET /t?select=" + nest("up(", "id", ")", deep+1), status: 400, code: "PGRST100", says: "nested more than"},
		{do: "GET /t?or=(" + nest("or(", "id.eq.1", ")", deep) + ")", status: 400, code: "PGRST100", says: "nested more than"},
		{do: "GET /t?select=doc" + strings.Repeat("->a", deep+1), status: 400, code: "PGRST100", says: "nested more than"},
		{do: "GET /t?select=" + strings.Repeat("up(),", request.MaxEmbeds) + "up()", status: 400,
			code: "PGRST100", says: "embedded resources"},
		{do: "GET /t?id=1", status: 400,
			want: `{"code":"PGRST100","hint":null,"message":"\"failed to parse filter (1)\" (line 1, ` +
				`column 1)","details":"unexpected \"1\" expecting \"not\" or operator (eq, gt, ...)"}`},
		{do: "GET /t?id=eq.%00", status: 400},
		{do: "GET /t?id=eq.%ff", status: 400},
		{do: `GET /t?select="id\" from t%3B drop table t%3B --"`, status: 400, code: "42703", stored: "1"},
		{do: "GET /t?select=id::int from t", status: 400, stored: "1"},
		{name: "too large", do: "POST /t", body: `{"id":2}` + strings.Repeat(" ", bodyBytes), status: 413, code: "PGRST102", stored: "1"},
		{name: "too deep", do: "POST /t", body: `{"id":2,"doc":` + nest("[", "", "]", request.MaxBodyDepth) + "}",
			status: 400, code: "PGRST102", stored: "1"},
	}
	for _, query := range []string{
		"id=eq", "id=is.maybe", "id=in.(1", "id=neq(any).{1}", "=eq.1", "select=id,", "select=up(id", "select=id::", "select=doc->",
		"order=", "order=id.sideways", "or=()", "or=(id.eq.1", "columns=", "on_conflict=,",
	} {
		trips = append(trips, trip{do: "DELETE /t?" + query, status: 400, code: "PGRST100", stored: "1"})
	}
	for _, body := range []string{"", "{", `{"id":2}x`, "[1]", "[null]", `[{"id":2},[]]`} {
		trips = append(trips, trip{name: body, do: "POST /t", body: body, status: 400, code: "PGRST102", stored: "1"})
	}
	s.run(t, trips)
}
