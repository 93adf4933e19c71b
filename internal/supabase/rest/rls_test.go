package rest_test

import "testing"

func TestRowLevelSecurity(t *testing.T) {
	s := serve(t, `
		create function me() returns text language sql stable return auth.jwt() ->> 'name';
		create table notes (id int primary key, owner text default me(), body text not null);
		alter table notes enable row level security;`)
	s.reset = `
		drop policy if exists r on notes; drop policy if exists i on notes;
		drop policy if exists u on notes; drop policy if exists d on notes;
		grant all on notes to anon, authenticated, service_role;
		truncate notes; insert into notes values (1, 'ann', 'a'), (2, 'bob', 'b')`
	s.look = `select string_agg(concat_ws(':', id, owner, body), ' ' order by id) from notes`
	const (
		read      = `create policy r on notes for select using (owner = me());`
		insert    = `create policy i on notes for insert with check (owner = me());`
		update    = `create policy u on notes for update using (owner = me()) with check (true);`
		remove    = `create policy d on notes for delete using (owner = me());`
		all       = read + insert + update + remove
		ungranted = `revoke all on notes from anon, authenticated;`

		untouched = "1:ann:a 2:bob:b"
		added     = untouched + " 3:ann:c"
		fresh     = `{"id": 3, "body": "c"}`
		byPolicy  = "violates row-level security policy"
		byGrant   = "permission denied for table notes"
	)
	ann := s.user(t, "ann")
	s.run(t, []trip{
		{name: "no policy", as: ann, do: "GET /notes", status: 200, want: `[]`},
		{name: "no policy, single", as: ann, do: "GET /notes", with: single, status: 406, code: "PGRST116", says: "contains 0 rows"},
		{name: "own rows", after: read, as: ann, do: "GET /notes?select=id", with: counting, status: 200,
			want: `[{"id":1}]`, header: "Content-Range: 0-0/1"},
		{name: "service role", as: s.Keys.ServiceRole, do: "GET /notes?select=id&order=id", status: 200, want: `[{"id":1},{"id":2}]`},
		{name: "no grant", after: all + ungranted, as: ann, do: "GET /notes", status: 403, code: "42501", says: byGrant},
		{name: "no grant, signed out", after: ungranted, as: s.Keys.Anon, do: "GET /notes", status: 401,
			code: "42501", says: byGrant, header: "WWW-Authenticate: Bearer"},
		{name: "no grant", after: all + ungranted, as: ann, do: "POST /notes", body: fresh, status: 403, says: byGrant, stored: untouched},

		{name: "failed check", after: all, as: ann, do: "POST /notes", body: `{"id":3,"owner":"bob","body":"c"}`,
			status: 403, code: "42501", says: byPolicy, stored: untouched},
		{name: "failed check, signed out", after: all, do: "POST /notes", body: fresh, status: 401, says: byPolicy, stored: untouched},
		{name: "check before not null", after: all, as: ann, do: "POST /notes", body: `{"id":3,"owner":"bob"}`,
			status: 403, says: byPolicy, stored: untouched},
		{name: "not null", after: all, as: ann, do: "POST /notes", body: `{"id":3}`, status: 400, code: "23502", stored: untouched},
		{name: "insert only", after: insert + ungranted + "grant insert on notes to authenticated",
			as: ann, do: "POST /notes", body: fresh, status: 201, want: nothing, stored: added},
		{name: "insert only, returning", after: insert, as: ann, do: "POST /notes", with: returning,
			body: fresh, status: 403, says: byPolicy, stored: untouched},
		{name: "insert only, location", after: insert, as: ann, do: "POST /notes", with: "Prefer: return=headers-only",
			body: fresh, status: 403, says: byPolicy, stored: untouched},
		{name: "returning reads the key", after: all + ungranted + "grant insert, select (body) on notes to authenticated",
			as: ann, do: "POST /notes?select=body", with: returning, body: fresh, status: 403, says: byGrant, stored: untouched},
		{name: "returning reads no more", after: all + ungranted + "grant insert, select (id, body) on notes to authenticated",
			as: ann, do: "POST /notes?select=body", with: returning, body: fresh, status: 201, want: `[{"body":"c"}]`, stored: added},

		{name: "merge, no select policy", after: insert + update, as: ann, do: "POST /notes", with: merging,
			body: fresh, status: 403, says: byPolicy, stored: untouched},
		{name: "ignore, no select policy", after: insert + update, as: ann, do: "POST /notes", with: ignoring,
			body: fresh, status: 403, says: byPolicy, stored: untouched},
		{name: "merge new, no update policy", after: insert + read, as: ann, do: "POST /notes", with: merging,
			body: fresh, status: 201, stored: added},
		{name: "merge old, no update policy", after: insert + read, as: ann, do: "POST /notes", with: merging,
			body: `{"id":1,"body":"x"}`, status: 403, says: byPolicy, stored: untouched},
		{name: "merge own", after: all, as: ann, do: "POST /notes", with: merging, body: `{"id":1,"body":"x"}`,
			status: 200, stored: "1:ann:x 2:bob:b"},
		{name: "merge hidden", after: all, as: ann, do: "POST /notes", with: merging, body: `{"id":2,"body":"x"}`,
			status: 403, says: byPolicy, stored: untouched},
		{name: "ignore hidden", after: all, as: ann, do: "POST /notes", with: ignoring + " | " + returning,
			body: `{"id":2,"body":"x"}`, status: 201, want: `[]`, stored: untouched},
		{name: "insert hidden", after: all, as: ann, do: "POST /notes", body: `{"id":2,"body":"x"}`,
			status: 409, code: "23505", stored: untouched},

		{name: "own", after: all, as: ann, do: "PATCH /notes?id=gt.0", body: `{"body":"x"}`, status: 204, stored: "1:ann:x 2:bob:b"},
		{name: "own", after: all, as: ann, do: "DELETE /notes?id=gt.0", status: 204, stored: "2:bob:b"},
		{name: "hidden", after: all, as: ann, do: "PATCH /notes?id=eq.2", body: `{"body":"x"}`, status: 204, stored: untouched},
		{name: "hidden, returning", after: all, as: ann, do: "PATCH /notes?id=eq.2", with: returning,
			body: `{"body":"x"}`, status: 200, want: `[]`, stored: untouched},
		{name: "hidden", after: all, as: ann, do: "DELETE /notes?id=eq.2", status: 204, stored: untouched},
		{name: "hidden, returning", after: all, as: ann, do: "DELETE /notes?id=eq.2", with: returning,
			status: 200, want: `[]`, stored: untouched},
		{name: "no select policy", after: update, as: ann, do: "PATCH /notes?id=eq.1", body: `{"body":"x"}`,
			status: 204, stored: untouched},
		{name: "no select policy", after: remove, as: ann, do: "DELETE /notes?id=eq.1", status: 204, stored: untouched},
		{name: "no select policy, no column read",
			after: remove + "create function wipe() returns void language sql as 'delete from notes where true'",
			as:    ann, do: "POST /rpc/wipe", status: 204, stored: "2:bob:b"},
		{name: "out of view", after: all, as: ann, do: "PATCH /notes?id=eq.1", body: `{"owner":"bob"}`,
			status: 403, says: byPolicy, stored: untouched},
		{name: "nothing to set", after: all + "revoke update on notes from authenticated", as: ann,
			do: "PATCH /notes?id=eq.1", with: returning, body: `{}`, status: 200, want: `[]`, stored: untouched},
		{name: "no filter", after: all, as: ann, do: "PATCH /notes", body: `{"body":"x"}`, status: 400,
			code: "21000", says: "UPDATE requires a WHERE clause", stored: untouched},
		{name: "no filter", as: s.Keys.ServiceRole, do: "DELETE /notes", status: 400, code: "21000",
			says: "DELETE requires a WHERE clause", stored: untouched},
		{name: "no filter, no grant", after: ungranted, as: ann, do: "DELETE /notes", status: 400, code: "21000", stored: untouched},
	})
}

