package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"pgtrial/internal/supabase/token"
)

func serving(handler http.Handler) func(context.Context, Env) (http.Handler, error) {
	return func(context.Context, Env) (http.Handler, error) { return handler, nil }
}

// echo answers with what it was sent.
func echo(name string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.WriteHeader(http.StatusAccepted)
		fmt.Fprintf(w, "%s %s [%s]%s", name, r.URL, r.Header.Get("Authorization"), body)
	}
}

func newGateway(t *testing.T, rest http.HandlerFunc, more ...Service) *Gateway {
	t.Helper()
	keys, err := token.NewKeys()
	if err != nil {
		t.Fatal(err)
	}
	g, err := New(t.Context(), append([]Service{
		{Prefix: "/rest/v1", Start: serving(rest), LogQuery: true},
		{Prefix: "/auth/v1", Start: serving(echo("auth"))},
		{Prefix: "/storage/v1", Name: "Storage"},
		{Prefix: "/realtime/v1", Name: "Realtime"},
		{Prefix: "/functions/v1", Name: "Edge Functions"},
	}, more...), Env{Keys: keys})
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func send(g *Gateway, method, target, body string, headers ...string) *httptest.ResponseRecorder {
	req := httptest.NewRequestWithContext(context.Background(), method, target, strings.NewReader(body))
	for header := range slices.Chunk(headers, 2) {
		if header[1] != "" {
			req.Header.Set(header[0], header[1])
		}
	}
	w := httptest.NewRecorder()
	g.ServeHTTP(w, req)
	return w
}

func TestKeysChooseTheAuthorization(t *testing.T) {
	g := newGateway(t, echo("rest"))
	k := g.env.Keys
	for _, tc := range []struct{ apikey, authorization, want string }{
		{k.SecretKey, "Bearer a.user.token", "Bearer a.user.token"},
		{k.Anon, "Bearer " + k.Anon, "Bearer " + k.Anon},
		{k.SecretKey, "Bearer " + k.SecretKey, "Bearer " + k.ServiceRole},
		{k.Publishable, "", "Bearer " + k.Anon},
		{k.Publishable, "Bearer " + k.SecretKey, "Bearer " + k.Anon},
		{k.ServiceRole, "", k.ServiceRole},
		{"sb_secret_wrong", "Bearer sb_secret_wrong", "sb_secret_wrong"},
		{"", "Bearer " + k.SecretKey, ""},
		{"", "", ""},
	} {
		if got := send(g, "GET", "/rest/v1/t", "", "apikey", tc.apikey, "Authorization", tc.authorization).
			Body.String(); got != "rest /t ["+tc.want+"]" {
			t.Errorf("apikey %.20q and %.30q: got %.60s", tc.apikey, tc.authorization, got)
		}
	}
}

func TestRoutes(t *testing.T) {
	g := newGateway(t, echo("rest"))
	for target, want := range map[string]string{
		"/rest/v1/a%2Fb?x=eq.1":  "202 rest /a%2Fb?x=eq.1",
		"/auth/v1/user":          "202 auth /user",
		"/storage/v1/object/a":   `501 {"message":"pgtrial does not serve Storage`,
		"/realtime/v1/websocket": `501 {"message":"pgtrial does not serve Realtime`,
		"/functions/v1/hello":    `501 {"message":"pgtrial does not serve Edge Functions`,
		"/rest/v10/t":            "404",
		"/":                      "404",
	} {
		w := send(g, "GET", target, "", "Origin", "http://localhost:3000")
		if got := fmt.Sprint(w.Code, " ", w.Body); !strings.HasPrefix(got, want) || w.Header().Get("Access-Control-Allow-Origin") != "*" ||
			!strings.Contains(w.Header().Get("Access-Control-Expose-Headers"), "Content-Range") {
			t.Errorf("%s: got %s with %v, want %s", target, got, w.Header(), want)
		}
	}
	w := send(g, "OPTIONS", "/rest/v1/t", "", "Origin", "http://localhost:3000", "Access-Control-Request-Method",
		"PATCH", "Access-Control-Request-Headers", "apikey,prefer")
	if w.Code != http.StatusOK || w.Header().Get("Access-Control-Allow-Headers") != "apikey,prefer" ||
		!strings.Contains(w.Header().Get("Access-Control-Allow-Methods"), "PATCH") {
		t.Errorf("a preflight got %d %v", w.Code, w.Header())
	}
}

func TestServicesAreToldWhoCalled(t *testing.T) {
	g := newGateway(t, func(w http.ResponseWriter, r *http.Request) {
		for _, name := range []string{"X-Forwarded-For", "X-Real-Ip", "X-Forwarded-Proto", "X-Forwarded-Host", "X-Forwarded-Port"} {
			fmt.Fprint(w, r.Header.Get(name), ";")
		}
	})
	for claimed, want := range map[string]string{"": "192.0.2.1", "198.51.100.7": "198.51.100.7, 192.0.2.1"} {
		got := send(g, "GET", "http://localhost:54321/rest/v1/t", "", "X-Forwarded-For", claimed, "X-Real-Ip", claimed).Body.String()
		if got != want+";192.0.2.1;http;localhost;54321;" {
			t.Errorf("claiming %q: got %s", claimed, got)
		}
	}
}

func TestTheLog(t *testing.T) {
	g := newGateway(t, func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) })
	user, err := g.env.Keys.Sign([]byte(`{"role": "authenticated", "sub": "u1"}`))
	if err != nil {
		t.Fatal(err)
	}
	send(g, "POST", "/rest/v1/t?select=id", `{"a": 1}`, "Authorization", "Bearer "+user)
	send(g, "POST", "/rest/v1/t", "", "Authorization", "Bearer "+user+"A")
	send(g, "POST", "/auth/v1/token?token=secret", `{"password": "secret"}`, "apikey", g.env.Keys.SecretKey)
	send(g, "GET", "/storage/v1/bucket", "")
	var got []string
	for _, e := range g.Log.Entries() {
		got = append(got, fmt.Sprintf("%d %s %s?%s %s/%s %d", e.Number, e.Method, e.Path, e.Query, e.Role, e.User, e.Status))
	}
	want := []string{
		`1 POST /rest/v1/t?select=id authenticated/u1 200`,
		`2 POST /rest/v1/t? / 200`,
		`3 POST /auth/v1/token? service_role/ 202`,
		`4 GET /storage/v1/bucket? / 501`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}

	for range keptEntries {
		send(g, "GET", "/", "")
	}
	if entries := g.Log.Entries(); len(entries) != keptEntries || entries[0].Number != 5 {
		t.Errorf("%d entries, from number %d", len(entries), entries[0].Number)
	}
}

