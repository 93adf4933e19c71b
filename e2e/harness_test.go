//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgtrial/internal/agent/model/modeltest"
	"pgtrial/internal/record"
	"pgtrial/internal/run/runtest"
)

// A harness runs the command in a folder of its own, with a scripted model and our
// own install of the agent programs.
type harness struct {
	t            *testing.T
	program, dir string
	env          []string
	model        *modeltest.Server
}

func newHarness(t *testing.T, program string, script func(modeltest.Request) modeltest.Reply) *harness {
	t.Helper()
	h := &harness{t: t, program: program, dir: t.TempDir(), model: modeltest.NewForPrograms(script)}
	t.Cleanup(func() {
		h.model.CloseClientConnections()
		h.model.Close()
		if rejected := h.model.Rejected(); len(rejected) > 0 {
			t.Errorf("the API would reject: %q", rejected)
		}
	})
	modules, err := filepath.Abs("agents/node_modules")
	node, errNode := exec.LookPath("node")
	if _, errStat := os.Stat(modules); errors.Join(err, errNode, errStat) != nil {
		t.Fatalf("run npm ci --prefix e2e/agents --ignore-scripts first: %v", errors.Join(err, errNode, errStat))
	}
	// The install scripts, which are not run, would only link these.
	platform := "linux-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	h.env = append(runtest.Env(t, h.model), "HOME="+t.TempDir(), "PATH=/usr/bin:/bin:"+filepath.Dir(node),
		"PGTRIAL_CLAUDE_CODE="+modules+"/@anthropic-ai/claude-code-"+platform+"/claude",
		"PGTRIAL_CODEX="+modules+"/.bin/codex",
		"PGTRIAL_OPENCODE="+modules+"/opencode-"+platform+"/bin/opencode")
	return h
}

// write makes files in the harness's folder. Its arguments are a name, that file's text, the next name, and so on.
func (h *harness) write(files ...string) {
	h.t.Helper()
	for file := range slices.Chunk(files, 2) {
		path := filepath.Join(h.dir, file[0])
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(file[1]), 0o644)); err != nil {
			h.t.Fatal(err)
		}
	}
}

func (h *harness) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(h.t.Context(), h.program, args...)
	cmd.Dir, cmd.Env = h.dir, h.env
	return cmd
}

// A result is a trial with its evidence.
type result struct {
	record.Trial
	Ev record.Evidence
}

func (r result) check(id string) record.Check {
	i := slices.IndexFunc(r.Checks, func(c record.Check) bool { return c.ID == id })
	if i < 0 {
		return record.Check{}
	}
	return r.Checks[i]
}

func (r result) String() string {
	text, _ := json.MarshalIndent([]any{r.Trial, r.Ev}, "", " ")
	return string(text)
}

// run returns the trials of "pgtrial run", of which there must be count, in the order of their evals' ids.
func (h *harness) run(count int, args ...string) (results []result, meta record.Meta) {
	h.t.Helper()
	out := h.t.TempDir()
	var logs bytes.Buffer
	cmd := h.command(append([]string{"run", "--json", "--out", out}, args...)...)
	cmd.Stderr = &logs
	lines, _ := cmd.Output()
	metas, _ := filepath.Glob(out + "/*/run.json")
	if len(metas) != 1 || bytes.Count(lines, []byte("\n")) != count {
		h.t.Fatalf("want %d trials, and got:\n%s\n%s", count, lines, &logs)
	}
	read := func(name string, into any) {
		raw, err := os.ReadFile(filepath.Join(filepath.Dir(metas[0]), name))
		if err := errors.Join(err, json.Unmarshal(raw, into)); err != nil || bytes.Contains(raw, []byte(modeltest.Key)) {
			h.t.Fatalf("%s cannot be read, or has the key: %v", name, err)
		}
	}
	read("run.json", &meta)
	for line := range bytes.Lines(lines) {
		var r result
		if err := json.Unmarshal(line, &r.Trial); err != nil {
			h.t.Fatal(err)
		}
		read(r.Evidence, &r.Ev)
		results = append(results, r)
	}
	slices.SortStableFunc(results, func(a, b result) int { return strings.Compare(a.Eval, b.Eval) })
	return results, meta
}

// steps is a script that makes the calls in order, and then says "Done."
func steps(calls ...modeltest.Call) func(modeltest.Request) modeltest.Reply {
	return func(r modeltest.Request) modeltest.Reply {
		if len(r.Tools) == 0 || len(r.Results) >= len(calls) {
			return modeltest.Reply{Text: "Done."}
		}
		return modeltest.Reply{Calls: calls[len(r.Results):][:1]}
	}
}

type args = map[string]any

// bash returns a call of the shell tool, under the name that the agent with that spec has for it.
func bash(agent, command string) modeltest.Call {
	switch agent {
	case "claude-code":
		return modeltest.Call{Name: "Bash", Args: args{"command": command}}
	case "codex":
		return modeltest.Call{Name: "exec_command", Args: args{"cmd": command, "yield_time_ms": 30_000}}
	case "opencode":
		return modeltest.Call{Name: "bash", Args: args{"command": command, "description": "A step"}}
	}
	return modeltest.Call{Name: "bash", Args: args{"command": command}}
}
