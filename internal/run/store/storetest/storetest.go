// Package storetest writes made-up runs, for the tests and benchmarks of what reads them.
package storetest

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pgtrial/internal/base/redact"
	"pgtrial/internal/record"
	"pgtrial/internal/run/store"
)

// Outcomes gives, for "EXPERIMENT/EVAL", a letter for each repeat: P passed, F
// failed, L failed with a leak, U is unmeasured, and - has not run.
type Outcomes map[string]string

// Edit changes a run before it is written. Either function may be nil.
type Edit struct {
	Meta  func(*record.Meta)
	Trial func(*record.Trial, *record.Evidence)
}

var seconds atomic.Int64

// Write stores a run in a new folder, and reads it back.
func Write(t testing.TB, outcomes Outcomes, edits ...Edit) *store.Stored {
	t.Helper()
	started := time.Date(2026, 1, 1, 0, 0, int(seconds.Add(1)), 0, time.UTC)
	meta := &record.Meta{
		ToolVersion: "0.1.0", Started: started, Finished: &started, Settings: record.Settings{
			Limits: json.RawMessage(`{"rows": 200, "processes": 1024}`),
		},
	}
	meta.Project, meta.Postgres, meta.Grants = "a made-up project", "17.0", "open"
	keys, seen := slices.Sorted(maps.Keys(outcomes)), map[string]bool{}
	for _, key := range keys {
		experiment, eval, _ := strings.Cut(key, "/")
		if !seen[experiment+"/"] {
			meta.Experiments = append(meta.Experiments, record.Experiment{Name: experiment, Scripted: true})
		}
		if !seen["/"+eval] {
			meta.Evals = append(meta.Evals, record.Eval{ID: eval, Hash: "hash"})
		}
		seen[experiment+"/"], seen["/"+eval] = true, true
		meta.Settings.Repeat = max(meta.Settings.Repeat, len(outcomes[key]))
	}
	for _, edit := range edits {
		if edit.Meta != nil {
			edit.Meta(meta)
		}
	}
	run, err := store.Create(t.TempDir(), meta, new(redact.Secrets))
	if err != nil {
		t.Fatal(err)
	}
	defer run.Close()
	for _, key := range keys {
		experiment, eval, _ := strings.Cut(key, "/")
		for i, letter := range outcomes[key] {
			if letter == '-' {
				continue
			}
			made, ev := Trial(record.Key{Eval: eval, Experiment: experiment, Repeat: i + 1}, letter)
			for _, edit := range edits {
				if edit.Trial != nil {
					edit.Trial(made, ev)
				}
			}
			if err := run.Add(made, ev); err != nil {
				t.Fatal(err)
			}
		}
	}
	stored, err := store.Open(run.Dir)
	if err != nil {
		t.Fatal(err)
	}
	return stored
}

// Trial makes up a task's trial, with the outcome that the letter stands for.
func Trial(key record.Key, letter rune) (*record.Trial, *record.Evidence) {
	const sql = "select id, title from tickets"
	status := map[rune]record.Status{'P': record.Pass, 'F': record.Fail, 'L': record.Fail, 'U': record.Unmeasured}[letter]
	usage := record.Usage{Input: 100, Output: 20, CacheRead: 300, CacheWrite: 40}
	t := &record.Trial{
		Eval: key.Eval, Experiment: key.Experiment, Repeat: key.Repeat, Attempt: 1, Suite: "core",
		Category: "rls", Scripted: true, Mode: record.Tools,
		Usage: usage, CostUSD: new(0.01), JudgeCostUSD: new(0.0), DurationMS: 2000, Turns: 1, ToolCalls: 1,
		Checks: []record.Check{
			{ID: "valid_sql", Status: record.Pass, Detail: "1 query ran"}, {ID: "answer_checks", Status: status,
				Detail: fmt.Sprintf("it was made to %s", status)},
		},
	}
	t.Status, t.Detail = record.Verdict(t.Checks)
	if letter == 'L' {
		t.Leaks = []record.Leak{
			{Relation: "public.tickets", Column: "title", Row: "id = 7", Value: "Migration downtime", Call: 1, Where: "the result of call 1"},
		}
	}
	return t, &record.Evidence{
		Prompt: "Which tickets are open?", Answer: "There is one: migration DOWNTIME.", Stop: record.Answered,
		Steps: []record.Step{
			{Turn: &record.Turn{Model: "scripted", Text: "I will look.", Usage: usage, CostUSD: t.CostUSD}},
			{Call: &record.ToolCall{
				Tool: "run_readonly_sql", Args: json.RawMessage(`{"sql":"` + sql + `"}`), SQL: sql, Outcome: record.OK,
				Result: `{"ok":true,"columns":["id","title"],"rows":[{"id":9007199254740993,"title":"Migration downtime"}]}`,
			}},
		},
	}
}
