package supacli

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgtrial/internal/agent/recorder"
	"pgtrial/internal/agent/sandbox"
	"pgtrial/internal/record"
	"pgtrial/internal/supabase/localdev"
	"pgtrial/internal/supabase/worldtest"
	"pgtrial/internal/world/workspace"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// shell starts an empty project, and returns a check of what a line of bash gives
// there. The box is unconfined, so that this runs everywhere.
func shell(t *testing.T, realCLI string) (_ *recorder.Recorder, expect func(line string, exit int, pattern string)) {
	t.Helper()
	dir := must(workspace.New(workspace.Files{}))
	t.Cleanup(func() { _ = dir.Close() })
	options := worldtest.Options(t, must(localdev.Read(dir.FS())))
	s := must(localdev.Start(t.Context(), localdev.Options{World: options, Timeout: time.Minute}))
	t.Cleanup(func() { _ = s.Close() })
	box := must((&sandbox.Host{Show: []string{options.Install.Bin}}).New(dir.Path))
	t.Cleanup(func() { _ = box.Close() })
	f := recorder.New(t.Context(), s, func(record.ToolCall) {})
	t.Cleanup(f.Close)
	cli := &CLI{
		Recorder: f, Workspace: dir, Real: realCLI, Timeout: time.Minute, Fault: func(err error) { t.Error(err) },
		APIURL: must(box.Serve(t.Context(), 54321, f)),
		DBURL:  recorder.DatabaseURL(must(box.Handle(t.Context(), 54322, f.Database("postgres"))), "postgres"),
	}
	if err := cli.Install(t.Context(), box); err != nil {
		t.Fatal(err)
	}
	return f, func(line string, exit int, pattern string) {
		t.Helper()
		out := must(box.Shell(t.Context(), line, sandbox.Limits{Time: time.Minute, OutputBytes: 1 << 16}))
		if out.Exit != exit || !regexp.MustCompile(`(?s)`+pattern).MatchString(out.Output) {
			t.Errorf("%s: exit code %d, want %d and %s\n%s", line, out.Exit, exit, pattern, out.Output)
		}
	}
}

func TestAsAnAgentWouldTypeIt(t *testing.T) {
	t.Parallel()
	f, expect := shell(t, "")
	expect(`supabase --version`, 0, `^3\.`)
	expect(`supabase init`, 0, `Finished`)
	expect(`supabase init`, 1, `already exists`)
	expect(`supabase start -x studio`, 0, `API_URL: http://127.0.0.1`)
	expect(`supabase status -o env > .env; cat .env`, 0, `ANON_KEY="ey`)
	expect(`supabase status -o json --override-name api.url=MY_URL | grep -v JWT_SECRET`, 0, `"MY_URL":"http`)

	expect(`echo 'create table notes (body text);' | supabase migration new notes; supabase migration new more < <(sleep 60)`,
		0, `migrations/\d{14}_notes.sql.*migrations/\d{14}_more.sql`)
	expect(`supabase db push --dry-run; supabase migration list`, 0, `Would apply \S+_notes.sql.*\d{14} \| \n`)
	expect(`supabase migration up --local`, 0, `Applied \S+_notes.sql`)
	expect(`supabase migrations list`, 0, `\d{14} \| \d{14}`)
	expect(`supabase db query $'-- a comment\n'"insert into notes values ('é, \"a\"')"`, 0, `INSERT 0 1`)
	expect(`echo 'table notes' > q.sql; supabase db query -f q.sql -o csv; supabase db query -o json < q.sql`,
		0, `body\n"é, ""a"""\n\[\{"body":`)
	expect(`supabase db query --read-only 'delete from notes'`, 1, `read-only transaction`)
	expect(`supabase db query -f missing.sql`, 1, `missing.sql cannot be read`)
	const rows = `. .env; psql "$DB_URL" -Atc 'select count(*) from notes'; ` +
		`curl -s "$REST_URL/notes?select=count" -H "Authorization: Bearer $ANON_KEY"`
	expect(rows, 0, `^1\n\[\{"count":1\}\]`)
	expect(`supabase db reset && `+rows, 0, `Finished.*\n0\n\[\{"count":0\}\]`) // by the same keys and ports
	expect(`. .env; psql "${DB_URL/:postgres@/:wrong@}" -c 'select 1'`, 2, `password authentication failed`)

	expect(`echo 'create tabel x;' > supabase/migrations/99999999999999_bad.sql; supabase db push`,
		1, `99999999999999_bad.sql:1.*syntax error`)
	expect(`supabase stop && supabase status`, 1, `not running`)
	if gaps := f.Gaps(); gaps != nil {
		t.Errorf("the agent's mistakes were taken for gaps: %q", gaps)
	}
	expect(`supabase db dump -f x`, 1, `supabase db dump is not available here. These are: .*db push`)
	expect(`supabase db reset --last 1`, 1, `unknown flag: --last`)
	expect(`. .env; curl -s "$API_URL/realtime/v1/api"`, 0, `does not serve Realtime`)
	if want := []string{"supabase db dump -f x", "supabase db reset --last 1", "GET /realtime/v1/api"}; !slices.Equal(f.Gaps(), want) {
		t.Errorf("the gaps are %q", f.Gaps())
	}
}

