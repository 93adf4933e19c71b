package migrations

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/base/textfile"
	"pgtrial/internal/world/pgdump"
	"pgtrial/internal/world/sqltext"
)

const maxFileBytes = 1 << 30

// readers has the function that reads each tool's folder, or for Rails and Dump its file.
var readers = map[Tool]func(*reader, string) error{
	Prisma: (*reader).prisma, Drizzle: (*reader).drizzle, Graphile: (*reader).graphile, Flyway: (*reader).flyway,
	Dbmate: (*reader).dbmate, Goose: (*reader).goose, Sqitch: (*reader).sqitch, Rails: (*reader).script,
	Folder: (*reader).folder, Dump: (*reader).script,
}

func toolNames() string {
	var names []string
	for _, tool := range slices.Sorted(maps.Keys(readers)) {
		names = append(names, string(tool))
	}
	return strings.Join(names, ", ")
}

// reader builds a Source. All paths are those of fsys.
type reader struct {
	fsys       fs.FS
	root, name string // the project's folder, and what messages call it
	options    Options
	source     *Source
	seen       []string        // the SQL files that the search came upon
	programs   []string        // the folders of migrations that are not SQL, as messages give them
	skipped    []string        // those beside the migrations that the tool would not apply
	handled    map[string]bool // the files that were read, or left out for a reason
}

func (r *reader) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(r.source.Notes, note) {
		r.source.Notes = append(r.source.Notes, note)
	}
}

func (r *reader) relative(name string) string {
	rel, _ := filepath.Rel(r.root, name) // both are relative to the same root
	return rel
}

func (r *reader) shown(name string) string { return filepath.Join(r.name, r.relative(name)) }

func (r *reader) handle(name string) {
	if r.handled == nil {
		r.handled = map[string]bool{}
	}
	r.handled[name] = true
}

// skip leaves out a file that the user may expect to be loaded.
func (r *reader) skip(name, why string) {
	r.handle(name)
	r.skipped = append(r.skipped, name)
	r.note("%s was skipped: %s.", r.shown(name), why)
}

func (r *reader) exists(name string) bool {
	_, err := fs.Stat(r.fsys, name)
	return err == nil
}

func (r *reader) text(name string) (string, error) {
	return textfile.Read(r.fsys, name, r.shown(name), maxFileBytes)
}

func (r *reader) file(name string) (f File, err error) {
	r.handle(name)
	f.Path, f.Shown = r.relative(name), r.shown(name)
	f.Text, err = pgdump.Read(r.fsys, name, f.Shown, maxFileBytes)
	return f, err
}

func (r *reader) add(files ...File) { r.source.Files = append(r.source.Files, files...) }

// list returns the paths of a folder's files and folders, by name, without hidden ones. Links are followed.
func (r *reader) list(dir string) (files, folders []string, err error) {
	entries, err := fs.ReadDir(r.fsys, dir)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", r.shown(dir), cause(err))
	}
	for _, entry := range entries {
		name, isDir := path.Join(dir, entry.Name()), entry.IsDir()
		if entry.Type()&fs.ModeSymlink != 0 {
			info, err := fs.Stat(r.fsys, name)
			isDir = err == nil && info.IsDir()
		}
		switch {
		case strings.HasPrefix(entry.Name(), "."):
		case isDir:
			folders = append(folders, name)
		default:
			files = append(files, name)
		}
	}
	return files, folders, nil
}

// walk lists the files in dir, and in each folder below it that enter accepts.
func (r *reader) walk(dir string, enter func(folder string) bool) ([]string, error) {
	if strings.Count(r.relative(dir), "/") > 3*maxDepth {
		return nil, fmt.Errorf("%s is nested too deeply; does a link lead to a folder above itself?", r.shown(dir))
	}
	files, folders, err := r.list(dir)
	for _, folder := range folders {
		if enter(folder) {
			below, err := r.walk(folder, enter)
			if err != nil {
				return nil, err
			}
			files = append(files, below...)
		}
	}
	return files, err
}

// above finds the nearest of names in dir or in the folders above it, up to levels of them. It stops at the top of a repository.
func (r *reader) above(dir string, levels int, names ...string) string {
	for range levels + 1 {
		for _, name := range names {
			if name = path.Join(dir, name); r.exists(name) {
				return name
			}
		}
		if dir == "." || r.exists(path.Join(dir, ".git")) {
			break
		}
		dir = path.Dir(dir)
	}
	return ""
}

// cause drops the path from an error of fsys, since that is not the path that the user gave.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

