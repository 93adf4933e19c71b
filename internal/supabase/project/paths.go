package project

import (
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"pgtrial/internal/world/sqltext"
)

// match lists the files that an entry of the setting key stands for, by name. A folder stands for
// the SQL files within it. It is an error if there are none: the database would lack what they hold.
func (r *reader) match(key, pattern string) (names []string, err error) {
	full := path.Join(globSpecials.Replace(r.dir), pattern)
	if path.IsAbs(pattern) {
		full = path.Clean(pattern[1:])
	}
	matches, err := doublestar.Glob(r.fsys, full)
	if err != nil {
		return nil, fmt.Errorf("%s: the pattern %q: %w", r.shown(r.project.ConfigFile), pattern, err)
	}
	slices.Sort(matches)
	for _, match := range matches {
		rel, err := filepath.Rel(r.dir, match)
		if err != nil {
			return nil, err
		}
		within := []string{rel}
		if info, err := fs.Stat(r.fsys, match); err == nil && info.IsDir() {
			if within, err = r.walk(rel); err != nil {
				return nil, err
			}
		}
		names = append(names, within...)
	}
	if len(names) == 0 {
		return nil, r.unmatched(key, pattern)
	}
	// A pattern such as seeds/*.sql would silently skip seeds/users.SQL.
	if stem, ok := strings.CutSuffix(full, "*.sql"); ok {
		others, _ := doublestar.Glob(r.fsys, stem+"*.[sS][qQ][lL]")
		if i := slices.IndexFunc(others, func(name string) bool { return path.Ext(name) != ".sql" }); i >= 0 {
			rel, _ := filepath.Rel(r.dir, others[i])
			return nil, r.wrongCase(rel)
		}
	}
	return names, nil
}

func (r *reader) unmatched(key, pattern string) error {
	return fmt.Errorf("%s: %s has %q, which matches no SQL file; correct it or take it out", r.shown(r.project.ConfigFile), key, pattern)
}

// globSpecials escapes a folder's name, such as "[id]", for use in a pattern.
var globSpecials = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`)

// walk lists the SQL files in a folder and below it, sorted by path.
func (r *reader) walk(folder string) (names []string, err error) {
	entries, err := fs.ReadDir(r.fsys, path.Join(r.dir, folder))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.shown(folder), err)
	}
	for _, entry := range entries {
		rel := path.Join(folder, entry.Name())
		isSQL := strings.EqualFold(path.Ext(rel), ".sql")
		switch {
		case entry.Type()&fs.ModeSymlink != 0:
			if info, err := fs.Stat(r.fsys, path.Join(r.dir, rel)); isSQL || err == nil && info.IsDir() {
				return nil, fmt.Errorf("%s is a link, and the Supabase CLI skips links within a folder of SQL; put a copy there", r.shown(rel))
			}
		case entry.IsDir():
			below, err := r.walk(rel)
			if err != nil {
				return nil, err
			}
			names = append(names, below...)
		case path.Ext(rel) == ".sql":
			names = append(names, rel)
		case isSQL:
			return nil, r.wrongCase(rel)
		}
	}
	slices.Sort(names)
	return names, nil
}

// files reads each of the names once, in their order.
func (r *reader) files(names []string) (files []sqltext.File, err error) {
	seen := map[string]bool{}
	for _, name := range names {
		if seen[name] {
			continue
		}
		seen[name] = true
		f, err := r.file(name)
		if err != nil {
			return nil, err
		}
		files = append(files, f)
	}
	return files, nil
}
