package pull

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"pgtrial/internal/access/audit"
	"pgtrial/internal/base/usage"
	"pgtrial/internal/platform"
	"pgtrial/internal/supabase/database"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/supabase/worldtest"
	"pgtrial/internal/world"
	"pgtrial/internal/world/postgres"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func testdata(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	must(t, err)
	return string(text)
}

func read(t *testing.T, url string) (*Project, error) {
	finder := postgres.Finder{Setting: worldtest.Install(t).Bin}
	return Read(t.Context(), Options{URL: url, PgDump: finder.FindPgDump, Secret: func(string) {}})
}

// pulled pulls a database whose secrets and rows all have SECRET in them, and opens the result as a project.
func pulled(t *testing.T, url string) (*Project, *project.Project) {
	t.Helper()
	p, err := read(t, url)
	must(t, err)
	for line := range strings.Lines(fmt.Sprint(p)) {
		if strings.Contains(line, "SECRET") || strings.Contains(line, "SCRAM") {
			t.Errorf("this was copied: %s", line)
		}
	}
	dir := t.TempDir()
	_, err = p.Save(dir, false)
	must(t, err)
	return p, open(t, dir)
}

func open(t *testing.T, dir string) *project.Project {
	t.Helper()
	p, err := platform.Open(dir, nil)
	must(t, err)
	return p
}

func start(t *testing.T, p *project.Project) *world.World {
	t.Helper()
	o := worldtest.Options(t, p)
	o.Writable, o.Listen = true, postgres.Listen{TCP: true}
	return worldtest.StartWith(t, o)
}

func inspect(t *testing.T, w *world.World, sql string) (lines []string) {
	t.Helper()
	must(t, world.Neutral{World: w}.Inspect(t.Context(), &lines, sql))
	return lines
}

// matrix returns each cell's result, and each finding's id.
func matrix(t *testing.T, w *world.World, p *project.Project) (lines []string) {
	t.Helper()
	report, err := audit.Run(t.Context(), w, audit.Options{Config: p.Config, Files: p.Files()})
	must(t, err)
	for _, c := range report.Cells {
		lines = append(lines, strings.Join([]string{c.Relation, c.Persona, c.Action, c.Result}, " "))
	}
	for _, f := range report.Findings {
		lines = append(lines, f.ID)
	}
	slices.Sort(lines)
	return lines
}

func TestAProjectPulledFromItsOwnWorldIsTheSame(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name       string
		files      map[string]string
		rows, want string // rows that must be copied, and a line of the matrix
	}{
		{
			name: "supabase",
			files: map[string]string{
				"supabase/migrations/1_all.sql": testdata(t, "supabase.sql"),
				"supabase/seed.sql":             `delete from "Billing".plans`,
				"supabase/config.toml": "api.schemas = ['public', 'graphql_public', 'Billing']\n" +
					"auth.hook.custom_access_token = {enabled = true, uri = 'pg-functions://postgres/private/add_claims'}",
			},
			rows: "select json_agg(concat_ws(' ', id, name, public, file_size_limit, allowed_mime_types)) from storage.buckets",
			want: "public.notes owner delete none",
		},
		{
			name:  "plain",
			files: map[string]string{"schema.sql": testdata(t, "plain.sql")},
			rows:  "select json_agg(name) from crm.tenants",
			want:  "write:crm.orders",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			for name, text := range c.files {
				must(t, os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o755))
				must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
			}
			original := open(t, dir)
			first := start(t, original)
			session, err := first.Session(t.Context(), nil)
			must(t, err)
			url := postgres.URL(session.Conn.Config())
			session.End()
			_, copied := pulled(t, url+"?schema=public&pgbouncer=true")
			if _, again := pulled(t, url); again.Hash() != copied.Hash() {
				t.Error("two pulls of one database differ")
			}

			second := start(t, copied)
			for _, sql := range []string{testdata(t, "catalog.sql"), c.rows} {
				if diff := cmp.Diff(inspect(t, first, sql), inspect(t, second, sql)); diff != "" {
					t.Errorf("the catalogs differ:\n%s", diff)
				}
			}
			if diff := cmp.Diff([]any{original.Config.API, original.Config.Auth}, []any{copied.Config.API, copied.Config.Auth}); diff != "" {
				t.Errorf("the settings differ:\n%s", diff)
			}
			want := matrix(t, first, original)
			if diff := cmp.Diff(want, matrix(t, second, copied)); diff != "" || !slices.Contains(want, c.want) {
				t.Errorf("the matrices must be equal, and have %q:\n%s\n%q", c.want, diff, want)
			}
		})
	}
}

