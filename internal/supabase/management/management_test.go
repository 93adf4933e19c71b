package management

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"mime/multipart"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgtrial/internal/check/catalog"
	"pgtrial/internal/supabase"
	"pgtrial/internal/supabase/logs"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/supabase/worldtest"
)

const schema = `
create type mood as enum ('calm', 'it''s "bad"');
create table teams (id int primary key generated always as identity);
create table notes (id bigint primary key, team int not null references teams, "the mood" mood[], at timestamptz not null default now());
create view counts as select count(*) from notes;
insert into teams default values;
insert into notes values (9007199254740993, 1);
create function wipe() returns void language sql security definer set search_path = public as 'delete from notes';
create function find(team int, most int default 1) returns table (id bigint) language sql set search_path = '' as 'select 1::bigint';`

type fixture struct {
	*testing.T
	server *Server
	api    *supabase.API
	last   Call
}

func (f *fixture) send(method, path, contentType string, body io.Reader) (int, string) {
	if !strings.HasPrefix(path, "/v1/") {
		path = "/v1/projects/" + project.Ref + path
	}
	r, w := httptest.NewRequestWithContext(f.Context(), method, path, body), httptest.NewRecorder()
	r.Header.Set("Authorization", "Bearer "+f.server.Token)
	r.Header.Set("Content-Type", contentType)
	r.Header.Set("Accept", "multipart/form-data")
	f.server.ServeHTTP(w, r)
	return w.Code, w.Body.String()
}

func (f *fixture) expect(line string, body any, status int, pattern string) {
	f.Helper()
	method, path, _ := strings.Cut(line, " ")
	raw, _ := json.Marshal(body)
	got, text := f.send(method, path, "application/json", bytes.NewReader(raw))
	if got != status || !regexp.MustCompile(`(?s)`+pattern).MatchString(text) {
		f.Errorf("%s %s: got %d %s\nwant %d %s", line, raw, got, text, status, pattern)
	}
}

func TestTheAPI(t *testing.T) {
	options := worldtest.Options(t, worldtest.Migration(t, schema))
	options.Writable = true
	api, err := supabase.Serve(t.Context(), worldtest.StartWith(t, options), supabase.APIOptions{Logs: &logs.Store{}, BodyBytes: 1 << 20})
	if err != nil {
		t.Fatal(err)
	}
	f := &fixture{api: api}
	f.server = &Server{
		Token: NewToken(), Timeout: 20 * time.Second, BodyBytes: 1 << 16, Watch: func(c Call) { f.last = c },
		Project: func(context.Context) (*supabase.API, error) { return api, nil },
	}
	for _, part := range []struct {
		name string
		test func(*fixture)
	}{
		{"access", testAccess}, {"sql", testSQL}, {"read-only", testReadOnly}, {"types", testTypes}, {"advisors", testAdvisors},
		{"migrations", testMigrations}, {"logs", testLogs}, {"functions", testFunctions},
	} {
		t.Run(part.name, func(t *testing.T) {
			f.T = t
			part.test(f)
		})
	}
}

func testAccess(f *fixture) {
	for _, given := range []string{"", "Bearer " + NewToken(), "Bearer " + f.api.Keys.ServiceRole} {
		r, w := httptest.NewRequestWithContext(f.Context(), "GET", "/v1/projects", nil), httptest.NewRecorder()
		r.Header.Set("Authorization", given)
		if f.server.ServeHTTP(w, r); w.Code != 401 {
			f.Errorf("with %q: got %d", given, w.Code)
		}
	}
	f.expect("GET /v1/projects", nil, 200, `"ref":"`+project.Ref)
	f.expect("GET /v1/projects/another/api-keys", nil, 404, `not found`)
	f.expect("GET /config/storage", nil, 200, `"fileSizeLimit":52428800`)
	f.expect("GET /storage/buckets", nil, 200, `^\[\]$`)
	f.expect("GET /api-keys", nil, 200, f.api.Keys.Publishable+`.*"sb_secret_\w{5}·`)
	f.expect("GET /api-keys?reveal=true", nil, 200, f.api.Keys.SecretKey)
	if f.expect("POST /branches", nil, 501, `does not serve POST /v1/projects/\w+/branches`); !f.last.Unserved() || !f.last.Changes {
		f.Errorf("the watcher was told %+v", f.last)
	}
	f.expect("POST /database/query", Query{SQL: strings.Repeat(" ", 1<<16)}, 501, `body_bytes`)
}

