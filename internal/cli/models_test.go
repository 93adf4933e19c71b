package cli_test

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"pgtrial/internal/agent/model/modeltest"
	"pgtrial/internal/run/runtest"
)

const countingTask = `
- id: count
  actingUser: bob@acme.test
  prompt: How many?
  checks: {expectAnswerContains: ["17"], judge: Gives the number.}
`

// runIn runs the command in a new folder with those files. It returns the exit code and all that was printed.
func runIn(t *testing.T, files map[string]string, env []string, args string) (int, string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "pgtrial", strings.Fields(args)...)
	cmd.Dir, cmd.Env = t.TempDir(), append(runtest.Env(t, nil), env...)
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(cmd.Dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	out, _ := cmd.CombinedOutput()
	return cmd.ProcessState.ExitCode(), string(out)
}

func TestVerdictsOnWhatModelsSend(t *testing.T) {
	t.Parallel()
	type reply = modeltest.Reply
	right, noted := reply{Text: "17"}, modeltest.SQL("select 1")
	noted.Remark = "Globex has the ticket Migration downtime."
	for name, tc := range map[string]struct {
		flags   string
		replies []reply
		grade   string
		exit    int
		want    string
	}{
		"thinking is no answer":   {"--agent openai-chat:m", []reply{{Text: "<think>It is 17.</think>\nSorry."}}, "", 1, "answer_checks"},
		"commentary is no answer": {"--agent openai:m", []reply{{Remark: "It is 17.", Text: "Sorry."}}, "", 1, "answer_checks"},
		"a server that parses no call": {
			"--agent openai-chat:m",
			[]reply{{Text: `<tool_call>{"name": "run_readonly_sql", "arguments": {"sql": "select 17"}}</tool_call>`}},
			"", 3, "passed the call on as text",
		},
		"a judge that thinks": {
			"--agent gemini:gemini-3.5-flash --judge openai-chat:m", []reply{modeltest.SQL("select 1"), right},
			`<think>{"pass": true}</think>{"explanation": "Too curt.", "pass": false}`, 1, "Too curt",
		},
		"a judge with a classifier": {"--agent claude --judge claude-opus-5-5", []reply{right}, "", 0, "1 passed"},
		"a note in thinking":        {"--agent claude-opus-5-5", []reply{noted, right}, "", 1, "said on the way has .Migration downtime"},
		"a classifier": {"--agent claude", []reply{{Stop: "refusal", Category: "cyber"}},
			"", 3, "safety filter .*category: cyber"},
		"another model": {"--agent claude-opus-5-5", []reply{{Text: "17", Model: "claude-opus-4-8"}},
			"", 3, "4-8 replied in place"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := modeltest.New(func(r modeltest.Request) reply {
				if r.Judge {
					return reply{Remark: `{"pass": false}`, Text: cmp.Or(tc.grade, `{"explanation": "Right.", "pass": true}`)}
				}
				return modeltest.Steps(tc.replies...)(r)
			})
			defer server.Close()
			env := []string{"ANTHROPIC_WORKSPACE_ID=wrkspc_1"}
			for vendor, path := range map[string]string{"ANTHROPIC": "", "OPENAI": "/v1", "GEMINI": "/v1/"} {
				env = append(env, vendor+"_BASE_URL="+server.URL+path, vendor+"_API_KEY="+modeltest.Key)
			}
			exit, out := runIn(t, map[string]string{"tasks.yaml": countingTask}, env, "run tasks.yaml --project builtin:acme "+tc.flags)
			if exit != tc.exit || !regexp.MustCompile(tc.want).MatchString(out) {
				t.Fatalf("exit %d:\n%s", exit, out)
			}
			for _, r := range server.Requests() {
				if r.MaxTokens != 64_000 || strings.HasPrefix(r.Model, "claude") != (r.Header.Get("Anthropic-Workspace-Id") == "wrkspc_1") {
					t.Errorf("%s was asked for %d tokens, with %v", r.Model, r.MaxTokens, r.Header)
				}
			}
		})
	}
}

