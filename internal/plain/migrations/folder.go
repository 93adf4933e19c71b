package migrations

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	// downName is a name that only a down migration has: 1_a.down.sql, 1_a/down.sql, 001.undo.a.sql.
	downName = regexp.MustCompile(`(?i)(?:^|\.)(?:down|undo|rollback|revert)(?:\.|$)`)
	// mayBeDown fits 7_add_thumbs_down too, so it counts only beside the migration that it would undo.
	mayBeDown = regexp.MustCompile(`(?i)^(.*)[_-](?:down|undo|rollback|revert)$`)
	// code is a migration that a program must run.
	code = regexp.MustCompile(`^(?:[0-9]+[_.-]|V[0-9][0-9._]*__).*\.(?:go|[cm]?[jt]s|py|rb|php|java|kt|exs|rs|sh)$`)
)

// folder reads SQL files that are no known tool's. Numbered files are applied in the order of their numbers, and any
// others after them. If none has a number, their order is unknown.
func (r *reader) folder(dir string) error {
	direct, _, err := r.list(dir)
	if err != nil {
		return err
	}
	inOrder := calledMigrations(dir) || slices.ContainsFunc(direct, func(name string) bool { return isSQL(name) && isNumbered(name) })
	all, err := r.walk(dir, func(folder string) bool {
		name := path.Base(folder)
		if inOrder {
			return numbered.MatchString(name) || path.Dir(folder) != dir
		}
		// Beside other files, as at the top of a repository, the folders are not known to be part of the schema.
		return !downName.MatchString(name) && !aside.MatchString(name) && !slices.Contains(unsearched, name) &&
			!slices.ContainsFunc(direct, func(name string) bool { return !isSQL(name) && path.Ext(name) != ".md" })
	})
	if err != nil {
		return err
	}
	names := slices.DeleteFunc(slices.Clone(all), func(name string) bool {
		if isSQL(name) && isDown(name, all) {
			r.handle(name)
			return true
		}
		return !isSQL(name) && !r.isArchive(name)
	})
	// label is the part of the path that has the version: 1_a of both 1_a.up.sql and 1_a/up.sql.
	label := func(name string) string {
		if folder := path.Dir(name); folder != dir && !isNumbered(name) {
			return path.Base(folder)
		}
		return strings.TrimSuffix(stem(name), ".up")
	}
	lateness := func(name string) int {
		if numbered.MatchString(label(name)) {
			return 0
		}
		return 1
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(lateness(a)-lateness(b), naturally(a, b)) })
	unordered := len(names) > 1 && lateness(names[0]) > 0

	scripts := map[string][]File{}
	included := map[string]bool{}
	for _, name := range names {
		f, err := r.file(name)
		if err != nil {
			return err
		}
		f = named(f, label(name))
		f.Text = upward(f.Text, anyUp, anyDown)
		// golang-migrate and its like send a file as one query, which makes it a transaction.
		f.Transaction = path.Ext("."+stem(name)) == ".up"
		if scripts[name], err = r.psql(f, dir, nil); err != nil {
			return err
		}
		for _, part := range scripts[name] {
			included[part.Path] = included[part.Path] || part.Path != f.Path
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return included[r.relative(name)] })
	unordered = unordered && len(names) > 1
	for _, name := range names {
		if lateness(name) > lateness(names[0]) {
			r.note("%s has no number, so it was applied after the files that have one.", r.shown(name))
		}
		for _, f := range scripts[name] {
			f.Declared = unordered
			r.add(f)
		}
	}
	if unordered {
		r.note("The files in %s have no numbers, so their statements were applied in an order that works.", r.shown(dir))
	}
	r.skipSQL(all, "")
	return nil
}

func isDown(name string, all []string) bool {
	if downName.MatchString(stem(name)) {
		return true
	}
	m := mayBeDown.FindStringSubmatch(stem(name))
	return m != nil && slices.ContainsFunc(all, func(other string) bool {
		rest, ok := strings.CutPrefix(stem(other), m[1])
		return ok && path.Dir(other) == path.Dir(name) && slices.Contains([]string{"", "_up", "-up", ".up"}, strings.ToLower(rest))
	})
}

// skipSQL notes each of names that looks like a migration and was not read.
func (r *reader) skipSQL(names []string, why string) {
	for _, name := range names {
		switch {
		case r.handled[name]:
		case isSQL(name) && downName.MatchString(stem(name)):
			r.handle(name)
		case isSQL(name):
			r.skip(name, why)
		case code.MatchString(path.Base(name)):
			r.skip(name, "it is a program, and only SQL is loaded. If it changes the schema, use pgtrial pull")
		}
	}
}
