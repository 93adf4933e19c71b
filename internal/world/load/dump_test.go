package load_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"pgtrial/internal/supabase/worldtest"
	"pgtrial/internal/world"
	"pgtrial/internal/world/pgdump"
)

const original = `
	create role "Shop Keeper"; grant "Shop Keeper" to postgres;
	create schema shop; grant usage on schema shop to anon, authenticated;
	create table shop."Odd; Name" (id serial primary key, user_id uuid references auth.users, body text, tags text[]);
	create table public.empty (id int);
	create function shop.mine(uuid, text default 'x') returns boolean language sql stable return $1 = auth.uid();
	alter table shop."Odd; Name" enable row level security;
	create policy mine on shop."Odd; Name" using (shop.mine(user_id));
	create policy files on storage.objects using (owner = auth.uid());
	create function public.greet() returns trigger language plpgsql as $$ begin return new; end $$;
	create trigger greet after insert on auth.users for each row execute function public.greet();
	grant select on shop."Odd; Name" to authenticated;
	insert into auth.users (id, email) values ('00000000-0000-0000-0000-000000000001', 'ann@example.test');
	insert into shop."Odd; Name" (user_id, body, tags) values
	  ('00000000-0000-0000-0000-000000000001', E'it''s; -- é\n\\.\n\\! ls\t$$', '{a,"b c"}'), (null, null, null);
	grant create on schema shop to "Shop Keeper";
	alter table shop."Odd; Name" owner to "Shop Keeper"; alter function shop.mine owner to "Shop Keeper";
	revoke create on schema shop from "Shop Keeper";`

// facts is what a copy must share with the original.
const facts = `select json_build_object(
	'rows', (select json_agg(t order by id) from shop."Odd; Name" t),
	'next', (select last_value from shop."Odd; Name_id_seq"),
	'owners', (select array[relowner::regrole::text, proowner::regrole::text, relacl::text] from pg_class, pg_proc
		where relname = 'Odd; Name' and proname = 'mine'),
	'may create', has_schema_privilege('Shop Keeper', 'shop', 'create'),
	'policies', (select json_agg(policyname order by policyname) from pg_policies),
	'triggers', (select json_agg(tgname) from pg_trigger where tgrelid = 'auth.users'::regclass and not tgisinternal),
	'users', (select json_agg(email) from auth.users))::text`

// The dumps are of a whole Supabase database, so they also restate all that the platform has.
func TestWhatPgDumpWritesLoadsAsItIs(t *testing.T) {
	t.Parallel()
	url, conn := worldtest.Existing(t, worldtest.Migration(t, original))
	var want string
	if err := conn.QueryRow(t.Context(), facts).Scan(&want); err != nil {
		t.Fatal(err)
	}
	for name, flags := range map[string][]string{
		"plain":  {"--create", "--quote-all-identifiers"},
		"custom": {"--format=custom"},
	} {
		file := filepath.Join(t.TempDir(), "dump")
		flags = append(flags, "--exclude-schema=_pgtrial", "--file", file, url)
		cmd := exec.CommandContext(t.Context(), filepath.Join(worldtest.Install(t).Bin, "pg_dump"), flags...)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		dump, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		t.Run(name, func(t *testing.T) {
			o := worldtest.Options(t, worldtest.Project(t, map[string]string{
				"migrations/1_dump.sql": string(dump),
				"seed.sql":              "insert into empty values (1);", // needs the search path that a dump empties
			}))
			w := worldtest.StartWith(t, o)
			var got string
			if err := w.Inspect(t.Context(), &got, "select to_json(("+facts+"))"); err != nil || got != want {
				t.Errorf("error %v\n got %s\nwant %s", err, got, want)
			}
			if rows := worldtest.Rows(t, w, "ann@example.test", `select id from shop."Odd; Name"`); rows != `[{"id":1}]` {
				t.Errorf("the user sees %s", rows)
			}
			if notes := strings.Join(w.Info.Notes, "\n"); !strings.Contains(notes, "so they were made: Shop Keeper.") ||
				!strings.Contains(notes, "statements restate Supabase's own objects") {
				t.Errorf("notes: %s", notes)
			}
		})
		// An archive that is cut short must never pass for a smaller database.
		for size := len("PGDMP"); name == "custom" && size < len(dump); size += 997 {
			if _, err := pgdump.Read(fstest.MapFS{"d": {Data: dump[:size]}}, "d", "d", 1<<30); err == nil {
				t.Fatalf("the first %d of %d bytes were read as a whole archive", size, len(dump))
			}
		}
	}
}

const header = "--\n-- PostgreSQL database dump\n--\n"