func TestAnOlderHostedProject(t *testing.T) {
	t.Parallel()
	cluster, err := postgres.Create(t.Context(), worldtest.Install(t), database.Superuser)
	must(t, err)
	t.Cleanup(func() { _ = cluster.Close() })
	must(t, database.Bootstrap(t.Context(), cluster.Admin()))
	_, err = cluster.Admin().Exec(t.Context(), testdata(t, "hosted.sql"))
	must(t, err)
	url := func(user, password string) string {
		return fmt.Sprintf("host='%s' dbname=postgres user=%s password=%s", cluster.Admin().Config().Host, user, password)
	}

	// This role is no superuser, and can write nothing.
	p, copied := pulled(t, url("reader", "SECRET-reader-9"))
	for _, want := range []string{"auth.is_admin is auth_pulled.is_admin", "public.charges", "to postgres: public.", "off on storage.objects", "app.service_key"} {
		if !strings.Contains(strings.Join(p.Notes, "\n"), want) {
			t.Errorf("no note has %q: %q", want, p.Notes)
		}
	}
	if got := copied.Config.API.Schemas; !slices.Equal(got, []string{"public", "api"}) {
		t.Errorf("the exposed schemas are %q", got)
	}
	w := start(t, copied)
	got := inspect(t, w, `select json_agg(concat_ws(' ', tablename, permissive, qual, public.check_admin()) order by tablename) from pg_policies`)
	if diff := cmp.Diff([]string{"objects PERMISSIVE true", "old PERMISSIVE auth_pulled.is_admin()"}, got); diff != "" {
		t.Error(diff)
	}
	if rows := worldtest.Rows(t, w, "", "select count(*) from charged"); rows != `[{"count":0}]` {
		t.Errorf("the view of a foreign table gives %s", rows)
	}

	for login, want := range map[string]string{
		url("limited", "limited"):   "the role limited cannot see every bucket",
		url("outsider", "outsider"): `grant pg_read_all_data to "outsider"`,
		url("reader", "SECRET-bad"): "refused the role reader: password authentication failed",
	} {
		if _, err := read(t, login); !usage.Is(err) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOnlyTheRolesOfThisDatabaseAreCopied(t *testing.T) {
	t.Parallel()
	w := &writer{project: new(Project), catalog: &catalog{
		Roles: []role{
			{Name: "postgres", Super: true}, {Name: "first", Super: true, Inherit: true}, {Name: "app", Used: true, Inherit: true},
			{Name: "web", Inherit: true}, {Name: "in_code", Inherit: true}, {Name: "elsewhere"}, {Name: "maker"},
		},
		Members: []membership{
			{Role: "app", Member: "web", Set: true}, {Role: "app", Member: "maker", Admin: true},
			{Role: "pg_read_server_files", Member: "web", Inherit: true, Set: true},
		},
	}}
	got := w.roleSQL(w.usedRoles("ALTER TABLE elsewhere OWNER TO first\nCREATE POLICY p ON t USING (CURRENT_USER = 'in_code')"), nil)
	want := []string{
		`create role "first" superuser`, `create role "app"`, `create role "web"`, `create role "in_code"`, `grant "app" to "web" with inherit false`,
	}
	if diff := cmp.Diff(want, got); diff != "" || !strings.Contains(fmt.Sprint(w.project.Notes), "web in pg_read_server_files") {
		t.Error(diff, w.project.Notes)
	}
}

func TestPgDumpMustBeNewEnough(t *testing.T) {
	t.Parallel()
	in := worldtest.Install(t)
	finder := postgres.Finder{
		Places:   []postgres.Place{{Glob: in.Bin}},
		Download: func(context.Context, int) (string, error) { return "", os.ErrDeadlineExceeded },
	}
	if program, err := finder.FindPgDump(t.Context(), 13); err != nil || filepath.Dir(program) != in.Bin {
		t.Errorf("for an older server: %q, %v", program, err)
	}
	_, err := finder.FindPgDump(t.Context(), in.Major+1)
	for _, want := range []string{fmt.Sprintf("pg_dump is version %d", in.Major), fmt.Sprintf("postgresql-client-%d", in.Major+1)} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("for a newer server: %v, want %q", err, want)
		}
	}
}

func TestPgDumpConnectsAsStrictlyAsTheDriver(t *testing.T) {
	t.Parallel()
	for url, want := range map[string][]string{
		"postgres://u:p%40ss@a.test:6543/db?sslmode=verify-full&options=endpoint%3De": {
			"PGHOST=a.test", "PGPORT=6543", "PGPASSWORD=p@ss", "PGDATABASE=db", "PGSSLMODE=verify-full", "PGOPTIONS=endpoint=e",
		},
		"postgres://u:p@a.test:1,b.test:2/db?sslmode=require":      {"PGHOST=a.test,b.test", "PGPORT=1,2", "PGSSLMODE=require"},
		`host=a.test user=u password='a \' b' sslmode = 'require'`: {"PGPASSWORD=a ' b", "PGDATABASE=u", "PGSSLMODE=require"},
	} {
		s, err := parseURL(url)
		must(t, err)
		for _, variable := range want {
			if !slices.Contains(s.environment(), variable) {
				t.Errorf("%s gives %q, without %s", url, s.environment(), variable)
			}
		}
	}
}
