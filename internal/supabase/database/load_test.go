package database_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/record/table"
	"pgtrial/internal/supabase"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/supabase/worldtest"
	"pgtrial/internal/world"
	"pgtrial/internal/world/load"
	"pgtrial/internal/world/sqltext"
)

func writable(t *testing.T, sql string) *world.World {
	t.Helper()
	o := worldtest.Options(t, worldtest.Migration(t, sql))
	o.Writable = true
	return worldtest.StartWith(t, o)
}

func TestWhatSupabaseRefusesInItsOwnSchemas(t *testing.T) {
	t.Parallel()
	w := writable(t, `
		create function f() returns trigger language plpgsql as $$ begin return new; end $$;
		create trigger t after insert on auth.users for each row execute function f();
		create policy p on storage.objects using (true);
		create role reader;`)
	const (
		objects  = "must be owner of table objects"
		users    = "must be owner of table users"
		reserved = `"supabase_storage_admin" role memberships are reserved, only superusers can grant them`
		changed  = ` is a reserved role, only superusers can modify it`
	)
	// An empty message means that Supabase allows it.
	for sql, want := range map[string]string{
		"alter table storage.objects enable row level security":   objects,
		"alter table storage.buckets add note text":               "must be owner of table buckets",
		"alter table realtime.messages enable row level security": "must be owner of table messages",
		"alter table auth.users disable trigger t":                users,
		"alter trigger t on auth.users rename to u":               users,
		"create index on auth.users (phone)":                      users,
		"drop table storage.objects":                              objects,
		"create table auth.mine ()":                               "permission denied for schema auth",
		"create function storage.mine() returns int return 1":     "permission denied for schema storage",
		"create view realtime.mine as select":                     "permission denied for schema realtime",
		"create or replace function auth.uid() returns uuid " +
			"return null::uuid": "permission denied for schema auth",
		"drop function auth.email":                                                "must be owner of function auth.email",
		"delete from auth.schema_migrations":                                      "permission denied for table schema_migrations",
		"call _pgtrial.set_bypass('anon', true)":                                  `"anon"` + changed,
		"set role supabase_auth_admin":                                            `permission denied to set role "supabase_auth_admin"`,
		`grant reader, "supabase_storage_admin" to postgres`:                      reserved,
		"do $$ begin execute 'grant supabase_storage_admin to reader'; end $$":    reserved,
		"do $$ begin execute 'alter table ' || 'auth.users add x int'; end $$":    users,
		"drop policy p on storage.objects; alter table storage.objects add x int": objects,
		"alter policy p on storage.objects rename to q":                           objects,
		"create policy p on auth.schema_migrations using (true)":                  "must be owner of table schema_migrations",
		"comment on trigger t on auth.users is 'x'":                               "must be owner of relation users",
		"comment on trigger t on auth.users is 'see the policy'":                  "must be owner of relation users",
		"comment on table storage.objects is 'see the policy'":                    objects,
		"comment on function auth.uid is 'see the policy'":                        "must be owner of function auth.uid",
		"set role authenticated; create policy q on storage.objects using (true)": objects,
		"create role mine login in role anon, supabase_storage_admin":             reserved,
		"grant authenticator to reader": `"authenticator" role memberships are reserved, ` +
			`only superusers can grant them`,
		"grant reader to supabase_auth_admin": `"supabase_auth_admin"` + changed,
		"ALTER USER Anon WITH LOGIN":          `"anon"` + changed,
		"drop role if exists reader, \"service_role\"": `"service_role"` +
			changed,
		"alter role supabase_auth_admin set work_mem = '1MB'": `"supabase_auth_admin"` + changed,
		"do $$ begin if true then alter role authenticator password 'x'; end if; end $$": `"authenticator"` +
			changed,
		"do $$ begin if false then alter role anon login; end if; raise notice 'to drop role anon'; end $$":      "",
		"alter role anon in database postgres set work_mem = '1MB'; alter role anon reset all":                   "",
		"grant reader to authenticator; grant anon to reader; alter role reader login":                           "",
		"grant usage on schema public to supabase_auth_admin; revoke all on function f from supabase_auth_admin": "",
		"create policy q on realtime.messages using (true)":                                                      "",
		"create policy q on auth.users using (true)":                                                             "",
		"alter policy p on storage.objects to anon using (false)":                                                "",
		"comment on policy p on storage.objects is 'x'":                                                          "",
		"set search_path = storage; drop policy p on objects":                                                    "",
		"set session_replication_role = replica; drop policy p on storage.objects":                               "",
		"do $$ begin execute 'drop pol' || 'icy p on storage.objects'; end $$":                                   "",
		"drop trigger t on auth.users":                                                                           "",
		"drop trigger if exists none on auth.users":                                                              "",
		"drop function f cascade":                                                                                "",
		"create or replace trigger t after update on auth.users execute function f()":                            "",
		"create trigger t after insert on storage.objects execute function f()":                                  "",
		"create table mine (a uuid references auth.users, b uuid references storage.objects)":                    "",
		"insert into auth.users (id) values (gen_random_uuid()); truncate auth.users cascade":                    "",
		`grant select on auth.users to reader; grant usage on schema storage to reader; grant delete on storage.objects to reader;
		 select 1 / (has_table_privilege('reader', 'auth.users', 'select') and has_schema_privilege('reader', 'storage', 'usage')
		   and has_table_privilege('reader', 'storage.objects', 'delete'))::int`: "",
		`do $$ begin create policy p on storage.objects using (true); exception when duplicate_object then null; end $$;
		 alter table storage.objects add x int`: objects,
	} {
		_, err := w.Execute(t.Context(), "begin; "+sql+"; rollback", time.Minute, table.Limits{Rows: 1, Bytes: 100})
		got := ""
		if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
			got = pgErr.Message
		} else if err != nil {
			t.Fatal(err)
		}
		if got != want {
			t.Errorf("%s\n got %q\nwant %q", sql, got, want)
		}
	}
}

