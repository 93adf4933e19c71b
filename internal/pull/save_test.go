package pull

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"pgtrial/internal/base/textfile"
	"pgtrial/internal/base/usage"
)

func TestAPlainProjectIsNotMixedWithAnother(t *testing.T) {
	t.Parallel()
	p := &Project{Files: []File{{Path: plainSchema, Text: "create table t ();"}}}
	for existing, refused := range map[string]bool{
		"migrations/1_a.js": true, "api/prisma/migrations/1_a/migration.sql": true, "supabase/config.toml": true,
		"migrations/.gitkeep": false, "README.md": false, plainRoles: false,
	} {
		dir := t.TempDir()
		must(t, os.CopyFS(dir, fstest.MapFS{existing: {}}))
		_, err := p.Save(dir, true)
		if usage.Is(err) != refused || textfile.Exists(filepath.Join(dir, plainSchema)) == refused {
			t.Errorf("beside %s: %v", existing, err)
		}
		// Only what an earlier pull wrote, and this one does not, is removed.
		if kept := textfile.Exists(filepath.Join(dir, existing)); kept == (existing == plainRoles) {
			t.Errorf("%s is kept: %t", existing, kept)
		}
	}
}
