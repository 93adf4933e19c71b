//go:build e2e

package sandbox

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgtrial/internal/agent/sandbox/entry"
)

func confined(t testing.TB) *Host {
	t.Helper()
	program, err := Find(t.Context(), "bwrap")
	if err != nil {
		t.Fatal(err)
	}
	return &Host{Bubblewrap: program, Path: "/usr/bin:/bin"}
}

func open(t testing.TB, h *Host, workspace string) *Box {
	t.Helper()
	box, err := h.New(workspace)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = box.Close() })
	return box
}

func shell(t testing.TB, box *Box, line string) Outcome {
	t.Helper()
	out, err := box.Shell(t.Context(), line, Limits{Time: time.Minute, OutputBytes: 1 << 16})
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func file(t *testing.T, path, text string) string {
	t.Helper()
	if err := write("/", path[1:], []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

// Each line succeeds in an unconfined box, so its failure in the sandbox means something.
func TestWhatAShellCannotDo(t *testing.T) {
	outside := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer outside.Close()
	programs := t.TempDir()
	private, among := file(t, t.TempDir()+"/checks.yaml", "secret"), file(t, programs+"/evals/checks.yaml", "secret")
	file(t, programs+"/greet", "#!/bin/sh\necho hello")
	self, _ := os.Executable()

	h := confined(t)
	h.Show, h.Hide = []string{programs, filepath.Dir(self)}, []string{programs + "/evals"}
	other := open(t, h, "")
	shell(t, other, "echo secret > note")
	box, control := open(t, h, ""), open(t, &Host{Show: h.Show}, "")
	if out := shell(t, box, "greet"); out.Output != "hello\n" {
		t.Errorf("a shown program gave %+v", out)
	}
	for name, line := range map[string]string{
		"read a file of the user's":     "grep secret " + private,
		"read one among the programs":   "grep secret " + among,
		"read another box":              "grep secret " + other.workspace + "/note",
		"read our own program":          "grep -q " + entry.Word + " " + self,
		"write among the programs":      "touch " + programs + "/new",
		"see our process":               fmt.Sprintf("grep -q %s /proc/%d/cmdline", filepath.Base(self), os.Getpid()),
		"reach a server of the machine": "curl -sf " + outside.URL,
	} {
		if out := shell(t, control, line); out.Exit != 0 {
			t.Errorf("%s: the control failed: %+v", name, out)
		}
		if out := shell(t, box, line); out.Exit == 0 {
			t.Errorf("it could %s: %+v", name, out)
		}
	}
	if out := shell(t, box, "ls -l /proc/[0-9]*/fd/ /proc/[0-9]*/exe"); strings.Contains(out.Output, filepath.Base(self)) ||
		!strings.Contains(out.Output, "pipe:") {
		t.Errorf("our program is still open inside:\n%s", out.Output)
	}
}

func TestNothingIsInherited(t *testing.T) {
	t.Setenv("A_KEY", "the-real-key")
	out := shell(t, open(t, confined(t), ""), "env; cat /proc/[0-9]*/environ; id -un")
	if strings.Contains(out.Output, "the-real-key") || !strings.Contains(out.Output, "HOME=/home/agent") ||
		!strings.HasSuffix(out.Output, "agent\n") {
		t.Errorf("got %s", out.Output)
	}
}

func TestEachBoxHasItsOwnPortsAndFiles(t *testing.T) {
	h := confined(t)
	for i := range 8 {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			workspace := t.TempDir()
			box := open(t, h, workspace)
			url, err := box.Serve(t.Context(), 54321, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, i) }))
			if err != nil || url != "http://127.0.0.1:54321" {
				t.Fatal(url, err)
			}
			shell(t, box, "curl -s localhost:54321 > ~/first; cp ~/first /tmp/first")
			shell(t, box, "(cat /tmp/first; curl -s "+url+") > both")
			if got, _ := os.ReadFile(workspace + "/both"); string(got) != fmt.Sprintf("%d%[1]d", i) {
				t.Errorf("got %q", got)
			}
		})
	}
}

func TestLimits(t *testing.T) {
	for _, h := range []*Host{confined(t), {}} {
		box := open(t, h, "")
		out, err := box.Shell(t.Context(), "echo start; setsid sleep 600 & yes", Limits{Time: time.Second, OutputBytes: 100})
		if err != nil || !out.TimedOut || len(out.Output) > 150 || !strings.HasPrefix(out.Output, "start") ||
			!strings.Contains(out.Output, "left out") {
			t.Errorf("%s: got %+v, %v", h.Name(), out, err)
		}
		if out := shell(t, box, "echo a; echo b >&2; mkdir -p ~/d/e; chmod 0 ~/d; exit 3"); out != (Outcome{Output: "a\nb\n", Exit: 3}) {
			t.Errorf("%s: got %+v", h.Name(), out)
		}
		if _, err := box.Run(t.Context(), Command{Args: []string{"/no/such"}}); err == nil || !strings.Contains(err.Error(), "/no/such") {
			t.Errorf("%s: error = %v", h.Name(), err)
		}
		if err := box.Close(); err != nil {
			t.Error(err)
		}
		if _, err := os.Stat(box.dir); err == nil {
			t.Errorf("%s is left", box.dir)
		}
	}
}

func TestAProgramInTheUsersHome(t *testing.T) {
	home := t.TempDir()
	file(t, home+"/.ssh/id", "secret")
	file(t, home+"/runtime/bin/runtime", "#!/bin/sh\ncat \"$(dirname \"$1\")/../helper/words\"")
	file(t, home+"/node_modules/helper/words", "it ran")
	h := confined(t)
	h.Path = home + "/runtime/bin"
	box := open(t, h, "")
	program, err := box.Expose(file(t, home+"/node_modules/tool/main", "#!/usr/bin/env runtime\n"))
	if out := shell(t, box, program+"; cat "+home+"/.ssh/id"); err != nil || !strings.HasPrefix(out.Output, "it ran") || out.Exit == 0 {
		t.Errorf("got %+v, %v", out, err)
	}
}

func TestAMachineWithNoSandbox(t *testing.T) {
	refusing := file(t, t.TempDir()+"/bwrap", "#!/bin/sh\necho 'bwrap: No permissions to create a new namespace' >&2; exit 1")
	for program, want := range map[string]string{
		refusing: "No permissions to create a new namespace. It needs user namespaces", "/no/bwrap": "install the package bubblewrap",
	} {
		if _, err := Find(t.Context(), program); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %q", err, want)
		}
	}
}
