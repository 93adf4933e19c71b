package run_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"pgtrial/internal/agent"
	"pgtrial/internal/agent/model"
	"pgtrial/internal/agent/model/anthropic"
	"pgtrial/internal/agent/model/modeltest"
	"pgtrial/internal/agent/model/retry"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/run"
	"pgtrial/internal/run/replay"
	"pgtrial/internal/run/runtest"
)

// again runs a recorded trial of e once more.
func again(t *testing.T, r *run.Runner, e *eval.Eval, was *record.Trial, ev *record.Evidence, rescore bool) *record.Trial {
	t.Helper()
	made, _ := from(t, r, e, replay.Past{Trial: was, Evidence: ev, Unchanged: true, SameStart: true}, rescore)
	return made
}

func from(t *testing.T, r *run.Runner, e *eval.Eval, past replay.Past, rescore bool) (made *record.Trial, left *record.Evidence) {
	t.Helper()
	x := &run.Experiment{Name: "again", Recording: &replay.Recording{Rescore: rescore, Find: func(*eval.Eval, int) (*replay.Past, error) {
		return &past, nil
	}}}
	if err := r.Run(t.Context(), []run.Planned{{Eval: e, Experiment: x, Repeat: 1}}, run.Options{
		Jobs: 1, Started: func(run.Planned) {},
		Finished: func(t *record.Trial, ev *record.Evidence) error { made, left = t, ev; return nil },
	}); err != nil {
		t.Fatal(err)
	}
	return made, left
}

func TestARecordedAgentThatUsedARandomID(t *testing.T) {
	t.Parallel()
	evals, err := eval.LoadFS(fstest.MapFS{
		"lists/PROMPT.md": {Data: []byte("---\nstage: resolve\n---\nAdd two lists, and an item to the second.")},
		"lists/remote/project.sql": {Data: []byte(`create table lists (id uuid primary key default gen_random_uuid(), title text);
			create table items (list uuid references lists);`)},
		"lists/checks.yaml": {Data: []byte(`checks: [{id: added, sql: {as: superuser, query: ` +
			`"select title from items join lists on id = list", expect: {equals: b}}}]`)},
	}, "test", eval.DefaultLimits())
	if err != nil {
		t.Fatal(err)
	}
	server := modeltest.New(func(r modeltest.Request) modeltest.Reply {
		query := "with made as (insert into lists (title) values ('a'), ('b') returning *) select * from made order by id"
		if r.Turn == 1 {
			query = "insert into items values ('" +
				regexp.MustCompile(`"id":"([^"]+)","title":"b"`).FindStringSubmatch(r.Results[0])[1] + "')"
		} else if r.Turn > 1 {
			return modeltest.Reply{Text: "Done."}
		}
		return modeltest.Reply{Calls: []modeltest.Call{{Name: "execute_sql", Args: map[string]string{"query": query}}}}
	})
	defer server.Close()
	provider := anthropic.New(&retry.Service{APIKey: modeltest.Key, BaseURL: server.URL}, 100)
	loop := agent.Loop{Model: &model.Model{Name: "claude-test", Provider: provider}, BuildTurns: 5}
	r := runtest.Runner(t, eval.DefaultLimits(), evals[0])
	was, ev := r.Attempt(t.Context(), run.Planned{Eval: evals[0], Experiment: &run.Experiment{Agent: loop}, Repeat: 1})
	for name, made := range map[string]*record.Trial{
		"recorded": was, "replayed": again(t, r, evals[0], was, ev, false), "rescored": again(t, r, evals[0], was, ev, true),
	} {
		if made.Status != record.Pass {
			t.Errorf("%s: %s", name, made.Detail)
		}
	}

	ev.Steps = append(ev.Steps, record.Step{Call: &record.ToolCall{Tool: "POST /rest/v1/items", Via: record.ViaAPI}})
	for _, rescore := range []bool{false, true} {
		if made := again(t, r, evals[0], was, ev, rescore); !unmeasuredFor(made, "cannot be done again") {
			t.Errorf("with a call that is not ours: %s, %s", made.Status, made.Detail)
		}
	}
}

func unmeasuredFor(made *record.Trial, reason string) bool {
	return made.Status == record.Unmeasured && strings.Contains(made.Detail, reason)
}

