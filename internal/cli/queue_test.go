package cli_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"pgtrial/internal/agent/model/modeltest"
	"pgtrial/internal/record"
	"pgtrial/internal/run/remote/remotetest"
	"pgtrial/internal/run/runtest"
	"pgtrial/internal/run/store"
)

// running is a pgtrial that has been started, and what it has printed.
type running struct {
	*exec.Cmd
	t    *testing.T
	over chan struct{} // closed when it has ended

	mu  sync.Mutex
	out bytes.Buffer
}

func begin(t *testing.T, cmd *exec.Cmd) *running {
	t.Helper()
	r := &running{Cmd: cmd, t: t, over: make(chan struct{})}
	cmd.Stdout, cmd.Stderr, cmd.Cancel = r, r, func() error { return cmd.Process.Signal(os.Interrupt) }
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait()
		close(r.over)
	}()
	t.Cleanup(func() {
		if <-r.over; t.Failed() {
			t.Logf("%s:\n%s", cmd.Args[1:], r.printed())
		}
	})
	return r
}

func (r *running) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.out.Write(p)
}

func (r *running) printed() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.out.String()
}

func (r *running) says(text string) {
	r.t.Helper()
	remotetest.Eventually(r.t, text, func() bool {
		select {
		case <-r.over:
			return true
		default:
			return strings.Contains(r.printed(), text)
		}
	})
	if !strings.Contains(r.printed(), text) {
		r.t.Fatalf("%s ended, and did not say %q", r.Args[1:], text)
	}
}

func (r *running) exits(code int, texts ...string) {
	r.t.Helper()
	if <-r.over; r.ProcessState.ExitCode() != code {
		r.t.Fatalf("%s: exit code %d, want %d", r.Args[1:], r.ProcessState.ExitCode(), code)
	}
	for _, text := range texts {
		if !strings.Contains(r.printed(), text) {
			r.t.Errorf("%s did not say %q", r.Args[1:], text)
		}
	}
}

// fleet is a queue, a scripted model, and a folder of evals. Its coordinators have no API key and no PostgreSQL.
type fleet struct {
	*remotetest.Server
	t     *testing.T
	home  *exec.Cmd // never started; it has the folder, and a worker's environment
	model *modeltest.Server
}

func newFleet(t *testing.T, archive string, script func(modeltest.Request) modeltest.Reply) *fleet {
	t.Helper()
	model := modeltest.New(script)
	t.Cleanup(func() {
		model.CloseClientConnections()
		model.Close()
	})
	f := &fleet{remotetest.Start(t), t, command(t, append(runtest.Env(t, model), "PATH=/usr/bin:/bin")), model}
	if err := os.CopyFS(f.home.Dir, runtest.Files(archive)); err != nil {
		t.Fatal(err)
	}
	return f
}

// worker starts a worker in an empty folder. env overrides the variables that it would have.
func (f *fleet) worker(env []string, args ...string) *running {
	w := begin(f.t, command(f.t, slices.Concat(f.home.Env, env), append([]string{"worker", "--queue", f.URL}, args...)...))
	w.says("is waiting for runs")
	return w
}

// lead starts a coordinator: "pgtrial run --queue".
func (f *fleet) lead(args ...string) *running {
	cmd := within(f.t, f.home, append([]string{"run", "--queue", f.URL}, args...)...)
	cmd.Env = []string{"PGTRIAL_POSTGRES=/absent", "PGTRIAL_POSTGRES_MIRROR=http://127.0.0.1:9"}
	return begin(f.t, cmd)
}

func (f *fleet) local(args ...string) *running {
	return begin(f.t, within(f.t, f.home, append([]string{"run"}, args...)...))
}

// stored reads a run, and fails the test if any trial is stored twice.
func (f *fleet) stored(name string) *store.Stored {
	f.t.Helper()
	run, err := store.Open(filepath.Join(f.home.Dir, name))
	if err != nil {
		f.t.Fatal(err)
	} else if len(run.Earlier) > 0 {
		f.t.Errorf("%d trials of %s are stored twice", len(run.Earlier), name)
	}
	return run
}

