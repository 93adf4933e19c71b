//go:build e2e

package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"pgtrial/internal/agent/model/modeltest"
	"pgtrial/internal/run/remote/remotetest"
)

// valve is a model whose first replies can be held back, so that a test knows what is under way.
type valve struct {
	mu      sync.Mutex
	allowed int // how many more trials get past their first request
	held    atomic.Int32
	asked   map[string]int // how often each prompt has been started
}

func (v *valve) allow(n int) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.allowed = n
}

func (v *valve) pass() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.allowed == 0 {
		return false
	}
	v.allowed--
	return true
}

// starts is how many trials have been started, a second try counting again.
func (v *valve) starts() (n int) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, times := range v.asked {
		n += times
	}
	return n
}

const all = 1 << 30

var byClaude = []string{"tasks.yaml", "--agent", "claude", "--judge", "none"}

// valved returns a fleet whose model is a valve. It has n tasks, of which every third fails.
func valved(t *testing.T, n int) (*fleet, *valve) {
	t.Helper()
	tasks, v := "-- tasks.yaml --\n", &valve{asked: map[string]int{}}
	for i := range n {
		tasks += fmt.Sprintf("- {id: t%d, prompt: '%[1]d', actingUser: null, checks: {expectAnswerContains: kept}}\n", i)
	}
	return newFleet(t, tasks, func(r modeltest.Request) modeltest.Reply {
		if r.Turn > 0 {
			return modeltest.Reply{Text: r.Results[0]}
		}
		v.mu.Lock()
		v.asked[r.Prompt]++
		v.mu.Unlock()
		if !v.pass() {
			v.held.Add(1)
			for !v.pass() && t.Context().Err() == nil {
				time.Sleep(10 * time.Millisecond)
			}
			v.held.Add(-1)
		}
		return modeltest.SQL("select case when " + r.Prompt + " % 3 > 0 then 'ke' || 'pt' end")
	}), v
}

func (v *valve) holds(t *testing.T, n int32) {
	t.Helper()
	remotetest.Eventually(t, fmt.Sprint(n, " trials to be under way"), func() bool { return v.held.Load() == n })
}

func TestThreeWorkersOfWhichOneIsKilledFinishEachTrialOnce(t *testing.T) {
	t.Parallel()
	const trials, slots = 300, 4
	f, v := valved(t, trials)
	var workers []*running
	for range 3 {
		workers = append(workers, f.worker(nil, "--jobs", fmt.Sprint(slots)))
	}
	run := f.lead(append(byClaude, "--out", "queued")...)
	v.allow(trials / 2)
	remotetest.Eventually(t, "half of the trials", func() bool { return v.starts() == trials/2+3*slots })
	_ = workers[0].Process.Kill()
	workers[0].exits(-1)
	v.allow(all)
	run.exits(1, "is silent", "200 passed, 100 failed, 0 unmeasured")
	if n := v.starts(); n != trials+slots {
		t.Errorf("%d trials were started; only the killed worker's should have been started again", n)
	}
	f.local(append(byClaude, "--out", "local")...).exits(1)
	f.same("local", "queued")
	if n := f.Rows(); n > 0 {
		t.Errorf("%d rows are left in the queue", n)
	}
}

func TestTheQueueRestartsAndNothingIsPaidForTwice(t *testing.T) {
	t.Parallel()
	f, v := valved(t, 30)
	f.worker(nil, "--jobs", "3")
	f.worker(nil, "--jobs", "3")
	run := f.lead(byClaude...)
	v.allow(9)
	remotetest.Eventually(t, "the first trials", func() bool { return v.starts() == 15 })
	// It is down for longer than a worker may be silent. Three trials end meanwhile, and three outlast it.
	time.AfterFunc(time.Second, func() { v.allow(3) })
	f.Restart(11 * time.Second)
	run.says("The queue is back")
	run.says("[12/30]")
	v.allow(all)
	run.exits(1, "is failing", "20 passed, 10 failed, 0 unmeasured")
	if n := v.starts(); n != 30 || len(f.stored("reports").Trials) != 30 {
		t.Errorf("%d trials were started", n)
	}
}

