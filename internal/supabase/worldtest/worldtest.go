// Package worldtest starts real worlds for tests and benchmarks. They use the
// PostgreSQL that a run would, and PGTRIAL_POSTGRES chooses another.
package worldtest

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/jackc/pgx/v5"

	"pgtrial/evals"
	"pgtrial/internal/base/textfile"
	"pgtrial/internal/platform"
	"pgtrial/internal/record/table"
	"pgtrial/internal/supabase/database"
	"pgtrial/internal/supabase/functions"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
	"pgtrial/internal/world/postgres"
	"pgtrial/internal/world/sqltext"
)

// CacheGB is the limit on Cache. It must hold every project that the tests load. In a smaller cache, each run of the tests would
// evict the projects that the next run needs first, and so load them all again.
const CacheGB = 4

// Cache returns the cache folder that all tests share. It is not the one that the user's own runs have.
func Cache() string {
	if dir, err := os.UserCacheDir(); err == nil {
		return filepath.Join(dir, "pgtrial-test")
	}
	return filepath.Join(os.TempDir(), fmt.Sprintf("pgtrial.test.%d", os.Geteuid()))
}

var install = sync.OnceValues(func() (postgres.Install, error) {
	return postgres.Finder{
		Setting:  os.Getenv("PGTRIAL_POSTGRES"),
		Places:   postgres.Places(Cache(), os.Getenv),
		Download: postgres.Downloader{Cache: Cache(), Mirror: os.Getenv("PGTRIAL_POSTGRES_MIRROR")}.Download,
	}.Find(context.Background(), 0)
})

// Install finds PostgreSQL. If there is none, the test fails and is not skipped.
func Install(t testing.TB) postgres.Install {
	t.Helper()
	in, err := install()
	if err != nil {
		t.Fatal(err)
	}
	return in
}

// Project makes a project of files, named by their paths within supabase/.
func Project(t testing.TB, files map[string]string) *project.Project {
	t.Helper()
	fsys := fstest.MapFS{}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return read(t, fsys, ".")
}

// Migration makes a project of one migration.
func Migration(t testing.TB, sql string) *project.Project {
	t.Helper()
	return Project(t, map[string]string{"migrations/1_test.sql": sql})
}

// Acme returns the built-in project, with more SQL run after its seed.
func Acme(t testing.TB, more ...string) *project.Project {
	t.Helper()
	p := read(t, evals.FS, evals.Project)
	for i, sql := range more {
		p.Seeds = append(p.Seeds, sqltext.File{Shown: "more.sql", Path: fmt.Sprint(i), Text: sql})
	}
	return p
}

func read(t testing.TB, fsys fs.FS, dir string) *project.Project {
	t.Helper()
	p, err := project.Read(fsys, dir, "supabase")
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// Options returns the options of a read-only world of p, with the tests' cache and PostgreSQL.
func Options(t testing.TB, p *project.Project) world.Options {
	t.Helper()
	return world.Options{
		Platform: platform.Of(p, Runtime),
		Install:  Install(t), Cache: Cache(), CacheBytes: CacheGB << 30,
		StatementTimeout: 20 * time.Second, LoadTimeout: time.Minute,
	}
}

// Runtime runs the tests' Edge Functions: on the Deno that PGTRIAL_DENO names or PATH has, with the packages of e2e.
var Runtime = &functions.Runtime{Deno: os.Getenv("PGTRIAL_DENO"), NodeModules: NodeModules()}

// NodeModules returns e2e/node_modules of the repository that the current folder is in.
func NodeModules() string {
	dir, _ := os.Getwd()
	for dir != filepath.Dir(dir) && !textfile.Exists(filepath.Join(dir, "go.mod")) {
		dir = filepath.Dir(dir)
	}
	return filepath.Join(dir, "e2e", "node_modules")
}

// Start starts p, and stops it when the test ends.
func Start(t testing.TB, p *project.Project) *world.World {
	t.Helper()
	return StartWith(t, Options(t, p))
}

// StartWith is Start with other options.
func StartWith(t testing.TB, o world.Options) *world.World {
	t.Helper()
	w, err := world.Start(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := w.Close(); err != nil {
			t.Error(err)
		}
	})
	return w
}

// Persona returns the user with that email, or for "" a signed-out visitor.
func Persona(t testing.TB, w *world.World, email string) *world.Persona {
	t.Helper()
	p, err := w.Persona(t.Context(), email)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// Limits are wide enough for any test that is not about limits.
var Limits = table.Limits{Rows: 1000, Bytes: 1 << 20}

// Rows runs sql as the user with that email, and returns its rows as JSON objects.
func Rows(t testing.TB, w *world.World, email, sql string) string {
	t.Helper()
	rows, err := w.Read(t.Context(), Persona(t, w, email), sql, Limits)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return string(rows.Objects())
}

// Existing starts a database to attach to, as if it were the user's own: it holds p,
// and has none of a world's guards. It returns the connection string of the
// role postgres, and a connection of that role.
func Existing(t testing.TB, p *project.Project) (string, *pgx.Conn) {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx, in := t.Context(), Install(t)
	cluster, err := postgres.Create(ctx, in, database.Superuser)
	must(err)
	t.Cleanup(func() { _ = cluster.Close() })
	must(database.Bootstrap(ctx, cluster.Admin()))
	config, err := cluster.Login(ctx, "postgres")
	must(err)
	conn, err := pgx.ConnectConfig(ctx, config)
	must(err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	server := world.Server{Major: in.Major, Extensions: in.Extensions(ctx)}
	_, err = database.Loader{
		Admin: cluster.Admin(), Owner: conn, Server: server, Grants: world.OpenGrants, FileTimeout: time.Minute,
	}.Load(ctx, p)
	must(err)
	return fmt.Sprintf("postgresql://postgres:%s@/postgres?host=%s&port=5432&sslmode=disable", config.Password, config.Host), conn
}
