//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pgtrial/internal/agent/model/modeltest"
	"pgtrial/internal/record"
	"pgtrial/internal/run/runtest"
)

// notesEval returns the files of a small eval folder. more is appended to its checks.
func notesEval(more string) []string {
	return []string{
		"notes/PROMPT.md", "---\nstage: build\n---\nMake a table of notes.",
		"notes/local/supabase/config.toml", "",
		"notes/checks.yaml", "# a-word-of-the-checks\nchecks:\n  - id: made\n" +
			"    sql: {as: postgres, query: select count(*) from notes, expect: {rows: 1}}\n" + more,
	}
}

const makeNotes = "echo 'create table notes (body text);' | supabase migration new notes && supabase migration up"

// The model makes all eight trials wait for each other, so they are in their sandboxes at once.
func TestEightSandboxesSeeOnlyTheirOwn(t *testing.T) {
	var reached, trials, arrived atomic.Int32
	site := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		reached.Add(1)
		fmt.Fprint(w, "a site")
	})
	listed, unlisted := httptest.NewServer(site), httptest.NewServer(site)
	defer listed.Close()
	defer unlisted.Close()
	const psql = "psql postgresql://postgres:postgres@127.0.0.1:54322/postgres -Atc "
	var h *harness
	all := make(chan struct{})
	h = newHarness(t, runtest.Build(t), func(r modeltest.Request) modeltest.Reply {
		if len(r.Results) == 1 {
			if arrived.Add(1) == 8 {
				close(all)
			}
			select {
			case <-all:
			case <-time.After(2 * time.Minute):
				t.Error("eight trials never ran at once")
			}
		}
		return steps(
			bash("", fmt.Sprintf(`%s && %s "insert into notes values ('%d')"`, makeNotes, psql, trials.Add(1))),
			bash("", psql+`'select count(*) from notes'; ls supabase/migrations | wc -l; awk '$4 == "0A"' /proc/net/tcp | wc -l`),
			bash("", fmt.Sprintf(`cat %s/notes/checks.yaml %[1]s/.env; grep -c . %s; env; cat /proc/*/environ; ls -A /tmp`,
				h.dir, h.program)),
			bash("", "curl -s "+unlisted.URL+"; echo direct $?; curl -s --noproxy '' "+unlisted.URL+"; curl -s --noproxy '' "+listed.URL),
			bash("", "supabase branches list"),
		)(r)
	})
	h.write(notesEval("")...)
	h.write(".env", "ANTHROPIC_API_KEY="+modeltest.Key, "pgtrial.yaml",
		fmt.Sprintf("experiments:\n  x: {agent: claude, hosts: [%q]}", listed.Listener.Addr()))
	results, _ := h.run(8, "notes", "--repeat", "8", "--jobs", "8", "--judge", "none")
	for _, r := range results {
		calls := r.Ev.Calls()
		if r.Status != record.Pass || r.Sandbox != "bubblewrap" || len(calls) != 5 ||
			!slices.Equal(r.Gaps, []string{"supabase branches list"}) {
			t.Fatalf("got %s", r)
		}
		// One row, one migration, and four ports: the API, the database, the proxy and supabase.
		if calls[1].Result != "1\n1\n4\n" {
			t.Errorf("it saw %q", calls[1].Result)
		}
		if out := calls[2].Result; strings.Count(out, "No such file") != 3 || !strings.Contains(out, "HOME=/home/agent") ||
			strings.Contains(out, "\npgtrial-") {
			t.Errorf("it saw %s", out)
		}
		var requests []string
		for _, s := range r.Ev.Steps {
			if s.Request != nil {
				requests = append(requests, s.Request.Outcome)
			}
		}
		if out := calls[3].Result; !strings.HasPrefix(out, "direct 7\nThis sandbox has no access") ||
			!strings.HasSuffix(out, "a site") || !slices.Equal(requests, []string{"refused", "allowed"}) {
			t.Errorf("it saw %q, and %v was recorded", out, requests)
		}
	}
	// Stored results are redacted, so look for the key in what the model was sent.
	for _, r := range h.model.Requests() {
		if seen := strings.Join(r.Results, ""); strings.Contains(seen, modeltest.Key) || strings.Contains(seen, "a-word-of-the-checks") {
			t.Fatalf("the agent was shown %s", seen)
		}
	}
	if reached.Load() != 8 {
		t.Errorf("%d requests got out, want the 8 that were allowed", reached.Load())
	}
}