func TestStatementsThatCannotRunInATransaction(t *testing.T) {
	t.Parallel()
	holds(t, map[string]string{
		"migrations/1_index.sql": `
			create table t (a int, b int); create type mood as enum ('ok');
			-- a comment
			CREATE UNIQUE /* c */ INDEX
			  CONCURRENTLY i on t (a);
			create index concurrently j on t (b); reindex (verbose) index concurrently i; drop index concurrently j;
			insert into t values (1, 1); vacuum (analyze) t; cluster t using i; insert into t values (2, 2);`,
		"migrations/2_marked.sql": "\ufeff-- pg-delta: transaction=false\r\nalter type mood add value 'glad';\r\nselect 'glad'::mood;",
		"migrations/3_own.sql":    "alter type mood add value 'sad'; select 'sad'::mood; begin; lock t; delete from t; rollback;",
		"migrations/4_dump.sql":   "--\n\\restrict Ab1\n\ncreate table d as select '\n\\restrict kept\n' as a;\n\\unrestrict Ab1",
		"seed.sql":                "\\restrict x\nlock t; insert into t values (3, 3);\n\\unrestrict x\n",
	},
		"select count(*) = 3 from t",
		"to_regclass('i') is not null and to_regclass('j') is null",
		"enum_range(null::mood) = '{ok,glad,sad}'",
		"select a like '%restrict kept%' from d",
		"select count(*) = 4 from supabase_migrations.schema_migrations",
	)
}

