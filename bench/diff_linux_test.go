package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"pgtrial/internal/run/runtest"
)

// BenchmarkDiff times the whole process for one changed policy, with BASE in the cache.
func BenchmarkDiff(b *testing.B) {
	env := runtest.Env(b, nil)
	for _, tables := range orShort([]int{30, 100, 300}, []int{5}) {
		b.Run(fmt.Sprint(tables, " tables"), func(b *testing.B) {
			dir := b.TempDir()
			for name, sql := range map[string]string{
				"base/supabase/migrations/1_all.sql": tenants(tables),
				"head/supabase/migrations/1_all.sql": tenants(tables),
				"head/supabase/migrations/2_own.sql": "alter policy own on t0 using (my_role(org_id) = 'admin');",
			} {
				path := filepath.Join(dir, name)
				if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
					b.Fatal(err)
				}
				if err := os.WriteFile(path, []byte(sql), 0o644); err != nil {
					b.Fatal(err)
				}
			}
			fill := process{dir: dir, env: env, args: []string{"agent", "--project", "base", "--user", "none", "select 1"}}
			fill.run(b, nil)
			for b.Loop() {
				p := process{dir: dir, env: env, args: []string{"diff", "base", "head"}, want: "A member can no longer read t0 of their org."}
				b.ReportMetric(p.run(b, nil).Seconds(), "s-cpu")
			}
		})
	}
}