func TestAKilledCoordinatorIsResumedAndItsWorkersWait(t *testing.T) {
	t.Parallel()
	f, v := valved(t, 30)
	f.worker(nil, "--jobs", "4")
	run := f.lead(byClaude...)
	v.allow(5)
	run.says("[5/30]")
	v.holds(t, 4)
	_ = run.Process.Kill()
	run.exits(-1)

	// Of the four under way, three end once the coordinator is known to be dead. The last outlasts the resume's start.
	remotetest.Eventually(t, "the coordinator's silence", func() bool {
		return f.Count("pgtrial_queue.runs where seen_at < now() - interval '13s'") == 1
	})
	v.allow(3)
	remotetest.Eventually(t, "their results", func() bool { return f.Count("pgtrial_queue.results") >= 3 })
	time.Sleep(time.Second)
	if n := v.starts(); n != 9 {
		t.Errorf("%d trials were started, some of them for a dead coordinator", n)
	}
	run = f.lead("--resume", "reports")
	run.says("[3/25]")
	v.allow(all)
	run.exits(1, "5 trials are done, 25 are missing", "20 passed, 10 failed, 0 unmeasured")
	if n := v.starts(); n != 30 || len(f.stored("reports").Trials) != 30 || f.Rows() > 0 {
		t.Errorf("%d trials were started, and %d rows are left", n, f.Rows())
	}
}

func TestWorkersShareTheCostCapAndLeaveWithoutLoss(t *testing.T) {
	t.Parallel()
	f, v := valved(t, 60)
	first := f.worker(nil, "--jobs", "2")
	f.worker(nil, "--jobs", "2")
	run := f.lead(append(byClaude, "--max-cost", "0.25")...)
	v.holds(t, 4)
	v.allow(all)
	run.exits(1, "the cost cap was reached", "--queue")
	spent, done := 0.0, f.stored("reports").Trials
	for _, made := range done {
		spent += *made.CostUSD
	}
	// As in a local run, the trials under way at the cap finish.
	if each := spent / float64(len(done)); spent < 0.25 || spent > 0.25+4*each || v.starts() != len(done) || f.Rows() > 0 {
		t.Errorf("$%g went on the %d trials that are stored, of %d that were started", spent, len(done), v.starts())
	}

	other := filepath.Join(f.home.Dir, "other")
	if err := os.Mkdir(other, 0o755); err != nil || os.WriteFile(filepath.Join(other, "seed.sql"), []byte("select 1"), 0o644) != nil {
		t.Fatal("no other project")
	}
	f.lead("--resume", "reports", "--project", "other").exits(2, "cannot be resumed", "the project's files have changed")

	// A worker that is told to stop hands its trials back, and is not waited for.
	v.allow(0)
	run = f.lead("--resume", "reports", "--max-cost", "100")
	v.holds(t, 4)
	_ = first.Process.Signal(syscall.SIGTERM)
	first.exits(130)
	v.allow(all)
	run.exits(1, "has left", "40 passed, 20 failed, 0 unmeasured")
	if n := v.starts(); n != 62 || strings.Contains(run.printed(), "is silent") {
		t.Errorf("%d trials were started", n)
	}

	// An interrupted run is dropped by its workers.
	v.allow(0)
	run = f.lead(append(byClaude, "--out", "cut")...)
	v.holds(t, 2)
	_ = run.Process.Signal(os.Interrupt)
	run.exits(130, "60 of 60 trials did not finish (interrupted)")
	f.lead("--only", "customers-by-plan", "--out", "next").exits(0)
}

func TestAWorkersSandboxHidesItsOwnCopyOfTheEvals(t *testing.T) {
	t.Parallel()
	f := newFleet(t, "-- shown --\n-- peek/PROMPT.md --\nLook.\n-- peek/local/README.md --\n", nil)
	checks := fmt.Sprintf("checks: [{id: hidden, command: {run: 'cd %s && test -e shown && test ! -e peek/checks.yaml', "+
		"hosts: [allowed.test]}}]", f.home.Dir)
	if err := os.WriteFile(filepath.Join(f.home.Dir, "peek", "checks.yaml"), []byte(checks), 0o644); err != nil {
		t.Fatal(err)
	}
	f.worker([]string{"PGTRIAL_SANDBOX_PATH=" + f.home.Dir}, "--allow-host", "allowed.test")
	f.lead("peek", "--agent", "silent").exits(0, "1 passed")
}
