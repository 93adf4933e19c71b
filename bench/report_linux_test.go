package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
	"pgtrial/internal/run/runtest"
	"pgtrial/internal/run/store/storetest"
)

type shape struct{ evals, experiments, repeats int }

// shapes are two ways to have 10,000 trials.
func shapes() []shape {
	return orShort([]shape{{500, 4, 5}, {10_000, 1, 1}}, []shape{{25, 4, 5}})
}

// largeRun writes trials that are about the size of a model's on the built-in tasks:
// eight checks, and four turns and queries of 20 rows, whose text is random.
func largeRun(b *testing.B, evals, experiments, repeats int) (dir string) {
	random := rand.New(rand.NewPCG(1, 2))
	words := func(n int) string {
		var text []string
		for range n {
			text = append(text, fmt.Sprintf("w%x", random.IntN(1<<16)))
		}
		return strings.Join(text, " ")
	}
	outcomes := storetest.Outcomes{}
	for i := range evals * experiments * repeats {
		outcomes[fmt.Sprintf("agent-%d/eval-%d", i/evals%experiments, i%evals)] += string("PPPPPPPFFU"[random.IntN(10)])
	}
	return storetest.Write(b, outcomes, storetest.Edit{Trial: func(t *record.Trial, ev *record.Evidence) {
		for i := len(t.Checks); i < 8; i++ {
			t.Checks = append(t.Checks, record.Check{ID: fmt.Sprint("check_", i), Status: record.Pass, Detail: words(10)})
		}
		ev.Steps, ev.System, ev.Answer = nil, words(100), words(80)
		for range 4 {
			rows := table.Table{Columns: []string{"id", "title"}}
			for id := range 20 {
				rows.Rows = append(rows.Rows, []json.RawMessage{fmt.Append(nil, id), fmt.Appendf(nil, "%q", words(4))})
			}
			result := fmt.Sprintf(`{"ok":true,"columns":["id","title"],"rows":%s}`, rows.Objects())
			ev.Truth = &record.Truth{SQL: words(12), Table: &rows}
			ev.Steps = append(ev.Steps, record.Step{Turn: &record.Turn{Thinking: words(40), Text: words(20)}},
				record.Step{Call: &record.ToolCall{Tool: "run_readonly_sql", SQL: words(12), Result: result, Outcome: record.OK}})
		}
	}}).Dir
}

// report runs the command on a run, which writes the HTML report, and returns its peak memory in kB.
func report(b *testing.B, program, dir string) int64 {
	cmd := exec.CommandContext(b.Context(), program, "report", dir)
	cmd.Env = []string{}
	if out, err := cmd.CombinedOutput(); err != nil || !bytes.Contains(out, []byte("Report: ")) {
		b.Fatalf("%v\n%s", err, out)
	}
	return cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
}

// BenchmarkReport times the whole process of "report" on 10,000 trials.
func BenchmarkReport(b *testing.B) {
	program := runtest.Build(b)
	for _, s := range shapes() {
		b.Run(fmt.Sprintf("%d-evals", s.evals), func(b *testing.B) {
			dir, peak := largeRun(b, s.evals, s.experiments, s.repeats), int64(0)
			for b.Loop() {
				peak = max(peak, report(b, program, dir))
			}
			info, err := os.Stat(dir + ".html")
			if err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(float64(peak)/1024, "MB-memory")
			b.ReportMetric(float64(info.Size())/(1<<20), "MB-page")
		})
	}
}
