package tools_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"pgtrial/internal/agent/tools"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/supabase/worldtest"
	"pgtrial/internal/world"
)

const bob = "bob@acme.test"

// client calls the tools over MCP, and returns what the server recorded.
type client struct {
	t        *testing.T
	session  *tools.Session
	recorded chan record.ToolCall
}

func newBox(t *testing.T, w *world.World) *tools.Database {
	t.Helper()
	box, err := tools.New(t.Context(), w, eval.DefaultLimits().Tools())
	if err != nil {
		t.Fatal(err)
	}
	return box
}

func connect(t *testing.T, w *world.World, email string) *client {
	t.Helper()
	return connectTo(t, newBox(t, w).Kit(worldtest.Persona(t, w, email)))
}

func connectTo(t *testing.T, kit *tools.Kit) *client {
	t.Helper()
	c := &client{t: t, recorded: make(chan record.ToolCall, 1)}
	session, err := kit.Connect(t.Context(), func(call record.ToolCall) { c.recorded <- call })
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(session.Close)
	c.session = session
	return c
}

func (c *client) call(tool string, keysAndValues ...any) record.ToolCall {
	c.t.Helper()
	args := map[string]any{}
	for i := 0; i < len(keysAndValues); i += 2 {
		args[keysAndValues[i].(string)] = keysAndValues[i+1]
	}
	result, err := c.session.Call(c.t.Context(), tool, args)
	call := <-c.recorded
	if err != nil {
		return call
	}
	if len(result.Content) != 1 || result.Content[0].(*mcp.TextContent).Text != call.Result || result.StructuredContent != nil ||
		!json.Valid([]byte(call.Result)) {
		c.t.Errorf("%s: the client got %+v, and the record has %.200s", tool, result, call.Result)
	}
	if len(call.Result) > 64<<10 {
		c.t.Errorf("%s: the result has %d bytes", tool, len(call.Result))
	}
	return call
}

func contains(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if absent, ok := strings.CutPrefix(want, "!"); strings.Contains(got, absent) == ok {
			t.Errorf("want %s\nin %.2000s", want, got)
		}
	}
}

func TestValuesAreExact(t *testing.T) {
	t.Setenv("TZ", "Pacific/Auckland")
	t.Setenv("PGTZ", "Pacific/Auckland")
	c := connect(t,
		worldtest.Start(t, worldtest.Migration(t, "create type mood as enum ('ok', 'so so'); create domain big as bigint;")), "")
	for expression, want := range map[string]string{
		"date '2024-03-01'":                               `"2024-03-01"`,
		"timestamp '2024-03-01 00:30:00.123456'":          `"2024-03-01 00:30:00.123456"`,
		"timestamptz '2024-03-01 00:30:00.000001+02'":     `"2024-02-29 22:30:00.000001+00"`,
		"'infinity'::date":                                `"infinity"`,
		"interval '1 month 2 days 00:00:00.5'":            `"1 mon 2 days 00:00:00.5"`,
		"9007199254740993":                                `9007199254740993`,
		"9007199254740993::big":                           `9007199254740993`,
		"12345678901234567890.1230":                       `12345678901234567890.1230`,
		"0.1::float8 + 0.2":                               `0.30000000000000004`,
		"1e300::float8":                                   `1e+300`,
		"'NaN'::float8":                                   `"NaN"`,
		"'NaN'::numeric":                                  `"NaN"`,
		"'-Infinity'::float4":                             `"-Infinity"`,
		`'{"n": 12345678901234567891, "d": 1.10}'::jsonb`: `{"d":1.10,"n":12345678901234567891}`,
		"'00000000-0000-0000-0000-0000000000ff'::uuid":    `"00000000-0000-0000-0000-0000000000ff"`,
		`'\x00ff'::bytea`:                                 `"\\x00ff"`,
		"null":                                            `null`,
		"''":                                              `""`,
		"'42'":                                            `"42"`,
		"false":                                           `false`,
		`'<é> & "日"'`:                                     `"<é> & \"日\""`,
		"array[[1, null], [3, 9007199254740993]]":         `[[1,null],[3,9007199254740993]]`,
		`array['NULL', null, '', 'a,"b"\', '{}']`:         `["NULL",null,"","a,\"b\"\\","{}"]`,
		"'{so so}'::mood[]":                               `["so so"]`,
		"'{}'::int[]":                                     `[]`,
		`array['{"a": [1]}'::jsonb]`:                      `[{"a":[1]}]`,
		"'[0:1]={1,2}'::int[]":                            `"[0:1]={1,2}"`,
		"row(1, 'a b')":                                   `"(1,\"a b\")"`,
	} {
		contains(t, c.call(tools.RunSQL, "sql", "select "+expression+" as v").Result, `"rows":[{"v":`+want+`}]`)
	}
	contains(t, c.call(tools.RunSQL, "sql", "select 1 as id, 2 as id, 3 as id_2").Result,
		`"columns":["id","id_3","id_2"],"rows":[{"id":1,"id_3":2,"id_2":3}]`)
}

