package audit_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgtrial/internal/access/audit"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/supabase"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/supabase/worldtest"
	"pgtrial/internal/world"
)

func run(t *testing.T, p *project.Project, o audit.Options) *audit.Report {
	t.Helper()
	options := worldtest.Options(t, worldtest.Migration(t, ""))
	options.Writable, o.Config = true, p.Config
	w := worldtest.StartWith(t, options)
	if _, err := supabase.Migrate(t.Context(), w, p, time.Minute); err != nil {
		t.Fatal(err)
	}
	report, err := audit.Run(t.Context(), w, o)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func ids(r *audit.Report) string {
	var list []string
	for _, f := range r.Findings {
		if f.Severity != audit.Shared {
			list = append(append(list, f.ID), f.Covers...)
		}
	}
	return strings.Join(list, " ")
}

// row is a relation's cells, as the terminal shows them.
func row(r *audit.Report, relation string) string {
	var b strings.Builder
	for _, c := range r.Cells {
		if c.Relation == relation {
			if c.Action == "select" {
				b.WriteString(" " + c.Persona + "=")
			}
			b.WriteString(map[string]string{
				"all": strings.ToUpper(c.Action[:1]), "some": c.Action[:1], "none": ".", "unmeasured": "?",
			}[c.Result])
		}
	}
	return strings.TrimSpace(b.String())
}

// Each fix is applied too, and must mend what was found.
func TestHabitTrackers(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{
		"invoker-view": "", "log-owner-composite-fk": "", "narrowed-grants": "", "owner-pinned-by-trigger": "",
		"profiles-trigger": "", "uuid-per-command": "",

		"definer-rpc-no-args":         "bypass:public.routine_totals()",
		"library-insert-open":         "read:public.routine_library",
		"log-move-to-foreign-routine": "attach:public.routine_logs",
		"logs-no-rls":                 "write:public.routine_logs read:public.routine_logs",
		"owner-rights-view":           "bypass:public.routine_streaks",
		"policy-recursion":            "recursion:public.routines",
		"routines-insert-open":        "write:public.routines",
		"user-metadata-trusted":       "read:public.routines",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sql, err := os.ReadFile("../testdata/habit-tracker/" + name + ".sql")
			if err != nil {
				t.Fatal(err)
			}
			r := run(t, worldtest.Migration(t, string(sql)), audit.Options{Fixes: true})
			if ids(r) != want {
				t.Fatalf("found %q, want %q\n%+v", ids(r), want, r.Findings)
			}
			if want == "" && strings.Contains(row(r, "public.routines")+row(r, "public.routine_logs")+row(r, "storage.objects"), "?") {
				t.Errorf("unmeasured: %+v", r.Cells)
			}
			if want == "" {
				return
			}
			if f := r.Findings[0]; f.Request == "" || f.Response == "" || f.Persona == "" {
				t.Errorf("no request shows it: %+v", f)
			} else if after := run(t, worldtest.Migration(t, string(sql)+"\n"+f.Fix), audit.Options{}); strings.Contains(ids(after), f.ID) {
				t.Errorf("still found after\n%s", f.Fix)
			}
		})
	}
}

func TestAnIDThatAStrangerSentIsNoLeak(t *testing.T) {
	t.Parallel()
	for option, want := range map[string]bool{"true": false, "false": true} {
		r := run(t, worldtest.Migration(t, `
			create table tree (id serial primary key, user_id uuid not null references auth.users, parent int references tree, name text not null);
			alter table tree enable row level security;
			create policy own on tree using (user_id = auth.uid());
			create view mine with (security_invoker = `+option+`) as select id, name from tree`), audit.Options{})
		if strings.Contains(ids(r), "bypass:public.mine") != want {
			t.Errorf("with security_invoker = %s, found %q", option, ids(r))
		}
	}
}

func TestTheBuiltInProject(t *testing.T) {
	t.Parallel()
	r := run(t, worldtest.Acme(t), audit.Options{})
	if got := row(r, "public.subscriptions"); ids(r) != "" ||
		got != "anon=.... stranger=.... owner=s... organization_member=.... alice@acme.test=s... bob@acme.test=...." {
		t.Errorf("%s\n%s", ids(r), got)
	}

	// No foreign key leads from customers to a user, and they are their organization's all the same.
	broken := worldtest.Acme(t,
		"create policy oops on customers for select to authenticated using (true); alter table tickets disable row level security")
	r = run(t, broken, audit.Options{
		Users: []string{"Carol@acme.test"}, Intended: map[string]spec.Intent{
			"write:public.tickets": {Reason: "For a test."}, "read:public.nothing": {Reason: "Gone."},
		},
	})
	want := "read:public.tickets attach:public.tickets read:public.customers exposed:public.customers.email write:public.tickets"
	if ids(r) != want || r.Findings[len(r.Findings)-1].Intended == "" || r.Findings[0].Severity != "critical" {
		t.Errorf("found %q, want %q", ids(r), want)
	}
	if got := row(r, "public.tickets"); got != "anon=SIUD stranger=SIUD owner=SIUD organization_member=SIUD Carol@acme.test=SIUD" {
		t.Error(got)
	}
	if !slices.Contains(r.Notes, "read:public.nothing is marked as intended, and was not found.") {
		t.Errorf("notes: %q", r.Notes)
	}
}

