package project

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

// The package sqlgate has another target for Split, which compares it with PostgreSQL's parser.
func FuzzSplitLosesNothing(f *testing.F) {
	for _, seed := range []string{"a;\n-- b;\n(c;d);e", "'a;", "/* a", "$a$;$a", `e'\`, "create function begin atomic case end; end; a"} {
		f.Add(seed)
	}
	words := func(sql string) []string {
		var all []string
		for token := range Tokens(sql) {
			if token != ";" {
				all = append(all, strings.TrimRight(token, space)) // a quote that is never closed ends with the statement
			}
		}
		return all
	}
	f.Fuzz(func(t *testing.T, text string) {
		var got []string
		lines := strings.SplitAfter(text, "\n")
		for _, s := range Split(text) {
			if at := strings.Index(strings.Join(lines[s.Line-1:], ""), s.SQL); s.SQL == "" || at < 0 || at >= len(lines[s.Line-1]) {
				t.Fatalf("%q is not on line %d", s.SQL, s.Line)
			}
			got = append(got, words(s.SQL)...)
		}
		if want := words(text); !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func FuzzConfig(f *testing.F) {
	f.Add("[api]\nschemas = ['public']\nmax_rows = 5\n[db]\nmajor_version = 15\n[db.seed]\nsql_paths = ['./s*.sql', '../**/x']\n[db.vault]\nk = 'env(K)'")
	f.Add("[storage.buckets.a]\npublic = true\nfile_size_limit = '5MiB'\n[auth]\njwt_expiry = 60\n[auth.hook.custom_access_token]\nenabled = true\nuri = 'pg-functions://postgres/public/h'")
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
