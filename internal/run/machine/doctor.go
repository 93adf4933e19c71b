package machine

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"pgtrial/internal/agent/program"
	"pgtrial/internal/base/version"
	"pgtrial/internal/report"
	"pgtrial/internal/supabase/database"
	"pgtrial/internal/world"
	"pgtrial/internal/world/postgres"
	"pgtrial/internal/world/sqlparse"
)

// Finding is a line of doctor --json.
type Finding struct {
	Item   string `json:"item"`
	Status string `json:"status"` // ok, note, missing (and optional) or problem
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
	Err    error  `json:"-"` // for a problem, the error that would stop a run
}

// doctor reports findings as they are made.
type doctor func(Finding)

func (tell doctor) say(status, item, detail, remedy string) {
	tell(Finding{Item: item, Status: status, Detail: detail, Remedy: remedy})
}

func (tell doctor) problem(item string, err error, remedy string) {
	tell(Finding{Item: item, Status: "problem", Detail: err.Error(), Remedy: remedy, Err: err})
}

// Diagnose looks for all that a run may need, and loads the project. It downloads nothing, and starts no agent program.
func (m *Machine) Diagnose(ctx context.Context, each func(Finding)) error {
	tell := doctor(each)
	m.offline = true
	tell.say("ok", "pgtrial", fmt.Sprintf("%s for %s/%s", version.String(), runtime.GOOS, runtime.GOARCH), "")
	if !sqlparse.Native {
		tell.say("note", "parser", "this build has no cgo, so the SQL parser takes seconds to start",
			"Build with a C compiler and CGO_ENABLED=1.")
	}
	tell.agents(ctx, m)
	tell.supabaseServers(m)
	cache, limit, err := m.cacheAndLimit()
	if err != nil {
		return err
	}
	entries, held := world.CacheUse(cache)
	const use = "%s\ndatabases: %d, in %d MB of the %d MB that %s allows"
	tell.say("ok", "cache", fmt.Sprintf(use, cache, entries, held>>20, limit>>20, cacheSizeVariable), "")

	db, err := m.Database(m.flags)
	if err != nil {
		tell.problem("project", err, "")
	}
	tell.functions(m.Functions(), db.Project)
	if !m.flags.Attach && !tell.postgres(ctx, m.finder(cache), db) || err != nil {
		return nil //nolint:nilerr // it was reported as a problem
	}
	w, err := m.Open(ctx, db)
	if err != nil {
		tell.problem("project", err, m.LoadAdvice(err))
		return nil
	}
	tell.say("ok", "project", report.Setting(w.Info), "")
	for _, note := range w.Info.Notes {
		tell.say("note", "project", note, "")
	}
	for _, s := range w.Info.Skipped {
		tell.say("note", "skipped", s.String(), "")
	}
	return w.Close()
}

func (tell doctor) agents(ctx context.Context, m *Machine) {
	for _, key := range [][2]string{{"ANTHROPIC_API_KEY", "Claude"}, {"OPENAI_API_KEY", "OpenAI's models"}} {
		if m.Env(key[0]) == "" {
			tell.say("missing", "key", key[0]+" is not set, so "+key[1]+" cannot be used", "Set it in the environment or in .env.")
		} else {
			tell.say("ok", "key", key[0]+" is set; it was not tried", "")
		}
	}
	if err := m.NeedSandbox(ctx, "An agent program, a bash tool or a command check"); err != nil {
		tell.say("missing", "sandbox", err.Error(), "")
	} else {
		tell.say("ok", "sandbox", cmp.Or(m.Sandbox.Host.Bubblewrap, "none, as asked"), "")
	}
	for _, kind := range program.Kinds {
		if path, err := m.FindProgram(kind); err != nil {
			tell.say("missing", kind.Name, err.Error(), "")
		} else {
			tell.say("ok", kind.Name, path+"; it was not tried", "")
		}
	}
}

// postgres reports on the installs and their extensions. It is false if there is none to use.
func (tell doctor) postgres(ctx context.Context, finder postgres.Finder, db Database) bool {
	preferred := 0
	if db.Project != nil {
		preferred = db.Project.Config.MajorVersion
	}
	chosen, err := finder.Find(ctx, preferred)
	if err != nil {
		var places []string
		for _, p := range finder.Places {
			if !slices.Contains(places, p.Source) {
				places = append(places, p.Source)
			}
		}
		const remedy = "Places searched: %s. Name a folder with --postgres or PGTRIAL_POSTGRES, or install it:\n%s"
		tell.problem("postgres", err, fmt.Sprintf(remedy, strings.Join(places, ", "),
			installing("postgresql", "postgresql@17", "postgresql")))
		return false
	}
	detail := fmt.Sprintf("%s in %s (%s)", chosen.Version, chosen.Bin, chosen.Source)
	if os.Geteuid() == 0 {
		detail += ", run as the user nobody"
	}
	tell.say("ok", "postgres", detail, "")
	usable, unusable := finder.Survey(ctx)
	for _, other := range usable {
		if other.Bin != chosen.Bin {
			tell.say("note", "postgres", fmt.Sprintf("also found: %s in %s (%s)", other.Version, other.Bin, other.Source), "")
		}
	}
	for _, why := range unusable {
		tell.say("note", "postgres", "not usable: "+why.Error(), "")
	}

	installed := chosen.Extensions(ctx)
	for _, e := range []struct{ item, name, apt, other string }{
		{"contrib", "pgcrypto", "postgresql-contrib", "postgresql"},
		{"pgvector", "vector", fmt.Sprintf("postgresql-%d-pgvector", chosen.Major), "pgvector"},
		{"PostGIS", "postgis", fmt.Sprintf("postgresql-%d-postgis-3", chosen.Major), "postgis"},
	} {
		if slices.Contains(installed, e.name) {
			tell.say("ok", e.item, "installed", "")
		} else {
			tell.say("missing", e.item, "If a project asks for it: "+database.Substitution(e.name),
				"To get the real one:\n"+installing(e.apt, e.other, e.other))
		}
	}
	return true
}

func installing(apt, brew, conda string) string {
	if conda != "postgresql" {
		conda = "postgresql " + conda
	}
	return fmt.Sprintf("  apt-get install %s   (Debian or Ubuntu, or from apt.postgresql.org)\n  brew install %s\n"+
		"  conda create -p DIR -c conda-forge %s   (then --postgres DIR)", apt, brew, conda)
}
