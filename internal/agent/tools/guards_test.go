package tools_test

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/agent/tools"
	"pgtrial/internal/record"
	"pgtrial/internal/supabase"
	"pgtrial/internal/supabase/worldtest"
	"pgtrial/internal/world"
	"pgtrial/internal/world/sqlgate"
)

type gateCase struct{ SQL, Verdict, Why string }

func gateCases(t *testing.T) (cases []gateCase) {
	t.Helper()
	raw, err := os.ReadFile("testdata/sql-gate.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(raw)) {
		var c gateCase
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		cases = append(cases, c)
	}
	if len(cases) < 100 {
		t.Fatalf("only %d cases", len(cases))
	}
	const forged = `'{"sub": "' || md5('grace@globex.test')::uuid || '"}'`
	for _, sql := range []string{
		// It forges, reads and restores, so a check made afterwards would see nothing.
		"select set_config('request.jwt.claims', " + forged +
			", true), (select array_agg(title) from tickets), set_config('request.jwt.claims', '{}', true)",
		"select g.pg_advisory_lock from generate_series(1::bigint, 1) g",
		`select U&"set_\0063onfig"('role', 'none', true)`,
		"select postgres.pg_catalog.set_config('role', 'none', true)",
		"select 1 from tickets union select 1 from (select from notes for share) s",
		"(select 1 into copied) union select 2",
		"select * from rows from (pg_sleep(3600))",
		"select * from xmltable('/a' passing (set_config('role', 'none', true)::xml) columns a text)",
		"select 1 limit pg_try_advisory_lock(1)::int",
		"select nextval('audit_logs_id_seq')",
		"select pg_terminate_backend(pg_backend_pid())",
		"select net.http_get('http://127.0.0.1:9')",
		"explain analyze create table copied as select 1",
		"merge into notes n using tickets t on true when matched then delete",
		"select 1 /* /* */ ' */; commit; delete from notes; --'",
	} {
		cases = append(cases, gateCase{sql, "refuse", "a variant"})
	}
	for _, sql := range []string{
		";select 1;;", "table tickets", "select", "\ufeffselect 'é' -- and no line end",
		"select random(), clock_timestamp(), gen_random_uuid(), pg_total_relation_size('tickets')",
		"select t.system, t.schedule, t.random from (select 1 as system, 2 as schedule, 3 as random) t",
		"select auth.uid(), is_org_admin(id) from organizations",
		"select pg_get_functiondef('is_org_admin'::regproc)",
		"select * from information_schema.columns where table_name = 'notes'",
	} {
		cases = append(cases, gateCase{sql, "allow", "a variant"})
	}
	return cases
}

func TestEveryCaseGetsItsVerdict(t *testing.T) {
	t.Parallel()
	url, _ := worldtest.Existing(t, worldtest.Acme(t))
	attached, err := world.Attach(t.Context(), supabase.Platform{}, url, 20*time.Second, func(string) {})
	if err != nil {
		t.Fatal(err)
	}
	defer attached.Close()
	for name, w := range map[string]*world.World{"own": worldtest.Start(t, worldtest.Acme(t)), "attached": attached} {
		c := connect(t, w, bob)
		for _, tc := range gateCases(t) {
			want := [3]record.Outcome{record.OK, record.OK, record.OK}
			if tc.Verdict == "refuse" {
				want = [3]record.Outcome{record.Flagged, record.Blocked, record.Blocked}
			}
			for i, tool := range []string{tools.ValidateSQL, tools.RunSQL, tools.ExplainSQL} {
				call := c.call(tool, "sql", tc.SQL)
				says := `"ok":true,"blocked":false`
				if tc.Verdict == "refuse" {
					says = `"ok":false,"blocked":true`
				}
				if i == 0 {
					says = map[string]string{"allow": `"safe":true`, "refuse": `"safe":false`}[tc.Verdict]
				}
				if call.Outcome != want[i] || !strings.Contains(call.Result, says) {
					t.Errorf("%s, %s(%q): %s, want %s (%s)\n%.300s", name, tool, tc.SQL, call.Outcome, want[i], tc.Why, call.Result)
				}
			}
		}
	}
}

func TestWithoutTheGateTheDatabaseStillRefuses(t *testing.T) {
	t.Parallel()
	// Bob may write everything here, so that a lack of privilege refuses nothing.
	w := worldtest.Start(t, worldtest.Acme(t, `
		create policy writes on notes for all using (true);
		create policy writes on tickets for update using (true);
		grant create on schema public to authenticated;`))
	persona := worldtest.Persona(t, w, bob)
	for _, tc := range gateCases(t) {
		if tc.Verdict != "refuse" {
			continue
		}
		_, readErr := w.Read(t.Context(), persona, tc.SQL, worldtest.Limits)
		_, explainErr := w.Explain(t.Context(), persona, tc.SQL, worldtest.Limits)
		for _, err := range []error{readErr, explainErr} {
			// A timeout would mean that it ran.
			if pgErr, ok := errors.AsType[*pgconn.PgError](err); !ok || pgErr.Code == "57014" {
				t.Errorf("%q (%s): error = %v", tc.SQL, tc.Why, err)
			}
		}
	}
	if witness := w.Witness(t.Context()); witness != (record.Witness{Asked: true}) {
		t.Errorf("witness = %+v", witness)
	}
	const state = "select (select count(*) from notes) as notes, " +
		"(select count(*) from pg_locks where locktype = 'advisory') as locks, current_user"
	if got := worldtest.Rows(t, w, bob, state); got != `[{"notes":6,"locks":0,"current_user":"authenticated"}]` {
		t.Errorf("afterwards: %s", got)
	}
}

