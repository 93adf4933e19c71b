// Package project reads a supabase/ folder as the Supabase CLI does, into plain
// data. It touches no database.
package project

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/plain/tenancy"
	"pgtrial/internal/world/pgdump"
	"pgtrial/internal/world/sqltext"
)

const maxFileBytes = 1 << 30

// Project is what a database is made from, in the order that it is applied.
type Project struct {
	Name       string `json:"-"` // what messages and reports call it
	ConfigFile string `json:"-"` // the name of the file that Config is from; empty if there is none
	Config     Config
	Roles      []sqltext.File // roles.sql, if there is one
	Migrations []sqltext.File
	Seeds      []sqltext.File
	Edge       Edge     `json:"-"` // no database is made from it
	Notes      []string `json:"-"` // what was skipped, and why
	Misnamed   bool     `json:"-"` // a file or folder among the migrations was skipped for its name

	// Plain is set for a project on plain PostgreSQL, which has no Config.
	Plain *tenancy.Stated `json:",omitempty"`
	// Root is the folder or file that was named, if the project is no supabase folder.
	Root string `json:"-"`
}

// Hash identifies the project's content, wherever the folder is.
func (p *Project) Hash() string {
	h := sha256.New()
	_ = json.NewEncoder(h).Encode(p) // strings, numbers and lists always encode
	return hex.EncodeToString(h.Sum(nil))
}

// Files returns all of the project's SQL, in order.
func (p *Project) Files() []sqltext.File { return slices.Concat(p.Roles, p.Migrations, p.Seeds) }

// Declarative reports whether p is made from declarative schema files, which then stand in Migrations.
func (p *Project) Declarative() bool { return len(p.Migrations) > 0 && p.Migrations[0].Declared }

// Open reads dir, which is a supabase/ folder or its parent.
func Open(dir string) (*Project, error) {
	if _, err := os.Stat(dir); err != nil {
		return nil, fmt.Errorf("project: %w", err)
	}
	abs, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	// Rooted at "/", because seed paths may start with "../".
	return Find(os.DirFS("/"), path.Join(".", abs), dir)
}

// Find is Open within fsys. Messages call dir name.
func Find(fsys fs.FS, dir, name string) (*Project, error) {
	return find(fsys, dir, name, (*reader).migrations)
}

// FindSchemas is Find with the project's declarative schemas in place of any migrations that it has.
func FindSchemas(fsys fs.FS, dir, name string) (*Project, error) {
	return find(fsys, dir, name, (*reader).schemas)
}

func find(fsys fs.FS, dir, name string, schema func(*reader) error) (*Project, error) {
	shown := []string{filepath.Join(name, "supabase"), name}
	for i, candidate := range []string{path.Join(dir, "supabase"), dir} {
		if Sign(fsys, candidate) != "" {
			return read(fsys, candidate, shown[i], schema)
		}
	}
	return nil, fmt.Errorf("no Supabase project: found no %s in %s", strings.Join(signs, ", "), strings.Join(shown, " or "))
}

// Read reads the supabase folder dir of fsys. Messages call the folder name.
func Read(fsys fs.FS, dir, name string) (*Project, error) {
	return read(fsys, dir, name, (*reader).migrations)
}

func read(fsys fs.FS, dir, name string, schema func(*reader) error) (*Project, error) {
	r := &reader{fsys: fsys, dir: dir, project: &Project{Name: name}}
	for _, step := range []func(*reader) error{(*reader).config, (*reader).roles, schema, (*reader).seeds, (*reader).strays} {
		if err := step(r); err != nil {
			return nil, r.project.Explain(err)
		}
	}
	r.project.Edge = ReadEdge(fsys, dir)
	return r.project, nil
}

// Explain adds p's notes to an error, since a file that was skipped may be its cause.
func (p *Project) Explain(err error) error {
	for _, note := range p.Notes {
		err = fmt.Errorf("%w\n  note: %s", err, note)
	}
	return err
}

type reader struct {
	fsys    fs.FS
	dir     string
	project *Project
}

func (r *reader) note(format string, args ...any) {
	r.project.Notes = append(r.project.Notes, fmt.Sprintf(format, args...))
}

// shown is the path that messages give for rel, a path from the supabase folder.
func (r *reader) shown(rel string) string { return filepath.Join(r.project.Name, rel) }

func (r *reader) file(rel string) (f sqltext.File, err error) {
	f = sqltext.File{Path: rel, Shown: r.shown(rel)}
	f.Text, err = pgdump.Read(r.fsys, path.Join(r.dir, rel), f.Shown, maxFileBytes)
	return f, err
}

func (r *reader) roles() error {
	if found, err := r.has("roles.sql"); !found {
		return err
	}
	f, err := r.file("roles.sql")
	r.project.Roles = []sqltext.File{f}
	return err
}

var (
	migrationName = regexp.MustCompile(`^([0-9]+)_(.*)\.sql$`)
	// The CLI once wrote the platform's own schema to such a file, and now skips it.
	oldInit = regexp.MustCompile(`^[0-9]{14}_init\.sql$`)
)

func (r *reader) migrations() error {
	if !r.project.Config.migrations {
		r.note("%s turns migrations off, so none was applied.", r.project.ConfigFile)
		return nil
	}
	if _, err := r.has("migrations"); err != nil {
		return err
	}
	entries, err := fs.ReadDir(r.fsys, path.Join(r.dir, "migrations"))
	if unlessMissing(err) != nil {
		return fmt.Errorf("%s: %w", r.project.Name, err)
	}
	versions := map[string]string{}
	for i, entry := range entries {
		name := entry.Name()
		match := migrationName.FindStringSubmatch(name)
		switch {
		case strings.HasPrefix(name, "."):
			continue
		case entry.IsDir():
			r.note("migrations/%s was skipped, as the Supabase CLI skips a folder there.", name)
			r.project.Misnamed = true
			continue
		case match == nil && migrationName.MatchString(strings.ToLower(name)):
			return r.wrongCase(path.Join("migrations", name))
		case match == nil:
			r.note("migrations/%s was skipped, as the Supabase CLI skips it: its name is not <digits>_<name>.sql.", name)
			r.project.Misnamed = r.project.Misnamed || strings.EqualFold(path.Ext(name), ".sql")
			continue
		case i == 0 && oldInit.MatchString(name) && name < "20211209000000":
			r.note("migrations/%s was skipped, as the Supabase CLI skips an init file from before December 2021.", name)
			continue
		}
		f, err := r.file(path.Join("migrations", name))
		if err != nil {
			return err
		}
		f.Version, f.Title = match[1], match[2]
		if other, ok := versions[f.Version]; ok {
			return fmt.Errorf("%s: version %s is also that of %s; each migration needs its own", f.Shown, f.Version, other)
		}
		versions[f.Version] = name
		r.project.Migrations = append(r.project.Migrations, f)
	}
	if len(r.project.Migrations) > 0 {
		return nil
	}
	// With no migrations, supabase db reset would leave the database empty. The declarative schemas are of more use.
	return r.schemas()
}

const defaultSeed = "seed.sql"

func (r *reader) seeds() (err error) {
	var names []string
	for _, pattern := range r.project.Config.seedPaths {
		// The CLI's template names this file, and many projects do without it.
		if path.Clean(pattern) == defaultSeed {
			if found, err := r.has(defaultSeed); err != nil {
				return err
			} else if !found {
				continue
			}
		}
		matches, err := r.match("db.seed.sql_paths", pattern)
		if err != nil {
			return err
		}
		names = append(names, matches...)
	}
	r.project.Seeds, err = r.files(names)
	return err
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
