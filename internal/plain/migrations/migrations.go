// Package migrations finds the SQL of a plain PostgreSQL project, and puts it in the order in which the project's own
// tool applies it to an empty database. It touches no database and runs no program.
//
// Every line keeps its number: down sections are blanked, and what the tool would do before a file is put on the file's
// first line.
package migrations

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
	"strings"

	"pgtrial/internal/world/sqltext"
)

// Tool is a way of keeping migrations.
type Tool string

// The tools that are recognised.
const (
	Prisma   Tool = "prisma"
	Drizzle  Tool = "drizzle"
	Graphile Tool = "graphile-migrate"
	Flyway   Tool = "flyway"
	Dbmate   Tool = "dbmate"
	Goose    Tool = "goose"
	Sqitch   Tool = "sqitch"
	Rails    Tool = "rails"
	Folder   Tool = "folder" // any other folder of SQL files, golang-migrate's among them
	Dump     Tool = "dump"   // one file
)

// Options are what a project's settings may say. The zero value recognises everything from the files.
type Options struct {
	Tool Tool // only this tool's migrations are looked for
	// Placeholders gives values for graphile-migrate's :NAME, Flyway's and goose's ${name}, and psql's variables.
	// They win over the values in the tool's own settings. The environment is never read.
	Placeholders map[string]string
	// Besides has patterns for the files that the caller loads itself or knows to leave out, from the project's folder.
	Besides []string
}

// Source is a project's SQL.
type Source struct {
	Tool  Tool
	Dir   string   `json:"-"` // where the migrations are, as messages give it
	Files []File   // in the order in which they are applied. If that is unknown, each is Declared.
	Owner string   // the role that the SQL takes for the owner of the database, or ""
	Roles []string // other roles that placeholders stand for
	Notes []string `json:"-"` // what was skipped or assumed
	// Unapplied is set if Files may lack some of the project's policies.
	Unapplied *UnappliedError `json:"-"`
}

// File is a file of SQL, or the part of one that comes before or after a file that it includes.
type File struct {
	sqltext.File
	Transaction bool // the tool applies it in one transaction
	Superuser   bool // the tool applies it as a superuser
	Hook        bool // it is no migration, and may differ in the next version: a callback, a repeatable, current.sql
}

// SQL returns the files without what the tool knows of them.
func (s *Source) SQL() []sqltext.File {
	files := make([]sqltext.File, len(s.Files))
	for i, f := range s.Files {
		files[i] = f.File
	}
	return files
}

// Hash identifies the content, wherever the project is.
func (s *Source) Hash() string {
	h := sha256.New()
	_ = json.NewEncoder(h).Encode(s) // strings, booleans and lists always encode
	return hex.EncodeToString(h.Sum(nil))
}

// ErrNone is wrapped by the error for a folder that holds no SQL to load.
var ErrNone = errors.New("found no migrations and no SQL file that creates a table")

// AmbiguousError is for a folder that holds the SQL of more than one database.
type AmbiguousError struct {
	Name       string
	Candidates []string // such as "apps/api/prisma/migrations (prisma)"
}

func (e *AmbiguousError) Error() string {
	return fmt.Sprintf("%s has SQL for more than one database; give one of these as the project:\n  %s",
		e.Name, strings.Join(e.Candidates, "\n  "))
}

// Open reads dir, which is one file, a folder of migrations, or any folder above one.
func Open(dir string, o Options) (*Source, error) {
	abs, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	// Rooted at "/", because a tool's settings may be in a folder above dir.
	return Find(os.DirFS("/"), path.Join(".", abs), dir, o)
}

// Find is Open within fsys. Messages call dir name.
func Find(fsys fs.FS, dir, name string, o Options) (*Source, error) {
	if _, known := readers[o.Tool]; !known && o.Tool != "" {
		return nil, fmt.Errorf("%q is not a migration tool that pgtrial knows; use one of %s", o.Tool, toolNames())
	}
	info, err := fs.Stat(fsys, dir)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, cause(err))
	}
	r := &reader{fsys: fsys, root: dir, name: name, options: o, source: &Source{}}
	chosen := candidate{tool: Dump, path: dir}
	if !info.IsDir() {
		r.root, r.name = path.Dir(dir), filepath.Dir(name)
	} else if chosen, err = r.search(); err != nil {
		return nil, err
	}
	r.source.Tool, r.source.Dir = chosen.tool, r.shown(chosen.path)
	if err := readers[chosen.tool](r, chosen.path); err != nil {
		return nil, err
	}
	if len(r.source.Files) == 0 {
		return nil, fmt.Errorf("%s: %w", r.source.Dir, ErrNone)
	}
	r.addHistoryTable()
	if chosen.tool != Dump && chosen.tool != Rails { // a dump restates what such scripts made
		if err := r.addContainerRoles(chosen.path); err != nil {
			return nil, err
		}
	}
	r.checkUnread()
	return r.source, nil
}