func isSQL(name string) bool {
	return slices.Contains([]string{".sql", ".psql", ".pgsql"}, strings.ToLower(path.Ext(name)))
}

func stem(name string) string { return strings.TrimSuffix(path.Base(name), path.Ext(name)) }

var numbered = regexp.MustCompile(`^[vV]?([0-9]+(?:[._-][0-9]+)*)(?:[._ -]+(.*)|([^0-9].*))?$`)

// named gives f the version and the title that a name such as 0002_add_notes stands for.
func named(f File, name string) File {
	if m := numbered.FindStringSubmatch(name); m != nil {
		f.Version, f.Title = m[1], m[2]+m[3]
	}
	return f
}

var runs = regexp.MustCompile(`[0-9]+|[^0-9]+`)

// naturally compares names with their numbers by value, so that 2_b comes before 10_a.
func naturally(a, b string) int {
	return cmp.Or(slices.CompareFunc(runs.FindAllString(a, -1), runs.FindAllString(b, -1), func(x, y string) int {
		if isDigit(x[0]) && isDigit(y[0]) {
			return compareNumbers(x, y)
		}
		return strings.Compare(x, y)
	}), strings.Compare(a, b))
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// compareNumbers compares two runs of digits of any length.
func compareNumbers(a, b string) int {
	a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

// blank returns only the line ends of text.
func blank(text string) string { return strings.Repeat("\n", strings.Count(text, "\n")) }

// placeholder returns the value that the options or else the tool's settings give a name. Most placeholders name a
// role or a schema, for which any name will do, so one without a value stands for itself.
func (r *reader) placeholder(name string, settings map[string]string) string {
	if value, ok := r.given(name, settings); ok {
		return value
	}
	value := strings.ToLower(notInName.ReplaceAllString(name, "_"))
	r.note("The placeholder %s has no value in the project's files, so %s was used.", name, value)
	return value
}

var notInName = regexp.MustCompile(`\W+`)

func (r *reader) given(name string, settings map[string]string) (string, bool) {
	for _, values := range []map[string]string{r.options.Placeholders, settings} {
		if value, ok := values[name]; ok {
			return value, true
		}
		for _, key := range slices.Sorted(maps.Keys(values)) {
			if strings.EqualFold(strings.TrimPrefix(key, ":"), name) {
				return values[key], true
			}
		}
	}
	return "", false
}

// historyTables has the table in which a tool lists what it has applied.
var historyTables = map[Tool]struct{ name, columns string }{
	Prisma: {"_prisma_migrations", "id varchar(36) primary key, checksum varchar(64) not null, finished_at timestamptz, " +
		"migration_name varchar(255) not null, logs text, rolled_back_at timestamptz, started_at timestamptz not null default now(), " +
		"applied_steps_count integer not null default 0"},
	Drizzle: {"drizzle.__drizzle_migrations", "id serial primary key, hash text not null, created_at bigint"},
	Flyway: {"flyway_schema_history", "installed_rank integer primary key, version varchar(50), description varchar(200) not null, " +
		"type varchar(20) not null, script varchar(1000) not null, checksum integer, installed_by varchar(100) not null, " +
		"installed_on timestamp not null default now(), execution_time integer not null, success boolean not null"},
	Dbmate: {"schema_migrations", "version varchar primary key"},
	Goose:  {"goose_db_version", "id serial primary key, version_id bigint not null, is_applied boolean not null, tstamp timestamp default now()"},
	Folder: {"schema_migrations", "version bigint primary key, dirty boolean not null default false"},
}

// addHistoryTable makes the tool's own table for a project whose SQL names it, as in a REVOKE, and does not make it.
func (r *reader) addHistoryTable() {
	table, ok := historyTables[r.source.Tool]
	if !ok {
		return
	}
	create, name := "create table if not exists "+table.name+" ("+table.columns+"); ", table.name
	if schema, bare, qualified := strings.Cut(name, "."); qualified {
		create, name = "create schema if not exists "+schema+"; "+create, bare
	}
	uses := regexp.MustCompile(`\b` + name + `\b`)
	makes := regexp.MustCompile(`(?i)create\s+table\s[^(;]*\b` + name + `\b`)
	for i, f := range r.source.Files {
		if !strings.Contains(f.Text, name) {
			continue
		}
		if code := sqltext.WithoutComments(f.Text); uses.MatchString(code) {
			if !makes.MatchString(code) {
				r.source.Files[i].Text = create + f.Text
			}
			return
		}
	}
}
