package logic_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/supabase/worldtest"
	"pgtrial/internal/world"
)

const tables = `
	create type rank as enum ('viewer', 'admin');
	create table members (org int, user_id uuid, role rank, left_at timestamptz);
	create table docs (id int, org int, owner uuid default auth.uid(), status text default 'draft', open boolean, at timestamptz,
		tags text[], meta jsonb, price int);
	create view active as select org as team, user_id from members where left_at is null;
	create function has_role(o int, wanted rank default 'admin') returns boolean language sql
		as 'select exists (select from members m where m.org = o and role = wanted and user_id = (select auth.uid()))';
	create function role_in(int) returns rank language sql begin atomic select role from members where org = $1; end;
	create function claim(key text) returns text language plpgsql as $$
		declare claims jsonb := nullif(current_setting('request.jwt.claims', true), '')::jsonb;
		begin return coalesce(claims -> 'app_metadata' ->> key, 'none'); end $$;
	create function teams() returns table (team int) language plpgsql as $$ begin return query select a.team from active a; end $$;
	create function forever(n int) returns int language plpgsql as $$ begin return forever(n + 1) + forever(n - 1); end $$;`

func read(t testing.TB, sql string) *layout.Layout {
	t.Helper()
	p := worldtest.Migration(t, tables+sql)
	l, err := layout.Read(t.Context(), world.Neutral{World: worldtest.Start(t, p)}, p.Config.API, []string{"anon"})
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func lines(f *logic.Facts) string {
	var all []string
	for _, test := range f.Tests {
		all = append(all, test.String())
	}
	for _, w := range f.Writes {
		all = append(all, w.String())
	}
	for _, w := range f.Assigns {
		all = append(all, "on "+w.String())
	}
	if f.Dynamic {
		all = append(all, "dynamic")
	}
	return strings.Join(all, "; ")
}

var conditions = []struct{ table, sql, want string }{
	{"docs", `auth.uid() = owner and not open`, `docs.owner = jwt->sub; not docs.open = 'true'`},
	{"docs", `status not in ('a', 'b') or at is null`, `not docs.status = 'a'; not docs.status = 'b'; docs.at = null`},
	{"docs", `has_role(org)`, `members.org = docs.org; members.role = 'admin'; members.user_id = jwt->sub`},
	{"docs", `role_in(org) in ('viewer', 'admin')`, `members.org = docs.org; members.role = 'viewer'; members.role = 'admin'`},
	{"docs", `org in (select team from teams())`, `members.left_at = null; docs.org = members.org`},
	{"docs", `org = any (array(select teams()))`, `members.left_at = null; docs.org = members.org`},
	{"docs", `(org, owner) in (select org, user_id from members)`, `docs.org = members.org; docs.owner = members.user_id`},
	{"docs", `exists (select from members join docs d using (org) having count(*) > 2)`, `members.org = docs.org; count > '2'`},
	{"docs", `case status when 'x' then open else false end`, `docs.status = 'x'; docs.open = 'true'`},
	{"docs", `price between 1 and 5 * 2`, `docs.price >= '1'; docs.price <= '10'`},
	{"docs", `status is distinct from 'x' and length(status) < 9`, `not docs.status = 'x'; length(docs.status) < '9'`},
	{"docs", `at > now() - interval '30 days'`, `docs.at > now -30 days`},
	{"docs", `now() < at + interval '1 day'`, `docs.at > now -1 day`},
	{"docs", `now() - at < make_interval(days => 2)`, `docs.at > now -2 days`},
	{"docs", `'x' = any (tags) or tags && '{y}'`, `docs.tags contains 'x'; docs.tags contains 'y'`},
	{"docs", `meta @> '{"a": {"b": 1}, "c": ["d"]}'`, `docs.meta->a->b = '1'; docs.meta->c contains 'd'`},
	{"docs", `md5(status) = 'x' and forever(id) > 0`, `docs.status = 'x'`},
	{"docs", `starts_with(status, 'p')`, `docs.status like 'p%'`},
	{"docs", `claim('plan') = 'pro'`, `jwt->app_metadata->plan = 'pro'`},
	{"docs", `(auth.jwt() #>> '{a,b}')::boolean`, `jwt->a->b = 'true'`},
	{"docs", `(auth.jwt())['a']['b'] ? 'c'`, `jwt->a->b contains 'c'`},
	{"docs", `jsonb_extract_path_text(auth.jwt(), 'a', 'b') = status`, `docs.status = jwt->a->b`},
	{"docs", `status in (select jsonb_array_elements_text(auth.jwt() -> 'a'))`, `jwt->a contains docs.status`},
	{"docs", `current_setting('request.jwt.claim.aal', true) = 'aal2'`, `jwt->aal = 'aal2'`},
	{"docs", `split_part(auth.email(), '@', 2) = 'x.test'`, `jwt->email like '%@x.test'`},
	{"docs", `current_setting('request.headers')::json ->> 'X-Key' = status`, `docs.status = header x-key`},
	{"docs", `current_setting('app.org')::int = org or current_user = 'x'`, `docs.org = setting app.org; role = 'x'`},
	{"storage.objects", `(storage.foldername(name))[2] = auth.uid()::text`, `storage.objects.name->folder->2 = jwt->sub`},
	{"storage.objects", `split_part(name, '/', 1) = 'a'`, `storage.objects.name->folder->1 = 'a'`},
	{"storage.objects", `path_tokens[1] = 'a'`, `storage.objects.name->folder->1 = 'a'`},
	{"storage.objects", `(string_to_array(name, '/'))[1] = 'a'`, `storage.objects.name->folder->1 = 'a'`},
	{"storage.objects", `storage.extension(name) = 'png'`, `storage.objects.name->extension = 'png'`},
	{"storage.objects", `name like 'u/' || auth.uid() || '/%'`,
		`storage.objects.name->folder->1 = 'u'; storage.objects.name->folder->2 = jwt->sub`},
}

func TestPolicies(t *testing.T) {
	t.Parallel()
	var sql strings.Builder
	for i, c := range conditions {
		fmt.Fprintf(&sql, "create policy p%d on %s for select using (%s);", i, c.table, c.sql)
	}
	l := read(t, sql.String())
	program := logic.New(l)
	for i, c := range conditions {
		r := l.Find(c.table)
		policy := r.Policies[slices.IndexFunc(r.Policies, func(p *layout.Policy) bool { return p.Name == fmt.Sprint("p", i) })]
		if got := lines(program.Policy(r, policy)); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.sql, got, c.want)
		}
	}
}