func TestWorkThatWasDoneInAShell(t *testing.T) {
	t.Parallel()
	e := runtest.BuiltIn(t, "build-docs-006-database-tables")
	r := runtest.Runner(t, eval.DefaultLimits(), e)
	was, ev := r.Attempt(t.Context(), run.Planned{
		Eval: e, Experiment: &run.Experiment{Agent: agent.Reference{}, Scripted: true}, Repeat: 1,
	})
	ev.Steps = []record.Step{{Call: &record.ToolCall{Tool: "bash", Args: json.RawMessage(`{"command":"make"}`), Via: record.ViaProgram}}}
	for _, rescore := range []bool{false, true} {
		if made := again(t, r, e, was, ev, rescore); made.Status != record.Pass || made.Page.Reads != 1 {
			t.Errorf("from its files: %s", made.Detail)
		}
	}

	// A check may have failed for a key that is no longer there.
	was.Checks[0].Status, ev.Answer = record.Fail, "The key is [redacted]."
	if made := again(t, r, e, was, ev, true); !unmeasuredFor(made, "a secret has been removed") {
		t.Errorf("with a secret removed: %s, %s", made.Status, made.Detail)
	}
	ev.Answer, was.Leaks = "", []record.Leak{{Value: "an id that the seed made"}}
	if made := again(t, r, e, was, ev, true); !unmeasuredFor(made, "not in today's database") {
		t.Errorf("with a leak that is gone: %s, %s", made.Status, made.Detail)
	}
	if made := again(t, r, e, again(t, r, e, was, ev, true), ev, true); !unmeasuredFor(made, "not in today's database") {
		t.Errorf("scored a second time: %s, %s", made.Status, made.Detail)
	}
	was.Leaks = nil
	if made := again(t, r, e, was, ev, false); !unmeasuredFor(made, "leaves out") {
		t.Errorf("without the calls that a check may have failed for: %s, %s", made.Status, made.Detail)
	}

	// It also changed the database by hand, so its files say too much for it.
	ev.Build.Fingerprint = "another"
	if made := again(t, r, e, was, ev, true); !unmeasuredFor(made, "could not be made again") {
		t.Errorf("with another database: %s, %s", made.Status, made.Detail)
	}
	ev.Build.Fingerprint, ev.Build.Files[0].Omitted = "", "it is not UTF-8 text"
	if made := again(t, r, e, was, ev, true); !unmeasuredFor(made, "not UTF-8 text") {
		t.Errorf("with a migration that was not kept: %s, %s", made.Status, made.Detail)
	}
}

func TestAReplayClearsNoFailureThatItDoesNotPlay(t *testing.T) {
	t.Parallel()
	e := runtest.Task(t, "checks: {expectAnswerContains: hello, maxCostUsd: 0.01, maxToolCalls: 1}, solution: {answer: hello}")
	r, err := run.New(t.Context(), newLab(t).world, []*eval.Eval{e}, eval.DefaultLimits())
	if err != nil {
		t.Fatal(err)
	}
	fresh, ev := r.Attempt(t.Context(), run.Planned{
		Eval: e, Experiment: &run.Experiment{Agent: agent.Reference{}, Scripted: true}, Repeat: 1,
	})
	own := record.Step{Call: &record.ToolCall{Tool: "Read", Args: json.RawMessage(`{}`), Via: record.ViaProgram, Outcome: record.OK}}
	for name, steps := range map[string][]record.Step{
		"its cost":      {{Turn: &record.Turn{CostUSD: new(5.0)}}},
		"its own tools": {own, own},
	} {
		ev.Steps = steps
		was := again(t, r, e, fresh, ev, true)
		if was.Status != record.Fail {
			t.Fatalf("%s: the recording is a %s: %s", name, was.Status, was.Detail)
		}
		for unchanged, want := range map[bool]record.Status{true: record.Fail, false: record.Unmeasured} {
			replayed, left := from(t, r, e, replay.Past{Trial: was, Evidence: ev, Unchanged: unchanged, SameStart: true}, false)
			rescored, _ := from(t, r, e, replay.Past{Trial: replayed, Evidence: left, Unchanged: true, SameStart: true, Replayed: true}, true)
			if replayed.Status != want || rescored.Status != want {
				t.Errorf("%s, unchanged %t: replayed %s, and then rescored %s", name, unchanged, replayed.Status, rescored.Status)
			}
		}
	}
}
