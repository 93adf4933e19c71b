package world_test

import (
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"pgtrial/internal/supabase"
	"pgtrial/internal/supabase/worldtest"
	"pgtrial/internal/world"
)

const bob = "bob@acme.test"

// refuses wants Bob's query to fail, for that reason.
func refuses(t *testing.T, w *world.World, sql, reason string) {
	t.Helper()
	_, err := w.Read(t.Context(), worldtest.Persona(t, w, bob), sql, worldtest.Limits)
	if err == nil || !strings.Contains(err.Error(), reason) {
		t.Errorf("%s: got the error %v, want %q", sql, err, reason)
	}
}

func TestWhatEachUserOfTheBuiltInProjectSees(t *testing.T) {
	t.Parallel()
	const counts = `select concat_ws(' ', (select count(*) from organizations), (select count(*) from members), (select count(*) from profiles),
		(select count(*) from customers), (select count(*) from projects), (select count(*) from tickets), (select count(*) from notes),
		(select count(*) from subscriptions), (select count(*) from audit_logs)) as n`
	for _, grants := range []string{"open", "closed"} {
		p := worldtest.Acme(t)
		p.Config.ClosedGrants = grants == "closed"
		w := worldtest.Start(t, p)
		for email, want := range map[string]string{
			"alice@acme.test":   "1 3 3 7 3 5 4 1 3",
			bob:                 "1 3 3 7 3 5 2 0 0",
			"BOB@Acme.test":     "1 3 3 7 3 5 2 0 0",
			"grace@globex.test": "1 2 2 3 2 2 2 1 1",
			"":                  "0 0 0 0 0 0 0 0 0",
		} {
			if got := worldtest.Rows(t, w, email, counts); got != `[{"n":"`+want+`"}]` {
				t.Errorf("%s, %q: got %s, want %s", grants, email, got, want)
			}
		}
	}
}

func TestFindingAUser(t *testing.T) {
	t.Parallel()
	w := worldtest.Start(t, worldtest.Migration(t, `
		create table profiles (id uuid, email text, role text);
		insert into profiles values (md5('p')::uuid, 'Only@Profile.test', 'service_role'), (md5('x')::uuid, 'both@x.test', null),
			(md5('1')::uuid, 'twin@x.test', null), (md5('2')::uuid, 'Twin@x.test', null);
		insert into auth.users (id, email, raw_app_meta_data, deleted_at) values
			(md5('u')::uuid, 'both@x.test', '{"tenant": 7}', null), (md5('d')::uuid, 'gone@x.test', null, now());`))
	const who = "select current_user, auth.uid() = md5('ID')::uuid as id, auth.jwt() #> '{app_metadata,tenant}' as tenant"
	for email, want := range map[string][2]string{
		"only@profile.test": {"p", `[{"current_user":"authenticated","id":true,"tenant":null}]`},
		"both@x.test":       {"u", `[{"current_user":"authenticated","id":true,"tenant":7}]`},
		"Twin@x.test":       {"2", `[{"current_user":"authenticated","id":true,"tenant":null}]`},
		"":                  {"", `[{"current_user":"anon","id":null,"tenant":null}]`},
	} {
		if got := worldtest.Rows(t, w, email, strings.Replace(who, "ID", want[0], 1)); got != want[1] {
			t.Errorf("%q: got %s, want %s", email, got, want[1])
		}
	}
	// A mistyped user must not run as a visitor.
	for email, want := range map[string]string{
		"boht@x.test": `unknown user "boht@x.test"; did you mean "both@x.test"?`,
		"gone@x.test": "unknown user",
		"TWIN@x.test": "2 users in public.profiles have the email",
		"a\x00b":      "unknown user",
		"' or true--": "unknown user",
	} {
		_, err := w.Persona(t.Context(), email)
		if _, ok := errors.AsType[world.UserError](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: error = %v, want %q", email, err, want)
		}
	}
}

func TestTheTokenHookShapesTheClaims(t *testing.T) {
	t.Parallel()
	w := worldtest.Start(t, worldtest.Project(t, map[string]string{
		"config.toml": "[auth.hook.custom_access_token]\nenabled = true\nuri = 'pg-functions://postgres/public/hook'",
		"migrations/1_a.sql": `
			create role editor; grant editor to authenticator;
			insert into auth.users (id, email) select gen_random_uuid(), name || '@x.test' from unnest('{editor,postgres,refused}'::text[]) name;
			create function hook(event jsonb) returns jsonb language sql return case
				when event #>> '{claims,email}' = 'refused@x.test' then '{"error": {"message": "not today"}}'
				else jsonb_set(event, '{claims,role}', to_jsonb(split_part(event #>> '{claims,email}', '@', 1))) end;`,
	}))
	if got := worldtest.Rows(t, w, "editor@x.test", "select current_user"); got != `[{"current_user":"editor"}]` {
		t.Errorf("got %s", got)
	}
	for email, want := range map[string]string{"refused@x.test": "not today", "postgres@x.test": "not granted to authenticator"} {
		if _, err := w.Persona(t.Context(), email); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error = %v, want %q", email, err, want)
		}
	}
	if witness := w.Witness(t.Context()); witness.Written || !witness.Asked {
		t.Errorf("our own set-up counted as a write: %+v", witness)
	}
}