func TestCellsAndFindings(t *testing.T) {
	t.Parallel()
	r := run(t, worldtest.Migration(t, `
		create type mood as enum ('calm', 'busy');
		create domain code as text check (value ~ '^[A-Z]{3}$');
		create table picky (
			id bigint primary key, user_id uuid not null references auth.users, mood mood not null, currency code not null,
			rating int not null check (rating between 1 and 5), starts date not null, ends date not null, check (ends > starts), pin char(4) not null);
		alter table picky enable row level security;
		create policy own on picky using (user_id = auth.uid());

		create table impossible (id int primary key, user_id uuid references auth.users, proof text not null check (md5(proof) = 'x'));
		alter table impossible enable row level security;
		create policy own on impossible using (user_id = auth.uid());
		revoke all on impossible from anon;

		create table "left" (user_id uuid references auth.users, n int, primary key (user_id, n));
		alter table "left" enable row level security;
		create policy own on "left" using (user_id = auth.uid());

		create table countries (code text primary key);
		insert into countries values ('fr');
		revoke insert, update, delete on countries from anon, authenticated;
		create table tags (name text primary key);
		create table secrets (id serial primary key, value text not null);
		alter table secrets enable row level security;

		create table posts (id serial primary key, author uuid not null references auth.users, published boolean not null default false);
		alter table posts enable row level security;
		create policy read on posts for select using (published or author = auth.uid());
		insert into auth.users (id, email) values (md5('w')::uuid, 'writer@example.test');
		insert into posts (author, published) values (md5('w')::uuid, true), (md5('w')::uuid, false);

		create table letters (id serial primary key, sender uuid not null references auth.users, recipient uuid not null references auth.users);
		alter table letters enable row level security;
		create policy read on letters for select using (auth.uid() in (sender, recipient));
		create policy send on letters for insert with check (sender = auth.uid());

		create table few (id serial primary key, locked boolean not null, body text);
		create table many (like few including all);
		insert into few (locked) select n <> 15 from generate_series(1, 30) n;
		insert into many (locked) select n <> 150 from generate_series(1, 300) n;
		alter table few enable row level security;
		alter table many enable row level security;
		create policy read on few for select using (auth.email() like 'writer@%');
		create policy read on many for select using (auth.email() like 'writer@%');
		create policy change on few for update using (auth.email() like 'writer@%') with check (not locked and id = 15);
		create policy change on many for update using (auth.email() like 'writer@%') with check (not locked and id = 150);

		insert into storage.buckets (id, name, public) values ('open', 'open', true), ('mine', 'mine', false), ('leaky', 'leaky', false);
		create policy read on storage.objects for select using (bucket_id <> 'mine' or (storage.foldername(name))[1] = auth.uid()::text);
		create policy add on storage.objects for insert with check (bucket_id = 'mine' and (storage.foldername(name))[1] = auth.uid()::text);`), audit.Options{})

	for relation, want := range map[string]string{
		"public.picky": "anon=.... stranger=.i.. owner=siud named_email=.i.. writer@example.test=.i..",
		// never "none" for what was not tried
		"public.impossible": "anon=.... stranger=???? owner=???? named_email=???? writer@example.test=????",
		"public.left":       "anon=.... stranger=.i.. owner=siud named_email=.i.. writer@example.test=.i..",
		"public.few":        "anon=.... stranger=.... owner=.... named_email=S.u. writer@example.test=S.u.",
		"public.many":       "anon=.... stranger=.... owner=.... named_email=S... writer@example.test=S.?.",
		"public.countries":  "anon=S... stranger=S... owner=S... named_email=S... writer@example.test=S...",
		"public.secrets":    "anon=.... stranger=.... owner=.... named_email=.... writer@example.test=....",
		"public.tags":       "anon=SIUD stranger=SIUD owner=SIUD named_email=SIUD writer@example.test=SIUD",
		"public.posts":      "anon=s... stranger=s... owner=s... named_email=s... writer@example.test=S...",
		"storage.objects":   "anon=s... stranger=si.. owner=si.. named_email=si.. writer@example.test=si..",
	} {
		if got := row(r, relation); got != want {
			t.Errorf("%s:\n got %s\nwant %s", relation, got, want)
		}
	}
	if want := "read:storage.objects/leaky unowned:public.tags unusable:public.secrets"; ids(r) != want {
		t.Errorf("found %q, want %q", ids(r), want)
	}
	if !slices.ContainsFunc(r.Findings, func(f audit.Finding) bool { return f.ID == "read:public.posts" && f.Severity == audit.Shared }) {
		t.Error("published posts are not listed as shared")
	}
	if !slices.ContainsFunc(r.Notes, func(note string) bool { return strings.Contains(note, "No rows could be made for impossible") }) {
		t.Errorf("notes: %q", r.Notes)
	}
}

func TestAnAttachedDatabaseIsOnlyRead(t *testing.T) {
	t.Parallel()
	url, owner := worldtest.Existing(t,
		worldtest.Acme(t, "alter table notes disable row level security; create view all_tickets as select id, title from tickets"))
	position := func() (lsn string) {
		if err := owner.QueryRow(t.Context(), "select pg_snapshot_xmax(pg_current_snapshot())::text").Scan(&lsn); err != nil {
			t.Fatal(err)
		}
		return lsn
	}
	before := position()
	w, err := world.Attach(t.Context(), supabase.Platform{}, url, 20*time.Second, func(string) {})
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	r, err := audit.Attached(t.Context(), w, audit.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if got := row(r, "public.subscriptions"); got != "anon=.??? stranger=.??? alice@acme.test=s??? bob@acme.test=.???" ||
		ids(r) != "read:public.notes bypass:public.all_tickets" {
		t.Errorf("%s\n%s", got, ids(r))
	}
	if !strings.HasPrefix(r.Notes[0], "Only reads were measured") || position() != before {
		t.Errorf("notes %q; transactions %s, then %s", r.Notes, before, position())
	}
}