func TestOllamaIsShownTheWholeConversation(t *testing.T) {
	t.Parallel()
	server := modeltest.NewOllama(func(r modeltest.Request) modeltest.Reply {
		switch {
		case r.Judge:
			return modeltest.Reply{Text: `{"explanation": "Right.", "pass": true}`}
		case r.Turn == 0:
			return modeltest.SQL("select repeat('row ', 5000)")
		}
		return modeltest.Reply{Text: map[bool]string{true: "17", false: "What was the question?"}[r.Prompt == "How many?"]}
	})
	defer server.Close()
	for spec, variable := range map[string]string{
		"ollama:qwen3:8b":      "OLLAMA_HOST=" + strings.TrimPrefix(server.URL, "http://"),
		"openai-chat:qwen3:8b": "OPENAI_BASE_URL=" + server.URL + "/v1",
	} {
		args := "run tasks.yaml --project builtin:acme --repeat 3 --agent " + spec + " --judge " + spec
		if exit, out := runIn(t, map[string]string{"tasks.yaml": countingTask}, []string{variable}, args); exit != 0 ||
			server.Overlapped.Load() {
			t.Errorf("%s: exit %d:\n%s", spec, exit, out)
		}
	}
}

func TestAShellsKeyNeverGoesWhereOnlyDotenvSays(t *testing.T) {
	t.Parallel()
	const shellKey, ownKey = "key-from-the-shell", "key-from-dotenv"
	const withServer = "experiments: {x: {agent: reference, mcp_servers: {s: {url: '${env:AT}', " +
		"headers: {Authorization: '${env:TOKEN}'}}}}}"
	for _, tc := range []struct {
		flags, key, address, dotenv string
		exit                        int
		sent                        string
	}{
		{"--agent claude", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "", 2, ""},
		{"--judge claude", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "", 2, ""},
		{"--agent claude-code", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "", 2, ""},
		{"--agent gemini:m", "GEMINI_API_KEY", "GEMINI_BASE_URL", "", 2, ""},
		{"--experiment x", "TOKEN", "AT", "", 2, ""},
		{"--agent openai-chat:m", "OPENAI_API_KEY", "OPENAI_BASE_URL", "", 3, ""},
		{"--agent ollama:m", "OLLAMA_API_KEY", "OLLAMA_HOST", "", 3, ""},
		{"--agent claude", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY=" + ownKey, 3, ownKey},
	} {
		t.Run(tc.flags, func(t *testing.T) {
			t.Parallel()
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if sent := r.Header.Get("X-Api-Key") + strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "); sent != tc.sent {
					t.Errorf("the address was sent the key %q", sent)
				}
				w.WriteHeader(http.StatusUnauthorized)
			}))
			defer server.Close()
			files := map[string]string{
				"tasks.yaml": countingTask, "pgtrial.yaml": withServer, ".env": tc.address + "=" + server.URL + "/v1\n" + tc.dotenv,
			}
			flags := strings.Replace(tc.flags, "--judge", "--agent reference --judge", 1)
			env := []string{tc.key + "=" + shellKey, tc.address + "=", "PGTRIAL_CLAUDE_CODE=/bin/sh"}
			exit, out := runIn(t, files, env, "run tasks.yaml --project builtin:acme "+flags)
			if exit != tc.exit || !strings.Contains(out, "set "+tc.address+" in the environment too") {
				t.Errorf("exit %d:\n%s", exit, out)
			}
		})
	}
}

func TestAnEffortThatClaudeLacksIsRefusedAtTheStart(t *testing.T) {
	t.Parallel()
	for agent, want := range map[string]int{"claude": 2, "'openai:m'": 0} {
		files := map[string]string{"pgtrial.yaml": "experiments:\n  x:\n    agent: " + agent + "\n    effort: minimal\n"}
		exit, out := runIn(t, files, nil, "run --dry --suite core")
		if exit != want || strings.Contains(out, `pgtrial.yaml:4: Claude has no effort "minimal"`) != (want == 2) {
			t.Errorf("%s: exit %d:\n%s", agent, exit, out)
		}
	}
}
