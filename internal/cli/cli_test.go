package cli_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"pgtrial/internal/agent/model/modeltest"
	"pgtrial/internal/cli"
	"pgtrial/internal/run/runtest"
	"pgtrial/internal/supabase/worldtest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"pgtrial": func() { os.Exit(cli.Main()) }, "postgrest": echoService, "auth": echoService, "tenant-chat": tenantChat,
	})
}

func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			model := runtest.Core(t)
			env.Values["model"] = model
			env.Vars = append(env.Vars, runtest.Env(t, nil)...)
			env.Vars = append(env.Vars, "ANTHROPIC_BASE_URL="+model.URL, "KEY="+modeltest.Key)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// exits CODE ARG...: pgtrial exits with exactly that code.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				code := 0
				if exit, ok := errors.AsType[*exec.ExitError](ts.Exec("pgtrial", args[1:]...)); ok {
					code = exit.ExitCode()
				}
				if strconv.Itoa(code) != args[0] {
					ts.Fatalf("exit code %d, want %s", code, args[0])
				}
			},
			// requests N: the model has been asked N times in all.
			"requests": func(ts *testscript.TestScript, _ bool, args []string) {
				if n := len(ts.Value("model").(*modeltest.Server).Requests()); strconv.Itoa(n) != args[0] {
					ts.Fatalf("%d requests, want %s", n, args[0])
				}
			},
			// jsonlines N: stdout is N lines of JSON, and nothing else.
			"jsonlines": func(ts *testscript.TestScript, _ bool, args []string) {
				n := 0
				for line := range strings.Lines(ts.ReadFile("stdout")) {
					if n++; !json.Valid([]byte(line)) {
						ts.Fatalf("not JSON: %s", line)
					}
				}
				if strconv.Itoa(n) != args[0] {
					ts.Fatalf("%d lines, want %s", n, args[0])
				}
			},
			"written":  written,
			"existing": func(ts *testscript.TestScript, _ bool, files []string) { existing(t, ts, files) },
		},
	})
}

// [!] written DIR NAME PATTERN: a file under DIR, whose name matches NAME, has PATTERN.
func written(ts *testscript.TestScript, negated bool, args []string) {
	pattern, files, found := regexp.MustCompile("(?m)"+args[2]), 0, ""
	ts.Check(filepath.WalkDir(ts.MkAbs(args[0]), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if named, _ := filepath.Match(args[1], entry.Name()); named && !entry.IsDir() {
			if files++; pattern.MatchString(ts.ReadFile(path)) {
				found = path
			}
		}
		return nil
	}))
	if files == 0 || (found != "") == negated {
		ts.Fatalf("of %d files, %q has %s", files, found, pattern)
	}
}

// existing sets DATABASE_URL to a running database, and PASSWORD to its password. files have more SQL for it.
func existing(t *testing.T, ts *testscript.TestScript, files []string) {
	var more []string
	for _, file := range files {
		more = append(more, ts.ReadFile(file))
	}
	url, owner := worldtest.Existing(t, worldtest.Acme(t, more...))
	password := owner.Config().Password
	_, err := owner.Exec(t.Context(), fmt.Sprintf("create view careless as select '%s' as password", password))
	ts.Check(err)
	ts.Setenv("DATABASE_URL", url)
	ts.Setenv("PASSWORD", password)
}
