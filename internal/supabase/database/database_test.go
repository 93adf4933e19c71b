package database_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"pgtrial/internal/supabase/worldtest"
	"pgtrial/internal/world"
)

// holds loads sql, and fails the test for each claim that is not then true for postgres.
func holds(t *testing.T, files map[string]string, claims ...string) *world.World {
	t.Helper()
	seed := "create table public.claims (claim text, ok boolean); grant select on public.claims to anon;"
	for _, claim := range claims {
		seed += "insert into public.claims select $claim$" + claim + "$claim$, (" + claim + ");\n"
	}
	files["seed.sql"] += seed
	w := worldtest.Start(t, worldtest.Project(t, files))
	if wrong := worldtest.Rows(t, w, "", "select claim from claims where ok is not true"); wrong != "[]" {
		t.Errorf("not true: %s", wrong)
	}
	return w
}

func TestAFreshDatabase(t *testing.T) {
	t.Parallel()
	w := holds(t, map[string]string{
		"config.toml": "[db.vault]\nkey = 'v'\n[storage.buckets.images]\npublic = true",
		"roles.sql":   "create role app_reader; grant app_reader to authenticated;",
		"migrations/1_dump.sql": `
			set transaction_timeout = 0;
			select pg_catalog.set_config('search_path', '', false);
			create table public.t (id uuid default extensions.uuid_generate_v4() primary key, owner uuid references auth.users);`,
		"migrations/2_platform.sql": `
			create table unqualified (id uuid default uuid_generate_v4());
			alter publication supabase_realtime add table t;
			create policy own on storage.objects using ((storage.foldername(name))[1] = auth.uid()::text);
			create policy own on realtime.messages using (realtime.topic() = auth.email());
			create function made() returns trigger language plpgsql as $$ begin insert into public.t (owner) values (new.id); return new; end $$;
			create trigger made after insert on auth.users for each row execute function made();
			alter role authenticator set pgrst.db_pre_request = 'public.f';
			alter role anon set statement_timeout = '9s';
			create function protect() returns event_trigger language plpgsql as $$ begin
				execute format('alter table %s enable row level security', (select min(object_identity) from pg_event_trigger_ddl_commands() where object_type = 'table'));
			end $$;
			drop event trigger if exists ensure_rls;
			CREATE EVENT TRIGGER "ensure_rls" ON ddl_command_end
				WHEN TAG IN ('CREATE TABLE', 'SELECT INTO') EXECUTE FUNCTION public.protect();
			alter event trigger ensure_rls owner to postgres;
			create table protected (note text);
			do $$ begin drop event trigger ensure_rls; insert into protected values ('please create extension pg_cron now'); end $$;
			begin; create table in_a_block (); commit;`,
		"seed.sql": `
			insert into auth.users (id, email, encrypted_password) values (gen_random_uuid(), 'a@b.test', crypt('x', gen_salt('bf', 4)));
			set session_replication_role = replica;
			insert into auth.users (id) values (gen_random_uuid());
			select pg_catalog.setval('"pgsodium"."key_key_id_seq"', 1, false), setval('"supabase_functions"."hooks_id_seq"', 1, false);
			select realtime.send('{}', 'event', 'topic');`,
	},
		"select current_user = 'postgres' and not rolsuper and rolbypassrls and rolcreaterole from pg_roles where rolname = current_user",
		"select array_agg(rolname::text) = '{supabase_admin}' from pg_roles where rolsuper",
		"select count(*) = 35 from information_schema.columns where (table_schema, table_name) = ('auth', 'users')",
		"select count(*) = 1 from t",
		"select array_agg(relname::text) = '{protected}' from pg_class where relrowsecurity and relnamespace = 'public'::regnamespace",
		"select note = 'please create extension pg_cron now' from protected",
		"select count(*) = 1 from realtime.messages",
		"select array_agg(version order by version) = '{1,2}' from supabase_migrations.schema_migrations",
		"not has_table_privilege('authenticated', 'auth.users', 'select')",
		"has_table_privilege('anon', 't', 'delete')",
		"auth.uid() is null and auth.jwt() is null",
		"storage.foldername('a/b/c.tar.gz') = '{a,b}' and storage.foldername('c') = '{}'",
		"storage.filename('a/b/c.tar.gz') = 'c.tar.gz' and storage.extension('a/b/c.tar.gz') = 'gz' and storage.extension('a.b/c') = 'c'",
		"not storage.allow_any_operation('{object.list}')",
		"select decrypted_secret = 'v' from vault.decrypted_secrets where name = 'key'",
		"current_setting('app.settings.jwt_secret') like '%decoy%'",
		"'É' ilike 'é'",
	)
	var buckets []string
	if err := w.Inspect(t.Context(), &buckets, "select json_agg(id) from storage.buckets where public"); err != nil ||
		!slices.Equal(buckets, []string{"images"}) {
		t.Errorf("buckets = %v, %v", buckets, err)
	}
	notes, byBytes := strings.Join(w.Info.Notes, "\n"), worldtest.Rows(t, w, "", "select 'B' < 'a' as b") == `[{"b":true}]`
	if strings.Contains(notes, "pg_net") || !strings.Contains(notes, "supabase_vault") ||
		strings.Contains(notes, "sorts by its bytes") != byBytes {
		t.Errorf("notes = %q, want the one stand-in that is used, and the order of text if it is by bytes (%t)", notes, byBytes)
	}
}

