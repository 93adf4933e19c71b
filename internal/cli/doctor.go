package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"pgtrial/internal/agent/program"
	"pgtrial/internal/base/version"
	"pgtrial/internal/report"
	"pgtrial/internal/supabase/database"
	"pgtrial/internal/world"
	"pgtrial/internal/world/postgres"
	"pgtrial/internal/world/sqlgate"
)

type doctorCommand struct {
	*app
	json bool
}

func (a *app) doctorCommand() *cobra.Command {
	c := &doctorCommand{app: a}
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Say what was found, what is missing and how to get it",
		Long:  "Look for PostgreSQL, its extensions, keys, the sandbox and agent programs, and load the project. Nothing is downloaded, and no model is called.",
		Args:  cobra.NoArgs,
		RunE:  a.action(c.run),
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().BoolVar(&c.json, "json", false, "print each finding as a line of JSON")
	a.addFlags(cmd.Flags())
	return cmd
}

// finding is a line of doctor --json.
type finding struct {
	Item   string `json:"item"`
	Status string `json:"status"` // ok, note, missing (and optional) or problem
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

func (c *doctorCommand) tell(f finding) {
	if c.json {
		_ = c.printJSON(f)
		return
	}
	const indent = "\n                    "
	text := fmt.Sprintf("%-8s%-12s%s", f.Status, f.Item, strings.TrimSpace(f.Detail+"\n"+f.Remedy))
	fmt.Fprintln(c.stdout, report.Inert(strings.ReplaceAll(text, "\n", indent)))
}

// problem reports what would stop a run, and takes its exit code from it.
func (c *doctorCommand) problem(item string, err error, remedy string) {
	c.tell(finding{item, "problem", err.Error(), remedy})
	if isUsersMistake(err) {
		c.exit = exitUsage
	} else if c.exit == exitOK {
		c.exit = exitUnmeasured
	}
}

func (c *doctorCommand) run(ctx context.Context, _ []string) error {
	c.tell(finding{Item: "pgtrial", Status: "ok", Detail: fmt.Sprintf("%s for %s/%s", version.String(), runtime.GOOS, runtime.GOARCH)})
	if !sqlgate.NativeParser {
		c.tell(finding{"parser", "note", "this build has no cgo, so the SQL parser takes seconds to start", "Build with a C compiler and CGO_ENABLED=1."})
	}
	c.agents(ctx)
	cache, err := c.cache()
	if err != nil {
		return err
	}
	limit, err := c.cacheBytes()
	if err != nil {
		return err
	}
	entries, held := world.CacheUse(cache)
	c.tell(finding{Item: "cache", Status: "ok", Detail: fmt.Sprintf("%s\ndatabases: %d, in %d MB of the %d MB that %s allows", cache, entries, held>>20, limit>>20, cacheSizeVariable)})

	b, err := c.blueprint()
	if err != nil {
		c.problem("project", err, "")
	}
	finder := c.finder(cache)
	finder.Download = func(context.Context, int) (string, error) {
		return "", errors.New("a run would download it, and doctor does not")
	}
	if !c.attach && !c.postgresFound(ctx, finder, b) || err != nil {
		return nil //nolint:nilerr // it was reported, and set the exit code
	}
	w, err := c.startWith(ctx, b, cache, finder)
	if err != nil {
		c.problem("project", err, "")
		return nil
	}
	c.tell(finding{Item: "project", Status: "ok", Detail: report.Setting(w.Info)})
	for _, note := range w.Info.Notes {
		c.tell(finding{Item: "project", Status: "note", Detail: note})
	}
	return w.Close()
}

// agents says which can run. It starts none of their programs.
func (c *doctorCommand) agents(ctx context.Context) {
	for _, key := range [][2]string{{"ANTHROPIC_API_KEY", "Claude"}, {"OPENAI_API_KEY", "OpenAI's models"}} {
		if c.env(key[0]) == "" {
			c.tell(finding{"key", "missing", fmt.Sprintf("%s is not set, so %s cannot be used", key[0], key[1]), "Set it in the environment or in .env."})
		} else {
			c.tell(finding{Item: "key", Status: "ok", Detail: key[0] + " is set; it was not tried"})
		}
	}
	if found, err := c.needSandbox(ctx, "An agent program, a bash tool or a command check"); err != nil {
		c.tell(finding{Item: "sandbox", Status: "missing", Detail: err.Error()})
	} else {
		c.tell(finding{Item: "sandbox", Status: "ok", Detail: cmp.Or(found.Host.Bubblewrap, "none, as asked")})
	}
	for _, kind := range program.Kinds {
		if path, err := c.findProgram(kind); err != nil {
			c.tell(finding{Item: kind.Name, Status: "missing", Detail: err.Error()})
		} else {
			c.tell(finding{Item: kind.Name, Status: "ok", Detail: path + "; it was not tried"})
		}
	}
}

func (c *doctorCommand) postgresFound(ctx context.Context, finder postgres.Finder, b blueprint) bool {
	preferred := 0
	if b.project != nil {
		preferred = b.project.Config.MajorVersion
	}
	chosen, err := finder.Find(ctx, preferred)
	if err != nil {
		var places []string
		for _, p := range finder.Places {
			if !slices.Contains(places, p.Source) {
				places = append(places, p.Source)
			}
		}
		c.problem("postgres", err, fmt.Sprintf("Places searched: %s. Name a folder with --postgres or PGTRIAL_POSTGRES, or install it:\n%s",
			strings.Join(places, ", "), installing("postgresql", "postgresql@17", "postgresql")))
		return false
	}
	detail := fmt.Sprintf("%s in %s (%s)", chosen.Version, chosen.Bin, chosen.Source)
	if os.Geteuid() == 0 {
		detail += ", run as the user nobody"
	}
	c.tell(finding{Item: "postgres", Status: "ok", Detail: detail})
	usable, unusable := finder.Survey(ctx)
	for _, other := range usable {
		if other.Bin != chosen.Bin {
			c.tell(finding{Item: "postgres", Status: "note", Detail: fmt.Sprintf("also found: %s in %s (%s)", other.Version, other.Bin, other.Source)})
		}
	}
	for _, why := range unusable {
		c.tell(finding{Item: "postgres", Status: "note", Detail: "not usable: " + why.Error()})
	}

	installed := chosen.Extensions(ctx)
	for _, e := range []struct{ item, name, apt, other string }{
		{"contrib", "pgcrypto", "postgresql-contrib", "postgresql"},
		{"pgvector", "vector", fmt.Sprintf("postgresql-%d-pgvector", chosen.Major), "pgvector"},
		{"PostGIS", "postgis", fmt.Sprintf("postgresql-%d-postgis-3", chosen.Major), "postgis"},
	} {
		if slices.Contains(installed, e.name) {
			c.tell(finding{Item: e.item, Status: "ok", Detail: "installed"})
		} else {
			c.tell(finding{e.item, "missing", "If a project asks for it: " + database.Substitution(e.name), "To get the real one:\n" + installing(e.apt, e.other, e.other)})
		}
	}
	return true
}

func installing(apt, brew, conda string) string {
	if conda != "postgresql" {
		conda = "postgresql " + conda
	}
	return fmt.Sprintf("  apt-get install %s   (Debian or Ubuntu, or from apt.postgresql.org)\n  brew install %s\n  conda create -p DIR -c conda-forge %s   (then --postgres DIR)", apt, brew, conda)
}
