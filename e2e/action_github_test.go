//go:build e2e

package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/goccy/go-yaml"
)

const (
	writingToken = "dummy-token-that-writes"
	readingToken = "dummy-token-of-a-fork"
)

// gitHub stands in for GitHub on loopback: a private repository, the comments of its pull request, and a public release.
type gitHub struct {
	*httptest.Server
	mu        sync.Mutex
	assets    map[string][]byte
	comments  []comment
	mergeBase string
}

type comment struct {
	ID   int               `json:"id"`
	Body string            `json:"body"`
	User map[string]string `json:"user"`
}

// newGitHub serves the repositories in root.
func newGitHub(t *testing.T, root string) *gitHub {
	g, mux := &gitHub{assets: map[string][]byte{}}, http.NewServeMux()
	mux.HandleFunc("GET /makers/tool/releases/download/v1.2.3/{name}", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "/assets/"+r.PathValue("name"), http.StatusFound)
	})
	mux.HandleFunc("GET /assets/{name}", func(w http.ResponseWriter, r *http.Request) {
		if asset, ok := g.assets[r.PathValue("name")]; ok {
			_, _ = w.Write(asset)
		} else {
			http.NotFound(w, r)
		}
	})
	git := &cgi.Handler{Path: "/usr/bin/git", Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1"}}
	mux.HandleFunc("/team/app/", func(w http.ResponseWriter, r *http.Request) {
		if _, token, _ := r.BasicAuth(); len(r.Header["Authorization"]) != 1 || token != writingToken && token != readingToken {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		git.ServeHTTP(w, r)
	})
	api := func(pattern string, reply func(*http.Request, comment) any) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			var sent comment
			token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
			switch {
			case token != writingToken && (token != readingToken || r.Method != http.MethodGet):
				w.WriteHeader(http.StatusForbidden)
			case r.Method != http.MethodGet && (json.NewDecoder(r.Body).Decode(&sent) != nil || len(sent.Body) > 65536):
				w.WriteHeader(http.StatusUnprocessableEntity)
			default:
				_ = json.NewEncoder(w).Encode(reply(r, sent))
			}
		})
	}
	api("GET /api/repos/team/app/compare/{range}", func(*http.Request, comment) any {
		return map[string]any{"merge_base_commit": map[string]string{"sha": g.mergeBase}}
	})
	api("GET /api/repos/team/app/issues/7/comments", func(r *http.Request, _ comment) any {
		page, _ := strconv.Atoi(r.FormValue("page"))
		return append([]comment{}, g.comments[min(len(g.comments), 100*(page-1)):min(len(g.comments), 100*page)]...)
	})
	api("POST /api/repos/team/app/issues/7/comments", func(_ *http.Request, sent comment) any {
		g.comments = append(g.comments, comment{len(g.comments), sent.Body, map[string]string{"type": "Bot"}})
		return sent
	})
	api("PATCH /api/repos/team/app/issues/comments/{id}", func(r *http.Request, sent comment) any {
		id, _ := strconv.Atoi(r.PathValue("id"))
		g.comments[id].Body = sent.Body
		return sent
	})
	g.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.mu.Lock()
		defer g.mu.Unlock()
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(g.Close)
	return g
}

// job is one run of action.yml.
type job struct {
	workspace, event, token string
	payload                 any
	inputs                  map[string]string

	code         int
	log, summary string
	used         []string // the other actions that it called
}

var expression = regexp.MustCompile(`\$\{\{ (.*?) \}\}`)

// run does what GitHub's runner does with a composite action, but only notes the steps that use another action.
func (j *job) run(t *testing.T, server string) {
	t.Helper()
	var action struct {
		Inputs map[string]struct{ Default string }
		Runs   struct {
			Steps []struct {
				ID, Run, Uses, If string
				Dir               string `yaml:"working-directory"`
				Env, With         map[string]string
			}
		}
	}
	root, _ := filepath.Abs("..")
	source, err := os.ReadFile(filepath.Join(root, "action.yml"))
	must(t, cmp.Or(err, yaml.Unmarshal(source, &action)))
	context := map[string]string{"github.token": j.token, "github.action_repository": "makers/tool", "github.action_ref": "v1.2.3"}
	expand := func(text string) string {
		return expression.ReplaceAllStringFunc(text, func(found string) (value string) {
			for name := range strings.SplitSeq(expression.FindStringSubmatch(found)[1], " || ") {
				value = cmp.Or(value, context[name])
			}
			return value
		})
	}
	for name, input := range action.Inputs {
		context["inputs."+name] = cmp.Or(j.inputs[name], expand(input.Default))
	}
	temp := t.TempDir()
	must(t, cmp.Or(os.Chmod(filepath.Dir(temp), 0o755), os.Chmod(temp, 0o755)))
	payload, _ := json.Marshal(j.payload)
	must(t, os.WriteFile(temp+"/event", payload, 0o644))
	for i, step := range action.Runs.Steps {
		if step.Uses != "" {
			holds := true
			for term := range strings.SplitSeq(strings.Trim(step.If, "${} "), " && ") {
				if parts := strings.Fields(term); len(parts) == 3 {
					holds = holds && (context[parts[0]] == strings.Trim(parts[2], "'")) == (parts[1] == "==")
				}
			}
			if holds {
				j.used = append(j.used, step.Uses+" "+expand(step.With["key"]))
			}
			continue
		} else if expression.MatchString(step.Run) {
			t.Fatalf("a value is written into the command %q", step.Run)
		}
		outputs := fmt.Sprint(temp, "/output", i)
		cmd := exec.CommandContext(t.Context(), "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step.Run)
		cmd.Dir = filepath.Join(j.workspace, expand(step.Dir))
		cmd.Env = []string{
			"PATH=/usr/bin:/bin", "HOME=" + temp, "RUNNER_TEMP=" + temp, "RUNNER_OS=Linux", "RUNNER_ARCH=X64",
			"GITHUB_ACTION_PATH=" + root,
			"GITHUB_SERVER_URL=" + server, "GITHUB_API_URL=" + server + "/api", "GITHUB_REPOSITORY=team/app", "GITHUB_OUTPUT=" + outputs,
			"GITHUB_EVENT_NAME=" + j.event, "GITHUB_EVENT_PATH=" + temp + "/event", "GITHUB_STEP_SUMMARY=" + temp + "/summary",
			"PGTRIAL_POSTGRES_MIRROR=http://127.0.0.1:9", "DEPLOY_KEY=dummy-secret-of-the-job",
		}
		for _, name := range slices.Sorted(maps.Keys(step.Env)) {
			cmd.Env = append(cmd.Env, name+"="+expand(step.Env[name]))
		}
		out, _ := cmd.CombinedOutput()
		written, _ := os.ReadFile(outputs)
		for line := range strings.Lines(string(written)) {
			name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
			context["steps."+step.ID+".outputs."+name] = value
		}
		if j.log, j.code = j.log+string(out), cmd.ProcessState.ExitCode(); j.code != 0 {
			break
		}
	}
	summary, _ := os.ReadFile(temp + "/summary")
	j.summary = string(summary)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