func TestUnfilteredWrites(t *testing.T) {
	s := serve(t, `
		create table jobs (id int primary key, state text);
		create table events (kind text);
		create function wipe() returns void language plpgsql as $$ begin delete from jobs; end $$;
		create function wipe_sql() returns void language sql as $$ delete from public.jobs $$;
		create function wipe_atomic() returns void language sql begin atomic delete from jobs; end;
		create function wipe_with() returns bigint language sql as $$ with gone as (delete from jobs returning 1) select count(*) from gone $$;
		create function wipe_within() returns void language plpgsql security definer as $$ begin perform wipe(); end $$;
		create function wipe_unsafely() returns void language sql security definer set safeupdate.enabled = off as $$ select wipe() $$;
		create function wipe_locally() returns void language plpgsql security definer as $$
			begin set local safeupdate.enabled to false; delete from jobs; end $$;
		create function wipe_and_fail() returns void language plpgsql as $$ begin delete from jobs; raise 'later'; end $$;
		create function finish() returns void language sql as $$ update jobs set state = (select 'done' where true) $$;
		create function finish_one() returns void language sql as $$
			insert into jobs values (1, 'done') on conflict (id) do update set state = excluded.state $$;
		create function remove(job int) returns void language plpgsql as $$
		begin
			if job is null then delete from jobs; else delete from jobs where id = job; end if;
		end $$;
		create function on_event() returns trigger language plpgsql as $$
		begin
			if new.kind = 'all' then update jobs set state = 'done'; end if;
			if new.kind = 'one' then update jobs set state = 'done' where id = 1; end if;
			return new;
		end $$;
		create trigger on_event after insert on events for each row execute function on_event();
		create table late_events (kind text);
		create constraint trigger on_event after insert on late_events initially deferred for each row execute function on_event();`)
	s.reset = `truncate jobs, events; insert into jobs values (1, 'new'), (2, 'new')`
	s.look = `select string_agg(id || state, ' ' order by id) || coalesce((select ' ' || kind from events), '') from jobs`
	const untouched = "1new 2new"
	s.run(t, []trip{
		{do: "POST /rpc/wipe", status: 400,
			want: `{"code":"21000","message":"DELETE requires a WHERE clause","details":null,"hint":null}`, stored: untouched},
		{name: "again", do: "POST /rpc/wipe", status: 400, code: "21000", stored: untouched},
		{name: "no rows", after: "truncate jobs", do: "POST /rpc/wipe", status: 400, code: "21000"},
		{do: "GET /rpc/wipe", status: 400, code: "21000", stored: untouched},
		{do: "POST /rpc/wipe_sql", status: 400, code: "21000", stored: untouched},
		{do: "POST /rpc/wipe_with", status: 400, code: "21000", stored: untouched},
		{do: "POST /rpc/wipe_within", status: 400, code: "21000", stored: untouched},
		{do: "POST /rpc/wipe_and_fail", status: 400, code: "21000", stored: untouched},
		{do: "POST /rpc/finish", status: 400, says: "UPDATE requires a WHERE clause", stored: untouched},
		{do: "POST /rpc/finish_one", status: 204, stored: "1done 2new"},
		{name: "unfiltered branch", do: "POST /rpc/remove", body: `{"job":null}`, status: 400, code: "21000", stored: untouched},
		{name: "filtered branch", do: "POST /rpc/remove", body: `{"job":1}`, status: 204, stored: "2new"},
		{name: "unfiltered branch", do: "POST /events", body: `{"kind":"all"}`, status: 400, code: "21000", stored: untouched},
		{name: "filtered branch", do: "POST /events", body: `{"kind":"one"}`, status: 201, stored: "1done 2new one"},
		{name: "neither branch", do: "POST /events", body: `{"kind":"none"}`, status: 201, stored: untouched + " none"},
		{name: "at commit", do: "POST /late_events", body: `{"kind":"all"}`, status: 400, code: "21000", stored: untouched},
		{name: "bad column comes first", do: "DELETE /jobs?select=nope", with: returning, status: 400, code: "42703", stored: untouched},
		{name: "bad media type comes first", do: "DELETE /jobs", with: "Accept: image/png", status: 406,
			code: "PGRST107", stored: untouched},
		// The library's hook is not called for a body that was parsed when it was created.
		{do: "POST /rpc/wipe_atomic", status: 204, stored: nothing},
		{do: "POST /rpc/wipe_unsafely", status: 204, stored: nothing},
		{do: "POST /rpc/wipe_locally", status: 204, stored: nothing},
		{name: "turned off", after: "alter role authenticator set safeupdate.enabled = off", do: "DELETE /jobs",
			status: 204, stored: nothing},
	})
}

func TestUnfilteredDynamicSQL(t *testing.T) {
	s := serve(t, `
		create table jobs as select 1 as id;
		create function wipe(name text, rest text) returns void language plpgsql as $$
			begin execute format('delete from %I ', name) || rest; end $$;`)
	s.look = `select count(*)::text from jobs`
	s.run(t, []trip{
		{do: "POST /rpc/wipe", body: `{"name":"jobs","rest":""}`, status: 400, code: "21000", stored: "1"},
		{do: "POST /rpc/wipe", body: `{"name":"jobs","rest":"where id = 1"}`, status: 204, stored: "0"},
	})
}
