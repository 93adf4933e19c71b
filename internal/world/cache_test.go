package world_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgtrial/internal/supabase/worldtest"
	"pgtrial/internal/world"
)

// cacheRig starts worlds from a cache of its own.
type cacheRig struct {
	*testing.T
	dir string
}

// start returns the first word of each slow step that it took. Projects differ by their name.
func (c cacheRig) start(name string, change func(*world.Options)) (w *world.World, steps string) {
	o := worldtest.Options(c, worldtest.Migration(c, "create table made as select clock_timestamp(), 'needle-"+name+"' as name"))
	o.Cache, o.Progress = c.dir, func(what string) { steps = strings.TrimSpace(steps + " " + strings.Fields(what)[0]) }
	if change != nil {
		change(&o)
	}
	w = worldtest.StartWith(c, o)
	return w, steps
}

// use starts a world, expects those steps, and closes it. It returns when that was loaded.
func (c cacheRig) use(name, want string, change func(*world.Options)) string {
	c.Helper()
	w, steps := c.start(name, change)
	defer w.Close()
	rows := worldtest.Rows(c, w, "", "table made")
	if steps != want || !strings.Contains(rows, `"needle-`+name+`"`) {
		c.Errorf("%s: the steps were %q, want %q; its rows are %s", name, steps, want, rows)
	}
	return rows
}

// table returns the file that holds a project's row.
func (c cacheRig) table(name string) (path string, content []byte) {
	files, _ := filepath.Glob(filepath.Join(c.dir, "worlds", "*", "data", "base", "*", "*"))
	for _, file := range files {
		// The record of the migration has the name too.
		if content, _ := os.ReadFile(file); bytes.Contains(content, []byte("needle-"+name)) &&
			!bytes.Contains(content, []byte("create table")) {
			return file, content
		}
	}
	c.Fatalf("no file holds the row of %s", name)
	return "", nil
}

func TestTheCache(t *testing.T) {
	t.Parallel()
	c := cacheRig{t, t.TempDir()}
	var wg sync.WaitGroup
	var steps, loaded [2]string
	for i := range 2 {
		wg.Go(func() {
			var w *world.World
			w, steps[i] = c.start("a", nil)
			loaded[i] = worldtest.Rows(t, w, "", "table made")
			_ = w.Close()
		})
	}
	wg.Wait()
	if same := c.use("a", "", nil); steps[0]+steps[1] != "Preparing Loading" || same != loaded[0] || same != loaded[1] {
		t.Errorf("two at once took the steps %q, and were loaded at %s; then at %s", steps, loaded, same)
	}

	first, _ := c.start("a", nil)
	if c.use("a", "Loading", func(o *world.Options) { o.Fresh = true }) == loaded[0] {
		t.Error("--fresh gave the cached world")
	}
	twin, _ := first.Options()
	if _, err := world.Start(t.Context(), twin); err == nil || first.Check(t.Context()) == nil {
		t.Errorf("a twin of a world from an earlier load: error = %v", err)
	}
	_ = first.Close()

	entry := func(table string) string { return filepath.Join(table, "..", "..", "..", "..") }
	for name, damage := range map[string]func(table string, content []byte) error{
		"a changed letter": func(table string, content []byte) error {
			return os.WriteFile(table, bytes.ReplaceAll(content, []byte("needle"), []byte("noodle")), 0o600)
		},
		"a cut file":  func(table string, _ []byte) error { return os.Truncate(table, 0) },
		"a lost file": func(table string, _ []byte) error { return os.Remove(table) },
		"a changed note": func(table string, _ []byte) error {
			manifest := filepath.Join(entry(table), "manifest.json")
			text, err := os.ReadFile(manifest)
			return errors.Join(err, os.WriteFile(manifest, bytes.Replace(text, []byte("null"), []byte(`["false"]`), 1), 0o600))
		},
	} {
		if err := damage(c.table("a")); err != nil {
			t.Fatal(err)
		}
		t.Log(name)
		c.use("a", "Replacing Loading", nil)
	}

	// There is room for the base and two projects. The base is used by each load.
	_, size := world.CacheUse(c.dir)
	three := func(o *world.Options) { o.CacheBytes = size * 7 / 4 }
	c.use("b", "Loading", three)
	c.use("a", "", three)
	c.use("c", "Loading", three)
	running, steps0 := c.start("a", three)
	if steps0 != "" {
		t.Errorf("the entry that was used last was evicted: %s", steps0)
	}
	halfMade, users := filepath.Join(c.dir, "worlds", strings.Repeat("0", 32)), filepath.Join(c.dir, "worlds", "notes")
	if err := errors.Join(os.Mkdir(halfMade, 0o700), os.Mkdir(users, 0o700)); err != nil {
		t.Fatal(err)
	}
	c.use("b", "Loading", func(o *world.Options) { o.CacheBytes = 1 })
	twin, _ = running.Options()
	worldtest.StartWith(t, twin)
	left, _ := filepath.Glob(filepath.Join(c.dir, "worlds", "*"))
	if entries, _ := world.CacheUse(c.dir); entries != 2 || len(left) != 5 || !slices.Contains(left, users) {
		t.Errorf("want the running entry, the new one, their locks and the user's folder; got %d entries in %q", entries, left)
	}
}