var bodies = []struct{ body, want string }{
	{`declare n int; begin select count(*) into n from docs where org = a; if n in (3, 7) then return; end if; end`,
		`docs.org = $a; docs.count = '3'; docs.count = '7'`},
	{`declare d docs; begin select * from docs where id = a into strict d;
		if d.status <> 'x' then raise exception 'no %', d.id using hint = 'h'; elsif d.open then null; end if;
		exception when others then null; end`, `docs.id = $a; not docs.status = 'x'; docs.open = 'true'`},
	{`declare m record; begin <<l>> for m in select org o from members loop
		case m.o when 1, 2 then delete from docs; else exit l when a < 0; end case; end loop; end`,
		`members.org = '1'; members.org = '2'; $a < '0'; delete docs`},
	{`declare n int; begin insert into docs (org, status) values (a, j ->> 's') returning id into n;
		update members set org = n, left_at = now() where case when a > 1 then true end; end`,
		`$a > '1'; insert docs org=[$a] status=[$j->s]; update members left_at=[now] org=[docs.id]`},
	{`begin insert into members select a, auth.uid() on conflict (org) do update set org = excluded.org; end`,
		`insert members org=[$a] user_id=[jwt->sub]; update members org=[$a]`},
	{`declare e jsonb; begin for e in select * from jsonb_array_elements(j) loop update docs set price = price - (e ->> 'n')::int;
		end loop; end`, `update docs price=[docs.price $j->0->n]`},
	{`begin execute format('update %I set price = %L where org = $1', 'docs', j) using a; end`,
		`docs.org = $a; update docs price=[$j]; dynamic`},
	{`begin perform from vault.decrypted_secrets where name = 'key'; perform vault.create_secret(j ->> 'k', 'n'); end`,
		`vault.secrets.name = 'key'; insert vault.secrets name=['n'] secret=[$j->k]`},
	{`begin with mine as (select id from auth.users u where u.raw_user_meta_data ->> 'role' = 'x')
		delete from docs using mine where owner = mine.id; end`,
		`auth.users.raw_user_meta_data->role = 'x'; docs.owner = auth.users.id; delete docs`},
}

