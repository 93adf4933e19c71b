package process

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}

func TestNoChildIsLeft(t *testing.T) {
	for name, tc := range map[string]struct {
		script string
		hangs  bool
	}{
		"it ends first":           {`sleep 600 & echo ready`, false},
		"it hangs":                {`sleep 600 & echo ready; wait`, true},
		"a child has a new group": {`set -m; sleep 600 & echo ready; wait`, true},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			// Every descendant holds this pipe open for as long as it lives.
			alive, held, err := os.Pipe()
			if err != nil {
				t.Fatal(err)
			}
			defer alive.Close()
			cmd := exec.Command("bash", "-c", tc.script) //nolint:noctx // Run takes the context
			cmd.ExtraFiles, cmd.Stdout = []*os.File{held}, writerFunc(func([]byte) {
				if tc.hangs {
					cancel()
				}
			})
			if exit, err := Run(ctx, cmd); err != nil || (exit != 0) != tc.hangs {
				t.Errorf("got %d, %v", exit, err)
			}
			_, _ = held.Close(), alive.SetReadDeadline(time.Now().Add(20*time.Second))
			if _, err := alive.Read(make([]byte, 1)); os.IsTimeout(err) {
				t.Error("a child is still running")
			}
		})
	}
}

func TestOutputKeepsBothEnds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		out := Output{Head: rapid.IntRange(0, 9).Draw(t, "head"), Tail: rapid.IntRange(0, 9).Draw(t, "tail")}
		writes := rapid.SliceOf(rapid.StringMatching(`[a-z]{0,12}`)).Draw(t, "writes")
		for _, w := range writes {
			_, _ = out.Write([]byte(w))
		}
		all, got := strings.Join(writes, ""), out.String()
		if !out.Cut() && got != all || out.Cut() &&
			(!strings.HasPrefix(got, all[:out.Head]+"\n[") || !strings.HasSuffix(got, "]\n"+all[len(all)-out.Tail:])) {
			t.Fatalf("%q became %q", all, got)
		}
	})
}

func TestAWatchdogStopsItsProgramsAndThenCleansUp(t *testing.T) {
	file := t.TempDir() + "/cleaned"
	watchdog, err := NewWatchdog(`: > "$1"`, file)
	if err != nil {
		t.Fatal(err)
	}
	p, err := watchdog.Start(exec.CommandContext(t.Context(), "sleep", "600"), "TERM")
	if err != nil {
		t.Fatal(err)
	}
	if err := watchdog.Trigger(); err != nil || !watchdog.Ended() {
		t.Fatal(err)
	}
	select {
	case <-p.Done:
	case <-time.After(20 * time.Second):
		t.Fatal("the program is still running")
	}
	if _, err := os.Stat(file); err != nil || !strings.Contains(p.Err.Error(), "terminated") {
		t.Errorf("the cleanup: %v; the program: %v", err, p.Err)
	}
}