// same compares two runs, with their evidence, in all but their times and flags.
func (f *fleet) same(local, queued string) {
	f.t.Helper()
	type whole struct {
		Meta     *record.Meta
		Trials   map[record.Key]*record.Trial
		Evidence map[record.Key]*record.Evidence
	}
	read := func(name string) whole {
		run := f.stored(name)
		w := whole{run.Meta, map[record.Key]*record.Trial{}, map[record.Key]*record.Evidence{}}
		for _, t := range run.Trials {
			ev, err := run.Evidence(t)
			if w.Trials[t.Key()], w.Evidence[t.Key()] = t, ev; err != nil {
				f.t.Fatal(err)
			}
		}
		return w
	}
	varying := cmp.FilterPath(func(p cmp.Path) bool {
		return slices.Contains([]string{".DurationMS", ".Started", ".Finished", ".Flags", ".Queue"}, p.Last().String())
	}, cmp.Ignore())
	version := regexp.MustCompile(`"version":"\d{14}"`) // a migration's, which is the time
	timeless := cmp.Comparer(func(a, b string) bool { return version.ReplaceAllString(a, "") == version.ReplaceAllString(b, "") })
	if diff := cmp.Diff(read(local), read(queued), varying, timeless, cmpopts.EquateEmpty()); diff != "" {
		f.t.Errorf("%.5000s", diff)
	}
}

const ownFiles = `
-- pgtrial.yaml --
project: app
evals: [evals]
grants: open
limits: {rows: 1}
prices: {claude-own: {input: 1, output: 2}}
experiments:
  scripted: {agent: reference}
  skilled: {agent: claude-own, page: live, judge: none, system_prompt: Be brief., skills: [skills]}
-- skills/sql/SKILL.md --
---
name: sql
description: How to write it.
---
Use lower case.
-- app/.env --
UNREAD=1
-- app/supabase/config.toml --
[db.seed]
sql_paths = ["../../shared/*.sql"]
-- app/supabase/migrations/1_notes.sql --
create table notes (body text);
-- app/supabase/migrations/notes.txt --
-- shared/rows.sql --
insert into notes values ('of the app'), ('cut off');
-- other/seed.sql --
create table notes as select 'of the other' as body;
-- evals/questions/tasks.yaml --
- {id: app, prompt: app, actingUser: null, checks: {expectAnswerContains: of the app}, solution: &read {calls: [{tool: run_readonly_sql, args: {sql: table notes}}], answer: "{{result}}"}}
- {id: other, project: ../../other, prompt: other, actingUser: null, checks: {expectAnswerContains: of the app}, solution: *read}
-- evals/questions/tasks.seed.sql --
create table seeded ();
-- evals/builds/table/PROMPT.md --
Make a table. See PAGE for how.
-- evals/builds/table/pages/v1.md --
A pinned page.
-- evals/builds/table/remote/project.sql --
create table old ();
-- evals/builds/table/checks.yaml --
checks:
  - {id: made, sql: {query: table made, expect: {min_rows: 1}}}
-- evals/builds/table/solutions/good/expect.yaml --
reference: true
-- evals/builds/table/solutions/good/made.sql --
create table made as select 1;
-- evals/builds/files/PROMPT.md --
Make a table.
-- evals/builds/files/local/supabase/migrations/1_old.sql --
create table old as select 1;
-- evals/builds/files/checks.yaml --
checks:
  - {id: made, sql: {query: table made, expect: {min_rows: 1}}}
-- evals/builds/files/solutions/good/expect.yaml --
reference: true
-- evals/builds/files/solutions/good/supabase/migrations/2_made.sql --
create table made as table old;
`

