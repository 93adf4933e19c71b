package machine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"pgtrial/evals"
	"pgtrial/internal/base/textfile"
	"pgtrial/internal/base/usage"
	"pgtrial/internal/eval"
	"pgtrial/internal/platform"
	"pgtrial/internal/record"
	"pgtrial/internal/report"
	"pgtrial/internal/supabase"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
	"pgtrial/internal/world/postgres"
	"pgtrial/internal/world/sqltext"
)

// ExampleProject is the value of --project for the built-in project that is used by default.
const ExampleProject = eval.BuiltInPrefix + evals.DefaultProject

// Database describes a world that is yet to be started.
type Database struct {
	Project *project.Project // nil for the database at DATABASE_URL
	Grants  world.Grants     // empty unless the user chose
	// KeepGoing is for a worker, whose own flags do not decide it.
	KeepGoing bool
	Writable  bool
	Listen    postgres.Listen
}

// WithSeed returns db with one more seed file. seed may be nil.
func (db Database) WithSeed(seed *sqltext.File) Database {
	if seed != nil {
		db.Project = new(*db.Project)
		db.Project.Seeds = append(slices.Clip(db.Project.Seeds), *seed)
	}
	return db
}

// ProjectDir is the folder that the user named as the project. Its value is empty if there is none.
func (m *Machine) ProjectDir(flags Flags) Setting {
	return m.Choose("project", flags.Project, "PGTRIAL_PROJECT", m.Config.Project)
}

// Grants returns the default grants that the user chose, if any.
func (m *Machine) Grants(flags Flags) (world.Grants, error) {
	given := m.Choose("grants", flags.Grants, "PGTRIAL_GRANTS", m.Config.Grants)
	grants := world.Grants(strings.ToLower(given.Value))
	if grants != "" && grants != world.OpenGrants && grants != world.ClosedGrants {
		return "", usage.Errorf("%s: grants are open or closed, not %q", given.From, given.Value)
	}
	return grants, nil
}

// Database reads the project that the user named, or else the built-in one. With --attach it reads nothing.
func (m *Machine) Database(flags Flags) (db Database, err error) {
	switch {
	case flags.Attach && flags.Project+flags.Grants != "":
		return db, usage.Errorf("--attach uses a database as it is, so it cannot go with --project or --grants")
	case flags.Attach && m.Env("DATABASE_URL") == "":
		return db, usage.Errorf("--attach needs DATABASE_URL, in the environment or in .env")
	case flags.Attach:
		return db, nil
	}
	if db.Grants, err = m.Grants(flags); err != nil {
		return db, err
	}
	if dir := m.ProjectDir(flags); dir.Value == "" {
		db.Project, err = eval.BuiltInProject(evals.DefaultProject)
		if textfile.Exists("supabase") {
			m.Note("The supabase folder here is not being used; --project . names it.")
		}
	} else if db.Project, err = eval.OpenProject(dir.Value, m.Config.Plain); err != nil {
		if _, statErr := os.Stat(dir.Value); statErr != nil { // an error within the folder names its own file
			err = fmt.Errorf("%s: %w", dir.From, err)
		}
	}
	if err == nil && db.Project.Plain != nil && db.Grants != "" {
		err = fmt.Errorf("default grants are Supabase's, and %s is on plain PostgreSQL; leave them out", db.Project.Name)
	}
	m.Config.ApplyTokenHook(db.Project)
	m.protectFunctions(db.Project)
	return db, usage.Mark(err)
}

func (m *Machine) finder(cache string) postgres.Finder {
	downloader := postgres.Downloader{Cache: cache, Mirror: m.Env("PGTRIAL_POSTGRES_MIRROR"), Progress: m.Progress.Download}
	finder := postgres.Finder{
		Setting:  m.Choose("postgres", m.flags.Postgres, "PGTRIAL_POSTGRES", m.Config.Postgres).Value,
		Places:   postgres.Places(cache, os.Getenv),
		Download: downloader.Download,
	}
	if m.offline {
		finder.Download = func(context.Context, int) (string, error) {
			return "", errors.New("a run would download it, and doctor does not")
		}
	}
	return finder
}

