package platform_test

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"pgtrial/internal/access/audit"
	"pgtrial/internal/plain/tenancy"
	"pgtrial/internal/platform"
	"pgtrial/internal/supabase/worldtest"
)

// The policy on orders asks only that some tenant is set, so any tenant reaches every order. The policies fail to load
// before the tables, and a down migration that was applied would leave nothing to find.
const (
	tables = `create table tenants (id int primary key, name text);
create table orders (id int primary key, tenant_id int not null references tenants, item text);
`
	policies = `alter table tenants enable row level security; alter table orders enable row level security;
create policy own on tenants using (id = current_setting('app.tenant', true)::int);
create policy anyone on orders using (current_setting('app.tenant', true) is not null);
`
	down = "drop policy anyone on orders;\n"
)

func TestEachLayoutGivesTheSameFinding(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name  string
		files map[string]string
		file  string // where the policy is
		line  int
	}{
		{"Prisma", map[string]string{
			"prisma/migrations/10_a/migration.sql": tables, "prisma/migrations/9_b/migration.sql": policies, "prisma/migrations/9_b/down.sql": down,
		}, "prisma/migrations/9_b/migration.sql", 3},
		{"Drizzle", map[string]string{
			"drizzle/meta/_journal.json": `{"entries": [{"tag": "0001_a"}, {"tag": "0000_b"}]}`,
			"drizzle/0001_a.sql":         tables, "drizzle/0000_b.sql": "select 1\n--> statement-breakpoint\n" + policies, "drizzle/0002_c.sql": down,
		}, "drizzle/0000_b.sql", 5},
		{"graphile-migrate", map[string]string{
			".gmrc":                           `{"placeholders": {":VISITOR": "!ENV"}, "afterReset": "!afterReset.sql"}`,
			"migrations/afterReset.sql":       "grant connect on database :DATABASE_NAME to :VISITOR; create extension pgcrypto;",
			"migrations/committed/000001.sql": tables + "grant all on tenants, orders to :VISITOR;", "migrations/current.sql": policies,
		}, "migrations/current.sql", 3},
		{"Flyway", map[string]string{
			"db/migration/V1__a.sql": tables, "db/migration/R__b.sql": policies, "db/migration/U1__a.sql": down,
		}, "db/migration/R__b.sql", 3},
		{"dbmate", map[string]string{
			"db/migrations/1_a.sql": "-- migrate:up\n" + tables + "-- migrate:down\n" + down + "-- migrate:up\n" + policies + "-- migrate:down\n" + down,
		}, "db/migrations/1_a.sql", 9},
		{"goose", map[string]string{
			"migrations/9_a.sql": "-- +goose Up\n" + tables, "migrations/10_b.sql": "-- +goose Up\n" + policies + "-- +goose Down\n" + down,
		}, "migrations/10_b.sql", 4},
		{"sqitch", map[string]string{
			"sqitch.plan": "%project=shop\ntables\npolicies [tables]\n", "deploy/tables.sql": tables,
			"deploy/policies.sql": "begin;\n" + policies + "commit;", "revert/policies.sql": down,
		}, "deploy/policies.sql", 4},
		{"Rails", map[string]string{"db/structure.sql": tables + policies, "db/migrate/1_a.rb": ""}, "db/structure.sql", 5},
		{"golang-migrate", map[string]string{
			"migrations/9_a.up.sql": tables, "migrations/10_b.up.sql": policies, "migrations/10_b.down.sql": down,
		}, "migrations/10_b.up.sql", 3},
		{"files in no order", map[string]string{"db/policies.sql": policies, "db/tables.sql": tables}, "db/policies.sql", 3},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			fsys := fstest.MapFS{}
			for name, text := range c.files {
				fsys[name] = &fstest.MapFile{Data: []byte(text)}
			}
			p, err := platform.Find(fsys, ".", ".", nil)
			if err != nil {
				t.Fatal(err)
			}
			o := worldtest.Options(t, p)
			o.Writable = true
			report, err := audit.Run(t.Context(), worldtest.StartWith(t, o), audit.Options{Config: p.Config, Files: p.Files()})
			if err != nil {
				t.Fatal(err)
			}
			if !slices.ContainsFunc(report.Findings, func(f audit.Finding) bool {
				return f.ID == "write:public.orders" && f.File == c.file && f.Line == c.line
			}) {
				t.Errorf("want write:public.orders at %s:%d, got %+v", c.file, c.line, report.Findings)
			}
		})
	}
}

func TestPoliciesOutsideTheMigrationsMustBeSettled(t *testing.T) {
	t.Parallel()
	fsys := fstest.MapFS{"migrations/1_a.sql": {Data: []byte(tables)}, "migrations/policies/all.sql": {Data: []byte(policies)}}
	if _, err := platform.Find(fsys, ".", ".", nil); err == nil || !strings.Contains(err.Error(), "in migrations/policies/all.sql") {
		t.Errorf("with no settings: %v", err)
	}
	for want, stated := range map[int]tenancy.Stated{1: {Ignore: []string{"**/policies/*"}}, 2: {After: []string{"migrations/policies/all.sql"}}} {
		if p, err := platform.Find(fsys, ".", ".", &stated); err != nil || len(p.Files()) != want {
			t.Errorf("with %+v: %v, %v", stated, p, err)
		}
	}
}
