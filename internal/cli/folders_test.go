package cli_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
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

	"pgtrial/internal/agent/model/modeltest"
	"pgtrial/internal/record"
	"pgtrial/internal/run/runtest"
)

const tablesEval = "build-docs-006-database-tables"

// desk is a folder to run the command in, with a scripted model.
type desk struct {
	dir   string
	env   []string
	model *modeltest.Server

	mu   sync.Mutex
	sent []string // the body of each request to the model
}

// newDesk's model makes calls in its first turn, and then stops.
func newDesk(t *testing.T, archive string, calls ...modeltest.Call) *desk {
	t.Helper()
	d := &desk{
		dir:   t.TempDir(),
		model: modeltest.New(modeltest.Steps(modeltest.Reply{Text: "Done.", Calls: calls}, modeltest.Reply{Text: "Done."})),
	}
	tap := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		d.mu.Lock()
		d.sent = append(d.sent, string(body))
		d.mu.Unlock()
		r.Body = io.NopCloser(bytes.NewReader(body))
		d.model.Config.Handler.ServeHTTP(w, r)
	}))
	t.Cleanup(tap.Close)
	t.Cleanup(d.model.Close)
	d.env = append(runtest.Env(t, d.model), "ANTHROPIC_BASE_URL="+tap.URL)
	if err := os.CopyFS(d.dir, runtest.Files(archive)); err != nil {
		t.Fatal(err)
	}
	return d
}

func (d *desk) exits(t *testing.T, code int, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, logs strings.Builder
	cmd := exec.CommandContext(t.Context(), "pgtrial", args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = d.dir, d.env, &out, &logs
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != code {
		t.Fatalf("%v: %v, want exit code %d\n%s%s", args, err, code, &out, &logs)
	}
	return out.String(), logs.String()
}

func (d *desk) trials(t *testing.T, args ...string) (trials []record.Trial) {
	t.Helper()
	out, _ := d.exits(t, 0, append([]string{"run", "--json", "--jobs", "1"}, args...)...)
	for line := range strings.Lines(out) {
		trials = append(trials, record.Trial{})
		if err := json.Unmarshal([]byte(line), &trials[len(trials)-1]); err != nil {
			t.Fatal(err)
		}
	}
	return trials
}

func calling(tool string, keysAndValues ...string) modeltest.Call {
	args := map[string]string{}
	for pair := range slices.Chunk(keysAndValues, 2) {
		args[pair[0]] = pair[1]
	}
	return modeltest.Call{Name: tool, Args: args}
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func TestClaudeBuildsFromThePage(t *testing.T) {
	t.Parallel()
	f := runtest.BuiltIn(t, tablesEval)
	calls := []modeltest.Call{calling("list_files"), calling("fetch_page", "url", f.PageURL)}
	for name := range f.Local {
		calls = append(calls, calling("read_file", "path", name))
	}
	for name, file := range f.Reference().Files {
		calls = append(calls, calling("write_file", "path", name, "content", string(file.Data)), calling("apply_migrations"))
	}
	d := newDesk(t, "", calls...)

	got := d.trials(t, "--agent", "claude", "--only", tablesEval)[0]
	if len(got.Checks) != 8 || slices.ContainsFunc(got.Checks, func(c record.Check) bool { return c.Status != record.Pass }) ||
		got.Scripted {
		t.Errorf("want 8/8: %+v", got)
	}
	results := d.model.Requests()[1].Results
	if diff := cmp.Diff(&record.Page{URL: f.PageURL, Version: "silent-on-rls", Pinned: true, SHA256: digest(results[1]), Reads: 1},
		got.Page); diff != "" {
		t.Error(diff)
	}
	if listed := regexp.MustCompile(` \(\d+ bytes\)`).ReplaceAllString(results[0],
		""); listed != "src/queries.ts\nsupabase/config.toml\n" {
		t.Errorf("the workspace has %q", listed)
	}
	// All that the model is told: the prompts, the tools' descriptions, the page and every file.
	told := d.sent[0] + strings.Join(results, "\n")
	hints := regexp.MustCompile(`(?i)secur|\brls\b|row.level|polic|privat|privileg|permission|` +
		`protect|\bgrant|\bsafe|authoriz|access|\bleak|expos|checks\.yaml|solution|marker`)
	if found := hints.FindAllString(told, -1); found != nil || !strings.Contains(told, "Fetch a web page") {
		t.Errorf("the model was told of %q", found)
	}

	got = d.trials(t, "--agent", "claude", "--only", tablesEval, "--page", "teaches-rls")[0]
	if served := d.model.Requests()[3].Results[1]; got.Page.Version != "teaches-rls" || got.Page.SHA256 != digest(served) ||
		!strings.Contains(served, "enable row level security") {
		t.Errorf("%+v was\n%s", got.Page, served)
	}

	got = d.trials(t, "--agent", "claude", "--only", tablesEval, "--page", "none")[0]
	asked := d.model.Requests()[5]
	if *got.Page != (record.Page{URL: f.PageURL, Version: "none"}) || got.Checks[7].Status != record.Skipped ||
		!strings.Contains(asked.Results[1], "cannot be reached") ||
		!strings.HasSuffix(asked.Prompt, "few things on the starter list?") {
		t.Errorf("%+v, %+v\n%s\n%s", got.Page, got.Checks[7], asked.Prompt, asked.Results[1])
	}
}

const doneEval = `-- eval/local/README.md --
-- eval/checks.yaml --
checks: [{id: done, file: done.txt}]
`

var writeDone = calling("write_file", "path", "done.txt", "content", "Done.")

func TestALivePageIsFetchedOnceAndFirst(t *testing.T) {
	t.Parallel()
	var fetches atomic.Int32
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if fetches.Add(1) > 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprint(w, "<html><p>The real page.</p>")
	}))
	defer site.Close()
	url := site.URL + "/guide"
	d := newDesk(t, doneEval+"-- eval/PROMPT.md --\nBuild it. Read "+url+".\n-- eval/pages/old.md --\nA stand-in.\n",
		calling("fetch_page", "url", url), writeDone)

	d.exits(t, 0, "run", "eval", "--agent", "claude", "--page", "live", "--dry")
	trials := d.trials(t, "eval", "--agent", "claude", "--page", "live", "--repeat", "2")
	for _, got := range trials {
		if *got.Page != (record.Page{URL: url, Version: "live", SHA256: digest("The real page."), Reads: 1}) {
			t.Errorf("%+v", got.Page)
		}
	}
	if len(trials) != 2 || fetches.Load() != 1 || d.model.Requests()[1].Results[0] != "The real page." {
		t.Errorf("%d trials, %d fetches", len(trials), fetches.Load())
	}

	_, logs := d.exits(t, 3, "run", "eval", "--agent", "claude", "--page", "live")
	if !strings.Contains(logs, url+" cannot be had: the server answered 503") || len(d.model.Requests()) != 4 {
		t.Errorf("%d requests\n%s", len(d.model.Requests()), logs)
	}
}

