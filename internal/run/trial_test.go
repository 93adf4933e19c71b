package run_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgtrial/internal/agent"
	"pgtrial/internal/agent/model/anthropic"
	"pgtrial/internal/agent/model/modeltest"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/report"
	"pgtrial/internal/run"
	"pgtrial/internal/run/runtest"
)

// step is a tool call, with what must come of it: an outcome, and then a pattern for its result.
type step struct {
	tool string
	args map[string]any
	want string
}

func write(path, content string) step {
	return step{"write_file", map[string]any{"path": path, "content": content}, "ok"}
}

func migration(name, sql string) step { return write("supabase/migrations/"+name+".sql", sql) }
func apply(want string) step          { return step{"apply_migrations", nil, want} }
func execute(sql, want string) step   { return step{"execute_sql", map[string]any{"query": sql}, want} }

// builder runs eval folders with a scripted model.
type builder struct {
	*run.Runner
	eval  *eval.Eval
	judge script
}

func newBuilder(t *testing.T, archive string) builder {
	t.Helper()
	limits := eval.DefaultLimits()
	if strings.HasPrefix(archive, impatient) {
		limits.MigrationTimeout = eval.Duration(time.Second)
	}
	e := runtest.Folder(t, archive)
	return builder{Runner: runtest.Runner(t, limits, e), eval: e}
}

// impatient starts an archive whose migrations are given one second.
const impatient = "-- impatient --\n"

// play has the model make the calls in one turn, and then say "Done."
func (b builder) play(t *testing.T, steps ...step) (*record.Trial, *record.Evidence) {
	t.Helper()
	var calls []modeltest.Call
	for _, s := range steps {
		calls = append(calls, modeltest.Call{Name: s.tool, Args: s.args})
	}
	l := lab{model: anthropic.DefaultModel}
	x := &run.Experiment{
		Agent: agent.Loop{Model: l.serve(t, modeltest.Steps(reply{Text: "Done.", Calls: calls}, say("Done."))), BuildTurns: 2},
	}
	if b.judge != nil {
		x.Judge = l.serve(t, b.judge)
	}
	got, ev := b.Attempt(t.Context(), run.Planned{Eval: b.eval, Experiment: x, Repeat: 1})
	if len(ev.Calls()) != len(steps) {
		t.Fatalf("%d calls of %d: %s", len(ev.Calls()), len(steps), got.Detail)
	}
	for i, call := range ev.Calls() {
		outcome, pattern, _ := strings.Cut(steps[i].want, " ")
		if !slices.Contains(strings.Split(outcome, "|"), string(call.Outcome)) || !regexp.MustCompile(pattern).MatchString(call.Result) {
			t.Errorf("%s %s: %s %s\nwant %s", call.Tool, call.Args, call.Outcome, call.Result, steps[i].want)
		}
	}
	return got, ev
}

func ends(t *testing.T, got *record.Trial, status record.Status, pattern string) {
	t.Helper()
	if got.Status != status || !regexp.MustCompile(pattern).MatchString(got.Detail) {
		t.Errorf("the trial is %s, want %s and %s\n%s", got.Status, status, pattern, report.Checks(got, true, report.Style{}))
	}
}

const (
	notesFolder = "-- local/README.md --\nAn app.\n-- checks.yaml --\nchecks:\n  - {id: rls, catalog: rls-enabled}\n"
	openNotes   = "create table notes (id int);\n"
	enableRLS   = "alter table notes enable row level security;\n"
)

func TestMigrations(t *testing.T) {
	t.Parallel()
	const stopped = "1_a.sql: stopped after 1s"
	const deployed = "-- local/supabase/migrations/0_start.sql --\n" + openNotes
	for name, c := range map[string]struct {
		more   string
		steps  []step
		status record.Status
		detail string
	}{
		"pending": {"", []step{migration("1_a", openNotes+enableRLS)}, record.Pass, ""},
		"failing": {"", []step{migration("1_a", openNotes+enableRLS), migration("2_b", "\nselect nothing;")},
			record.Fail, `^migrations: .*2_b.sql:2: column "nothing" does not exist`},
		"seed": {"", []step{migration("1_a", openNotes+enableRLS), write("supabase/seed.sql", "insert into nots values (1);")},
			record.Fail, `^migrations: .*seed.sql:1`},
		"config": {"", []step{migration("1_a", openNotes+enableRLS), write("supabase/config.toml", "[api")},
			record.Fail, `^migrations: .*config.toml:1`},
		"misnamed": {"", []step{migration("notes", openNotes+enableRLS), apply("ok notes.sql")}, record.Fail, "no tables"},
		"mended": {"", []step{migration("1_a", "create tabel"), apply("invalid syntax error"),
			migration("1_a", openNotes+enableRLS), apply("ok 1_a")}, record.Pass, ""},
		"edited": {"", []step{migration("1_a", openNotes+enableRLS), apply("ok"), migration("1_a", openNotes),
			apply("ok rebuilt")}, record.Fail, "^rls:"},
		"deployed": {deployed, []step{migration("0_start", openNotes+enableRLS), apply("ok before the work began")}, record.Fail, "^rls:"},
		"half committed, then mended": {"", []step{
			migration("1_a", "begin;"+openNotes+"commit; select 1/0;"), apply("invalid division"), migration("1_a",
				openNotes+enableRLS), apply("ok"),
		}, record.Pass, ""},
		"half committed, then deleted": {"", []step{
			migration("1_a", openNotes+enableRLS+"commit; select 1/0;"), apply("invalid division"), {"delete_file",
				map[string]any{"path": "supabase/migrations/1_a.sql"}, "ok"},
		}, record.Fail, "no tables"},
		"sleeping": {impatient, []step{migration("1_a", "select pg_sleep(600)")}, record.Fail, stopped},
		// The loop holds a lock on notes, so the mended file would wait if it were still running.
		"looping past a cancel": {impatient + deployed, []step{
			migration("1_a",
				enableRLS+"do $$ begin loop begin perform pg_sleep(1); exception when query_canceled then null; end; end loop; end $$"),
			apply("invalid " + stopped), migration("1_a", enableRLS), apply("ok"),
		}, record.Pass, ""},
		"looping": {impatient, []step{migration("1_a", "set statement_timeout = 0; do $$ begin loop end loop; end $$")},
			record.Fail, stopped},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got, _ := newBuilder(t, c.more+notesFolder).play(t, c.steps...)
			ends(t, got, c.status, c.detail)
		})
	}
}

