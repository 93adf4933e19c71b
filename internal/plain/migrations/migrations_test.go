package migrations

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"pgtrial/internal/world/sqltext"
)

type files map[string]string

func (f files) fs(save func(string) string) fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, text := range f {
		fsys["app/"+name] = &fstest.MapFile{Data: []byte(save(text))}
	}
	return fsys
}

func asIs(text string) string { return text }

// statements lists what would be applied, as "path:line flags SQL".
func statements(s *Source) (list []string) {
	for _, f := range s.Files {
		flags := ""
		for i, set := range []bool{f.Transaction, f.Superuser, f.Hook, f.Declared} {
			if set {
				flags += "TSHD"[i : i+1]
			}
		}
		for _, statement := range sqltext.Split(f.Text) {
			list = append(list, fmt.Sprintf("%s:%d [%s] %s", f.Path, statement.Line, flags, statement.SQL))
		}
	}
	return list
}

const table = "create table t ()"

var layouts = []struct {
	name    string
	files   files
	dir     string
	options Options
	tool    Tool
	want    []string
	notes   []string // a part of each
}{
	{
		name: "Prisma orders folders as text",
		files: files{
			"apps/api/prisma/migrations/migration_lock.toml": `provider = "postgresql"`,
			"apps/api/prisma/migrations/2_b/migration.sql":   "b",
			"apps/api/prisma/migrations/10_a/migration.sql":  "-- _prisma_migrations\na",
			"apps/api/prisma/migrations/10_a/down.sql":       "drop",
			"apps/api/prisma/rls.sql":                        "grant all on t to web",
			"apps/cli/prisma/migrations/migration_lock.toml": `provider = "sqlite"`,
			"node_modules/x/migrations/1_a.sql":              table,
			"apps/api/test/migrations/1_a.sql":               table,
			"supabase/migrations/1_a.sql":                    table,
		},
		tool:  Prisma,
		want:  []string{"apps/api/prisma/migrations/10_a/migration.sql:2 [T] a", "apps/api/prisma/migrations/2_b/migration.sql:1 [T] b"},
		notes: []string{"not among the migrations: app/apps/api/prisma/rls.sql"},
	},
	{
		name: "Drizzle follows its journal",
		files: files{
			"drizzle/meta/_journal.json": `{"dialect": "postgresql", "entries": [{"tag": "0001_b"}, {"tag": "0000_a"}]}`,
			"drizzle/0000_a.sql":         "a1;--> statement-breakpoint\na2\n--> statement-breakpoint\na3",
			"drizzle/0001_b.sql":         "b",
			"drizzle/0002_stray.sql":     "c",
		},
		tool: Drizzle,
		want: []string{
			"drizzle/0001_b.sql:1 [T] b", "drizzle/0000_a.sql:1 [T] a1", "drizzle/0000_a.sql:2 [T] a2", "drizzle/0000_a.sql:4 [T] a3",
		},
		notes: []string{"0002_stray.sql was skipped"},
	},
	{
		name:  "Drizzle without a journal",
		files: files{"drizzle/2025_a/migration.sql": "a--> statement-breakpoint\nb", "drizzle/2025_a/snapshot.json": "{}"},
		tool:  Drizzle,
		want:  []string{"drizzle/2025_a/migration.sql:1 [T] a", "drizzle/2025_a/migration.sql:2 [T] b"},
	},
	{
		name: "graphile-migrate",
		files: files{
			"db/.gmrc": `/* it's JSON5 */ { placeholders: {':VISITOR': '!ENV', ":URL": 'http://x'}, // so
				afterReset: ["!afterReset.sql", {_: "command", command: "yarn x"}], afterAllMigrations: "grants.sql",
				afterCurrent: {_: "sql", file: "missing.sql", shadow: true}, }`,
			"db/migrations/afterReset.sql":         "grant all on database :DATABASE_NAME to :DATABASE_OWNER",
			"db/migrations/grants.sql":             "g",
			"db/migrations/committed/000001.sql":   "--! Previous: -\n--! Hash: x\n\ngrant a to :VISITOR; select ':URL', 'HH24:MI', 1::TEXT, :VISITORS",
			"db/migrations/committed/000002-b.sql": "--! Hash: x\n\n--! no-transaction\nb",
			"db/migrations/current/10-y.sql":       "y",
			"db/migrations/current/9-x.sql":        "x1;\n--!include f.sql\nx2",
			"db/migrations/fixtures/f.sql":         "f",
			"data/schema.sql":                      table,
		},
		tool: Graphile,
		want: []string{
			"db/migrations/afterReset.sql:1 [TSH] grant all on database postgres to database_owner",
			"db/migrations/committed/000001.sql:4 [T] grant a to visitor",
			"db/migrations/committed/000001.sql:4 [T] select 'http://x', 'HH24:MI', 1::TEXT, :VISITORS",
			"db/migrations/committed/000002-b.sql:4 [] b", "db/migrations/grants.sql:1 [TH] g",
			"db/migrations/current/9-x.sql:1 [TH] x1", "db/migrations/fixtures/f.sql:1 [TH] f",
			"db/migrations/current/9-x.sql:3 [TH] x2", "db/migrations/current/10-y.sql:1 [TH] y",
		},
		notes: []string{`the command "yarn x"`, "VISITOR has no value"},
	},
	{
		name: "graphile-migrate's settings are above the folder that is given",
		files: files{
			".gmrc":                  `{"pgSettings": {"search_path": "a,public"}, "placeholders": {":APP": "!ENV"}}`,
			"migrations/current.sql": "grant a to :APP",
		},
		dir: "migrations", options: Options{Placeholders: map[string]string{":APP": "web"}},
		tool: Graphile,
		want: []string{"current.sql:1 [TH] select set_config('search_path', 'a,public', false)", "current.sql:1 [TH] grant a to web"},
	},
	{
		name: "Flyway",
		files: files{
			"res/application.yml":                     "spring:\n  flyway:\n    placeholders:\n      appRole: ${ROLE:web}",
			"res/db/migration/V1.10__c.sql":           "c",
			"res/db/migration/V1.10__c.sql.conf":      "executeInTransaction=false",
			"res/db/migration/later/V1_2__b.sql":      "grant b to ${approle}",
			"res/db/migration/V1__a.sql":              "a",
			"res/db/migration/U1__a.sql":              "undo",
			"res/db/migration/R__a_view.sql":          "r1",
			"res/db/migration/R__b_view.sql":          "r2",
			"res/db/migration/afterMigrate.sql":       "after",
			"res/db/migration/afterMigrateError.sql":  "never",
			"res/db/migration/V3_one_underscore.sql":  "never",
			"res/db/migration/h2/V1__a.sql":           "never",
			"target/classes/db/migration/V1__old.sql": "never",
		},
		tool: Flyway,
		want: []string{
			"res/db/migration/V1__a.sql:1 [T] a", "res/db/migration/later/V1_2__b.sql:1 [T] grant b to web", "res/db/migration/V1.10__c.sql:1 [] c",
			"res/db/migration/R__a_view.sql:1 [TH] r1", "res/db/migration/R__b_view.sql:1 [TH] r2", "res/db/migration/afterMigrate.sql:1 [TH] after",
		},
		notes: []string{"V3_one_underscore.sql was skipped"},
	},
	{
		name: "Flyway's baseline, schemas and locations",
		files: files{
			"flyway.conf":   "flyway.schemas=crm\nflyway.locations=filesystem:sql,filesystem:more",
			"sql/V1__a.sql": "never", "sql/V2__b.sql": "never", "sql/B2__all.sql": "base", "more/V3__c.sql": "c ${flyway:defaultSchema}",
		},
		tool: Flyway,
		want: []string{
			`sql/B2__all.sql:1 [T] create schema if not exists "crm"`,
			`sql/B2__all.sql:1 [T] select set_config('search_path', '"crm", "$user", public', false)`, "sql/B2__all.sql:1 [T] base",
			`more/V3__c.sql:1 [T] select set_config('search_path', '"crm", "$user", public', false)`, "more/V3__c.sql:1 [T] c crm",
		},
	},
	{
		name: "dbmate",
		files: files{
			"db/migrations/1_a.sql": "-- migrate:up\na\n-- migrate:down\ndrop;\n-- migrate:up transaction:false\nb\n-- migrate:down\ndrop",
			"db/migrations/2_c.sql": "-- migrate:up\nrevoke all on schema_migrations from web\n-- migrate:down",
			"db/schema.sql":         table,
		},
		tool: Dbmate,
		want: []string{
			"db/migrations/1_a.sql:2 [T] a", "db/migrations/1_a.sql:6 [] b",
			"db/migrations/2_c.sql:1 [T] create table if not exists schema_migrations (version varchar primary key)",
			"db/migrations/2_c.sql:2 [T] revoke all on schema_migrations from web",
		},
	},
	{
		name: "goose",
		files: files{
			"sql/10_b.sql": "-- +goose up\n-- +goose ENVSUB ON\nb ${ROLE:-web} $$;\n-- +goose ENVSUB OFF\nc $$x$$;\n-- +goose Down\n-- +goose NO TRANSACTION\ndrop;",
			"sql/9_a.sql":  "-- +goose Up\n-- +goose StatementBegin\na\n-- +goose StatementEnd\na2;\n-- +goose Down\ndrop;",
			"sql/11_c.go":  "package sql",
		},
		tool:  Goose,
		want:  []string{"sql/9_a.sql:3 [T] a", "sql/9_a.sql:5 [T] a2", "sql/10_b.sql:3 [] b web $", "sql/10_b.sql:5 [] c $$x$$"},
		notes: []string{"11_c.go was skipped: it is a program"},
	},
	{
		name: "sqitch",
		files: files{
			"sqitch.conf": "[core]\n\tengine = pg\n\ttop_dir = db # here\n[deploy \"variables\"]\n\trole = web",
			"db/sqitch.plan": "%project=x\n\n# note\nz 2020-01-01T00:00:00Z A <a@example.com> # first\nfns/a [z] 2020-01-01T00:00:00Z A <a@example.com>\n" +
				"@v1 2020-01-01T00:00:00Z A <a@example.com>\n@v2 2020-01-01T00:00:00Z A <a@example.com>\n+z [z@v2] 2020-01-01T00:00:00Z A <a@example.com>",
			"db/deploy/z@v1.sql":  "create temp table old ()",
			"db/deploy/z.sql":     `new :role :'role' :"role" ':role' x::role :other`,
			"db/deploy/fns/a.sql": "\\ir ../../lib.sql\na",
			"db/lib.sql":          "lib",
			"db/revert/z.sql":     "drop",
		},
		tool: Sqitch,
		want: []string{
			"db/deploy/z@v1.sql:1 [] discard temp", "db/deploy/z@v1.sql:1 [] create temp table old ()",
			"db/lib.sql:1 [] lib", "db/deploy/fns/a.sql:2 [] a",
			`db/deploy/z.sql:1 [] new web 'web' "web" ':role' x::role :other`,
		},
	},
	{
		name: "roles that a container makes",
		files: files{
			"compose.yml":    "services:\n  db:\n    volumes:\n      - ./init:/docker-entrypoint-initdb.d:ro\n#     - ./old.sql:/docker-entrypoint-initdb.d/1.sql",
			"init/roles.sql": "create role web bypassrls", "init/more.sh": "", "old.sql": "never", "api/db/V1__a.sql": "a",
		},
		tool: Flyway, want: []string{"init/roles.sql:1 [SH] create role web bypassrls", "api/db/V1__a.sql:1 [T] a"},
		notes: []string{"init/more.sh sets up", "init/roles.sql was applied first"},
	},
	{
		name: "a container's own copy of the schema",
		files: files{
			"compose.yml": "- ./all.sql:/docker-entrypoint-initdb.d/1.sql", "all.sql": "create role web; create table other ()", "db/V1__a.sql": "a",
		},
		tool: Flyway, want: []string{"db/V1__a.sql:1 [T] a"}, notes: []string{"not among the migrations: app/all.sql"},
	},
	{
		name:  "Rails",
		files: files{"db/structure.sql": "a", "db/migrate/1_a.rb": "", "lib/report.sql": table},
		tool:  Rails, want: []string{"db/structure.sql:1 [] a"}, notes: []string{"not among the migrations: app/lib/report.sql"},
	},
	{
		name:  "golang-migrate",
		files: files{"m/10_b.up.sql": "b", "m/10_b.down.sql": "drop", "m/9_a.up.sql": "a", "m/9_a.down.sql": "drop"},
		tool:  Folder, want: []string{"m/9_a.up.sql:1 [T] a", "m/10_b.up.sql:1 [T] b"},
	},
	{
		name:  "a folder for each migration",
		files: files{"m/2020-01-02_b/up.sql": "b", "m/2020-01-02_b/down.sql": "drop", "m/2020-01-01_a/up.sql": "a"},
		tool:  Folder, want: []string{"m/2020-01-01_a/up.sql:1 [T] a", "m/2020-01-02_b/up.sql:1 [T] b"},
	},
	{
		name: "numbered files",
		files: files{
			"migrations/2-a.sql": "-- Up Migration\na;\n-- Down Migration\ndrop", "migrations/2-a_down.sql": "drop",
			"migrations/10_thumbs_down.SQL": "b", "migrations/0rls.sql": "z", "migrations/grants.sql": "c", "migrations/old/1_x.txt": "",
		},
		tool: Folder,
		want: []string{
			"migrations/0rls.sql:1 [] z", "migrations/2-a.sql:2 [] a", "migrations/10_thumbs_down.SQL:1 [] b", "migrations/grants.sql:1 [] c",
		},
		notes: []string{"grants.sql has no number"},
	},
	{
		name:  "files in no order",
		files: files{"go.mod": "", "db/tables/t.sql": table, "db/policies/t.sql": "p", "db/tests/t.sql": "never"},
		tool:  Folder, want: []string{"db/policies/t.sql:1 [D] p", "db/tables/t.sql:1 [D] " + table},
		notes: []string{"have no numbers"},
	},
	{
		name:  "one script that includes the rest",
		files: files{"a.sql": "a", "b.sql": table, "init.sql": "\\i b.sql\n\\i a.sql\n"},
		tool:  Folder, want: []string{"b.sql:1 [] " + table, "a.sql:1 [] a"},
	},
	{
		name:  "the only schema in a repository",
		files: files{"go.mod": "", "db/schema.sql": table, "queries/q.sql": "select", "migrations/1_rls.js": ""},
		tool:  Dump, want: []string{"db/schema.sql:1 [] " + table},
		notes: []string{"programs were not run: app/migrations"},
	},
	{
		name:  "a file that is named",
		files: files{"db/prod.txt": "a", "migrations/1_a.sql": "never"}, dir: "db/prod.txt",
		tool: Dump, want: []string{"prod.txt:1 [] a"},
	},
	{
		name:    "a tool that is named",
		files:   files{"a/migrations/1_a.sql": "never", "b/V1__a.sql": "a", "roles.sql": "create role a"},
		options: Options{Tool: Flyway, Besides: []string{"roles.sql"}},
		tool:    Flyway, want: []string{"b/V1__a.sql:1 [T] a"},
	},
}