// Options finds a PostgreSQL for db, and prefers that major version. It returns all that is needed to start the world.
func (m *Machine) Options(ctx context.Context, db Database, major int) (world.Options, error) {
	cache, cacheBytes, err := m.cacheAndLimit()
	if err != nil {
		return world.Options{}, err
	}
	install, err := m.finder(cache).Find(ctx, major)
	if err != nil {
		return world.Options{}, fmt.Errorf("%w\nRun pgtrial doctor to see where it was looked for, and how to get it", err)
	}
	return world.Options{
		Platform: platform.Of(db.Project, m.Functions()),
		Grants:   db.Grants, Writable: db.Writable, Listen: db.Listen,
		Install: install, Cache: cache, CacheBytes: cacheBytes, Fresh: m.flags.Fresh, KeepGoing: m.keepGoing(db),
		StatementTimeout: time.Duration(m.Config.Limits.StatementTimeout),
		LoadTimeout:      time.Duration(m.Config.Limits.LoadTimeout),
		Progress:         func(what string) { m.Say("%s", what) },
	}, nil
}

// Open starts db's world, or attaches to it. The caller closes it.
func (m *Machine) Open(ctx context.Context, db Database) (*world.World, error) {
	if db.Project == nil {
		timeout := time.Duration(m.Config.Limits.StatementTimeout)
		return world.Attach(ctx, supabase.Platform{}, m.Env("DATABASE_URL"), timeout, m.Secrets.Add)
	}
	o, err := m.Options(ctx, db, db.Project.Config.MajorVersion)
	if err != nil {
		return nil, err
	}
	return world.Start(ctx, o)
}

// Start is Open followed by Describe.
func (m *Machine) Start(ctx context.Context, db Database) (*world.World, error) {
	w, err := m.Open(ctx, db)
	if err == nil {
		m.Describe(w.Info)
	}
	return w, err
}

// Describe tells the user which project and PostgreSQL are in use.
func (m *Machine) Describe(info record.WorldInfo) {
	m.Say("%s", report.Setting(info))
	m.Note(info.Notes...)
}

// Cache returns the folder for loaded projects and for downloads of PostgreSQL.
func (m *Machine) Cache() (string, error) {
	if dir := m.Env("PGTRIAL_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	if dir, err := os.UserCacheDir(); err == nil {
		return filepath.Join(dir, "pgtrial"), nil
	}
	// There is no home, as under env -i. Others can write to the temporary folder, so a cache there must be ours alone.
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("pgtrial.cache.%d", os.Geteuid()))
	_ = os.Mkdir(dir, 0o755)
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() || info.Mode()&0o022 != 0 || !ownedByUs(info) {
		return "", errors.New("there is no folder for the cache; set HOME or PGTRIAL_CACHE")
	}
	return dir, nil
}

func ownedByUs(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid()
}

const cacheSizeVariable = "PGTRIAL_CACHE_SIZE"

var sizeWithUnit = regexp.MustCompile(`^(\d{1,7}(?:\.\d+)?) ?([MG])(?:I?B)?$`)

// cacheAndLimit returns the cache's folder, and the most bytes that its databases may take.
func (m *Machine) cacheAndLimit() (dir string, limit int64, err error) {
	given := m.Env(cacheSizeVariable)
	if dir, err = m.Cache(); err != nil || given == "" {
		return dir, world.DefaultCacheBytes, err
	}
	match := sizeWithUnit.FindStringSubmatch(strings.ToUpper(given))
	if match == nil {
		return "", 0, usage.Errorf("%s must be a size such as 500MB or 2GB, not %q", cacheSizeVariable, given)
	}
	size, err := strconv.ParseFloat(match[1], 64)
	unit := map[string]float64{"M": 1 << 20, "G": 1 << 30}[match[2]]
	return dir, max(1, int64(size*unit)), err // a world would take 0 for the default
}