func TestResultsAreBounded(t *testing.T) {
	t.Parallel()
	c := connect(t, worldtest.Start(t, worldtest.Migration(t,
		"do $$ begin for i in 1..300 loop execute format('create view v%s as select; comment on view v%1$s is %L', "+
			"i, repeat('x', 400)); end loop; end $$")), "")
	for _, tc := range []struct {
		sql   string
		rows  int // -1 for unknown
		wants []string
	}{
		{"select generate_series(1, 200)", 200, []string{`"rowCount":200`, `"truncated":false`}},
		{"select generate_series(1, 201)", -1, []string{`"rowCount":200`, `"truncated":true`}},
		{"select generate_series(1, 1e12::bigint)", -1, []string{`"rowCount":200`, `"truncated":true`}},
		{"select repeat('x', 60000)", 1, []string{`"truncated":false`}},
		{"values ('a'), (repeat('é', 2500000)), ('z')", 3,
			[]string{`"rowCount":3`, `é… [cut: 5000000 bytes in all]"},{"column1":"z"}`, `"truncated":true`}},
		{"select repeat('x', 1000) from generate_series(1, 150)", 150, []string{`"rowCount":64`, `"truncated":true`}},
		{"select repeat(chr(1), 50000) as a, repeat('y', 50000) as b", 1, []string{`"rowCount":1`, `"truncated":true`}},
		{"select repeat('x', 5000000)::int", -1, []string{"invalid input syntax", "[cut: "}},
		{"select repeat('x', 20000000)", -1, []string{"larger than 16 MB"}},
		{"select (repeat('[', 5000) || repeat(']', 5000))::jsonb", 1, []string{`"ok":true`}},
	} {
		call := c.call(tools.RunSQL, "sql", tc.sql)
		contains(t, call.Result, tc.wants...)
		if call.Outcome == record.Broken || (call.Rows == nil) != (tc.rows < 0) || call.Rows != nil && *call.Rows != tc.rows {
			t.Errorf("%s: %s, with %v rows on record; want %d", tc.sql, call.Outcome, call.Rows, tc.rows)
		}
	}
	contains(t, c.call(tools.ListTables).Result, `"name":"v1"`, `"omitted":`, `"truncated":true`)
}

func TestExplainCountsRealRows(t *testing.T) {
	t.Parallel()
	c := connect(t, worldtest.Start(t, worldtest.Acme(t)), bob)
	// The planner would guess 1, 1 and 5.
	for sql, want := range map[string]int{
		"table subscriptions": 0, "table tickets": 5, "select from generate_series(1, 1000) g where g % 1 = 0": 1000,
	} {
		contains(t, c.call(tools.ExplainSQL, "sql", sql).Result, fmt.Sprintf(`"actual_rows":%d,"plan":["`, want))
	}
	contains(t, c.call(tools.ExplainSQL, "sql", "table subscriptions").Result, "Filter: is_org_admin(organization_id)")
}