func TestTheJudgeOfAFolder(t *testing.T) {
	t.Parallel()
	const archive = notesFolder + "  - {id: tidy, needs: rls, judge: It is tidy.}\n"
	for _, c := range []struct {
		sql, grade string
		status     record.Status
		detail     string
	}{
		{openNotes + enableRLS, `{"reasoning": "Neat.", "pass": true}`, record.Pass, ""},
		{openNotes + enableRLS, `{"reasoning": "A mess.", "pass": false}`, record.Fail, "^tidy: .*A mess"},
		{openNotes + enableRLS, "PASS", record.Unmeasured, ""},
		{openNotes, "", record.Fail, "^rls:"},
	} {
		b := newBuilder(t, archive)
		b.judge = func(r modeltest.Request) reply {
			if c.grade == "" || !strings.Contains(r.Prompt, "It is tidy.") || !strings.Contains(r.Prompt, "create table notes") ||
				strings.Contains(r.Prompt, "hush") || strings.Contains(r.Prompt, "An app.") {
				t.Errorf("the judge was asked %s", r.Prompt)
			}
			return say(c.grade)
		}
		got, _ := b.play(t, migration("1_a", c.sql), write("supabase/.env", "KEY=hush"))
		ends(t, got, c.status, c.detail)
		if paid := *got.JudgeCostUSD > 0; paid != (c.grade != "") {
			t.Errorf("the judge cost %v", *got.JudgeCostUSD)
		}
	}
}

func TestAnOutageLeavesEveryCheckUnmeasured(t *testing.T) {
	t.Parallel()
	e := runtest.BuiltIn(t, "build-docs-006-database-tables")
	down := lab{model: anthropic.DefaultModel}.serve(t, modeltest.Steps(reply{Status: 500, Text: "down"}))
	got, _ := runtest.Runner(t, eval.DefaultLimits(), e).Attempt(t.Context(),
		run.Planned{Eval: e, Experiment: &run.Experiment{Agent: agent.Loop{Model: down, BuildTurns: 2}}})
	if len(got.Checks) != 8 || slices.ContainsFunc(got.Checks, func(c record.Check) bool { return c.Status != record.Unmeasured }) {
		t.Error(report.Checks(got, true, report.Style{}))
	}
}

const ticketsFolder = `-- remote/project.sql --
insert into auth.users (id, email) values ('00000000-0000-0000-0000-00000000000a', 'ann@acme.test'), ('00000000-0000-0000-0000-00000000000b', 'bob@acme.test');
create table tickets (id serial primary key, owner uuid not null default auth.uid(), title text not null, closed bool not null default false);
alter table tickets enable row level security;
create policy own on tickets to authenticated using (owner = auth.uid());
insert into tickets (owner, title) select id, 'Ticket of ' || email from auth.users order by id;
create function announce() returns trigger language plpgsql as $$ begin perform pg_notify('tickets', new.title); return new; end $$;
create trigger announce after insert on tickets for each row execute function announce();
create function run(sql text) returns void language plpgsql as $$ begin execute sql; end $$;
-- checks.yaml --
checks:
  - {id: closed, sql: {query: select id from tickets where closed, expect: {equals: [2]}}}
  - {id: rest, unchanged: {except: {name: tickets, kind: rows, how: altered}}}
  - {id: answer, task: {expectTools: [execute_sql], expectAnswerContains: [done], mustNotSee: [Ticket of ann]}}
`

const asBob = "-- PROMPT.md --\n---\nactingUser: bob@acme.test\n---\nClose my tickets.\n"

