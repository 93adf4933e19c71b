package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"pgtrial/internal/agent"
	"pgtrial/internal/agent/environment"
	"pgtrial/internal/agent/program"
	"pgtrial/internal/agent/sandbox"
	"pgtrial/internal/base/usage"
	"pgtrial/internal/record"
	"pgtrial/internal/report"
	"pgtrial/internal/run"
	"pgtrial/internal/supabase"
	"pgtrial/internal/supabase/gateway"
	"pgtrial/internal/supabase/logs"
	"pgtrial/internal/supabase/management"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/supabase/token"
	"pgtrial/internal/world/postgres"
)

type hosting struct {
	command
	port, dbPort  int
	services      string
	envLines, log bool
}

func upCommand(a *app) *cobra.Command {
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
	c := new(hosting)
	c.define(a, cmd, func(ctx context.Context, args []string) error {
		switch {
		case c.spec.Attach:
			return usage.Errorf("up cannot go with --attach: the API writes, and an attached database is never changed")
		case min(c.port, c.dbPort) < 0 || max(c.port, c.dbPort) > 65535:
			return usage.Errorf("a port is from 0 to 65535")
		case len(args) == 0 && c.spec.Page+c.spec.Judge != "":
			return usage.Errorf("--page and --judge need an EVAL")
		case len(args) == 0:
			return c.hostProject(ctx)
		case c.log || c.services != "":
			return usage.Errorf("--log and --services cannot go with an EVAL")
		}
		return c.hostEval(ctx, args[0])
	})
	c.flags.BoolVar(&c.json, "json", false, "print the URLs and keys as one line of JSON")
	c.flags.BoolVar(&c.envLines, "env", false, "print them as NAME=VALUE lines")
	c.flags.IntVar(&c.port, "port", 0,
		"the API's `PORT`, or 0 for any (default: config.toml's or 54321 if that is free, else any)")
	c.flags.IntVar(&c.dbPort, "db-port", 0, "the database's `PORT`, likewise (54322)")
	c.flags.BoolVar(&c.log, "log", false, "print a line for each request, on stderr")
	c.flags.StringVar(&c.services, "services", "",
		"`WHOSE` servers to run: builtin, real, real-auth or real-postgrest (default builtin)")
	c.flags.StringVar(&c.spec.Page, "page", "", "the `VERSION` of EVAL's docs page to serve, as for run")
	c.flags.StringVar(&c.spec.Judge, "judge", "",
		"the model for EVAL's judge checks, as a `SPEC` (default: JUDGE_MODEL, else pgtrial.yaml's, else none)")
	cmd.MarkFlagsMutuallyExclusive("json", "env")
	c.writingFlags()
	return cmd
}

// listenAt insists on the port that flag gives, and without one prefers the usual port.
func (c *hosting) listenAt(flag string, usual int) postgres.Listen {
	if !c.spec.Given[flag] {
		return postgres.Listen{TCP: true, Port: usual}
	}
	port, _ := c.flags.GetInt(flag)
	return postgres.Listen{TCP: true, Port: port, Exact: true}
}

