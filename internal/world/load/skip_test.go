package load_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgtrial/internal/record"
	"pgtrial/internal/supabase/worldtest"
	"pgtrial/internal/world"
)

func keepGoing(t *testing.T, files map[string]string) *world.World {
	t.Helper()
	o := worldtest.Options(t, worldtest.Project(t, files))
	var told []record.SkippedStatement
	o.KeepGoing = func(skipped []record.SkippedStatement) { told = skipped }
	w := worldtest.StartWith(t, o)
	if len(told) != len(w.Skipped()) {
		t.Errorf("told of %d statements of %d", len(told), len(w.Skipped()))
	}
	return w
}

const tidy = `
	create table notes (id int primary key, user_id uuid, body text);
	create table members (user_id uuid, team int);
	create table rights (role text, may text);
	create table log (what text);
	create table direct (team int); create table through (team int); create table settled (id int); create table late (id int);
	create function is_member(int) returns boolean language sql security definer return exists (select from members where team = $1);
	create function allowed() returns boolean language plpgsql as $$ begin return exists (select from rights); end $$;
	create function waits() returns boolean language plpgsql as $$ begin return helper(); end $$;
	create function logs() returns trigger language plpgsql as $$ begin insert into log values ('x'); return new; end $$;
	create policy p on direct using (exists (select from members));
	create policy p on through using (is_member(team));
	create policy p on settled using (allowed());
	create policy p on late for insert with check (waits());
	create policy same on notes using (true);`

func TestWhatDependsOnASkippedStatement(t *testing.T) {
	t.Parallel()
	// An effect is an object, a bit for each action (select is 1), + if the statement could only allow more, and ? if it is missing.
	const all = "everything"
	cases := [][2]string{
		{"create policy q on notes for insert with check (nope)", "notes 2+"},
		{"create policy q on notes as restrictive for delete using (nope)", "notes 8"},
		{"create policy q on notes for select using (nope)", "notes 13+"},
		{"create policy same on notes using (true)", ""},
		{"create policy same on notes using (false)", "notes 15"},
		{"create policy if not exists q on public.members using (true)", "direct 15, is_member() 15, members 15+"},
		{"alter table members add column a nope", "direct 15, is_member() 15, members 15, through 15"},
		{"alter table members add column team int", ""},
		{"create function helper() returns boolean return nope", "late 2, waits() 15"},
		{"revoke all on function helper from anon", "late 2, waits() 15"},
		{"revoke update on notes, log from anon, nobody", "log 15, logs() 15, notes 15"},
		{"grant select on notes to nobody", ""},
		{"create trigger t before update on notes for each row when (nope) execute function logs()", "log 15, notes 4"},
		{"alter table members add constraint if not exists one unique (user_id, team)", "is_member() 15, members 6"},
		{"create table gone (a nope)", "gone 15?"},
		{"create policy q on from_dashboard using (true)", "from_dashboard 15?"},
		{"insert into rights values (1, 2, 3)", "allowed() 15, settled 15"},
		{"insert into members values (1, 2, 3)", ""},
		{"alter table storage.objects enable row level security", ""},
		{"drop policy never on notes", ""},
		{"comment on table notes is nope", ""},
		{"create index on notes (nope)", ""},
		{"create policy mended on log using (nope)", ""},
		{"do $$ begin alter table log enable row level security; perform nope; end $$", "log 15, logs() 15"},
		{"revoke all on all tables in schema public from anon, nobody", all},
		{`do $$ begin for t in select 1 loop execute format('alter table %I enable row level security', t); end loop; end $$`, all},
		{`\i more.sql` + "\n", all},
		{"create index on notes (id; alter table late enable row level security", "late 15, notes 15"},
	}
	files := map[string]string{"migrations/100_tidy.sql": tidy, "migrations/300_later.sql": "create policy mended on log using (true)"}
	for i, c := range cases {
		files[fmt.Sprintf("migrations/%d_case.sql", 200+i)] = "select 1;\n" + c[0]
	}
	skipped := keepGoing(t, files).Skipped()
	if len(skipped) != len(cases) {
		t.Fatalf("%d of %d were skipped: %+v", len(skipped), len(cases), skipped)
	}
	for i, s := range skipped {
		var effects []string
		for _, e := range s.Effects {
			mark := map[bool]string{true: "+"}[e.Narrower] + map[bool]string{true: "?"}[e.Missing]
			effects = append(effects, fmt.Sprintf("%s %d%s", strings.TrimPrefix(e.Object, "public."), e.Actions, mark))
		}
		got := strings.Join(effects, ", ")
		if slices.Contains(effects, "storage.objects 15") && slices.Contains(effects, "settled 15") {
			got = all
		}
		if place := fmt.Sprintf("supabase/migrations/%d_case.sql", 200+i); got != cases[i][1] || s.Shown != place || s.Line != 2 {
			t.Errorf("%s\n got %q at %s:%d\nwant %q", cases[i][0], got, s.Shown, s.Line, cases[i][1])
		}
	}
}

func TestASkipUndoesNothingElse(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		files map[string]string
		lines []int
	}{
		"migrations": {map[string]string{
			"migrations/1_a.sql": "create table t (id serial, n int);\ninsert into t (n) values (1);\nselect nope;\n" +
				"create type mood as enum ('a');",
			"migrations/2_b.sql": "alter type mood add value 'b'; insert into t (n) select 2 where 'b'::mood is not null;",
			"migrations/3_c.sql": "begin; insert into t (n) values (3); savepoint s; delete from t; rollback to s;\nselect nope; commit;\n" +
				"begin; delete from t; rollback;",
			"seed.sql": "set local app.n = 4;\nselect\n nope; insert into t (n) values (current_setting('app.n')::int);",
		}, []int{3, 2, 3}},
		"schemas": {map[string]string{
			"schemas/a.sql": "insert into t (n) values (1), (2);\ninsert into t (nope) values (0);\ninsert into t (n) values (3), (4);",
			"schemas/b.sql": "create view v as table nope;\n\ncreate function f() returns int language sql as 'select nope';\n" +
				"create table t (id int generated always as (n) stored, n int);",
		}, []int{2, 1, 3}},
	} {
		w := keepGoing(t, tc.files)
		var lines []int
		for _, s := range w.Info.Skipped {
			lines = append(lines, s.Line)
		}
		rows := worldtest.Rows(t, w, "", "select string_agg(id || '=' || n, ' ' order by id) as all from t")
		if rows != `[{"all":"1=1 2=2 3=3 4=4"}]` || !slices.Equal(lines, tc.lines) {
			t.Errorf("%s: rows %s, skipped %v", name, rows, w.Info.Skipped)
		}
	}
}

func TestWithout(t *testing.T) {
	t.Parallel()
	p := worldtest.Migration(t, "select 1; -- select a\nselect 2; select a;\nselect\n b; select 3;")
	skipped := make([]world.Skipped, 2)
	for i, sql := range []string{"select a", "select\n b"} {
		skipped[i].Path, skipped[i].Start, skipped[i].SQL = p.Migrations[0].Path, i+2, sql
	}
	if got, want := world.Without(p.Migrations, skipped)[0].Text, "select 1; -- select a\nselect 2; ;\n\n; select 3;"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
