package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"pgtrial/internal/agent/environment"
	"pgtrial/internal/base/suggest"
	"pgtrial/internal/supabase"
	"pgtrial/internal/supabase/gateway"
	"pgtrial/internal/supabase/token"
	"pgtrial/internal/world/postgres"
)

type upCommand struct {
	*app
	port, dbPort          int
	services, page, judge string
	json, envLines, log   bool
}

func (a *app) upCommand() *cobra.Command {
	c := &upCommand{app: a}
	cmd := &cobra.Command{
		Use:   "up [EVAL]",
		Short: "Start a project with its Data API and Auth, and keep it until interrupted",
		Long: `Start a disposable copy of a project, with a Supabase-compatible Data API and Auth,
and print its URLs and keys. The keys are new each time, and the data goes when it stops.

With EVAL, an eval folder or a built-in eval's id, it also lays out the workspace and prints
the prompt and an MCP configuration, for an editor's agent or a person. Enter scores the work.`,
		Example: `  pgtrial up --project .
  pgtrial up --project . --env > up.env
  pgtrial up build-habit-tracker-strict`,
		Args: cobra.MaximumNArgs(1),
	}
	cmd.RunE = a.action(func(ctx context.Context, args []string) error {
		exactPort, exactDBPort := cmd.Flags().Changed("port"), cmd.Flags().Changed("db-port")
		switch {
		case c.attach:
			return mistakef("up cannot go with --attach: the API writes, and an attached database is never changed")
		case min(c.port, c.dbPort) < 0 || max(c.port, c.dbPort) > 65535:
			return mistakef("a port is from 0 to 65535")
		case len(args) == 0 && c.page+c.judge != "":
			return mistakef("--page and --judge need an EVAL")
		case len(args) == 0:
			return c.run(ctx, exactPort, exactDBPort)
		case c.log || c.services != "":
			return mistakef("--log and --services cannot go with an EVAL")
		}
		return c.runEval(ctx, args[0], map[int]postgres.Listen{
			environment.APIPort: listenAt(c.port, exactPort, environment.APIPort), environment.DBPort: listenAt(c.dbPort, exactDBPort, environment.DBPort),
		})
	})
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&c.json, "json", false, "print the URLs and keys as one line of JSON")
	flags.BoolVar(&c.envLines, "env", false, "print them as NAME=VALUE lines")
	flags.IntVar(&c.port, "port", 0, "the API's `PORT`, or 0 for any (default: config.toml's or 54321 if that is free, else any)")
	flags.IntVar(&c.dbPort, "db-port", 0, "the database's `PORT`, likewise (54322)")
	flags.BoolVar(&c.log, "log", false, "print a line for each request, on stderr")
	flags.StringVar(&c.services, "services", "", "`WHOSE` servers to run: builtin, real, real-auth or real-postgrest (default builtin)")
	flags.StringVar(&c.page, "page", "", "the `VERSION` of EVAL's docs page to serve, as for run")
	flags.StringVar(&c.judge, "judge", "", "the model for EVAL's judge checks, as a `SPEC` (default: JUDGE_MODEL, else pgtrial.yaml's, else none)")
	cmd.MarkFlagsMutuallyExclusive("json", "env")
	a.addWritingFlags(flags)
	return cmd
}

// listenAt insists on a port that was given, and otherwise prefers the usual one.
func listenAt(port int, given bool, usual int) postgres.Listen {
	if !given {
		port = usual
	}
	return postgres.Listen{TCP: true, Port: port, Exact: given}
}

