package catalog

import (
	"strings"
	"testing"

	"pgtrial/internal/supabase/worldtest"
	"pgtrial/internal/world"
)

// start returns a world of one migration, and a way to change it as the role postgres.
func start(t testing.TB, migration string) (*world.World, func(sql string)) {
	t.Helper()
	options := worldtest.Options(t, worldtest.Migration(t, migration))
	options.Writable = true
	w := worldtest.StartWith(t, options)
	pool, err := w.Pool(t.Context(), "postgres")
	if err != nil {
		t.Fatal(err)
	}
	return w, func(sql string) {
		t.Helper()
		pool := pool
		if _, rest, ok := strings.Cut(sql, "-- as "); ok { // for what only one of the platform's roles may do
			var err error
			if pool, err = w.Pool(t.Context(), strings.Fields(rest)[0]); err != nil {
				t.Fatal(err)
			}
		}
		if _, err := pool.Exec(t.Context(), sql); err != nil {
			t.Fatalf("%s: %v", sql, err)
		}
	}
}
