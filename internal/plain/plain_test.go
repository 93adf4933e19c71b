package plain_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"pgtrial/internal/access/audit"
	"pgtrial/internal/plain/tenancy"
	"pgtrial/internal/platform"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/supabase/worldtest"
	"pgtrial/internal/world"
	"pgtrial/internal/world/sqlgate"
)

func read(t *testing.T, stated tenancy.Stated, sql string) *project.Project {
	t.Helper()
	p, err := platform.Find(fstest.MapFS{"migrations/1_init.sql": {Data: []byte(sql)}}, ".", ".", &stated)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// tenants has what a superuser's migrations usually do, and each way to make a role.
const tenants = `
create extension if not exists pgcrypto;
create user web with nosuperuser nobypassrls password 'a;b';
do $$ begin
  if not exists (select from pg_roles where rolname = 'worker') then create role worker login bypassrls; end if;
  execute format('create role %I superuser', 'dba');
  grant connect on database shop to web;
end $$;
alter role web set app.region = 'eu';
create table tenants (id int primary key, name text);
create table users (id bigint generated always as identity primary key, tenant_id int not null references tenants, email text not null);
create table orders (id serial primary key, tenant_id int not null references tenants, item text);
create function enter(id int) returns text language sql as $$ select set_config('app.tenant', id::text, true) $$;
create function visit(id int) returns text language sql as $$ select enter(id) $$;
create function built(id int) returns void language plpgsql as $$ begin execute format('set local %I = %L', 'app.tenant', id); end $$;
create function trace(what text) returns text language sql as $$ select set_config('log.what', what, true) $$;
alter table tenants enable row level security; alter table users enable row level security; alter table orders enable row level security;
create policy own on tenants using (id = current_setting('app.tenant')::int);
create policy own on users using (id = current_setting('app.user_id')::bigint);
create policy own on orders using (tenant_id = current_setting('app.tenant')::int or current_setting('app.bypass', true) = 'on');
grant select on tenants, users to web, worker, reports; grant all on orders, orders_id_seq to web, worker;
insert into tenants values (1, 'Alder'), (2, 'Birch');
insert into users (tenant_id, email) values (1, 'ann@alder.test'), (2, 'ben@birch.test');
insert into orders (tenant_id, item) values (1, 'axe'), (2, 'bolt');`

func TestActsAsTheProjectsUsers(t *testing.T) {
	t.Parallel()
	o := worldtest.Options(t, read(t, tenancy.Stated{}, tenants))
	o.Writable, o.Guarded = true, true
	w := worldtest.StartWith(t, o)
	for _, want := range []string{"as the role web,", "made with no attributes: reports.", "app.tenant (tenants.id)", "app.user_id (users.id)"} {
		if notes := strings.Join(w.Info.Notes, "\n"); !strings.Contains(notes, want) {
			t.Errorf("the notes lack %q:\n%s", want, notes)
		}
	}
	for who, want := range map[string]string{"Ann@alder.test": "axe", "2": "bolt", "ann@alder.test app.tenant=2": "bolt", "app.tenant=1": "axe"} {
		if got := worldtest.Rows(t, w, who, "select string_agg(item, ',') as items from orders"); got != `[{"items":"`+want+`"}]` {
			t.Errorf("%s reads %s, want %s", who, got, want)
		}
	}
	for _, who := range []string{"nobody@alder.test", "app.tenant_id=1"} {
		if _, err := w.Persona(t.Context(), who); !errors.As(err, new(world.UserError)) {
			t.Errorf("%s: got %v, want an unknown user", who, err)
		}
	}

	ann := worldtest.Persona(t, w, "ann@alder.test")
	var risky []sqlgate.Function
	if err := w.Catalog(t.Context(), ann, &risky, sqlgate.RiskySQL); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]bool{"set_config": true, "enter": true, "visit": true, "built": true, "trace": false} {
		if got := slices.ContainsFunc(risky, func(f sqlgate.Function) bool { return f.Name == name }); got != want {
			t.Errorf("%s is refused: %t, want %t", name, got, want)
		}
	}
	// Behind the parser, SQL that changes the tenant gives nothing, and is rolled back.
	if _, err := w.Read(t.Context(), ann, "select visit(2), (select count(*) from orders)", worldtest.Limits); !errors.Is(err, world.ErrImpersonation) {
		t.Errorf("got %v, want %v", err, world.ErrImpersonation)
	}
	if _, err := w.Write(t.Context(), ann, []string{"select visit(2)", "delete from orders"}, worldtest.Limits); !errors.Is(err, world.ErrImpersonation) {
		t.Errorf("got %v, want %v", err, world.ErrImpersonation)
	}
}