func TestWhatAFailedFileLeavesBehind(t *testing.T) {
	t.Parallel()
	w := writable(t, "")
	for _, tc := range []struct {
		path, sql string
		left      bool
	}{
		{"1_a.sql", "create table t (a int); select nope", false},
		{"1_a.sql", "create table t (a int); savepoint s; rollback to s", false},
		{"1_a.sql", "create table t (a int); create index concurrently on t (nope)", true},
		{"1_a.sql", "create table t (a int); begin; select nope; end", true},
		{"1_a.sql", "-- pg-delta: transaction=false\ncreate table t (a int); select nope", true},
		{"", "create table t (a int); create index concurrently on t (a)", false}, // sent by apply_migration
	} {
		f := sqltext.File{Path: tc.path, Version: "7", Text: tc.sql}
		_, err := supabase.Migrate(t.Context(), w, &project.Project{Migrations: []sqltext.File{f}}, time.Minute)
		var recorded bool
		if err := w.Inspect(t.Context(), &recorded,
			"select to_json(max(version) = '7') from supabase_migrations.schema_migrations"); err != nil {
			t.Fatal(err)
		}
		_, dropErr := w.Execute(t.Context(), "drop table t", time.Minute, table.Limits{})
		if left := dropErr == nil; err == nil || recorded || left != tc.left || load.Atomic(f) == left {
			t.Errorf("%q: error %v, recorded %t, the table is left %t, Atomic %t", tc.sql, err, recorded, left, load.Atomic(f))
		}
	}
}

func TestDeclarativeSchemasLoadInDependencyOrder(t *testing.T) {
	t.Parallel()
	holds(t, map[string]string{
		"schemas/a_dump.sql":    "set search_path = app; create view v as select * from public.teams;",
		"schemas/functions.sql": "create function next_rank() returns int language sql as 'select count(*)::int from people';",
		// Each of these two needs something from the end of the other.
		"schemas/tables/people.sql": `
			create policy mine on teams using (true);
			create table people (id int primary key, m mood, rank int default next_rank());
			create index concurrently on people (m);`,
		"schemas/tables/teams.sql": `
			alter table people enable row level security;
			create table teams (id int primary key, boss int references people);`,
		"schemas/types/mood.sql": "create type mood as enum ('ok'); create schema app;",
		"schemas/empty.sql":      "",
	},
		"to_regclass('app.v') is not null",
		"select relrowsecurity from pg_class where oid = 'public.people'::regclass",
		"select count(*) = 1 from pg_policy where polrelid = 'public.teams'::regclass",
		"next_rank() = 0 and current_setting('check_function_bodies')::boolean",
	)
}

func TestALoadErrorNamesItsCause(t *testing.T) {
	t.Parallel()
	for want, files := range map[string]map[string]string{
		"supabase/schemas/c.sql:3: type \"txet\" does not exist (SQLSTATE 42704)\n  also not applied: supabase/schemas/a.sql:1:": {
			"schemas/a.sql": "create view v as select * from public.notes;",
			"schemas/b.sql": "create policy p on notes using (true);",
			"schemas/c.sql": "create schema app;\ncreate table if not exists public.\"notes\" (\n body txet);",
		},
		`supabase/schemas/a.sql:2: relation "nope" does not exist`: {
			"schemas/a.sql": "create function f() returns int language sql as\n'select 1 from nope';",
		},
		`supabase/schemas/b.sql:1: relation "t" already exists`: {"schemas/a.sql": "create table t ();",
			"schemas/b.sql": "create table t ();"},
		"supabase/migrations/2_b.sql:1: relation \"t\" does not exist (SQLSTATE 42P01)\n  note: migrations/1-a.sql was skipped": {
			"migrations/1-a.sql": "create table t ();", "migrations/2_b.sql": "table t;",
		},
		"supabase/seed.sql:1: VACUUM cannot run inside a transaction block": {"seed.sql": "vacuum;"},
	} {
		w, err := world.Start(t.Context(), worldtest.Options(t, worldtest.Project(t, files)))
		if err == nil {
			_ = w.Close()
		}
		if _, ok := errors.AsType[*world.LoadError](err); !ok || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("error = %v\nwant a LoadError that starts %q", err, want)
		}
	}
}
