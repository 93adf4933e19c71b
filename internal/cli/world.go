package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"pgtrial/evals"
	"pgtrial/internal/eval"
	"pgtrial/internal/report"
	"pgtrial/internal/supabase"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
	"pgtrial/internal/world/postgres"
	"pgtrial/internal/world/sqltext"
)

// blueprint is a world that has been read and checked, and not started.
type blueprint struct {
	project  *project.Project // nil when attaching
	grants   world.Grants
	writable bool
	listen   postgres.Listen
}

func (a *app) blueprint() (blueprint, error) {
	var b blueprint
	if a.attach {
		if a.project != "" || a.grants != "" {
			return b, mistakef("--attach uses a database as it is, so it cannot go with --project or --grants")
		}
		if a.env("DATABASE_URL") == "" {
			return b, mistakef("--attach needs DATABASE_URL, in the environment or in .env")
		}
		return b, nil
	}
	var err error
	if b.grants, err = a.defaultGrants(); err != nil {
		return b, err
	}
	if dir := a.chooseProject(); dir.value == "" {
		b.project, err = eval.BuiltInProject(evals.DefaultProject)
		if exists("supabase") {
			a.progress.Say("note: The supabase folder here is not being used; --project . names it.")
		}
	} else if b.project, err = eval.OpenProject(dir.value); err != nil {
		if _, statErr := os.Stat(dir.value); statErr != nil { // a fault within the folder names its own place
			err = fmt.Errorf("%s: %w", dir.from, err)
		}
	}
	if err != nil {
		return b, mistake{err}
	}
	applyTokenHook(a.config, b.project)
	return b, nil
}

func (a *app) chooseProject() choice {
	return a.choose("project", a.project, "PGTRIAL_PROJECT", a.config.Project)
}

// applyTokenHook takes the hook out of p, if config turns it off. p may be nil.
func applyTokenHook(config eval.Config, p *project.Project) {
	if hook := config.TokenHook; hook != nil && !*hook && p != nil {
		p.Config.Auth.TokenHook = nil
	}
}

// defaultGrants is empty unless the user chose.
func (a *app) defaultGrants() (world.Grants, error) {
	given := a.choose("grants", a.grants, "PGTRIAL_GRANTS", a.config.Grants)
	grants := world.Grants(strings.ToLower(given.value))
	if grants != "" && grants != world.OpenGrants && grants != world.ClosedGrants {
		return "", mistakef("%s: grants are open or closed, not %q", given.from, given.value)
	}
	return grants, nil
}

const builtInProjectFlag = eval.BuiltInPrefix + evals.DefaultProject

var builtInProject = eval.BuiltInTitle(evals.DefaultProject)

func (a *app) finder(cache string) postgres.Finder {
	return postgres.Finder{
		Setting:  a.choose("postgres", a.postgres, "PGTRIAL_POSTGRES", a.config.Postgres).value,
		Places:   postgres.Places(cache, os.Getenv),
		Download: postgres.Downloader{Cache: cache, Mirror: a.env("PGTRIAL_POSTGRES_MIRROR"), Progress: a.progress.Download}.Download,
	}
}

// start brings the world up, and says what it is. The caller closes it.
func (a *app) start(ctx context.Context, b blueprint) (*world.World, error) {
	cache, err := a.cache()
	if err != nil {
		return nil, err
	}
	w, err := a.startWith(ctx, b, cache, a.finder(cache))
	if err != nil {
		return nil, err
	}
	a.introduce(w.Info)
	return w, nil
}

func (a *app) introduce(info world.Info) {
	a.progress.Say("%s", report.Setting(info))
	for _, note := range info.Notes {
		a.progress.Say("note: %s", note)
	}
}

func (a *app) startWith(ctx context.Context, b blueprint, cache string, finder postgres.Finder) (*world.World, error) {
	limits := a.config.Limits
	if b.project == nil {
		return world.Attach(ctx, supabase.Platform{}, a.env("DATABASE_URL"), time.Duration(limits.StatementTimeout), a.secrets.Add)
	}
	o, err := a.options(ctx, b, cache, finder, b.project.Config.MajorVersion)
	if err != nil {
		return nil, err
	}
	return world.Start(ctx, o)
}

// options finds a PostgreSQL for b, of that major version if there is one.
func (a *app) options(ctx context.Context, b blueprint, cache string, finder postgres.Finder, major int) (world.Options, error) {
	cacheBytes, err := a.cacheBytes()
	if err != nil {
		return world.Options{}, err
	}
	install, err := finder.Find(ctx, major)
	if err != nil {
		return world.Options{}, fmt.Errorf("%w\nRun pgtrial doctor to see where it was looked for, and how to get it", err)
	}
	return world.Options{
		Platform: supabase.Platform{Project: b.project}, Install: install, Grants: b.grants, Cache: cache, CacheBytes: cacheBytes, Fresh: a.fresh, Writable: b.writable, Listen: b.listen,
		StatementTimeout: time.Duration(a.config.Limits.StatementTimeout),
		LoadTimeout:      time.Duration(a.config.Limits.LoadTimeout),
		Progress:         func(what string) { a.progress.Say("%s", what) },
	}, nil
}

// withSeed returns b with one more seed, if there is one.
func (b blueprint) withSeed(seed *sqltext.File) blueprint {
	if seed != nil {
		p := *b.project
		p.Seeds = append(slices.Clip(p.Seeds), *seed)
		b.project = &p
	}
	return b
}

func (a *app) folderOptions(ctx context.Context, b blueprint, major int) (world.Options, error) {
	cache, err := a.cache()
	if err != nil {
		return world.Options{}, err
	}
	return a.options(ctx, b, cache, a.finder(cache), major)
}