func TestDefaultGrants(t *testing.T) {
	t.Parallel()
	const closed = "[api]\nauto_expose_new_tables = false"
	for _, tc := range []struct {
		config     string
		flag, want world.Grants
	}{
		{"", "", world.OpenGrants}, {closed, "", world.ClosedGrants}, {"", world.ClosedGrants, world.ClosedGrants},
		{closed, world.OpenGrants, world.OpenGrants},
	} {
		o := worldtest.Options(t, worldtest.Project(t, map[string]string{
			"config.toml":        tc.config,
			"migrations/1_a.sql": "create table t (id serial); create function f() returns int return 1;",
		}))
		o.Grants = tc.flag
		w := worldtest.StartWith(t, o)
		got := worldtest.Rows(t, w, "",
			`select has_table_privilege('t', 'select') as t, has_table_privilege('service_role', 't', 'insert') as service,
			has_sequence_privilege('t_id_seq', 'usage') as s, has_function_privilege('f()', 'execute') as f`)
		want := `[{"t":true,"service":true,"s":true,"f":true}]`
		if tc.want == world.ClosedGrants {
			want = `[{"t":false,"service":false,"s":false,"f":true}]`
		}
		if w.Info.Grants != string(tc.want) || got != want {
			t.Errorf("%+v: the world says %s, and gives %s", tc, w.Info.Grants, got)
		}
	}
}

func TestExtensions(t *testing.T) {
	t.Parallel()
	w := holds(t, map[string]string{"migrations/1_a.sql": `
		create schema kit;
		CREATE EXTENSION IF NOT EXISTS "pg_graphql" WITH SCHEMA "graphql";
		create extension if not exists pgsodium with schema pgsodium;
		create extension moddatetime
			schema kit version '1.0';
		comment on extension moddatetime is 'an untrusted one';
		create extension earthdistance cascade;
		do $$ begin create extension pg_cron; execute 'create extension "http" schema extensions'; end $$;
		create extension pgjwt schema extensions;
		create extension pgmq;
		create extension pg_jsonschema;
		create extension postgres_fdw;
		create extension vector;
		alter extension vector update;
		create table items (id int, e vector(3), h halfvec(2));
		create index near on items using hnsw (e vector_cosine_ops) with (m = 8);
		comment on index near is 'it exists';
		grant all on function public.vector_send(public.vector) to anon;
		alter extension vector set schema extensions;
		insert into items (id, e) values (1, '[1,0,0]'), (2, array[0, 3, 4]);
		do $$ begin insert into items (id, e) values (3, '[1,2]'); exception when data_exception then null; end $$;
		select cron.schedule('nightly', '0 0 * * *', 'select 1'), pgmq.create('jobs'), pgmq.send('jobs', '{}');
		create trigger hook after insert on items for each row execute function supabase_functions.http_request('http://127.0.0.1:9');
		insert into items (id) values (4);
		select net.http_post('http://127.0.0.1:9', '{"a": 1}');
		drop extension pg_net;
		create extension pg_net schema extensions;
		create extension dblink;
		drop extension dblink;`,
	},
		"select array_agg(id order by e <-> '[0,3,3]') = '{2,1,4}' from items",
		"select e <=> '[0,1,0]' between 0.399 and 0.401 and e <#> '[0,1,0]' = -3 from items where id = 2",
		"select format_type(atttypid, atttypmod) = 'vector(3)' from pg_attribute where attrelid = 'items'::regclass and attname = 'e'",
		"select typnamespace = 'extensions'::regnamespace from pg_type where typname = 'vector'",
		"to_regproc('kit.moddatetime') is not null and earth() > 0",
		"select count(*) = 1 from cron.job",
		"select count(*) = 1 from pgmq.q_jobs",
		"select count(*) = 1 from supabase_functions.hooks",
		"select count(*) = 0 from net.http_request_queue",
		"select status = 503 from http_get('http://127.0.0.1:9')",
		"urlencode('a b&é') = 'a+b%26%C3%A9'",
		`select valid and payload ->> 'a' = '1' from verify(sign('{"a": 1}', 'secret'), 'secret')`,
		`select not valid from verify(sign('{"a": 1}', 'secret'), 'other')`,
	)
	notes := strings.Join(w.Info.Notes, "\n")
	want := []string{
		"pg_graphql is never run here, and was skipped",
		"pg_cron is never run here, and has a stand-in: jobs are recorded and never run.", "http is never",
		"pg_net is never", "dblink is never",
	}
	realVector := slices.Contains(worldtest.Install(t).Extensions(t.Context()), "vector")
	for _, note := range want {
		if !strings.Contains(notes, note) {
			t.Errorf("no note says %q:\n%s", note, notes)
		}
	}
	if strings.Contains(notes, "moddatetime") || strings.Contains(notes, "vector is not installed") == realVector {
		t.Errorf("with real pgvector %t, the notes are:\n%s", realVector, notes)
	}
}