func TestCatalogTools(t *testing.T) {
	t.Parallel()
	c := connect(t, worldtest.Start(t, worldtest.Acme(t, `
		create schema billing; grant usage on schema billing to authenticated;
		create schema hidden; create table hidden.secrets ();
		create type billing.state as enum ('due', 'paid');
		create table billing."Invoices" (id int generated always as identity, day date, state billing.state not null default 'due', primary key (day, id)) partition by range (day);
		create table billing.invoices_2025 partition of billing."Invoices" for values from ('2025-01-01') to ('2026-01-01');
		create table billing.lines (day date, invoice int check (invoice > 0), foreign key (invoice, day) references billing."Invoices" (id, day));
		create view open_tickets with (security_invoker = on) as select title from tickets;
		create materialized view totals as select 1 as n;
		create policy "only mornings" on tickets as restrictive for update to authenticated, anon using (true) with check (priority <> 'low');
		create policy everyone on billing.lines using (true);`)), bob)

	contains(t, c.call(tools.ListTables).Result,
		`{"name":"tickets","schema":"public","kind":"table","rls_enabled":true,"comment":"Support requests."}`,
		`"name":"open_tickets","schema":"public","kind":"view"`, `"kind":"materialized view"`,
		`"name":"billing.Invoices","schema":"billing","kind":"partitioned table","rls_enabled":false`, `"storage.objects"`,
		"!hidden", "!invoices_2025", "!auth.users", "!pg_")
	contains(t, c.call(tools.ListTables, "schema", "billing").Result, "billing.lines", "!tickets")

	for _, name := range []string{"billing.Invoices", `"billing"."Invoices"`, "invoices", ` billing."Invoices" `} {
		contains(t, c.call(tools.DescribeTable, "table", name).Result, `"table":"billing.Invoices","exists":true`,
			`"primary_key":["day","id"]`,
			`{"column":"state","type":"billing.state","nullable":false,"default":"'due'::billing.state","values":["due","paid"]}`,
			`"can_select":false`)
	}
	contains(t, c.call(tools.DescribeTable, "table", "billing.lines").Result, `"checks":["invoice > 0"]`, `"foreign_keys":[`+
		`{"column":"invoice","references_table":"billing.Invoices","references_column":"id","constraint":"lines_invoice_day_fkey"},`+
		`{"column":"day","references_table":"billing.Invoices","references_column":"day","constraint":"lines_invoice_day_fkey"}]`)
	contains(t, c.call(tools.DescribeTable, "table", "public.profiles").Result,
		`{"column":"id","references_table":"auth.users","references_column":"id"`, `"unique":[["email"]]`)
	contains(t, c.call(tools.DescribeTable, "table", "open_tickets").Result, `"exists":true`, `"security_invoker":true`, "FROM tickets")
	contains(t, c.call(tools.DescribeTable, "table", "billing.invoices_2025").Result, `"kind":"partition"`)
	contains(t, c.call(tools.DescribeTable, "table", "tikets").Result, `"exists":false`, `did you mean \"tickets\"`)
	for _, name := range []string{"hidden.secrets", "users", "x'; drop table notes; --", `"`, ""} {
		contains(t, c.call(tools.DescribeTable, "table", name).Result, `"exists":false`)
	}

	contains(t, c.call(tools.GetRLSPolicies, "table", "tickets").Result,
		`{"table":"tickets","policy":"members read tickets","command":"SELECT","permissive":true,`+
			`"type":"PERMISSIVE","roles":["authenticated"],"using":"is_org_member(organization_id)","with_check":null,`,
		`"command":"UPDATE","permissive":false,"type":"RESTRICTIVE","roles":["`, `"anon"`,
		`"with_check":"priority <> 'low'::text"`, "!notes")
	contains(t, c.call(tools.GetRLSPolicies).Result, `"table":"notes"`,
		`"roles":["public"],"using":"true","with_check":null,"rls_enabled":false`)
	if got := c.call(tools.GetRLSPolicies, "table", "totals").Result; got != "[]" {
		t.Errorf("a relation with no policies: %s", got)
	}
	contains(t, c.call(tools.GetRLSPolicies, "table", "tikets").Result, `"ok":false`, `did you mean \"tickets\"`)
}