func (c *upCommand) run(ctx context.Context, exactPort, exactDBPort bool) error {
	b, err := c.blueprint()
	if err != nil {
		return err
	}
	options := supabase.APIOptions{Port: listenAt(c.port, exactPort, b.project.Config.API.Port).Port, ExactPort: exactPort, BodyBytes: int64(c.config.Limits.BodyBytes)}
	if options.PostgREST, options.Auth, err = c.programs(); err != nil {
		return err
	}
	b.writable, b.listen = true, listenAt(c.dbPort, exactDBPort, b.project.Config.DBPort)
	ready := make(chan struct{}) // until then, the terminal is not the log's to write to
	options.Watch = func(e gateway.Entry) {
		<-ready
		c.show(e)
	}

	w, err := c.start(ctx, b)
	if err != nil {
		return err
	}
	defer w.Close()
	api, err := supabase.Serve(ctx, w, options)
	if err != nil {
		return err
	}
	c.noteIfMoved("API", options.Port, api.URL)
	c.noteIfMoved("database", b.listen.Port, api.DBURL)
	err = c.print(keyValues(api.URL, api.DBURL, api.Keys), map[string]any{})
	c.progress.Say("Ready. Press Ctrl-C to stop, and to discard the data.")
	close(ready)
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return nil
	case <-w.Lost():
		return errors.New("PostgreSQL stopped unexpectedly")
	}
}

func (c *upCommand) noteIfMoved(what string, port int, address string) {
	if got, err := url.Parse(address); err == nil && port != 0 && got.Port() != strconv.Itoa(port) {
		c.progress.Say("note: Port %d is in use, so the %s has another.", port, what)
	}
}

// show prints a request if --log asks for it, or if only we know why it failed.
func (c *upCommand) show(e gateway.Entry) {
	if c.log || e.Cause != "" {
		c.progress.Say("%d %s %.500s as %s (%.1f ms)", e.Status, e.Method, strings.TrimSuffix(e.Path+"?"+e.Query, "?"), cmp.Or(e.User, e.Role, "anon"), e.DurationMS)
	}
	if e.Cause != "" {
		c.progress.Say("    %.1000s", e.Cause)
	}
}

// programs finds the real servers that --services asks for.
func (c *upCommand) programs() (postgrest, auth string, err error) {
	find := func(variable, hint string, names ...string) (string, error) {
		if given := c.env(variable); given != "" {
			names = []string{given}
		}
		for _, name := range names {
			if path, err := exec.LookPath(name); err == nil {
				return filepath.Abs(path)
			}
		}
		return "", mistakef("--services: the program %s was not found. Put it on PATH or name it in %s; it comes from %s", names[0], variable, hint)
	}
	var errs [2]error
	services := cmp.Or(c.services, c.env("PGTRIAL_SERVICES"), "builtin")
	if services == "real" || services == "real-postgrest" {
		postgrest, errs[0] = find("PGTRIAL_POSTGREST", "github.com/PostgREST/postgrest/releases", "postgrest")
	}
	if services == "real" || services == "real-auth" {
		auth, errs[1] = find("PGTRIAL_AUTH", "github.com/supabase/auth/releases", "auth", "gotrue")
	}
	if err := errors.Join(errs[:]...); err != nil || services == "builtin" || postgrest+auth != "" {
		return postgrest, auth, err
	}
	return "", "", mistakef("--services: %s", suggest.Unknown("choice", services, []string{"builtin", "real", "real-auth", "real-postgrest"}))
}

// keyValues have the Supabase CLI's names.
func keyValues(apiURL, dbURL string, keys *token.Keys) [][2]string {
	return [][2]string{
		{"API_URL", apiURL}, {"DB_URL", dbURL},
		{"PUBLISHABLE_KEY", keys.Publishable}, {"SECRET_KEY", keys.SecretKey},
		{"ANON_KEY", keys.Anon}, {"SERVICE_ROLE_KEY", keys.ServiceRole}, {"JWT_SECRET", keys.Secret},
	}
}

// print writes all at once, so that a script that sees one value can use them all.
// With --json the values are added to object.
func (c *upCommand) print(values [][2]string, object map[string]any) error {
	var text strings.Builder
	for _, v := range values {
		if object[v[0]] = v[1]; c.envLines {
			fmt.Fprintf(&text, "%s=%s\n", v[0], v[1])
		} else {
			fmt.Fprintf(&text, "%-18s%s\n", v[0], v[1])
		}
	}
	if c.json {
		return c.printJSON(object)
	}
	_, err := fmt.Fprint(c.stdout, text.String())
	return err
}
