package rest_test

import (
	"fmt"
	"sync"
	"testing"
)

func TestSettings(t *testing.T) {
	s := serve(t, `
		create function setting(name text) returns text language sql return current_setting(name, true);
		create function patient() returns text language sql set statement_timeout = '1min' return 'ok' || pg_sleep(0.4)::text;
		create function stuck() returns void language sql as 'select pg_sleep(60)';
		create function gate() returns void language plpgsql as $$
		begin
			if current_setting('request.headers')::json ->> 'x-pass' is null then raise sqlstate 'PT402'; end if;
			perform set_config('app.seen', current_user, true);
		end $$;
		create table numbers (n int primary key, under int references numbers);
		insert into numbers values (1, 1), (2, 1), (3, 1);
		create function numbers() returns setof numbers language sql as 'table numbers';
		create schema other;
		create table other.numbers as select 9 as n;
		grant usage on schema other to anon; grant all on other.numbers to anon;`)
	ann := s.user(t, "ann")
	const get, set = "GET /rpc/setting?name=", "alter role authenticator set pgrst."
	s.run(t, []trip{
		{do: get + "request.jwt.claims", status: 200, want: `"{\"role\":\"anon\"}"`},
		{as: ann, do: get + "role", status: 200, want: `"authenticated"`},
		{do: get + "request.method", status: 200, want: `"GET"`},
		{do: get + "request.path", status: 200, want: `"/rpc/setting"`},
		{do: get + "request.headers", with: "X-Mixed-Case: It's", status: 200, says: `\"x-mixed-case\":\"It's\"`},
		{do: get + "request.cookies", with: "Cookie: a=b", status: 200, want: `"{\"a\":\"b\"}"`},
		{do: get + "search_path", status: 200, want: `"\"public\", \"public\", \"extensions\""`},
		{do: get + "transaction_isolation", status: 200, want: `"read committed"`},
		{do: get + "timezone", with: "Prefer: timezone=Asia/Tokyo", status: 200, want: `"Asia/Tokyo"`},
		{do: get + "timezone", with: "Prefer: timezone=Mars/Base, handling=strict", status: 400, code: "PGRST122"},
		{do: get + "statement_timeout", status: 200, want: `"3s"`},
		{as: ann, do: get + "statement_timeout", status: 200, want: `"8s"`},
		{after: "alter role authenticated set statement_timeout = '200ms'", as: ann, do: "GET /rpc/stuck", status: 500, code: "57014"},
		{as: ann, do: "GET /rpc/patient", status: 200, want: `"ok"`},
		{after: "alter role anon set default_transaction_isolation = serializable", do: get + "transaction_isolation",
			status: 200, want: `"serializable"`},
		{after: "create role clerk; alter role clerk set work_mem = '77kB'", as: s.sign(t, `{"role":"clerk"}`),
			do: get + "work_mem", status: 403, code: "42501"},
		{after: "grant clerk to authenticator", as: s.sign(t, `{"role":"clerk"}`), do: get + "work_mem", status: 200, want: `"77kB"`},

		{do: "GET /numbers", with: "Accept-Profile: other", status: 406, code: "PGRST106"},
		{after: set + "db_schemas = 'public, other'", do: "GET /numbers", with: "Accept-Profile: other",
			status: 200, want: `[{"n":9}]`, header: "Content-Profile: other"},
		{do: "DELETE /numbers?n=eq.9", with: "Accept-Profile: other | " + returning, status: 200,
			want: `[]`, header: "Content-Profile: public"},
		{do: "PATCH /numbers?n=eq.9", with: "Content-Profile: other | " + returning, body: `{"n":8}`, status: 200, want: `[{"n":8}]`},
		{name: "no usage", after: "grant all on other.numbers to service_role", as: s.Keys.ServiceRole,
			do: "GET /numbers", with: "Accept-Profile: other", status: 403, says: "permission denied for schema other"},

		{after: set + "db_max_rows = 2", do: "GET /numbers?limit=3", with: counting, status: 206, header: "Content-Range: 0-1/3"},
		{do: "GET /numbers?select=numbers(n)&n=eq.1&numbers.order=n", status: 200, want: `[{"numbers":[{"n":1},{"n":2}]}]`},
		{do: "POST /rpc/numbers", status: 200, header: "Content-Range: 0-1/*"},
		{do: "PATCH /numbers?n=gt.0", with: returning, body: `{"under":1}`, status: 200, header: "Content-Range: 0-2/*"},

		{after: set + "db_pre_request = 'public.gate'", do: "GET /numbers", status: 402},
		{name: "before the want of a filter", do: "DELETE /numbers", status: 402},
		{do: get + "app.seen", with: "X-Pass: 1", status: 200, want: `"anon"`},
	})
}