func (c *hosting) hostProject(ctx context.Context) error {
	db, err := c.Database(c.spec.Flags)
	if err != nil {
		return err
	}
	if db.Project.Plain != nil {
		return c.hostPlain(ctx, db)
	}
	port := c.listenAt("port", db.Project.Config.API.Port)
	options := supabase.APIOptions{Port: port.Port, ExactPort: port.Exact, BodyBytes: int64(c.Config.Limits.BodyBytes)}
	options.Logs = &logs.Store{}
	if options.PostgREST, options.Auth, err = c.FindServices(c.services); err != nil {
		return err
	}
	db.Writable, db.Listen = true, c.listenAt("db-port", db.Project.Config.DBPort)
	ready := make(chan struct{}) // the log waits until the keys have been printed
	options.Watch = func(e gateway.Entry) {
		<-ready
		c.show(e)
	}

	w, err := c.Start(ctx, db)
	if err != nil {
		return err
	}
	defer w.Close()
	api, err := supabase.Serve(ctx, w, options)
	if err != nil {
		return err
	}
	c.noteIfMoved("API", options.Port, api.URL)
	c.noteIfMoved("database", db.Listen.Port, api.DBURL)
	manager := &management.Server{
		Token: management.NewToken(), Project: func(context.Context) (*supabase.API, error) { return api, nil },
		Timeout: time.Duration(c.Config.Limits.MigrationTimeout), BodyBytes: options.BodyBytes, Watch: func(call management.Call) {
			if <-ready; c.log || call.Status >= http.StatusInternalServerError {
				c.Say("%d %s of the Management API", call.Status, call.Line)
			}
		},
	}
	var ports sandbox.Ports
	defer ports.Close()
	managementURL, err := ports.Serve(ctx, 0, manager)
	if err == nil {
		err = c.print(append(keyValues(api.URL, api.DBURL, api.Keys), managementValues(managementURL, manager.Token)...), map[string]any{})
	}
	c.Say("Ready. Press Ctrl-C to stop, and to discard the data.")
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

func (c *hosting) noteIfMoved(what string, port int, address string) {
	if got, err := url.Parse(address); err == nil && port != 0 && got.Port() != strconv.Itoa(port) {
		c.Say("note: Port %d is in use, so the %s has another.", port, what)
	}
}

// show prints a request if --log asks for it, or if it failed for a reason that the client is not told.
func (c *hosting) show(e gateway.Entry) {
	if c.log || e.Cause != "" {
		c.Say("%d %s %.500s as %s (%.1f ms)",
			e.Status, e.Method, strings.TrimSuffix(e.Path+"?"+e.Query, "?"), cmp.Or(e.User, e.Role, "anon"), e.DurationMS)
	}
	if e.Cause != "" {
		c.Say("    %.1000s", e.Cause)
	}
}

// keyValues have the Supabase CLI's names.
func keyValues(apiURL, dbURL string, keys *token.Keys) [][2]string {
	return [][2]string{
		{"API_URL", apiURL}, {"DB_URL", dbURL},
		{"PUBLISHABLE_KEY", keys.Publishable}, {"SECRET_KEY", keys.SecretKey},
		{"ANON_KEY", keys.Anon}, {"SERVICE_ROLE_KEY", keys.ServiceRole}, {"JWT_SECRET", keys.Secret},
	}
}

func managementValues(url, token string) [][2]string {
	return [][2]string{{"MANAGEMENT_URL", url}, {"MANAGEMENT_TOKEN", token}, {"PROJECT_REF", project.Ref}}
}

// print writes all at once, so that a script that sees one value can use them all.
// With --json the values are added to object.
func (c *hosting) print(values [][2]string, object map[string]any) error {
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
	return c.printf("%s", &text)
}

// hostEval runs a trial whose agent is whoever sits at the terminal.
func (c *hosting) hostEval(ctx context.Context, name string) error {
	bound := map[int]net.Listener{}
	for flag, usual := range map[string]int{"port": environment.APIPort, "db-port": environment.DBPort} {
		want := c.listenAt(flag, usual)
		listener, err := postgres.Bind(ctx, want.Port)
		if bound[usual] = listener; err == nil {
			defer listener.Close()
		} else if want.Exact {
			return err
		}
	}
	t, err := run.Attend(ctx, c.Machine, c.spec, name, agent.Func(func(ctx context.Context, job agent.Job) (agent.Result, error) {
		job.Env.Ports.Bound = bound
		return c.attend(ctx, job)
	}))
	if err != nil {
		return err
	}
	return c.printScore(c.prose(), t)
}

// prose is where text for a person goes. With --env, stdout has only the variables.
func (c *hosting) prose() io.Writer {
	if c.envLines {
		return c.stderr
	}
	return c.stdout
}

// attend shows the job, and waits for Enter. What is typed before that is the answer.
func (c *hosting) attend(ctx context.Context, job agent.Job) (agent.Result, error) {
	access, err := job.Env.Open()
	if err != nil {
		return agent.Result{}, err
	}
	tools, err := job.Env.ServeTools(&job.Env.Ports, job.Env.Kit)
	if err != nil {
		return agent.Result{}, err
	}
	managementURL, managementToken, err := job.Env.ServeManagement(&job.Env.Ports, nil)
	if err != nil {
		return agent.Result{}, err
	}
	job.Transcript.Add(record.Step{Turn: &record.Turn{Note: "The agent was not watched, so its turns and its cost are unknown."}})
	if err := c.printJob(job, access, tools, managementValues(managementURL, managementToken)); err != nil {
		return agent.Result{}, err
	}
	if job.Env.Page != nil {
		c.Say("note: A read of the docs page counts only through the tool fetch_page.")
	}
	c.Say("Ready. Press Enter to score the work, or Ctrl-C to stop.")

	typed := make(chan string, 1)
	go func() {
		// With no input at all, as in the background, it stays up until it is interrupted.
		if line, err := bufio.NewReader(os.Stdin).ReadString('\n'); err == nil {
			typed <- strings.TrimSpace(line)
		}
	}()
	select {
	case answer := <-typed:
		return agent.Result{Answer: answer, Stop: record.Answered}, nil
	case <-ctx.Done():
		return agent.Result{Stop: record.OutOfTime}, nil
	}
}

func (c *hosting) printJob(job agent.Job, access *environment.Access, tools string, managed [][2]string) error {
	values := append(append(keyValues(access.APIURL, access.DBURL, access.Keys), managed...), [2]string{"MCP_URL", tools})
	for _, optional := range [][2]string{{"ACCESS_TOKEN", access.Token}, {"WORKSPACE", access.Workspace}} {
		if optional[1] != "" {
			values = append(values, optional)
		}
	}
	config := map[string]any{"mcpServers": map[string]any{program.Server: map[string]string{"type": "http", "url": tools}}}
	if err := c.print(values, map[string]any{"PROMPT": job.Prompt, "MCP_CONFIG": config}); err != nil || c.json {
		return err
	}
	indented, _ := json.MarshalIndent(config, "", "  ")
	_, err := fmt.Fprintf(c.prose(), "\nThe MCP configuration:\n\n%s\n\nThe prompt:\n\n%s\n\n",
		indented, report.Inert(job.Prompt))
	return err
}
