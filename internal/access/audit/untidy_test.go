package audit_test

import (
	"slices"
	"strings"
	"testing"

	"pgtrial/internal/access"
	"pgtrial/internal/access/audit"
	"pgtrial/internal/record"
	"pgtrial/internal/supabase/worldtest"
)

func TestUsersAndRowsAreMadeDespiteTriggers(t *testing.T) {
	t.Parallel()
	const unknown = "unmeasured"
	const schema = `
		create type mood as enum ('glad', 'calm');
		create table countries (code text primary key); insert into countries values ('NZ');
		alter table countries enable row level security;
		create table profiles (id uuid primary key references auth.users, mood mood not null default 'calm',
			country text not null default 'NZ' references countries, born date not null default now());
		create table notes (id serial primary key, author uuid not null references profiles, reader uuid not null references profiles);
		create table plans (id serial primary key, name text);
		alter table profiles enable row level security; alter table notes enable row level security;
		alter table plans enable row level security;
		create policy own on profiles for select using (id = auth.uid());
		create policy own on notes for select using (auth.uid() in (author, reader));
		create policy adds on notes for insert with check (author = auth.uid());
		create policy anyone on plans for select using (true);
		create function calls() returns trigger language plpgsql as $$ begin
			perform current_setting('request.headers')::json ->> 'authorization'; return new; end $$;
		create trigger calls before insert on notes for each row execute function calls();
		create trigger calls before insert on plans for each row execute function calls();
		create function harmless() returns trigger language plpgsql as $$ begin return new; end $$;
		create trigger a after insert on auth.users for each row execute function harmless();
		create function welcome() returns trigger language plpgsql security definer as $$ begin BODY; return new; end $$;
		create trigger b after insert on auth.users for each row execute function welcome();`
	for body, want := range map[string]string{
		"insert into public.profiles values (new.id)": "",
		// Auth's search path has only its own schema.
		"insert into profiles values (new.id)": `high the function welcome(): nobody can sign up, because a trigger on auth.users ` +
			`fails: relation "profiles" does not exist`,
		"raise 'by invitation'": "medium the triggers and foreign keys of auth.users: a trigger on auth.users refuses a new user",
		// No made-up word would do.
		`insert into public.profiles (id, mood, country, born) values (new.id, (new.raw_user_meta_data ->> 'mood')::public.mood,
			new.raw_user_meta_data ->> 'country', (new.raw_user_meta_data ->> 'born')::date)`: "",
		"if new.raw_user_meta_data ->> 'code' is distinct from md5('x') then raise 'no'; end if": unknown,
	} {
		t.Run(body[:20], func(t *testing.T) {
			t.Parallel()
			r := run(t, worldtest.Migration(t, strings.Replace(schema, "BODY", body, 1)), audit.Options{})
			if want == unknown {
				if slices.ContainsFunc(r.Findings, audit.Finding.IsFault) || !strings.Contains(row(r, "auth.users"), "????") {
					t.Errorf("findings %s; auth.users is %q", ids(r), row(r, "auth.users"))
				}
				return
			}
			got := ""
			for _, f := range r.Findings {
				if f.IsFault() {
					got += f.Severity + " " + f.Cause + ": " + f.Says
				}
			}
			if !strings.HasPrefix(got, want) || (got == "") != (want == "") || got != "" && !strings.HasPrefix(ids(r), "signup:auth.users") {
				t.Errorf("findings %s: %s\nwant %s", ids(r), got, want)
			}
			if i := slices.IndexFunc(r.Cells, func(c record.Cell) bool { return c.Result == access.Unmeasured }); i >= 0 ||
				len(r.Coverage.Unreached) > 0 {
				t.Errorf("cell %d is unmeasured, or a branch of %v; notes %q", i, r.Coverage.Unreached, r.Notes)
			}
		})
	}
}