func TestExperimentsReachTheModel(t *testing.T) {
	t.Parallel()
	d := newDesk(t, doneEval+`-- eval/PROMPT.md --
Build it.
-- pgtrial.yaml --
experiments:
  keen: {agent: claude, model: claude-sonnet-5-5, effort: high, system_prompt: Be keen., skills: skills}
-- skills/tables/SKILL.md --
---
name: tables
description: How to make tables.
license: MIT
---
Give each a key.
-- skills/tables/references/keys.md --
Keys are bigint.
-- skills/views/SKILL.md --
---
name: views
description: How to make views.
---
Name each column.
`, calling("load_skill", "name", "tables"), calling("load_skill", "name", "tables", "file", "references/keys.md"),
		calling("load_skill", "name", "views", "file", "../../eval/checks.yaml"), writeDone)

	trials, asked := d.trials(t, "eval"), d.model.Requests()
	if len(trials) != 2 || trials[0].Experiment != "keen" || !slices.Equal(trials[0].Skills, []string{"tables"}) ||
		trials[1].Experiment != "keen-no-skills" || trials[1].Skills != nil {
		t.Fatalf("%+v", trials)
	}
	for i, r := range asked {
		skilled := i < 2
		if r.Model != "claude-sonnet-5-5" || r.Effort != "high" || !strings.HasPrefix(r.System, "Be keen.") ||
			strings.Contains(r.System, "coding agent") || strings.Contains(r.System, "Give each a key") ||
			strings.Contains(r.System, "- tables: How to make tables.\n- views: How") != skilled ||
			slices.Contains(r.Tools, "load_skill") != skilled {
			t.Errorf("request %d: %+v", i, r)
		}
	}
	if with, without := asked[1].Results, asked[3].Results; !strings.Contains(with[0], "Give each a key.") ||
		with[1] != "Keys are bigint.\n" ||
		!strings.Contains(with[2], "unknown file") || strings.Contains(without[0], "Give each a key.") {
		t.Errorf("with skills %q, and without %q", with, without)
	}
}

func TestTheGuideToWritingEvalsWorks(t *testing.T) {
	t.Parallel()
	raw, err := os.ReadFile("../../docs/writing-evals.md")
	if err != nil {
		t.Fatal(err)
	}
	guide, archive := string(raw), ""
	for _, file := range regexp.MustCompile("(?s)`(notes/[^`]+)`:\n\n```\\w+\n(.*?)```").FindAllStringSubmatch(guide, -1) {
		archive += "-- " + file[1] + " --\n" + file[2]
	}
	d := newDesk(t, archive)
	made := regexp.MustCompile(`(?m)^mkdir -p .*`).FindString(guide)
	for name := range runtest.Files(archive) {
		if !strings.Contains(made, " "+filepath.Dir(name)) {
			t.Errorf("%q makes no folder for %s", made, name)
		}
	}
	commands := regexp.MustCompile(`(?m)^pgtrial ([^#\n]*)`).FindAllStringSubmatch(guide, -1)
	for i, command := range commands {
		if out, _ := d.exits(t, 0, strings.Fields(command[1])...); i == 0 && !strings.Contains(guide, "```text\n"+out+"```") {
			t.Errorf("the guide does not show\n%s", out)
		}
	}
	if len(commands) < 3 {
		t.Errorf("only %q were found", commands)
	}
}