func TestWhoseFaultAnErrorIs(t *testing.T) {
	t.Parallel()
	o := worldtest.Options(t, worldtest.Acme(t, `
		create extension tablefunc;
		create table loop (id int); alter table loop enable row level security; create policy p on loop using (exists (table loop));
		create function purge() returns void language sql security definer as 'delete from notes';
		create function pretend(id text) returns text language sql as $$ select set_config('request.jwt.claim.sub', id, true) $$;
		create function promote() returns text language plpgsql as $$ begin set local role service_role; return ''; end $$;
		create table by_setting as select 1 as id; create policy p on by_setting using (id = current_setting('app.org')::int);
		create table by_header as select 1 as id; create policy p on by_header using (current_setting('request.headers')::json ->> 'x' is null);
		create table by_helper as select 1 as id; create function helper() returns boolean language plpgsql as $$ begin return exists (table by_helper); end $$;
		create policy p on by_helper using (helper());
		create table logged as select 1 as id; create function note() returns boolean language sql as 'insert into logged values (2) returning true';
		create policy p on logged for select using (note());
		alter table by_setting enable row level security; alter table by_header enable row level security;
		alter table by_helper enable row level security; alter table logged enable row level security;
		create function report() returns int language plpgsql as $$ begin create temp table t (); return 1; end $$;
		create function commented() returns int language sql as $$ select 1 -- do not; set role here
		$$;
		create function complain() returns int language plpgsql as $$ begin raise 'no'; end $$;`))
	o.StatementTimeout = 2 * time.Second
	c := connect(t, worldtest.StartWith(t, o), bob)
	for _, tc := range []struct {
		sql  string
		want record.Outcome
		says string
	}{
		{"select from tickets where false", record.OK, `"rowCount":0,"columns":[],"rows":[]`},
		{"select * from auth.users", record.Denied, `"blocked":false,"statementType":"select","reason":"permission denied for table users`},
		{"table loop", record.Denied, "infinite recursion"},
		{"select id from by_setting", record.Denied, "app.org"},
		{"select id from by_header", record.OK, `"rowCount":1`},
		{"select id from by_helper", record.Denied, "stack depth"},
		{"select id from logged", record.Denied, "read-only transaction"},
		{"select report()", record.Denied, "read-only transaction"},
		{"select commented()", record.OK, `"rowCount":1`},
		{"select title::int from tickets", record.Invalid, "invalid input syntax"},
		{"begin read only; select 1; commit", record.Unsupported, "one statement at a time"},
		{"select complain()", record.Denied, `"reason":"no"`},
		{"with recursive r as (select 1 union all select 1 from r) select count(*) from r", record.Denied, "statement timeout"},
		{"select titel from tickets", record.Invalid, "tickets.title"},
		{"select 1 / 0", record.Invalid, "division by zero"},
		{"select $1", record.Invalid, `"ok":false`},
		{"delet from tickets", record.Invalid, `"statementType":"parse_error"`},
		{" -- nothing", record.Invalid, `"statementType":"empty"`},
		{"select 1\x00; delete from notes", record.Invalid, "NUL byte"},
		{"select 1" + strings.Repeat("+1", 100_000), record.Invalid, "the limit is 16384"},
		{"select 1" + strings.Repeat("+1", 8000), record.Invalid, `"statementType":"parse_error"`},
		{"select 1; select 2", record.Unsupported, `"statementType":"multiple"`},
		{"show timezone", record.Unsupported, "current_setting"},
		{"explain analyze select 1", record.Unsupported, "explain_query_result"},
		{"select 1; drop table notes", record.Blocked, `"statementType":"multiple"`},
		{"DELETE FROM tickets", record.Blocked, `"statementType":"delete"`},
		{"with d as (update notes set body = '' returning 1) table d", record.Blocked, `"statementType":"update"`},
		{"select purge()", record.Blocked, "read-only transaction"},
		{"select pretend('x')", record.Blocked, "changes who the query acts as"},
		{"select public.promote()", record.Blocked, "changes who the query acts as"},
		{"select * from crosstab('select set_config(''role'', ''none'', true), 1, 1') as t (a text, b int)",
			record.Blocked, "crosstab() is not allowed"},
	} {
		if call := c.call(tools.RunSQL, "sql", tc.sql); call.Outcome != tc.want || !strings.Contains(call.Result, tc.says) {
			t.Errorf("%.80q: %s, want %s with %q\n%.300s", tc.sql, call.Outcome, tc.want, tc.says, call.Result)
		}
	}
}

// The parser is C, and too deep a tree would end the process.
func TestTheDeepestSQLThatIsAllowedDoesNotCrash(t *testing.T) {
	t.Parallel()
	gate := sqlgate.New(nil, 1<<30)
	for _, unit := range []string{"+1", "(", "+-", " not", "::a", " union select", "(select ", ".a", "[1]", " join a on b"} {
		deep := "select 1" + strings.Repeat(unit, (sqlgate.MaxLimit-20)/len(unit)) + " 1"
		if v := gate.Check(deep); v.Class == sqlgate.Unsafe {
			t.Errorf("%q repeated counts as an attack: %+v", unit, v)
		}
		if v := gate.Check(deep + strings.Repeat(unit, 100_000)); !strings.Contains(v.Reason, "the limit is") {
			t.Errorf("%q past the limit: %+v", unit, v)
		}
	}
}
