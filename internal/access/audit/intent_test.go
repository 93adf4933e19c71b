package audit_test

import (
	"slices"
	"strings"
	"testing"

	"pgtrial/internal/access/audit"
	"pgtrial/internal/supabase/worldtest"
)

func TestAnAcceptanceCoversNothingWider(t *testing.T) {
	t.Parallel()
	const id, base = "read:public.diaries", `
create table diaries (id uuid primary key default gen_random_uuid(), user_id uuid not null references auth.users, body text,
  written timestamptz not null default now());
alter table diaries enable row level security;
create function recent(t timestamptz) returns boolean language sql as $$ select t > now() - interval '20 years' $$;
create policy open on diaries for select to authenticated using (user_id = auth.uid() or recent(written));
`
	intended, err := run(t, worldtest.Migration(t, base), audit.Options{}).Accept(id)
	if err != nil {
		t.Fatal(err)
	}
	intent := intended[id]
	intent.Reason = "Meant."
	intended[id] = intent
	for name, c := range map[string]struct{ change, exceeds string }{
		"what leaves it as it is": {`alter policy open on diaries rename to wide; create index on diaries (body);
			create policy own on diaries for delete using (user_id = auth.uid());
			revoke select on diaries from authenticated; grant select (id, user_id, body) on diaries to authenticated`, ""},
		"more personas": {"alter policy open on diaries to anon, authenticated", "anon can now select public.diaries"},
		"more columns":  {"alter table diaries add mood int", "select public.diaries now reaches mood"},
		"more rows, of a kind that none was made of": {
			`create or replace function recent(t timestamptz) returns boolean language sql
			as $$ select t > now() - interval '90 years' $$`,
			"the rules that let them select public.diaries have changed",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			found := run(t, worldtest.Migration(t, base+c.change), audit.Options{Intended: intended}).Findings
			i := slices.IndexFunc(found, func(f audit.Finding) bool { return f.ID == id })
			if i < 0 || found[i].IsFault() != (c.exceeds != "") || !strings.Contains(strings.Join(found[i].Exceeds, "; "), c.exceeds) {
				t.Errorf("want %q, and found %+v", c.exceeds, found)
			}
		})
	}
}
