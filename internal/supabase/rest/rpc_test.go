package rest_test

import (
	"testing"
)

func TestCalls(t *testing.T) {
	s := serve(t, `
		create table teams (id int primary key, town text);
		create table players (id int primary key, team int references teams);
		insert into teams values (1); insert into players values (1, 1), (2, 1), (3, null);
		create function add(a int, b int default 10) returns int language sql immutable return a + b;
		create function echo(word text) returns text language sql return word;
		create function total(variadic n int[]) returns bigint language sql as 'select sum(x) from unnest(n) x';
		create function size(list int[]) returns int language sql return cardinality(list);
		create function whole(jsonb) returns jsonb language sql return $1;
		create function pair(out a int, out b text) language sql as $$ select 1, 'x' $$;
		create function digits() returns setof int language sql as 'select generate_series(1, 2)';
		create function roster(least_id int) returns setof players language sql stable as 'select * from players where id >= least_id';
		create function pick(a bigint) returns text language sql return 'a';
		create function pick(b int) returns text language sql return 'b int';
		create function pick(b text, c int default 0) returns text language sql return 'b text';
		create function found() returns void language sql as 'insert into teams values (2)';
		create function sneak() returns void language sql stable as 'select found()';
		create function secret() returns int language sql return 1;
		revoke execute on function secret from public, anon;`)
	s.look = `select count(*)::text from teams`
	s.run(t, []trip{
		{do: "POST /rpc/add", body: `{"a":1,"b":2}`, status: 200, want: `3`},
		{do: "GET /rpc/add?a=1", status: 200, want: `11`},
		{do: "GET /rpc/echo?word=a.b", status: 200, want: `"a.b"`},
		{do: "GET /rpc/echo?word=a&word=b", status: 200, want: `"b"`},
		{name: "a filter that was begun must end", do: "GET /rpc/echo?word=is.good", status: 400, code: "PGRST100"},
		{do: "GET /rpc/total?n=1&n=2", status: 200, want: `3`},
		{do: "POST /rpc/total", body: `{"n":[1,2]}`, status: 200, want: `3`},
		{do: "GET /rpc/size?list={4,5}", status: 200, want: `2`},
		{do: "POST /rpc/whole", body: `{"any":[1]}`, status: 200, want: `{"any":[1]}`},
		{do: "POST /rpc/pair", status: 200, want: `{"a":1,"b":"x"}`},
		{do: "POST /rpc/digits", status: 200, want: `[1,2]`},
		{do: "GET /rpc/roster?least_id=2&id=lt.3&select=id,teams(id)", status: 200, want: `[{"id":2,"teams":{"id":1}}]`},
		{do: "POST /rpc/roster?select=id&order=id.desc&limit=1", with: counting, body: `{"least_id":1}`,
			status: 206, want: `[{"id":3}]`, header: "Content-Range: 0-0/3"},
		{do: "GET /rpc/roster?least_id=3&select=*,teams(id)&teams.town=eq.x", status: 200},
		{name: "an embed's filter is sought in the result", do: "GET /rpc/roster?least_id=3&select=id,teams(id)&teams.town=eq.x",
			status: 400, code: "42703"},
		{do: "POST /rpc/pick", body: `{"a":1}`, status: 200, want: `"a"`},
		{do: "POST /rpc/pick", body: `{"b":1}`, status: 300, code: "PGRST203"},
		{do: "POST /rpc/add", body: `{"b":1}`, status: 404, code: "PGRST202"},
		{do: "POST /rpc/add", body: `{"a":1,"z":1}`, status: 404, code: "PGRST202"},
		{do: "POST /rpc/add", with: "Prefer: handling=strict, max-affected=1", body: `{"a":1}`, status: 400, code: "PGRST128"},
		{do: "PATCH /rpc/add", status: 405, code: "PGRST101"},
		{do: "POST /rpc/secret", status: 401, code: "42501"},
		{do: "GET /rpc/found", status: 405, code: "25006", stored: "1"},
		{do: "POST /rpc/sneak", status: 405, code: "25006", stored: "1"},
		{do: "POST /rpc/found", status: 204, want: nothing, stored: "2"},
	})
}

func TestStatusesChosenInSQL(t *testing.T) {
	s := serve(t, `
		create function fail(code text, message text default 'no', detail text default '') returns void language plpgsql as $$
			begin raise using errcode = code, message = message, detail = detail; end $$;
		create function put(name text, value text) returns text language sql return set_config(name, value, true);
		create table logs (status text check (put('response.status', status) is not null));
		create table loops (id int);
		alter table loops enable row level security;
		create policy loops on loops using (exists (select from loops));`)
	s.look = `select status from logs`
	trips := []trip{
		{name: "refused but stored", do: "POST /logs", body: `{"status":"x"}`, status: 500, code: "PGRST112", stored: "x"},
		{do: "GET /loops", status: 500, code: "42P17"},
		{do: "GET /rpc/fail?code=P0001&detail=why", status: 400, want: `{"code":"P0001","message":"no","details":"why","hint":null}`},
		{do: `GET /rpc/fail?code=PGRST&message={"code":"X","message":"m"}&detail={"status":418,"headers":{"X-A":"b"}}`,
			status: 418, want: `{"code":"X","message":"m","details":null,"hint":null}`, header: "X-A: b"},
		{do: "GET /rpc/fail?code=PGRST", status: 500, code: "PGRST121"},
		{do: "GET /rpc/put?name=response.status&value=202", status: 202},
		{do: "GET /rpc/put?name=response.status&value=x", status: 500, code: "PGRST112"},
		{do: `GET /rpc/put?name=response.headers&value=[{"X-A":"b"}]`, status: 200, header: "X-A: b"},
		{do: "GET /rpc/put?name=response.headers&value={}", status: 500, code: "PGRST111"},
	}
	for status, codes := range map[int][]string{
		400: {"23502", "23514", "22023", "STALE", "26000"}, 401: {"42501"}, 402: {"PT402"}, 403: {"0L000", "0P000", "28000"},
		404: {"42883", "42P01"}, 405: {"25006"}, 409: {"23503", "23505"}, 503: {"57P01", "08006", "53100"},
		500: {"53400", "21000", "09000", "25001", "2D000", "38000", "39000", "3B000", "40001", "54000",
			"55000", "57014", "58000", "F0000", "HV000", "P0002", "XX000"},
	} {
		for _, code := range codes {
			trips = append(trips, trip{name: code, do: "POST /rpc/fail", body: `{"code":"` + code + `"}`, status: status, code: code})
		}
	}
	s.run(t, trips)
}