func TestAQueuedRunIsTheSameAsALocalOne(t *testing.T) {
	t.Parallel()
	var fetched atomic.Int32
	docs := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fetched.Add(1)
		fmt.Fprintln(w, "A live page.")
	}))
	defer docs.Close()
	f := newFleet(t, strings.ReplaceAll(ownFiles, "PAGE", docs.URL+"/tables.md"), func(r modeltest.Request) modeltest.Reply {
		switch r.Turn {
		case 0:
			return modeltest.SQL("table notes")
		case 1:
			return modeltest.Reply{Calls: []modeltest.Call{{Name: "load_skill", Args: map[string]string{"name": "sql"}}}}
		}
		return modeltest.Reply{Text: strings.Join(r.Results, " ") + " " + modeltest.Key}
	})
	// The worker's own settings are not the run's.
	w := f.worker([]string{"PGTRIAL_GRANTS=closed", "PGTRIAL_PROJECT=/absent", "JUDGE_MODEL=claude", "PGTRIAL_LIMIT_ROWS=50"},
		"--sandbox", "none")
	f.Exec(`create table passed (text text);
		create function keep() returns trigger language plpgsql as $$ begin
			insert into public.passed select encode(value::bytea, 'escape') from jsonb_each_text(to_jsonb(new)) where key in ('work_order', 'terms', 'result');
			return null;
		end $$;
		create trigger keep after insert or update of terms on pgtrial_queue.runs for each row execute function keep();
		create trigger keep after insert on pgtrial_queue.results for each row execute function keep()`)
	f.local("--out", "local", "--sandbox", "none").exits(1, "3 passed, 1 failed")
	once := fetched.Load()
	f.lead("--out", "queued").exits(1, "has joined")
	f.same("local", "queued")
	if n := fetched.Load(); once == 0 || n != 2*once {
		t.Errorf("the live page was fetched %d times for the local run, and %d in all", once, n)
	}

	if f.Count("passed where text like '%Use lower case.%[redacted]%'") == 0 {
		t.Error("no result passed through the queue with the skill, and with the key masked")
	}
	const unread = "VU5SRUFEPTEK" // app/.env, as a file is sent
	for _, secret := range []string{modeltest.Key, remotetest.Password, unread} {
		if f.Count("passed where strpos(text, '"+secret+"') > 0") > 0 {
			t.Errorf("%s passed through the queue", secret)
		}
	}
	if flags := f.stored("queued").Meta.Settings.Flags; len(flags) > 0 {
		t.Errorf("the run kept the flags %v", flags)
	}

	// The same worker serves the next run, which is of the built-in suite.
	if err := os.Remove(filepath.Join(f.home.Dir, "pgtrial.yaml")); err != nil {
		t.Fatal(err)
	}
	f.lead("builtin", "--shard", "1/3").exits(0, "3 passed")
	if n := f.Rows(); n > 0 {
		t.Errorf("%d rows are left in the queue", n)
	}
	_ = w.Process.Signal(os.Interrupt)
	w.exits(130)
}

const guardedFiles = `
-- tasks.yaml --
- {id: a, prompt: a, actingUser: null, checks: {expectAnswerContains: done}}
-- typo.yaml --
- {id: a, prompt: a, actingUser: bobb@acme.test}
-- careless.yaml --
- {id: a, prompt: ` + remotetest.Password + `, actingUser: null}
-- build/PROMPT.md --
Build it.
-- build/local/README.md --
-- build/checks.yaml --
checks: [{id: made, sql: {query: select 1, expect: {min_rows: 1}}}]
-- fetching/PROMPT.md --
Build it.
-- fetching/local/README.md --
-- fetching/checks.yaml --
checks: [{id: made, command: {run: "true", hosts: [allowed.test, other.test]}}]
-- pgtrial.yaml --
experiments:
  served: {agent: reference, mcp_servers: {mine: {command: touch, args: [started]}}}
  open: {agent: reference, hosts: [example.test]}
`