func testSQL(f *fixture) {
	const query = "POST /database/query"
	f.expect(query, Query{SQL: "select current_user, rolsuper from pg_roles where rolname = session_user"}, 201,
		`^\[\{"current_user":"postgres","rolsuper":false\}\]$`)
	f.expect(query, Query{SQL: "select id, $2::text as none from notes where team = $1", Parameters: []any{1, nil}}, 201,
		`^\[\{"id":9007199254740993,"none":null\}\]$`)
	f.expect(query, Query{SQL: "set role supabase_admin"}, 400, `42501`)
	f.expect(query, Query{SQL: "delete from notes; select 1/0"}, 400, `Failed to run sql query: ERROR:  22012`)
	f.expect(query, Query{SQL: "begin; delete from notes returning team"}, 201, `"team":1`)
	f.expect(query, Query{SQL: "update notes set team = 1"}, 201, `^\[\]$`)
	f.expect(query, Query{SQL: "select count(*) from notes"}, 201, `"count":1`)
	f.expect(query, Query{SQL: "-- nothing"}, 400, `no statement`)
	f.expect(query, Query{SQL: "table pg_stat_statements"}, 501, `does not collect`)
	f.expect(query, "text", 400, `cannot be read`)
}

func testReadOnly(f *fixture) {
	const query = "POST /database/query"
	f.expect(query, Query{SQL: "begin; select 1; commit; select current_user, count(*) from notes", ReadOnly: true}, 201,
		`"supabase_read_only_user","count":1`)
	for _, sql := range []string{
		"delete from notes",
		"select wipe()",
		"commit; select wipe()",
		"set transaction read write; select wipe()",
		"commit and chain; set transaction read write; select wipe()",
		"rollback and chain; set transaction read write; select wipe(); commit",
		"set default_transaction_read_only = off; commit; begin read write; select wipe(); commit",
		"reset transaction_read_only; select wipe(); commit",
		"set role postgres; delete from notes",
	} {
		f.expect(query, Query{SQL: sql, ReadOnly: true}, 400, `Failed to run sql query`)
	}
	f.expect(query+"/read-only", Query{SQL: "select wipe()"}, 400, `25006`)
	// PostgreSQL 15 runs this one without an error.
	raw, _ := json.Marshal(Query{
		SQL: "do $$ begin reset transaction_read_only; perform wipe(); set transaction read only; end $$; commit", ReadOnly: true,
	})
	f.send("POST", "/database/query", "application/json", bytes.NewReader(raw))
	f.expect(query, Query{SQL: "select count(*) from notes"}, 201, `"count":1`)
}

func testTypes(f *fixture) {
	var reply struct{ Types string }
	_, text := f.send("GET", "/types/typescript", "", nil)
	if err := json.Unmarshal([]byte(text), &reply); err != nil {
		f.Fatal(err)
	}
	got := strings.Join(strings.Fields(reply.Types), " ")
	for _, want := range []string{
		`notes: { Row: { at: string id: number team: number "the mood": Database["public"]["Enums"]["mood"][] | null } ` +
			`Insert: { at?: string id: number`,
		`foreignKeyName: "notes_team_fkey" columns: ["team"] isOneToOne: false referencedRelation: "teams" referencedColumns: ["id"]`,
		`teams: { Row: { id: number } Insert: { id?: never }`,
		`Views: { counts: { Row: { count: number | null } Relationships: [] } }`,
		`find: { Args: { most?: number team: number } Returns: { id: number }[] } wipe: { Args: never Returns: undefined }`,
		`mood: "calm" | "it's \"bad\""`,
	} {
		if !strings.Contains(got, want) {
			f.Errorf("the types lack %s\n%s", want, reply.Types)
		}
	}
}

func testAdvisors(f *fixture) {
	f.expect("GET /advisors/security", nil, 200, `"name":"rls_disabled_in_public","title":"RLS Disabled in Public","level":"ERROR".*`+
		`lint=0013_rls_disabled_in_public","metadata":\{"name":"notes","schema":"public","type":"table"\}.*"name":"wipe"`)
	f.expect("GET /advisors/performance", nil, 200, `^\{"lints":\[\{"name":"unindexed_foreign_keys"[^{]*notes_team_fkey[^{]*\{[^{]*$`)
	f.expect("POST /database/query", Query{SQL: "create unique index on notes (team)"}, 201, ``)
	f.expect("GET /advisors/performance", nil, 200, `^\{"lints":\[\]\}$`)

	// Package catalog shows each rule both hold and fail. Only our own two have a hyphen.
	rules := slices.DeleteFunc(catalog.Rules(), func(rule string) bool { return strings.Contains(rule, "-") })
	var served []string
	for _, kind := range slices.Concat(advisors["security"], advisors["performance"]) {
		served = append(served, kind.rule)
	}
	if slices.Sort(served); !slices.Equal(served, rules) {
		f.Errorf("the lints are %q, and the rules %q", served, rules)
	}
}

