package project

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// folder writes files under a name that is special in a pattern.
func folder(t *testing.T, files map[string]string) string {
	t.Helper()
	root := filepath.Join(t.TempDir(), "app [id]")
	for name, text := range files {
		path := filepath.Join(root, "supabase", name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestFilesComeInTheCLIsOrder(t *testing.T) {
	for _, tc := range []struct {
		name      string
		files     []string
		config    string
		want      []string
		wantNotes []string
	}{
		{
			name: "by name, not by number",
			files: []string{
				"seed.sql", "roles.sql", "migrations/2_b.sql", "migrations/10_a.sql", "migrations/old/1_x.sql",
				"migrations/notes.sql", "migrations/.gitkeep", "schemas/a.sql",
			},
			want:      []string{"roles.sql", "migrations/10_a.sql", "migrations/2_b.sql", "seed.sql"},
			wantNotes: []string{"migrations/notes.sql was skipped", "migrations/old was skipped"},
		},
		{
			name:      "an old init file",
			files:     []string{"migrations/20211208000000_init.sql", "migrations/20220101000000_init.sql"},
			want:      []string{"migrations/20220101000000_init.sql"},
			wantNotes: []string{"20211208000000_init.sql was skipped"},
		},
		{
			name:   "seed patterns",
			files:  []string{"seed.sql", "seeds/b.sql", "seeds/a.sql", "../data/c.sql"},
			config: "[db.seed]\nsql_paths = ['./seeds/b.sql', 'seeds/*.sql', '../data/*.sql']",
			want:   []string{"seeds/b.sql", "seeds/a.sql", "../data/c.sql"},
		},
		{
			name:      "turned off",
			files:     []string{"seed.sql", "migrations/1_a.sql"},
			config:    "[db.seed]\nenabled = false\n[db.migrations]\nenabled = false",
			wantNotes: []string{"turns migrations off"},
		},
		{
			name:      "declarative schemas alone",
			files:     []string{"schemas/b.sql", "schemas/a/z.sql"},
			want:      []string{"schemas/a/z.sql", "schemas/b.sql"},
			wantNotes: []string{"declarative schemas were loaded"},
		},
		{
			name:   "a folder of seeds, and the default seed that is absent",
			files:  []string{"seeds/b.sql", "seeds/a/z.sql", "seeds/a.sql", "seeds/README.md"},
			config: "[db.seed]\nsql_paths = ['./seed.sql', 'seeds/b.sql', './seeds/']",
			want:   []string{"seeds/b.sql", "seeds/a.sql", "seeds/a/z.sql"},
		},
		{
			name:      "a folder in schema_paths, and the schema folder",
			files:     []string{"database/t/b.sql", "database/a.sql", "schemas/c.sql"},
			config:    "[db.migrations]\nschema_paths = ['./database']",
			want:      []string{"database/a.sql", "database/t/b.sql", "schemas/c.sql"},
			wantNotes: []string{"declarative schemas were loaded"},
		},
		{
			name:      "the older diff engine reads only schema_paths",
			files:     []string{"schemas/a.sql", "schemas/b.sql"},
			config:    "[db.migrations]\nschema_paths = ['schemas/b.sql']\n[experimental.pgdelta]\nenabled = false",
			want:      []string{"schemas/b.sql"},
			wantNotes: []string{"declarative schemas were loaded"},
		},
		{
			name:      "another schema folder, with a manifest",
			files:     []string{"db/a.sql", "db/t/c.sql", "db/b.sql", "db/.pgdelta-export.json", "schemas/old.sql"},
			config:    "[experimental.pgdelta]\ndeclarative_schema_path = './db'",
			want:      []string{"db/t/c.sql", "db/b.sql", "db/a.sql"},
			wantNotes: []string{"declarative schemas were loaded"},
		},
		{
			name:      "SQL that nothing names",
			files:     []string{"seeds.sql", "migration/1_a.sql"},
			wantNotes: []string{"migration was skipped", "seeds.sql was skipped"},
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			files := map[string]string{"config.toml": tc.config}
			for _, name := range tc.files {
				if files[name] = "select 1;"; filepath.Ext(name) == ".json" {
					files[name] = `{"formatVersion": 1, "loadOrder": ["t/c.sql", "gone.sql", "b.sql"]}`
				}
			}
			p, err := Open(folder(t, files))
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, f := range p.Files() {
				got = append(got, f.Path)
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if !slices.EqualFunc(p.Notes, tc.wantNotes, strings.Contains) {
				t.Errorf("notes = %q, want %q", p.Notes, tc.wantNotes)
			}
		})
	}
}

func TestConfig(t *testing.T) {
	t.Setenv("SOME_KEY", "must not be read")
	p, err := Open(folder(t, map[string]string{"config.toml": `
[api]
auto_expose_new_tables = false
extra_search_path = ["public", "kit"]
schemas = ["api"]
max_rows = 50
[auth]
jwt_expiry = 60
[auth.email]
enable_confirmations = true
[db]
major_version = 15
[db.vault]
plain = "value"
hidden = "env(SOME_KEY)"
[auth.hook.custom_access_token]
enabled = true
uri = "pg-functions://postgres/private/hook"
[storage.buckets.images]
public = true
file_size_limit = "2MiB"
allowed_mime_types = ["image/png"]
[studio]
anything = "else"`}))
	if err != nil {
		t.Fatal(err)
	}
	want := Config{
		MajorVersion: 15, ClosedGrants: true, DBPort: 54322,
		API: API{Port: 54321, Schemas: []string{"api"}, SearchPath: []string{"public", "kit"}, MaxRows: 50},
		Auth: Auth{
			SiteURL: "http://127.0.0.1:3000", TokenLifetime: time.Minute, Signup: true, EmailSignup: true,
			ConfirmEmail: true, MinPasswordLength: 6,
			RotateRefreshTokens: true, RefreshReuseInterval: 10 * time.Second, TokenHook: []string{"private", "hook"},
		},
		Secrets: []Secret{{"hidden", "placeholder"}, {"plain", "value"}},
		Buckets: []Bucket{{Name: "images", Public: true, SizeLimit: new(int64(2 << 20)), MIMETypes: []string{"image/png"}}},
	}
	if diff := cmp.Diff(want, p.Config, cmpopts.IgnoreUnexported(Config{})); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestMistakes(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"config.toml:2:": {"config.toml": "[db]\nmajor_version = = 3"},
		`config.toml: api.auto_expose_new_tables cannot be "maybe"`: {"config.toml": "[api]\nauto_expose_new_tables = 'maybe'"},
		"1_b.sql: version 1 is also that of 1_a.sql":                {"migrations/1_a.sql": "", "migrations/1_b.sql": ""},
		"seed.sql:2: byte 0xe9 is not UTF-8":                        {"seed.sql": "select\n'caf\xe9'"},
		"no Supabase project: found no config.json":                 {"README": "", "../config.json": "{}"},
		"has both config.json and config.jsonc":                     {"config.json": "{}", "config.jsonc": "{}"},
		"config.jsonc:4: invalid character":                         {"config.jsonc": "{ /* a\n b */\n \"api\": {}\n \"db\": {} }"},
		"config.json:1: unexpected end":                             {"config.json": ""},
		"config.json:2: api.schemas cannot be a JSON string":        {"config.json": "{\"api\":\n {\"schemas\": \"public\"}}"},
		`config.json: db.port cannot be "many"`:                     {"config.json": `{"db": {"port": "many"}}`},
		`db.seed.sql_paths has "seeds/*.sql", which matches no`:     {"config.toml": "db.seed.sql_paths = ['seeds/*.sql']"},
		`db.seed.sql_paths has "seeds", which matches no`:           {"config.toml": "db.seed.sql_paths = ['seeds']", "seeds/a.csv": ""},
		`schema_paths has "b.sql", which matches no`:                {"config.toml": "db.migrations.schema_paths = ['a.sql', 'b.sql']", "a.sql": ""},
		`declarative_schema_path has "db", which matches no`:        {"config.toml": "experimental.pgdelta.declarative_schema_path = 'db'"},
		".pgdelta-export.json:1:":                                   {"schemas/a.sql": "", "schemas/.pgdelta-export.json": "{"},
		"config.yaml: the Supabase CLI reads its settings only":     {"config.yaml": "", "seed.sql": ""},
		"migrations/2_b.SQL: the Supabase CLI skips":                {"migrations/1_a.sql": "", "migrations/2_b.SQL": ""},
		"schemas/t/b.Sql: the Supabase CLI skips":                   {"schemas/a.sql": "", "schemas/t/b.Sql": ""},
		"s/b.SQL: the Supabase CLI skips": {"config.toml": "db.seed.sql_paths = ['s/*.sql']",
			"s/a.sql": "", "s/b.SQL": ""},
		"as UTF-8\n  note: migrations/1-a.sql was skipped": {"migrations/1-a.sql": "", "seed.sql": "\xe9"},
	} {
		if _, err := Open(folder(t, files)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %q", err, want)
		}
	}
}

func TestHashFollowsContentAlone(t *testing.T) {
	hash := func(seed string) string {
		p, err := Open(folder(t, map[string]string{"seed.sql": seed}))
		if err != nil {
			t.Fatal(err)
		}
		return p.Hash()
	}
	if hash("select\n1;") != hash("\ufeffselect\r\n1;") {
		t.Error("a BOM, CRLF or another folder changed the hash")
	}
	if hash("select 1;") == hash("select 2;") {
		t.Error("other SQL has the same hash")
	}
}