func TestFunctions(t *testing.T) {
	t.Parallel()
	var sql strings.Builder
	for i, c := range bodies {
		fmt.Fprintf(&sql, "create function f%d(a int, j jsonb) returns void language plpgsql as $$ %s $$;", i, c.body)
	}
	l := read(t, sql.String())
	program := logic.New(l)
	for i, c := range bodies {
		f := l.Functions[slices.IndexFunc(l.Functions, func(f *layout.Function) bool { return f.Name == fmt.Sprint("f", i) })]
		if got := lines(program.Function(f)); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.body, got, c.want)
		}
	}
}

func TestTriggersDefaultsViewsAndBranches(t *testing.T) {
	t.Parallel()
	l := read(t, `
		create function stamp() returns trigger language plpgsql as $$ begin new.owner := auth.uid(); return new; end $$;
		create trigger stamp before update on docs for each row when (new.status = 'sent') execute function stamp();
		create policy p on docs using (open and (price > 1 or exists (select where id = 1 or id = 2)))
			with check (auth.jwt() -> 'a' ->> 'b' = meta ->> 'c');`)
	program, docs := logic.New(l), l.Find("docs")
	var branches []string
	for _, b := range program.Branches(docs, docs.Policies[0]) {
		branches = append(branches, fmt.Sprint(b.Check, len(b.Terms), b.Reads))
	}
	for got, want := range map[string]string{
		lines(program.Triggers(docs)):         `docs.status = 'sent'; on update docs owner=[jwt->sub]`,
		lines(program.Defaults(docs)):         `insert docs owner=[jwt->sub] status=['draft']`,
		lines(program.View(l.Find("active"))): `members.left_at = null`,
		strings.Join(branches, "; "): `false 2 [docs.open docs.price]; false 2 [docs.open docs.id]; ` +
			`true 1 [jwt->a->b docs.meta docs.meta->c]`,
	} {
		if got != want {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
}

func FuzzBody(f *testing.F) {
	for _, c := range bodies {
		f.Add(c.body)
	}
	for _, c := range conditions {
		f.Add(c.sql)
	}
	f.Add("begin " + strings.Repeat("j := jsonb_build_object('a', j, 'b', j, 'c', j) || f(a, j); j.x := j; ", 40) + "end")
	docs := &layout.Relation{Schema: "public", Name: "docs", Columns: []*layout.Column{{Name: "org"}, {Name: "status"}}}
	files := &layout.Relation{Schema: "storage", Name: "objects", Columns: []*layout.Column{{Name: "name"}, {Name: "path_tokens"}}}
	f.Fuzz(func(t *testing.T, source string) {
		fn := &layout.Function{Schema: "public", Name: "f", Language: "plpgsql", Params: []*layout.Column{{Name: "a"}, {Name: "j"}}}
		fn.Source = source
		var answers [2]string
		for i := range answers {
			program := logic.New(&layout.Layout{Relations: []*layout.Relation{docs, files}, Functions: []*layout.Function{fn}})
			policy := &layout.Policy{Using: source}
			program.Branches(docs, policy)
			answers[i] = lines(logic.Merge(program.Function(fn), program.Policy(files, policy)))
		}
		if answers[0] != answers[1] {
			t.Errorf("the facts were first %s, and then %s", answers[0], answers[1])
		}
	})
}
