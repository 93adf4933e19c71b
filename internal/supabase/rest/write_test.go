package rest_test

import "testing"

func TestWrites(t *testing.T) {
	s := serve(t, `
		create table cups (id int primary key, name text unique, size int default 9, inside int references cups deferrable initially deferred);
		create table marks (n int);
		create view small_cups as select id, name from cups;`)
	s.reset = `truncate cups; insert into cups values (1, 'a', 1), (2, 'b', 2)`
	s.look = `select string_agg(concat(id, name, size), ' ' order by id) from cups`
	const untouched = "1a1 2b2"
	s.run(t, []trip{
		{do: "POST /cups", body: `{"id":3}`, status: 201, want: nothing, header: "Content-Range: */* | Location: | Content-Type:",
			stored: untouched + " 39"},
		{do: "POST /cups?select=size", with: returning + ",count=exact | " + single, body: `{"id":3}`,
			status: 201, want: `{"size":9}`, header: "Content-Range: */1 | Preference-Applied: return=representation, count=exact"},
		{do: "POST /cups", with: "Prefer: return=headers-only", body: `{"id":3}`, status: 201, header: "Location: /cups?id=eq.3"},
		{do: "POST /cups", with: "Prefer: return=minimal, return=representation", body: `{"id":3}`, status: 201, want: nothing},
		{do: "POST /cups", body: `[]`, status: 201, stored: untouched},
		{do: "POST /cups", body: `[{"id":3},{"id":4,"size":4}]`, status: 400, code: "PGRST102", stored: untouched},
		{do: `POST /cups?columns="id","size"`, body: `[{"id":3,"extra":0},{"id":4,"size":4}]`, status: 201, stored: untouched + " 3 44"},
		{do: `POST /cups?columns=id,size`, with: "Prefer: missing=default", body: `[{"id":3},{"id":4,"size":null}]`,
			status: 201, stored: untouched + " 39 4"},
		{do: "POST /cups", with: "Content-Type: text/csv", body: "id,name\n3,NULL\n4,\"d,e\"", status: 201,
			stored: untouched + " 39 4d,e9"},
		{do: "POST /cups", with: "Content-Type: application/x-www-form-urlencoded", body: "id=3&name=c",
			status: 201, stored: untouched + " 3c9"},
		{do: "POST /cups", with: "Content-Type: text/plain", body: "x", status: 400, code: "PGRST102"},
		{do: "POST /cups", body: `{"nope":1}`, status: 400, code: "PGRST204", stored: untouched},
		{name: "all or none", do: "POST /cups", body: `[{"id":3},{"id":1}]`, status: 409, code: "23505", stored: untouched},
		{name: "fails at commit", do: "POST /cups", body: `{"id":3,"inside":8}`, status: 409, code: "23503", stored: untouched},

		{do: "POST /cups", with: merging, body: `[{"id":1,"size":5},{"id":3,"size":5}]`, status: 201, stored: "1a5 2b2 35"},
		{do: "POST /cups?on_conflict=name", with: merging, body: `{"id":7,"name":"a"}`, status: 200, stored: "2b2 7a1"},
		{do: "POST /cups?on_conflict=size", with: merging, body: `{"id":7}`, status: 400, code: "42P10", stored: untouched},
		{do: "POST /cups", with: ignoring, body: `[{"id":1},{"id":3}]`, status: 201, stored: untouched + " 39"},
		{do: "POST /small_cups", with: merging, body: `{"id":1,"name":"z"}`, status: 200, stored: "1z1 2b2"},
		{name: "no key", do: "POST /marks", with: merging, body: `{"n":1}`, status: 201, header: "Preference-Applied:"},
		{do: "PUT /cups?id=eq.3", with: returning, body: `{"id":3}`, status: 201, stored: untouched + " 39"},
		{do: "PUT /cups?id=eq.3", body: `{"id":4}`, status: 400, code: "PGRST115", stored: untouched},
		{do: "PUT /cups?name=eq.a", body: `{"id":1}`, status: 405, code: "PGRST105", stored: untouched},

		{do: "PATCH /cups?id=gt.0&limit=1", with: counting, body: `{"size":0}`, status: 204,
			header: "Content-Range: 0-1/2", stored: "1a0 2b0"},
		{do: "PATCH /cups?size=eq.1&select=size", with: returning, body: `{"size":0}`, status: 200,
			want: `[{"size":0}]`, stored: "1a0 2b2"},
		{do: "PATCH /cups?id=gt.0", with: returning + " | " + single, body: `{"size":0}`, status: 406, code: "PGRST116", stored: untouched},
		{do: "DELETE /cups?id=gt.0&select=id&order=id.desc", with: returning, status: 200, want: `[{"id":2},{"id":1}]`,
			header: "Content-Range: */*", stored: nothing},
		{do: "DELETE /cups?id=gt.0", with: "Prefer: handling=strict, max-affected=1", status: 400, code: "PGRST124", stored: untouched},
		{name: "not strict", do: "DELETE /cups?id=gt.0", with: "Prefer: max-affected=1", status: 204, stored: nothing},
		{name: "rollback ignored", do: "DELETE /cups?id=eq.1", with: "Prefer: tx=rollback", status: 204,
			header: "Preference-Applied:", stored: "2b2"},
		{name: "rollback allowed", after: "alter role authenticator set pgrst.db_tx_end = 'commit-allow-override'",
			do: "DELETE /cups?id=eq.1", with: "Prefer: tx=rollback", status: 204, stored: untouched},
	})
}