// closing is a handler that counts how often it is closed.
type closing struct {
	http.HandlerFunc
	closed int
}

func (c *closing) Close() error {
	c.closed++
	return nil
}

func TestALazyServiceStartsOnceWhenItIsUsed(t *testing.T) {
	starts, handler := 0, &closing{HandlerFunc: echo("lazy")}
	g := newGateway(t, echo("rest"), Service{Name: "Lazy", Prefix: "/lazy", Lazy: true,
		Start: func(context.Context, Env) (http.Handler, error) {
			if starts++; starts == 1 {
				return nil, errors.New("no runtime")
			}
			return handler, nil
		}})
	if send(g, "GET", "/rest/v1/t", ""); starts != 0 || g.Pending("/lazy/a") == nil ||
		g.Pending("/rest/v1/t") != nil || g.Pending("/") != nil {
		t.Fatalf("started %d times before it was used, or the wrong service is pending", starts)
	}
	if w := send(g, "GET", "/lazy/a", ""); w.Code != http.StatusServiceUnavailable || g.Log.Entries()[1].Cause != "no runtime" {
		t.Errorf("a failed start gave %d, and the log %+v", w.Code, g.Log.Entries())
	}
	for range 2 {
		if got := send(g, "GET", "/lazy/a", "").Body.String(); got != "lazy /a []" || starts != 2 || g.Pending("/lazy/a") != nil {
			t.Errorf("got %s after %d starts", got, starts)
		}
	}
	if err := errors.Join(g.Close(), g.Close()); err != nil || handler.closed != 1 {
		t.Errorf("closed %d times: %v", handler.closed, err)
	}
}
