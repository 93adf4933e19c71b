package migrations

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Bounds of the search.
const (
	maxDepth   = 10
	maxFolders = 100_000
	headBytes  = 256 << 10 // of a file, to recognise it by
)

// rank says how sure it is that a candidate is what the project's database is made from. The highest wins.
type rank int

const (
	loose   rank = iota // SQL files that create tables, such as schema.sql
	ordered             // the same with numbered names
	managed             // a tool's folder, or one that is called migrations
)

type candidate struct {
	tool  Tool
	path  string
	rank  rank
	aside bool   // it is among tests, examples or docs
	other string // the database that it is for, if that is not PostgreSQL
}

var (
	// unsearched folders hold other people's code, or copies that a build made. A supabase folder is another platform's.
	unsearched = strings.Fields(`node_modules vendor target build dist out bin obj venv site-packages __pycache__ _build deps tmp supabase`)
	aside      = regexp.MustCompile(`(?i)(?:^|/)(?:_*tests?_*|testdata|e2e|specs?|fixtures?|examples?|samples?|docs?|backups?|archived?)(?:/|$)`)

	createsTable = regexp.MustCompile(`(?i)\bcreate\s+(?:unlogged\s+)?table\b`)
)

// search chooses the one folder or file under the root that the database is made from.
func (r *reader) search() (candidate, error) {
	s := searcher{reader: r}
	if _, err := s.visit(r.root, 0); err != nil {
		return candidate{}, err
	}
	var best []candidate
	var foreign error
	for _, c := range s.found {
		c.aside = aside.MatchString(r.relative(c.path))
		switch {
		case r.options.Tool != "" && c.tool != r.options.Tool:
		case c.other != "":
			foreign = fmt.Errorf("%s has migrations for %s, and pgtrial needs PostgreSQL", r.shown(c.path), c.other)
		case len(best) == 0 || c.compare(best[0]) > 0:
			best = []candidate{c}
		case c.compare(best[0]) == 0 && !slices.Contains(best, c):
			best = append(best, c)
		}
	}
	// The user who names a folder of migrations means that one, whatever is below it.
	if i := slices.IndexFunc(best, func(c candidate) bool { return c.path == r.root && (c.rank > loose || r.options.Tool != "") }); i >= 0 {
		return best[i], nil
	}
	switch {
	case len(best) == 1:
		return best[0], nil
	case len(best) > 1:
		err := &AmbiguousError{Name: r.name}
		for _, c := range best {
			err.Candidates = append(err.Candidates, fmt.Sprintf("%s (%s)", r.shown(c.path), c.tool))
		}
		slices.Sort(err.Candidates)
		return candidate{}, err
	case foreign != nil:
		return candidate{}, foreign
	case r.options.Tool == Folder:
		return candidate{tool: Folder, path: r.root}, nil
	case r.options.Tool != "":
		return candidate{}, fmt.Errorf("%s has no migrations of %s", r.name, r.options.Tool)
	}
	return candidate{}, fmt.Errorf("%s: %w; if the migrations are not written in SQL, copy the schema from a database with pgtrial pull", r.name, ErrNone)
}

func (c candidate) compare(other candidate) int {
	if c.aside != other.aside {
		if c.aside {
			return -1
		}
		return 1
	}
	return cmp.Compare(c.rank, other.rank)
}

type searcher struct {
	*reader
	found   []candidate
	folders int
}

// visit adds the candidates in and below dir. It reports whether dir holds only SQL, in no order.
func (s *searcher) visit(dir string, depth int) (onlySQL bool, err error) {
	if s.folders++; s.folders > maxFolders {
		return false, fmt.Errorf("%s has more than %d folders; give the folder of the migrations as the project", s.name, maxFolders)
	}
	files, folders, err := s.list(dir)
	if err != nil {
		if depth > 0 && errors.Is(err, fs.ErrPermission) { // such as the data folder of a database in a container
			s.note("%s was not searched for migrations, as it cannot be read.", s.shown(dir))
			return false, nil
		}
		return false, err
	}
	sql := slices.DeleteFunc(slices.Clone(files), func(name string) bool { return !isSQL(name) && !s.isArchive(name) })
	s.seen = append(s.seen, sql...)
	if c, ok := s.recognise(dir, sql, folders); ok {
		s.found = append(s.found, c)
		if c.tool != Sqitch && c.tool != Graphile && c.tool != Flyway && c.other == "" { // its other folders may have SQL that the tool does not apply
			below, _ := s.walk(dir, func(folder string) bool { return !slices.Contains(unsearched, path.Base(folder)) }) // reading reports an error
			s.seen = append(s.seen, slices.DeleteFunc(below, func(name string) bool { return !isSQL(name) })...)
		}
		return false, nil
	}

	if len(sql) == 0 && (calledMigrations(dir) || slices.Contains([]string{"migrate", "versions"}, path.Base(dir))) &&
		!aside.MatchString(s.relative(dir)) && slices.ContainsFunc(files, func(name string) bool { return code.MatchString(path.Base(name)) }) {
		s.programs = append(s.programs, s.shown(dir))
	}

	first := len(s.found)
	onlySQL = !slices.ContainsFunc(files, func(name string) bool { return !isSQL(name) && path.Ext(name) != ".md" })
	parts := 0
	for _, folder := range folders {
		if info, err := fs.Lstat(s.fsys, folder); err != nil || depth == maxDepth || slices.Contains(unsearched, path.Base(folder)) ||
			!info.IsDir() && !calledMigrations(folder) { // other links could lead in a circle, or show one folder twice
			onlySQL = false
			continue
		}
		seen := len(s.seen)
		only, err := s.visit(folder, depth+1)
		if err != nil {
			return false, err
		}
		if onlySQL = onlySQL && only; len(s.seen) > seen {
			parts++
		}
	}
	c, ok := s.plainFolder(dir, sql)
	switch onlySQL = onlySQL && c.rank == loose; {
	case onlySQL && (ok || len(s.found) > first) && parts+min(len(sql), 1) > 1 && (depth == 0 || oneSchema(s.found[first:], ok)):
		// Such as db/tables and db/policies.
		s.found = append(s.found[:first], candidate{tool: Folder, path: dir})
	case ok:
		s.found = append(s.found, c)
	}
	return onlySQL, nil
}