func TestAWorkerSaysWhatItLacksOrMayNotDo(t *testing.T) {
	t.Parallel()
	f := newFleet(t, guardedFiles, func(modeltest.Request) modeltest.Reply { return modeltest.Reply{Text: "done"} })
	f.lead("tasks.yaml", "--agent", "claude", "--queue-wait", "1ms").exits(3, "no worker has served the run for 1ms")
	f.lead("careless.yaml", "--agent", "claude").exits(2, "careless.yaml holds the queue's password")
	f.lead("tasks.yaml", "--agent", "claude", "--attach").exits(2, "--attach cannot go with --queue")
	begin(t, within(t, f.home, "worker", "--queue", "postgres://u:"+remotetest.Password+"@[")).exits(2, "it is not a URL")
	begin(t, within(t, f.home, "worker", "--queue", f.URL, "--allow-host", "http://a.test")).exits(2, "is not a host")

	const own = `exec:echo '{"answer": "done"}'`
	early := f.lead("tasks.yaml", "--agent", own, "--out", "early")
	early.says("No worker is serving this run")
	w := f.worker([]string{"ANTHROPIC_API_KEY=", "PGTRIAL_BWRAP=/absent"}, "--agent", own, "--allow-host", "allowed.test")
	early.exits(0, "1 passed")
	refused := map[string]*running{
		"needs ANTHROPIC_API_KEY":            f.lead("tasks.yaml", "--agent", "claude"),
		"/absent/codex was not found":        f.lead("tasks.yaml", "--agent", "codex"),
		"bash tool needs a sandbox":          f.lead("build", "--agent", "openai:m", "--sandbox", "none"),
		"with --agent 'exec:touch started'":  f.lead("tasks.yaml", "--agent", "exec:touch started"),
		"with --agent " + f.model.URL:        f.lead("tasks.yaml", "--agent", f.model.URL),
		"the worker with --experiment serve": f.lead("tasks.yaml", "--experiment", "served"),
		"with --allow-host other.test\n":     f.lead("fetching", "--agent", "silent"),
		"the worker with --experiment open":  f.lead("tasks.yaml", "--experiment", "open"),
	}
	for reason, run := range refused {
		run.says(reason)
		_ = run.Process.Signal(os.Interrupt)
		run.exits(130, "cannot serve this run")
	}
	f.lead("typo.yaml", "--agent", "reference").exits(2, "typo.yaml:1", "bob@acme.test")
	_, noRun := os.Stat(filepath.Join(f.home.Dir, "reports"))
	if _, notStarted := os.Stat(filepath.Join(w.Dir, "started")); noRun == nil || notStarted == nil ||
		len(f.model.Requests()) > 0 || f.Rows() > 0 {
		t.Error("a run that no worker took has left something, or started something")
	}

	// An experiment is the worker's own, and must be what the run has under that name.
	other := command(t, f.home.Env, "worker", "--queue", f.URL, "--experiment", "all")
	if err := os.WriteFile(filepath.Join(other.Dir, "pgtrial.yaml"),
		[]byte("experiments: {open: {agent: reference, hosts: [other.test]}}"), 0o644); err != nil {
		t.Fatal(err)
	}
	begin(t, other)
	run := f.lead("tasks.yaml", "--experiment", "open")
	run.says("open's settings_hash was")
	begin(t, within(t, f.home, "worker", "--queue", f.URL, "--experiment", "open"))
	run.exits(3, "has joined", "1 unmeasured") // the task has no solution for the reference agent
}

func TestABrokenWorkerIsNamedAndItsTrialsAreResumed(t *testing.T) {
	t.Parallel()
	f := newFleet(t, guardedFiles, func(modeltest.Request) modeltest.Reply { return modeltest.Reply{Text: "done"} })
	const key = "a-key-that-is-refused" // and quoted in the refusal
	w := f.worker([]string{"ANTHROPIC_API_KEY=" + key})
	run := f.lead("tasks.yaml", "--agent", "claude", "--judge", "none", "--repeat", "3")
	name := strings.Fields(w.printed())[2]
	run.exits(3, name+" has joined", name+" could not measure its last 3 trials", "invalid API key: [redacted]", "3 unmeasured")
	_ = w.Process.Signal(os.Interrupt)
	w.exits(130)

	// A worker must have the run's major version of PostgreSQL.
	dir := f.stored("reports").Dir
	edit := func(old, with string) {
		raw, err := os.ReadFile(filepath.Join(dir, "run.json"))
		if err != nil || os.WriteFile(filepath.Join(dir, "run.json"), bytes.Replace(raw, []byte(old), []byte(with), 1), 0o644) != nil {
			t.Fatal("run.json cannot be changed")
		}
	}
	const version, other = `"postgres_version": "`, `"postgres_version": "9.`
	edit(version, other)
	f.worker(nil)
	run = f.lead("--resume", "reports")
	run.says(`PostgreSQL was "9"`)
	_ = run.Process.Signal(os.Interrupt)
	run.exits(130)
	edit(other, version)
	f.lead("--resume", "reports").exits(0, "3 passed")
}
