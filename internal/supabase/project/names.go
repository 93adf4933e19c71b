package project

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/world/sqltext"
)

// signs are the file names by which a supabase folder is recognised.
var signs = slices.Concat(ConfigFiles, []string{"migrations", defaultSchemaFolder, defaultSeed})

// Sign returns the name of something in dir that shows it to be a supabase folder, or "".
// A name in the wrong letter case counts, so that Read can say what is wrong with it.
func Sign(fsys fs.FS, dir string) string {
	entries, _ := fs.ReadDir(fsys, dir)
	for _, entry := range entries {
		if entry.Name() == "config.json" && path.Base(dir) != "supabase" {
			continue // many programs have one
		}
		if slices.Contains(signs, strings.ToLower(entry.Name())) {
			return entry.Name()
		}
	}
	return ""
}

// Misplaced is for a folder that should hold a supabase folder, and does not. It
// returns an error if the folder is one itself, or has one in another letter case.
func Misplaced(fsys fs.FS) error {
	entries, _ := fs.ReadDir(fsys, ".")
	for _, entry := range entries {
		switch name := entry.Name(); {
		case name == "supabase":
			return errors.New("supabase is a link that leads nowhere")
		case strings.EqualFold(name, "supabase"):
			return fmt.Errorf("it has %s, and the Supabase CLI looks for supabase, in that letter case; rename it", name)
		// An application may well have a config.json or a schemas folder of its own.
		case slices.Contains([]string{"config.toml", "config.jsonc", "migrations"}, name):
			return fmt.Errorf("it has %s, so it seems to be a supabase folder; give the folder above it", name)
		}
	}
	return nil
}

// has reports whether an optional file or folder exists. A broken link or a name in another letter case
// is an error: the CLI reads Seed.sql on macOS and not on Linux, so neither result can be trusted.
func (r *reader) has(rel string) (bool, error) {
	_, err := fs.Stat(r.fsys, path.Join(r.dir, rel))
	if err == nil {
		return true, nil
	} else if unlessMissing(err) != nil {
		return false, fmt.Errorf("%s: %w", r.shown(rel), err)
	}
	entries, _ := fs.ReadDir(r.fsys, path.Join(r.dir, path.Dir(rel)))
	for _, entry := range entries {
		switch shown := r.shown(path.Join(path.Dir(rel), entry.Name())); {
		case entry.Name() == path.Base(rel):
			return false, fmt.Errorf("%s is a link that leads nowhere", shown)
		case strings.EqualFold(entry.Name(), path.Base(rel)):
			return false, fmt.Errorf("%s: the Supabase CLI looks for %s, in that letter case; rename it", shown, path.Base(rel))
		}
	}
	return false, nil
}

func (r *reader) wrongCase(rel string) error {
	return fmt.Errorf("%s: the Supabase CLI skips a file unless its name ends in .sql, in lower case; rename it", r.shown(rel))
}

var nearlyConfig = regexp.MustCompile(`(?i)^(?:\.?configs?|supabase)\.(?:ya?ml|to?ml|json[c5]?)(?:\.txt)?$`)

// misnamedConfig is for a project that has no config file. It refuses a file with a name such as config.yaml.
func (r *reader) misnamedConfig() error {
	entries, _ := fs.ReadDir(r.fsys, r.dir)
	for _, entry := range entries {
		if nearlyConfig.MatchString(entry.Name()) {
			return fmt.Errorf("%s: the Supabase CLI reads its settings only from %s", r.shown(entry.Name()), strings.Join(ConfigFiles, ", "))
		}
	}
	return nil
}

// strays adds a note for each SQL file or folder in the supabase folder that was not read.
func (r *reader) strays() error {
	entries, _ := fs.ReadDir(r.fsys, r.dir)
	files := r.project.Files()
	for _, entry := range entries {
		name, lower := entry.Name(), strings.ToLower(entry.Name())
		read := slices.ContainsFunc(files, func(f sqltext.File) bool {
			top, _, _ := strings.Cut(f.Path, "/")
			return strings.EqualFold(top, name)
		})
		isSQL := path.Ext(lower) == ".sql" && name != defaultSeed && !strings.HasPrefix(name, ".")
		if !read && (isSQL || slices.Contains([]string{"migration", "schema", "seed", "seeds"}, lower)) {
			r.note("%s was skipped, as the Supabase CLI skips it: it is not a migration, and the settings do not name it.", name)
		}
	}
	return nil
}
