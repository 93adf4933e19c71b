package cli_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"pgtrial/internal/agent/model/modeltest"
	"pgtrial/internal/run/runtest"
	"pgtrial/internal/run/store"
)

// within prepares pgtrial with the folder and the environment of an earlier command.
func within(t *testing.T, earlier *exec.Cmd, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "pgtrial", args...)
	cmd.Dir, cmd.Env = earlier.Dir, earlier.Env
	return cmd
}

func TestARunThatIsKilledTwentyTimesLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	const kills, evals = 20, 400
	asked := make(chan struct{}, 100*evals)
	model := modeltest.New(func(r modeltest.Request) modeltest.Reply {
		if asked <- struct{}{}; r.Turn == 0 {
			return modeltest.SQL("select 1")
		}
		return modeltest.Reply{Text: "done"}
	})
	defer model.Close()
	var tasks strings.Builder
	for i := range evals {
		fmt.Fprintf(&tasks, "- {id: t%d, prompt: t%[1]d, actingUser: null, checks: {expectAnswerContains: done}}\n", i)
	}
	cmd := command(t, runtest.Env(t, model), "run", "tasks.yaml", "--agent", "claude", "--judge", "none", "--jobs", "4")
	if err := os.WriteFile(filepath.Join(cmd.Dir, "tasks.yaml"), []byte(tasks.String()), 0o644); err != nil {
		t.Fatal(err)
	}

	random, shown := rand.New(rand.NewPCG(1, 2)), regexp.MustCompile(`\] pass (t\d+) `)
	// finished has, for each stored trial, how many requests the model had had when that was seen.
	finished := map[string]int{}
	for kill := range kills + 1 {
		var out bytes.Buffer
		cmd.Stdout, cmd.Stderr = &out, &out
		for len(asked) > 0 {
			<-asked
		}
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		ended := make(chan error, 1)
		go func() { ended <- cmd.Wait() }()
		if kill < kills {
			// One kill in four comes while the process starts, and the rest among its trials.
			requests, delay := 1+random.IntN(20), random.Int64N(int64(3*time.Millisecond))
			if kill%4 == 3 {
				requests, delay = 0, 50*delay
			}
			for range requests {
				select {
				case <-asked:
				case err := <-ended:
					t.Fatalf("it ended before kill %d: %v\n%s", kill, err, &out)
				}
			}
			time.Sleep(time.Duration(delay))
			_ = cmd.Process.Kill()
		}
		if err := <-ended; (err == nil) != (kill == kills) {
			t.Fatalf("after %d kills: %v\n%s", kill, err, &out)
		}

		run, err := store.Open(filepath.Join(cmd.Dir, "reports"))
		if err != nil || len(run.Earlier) > 0 {
			t.Fatalf("%v, or a trial was stored twice", err)
		}
		for _, made := range run.Trials {
			if _, seen := finished[made.Eval]; !seen {
				_, err := run.Evidence(made)
				if finished[made.Eval] = len(model.Requests()); err != nil {
					t.Error(err)
				}
			}
		}
		for _, match := range shown.FindAllStringSubmatch(out.String(), -1) {
			if _, stored := finished[match[1]]; !stored {
				t.Errorf("%s was shown, and is not stored", match[1])
			}
		}
		if len(run.Trials) != len(finished) ||
			kill == kills && !strings.Contains(out.String(), fmt.Sprintf("\n%d passed, 0 failed, 0 unmeasured.", evals)) {
			t.Fatalf("%d trials are stored, of the %d that were\n%s", len(run.Trials), len(finished), &out)
		}
		cmd = within(t, cmd, "run", "--resume", "reports")
	}
	for i, request := range model.Requests() {
		if i >= finished[request.Prompt] {
			t.Errorf("%s was paid for again after it had finished", request.Prompt)
		}
	}
}

func TestTwoProcessesCannotWriteOneRun(t *testing.T) {
	t.Parallel()
	first := command(t, runtest.Env(t, runtest.Core(t)), "run", "tasks.yaml", "--agent", "claude", "--jobs", "1")
	const tasks = `[{id: quick, prompt: who, actingUser: null, checks: {expectAnswerContains: ` +
		`anon}}, {id: stuck, prompt: hang, actingUser: null}]`
	if err := os.WriteFile(filepath.Join(first.Dir, "tasks.yaml"), []byte(tasks), 0o644); err != nil {
		t.Fatal(err)
	}
	startUntil(t, first, "pass quick")
	defer func() { _ = errors.Join(first.Process.Signal(os.Interrupt), first.Wait()) }()

	second := within(t, first, "run", "--resume", "reports")
	if out, _ := second.CombinedOutput(); second.ProcessState.ExitCode() != 2 ||
		!bytes.Contains(out, []byte("another pgtrial is writing reports/eval-")) {
		t.Errorf("a second writer: %s", out)
	}
	if out, err := within(t, first, "report").CombinedOutput(); err != nil ||
		!bytes.Contains(out, []byte("1 of 2 trials did not finish (the run was killed, or is under way)")) {
		t.Errorf("a reader: %v\n%s", err, out)
	}
}
