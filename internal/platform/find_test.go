package platform_test

import (
	"testing"
	"testing/fstest"

	"pgtrial/internal/plain/tenancy"
	"pgtrial/internal/platform"
)

func TestTellsThePlatformFromTheFiles(t *testing.T) {
	t.Parallel()
	const (
		bare     = "create table notes (id int, owner uuid);"
		byUID    = bare + "create policy own on notes using (owner = auth.uid());"
		byTenant = bare + "create policy own on notes using (id = current_setting('app.org')::int);"
	)
	for _, c := range []struct {
		file, sql string
		stated    *tenancy.Stated
		plain     bool
	}{
		{file: "supabase/migrations/1_a.sql", sql: byTenant},
		{file: "migrations/1_a.sql", sql: byUID},
		{file: "migrations/1_a.sql", sql: bare}, // as a supabase folder under another name has always been
		{file: "migrations/1_a.sql", sql: bare, stated: &tenancy.Stated{}, plain: true},
		{file: "migrations/1_a.sql", sql: byTenant + "-- not auth.uid()", plain: true},
		{file: "prisma/migrations/1_a/migration.sql", sql: bare, plain: true},
		{file: "prisma/migrations/1_a/migration.sql", sql: byUID},
		{file: "db/schema.sql", sql: "create schema auth; create table auth.users (id int);", plain: true},
	} {
		p, err := platform.Find(fstest.MapFS{c.file: {Data: []byte(c.sql)}}, ".", ".", c.stated)
		if err != nil || (p.Plain != nil) != c.plain || len(p.Migrations) != 1 {
			t.Errorf("%s with %q: got %+v and %v, want plain to be %t", c.file, c.sql, p, err, c.plain)
		}
	}
}
