package project

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

func TestEachConfigFormatGivesTheSameProject(t *testing.T) {
	const toml = `
api = {schemas = ["public", "api"], max_rows = 1000000, auto_expose_new_tables = false}
db = {major_version = 15, vault = {a = "http://b /* c */", d = "env(E)"}, seed = {sql_paths = ["rows.sql"]}}
auth.hook.custom_access_token = {enabled = true, uri = "pg-functions://postgres/private/hook"}
storage.buckets.images = {public = true, file_size_limit = "2MiB", allowed_mime_types = ["image/*"]}`
	const json = `// Settings
{
  "$schema": "https://example.test/schema.json",
  "api": {"schemas": ["public", /* "old", */ "api",], "max_rows": 1000000, "auto_expose_new_tables": false},
  "db": {"major_version": 15, "vault": {"a": "http://b /* c */", "d": "env(E)"}, "seed": {"sql_paths": ["rows.sql"]}},
  "auth": {"hook": {"custom_access_token": {"enabled": true, "uri": "pg-functions://postgres/private/hook"}}},
  "storage": {"buckets": {"images": {"public": true, "file_size_limit": "2MiB", "allowed_mime_types": ["image/*"]}}}, // the last
}`
	open := func(files map[string]string) *Project {
		files["rows.sql"] = "select 1"
		p, err := Open(folder(t, files))
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
	want := open(map[string]string{"config.toml": toml})
	if want.Config.API.MaxRows != 1000000 || len(want.Seeds) != 1 {
		t.Fatalf("from TOML: %+v", want)
	}
	for name, files := range map[string]map[string]string{
		"jsonc":          {"config.jsonc": json},
		"json":           {"config.json": json},
		"a BOM and CRLF": {"config.jsonc": "\ufeff" + strings.ReplaceAll(json, "\n", "\r\n")},
		"beside TOML":    {"config.jsonc": json, "config.toml": "api.max_rows = 1"},
	} {
		got := open(files)
		if got.Hash() != want.Hash() {
			t.Errorf("%s: got %+v\nwant %+v", name, got, want)
		}
		if skipped := strings.Contains(got.Notes[0], "config.toml was skipped"); skipped != (name == "beside TOML") {
			t.Errorf("%s: notes = %q", name, got.Notes)
		}
	}
}

// The files are in memory, since the disk of a Mac would find them under either name.
func TestAnotherLetterCaseIsRefusedByName(t *testing.T) {
	for _, name := range []string{"Seed.sql", "roles.SQL", "Config.toml", "config.JSONC", "Migrations/1_a.sql", "Schemas/a.sql"} {
		_, err := Read(fstest.MapFS{"supabase/" + name: {}}, "supabase", "app/supabase")
		top, _, _ := strings.Cut(name, "/")
		if want := "app/supabase/" + top + ": the Supabase CLI looks for " + strings.ToLower(top); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %q", err, want)
		}
	}
}

func TestLinks(t *testing.T) {
	for _, tc := range []struct{ link, target, wantFile, wantErr string }{
		{link: "migrations", target: "../sql", wantFile: "migrations/1_a.sql"},
		{link: "migrations/2_b.sql", target: "../../sql/1_a.sql", wantFile: "migrations/2_b.sql"},
		{link: "schemas", target: "../sql", wantFile: "schemas/1_a.sql"},
		{link: "seed.sql", target: "../sql/1_a.sql", wantFile: "seed.sql"},
		{link: "migrations", target: "gone", wantErr: "migrations is a link that leads nowhere"},
		{link: "seed.sql", target: "gone", wantErr: "seed.sql is a link that leads nowhere"},
		{link: "config.jsonc", target: "gone", wantErr: "config.jsonc is a link that leads nowhere"},
		{link: "migrations/2_b.sql", target: "gone", wantErr: "2_b.sql: no such file"},
		{link: "schemas/b.sql", target: "../../sql/1_a.sql", wantErr: "schemas/b.sql is a link"},
		{link: "schemas/more", target: "../../sql", wantErr: "schemas/more is a link"},
	} {
		root := folder(t, map[string]string{"config.toml": "", "../sql/1_a.sql": "select 1"})
		link := filepath.Join(root, "supabase", tc.link)
		if err := os.MkdirAll(filepath.Dir(link), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.Symlink(tc.target, link); err != nil {
			t.Fatal(err)
		}
		p, err := Open(root)
		if tc.wantErr != "" && (err == nil || !strings.Contains(err.Error(), tc.wantErr)) {
			t.Errorf("%+v: error = %v", tc, err)
		}
		if tc.wantErr == "" && (err != nil || len(p.Files()) != 1 || p.Files()[0].Path != tc.wantFile || p.Files()[0].Text != "select 1") {
			t.Errorf("%+v: got %+v, %v", tc, p, err)
		}
	}
}
