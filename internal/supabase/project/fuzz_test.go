package project

import (
	"strings"
	"testing"
	"testing/fstest"
)

func FuzzConfig(f *testing.F) {
	f.Add("[api]\nschemas = ['public']\nmax_rows = 5\n[db]\nmajor_version = 15\n[db.seed]\nsql_paths = ['./s*.sql', '../**/x']\n" +
		"[db.vault]\nk = 'env(K)'")
	f.Add("[storage.buckets.a]\npublic = true\nfile_size_limit = '5MiB'\n[auth]\njwt_expiry = 60\n" +
		"[auth.hook.custom_access_token]\nenabled = true\nuri = 'pg-functions://postgres/public/h'")
	f.Add("[db.migrations]\nschema_paths = ['[']")
	f.Add(`{"api": {"schemas": ["a",], /* b */ "max_rows": 5}, "db": {"seed": {"sql_paths": ["."]}}} // c`)
	f.Fuzz(func(t *testing.T, config string) {
		name := "app/supabase/config.toml"
		if strings.HasPrefix(config, "{") {
			name = "app/supabase/config.jsonc"
		}
		fsys := fstest.MapFS{name: {Data: []byte(config)}, "app/supabase/seed.sql": {Data: []byte("select 1")}}
		p, err := Read(fsys, "app/supabase", "supabase")
		if err != nil {
			if !strings.HasPrefix(err.Error(), "supabase") {
				t.Fatalf("the error names no file: %v", err)
			}
			return
		}
		if again, err := Read(fsys, "app/supabase", "supabase"); err != nil || again.Hash() != p.Hash() {
			t.Fatalf("read again, it has another hash: %v", err)
		}
	})
}