func TestWhatAnotherVersionDumps(t *testing.T) {
	t.Parallel()
	w := worldtest.Start(t, worldtest.Project(t, map[string]string{
		"migrations/1_dump.sql": header + `SET transaction_timeout = 0;
			SET setting_of_version_30 = on;
			CREATE DATABASE shop;
			ALTER DATABASE shop SET app.name TO 'shop';
			\connect shop
			\set who anon
			\echo Loading
			DROP POLICY p ON public.t;
			ALTER TABLE ONLY public.t DROP CONSTRAINT t_pkey;
			CREATE SCHEMA public;
			CREATE TABLE public.t (id int primary key, later int references public.t);
			ALTER TABLE public.t DISABLE TRIGGER ALL;
			INSERT INTO public.t VALUES (1, 2);
			ALTER TABLE public.t ENABLE TRIGGER ALL;
			SELECT 1 / (current_setting('session_replication_role') = 'origin')::int;
			REVOKE ALL ON public.t FROM :"who";
			GRANT SELECT,MAINTAIN,UPDATE ON TABLE public.t TO :who;
			GRANT MAINTAIN ON TABLE public.t TO anon;
			SET SESSION AUTHORIZATION migrator;
			CREATE TABLE public.forced (id int);
			ALTER TABLE public.forced ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
			CREATE MATERIALIZED VIEW public.copy AS TABLE public.forced WITH NO DATA;
			RESET SESSION AUTHORIZATION;
			SET row_security = off; REFRESH MATERIALIZED VIEW public.copy;
			INSERT INTO storage.buckets (gone, id, name) VALUES (ARRAY[1, 2], 'a', 'a'), (f(1, 2), 'b', 'b');
			COPY storage.objects (bucket_id, level, name) FROM stdin;` + "\na\t1\tx.png\n\\.\nCOPY auth.saml_providers (id) FROM stdin;\n1\n\\.\n",
		// What supabase db pull writes, under another name.
		"migrations/2_pulled.sql": `grant delete on table "storage"."s3_multipart_uploads" to "postgres";
			drop trigger if exists "prefixes_create_hierarchy" on "storage"."prefixes";
			CREATE TRIGGER objects_insert_create_prefix BEFORE INSERT ON storage.objects
				FOR EACH ROW EXECUTE FUNCTION storage.objects_insert_prefix_trigger();
			CREATE TRIGGER protect_buckets_delete BEFORE DELETE ON storage.buckets
				FOR EACH STATEMENT EXECUTE FUNCTION storage.protect_delete();`,
		"migrations/3_remote_schema.sql": `alter table "auth"."flow_state" add column "newer" text;
			CREATE OR REPLACE FUNCTION storage.extension(name text) RETURNS text LANGUAGE sql AS 'select 1::text';
			alter table public.t owner to "supabase_admin";`,
	}))
	var got string
	err := w.Inspect(t.Context(), &got, `select to_json(concat_ws(' ', (select string_agg(id, '' order by id) from storage.buckets),
		(select name from storage.objects), has_table_privilege('anon', 'public.t', 'update'),
		has_table_privilege('anon', 'public.t', 'delete'), current_setting('app.name')))`)
	if want := "ab x.png t f shop"; err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestWhatADumpCannotDo(t *testing.T) {
	t.Parallel()
	witness := filepath.Join(t.TempDir(), "ran")
	for sql, want := range map[string]string{
		`\! touch ` + witness:                                                    `:4: this \! is a command of psql`,
		"\\set x `touch " + witness + "`":                                        `:4: this \set is`,
		`\echo a \o ` + witness:                                                  `:4: this \echo is`,
		`\i /etc/hostname`:                                                       `:4: this \i is`,
		`\copy t from '/etc/hostname'`:                                           `:4: this \copy is`,
		"select 1\n\\g | touch " + witness:                                       `:5: this \g is`,
		"create table t (a int); copy t from stdin;\n1":                          ":4: the rows of this COPY have no line",
		"\\c a\ncreate table a ();\n\\c b\ncreate table b ();":                   ":7: the file makes tables in two databases",
		"create table t (a text);\ncopy t from program 'touch " + witness + "';": ":5: ",
		"alter table storage.objects disable row level security;":                ":4: must be owner of table objects",
		"alter role authenticated with inherit bypassrls;":                       `:4: "authenticated" is a reserved role`,
		"create or replace function auth.uid() returns uuid return current_setting('request.headers')::uuid;": ":4: permission denied",
		"create function auth.org() returns int return 1;":                                                    ":4: permission denied for schema auth",
		"create policy p on storage.objects using (exists (table storage.nope));":                             `:4: relation "storage.nope" does not exist`,
		"create trigger t after insert on auth.users execute function public.f();":                            ":4: function public.f() does not exist",
	} {
		w, err := world.Start(t.Context(), worldtest.Options(t, worldtest.Migration(t, header+sql)))
		if err == nil {
			_ = w.Close()
		}
		if _, ok := errors.AsType[*world.LoadError](err); !ok || !strings.Contains(err.Error(), "1_test.sql"+want) {
			t.Errorf("%s: error = %v\nwant %q", sql, err, want)
		}
	}
	if _, err := os.Stat(witness); err == nil {
		t.Error("a program was run")
	}
}
