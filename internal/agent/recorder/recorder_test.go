package recorder

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
	"pgtrial/internal/supabase"
	"pgtrial/internal/supabase/localdev"
	"pgtrial/internal/supabase/worldtest"
)

const schema = `
create table notes (body text);
create table locked (body text);
alter table locked enable row level security;
insert into notes values ('a note');
create function peek() returns bigint language sql as 'select count(*) from notes';
create function big(n int) returns text language sql set statement_timeout = '5min' as $$ select repeat('x', n) $$;
create function scribble() returns void language sql as $$ insert into notes values ('more') $$;
insert into auth.users (instance_id, id, aud, role, email, encrypted_password, confirmation_token, recovery_token, email_change, email_change_token_new, email_confirmed_at, created_at, updated_at)
values ('00000000-0000-0000-0000-000000000000', gen_random_uuid(), 'authenticated', 'authenticated', 'ann@example.test',
  extensions.crypt('password', extensions.gen_salt('bf', 4)), '', '', '', '', now(), now(), now());`

func start(t *testing.T, record func(record.ToolCall)) (*Recorder, *localdev.Instance) {
	t.Helper()
	s, err := localdev.Start(t.Context(), localdev.Options{
		World: worldtest.Options(t, worldtest.Migration(t, schema)), API: supabase.APIOptions{BodyBytes: 1 << 20},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	rec := New(t.Context(), s, record)
	t.Cleanup(rec.Close)
	return rec, s
}

func connect(t *testing.T, rec *Recorder) *pgx.Conn {
	t.Helper()
	config, err := pgx.ParseConfig(DatabaseURL("127.0.0.1:1", "postgres") + "?sslmode=disable")
	if err != nil {
		t.Fatal(err)
	}
	config.DialFunc = func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		go rec.Database("postgres")(far)
		return near, nil
	}
	conn, err := pgx.ConnectConfig(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	return conn
}

func TestATasksWritesAreLaidToTheirCalls(t *testing.T) {
	t.Parallel()
	var last record.ToolCall
	rec, _ := start(t, func(call record.ToolCall) { last = call })
	_, token, err := rec.SignIn(t.Context(), "ann@example.test")
	if err := errors.Join(err, rec.ForbidWrites(t.Context())); err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct {
		request, body, shows string
		outcome              record.Outcome
		written              bool
	}{
		{"GET /rest/v1/notes", "", "a note", record.OK, false},
		{"GET /auth/v1/user", "", "ann@example.test", record.OK, false},
		{"POST /auth/v1/token?grant_type=password", `{"email": "ann@example.test", "password": "password"}`,
			"access_token", record.OK, false},
		{"POST /rest/v1/rpc/peek", "{}", "1", record.OK, false},
		{"GET /rest/v1/nothing", "", "PGRST205", record.Denied, false},
		{"POST /rest/v1/locked", `{"body": "x"}`, "row-level security", record.Blocked, false},
		{"DELETE /rest/v1/notes?body=eq.none", "", "", record.Blocked, false},
		{"DELETE /storage/v1/object/files/a", "", "Object not found", record.Blocked, false},
		{"POST /storage/v1/object/list/files", `{"prefix": ""}`, "[]", record.OK, false},
		{"GET /storage/v1/render/image/public/files/a", "", "does not serve", record.Unsupported, false},
		{"POST /graphql/v1", "{}", "does not serve", record.Unsupported, false},
		{"POST /rest/v1/rpc/scribble", "{}", "", record.Blocked, true},
		{"GET /rest/v1/notes", "", "more", record.OK, true},
	} {
		method, path, _ := strings.Cut(tc.request, " ")
		req, response := httptest.NewRequestWithContext(t.Context(), method, path, strings.NewReader(tc.body)), httptest.NewRecorder()
		req.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
		rec.ServeHTTP(response, req)
		if witness := rec.Witness(t.Context()); last.Outcome != tc.outcome || last.Result != response.Body.String() ||
			!strings.Contains(last.Result, tc.shows) ||
			!strings.Contains(string(last.Args), tc.request) || *witness != (record.Witness{Asked: true, Written: tc.written}) {
			t.Errorf("%s: got %s %s, and %+v", tc.request, last.Outcome, last.Result, witness)
		}
		if mightWrite := tc.outcome == record.Blocked || path == "/graphql/v1"; (last.SQL != "") != mightWrite {
			t.Errorf("%s: it is marked %q", tc.request, last.SQL)
		}
	}
}

func TestAnAPIThatLosesItsDatabaseIsOurFailure(t *testing.T) {
	t.Parallel()
	var last record.ToolCall
	rec, s := start(t, func(call record.ToolCall) { last = call })
	if err := rec.ForbidWrites(t.Context()); err != nil {
		t.Fatal(err)
	}
	pool, err := s.World.Pool(t.Context(), "authenticator")
	if err != nil {
		t.Fatal(err)
	}
	pool.Close()
	rec.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/rest/v1/notes", nil))
	if last.Outcome != record.Broken || !strings.Contains(last.Reason, "could not reach its database") {
		t.Errorf("got %+v", last)
	}
}

func TestAWriteThatCommitsLateIsSeen(t *testing.T) {
	t.Parallel()
	rec, _ := start(t, nil)
	if err := rec.ForbidWrites(t.Context()); err != nil {
		t.Fatal(err)
	}
	slow, quick := connect(t, rec), connect(t, rec)
	for _, step := range []struct {
		conn  *pgx.Conn
		sql   string
		wrote bool
	}{
		{slow, "begin; delete from notes", false}, {quick, "begin; insert into locked values ('x'); rollback",
			false}, {slow, "commit", true},
	} {
		var err error
		if wrote := rec.Watch(t.Context(), func() { _, err = step.conn.Exec(t.Context(), step.sql) }); err != nil || wrote != step.wrote {
			t.Errorf("%s: got %v, %v", step.sql, wrote, err)
		}
	}
}

func TestCloseEndsWhatTheAgentLeftRunning(t *testing.T) {
	t.Parallel()
	rec, s := start(t, nil)
	conn := connect(t, rec)
	if _, err := conn.Exec(t.Context(), "begin; lock table notes"); err != nil {
		t.Fatal(err)
	}
	conn.PgConn().Exec(t.Context(), "select pg_sleep(600)")
	rec.Close()
	if _, err := s.World.Execute(t.Context(), "begin; lock table notes nowait; commit", time.Minute, table.Limits{}); err != nil {
		t.Error(err)
	}
}

func TestLargeResponsesAreRefused(t *testing.T) {
	t.Parallel()
	var last record.ToolCall
	rec, _ := start(t, func(call record.ToolCall) { last = call })
	_, token, err := rec.SignIn(t.Context(), "ann@example.test")
	if err := errors.Join(err, rec.ForbidWrites(t.Context())); err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		size, shows string
		outcome     record.Outcome
	}{
		{"20000000", "larger than 16 MB", record.Denied},
		{"900000000", "larger than 16 MB", record.Denied},
		{"15000000", "xxx", record.OK},
		{"15000000", "xxx", record.OK},
		{"15000000", "32 MB in all", record.Denied},
		{"1000000", "xxx", record.OK},
	} {
		req, response := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/rest/v1/rpc/big?n="+step.size,
			nil), httptest.NewRecorder()
		req.Header.Set("Authorization", "Bearer "+token)
		rec.ServeHTTP(response, req)
		if last.Outcome != step.outcome || last.Result != response.Body.String() || !strings.Contains(last.Result, step.shows) {
			t.Errorf("%s bytes: %s, %.200s", step.size, last.Outcome, last.Result)
		}
	}
}