func TestNoQuerySeesAnothersIdentity(t *testing.T) {
	t.Parallel()
	w := worldtest.Start(t, worldtest.Acme(t))
	var wg sync.WaitGroup
	for _, email := range []string{bob, "alice@acme.test", "grace@globex.test", "hugo@globex.test", "carol@acme.test"} {
		p := worldtest.Persona(t, w, email)
		wg.Go(func() {
			for i := range 100 {
				if i%10 == 0 {
					_, _ = w.Read(t.Context(), p, "select 1 / 0", worldtest.Limits)
				}
				rows, err := w.Read(t.Context(), p, "select auth.email()", worldtest.Limits)
				if err != nil || string(rows.Rows[0][0]) != `"`+email+`"` {
					t.Errorf("%s got %v, %v", email, rows, err)
					return
				}
			}
		})
	}
	wg.Wait()
}

func TestAProjectsOwnUseOfGuardedFunctionsKeepsWorking(t *testing.T) {
	t.Parallel()
	w := worldtest.Start(t, worldtest.Acme(t, `
		create function owners() returns text language sql security definer as $$ select set_config('app.x', 'definer', true) $$;
		create function locker() returns text language sql as $$ select 'locked' from pg_advisory_lock(7) $$;`))
	if got := worldtest.Rows(t, w, bob, "select owners(), locker()"); got != `[{"owners":"definer","locker":"locked"}]` {
		t.Errorf("got %s", got)
	}
	if got := worldtest.Rows(t, w, "", "select count(*) from pg_locks where locktype = 'advisory'"); got != `[{"count":0}]` {
		t.Errorf("an advisory lock outlived its call: %s", got)
	}
	if notes := strings.Join(w.Info.Notes, "\n"); strings.Count(notes, "own code calls") != 1 ||
		!strings.Contains(notes, "calls pg_advisory_lock") {
		t.Errorf("notes = %q", w.Info.Notes)
	}
	refuses(t, w, "select set_config('role', 'none', true)", "permission denied for function set_config")
}

func TestAttachChangesNothing(t *testing.T) {
	t.Parallel()
	url, owner := worldtest.Existing(t, worldtest.Acme(t))
	// Any write, to the catalog or to a table, would take a transaction id.
	state := func() (next string) {
		if err := owner.QueryRow(t.Context(), "select pg_current_snapshot()::text").Scan(&next); err != nil {
			t.Fatal(err)
		}
		return next
	}
	before, secret := state(), ""
	w, err := world.Attach(t.Context(), supabase.Platform{}, url, 20*time.Second, func(s string) { secret = s })
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	if got := worldtest.Rows(t, w, bob,
		"select current_user, count(*) from tickets"); got != `[{"current_user":"authenticated","count":5}]` {
		t.Errorf("got %s", got)
	}
	refuses(t, w, "delete from tickets", `syntax error at or near "delete"`) // a cursor takes only a query
	refuses(t, w, "with gone as (delete from tickets returning id) table gone", "data-modifying statements")
	refuses(t, w, "select 1; commit; delete from tickets", "multiple commands")
	refuses(t, w, "select nextval('audit_logs_id_seq')", "read-only transaction")
	if after := state(); after != before {
		t.Errorf("the database went from %s to %s", before, after)
	}
	if secret == "" || !strings.Contains(url, secret) || strings.Contains(w.Info.Project, secret) || !w.Info.Attached {
		t.Errorf("secret %q, info %+v", secret, w.Info)
	}
}

func TestTrialsThatShareAServerCannotReadEachOthersSQL(t *testing.T) {
	t.Parallel()
	// If the server kept any SQL, it would show a login its own.
	shown := "nothing was read"
	err := worldtest.Start(t, worldtest.Acme(t)).Inspect(t.Context(), &shown,
		"select to_json(query) from pg_stat_activity where pid = pg_backend_pid()")
	if err != nil || shown != "" {
		t.Errorf("got %q, %v", shown, err)
	}
}

func TestEveryKindOfWorldReadsWithTheSameSettings(t *testing.T) {
	t.Parallel()
	p := worldtest.Acme(t, `alter database postgres set datestyle = 'German'; alter database postgres set extra_float_digits = -5;
		alter database postgres set standard_conforming_strings = off; alter database postgres set row_security = off`)
	writable := worldtest.Options(t, p)
	writable.Writable = true
	url, _ := worldtest.Existing(t, p)
	attached, err := world.Attach(t.Context(), supabase.Platform{}, url, time.Minute, func(string) {})
	if err != nil {
		t.Fatal(err)
	}
	defer attached.Close()
	for kind, w := range map[string]*world.World{
		"sealed": worldtest.Start(t, p), "writable": worldtest.StartWith(t, writable), "attached": attached,
	} {
		for range 2 { // the second is on a connection that has been reset
			got := worldtest.Rows(t, w, bob,
				`select concat_ws(' ', date '02/01/2026', 1 / 3::float8, length('\n'), current_setting('request.method'), `+
					`count(*)) as v from tickets`)
			if want := `[{"v":"2026-01-02 0.3333333333333333 2 GET 5"}]`; got != want {
				t.Errorf("%s: got %s, want %s", kind, got, want)
			}
		}
	}
}