func TestNoRequestSeesAnothersIdentity(t *testing.T) {
	s := serve(t, `
		create table once (n int unique deferrable initially deferred);
		create function whoami() returns text language sql stable return
			concat_ws(' ', current_user, auth.jwt() ->> 'name', auth.uid(), auth.email(), nullif(auth.role(), current_user));
		create function linger(ending text) returns void language plpgsql as $$
		begin
			perform set_config('request.jwt.claims', '{"name": "intruder"}', false), set_config('request.jwt.claim', '{"name": "intruder"}', false),
				set_config('request.jwt.claim.email', 'intruder', false), set_config('request.jwt.claim.role', 'intruder', false),
				set_config('request.jwt.claim.sub', gen_random_uuid()::text, false), set_config('role', 'service_role', false);
			if ending = 'error' then raise 'no'; end if;
			if ending = 'late' then insert into once values (1), (1); end if;
		end $$;`)
	lingering := []trip{
		{do: "GET /rpc/linger?ending=well", status: 204},
		{do: "POST /rpc/linger", body: `{"ending":"well"}`, status: 204},
		{do: "POST /rpc/linger", body: `{"ending":"error"}`, status: 400},
		{do: "POST /rpc/linger", body: `{"ending":"late"}`, status: 409},
	}
	var callers sync.WaitGroup
	for i := range 16 {
		own := trip{do: "GET /rpc/whoami", status: 200, want: `"anon"`}
		if i%4 != 0 {
			own.as, own.want = s.user(t, fmt.Sprint("u", i)), fmt.Sprintf(`"authenticated u%d"`, i)
		}
		callers.Go(func() {
			for round := range 20 {
				// Two of the late ones at once would deadlock on their rows.
				if c := lingering[round%len(lingering)]; c.status != 409 || i == 0 {
					s.check(t, c)
				}
				s.check(t, own)
			}
		})
	}
	callers.Wait()
}

// A policy that goes by such a setting leaks on Supabase, so it must not look safe here.
func TestAProjectsOwnSessionSettingLingers(t *testing.T) {
	s := serve(t, `
		create table docs as select 'acme' as tenant;
		alter table docs enable row level security;
		create policy own on docs using (tenant = current_setting('app.tenant', true));
		create function enter(local bool) returns text language sql return set_config('app.tenant', 'acme', local);
		create function legacy() returns text language sql return current_setting('request.jwt.claim.sub', true);
		create function shadow() returns void language plpgsql as $$ begin create temp table pg_db_role_setting (a int); end $$;`)
	s.run(t, []trip{
		{do: "GET /rpc/enter?local=true", status: 200},
		{do: "GET /docs", status: 200, want: `[]`},
		{do: "GET /rpc/enter?local=false", status: 200},
		{do: "GET /docs", status: 200, want: `[{"tenant": "acme"}]`},
		{name: "unset, and not empty", do: "GET /rpc/legacy", status: 200, want: `null`},
		{do: "POST /rpc/shadow", status: 204},
		{name: "a temporary table hides no catalog", after: "create table more ()", do: "GET /more", status: 200},
	})
}

func TestSchemaFollowsMigrations(t *testing.T) {
	s := serve(t, `create table steady as select 1 as n`)
	steps := []trip{
		{do: "GET /things", status: 404, code: "PGRST205"},
		{after: "create table things (id int primary key)", do: "POST /things", body: `{"id":1}`, status: 201},
		{do: "PATCH /things?id=eq.1", body: `{"size":2}`, status: 400, code: "PGRST204"},
		{after: "alter table things add size int", do: "PATCH /things?id=eq.1", body: `{"size":2}`, status: 204},
		{do: "GET /things?size=eq.big", status: 400, code: "22P02"},
		{after: "alter table things alter size type text", do: "PATCH /things?id=eq.1", body: `{"size":"big"}`, status: 204},
		{do: "GET /things?size=eq.big", status: 200, want: `[{"id":1,"size":"big"}]`},
		{after: "alter table things drop size", do: "PATCH /things?id=eq.1", body: `{"size":2}`, status: 400, code: "PGRST204"},
		{after: "create table parts (thing int) partition by list (thing); create table part partition of parts default",
			do: "GET /part", status: 404, code: "PGRST205"},
		{do: "GET /things?select=parts(*)", status: 400, code: "PGRST200"},
		{after: "alter table parts add foreign key (thing) references things", do: "GET /things?select=parts(*)",
			status: 200, want: `[{"parts":[]}]`},
		{after: "create function f(a int) returns int language sql return a", do: "GET /rpc/f?a=1", status: 200, want: `1`},
		{after: "drop function f; create function f(a text) returns setof text language sql as 'select a'",
			do: "GET /rpc/f?a=1", status: 200, want: `["1"]`},
		{after: "drop function f", do: "GET /rpc/f?a=1", status: 404, code: "PGRST202"},
		{after: "alter role authenticator set pgrst.db_aggregates_enabled = true", do: "GET /things?select=count()", status: 200},
		{after: "alter role authenticator reset pgrst.db_aggregates_enabled", do: "GET /things?select=count()",
			status: 400, code: "PGRST123"},
		{after: "drop table things, parts", do: "GET /things", status: 404, code: "PGRST205"},
	}
	t.Run("alone", func(t *testing.T) { s.run(t, steps) })
	t.Run("among other requests", func(t *testing.T) {
		done := make(chan struct{})
		var others sync.WaitGroup
		defer others.Wait()
		defer close(done)
		for range 6 {
			others.Go(func() {
				for {
					select {
					case <-done:
						return
					default:
						s.check(t, trip{do: "GET /steady", status: 200, want: `[{"n":1}]`})
					}
				}
			})
		}
		s.run(t, steps)
	})
}

func TestRequestsAreServedWhileTheSchemaKeepsChanging(t *testing.T) {
	s := serve(t, `create table steady as select 1 as n`)
	var migration sync.WaitGroup
	defer migration.Wait()
	migration.Go(func() {
		const sql = `do $$ begin for i in 1..3000 loop comment on table steady is 'x'; commit; end loop; end $$`
		if _, err := s.owner.Exec(t.Context(), sql); err != nil {
			t.Error(err)
		}
	})
	for range 10 {
		s.check(t, trip{do: "GET /steady", status: 200})
		s.check(t, trip{do: "GET /absent", status: 404})
	}
}