// oneSchema reports whether tables are created in one place only, so that the SQL beside it is not another database's.
func oneSchema(below []candidate, here bool) bool {
	return len(below) == 0 || len(below) == 1 && !here
}

// recognise knows the folder of a tool by the files that the tool keeps there.
func (s *searcher) recognise(dir string, sql, folders []string) (c candidate, ok bool) {
	has := func(name string) bool { return s.exists(path.Join(dir, name)) }
	inFolders := func(name string) bool {
		return slices.ContainsFunc(folders, func(f string) bool { return isDigit(path.Base(f)[0]) && s.exists(path.Join(f, name)) })
	}
	c = candidate{path: dir, rank: managed}
	switch {
	case has(drizzleJournal), inFolders("snapshot.json") && inFolders("migration.sql"):
		c.tool, c.other = Drizzle, s.otherDatabase(path.Join(dir, drizzleJournal))
	case has(prismaLock), inFolders("migration.sql"):
		c.tool, c.other = Prisma, s.otherDatabase(path.Join(dir, prismaLock))
	case has("sqitch.plan"):
		c.tool = Sqitch
	case has("current.sql") && calledMigrations(dir), has("committed") && (has("current") || has("current.sql") || calledMigrations(dir)),
		has("current") && s.above(path.Dir(dir), 0, graphileSettings...) != "":
		c.tool = Graphile
	case has("structure.sql") && (path.Base(dir) == "db" || has("migrate")):
		c.tool, c.path = Rails, path.Join(dir, "structure.sql")
	case slices.ContainsFunc(sql, func(name string) bool { return flywayName.MatchString(path.Base(name)) && path.Base(name)[0] != 'U' }):
		c.tool, c.path = Flyway, s.flywayRoot(dir)
		if vendor := strings.ToLower(path.Base(dir)); slices.Contains(otherVendors, vendor) {
			c.other = vendor
		}
	case s.anyHas(sql, gooseUp):
		c.tool = Goose
	case s.anyHas(sql, dbmateUp):
		c.tool = Dbmate
	case inFolders("up.sql"):
		c.tool = Folder
	default:
		return c, false
	}
	if s.options.Tool == Folder && c.tool != Rails {
		c.tool = Folder
	}
	return c, true
}

// plainFolder makes a candidate of SQL files that are no tool's.
func (s *searcher) plainFolder(dir string, sql []string) (c candidate, ok bool) {
	c = candidate{tool: Folder, path: dir}
	switch {
	case len(sql) == 0:
		return c, false
	case calledMigrations(dir), slices.ContainsFunc(sql, func(name string) bool { return strings.HasSuffix(stem(name), ".up") }):
		c.rank = managed
		return c, true
	case slices.ContainsFunc(sql, isNumbered):
		c.rank = ordered
	case len(sql) == 1 && s.options.Tool != Folder:
		c.tool, c.path = Dump, sql[0]
	}
	return c, s.anyHas(sql, createsTable) || slices.ContainsFunc(sql, s.isArchive)
}

func calledMigrations(dir string) bool {
	return strings.Contains(strings.ToLower(path.Base(dir)), "migration")
}

func isNumbered(name string) bool { return numbered.MatchString(stem(name)) }

var provider = regexp.MustCompile(`(?:\bprovider\s*=|"dialect"\s*:)\s*"(\w+)"`)

// otherDatabase reads which database Prisma's lock or Drizzle's journal is for. It returns "" for PostgreSQL.
func (r *reader) otherDatabase(name string) string {
	if m := provider.FindSubmatch(r.head(name)); m != nil && !slices.Contains([]string{"pg", "postgres", "postgresql"}, strings.ToLower(string(m[1]))) {
		return string(m[1])
	}
	return ""
}

// head returns the start of a file, in a form that is good enough to look for keywords in, even if the file is UTF-16.
func (r *reader) head(name string) []byte {
	if info, err := fs.Stat(r.fsys, name); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	f, err := r.fsys.Open(name)
	if err != nil {
		return nil // if the file is needed, reading it will say why
	}
	defer f.Close()
	raw, _ := io.ReadAll(io.LimitReader(f, headBytes))
	return bytes.TrimLeft(bytes.ReplaceAll(bytes.ReplaceAll(raw, []byte{0}, nil), []byte{'\r'}, []byte{'\n'}), "\ufeff\xff")
}

func (r *reader) anyHas(names []string, pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(names, func(name string) bool { return pattern.Match(r.head(name)) })
}

func (r *reader) isArchive(name string) bool {
	return slices.Contains([]string{".dump", ".backup", ".pgdump", ".dmp"}, strings.ToLower(path.Ext(name))) &&
		bytes.HasPrefix(r.head(name), []byte("PGDMP"))
}
