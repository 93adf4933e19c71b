package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"pgtrial/internal/agent/model/modeltest"
	"pgtrial/internal/run/runtest"
)

// BenchmarkNineTasks times the whole process, PostgreSQL's start and stop
// included, with Claude's loop and judge against a model that answers at once.
func BenchmarkNineTasks(b *testing.B) {
	p := process{dir: b.TempDir(), env: runtest.Env(b, runtest.Core(b)), args: []string{"run", "--agent", "claude"}, want: "9 passed"}
	p.run(b, nil) // fills the cache
	var cpu time.Duration
	for b.Loop() {
		cpu += p.run(b, nil)
	}
	b.ReportMetric(cpu.Seconds()/float64(b.N), "cpu-s/op")
	var m memory
	for range orShort(5, 1) {
		p.run(b, m.sample(0))
	}
	m.report(b)
}

// oneCall is a run in which the model asks for one count under RLS, and then says it.
func oneCall(b *testing.B, trials int, thinking time.Duration, flags ...string) process {
	model := modeltest.New(func(r modeltest.Request) modeltest.Reply {
		if time.Sleep(thinking); r.Turn == 0 {
			return modeltest.SQL("select count(*) from tickets")
		}
		return modeltest.Reply{Text: r.Results[0]}
	})
	b.Cleanup(model.Close)
	dir := b.TempDir()
	const task = `[{id: count, prompt: "How many tickets?", actingUser: bob@acme.test, checks: {expectAnswerContains: '"count":5'}}]`
	if err := os.WriteFile(filepath.Join(dir, "tasks.yaml"), []byte(task), 0o644); err != nil {
		b.Fatal(err)
	}
	p := process{dir: dir, env: runtest.Env(b, model), args: []string{"run", "tasks.yaml"}, want: "1 passed"}
	p.args = append(p.args, "--agent", "claude", "--judge", "none")
	p.run(b, nil) // fills the cache
	p.args, p.want = append(append(p.args, "--repeat", fmt.Sprint(trials)), flags...), fmt.Sprint(trials, " passed")
	return p
}

// BenchmarkTrials times the whole process, reports included, against a model that answers at once.
func BenchmarkTrials(b *testing.B) {
	for _, trials := range orShort([]int{1000, 10_000, 100_000}, []int{100}) {
		b.Run(fmt.Sprint(trials), func(b *testing.B) {
			p := oneCall(b, trials, 0)
			var cpu time.Duration
			var m memory
			for b.Loop() {
				cpu += p.run(b, m.sample(250*time.Millisecond))
			}
			b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N*trials), "ms/trial")
			b.ReportMetric(cpu.Seconds()*1000/float64(b.N*trials), "cpu-ms/trial")
			m.report(b)
		})
	}
}

// BenchmarkInFlight times the whole process with 200 trials at once, against a model that takes
// 2 s for each of a trial's two replies.
func BenchmarkInFlight(b *testing.B) {
	const jobs = 200
	reply := orShort(2*time.Second, 200*time.Millisecond)
	for _, n := range orShort([]int{1, 5}, []int{1}) {
		b.Run(fmt.Sprint(n*jobs), func(b *testing.B) {
			p := oneCall(b, n*jobs, reply, "--jobs", fmt.Sprint(jobs))
			var m memory
			for b.Loop() {
				p.run(b, m.sample(250*time.Millisecond))
			}
			models := time.Duration(b.N*n) * 2 * reply
			b.ReportMetric(100*(b.Elapsed()-models).Seconds()/models.Seconds(), "%-over-the-model")
			m.report(b)
		})
	}
}
