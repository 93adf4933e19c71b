package world_test

import (
	"testing"
	"time"

	"pgtrial/internal/record/table"
	"pgtrial/internal/supabase/worldtest"
)

func TestRewindPutsTheRowsBack(t *testing.T) {
	t.Parallel()
	o := worldtest.Options(t, worldtest.Migration(t, `
		create table parents (id int generated always as identity primary key, name text, loud text generated always as (upper(name)) stored);
		create table children (parent int references parents on delete cascade) partition by range (parent);
		create table some_children partition of children default;
		create table log (what text);
		create function note() returns trigger language plpgsql as $$ begin insert into public.log values (tg_op); return null; end $$;
		create trigger note after insert or update or delete on parents for each row execute function note();
		insert into parents (name) values (E'tab\there'), (null);
		insert into children values (1), (2);
		create materialized view total as select count(*) from parents;
		alter table parents enable row level security;`))
	o.Writable = true
	w, ctx := worldtest.StartWith(t, o), t.Context()
	run := func(sql string) string {
		t.Helper()
		result, err := w.Execute(ctx,
			sql+`; select (select json_agg(p order by id) from parents p), (select json_agg(parent order by parent) from children),
			(select json_agg(what) from log), (table total), (select last_value from parents_id_seq), (select count(*) from auth.users)`, time.Minute, table.Limits{Rows: 1, Bytes: 1 << 16})
		if err != nil {
			t.Fatal(err)
		}
		return result.Table.Markdown()
	}
	start := run("select")
	mark, err := w.Mark(ctx)
	if err != nil {
		t.Fatal(err)
	}
	defer mark.End()
	for _, change := range []string{
		"insert into parents (name) values ('new'); refresh materialized view total",
		"update parents set name = 'other' where id = 1",
		"delete from parents where id = 2; insert into parents (name) values ('in its place')",
		"truncate parents restart identity cascade",
		"insert into auth.users (id) values (gen_random_uuid())",
	} {
		if run(change) == start {
			t.Fatalf("%s changed nothing", change)
		}
		if err := mark.Rewind(ctx); err != nil {
			t.Fatal(err)
		}
		if got := run("select"); got != start {
			t.Errorf("after %s:\n%s\nwant\n%s", change, got, start)
		}
	}
}
