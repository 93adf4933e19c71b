package pull

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"pgtrial/internal/base/textfile"
	"pgtrial/internal/base/usage"
	"pgtrial/internal/plain/migrations"
	"pgtrial/internal/supabase/project"
)

// The names are the same each time, so that a later pull shows as a difference, and a migration of the user's comes after.
// Those of a plain project are not ones that the Supabase CLI reads, so that it cannot be taken for a Supabase project.
const (
	supabaseRoles    = "supabase/migrations/0001_pulled_roles.sql"
	supabaseSchema   = "supabase/migrations/0002_pulled_schema.sql"
	supabasePlatform = "supabase/migrations/0003_pulled_platform.sql"
	supabaseConfig   = "supabase/config.toml"
	plainRoles       = "migrations/0001-pulled-roles.sql"
	plainSchema      = "migrations/0002-pulled-schema.sql"
	plainSettings    = "migrations/0003-pulled-settings.sql"
)

// Save writes the project into dir, and returns the paths that it wrote. It changes no file that is there, except that
// with replace it replaces those of an earlier pull.
func (p *Project) Save(dir string, replace bool) (wrote []string, err error) {
	ours := []string{plainRoles, plainSchema, plainSettings}
	if p.Supabase {
		ours = []string{supabaseRoles, supabaseSchema, supabasePlatform}
	}
	for i, name := range ours {
		ours[i] = filepath.Join(dir, name)
	}
	switch other := p.otherSQL(dir); {
	case textfile.Exists(ours...) && !replace:
		return nil, usage.Errorf("%s has the files of an earlier pull; --force replaces them, with any edits of yours", filepath.Dir(ours[0]))
	case !textfile.Exists(ours...) && other != "":
		return nil, usage.Errorf("%s has a project's migrations already, and the two would not load together; name a new folder, as in: pgtrial pull pulled", other)
	}
	if err := os.MkdirAll(filepath.Dir(ours[0]), 0o755); err != nil {
		return nil, usage.Mark(err)
	}
	for _, f := range p.Files {
		name := filepath.Join(dir, f.Path)
		if f.Settings && p.keepsConfig(filepath.Dir(name)) {
			continue
		}
		if err := textfile.Replace(name, []byte(f.Text)); err != nil {
			return wrote, err
		}
		wrote = append(wrote, name)
	}
	for _, name := range ours { // such as the roles, if the database no longer has any
		if !slices.Contains(wrote, name) && textfile.Exists(name) {
			err = errors.Join(err, os.Remove(name))
		}
	}
	return wrote, err
}

// otherSQL returns the folder in dir that has SQL of the user's, or "".
func (p *Project) otherSQL(dir string) string {
	fsys := os.DirFS(dir)
	if !p.Supabase && project.Sign(fsys, "supabase") != "" {
		return filepath.Join(dir, "supabase") // it would be taken for the project
	}
	if !p.Supabase {
		if found, _ := fs.Glob(fsys, "migrations/[^.]*"); found != nil { // in any language, for its tool may run ours too
			return filepath.Join(dir, "migrations")
		}
		if _, err := migrations.Open(dir, migrations.Options{}); err == nil || !errors.Is(err, migrations.ErrNone) && !errors.Is(err, fs.ErrNotExist) {
			return dir
		}
		return ""
	}
	for _, pattern := range []string{"supabase/migrations/*.[sS][qQ][lL]", "supabase/schemas/*", "supabase/roles.sql"} {
		if found, _ := fs.Glob(fsys, pattern); found != nil { // only a bad pattern fails
			return filepath.Join(dir, path.Dir(found[0]))
		}
	}
	return ""
}

// keepsConfig reports whether a supabase folder has settings already, and then says what they should hold.
func (p *Project) keepsConfig(folder string) bool {
	for _, name := range project.ConfigFiles {
		if name = filepath.Join(folder, name); textfile.Exists(name) {
			p.Notes = append(p.Notes, name+" was kept as it is. Its api.schemas should be "+strings.Join(p.apiSchemas, ", ")+".")
			return true
		}
	}
	return false
}