func TestABrokenProjectIsNamedByFileAndLine(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ sql, want string }{
		"syntax": {"-- é\nselect 'é';\n\ncreate table t (\n  id int,\n  oops oops oops\n);",
			`1_test.sql:6: syntax error at or near "oops" (SQLSTATE 42601)`},
		"CRLF": {"\ufeffselect 1;\r\n\r\nselect\r\n nope;", `1_test.sql:4: column "nope" does not exist`},
		"no position": {"create table t (id int primary key);\ninsert into t values (1);\n" +
			"/* c */\ninsert into t\nvalues (1);",
			"1_test.sql:4: duplicate key value violates unique constraint \"t_pkey\" (SQLSTATE 23505)\n" +
				"  detail: Key (id)=(1) already exists."},
		"while returning rows": {"select 1;\nselect 1 / (3 - n) from generate_series(1, 5) n;\nselect 2;",
			"1_test.sql:2: division by zero"},
		"at commit": {"create table t (id int unique deferrable initially deferred);\ninsert into t values (1), (1);",
			"1_test.sql: duplicate key"},
		"psql": {"select 1;\n\\connect postgres\n", `1_test.sql:2: \connect is a command of psql`},
		"inline COPY": {"create table t (a int);\ncopy t (a) from stdin;\n1\n\\.\n",
			"1_test.sql:2: COPY FROM stdin needs psql"},
		"psql after a query": {"\\restrict a1\nselect '\\x'\n as a \\gset\n", `1_test.sql:3: \gset is a command of psql`},
		"after a lone statement": {"create table t (a int);\ncreate index concurrently on t (a);\nselect nope;",
			`1_test.sql:3: column "nope"`},
		"concurrently in a BEGIN": {"create table t (a int);\nbegin;\ncreate index concurrently on t (a);\ncommit;",
			"1_test.sql:3: CREATE INDEX CONCURRENTLY cannot"},
		"a late marker": {"\n-- pg-delta: transaction=false\ncreate table t (a int);\ncreate database d;",
			"1_test.sql:4: CREATE DATABASE cannot"},
		"unclosed comment":     {"select 1;\n/* drop", "1_test.sql:2: unterminated /* comment"},
		"no commit":            {"begin; create table t ();", "1_test.sql: the file has a BEGIN with no COMMIT"},
		"not a superuser":      {"alter system set work_mem = '1MB';", "1_test.sql:1:"},
		"an unknown extension": {"\ncreate extension no_such_thing;", `1_test.sql:2: extension "no_such_thing" is not available`},
		"a skipped one is noted": {"create extension timescaledb;\nselect create_hypertable('t');",
			"note: The extension timescaledb is never run here, and was skipped."},
		"storage refuses deletes": {"delete from storage.objects;", "storage rows cannot be deleted with SQL (SQLSTATE 42501)"},
		"endless":                 {"select pg_sleep(600);", "1_test.sql: stopped after 50ms"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := worldtest.Options(t, worldtest.Migration(t, tc.sql))
			if name == "endless" {
				o.LoadTimeout = 50 * time.Millisecond
			}
			w, err := world.Start(t.Context(), o)
			if err == nil {
				_ = w.Close()
			}
			if _, ok := errors.AsType[*world.LoadError](err); !ok || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("error = %v\nwant a LoadError with %q", err, tc.want)
			}
		})
	}
}
