package world_test

import (
	"context"
	"errors"
	"fmt"
	"go/build"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"pgtrial/internal/supabase/worldtest"
	"pgtrial/internal/world"
	"pgtrial/internal/world/sqltext"
)

func TestWorldImportsNothingOfSupabase(t *testing.T) {
	seen := 0
	err := filepath.WalkDir(".", func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		pkg, err := (&build.Context{UseAllFiles: true, Compiler: "gc"}).ImportDir(dir, 0)
		if _, empty := errors.AsType[*build.NoGoError](err); empty {
			return nil
		}
		for _, imported := range pkg.Imports {
			if seen++; strings.HasPrefix(imported, "pgtrial/internal/supabase") {
				t.Errorf("world/%s imports %s", dir, imported)
			}
		}
		return err
	})
	if err != nil || seen == 0 {
		t.Fatalf("%d imports were seen: %v", seen, err)
	}
}

// plain is a Platform with none of Supabase's roles, schemas or settings. Its value is the project's SQL, whose policies read
// the setting app.tenant.
type plain string

const plainRoles = `
create role migrator; alter schema public owner to migrator;
create role auditor bypassrls in role pg_read_all_data;
create role member; create role "Web App" noinherit in role member;`

func (p plain) Describe(world.Server) world.Description {
	return world.Description{
		Name: "plain", Hash: string(p), BootstrapHash: plainRoles, Grants: world.ClosedGrants,
		Roles:      world.Roles{Superuser: "root", Owner: "migrator", Reader: "auditor", App: "Web App"},
		SearchPath: "public", OwnerSearchPath: "public", Identity: []string{"app.tenant"},
	}
}

func (plain) Bootstrap(ctx context.Context, admin *pgx.Conn) error {
	_, err := admin.Exec(ctx, plainRoles)
	return err
}

func (p plain) Load(ctx context.Context, t world.Target) ([]string, error) {
	_, err := t.Owner.Exec(ctx, string(p))
	return nil, err
}

func (plain) Statements(_ world.Server, sql string) ([]sqltext.Statement, error) {
	return sqltext.Split(sql), nil
}

func (plain) NewUser(context.Context, *world.World) (world.User, error) {
	return world.User{ID: "new", Role: "member", Settings: map[string]string{"app.tenant": "new"}}, nil
}

func (plain) SignIn(ctx context.Context, w *world.World, email string) (world.User, error) {
	user := world.User{Email: email, Role: "member"}
	err := w.Inspect(ctx, &user.ID, "select to_json(tenant) from people where email = $1", email)
	if err == nil && email != "" && user.ID == "" {
		err = world.UserError{Err: fmt.Errorf("unknown user %q", email)}
	}
	user.Settings = map[string]string{"app.tenant": user.ID}
	return user, err
}

// Its function calls set_config, so the users' role keeps the right to.
const tenants = plain(`
create table people (email text, tenant text);
create table notes (tenant text default current_setting('app.tenant'), body text);
alter table notes enable row level security;
create policy own on notes using (tenant = current_setting('app.tenant'));
grant select, insert on notes to member;
create function switch(tenant text) returns text language sql as $$ select set_config('app.tenant', tenant, true) $$;
insert into people values ('ann@a.test', 'a'), ('bob@b.test', 'b');
insert into notes values ('a', 'of a'), ('b', 'of b');`)

func TestAnotherPlatform(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	o := world.Options{Platform: tenants, Install: worldtest.Install(t), Cache: worldtest.Cache(), StatementTimeout: time.Minute}
	w := worldtest.StartWith(t, o)
	for email, want := range map[string]string{"ann@a.test": `[{"body":"of a"}]`, "bob@b.test": `[{"body":"of b"}]`, "": "[]"} {
		if got := worldtest.Rows(t, w, email, "select body from notes"); got != want {
			t.Errorf("%q reads %s, want %s", email, got, want)
		}
	}
	stranger, err := w.Stranger(ctx)
	if err != nil {
		t.Fatal(err)
	}
	_, err = w.Read(ctx, stranger, "select pg_sleep(0)", worldtest.Limits)
	if err == nil || !strings.Contains(err.Error(), "permission denied") {
		t.Errorf("the world is not sealed: %v", err)
	}
	if found := w.Witness(ctx); !found.Asked || found.Written || found.Error != "" {
		t.Errorf("the witness says %+v", found)
	}

	o.Writable, o.Guarded = true, true
	w = worldtest.StartWith(t, o)
	ann := worldtest.Persona(t, w, "ann@a.test")
	const insert = "insert into notes (body) values ('more')"
	_, err = w.Write(ctx, ann, []string{"select switch('b')", insert}, worldtest.Limits)
	if !errors.Is(err, world.ErrImpersonation) {
		t.Errorf("a change of tenant gave %v", err)
	}
	if _, err := w.Write(ctx, ann, []string{insert}, worldtest.Limits); err != nil {
		t.Fatal(err)
	}
	result, err := w.Execute(ctx, "select tenant from notes where body = 'more'", time.Minute, worldtest.Limits)
	if err != nil || string(result.Table.Objects()) != `[{"tenant":"a"}]` {
		t.Errorf("the owner reads %+v, %v", result, err)
	}
}