func TestAudits(t *testing.T) {
	t.Parallel()
	const notes = `create table notes (id serial primary key, org_id int not null, body text); alter table notes enable row level security;`
	const granted = `grant select, insert, update, delete on all tables in schema public to app; grant usage on all sequences in schema public to app;`
	const ownOrg = `create policy own on notes using (org_id = nullif(current_setting('app.org', true), '')::int);`
	for _, c := range []struct {
		name, sql string
		stated    tenancy.Stated
		faults    []string
	}{
		{name: "a table with no policy is still a tenant's", sql: notes + ownOrg + `create table files (id serial primary key, org_id int, path text);
			create table plans (id int primary key, name text);` + granted, faults: []string{"write:public.files"}},
		{name: "the role runs the migrations", sql: notes + ownOrg, stated: tenancy.Stated{Role: "app", Owner: "app"}, faults: []string{"unbound:app"}},
		{name: "the role owns a table that forces its policies", sql: notes + ownOrg +
			`alter table notes owner to app; alter table notes force row level security;`},
		{name: "the login of a group bypasses", sql: notes + ownOrg +
			`create role app; create role web login bypassrls in role app; grant all on notes to app;`, faults: []string{"unbound:web"}},
		{name: "open only while the setting is missing", sql: notes + granted +
			`create policy own on notes using (org_id = coalesce(current_setting('app.org', true)::int, org_id));`, faults: []string{"unset:public.notes"}},
		{name: "the role owns the database, and is granted nothing", sql: `create user app; create database shop owner app;` + notes + ownOrg,
			faults: []string{"unbound:app"}},
		{name: "a default turns the policies off", sql: notes + `grant all on notes, notes_id_seq to app; alter role app set app.rls = 'off';
			create policy own on notes using (org_id = current_setting('app.org')::int or current_setting('app.rls') = 'off');`,
			faults: []string{"write:public.notes"}},
		{name: "a switch that only the application turns off", sql: notes + granted +
			`create policy own on notes using (org_id = current_setting('app.org')::int or current_setting('app.rls') = 'off');`},
		{name: "each user is a role", sql: `create table diary (id serial primary key, author name not null default current_user, body text);
			alter table diary enable row level security; grant all on diary, diary_id_seq to writers;
			create policy own on diary using (author = current_user); create policy edit on diary for delete using (true);`,
			faults: []string{"write:public.diary"}},
		{name: "claims in JSON, and a role for visitors", sql: `create table cards (id serial primary key, holder uuid not null, body text);
			alter table cards enable row level security; grant all on cards, cards_id_seq to member; grant select on cards to web_anon;
			create policy own on cards to member using (holder = (current_setting('request.jwt.claims')::json ->> 'user_id')::uuid);`},
		{name: "a session, made by the stated SQL", sql: `create schema hidden; create table people (id serial primary key, password text);
			create table hidden.sessions (token text primary key, person int not null references people, until date not null);
			create function me() returns int language sql stable security definer as
			  $$ select person from hidden.sessions where token = current_setting('app.token', true) $$;
			create table mail (id serial primary key, person int not null references people, body text);
			alter table mail enable row level security; create policy own on mail using (person = me()); grant all on mail, mail_id_seq to app;`,
			stated: tenancy.Stated{SignIn: `insert into hidden.sessions values (gen_random_uuid(), $1, 'infinity') returning token as "app.token"`}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			o := worldtest.Options(t, read(t, c.stated, c.sql))
			o.Writable = true
			report, err := audit.Run(t.Context(), worldtest.StartWith(t, o), audit.Options{})
			if err != nil {
				t.Fatal(err)
			}
			var faults []string
			for _, f := range report.Findings {
				if f.IsFault() {
					faults = append(faults, f.ID)
				}
			}
			if !slices.Equal(faults, c.faults) {
				t.Errorf("got the faults %q, want %q: %+v", faults, c.faults, report.Findings)
			}
			for _, cell := range report.Cells {
				if cell.Result == "unmeasured" || cell.Persona == "owner" && cell.Action == "select" && cell.Result == "none" && cell.Relation != "public.people" {
					t.Errorf("%+v; notes: %q", cell, report.Notes)
				}
			}
		})
	}
}

func TestRefusesSettingsThatTheSQLDoesNotBearOut(t *testing.T) {
	t.Parallel()
	const sql = `create table notes (org int); grant select on notes to app; create policy own on notes using (org = current_setting('app.org')::int);`
	for want, stated := range map[string]tenancy.Stated{"they read app.org": {Tenant: "app.orgg"}, "it grants to app": {Role: "ap"}} {
		if _, err := world.Prepare(t.Context(), worldtest.Options(t, read(t, stated, sql))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", stated, err, want)
		}
	}
}