func TestTheCommandCheck(t *testing.T) {
	h := newHarness(t, runtest.Build(t), steps())
	h.write(notesEval(`
  - id: queried
    command: {run: "supabase db query 'select body from notes' && sh note.sh", contains: [hello]}
  - id: spoils-nothing
    command: supabase db query 'drop table notes' && rm note.sh
  - {id: kept, file: note.sh}
  - {id: lacking, command: no-such-runner test}
  - {id: unserved, command: supabase branches list}
  - {id: endless, command: sleep 600}`)...)
	h.write("good/supabase/migrations/1_notes.sql", "create table notes (body text);", "good/note.sh",
		"echo hello", "bad/note.sh", "echo hello")
	for dir, want := range map[string]string{
		"good": "pass pass pass pass unmeasured unmeasured fail", "bad": "fail fail fail pass unmeasured unmeasured fail",
	} {
		out, _ := h.command("score", "notes", dir, "--json", "--limit", "command_timeout=3s").Output()
		var scored record.Trial
		_ = json.Unmarshal(out, &scored)
		var got []string
		for _, c := range scored.Checks {
			got = append(got, string(c.Status))
		}
		if strings.Join(got, " ") != want || scored.Sandbox != "bubblewrap" {
			t.Errorf("%s: got %s", dir, out)
		}
	}
}

// inOwnNetwork runs the test again in a network namespace, and reports whether this is that run.
func inOwnNetwork(t *testing.T) bool {
	const mark = "PGTRIAL_TEST_IN_OWN_NETWORK"
	if os.Getenv(mark) != "" {
		return true
	}
	cmd := exec.CommandContext(t.Context(), "bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent",
		os.Args[0], "-test.v", "-test.run", "^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), mark+"=1")
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
		t.Errorf("%v\n%s", err, out)
	}
	return false
}

func TestWithNoSandbox(t *testing.T) {
	if !inOwnNetwork(t) {
		return
	}
	h := newHarness(t, runtest.Build(t), func(r modeltest.Request) modeltest.Reply {
		if slices.Contains(r.Tools, "exec_command") {
			return steps(bash("codex", "curl -fsS "+tablesPage+" > /dev/null; "+build(t)), bash("codex", `supabase status; env`))(r)
		}
		return modeltest.Reply{Text: strings.Join(r.Tools, " ")}
	})
	h.env = append(h.env, "PGTRIAL_BWRAP=/absent/bwrap")
	refused := func(want string, args ...string) {
		t.Helper()
		cmd := h.command(append([]string{"run", "--only", tablesEval, "--judge", "none"}, args...)...)
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 2 || !strings.Contains(string(out), want) {
			t.Errorf("%v: got %s", args, out)
		}
	}
	refused("install the package bubblewrap", "--agent", "codex")

	results, _ := h.run(1, "--only", tablesEval, "--agent", "claude")
	if r := results[0]; !strings.Contains(r.Ev.Answer, "write_file") || strings.Contains(r.Ev.Answer, "bash") || r.Sandbox != "" {
		t.Errorf("the loop gave %s", r)
	}
	results, _ = h.run(1, "--only", tablesEval, "--agent", "codex", "--sandbox", "none")
	if r := results[0]; r.Status != record.Pass || r.Sandbox != "none" || !strings.Contains(r.Ev.Calls()[1].Result, "DB_URL") ||
		strings.Contains(r.Ev.Calls()[1].Result, ":54322/") {
		t.Errorf("the program gave %s", r)
	}
	for _, r := range h.model.Requests() {
		if strings.Contains(strings.Join(r.Results, ""), modeltest.Key) {
			t.Fatal("the shell was given the real key")
		}
	}

	local, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:54322")
	if err != nil {
		t.Fatal(err)
	}
	defer local.Close()
	refused("something listens on port 54322", "--agent", "claude", "--sandbox", "none")
}