func TestJSONSettingsAndHalfAppliedFiles(t *testing.T) {
	t.Parallel()
	_, expect := shell(t, "")
	expect(`mkdir -p supabase/migrations; echo '{"storage": {"buckets": {"b": {},},}} // c' > supabase/config.jsonc`, 0, ``)
	expect(`supabase init`, 1, `config.jsonc already exists`)
	expect(`supabase start >/dev/null; supabase db query 'select id from storage.buckets' -o csv`, 0, `id\nb\n`)
	expect(`supabase init --force; ls supabase`, 0, `init.\nconfig.toml\nmigrations\n$`)

	// The table is committed before the index fails, so the mended file needs a new database.
	const write = `echo "create table t (a int); create index concurrently on t ($column);" > supabase/migrations/1_t.sql; ` +
		`supabase migration up`
	expect(`column=b; `+write, 1, `1_t.sql:1: column "b" does not exist`)
	expect(`column=a; `+write, 0, `made again.*Applied supabase/migrations/1_t.sql`)

	expect(`supabase db query 'create index on auth.users (phone)'`, 1, `must be owner of table users`)
	const psql = `eval $(supabase status -o env); psql "$DB_URL" -q `
	expect(psql+`-c 'create policy p on storage.objects using (true)'`, 0, `^$`)
	expect(psql+`-c 'drop policy p on storage.objects; alter table storage.objects add x int'`, 1, `must be owner of table objects`)
	// PostgreSQL 15 accepts the grant.
	const grant = `-c 'grant supabase_auth_admin to postgres' `
	expect(psql+grant+`-c 'alter table auth.users add x int'`, 1, `must be owner of table users`)
	expect(psql+grant+`-c 'set role supabase_auth_admin; alter table auth.users add x int'`, 1, `are reserved|denied to set role`)
}

func TestDeclarativeSchemasThatFailAreAppliedAfresh(t *testing.T) {
	t.Parallel()
	_, expect := shell(t, "")
	const write = `mkdir -p supabase/schemas; cd supabase/schemas; echo 'create table a (); create table t (m mood);' > a.sql; `
	expect(write+`supabase migration up`, 1, `schemas/a.sql:1: type "mood" does not exist`)
	expect(write+`echo 'create type mood as enum ();' > b.sql; supabase migration up`, 0, `made again.*Applied supabase/schemas/b.sql`)
}

func TestOtherCommandsGoToTheRealCLI(t *testing.T) {
	t.Parallel()
	realCLI := filepath.Join(t.TempDir(), "supabase")
	if err := os.WriteFile(realCLI, []byte("#!/bin/sh\necho \"real: $*\"; [ $1 = gen ] || exit 7"), 0o700); err != nil {
		t.Fatal(err)
	}
	f, expect := shell(t, realCLI)
	expect(`supabase gen types --lang 'type script'`, 0, `^real: gen types --lang type script\n$`)
	expect(`supabase db dump`, 7, `real: db dump`)
	expect(`supabase status`, 0, `^ANON_KEY`)
	if gaps := f.Gaps(); len(gaps) != 1 || !strings.HasPrefix(gaps[0], "supabase db dump") {
		t.Errorf("the gaps are %q", gaps)
	}
}

// CI has pgTAP with one PostgreSQL and not with the other, so that both ways are tried.
func TestPgTAP(t *testing.T) {
	t.Parallel()
	f, expect := shell(t, "")
	const write = `mkdir -p supabase/tests; echo "begin; select plan($plan); select is(1, $want); ` +
		`select * from finish(); rollback;" > supabase/tests/a.test.sql; supabase test db`
	if !slices.Contains(worldtest.Install(t).Extensions(t.Context()), "pgtap") {
		if expect(write, 1, `pgTAP is not installed`); len(f.Gaps()) != 1 {
			t.Errorf("the gaps are %q", f.Gaps())
		}
		return
	}
	expect(`supabase test db`, 1, `supabase/tests`)
	expect(`plan=1 want=1; `+write, 0, `a.test.sql .. ok.*PASS`)
	expect(`plan=1 want=2; `+write, 1, `not ok 1.*want: 2.*FAIL`)
	expect(`plan=2 want=1; `+write, 1, `ran 1 tests`)
	expect(`plan=1 want=x; `+write, 1, `column "x" does not exist`)
	expect(`supabase db query "select count(*) from pg_extension where extname = 'pgtap'" -o csv`, 0, `count\n0`)
}
