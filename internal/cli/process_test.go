package cli_test

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"pgtrial/internal/run/runtest"
	"pgtrial/internal/supabase/worldtest"
)

// command prepares pgtrial in a folder that any user may write in, which is also its TMPDIR.
func command(t *testing.T, env []string, args ...string) *exec.Cmd {
	t.Helper()
	dir, err := os.MkdirTemp(worldtest.Temp, "cli")
	if err := errors.Join(err, os.Chmod(dir, 0o777)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	cmd := exec.CommandContext(t.Context(), "pgtrial", args...)
	cmd.Dir, cmd.Env = dir, append(env, "TMPDIR="+dir)
	return cmd
}

// startUntil starts cmd, and returns the first line of its stderr that has text.
func startUntil(t *testing.T, cmd *exec.Cmd, text string) string {
	t.Helper()
	stderr, err := cmd.StderrPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	seen := ""
	for lines := bufio.NewScanner(stderr); lines.Scan(); seen += lines.Text() + "\n" {
		if strings.Contains(lines.Text(), text) {
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			return lines.Text()
		}
	}
	t.Fatalf("stderr ended without %q:\n%s", text, seen)
	return ""
}

func TestNothingOutlivesTheProcess(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			cmd := command(t, runtest.Env(t, runtest.Core(t)), "run", "tasks.yaml", "--agent", "claude", "--jobs", "1")
			const tasks = `
- {id: quick, prompt: who, actingUser: null, checks: {expectAnswerContains: anon}}
- {id: stuck, prompt: hang, actingUser: null}
- {id: never, prompt: who, actingUser: null}`
			if err := os.WriteFile(filepath.Join(cmd.Dir, "tasks.yaml"), []byte(tasks), 0o644); err != nil {
				t.Fatal(err)
			}
			// As a terminal does, signal the whole group.
			cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			startUntil(t, cmd, "pass quick")
			find := func(pattern string) (content string) {
				matches, _ := filepath.Glob(filepath.Join(cmd.Dir, pattern))
				for _, match := range matches {
					raw, _ := os.ReadFile(match)
					content += match + "\n" + string(raw)
				}
				return content
			}
			server, err := strconv.Atoi(strings.Split(find("pgtrial-*/data/postmaster.pid"), "\n")[1])
			if err := errors.Join(err, syscall.Kill(-cmd.Process.Pid, signal)); err != nil {
				t.Fatal(err)
			}
			_ = cmd.Wait()

			gone := func() bool {
				state, _ := exec.CommandContext(t.Context(), "ps", "-o", "stat=", "-p", strconv.Itoa(server)).Output()
				return find("pgtrial-*") == "" && (errors.Is(syscall.Kill(server, 0), syscall.ESRCH) || bytes.Contains(state, []byte("Z")))
			}
			for deadline := time.Now().Add(30 * time.Second); signal == syscall.SIGKILL && !gone() && time.Now().Before(deadline); {
				time.Sleep(20 * time.Millisecond)
			}
			if !gone() {
				t.Errorf("the server %d or its folder is still there: %s", server, find("pgtrial-*"))
			}
			if trials := find("reports/*/trials.jsonl"); strings.Count(trials, `"eval":`) != 1 ||
				!strings.Contains(trials, `"eval":"quick"`) {
				t.Errorf("the trials kept are: %s", trials)
			}
			if signal == syscall.SIGKILL {
				return
			}
			if report := find("reports/*.md"); cmd.ProcessState.ExitCode() != 130 ||
				!strings.Contains(report, "2 of 3 trials did not finish (interrupted)") {
				t.Errorf("exit code %d, and the report:\n%s", cmd.ProcessState.ExitCode(), report)
			}
		})
	}
}

// When the tests run as root, this is the one test that runs pgtrial as another user.
func TestANormalUserWithAnEmptyEnvironment(t *testing.T) {
	t.Parallel()
	cmd := command(t, runtest.Env(t, nil)[1:], "run")
	self, err := os.ReadFile(cmd.Path)
	cmd.Path = filepath.Join(cmd.Dir, "pgtrial")
	syscall.ForkLock.Lock() // a child forked meanwhile would hold the file open, and so unable to run
	err = errors.Join(err, os.WriteFile(cmd.Path, self, 0o755))
	syscall.ForkLock.Unlock()
	if err != nil {
		t.Fatal(err)
	}
	if os.Geteuid() == 0 {
		const daemon = 1
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: daemon, Gid: daemon}}
	}
	if out, err := cmd.CombinedOutput(); err != nil || !bytes.Contains(out, []byte("9 passed, 0 failed")) {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestMCPThroughRealClients(t *testing.T) {
	t.Parallel()
	web := command(t, runtest.Env(t, nil), "mcp", "--user", "grace@globex.test", "--http", ":0")
	_, url, _ := strings.Cut(startUntil(t, web, "Serving MCP"), " at ")
	defer func() {
		_ = web.Process.Signal(syscall.SIGINT)
		_ = web.Wait()
	}()
	for want, transport := range map[string]mcp.Transport{
		`[{"count":2}]`: &mcp.StreamableClientTransport{Endpoint: url},
		`[{"count":5}]`: &mcp.CommandTransport{Command: command(t, append(runtest.Env(t, nil), "ACTING_USER=Bob@acme.test"), "mcp")},
	} {
		session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
		if err != nil {
			t.Fatal(err)
		}
		if listed, err := session.ListTools(t.Context(), nil); err != nil || len(listed.Tools) != 6 ||
			!listed.Tools[0].Annotations.ReadOnlyHint {
			t.Errorf("got %v, %v", listed, err)
		}
		result, err := session.CallTool(t.Context(),
			&mcp.CallToolParams{Name: "run_readonly_sql", Arguments: map[string]any{"sql": "select count(*) from tickets"}})
		if err != nil || !strings.Contains(result.Content[0].(*mcp.TextContent).Text, want) {
			t.Errorf("got %v, %v; want %s", result, err, want)
		}
		if err := session.Close(); err != nil {
			t.Errorf("closing: %v", err)
		}
	}

	// A page in the user's browser must not be able to read through the server.
	for _, forge := range []func(*http.Request){
		func(r *http.Request) { r.Header.Set("Origin", "https://elsewhere.example") },
		func(r *http.Request) { r.Host = "rebound.example" },
	} {
		req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader("{}"))
		forge(req)
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		if resp.Body.Close(); resp.StatusCode != http.StatusForbidden {
			t.Errorf("got %s", resp.Status)
		}
	}
}
