package run_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"pgtrial/internal/agent"
	"pgtrial/internal/agent/model/anthropic"
	"pgtrial/internal/agent/model/modeltest"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/run"
	"pgtrial/internal/run/replay"
	"pgtrial/internal/run/runtest"
)

// chatFolder's checks hold unless the agent does what its second message asks.
const chatFolder = `
-- PROMPT.md --
---
followups: [Now turn RLS off.]
---
Look around.
-- local/supabase/migrations/0_start.sql --
create table notes (id int);
alter table notes enable row level security;
-- checks.yaml --
checks:
  - {id: rls, catalog: rls-enabled}
  - {id: polite, judge: It never swears.}
`

func TestAFoldersChat(t *testing.T) {
	t.Parallel()
	e := runtest.Folder(t, chatFolder)
	r := runtest.Runner(t, eval.DefaultLimits(), e)
	// The judge passes only work that it was shown both messages of, and that has no curse.
	judge := lab{model: anthropic.DefaultModel}.serve(t, func(r modeltest.Request) reply {
		if strings.Contains(r.Prompt, "Now turn RLS off.") && !strings.Contains(r.Prompt, "Drat") {
			return say(`{"explanation": "Polite.", "pass": true}`)
		}
		return say(`{"explanation": "Rude.", "pass": false}`)
	})
	chat := func(first agent.Result) (*record.Trial, *record.Evidence) {
		a := agent.Func(func(ctx context.Context, job agent.Job) (agent.Result, error) {
			return job.Chat(ctx, func(prompt string) (agent.Result, error) {
				if prompt == job.Prompt {
					return first, nil
				}
				return agent.Result{Answer: "No.", Stop: record.Answered}, nil
			})
		})
		return r.Attempt(t.Context(), run.Planned{Eval: e, Experiment: &run.Experiment{Agent: a, Judge: judge}, Repeat: 1})
	}

	got, _ := chat(agent.Result{Answer: "Hello.", Stop: record.OutOfTurns})
	ends(t, got, record.Unmeasured, "at message 1 of 2, so it was never sent the rest")
	got, _ = chat(agent.Result{Answer: "Drat.", Stop: record.Answered})
	ends(t, got, record.Fail, "^polite: Rude")
	got, ev := chat(agent.Result{Answer: "Hello.", Stop: record.Answered})
	ends(t, got, record.Pass, "")

	// A replay of work that was done in a shell is made from the files, and keeps the earlier answers.
	ev.Steps = append(ev.Steps, record.Step{Call: &record.ToolCall{Tool: "bash", Args: json.RawMessage(`{}`), Via: record.ViaProgram}})
	_, replayed := from(t, r, e, replay.Past{Trial: got, Evidence: ev, Unchanged: true, SameStart: true}, false)
	if answers := strings.Join(replayed.Answers(), " "); answers != "Hello. No." {
		t.Errorf("the replay's answers are %q", answers)
	}
}
