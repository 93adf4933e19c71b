//go:build e2e

package sandbox

import (
	"errors"
	"strings"
	"testing"

	"pgtrial/internal/base/process"
)

// Each command is bounded, so that a limit that fails does the machine no harm. One that is not stopped ends with "survived".
const (
	takeMemory    = `for i in 1 2 3; do python3 -c 'import time; a = b"x" * 30_000_000; time.sleep(20)' & done; wait; echo survived`
	takeProcesses = `for i in $(seq 80); do sleep 20 & done; wait; echo survived`
	takeDisk      = `head -c 9000000 /dev/zero > a; head -c 9000000 /dev/zero > ~/b; head -c 9000000 /dev/zero > /tmp/c; ` +
		`head -c 9000000 /dev/zero > /dev/shm/d`
)

func limited(t *testing.T) *Box {
	h := confined(t)
	h.Quota = Quota{MemoryBytes: 64 << 20, Processes: 40, DiskBytes: 32 << 20}
	return open(t, h, "")
}

func TestACommandIsStoppedAtEachLimit(t *testing.T) {
	for line, want := range map[string]string{
		takeMemory:    "memory_bytes (67108864)",
		takeProcesses: "processes (40)",
		takeDisk:      "disk_bytes (33554432)",
		`python3 -c 'import threading, time; [threading.Thread(target=time.sleep, ` +
			`args=[20]).start() for _ in range(80)]'; echo survived`: "processes (40)",
		`exec 3> gone; rm gone; head -c 40000000 /dev/zero >&3; ` +
			`sleep 20; echo survived`: "disk_bytes (33554432)",
		`mkdir d; chmod 300 d; cd d; seq 9000 | xargs touch; ` +
			`sleep 20; echo survived`: "disk_bytes (33554432)",
		// Pages that processes share count once.
		`python3 -c 'import os, time; a = b"x" * 30_000_000; os.fork(); os.fork(); time.sleep(0.5)'`: "",
	} {
		if out := shell(t, limited(t), line); out.Exceeded != want || (out.Exit == 0) != (want == "") ||
			strings.Contains(out.Output, "survived") {
			t.Errorf("%s: got %+v, want %q", line, out, want)
		}
	}
	if out := shell(t, limited(t), "touch /dev/file || touch /file || fallocate -l 100M big"); out.Exit == 0 {
		t.Errorf("got %+v", out)
	}
}

func TestAFullBoxCanBeEmptied(t *testing.T) {
	box := limited(t)
	shell(t, box, takeDisk)
	if out := shell(t, box, "echo more > e; wc -c < e"); out.Exceeded == "" || strings.Contains(out.Output, "5") {
		t.Errorf("it could add to a full box: %+v", out)
	}
	for _, line := range []string{"sleep 0.2; rm a ~/b", "echo more > e"} {
		if out := shell(t, box, line); out != (Outcome{}) {
			t.Errorf("%s: got %+v", line, out)
		}
	}
}

func TestAProgramLosesOnlyItsCommand(t *testing.T) {
	for line, want := range map[string]string{
		takeMemory: "memory_bytes", takeProcesses: "processes", takeDisk + "; sleep 20": "disk_bytes",
	} {
		out := &process.Output{Head: 1 << 16}
		program := Command{Args: []string{"/bin/bash", "-c", `setsid -w bash -c "$0"; echo goes on`, line}, Stdout: out, Stderr: out}
		exit, err := limited(t).Run(t.Context(), program)
		if text := out.String(); exit != 0 || err != nil || !strings.Contains(text, "limit "+want) ||
			!strings.HasSuffix(text, "goes on\n") {
			t.Errorf("%s: got %d, %v, %q", want, exit, err, text)
		}
	}
	_, err := limited(t).Run(t.Context(), Command{Args: []string{"/bin/bash", "-c", takeMemory}})
	if exceeded, _ := errors.AsType[Exceeded](err); !strings.HasPrefix(exceeded.Limit, "memory_bytes") {
		t.Errorf("a program that itself takes too much gave %v", err)
	}
}
