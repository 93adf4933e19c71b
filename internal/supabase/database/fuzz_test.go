package database

import (
	"strings"
	"testing"

	"pgtrial/internal/world"
)

func FuzzAdapt(f *testing.F) {
	for _, seed := range []string{
		"create extension if not exists \"pgcrypto\"\nwith schema extensions cascade",
		"do $$ begin execute 'create extension vector version ''1'''; end $$",
		"create event trigger t on ddl_command_end\nwhen tag in ('A') execute function public.f()",
		"alter event trigger \"a\"\"b\" owner to me",
		"alter extension citext set schema x", "create index on t using hnsw (v vector_l2_ops)",
		"grant all on function vector_in(cstring) to anon",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		written, adapted, err := Statements(world.Server{Major: 15}, "f.sql", sql)
		if err != nil && !strings.HasPrefix(err.Error(), "f.sql:") || len(written) != len(adapted) {
			t.Fatalf("%d statements of %d: %v", len(adapted), len(written), err)
		}
		for i, s := range adapted {
			// Only the kinds that need it are touched, so a row's text never is.
			kind, _, _ := strings.Cut(strings.ToLower(written[i].SQL), " ")
			if s.Line != written[i].Line || s.SQL == "" || s != written[i] && (kind == "insert" || kind == "update" || kind == "select") {
				t.Fatalf("%+v became %+v", written[i], s)
			}
		}
	})
}