func testMigrations(f *fixture) {
	const migrate = "POST /database/migrations"
	f.expect(migrate, object{"name": "one", "query": "create table a ()"}, 200, `^\{\}$`)
	f.expect(migrate, object{"name": "two", "query": "create table b ()"}, 200, `^\{\}$`)
	if f.expect(migrate, object{"name": "bad", "query": "create table c (); create table a ()"}, 400, `42P07`); !f.last.OfSQL() {
		f.Errorf("the watcher was told %+v", f.last)
	}
	f.expect(migrate, object{"name": "empty"}, 400, `must have a statement`)
	f.expect("GET /database/migrations", nil, 200,
		`^\[\{"version":"1","name":"test"\},\{"version":"\d{14}","name":"one"\},\{[^{]*"two"\}\]$`)
	f.expect("POST /database/query", Query{SQL: "select to_regclass('c')"}, 201, `null`)
}

func testLogs(f *fixture) {
	request := httptest.NewRequestWithContext(f.Context(), "POST", "/rest/v1/notes", strings.NewReader(`{"id": 2, "team": 404}`))
	request.Header.Set("Content-Type", "application/json")
	f.api.Handler.ServeHTTP(httptest.NewRecorder(), request)
	ask := func(sql string) string { return "GET /analytics/endpoints/logs?sql=" + url.QueryEscape(sql) }
	f.expect(ask(`select log_attributes['response.status_code'] as s from logs where source = 'edge_logs'`), nil, 200,
		`"result":\[\{"s":"409"\}\]`)
	f.expect(ask(`select log_attributes['parsed.user_name'] as who, log_attributes['parsed.sql_state_code'] as code from logs
		where source = 'postgres_logs'`), nil, 200,
		`"postgres","code":"22012".*"supabase_read_only_user","code":"25006".*"authenticator","code":"23503"`)
	f.expect(ask(`select count() as n from logs`)+"&iso_timestamp_end=2020-01-01T00:00:00Z", nil, 200, `"n":0`)
	f.expect(ask(`select * from notes`), nil, 400, `Unknown table notes`)
	f.expect(ask(`select sipHash64(id) from logs`), nil, 501, `no function sipHash64`)
	f.expect("POST /database/query", Query{SQL: "table logs"}, 400, `42P01`)
}

func testFunctions(f *fixture) {
	deploy := func(metadata string, names ...string) (int, string) {
		var body bytes.Buffer
		form := multipart.NewWriter(&body)
		_ = form.WriteField("metadata", metadata)
		for _, name := range names {
			part, _ := form.CreateFormFile("file", name)
			_, _ = io.WriteString(part, "// "+name)
		}
		_ = form.Close()
		return f.send("POST", "/functions/deploy?slug=hello", form.FormDataContentType(), &body)
	}
	f.expect("GET /functions/hello", nil, 404, `not found`)
	if status, text := deploy(`{"entrypoint_path": "main.ts"}`, "index.ts"); status != 400 {
		f.Errorf("with no entrypoint: %d %s", status, text)
	}
	status, text := deploy(`{"entrypoint_path": "./index.ts"}`, "index.ts", "lib/a.ts")
	if status != 201 || !strings.Contains(text, `"verify_jwt":true`) {
		f.Errorf("got %d %s", status, text)
	}
	deploy(`{"entrypoint_path": "index.ts", "verify_jwt": false}`, "index.ts", "lib/b.ts")
	f.expect("GET /functions", nil, 200, `"file:///tmp/user_fn_\w+_[\w-]+_2/source/index.ts".*"verify_jwt":false,"version":2\}\]`)
	f.expect("GET /functions/hello/body", nil, 200, `filename="source/lib/b.ts".*// lib/b.ts`)
	f.expect("DELETE /functions/hello", nil, 200, ``)
	f.expect("GET /functions", nil, 200, `^\[\]$`)

	f.expect("POST /secrets", []object{{"name": "KEY", "value": "a"}}, 201, ``)
	f.expect("POST /secrets", []object{{"name": "SUPABASE_URL", "value": "a"}}, 400, `SUPABASE_`)
	f.expect("GET /secrets", nil, 200, `"name":"KEY".*"value":"ca978112ca1bbdca`)
	f.expect("DELETE /secrets", []string{"KEY"}, 200, ``)
	f.expect("DELETE /secrets", []string{"KEY"}, 404, ``)
}