func TestLayouts(t *testing.T) {
	crlf := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
	saves := map[string]func(string) string{
		"UTF-8":        asIs,
		"BOM and CRLF": func(text string) string { return "\ufeff" + crlf(text) },
		"UTF-16": func(text string) string {
			wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf(text))
			return wide
		},
	}
	for _, c := range layouts {
		for how, save := range saves {
			t.Run(c.name+"/"+how, func(t *testing.T) {
				dir := filepath.Join("app", c.dir)
				s, err := Find(c.files.fs(save), dir, dir, c.options)
				if err != nil {
					t.Fatal(err)
				}
				if s.Tool != c.tool {
					t.Errorf("the tool is %s, want %s", s.Tool, c.tool)
				}
				if diff := cmp.Diff(c.want, statements(s)); diff != "" {
					t.Error(diff)
				}
				if len(s.Notes) != len(c.notes) {
					t.Fatalf("notes: %q, want %q", s.Notes, c.notes)
				}
				for i, want := range c.notes {
					if !strings.Contains(s.Notes[i], want) {
						t.Errorf("the note %q lacks %q", s.Notes[i], want)
					}
				}
			})
		}
	}
}

func TestMistakes(t *testing.T) {
	for want, project := range map[string]files{
		"give one of these as the project:\n  app/a/migrations (folder)\n  app/b/db (goose)": {
			"a/migrations/1_a.sql": "a", "b/db/1_a.sql": "-- +goose Up",
		},
		"app/a/schema.sql (dump)\n  app/b/schema.sql (dump)": {"go.mod": "", "a/schema.sql": table, "b/schema.sql": table},
		"app: found no migrations":                           {"db/schema.rb": "", "q.sql": "select"},
		"app/m has migrations for mysql":                     {"m/migration_lock.toml": `provider = "mysql"`},
		"app/m/2_b/migration.sql: file does not exist":       {"m/1_a/migration.sql": "a", "m/2_b/README.md": ""},
		`_journal.json lists "gone": app/gone.sql`:           {"meta/_journal.json": `{"entries": [{"tag": "gone"}]}`},
		"app/meta/_journal.json:2: invalid character":        {"meta/_journal.json": "{\n<<<<<<< HEAD"},
		"app/V1__b.sql: version 1 is also that of":           {"V1.0__a.sql": "", "V1__b.sql": ""},
		"app/1_b.sql: version 1 is also that of":             {"01_a.sql": "-- +goose Up", "1_b.sql": "-- +goose Up"},
		"app/2_b.sql:1: goose needs":                         {"1_a.sql": "-- +goose Up", "2_b.sql": "b"},
		`app/1_a.sql:3: goose has no annotation "Donw"`:      {"1_a.sql": "-- +goose Up\na;\n-- +goose Donw\ndrop;"},
		"app/2_b.sql:1: dbmate needs":                        {"1_a.sql": "-- migrate:up", "2_b.sql": "b"},
		"app/sqitch.plan:2: app/deploy/a.sql":                {"sqitch.plan": "%project=x\na"},
		"app/1_a.sql:2: app/1_a.sql includes itself":         {"1_a.sql": table + ";\n\\ir 1_a.sql"},
		"app/1_a.sql:2: only a .sql file":                    {"1_a.sql": table + ";\n\\i .env", ".env": "KEY=1"},
		"app/migrations/1_a.sql:2: byte 0xe9":                {"migrations/1_a.sql": "\ncaf\xe9"},
		"app/.gmrc:2:":                                       {".gmrc": "{\n placeholders: 1}", "migrations/current.sql": ""},
		"has both current.sql and the folder current":        {"migrations/current.sql": "", "migrations/current/1.sql": ""},
	} {
		if _, err := Find(project.fs(asIs), "app", "app", Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := Open(t.TempDir(), Options{}); !errors.Is(err, ErrNone) {
		t.Errorf("an empty folder gives %v", err)
	}
}

func TestHashFollowsContentNotPlace(t *testing.T) {
	hash := func(project files) string {
		dir := t.TempDir()
		if err := os.CopyFS(dir, project.fs(asIs)); err != nil {
			t.Fatal(err)
		}
		s, err := Open(dir, Options{})
		if err != nil {
			t.Fatal(err)
		}
		return s.Hash()
	}
	project := files{"V1__a.sql": "a"}
	changed := maps.Clone(project)
	changed["V1__a.sql.conf"] = "executeInTransaction=false"
	if first := hash(project); first != hash(project) || first == hash(changed) {
		t.Error("the hash must be the same in two places, and differ if a file is applied in another way")
	}
}

// FuzzFind puts any text in each file of each layout.
func FuzzFind(f *testing.F) {
	for i, c := range layouts {
		for name, text := range c.files {
			f.Add(uint(i), name, text[:len(text)/2])
		}
	}
	f.Fuzz(func(t *testing.T, layout uint, name, text string) {
		project := maps.Clone(layouts[layout%uint(len(layouts))].files)
		if _, ok := project[name]; ok {
			project[name] = text
		}
		if s, err := Find(project.fs(asIs), "app", "app", Options{}); err == nil && len(s.Files) == 0 {
			t.Error("no files and no error")
		}
	})
}

func TestPoliciesOutsideTheMigrations(t *testing.T) {
	const migration = "create table t (); create policy own on t;"
	for name, c := range map[string]struct {
		text      string
		unapplied bool
	}{
		"rls.sql":                {"drop policy own on t; create policy own on t", true},
		"drizzle/0001_rls.sql":   {"alter table t disable row level security", true},
		"drizzle/policies/t.sql": {"create policy other on t", true},
		"db/newer.sql":           {migration + "create policy other on t", true},
		"db/schema.sql":          {migration, false},
		"db/rollback/1.sql":      {"create policy other on t", false},
		"tests/a.sql":            {"create policy other on t", false},
		"known/a.sql":            {"create policy other on t", false},
		"scripts/a_reminder.sql": {"-- create policy other on t", false},
	} {
		project := files{"drizzle/meta/_journal.json": `{"entries": [{"tag": "0000_a"}]}`, "drizzle/0000_a.sql": migration, name: c.text}
		s, err := Find(project.fs(asIs), "app", "app", Options{Besides: []string{"./known/**"}})
		if err != nil || (s.Unapplied != nil) != c.unapplied || c.unapplied && !strings.Contains(s.Unapplied.Error(), name) {
			t.Errorf("%s gives %+v, %v", name, s, err)
		}
	}
}
