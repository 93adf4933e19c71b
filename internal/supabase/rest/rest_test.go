package rest_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"pgtrial/internal/supabase"
	"pgtrial/internal/supabase/worldtest"
	"pgtrial/internal/world"
)

const bodyBytes = 1 << 20

// server is the API of one test's world.
type server struct {
	*supabase.API
	world *world.World
	owner *pgxpool.Pool
	// reset is run before each case, and look gives the text that a case's stored is compared with.
	reset, look string
}

func serve(t *testing.T, migration string) *server {
	t.Helper()
	t.Parallel()
	o := worldtest.Options(t, worldtest.Migration(t, migration))
	o.Writable = true
	w := worldtest.StartWith(t, o)
	api, err := supabase.Serve(t.Context(), w, supabase.APIOptions{BodyBytes: bodyBytes})
	if err != nil {
		t.Fatal(err)
	}
	owner, err := w.Pool(t.Context(), "postgres")
	if err != nil {
		t.Fatal(err)
	}
	return &server{API: api, world: w, owner: owner}
}

func (s *server) exec(t *testing.T, sql string) {
	t.Helper()
	if _, err := s.owner.Exec(t.Context(), sql); err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
}

func (s *server) sign(t *testing.T, claims string) string {
	t.Helper()
	signed, err := s.Keys.Sign([]byte(claims))
	if err != nil {
		t.Fatal(err)
	}
	return signed
}

// user returns a token whose claim "name" the fixtures' policies go by.
func (s *server) user(t *testing.T, name string) string {
	t.Helper()
	return s.sign(t, fmt.Sprintf(`{"role": "authenticated", "name": %q}`, name))
}

// trip is a request and what must come of it. An empty expectation is not checked.
type trip struct {
	name  string
	after string // SQL to run first
	as    string // a token
	do    string // the method and the path
	with  string // headers, between " | "
	body  string

	status int
	want   string // the body: equal as JSON or as text, or nothing
	code   string
	says   string // a part of the body
	header string // as with is written; an empty value means that it is absent
	stored string
}

const (
	nothing   = "(nothing)"
	returning = "Prefer: return=representation"
	merging   = "Prefer: resolution=merge-duplicates"
	ignoring  = "Prefer: resolution=ignore-duplicates"
	counting  = "Prefer: count=exact"
	single    = "Accept: application/vnd.pgrst.object+json"
)

func headers(text string) http.Header {
	h := http.Header{}
	for line := range strings.SplitSeq(text, " | ") {
		if name, value, ok := strings.Cut(line, ":"); ok {
			h.Add(name, strings.TrimSpace(value))
		}
	}
	return h
}

// run makes each trip in turn, as a subtest.
func (s *server) run(t *testing.T, trips []trip) {
	t.Helper()
	for _, c := range trips {
		t.Run(fmt.Sprintf("%.80s", strings.TrimSpace(c.name+" "+c.do)), func(t *testing.T) {
			s.exec(t, s.reset+";"+c.after)
			s.check(t, c)
		})
	}
}

// check may be called from any goroutine.
func (s *server) check(t *testing.T, c trip) {
	t.Helper()
	method, path, _ := strings.Cut(c.do, " ")
	req, err := http.NewRequestWithContext(t.Context(), method, s.URL+"/rest/v1"+strings.ReplaceAll(path, " ", "%20"),
		strings.NewReader(c.body))
	if err != nil {
		t.Error(err)
		return
	}
	if req.Header = headers(c.with); c.as != "" {
		req.Header.Set("Authorization", "Bearer "+c.as)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Error(err)
		return
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		t.Error(err)
	}

	var refusal struct{ Code string }
	_ = json.Unmarshal(body, &refusal) // most bodies are not errors
	if resp.StatusCode != c.status || c.code != "" && refusal.Code != c.code || c.want != "" && !same(string(body), c.want) ||
		!strings.Contains(string(body), c.says) {
		t.Errorf("%.200s\n got %d %.600s\nwant %d %s %s %s", c.do, resp.StatusCode, body, c.status, c.code, c.want, c.says)
	}
	for name, want := range headers(c.header) {
		if got := resp.Header.Get(name); got != want[0] {
			t.Errorf("%s is %q, want %q", name, got, want[0])
		}
	}
	if c.stored != "" {
		var stored string
		if err := s.owner.QueryRow(t.Context(), "select coalesce(("+s.look+"), $1)", nothing).Scan(&stored); err != nil ||
			stored != c.stored {
			t.Errorf("stored %q (%v), want %q", stored, err, c.stored)
		}
	}
}

func same(got, want string) bool {
	var a, b any
	if json.Unmarshal([]byte(got), &a) != nil || json.Unmarshal([]byte(want), &b) != nil {
		return got == want || got == "" && want == nothing
	}
	return reflect.DeepEqual(a, b)
}