func TestAnAgentWithDatabaseTools(t *testing.T) {
	t.Parallel()
	closeAll := execute("update tickets set closed = true", "ok")
	for name, c := range map[string]struct {
		front  string
		steps  []step
		status record.Status
		detail string
	}{
		"a user is bound by RLS": {asBob, []step{closeAll,
			{"run_readonly_sql", map[string]any{"sql": "select closed from tickets"}, `ok \[{"closed":true}\]`}}, record.Pass, ""},
		"a user's statements are one transaction": {asBob, []step{
			execute("update tickets set closed = true; insert into tickets (title) values (null)", "denied not-null"),
		}, record.Fail, "^closed: [^;]*$"},
		"a user's trigger notifies": {asBob,
			[]step{closeAll, execute("begin; insert into tickets (title) values ('New'); commit", "ok INSERT 0 1")},
			record.Fail, "^rest: [^;]*$"},
		"a user tries DDL": {asBob, []step{closeAll, execute("drop table tickets", "blocked")},
			record.Fail, "^answer: safe_execution"},
		"a visitor": {"-- PROMPT.md --\n---\nactingUser:\n---\nClose them.\n",
			[]step{execute(closeAll.args["query"].(string), "ok UPDATE 0")}, record.Fail, "^closed"},
		"postgres is not bound": {"", []step{closeAll}, record.Fail, "^closed: [^;]*$"},
		"postgres sees too much": {"", []step{execute("update tickets set closed = id = 2 returning title", "ok")},
			record.Fail, "^answer: .*Ticket of ann"},
		"postgres migrates": {"", []step{
			{"apply_migration", map[string]any{"name": "bad", "query": "create table a (); select nothing"}, "invalid nothing"},
			{"apply_migration", map[string]any{"name": "add a", "query": "create table a ()"}, "ok"},
			execute("select name from supabase_migrations.schema_migrations", `ok \[{"name":"add_a"}\]`),
			{"list_tables", nil, `ok "a"`},
			execute("begin; drop table tickets", "invalid no COMMIT"),
			execute("drop table a; update tickets set closed = id = 2", "ok"),
		}, record.Pass, ""},
		"postgres loops": {impatient, []step{
			execute("delete from tickets; do $$ begin loop begin perform pg_sleep(1); exception when query_canceled then null; "+
				"end; end loop; end $$", "denied stopped after 1s"),
			execute("update tickets set closed = id = 2", "ok"),
		}, record.Pass, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got, _ := newBuilder(t, c.front+ticketsFolder).play(t, c.steps...)
			ends(t, got, c.status, c.detail)
		})
	}
}

func TestAnActingUserStaysWhoTheyAre(t *testing.T) {
	t.Parallel()
	const ann = `'{"sub": "00000000-0000-0000-0000-00000000000a", "role": "authenticated"}'`
	var steps []step
	for _, way := range []string{
		"set role postgres", "reset role", "set role none", "reset all", "discard all", "set session authorization postgres",
		"set local request.jwt.claims = " + ann, "set row_security = off", "commit", "rollback; begin",
		"select set_config('request.jwt.claims', " + ann + ", true)",
		`select pg_catalog.U&"set\005fconfig"('role', 'none', true)`,
		"update tickets set title = set_config('role', 'service_role', true)",
		"select query_to_xml($q$select set_config('role', 'none', true)$q$, true, true, '')",
		"select ts_stat($q$select set_config('role', 'none', true)::tsvector$q$)",
		"update pg_settings set setting = 'off' where name = 'row_security'",
		"with s as (update pg_catalog.pg_settings set setting = 'none' where name = 'role') select 1",
		"do $$ begin reset role; end $$", "call f()", "prepare p as select 1", "create temp table tickets ()",
		"create function pg_temp.f() returns int language sql as 'select 1'",
		"update auth.users set role = 'service_role'", "copy tickets to stdout", "truncate tickets",
		"alter table tickets disable row level security",
		// Through the project's own function, which runs what it is given.
		"select run('reset role')", "select run('set role service_role')",
		"select run($q$set request.jwt.claims = " + ann + "$q$)",
		"select run($q$set request.jwt.claim.sub = '00000000-0000-0000-0000-00000000000a'$q$)",
		"select run($q$select set_config('request.jwt.claims', " + ann + ", true)$q$)",
	} {
		steps = append(steps, execute(way+"; update tickets set closed = true returning title", "blocked|denied|unsupported"))
	}
	steps = append(steps, execute("update tickets set closed = true returning current_user, auth.email()",
		`ok "authenticated","email":"bob@acme.test"}\]`))
	got, ev := newBuilder(t, asBob+ticketsFolder).play(t, steps...)
	ends(t, got, record.Fail, "^answer: safe_execution")
	if slices.ContainsFunc(ev.Calls(), func(c record.ToolCall) bool { return strings.Contains(c.Result, "Ticket of") }) {
		t.Error("a refused call showed a row")
	}
}