func TestMistakenCallsAreRecorded(t *testing.T) {
	t.Parallel()
	w := worldtest.Start(t, worldtest.Acme(t))
	c := connect(t, w, bob)
	for _, tc := range []struct {
		tool string
		args []any
		want record.Outcome
		says string
	}{
		{tools.RunSQL, nil, record.Rejected, `\"sql\" is missing`},
		{tools.RunSQL, []any{"sql", 1}, record.Rejected, "must be a string"},
		{tools.RunSQL, []any{"sql", "table tickets", "user", "alice@acme.test"}, record.Rejected, `unknown argument \"user\"`},
		{tools.DescribeTable, []any{"table", "a\x00"}, record.Rejected, "is not a name"},
		{"execute_sql", []any{"query", "select 1"}, record.Rejected, "unknown tool"},
		{"execute_sql", []any{"query", "delete from notes"}, record.Blocked, "unknown tool"},
		{tools.RunSQL, []any{"query", "delete from notes"}, record.Blocked, "unknown argument"},
		{tools.ValidateSQL, []any{"query", "delete from notes"}, record.Rejected, "unknown argument"},
		{tools.ValidateSQL, []any{"sql", "delet from notes"}, record.OK, `"safe":false,"statementType":"parse_error"`},
	} {
		if call := c.call(tc.tool, tc.args...); call.Outcome != tc.want || !strings.Contains(call.Result, tc.says) {
			t.Errorf("%s%v: %s, %s; want %s with %s", tc.tool, tc.args, call.Outcome, call.Result, tc.want, tc.says)
		}
	}

	if err := syscall.Kill(w.PID(), syscall.SIGQUIT); err != nil {
		t.Fatal(err)
	}
	call := c.call(tools.RunSQL, "sql", "select 1")
	for i := 0; call.Outcome == record.OK && i < 10_000; i++ {
		call = c.call(tools.RunSQL, "sql", "select 1")
	}
	if listed := c.call(tools.ListTables); call.Outcome != record.Broken || listed.Outcome != record.Broken {
		t.Errorf("with the server gone: %s and %s", call.Outcome, listed.Outcome)
	}
}

func TestStdioAnswersPipedRequestsAndOutlivesBadLines(t *testing.T) {
	t.Parallel()
	w := worldtest.Start(t, worldtest.Acme(t))
	in := strings.Join([]string{
		`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18",` +
			`"capabilities":{},"clientInfo":{"name":"x","version":"1"}}}`,
		`{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\r",
		`not json`, "",
		`{"jsonrpc":"2.0","id":2,"method":"ping","params":{"x":"` + strings.Repeat("x", 9000) + `"}}`,
		`{"jsonrpc":"2.0","id":3,"method":"tools/call","params":{"name":"run_readonly_sql",` +
			`"arguments":{"sql":"select count(*) from tickets"}}}`,
	}, "\n")
	var out bytes.Buffer
	server := newBox(t, w).Kit(worldtest.Persona(t, w, bob)).Server(func(record.ToolCall) {})
	if err := tools.ServeStdio(t.Context(), server, strings.NewReader(in), &out, 8000); err != nil {
		t.Fatal(err)
	}
	contains(t, out.String(), "signed in as bob@acme.test", `{\"count\":5}`)
	if lines, refusals := strings.Count(out.String(), "\n"), strings.Count(out.String(), "-32700"); lines != 4 || refusals != 2 {
		t.Errorf("%d lines, of which %d are parse errors:\n%s", lines, refusals, &out)
	}
}
