//go:build e2e

package e2e

import (
	"bufio"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"pgtrial/internal/run/runtest"
)

// node prepares a Node program with an environment of its own.
func node(t *testing.T, script string, args ...string) *exec.Cmd {
	t.Helper()
	script, err := filepath.Abs(script)
	if _, statErr := os.Stat(script); err != nil || statErr != nil {
		t.Fatalf("run npm ci --prefix e2e first: %v", errors.Join(err, statErr))
	}
	cmd := exec.CommandContext(t.Context(), "node", append([]string{script}, args...)...)
	cmd.Dir, cmd.Stderr = t.TempDir(), t.Output()
	cmd.Env = []string{"HOME=" + cmd.Dir, "PATH=" + filepath.Dir(cmd.Path) + ":/usr/bin:/bin"}
	return cmd
}

func TestTheMCPInspector(t *testing.T) {
	program := runtest.Build(t)
	web := exec.CommandContext(t.Context(), program, "mcp", "--user", "bob@acme.test", "--http", "127.0.0.1:0")
	web.Dir, web.Env = t.TempDir(), runtest.Env(t, nil)
	logs, err := web.StderrPipe()
	if err := errors.Join(err, web.Start()); err != nil {
		t.Fatal(err)
	}
	defer func() {
		_ = web.Process.Signal(syscall.SIGINT)
		_ = web.Wait()
	}()
	url := ""
	for lines := bufio.NewScanner(logs); url == "" && lines.Scan(); {
		_, url, _ = strings.Cut(lines.Text(), "Serving MCP at ")
	}
	stdio := []string{program, "mcp", "-e", "ACTING_USER=bob@acme.test"}
	for _, variable := range runtest.Env(t, nil) {
		stdio = append(stdio, "-e", variable)
	}

	for name, target := range map[string][]string{"stdio": stdio, "http": {url, "--transport", "http"}} {
		t.Run(name, func(t *testing.T) {
			inspect := func(args ...string) (result struct {
				Tools   []struct{ Name string }
				Content []struct{ Text string }
			}) {
				cmd := node(t, "node_modules/.bin/mcp-inspector", append(append([]string{"--cli"}, target...), args...)...)
				cmd.Env = append(cmd.Env, "MCP_INSPECTOR_SECRET_STORE=memory")
				out, err := cmd.Output()
				if err := errors.Join(err, json.Unmarshal(out, &result)); err != nil {
					t.Fatalf("%v: %v\n%s", args, err, out)
				}
				return result
			}
			calls := map[string][2]string{
				"list_tables":          {"schema=public", `"name":"tickets"`},
				"describe_table":       {"table=notes", `"column":"is_private"`},
				"get_rls_policies":     {"table=subscriptions", "is_org_admin"},
				"validate_sql_safety":  {"sql=delete from notes", `"safe":false`},
				"run_readonly_sql":     {"sql=select count(*) from tickets", `[{"count":5}]`},
				"explain_query_result": {"sql=table subscriptions", `"actual_rows":0`},
			}
			listed := inspect("--method", "tools/list").Tools
			if len(listed) != len(calls) {
				t.Fatalf("listed %v", listed)
			}
			for _, tool := range listed {
				call := calls[tool.Name]
				got := inspect("--method", "tools/call", "--tool-name", tool.Name, "--tool-arg", call[0]).Content
				if len(got) != 1 || !strings.Contains(got[0].Text, call[1]) {
					t.Errorf("%s: got %v, want %s", tool.Name, got, call[1])
				}
			}
		})
	}
}
