//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"pgtrial/internal/agent/model/modeltest"
	"pgtrial/internal/record"
	"pgtrial/internal/run/runtest"
)

func TestAProgramIsScoredOnItsOwnModelsAnswer(t *testing.T) {
	program := runtest.Build(t)
	for spec, tc := range map[string]struct {
		reply modeltest.Reply
		want  record.Status
		says  string
	}{
		"claude-code:claude-opus-5-5": {modeltest.Reply{Stop: "refusal", Category: "cyber"}, record.Unmeasured, "category: cyber"},
		"opencode:openai-chat/qwen3":  {modeltest.Reply{Text: "<think>It is 17.</think>Sorry."}, record.Fail, "answer_checks"},
		"opencode:openai/gpt-5.5":     {modeltest.Reply{Remark: "It is 17.", Text: "Sorry."}, record.Fail, "answer_checks"},
		"codex:gpt-5.5": {modeltest.Reply{StreamError: true, Code: "cyber_policy", Text: "Flagged."},
			record.Unmeasured, "category: cyber_policy"},
	} {
		t.Run(spec, func(t *testing.T) {
			h := newHarness(t, program, func(r modeltest.Request) modeltest.Reply {
				if !strings.HasSuffix(spec, r.Model) && len(r.Tools) > 0 {
					return modeltest.Reply{Text: "It is 17."}
				}
				return tc.reply
			})
			h.write("tasks.yaml", `- {id: t, actingUser: null, prompt: "How many?", checks: {expectAnswerContains: ["17"]}}`)
			results, _ := h.run(1, "tasks.yaml", "--project", "builtin:acme", "--agent", spec, "--judge", "none")
			if got := results[0]; got.Status != tc.want || !strings.Contains(got.Detail, tc.says) ||
				strings.Contains(got.Detail, "changed its model") {
				t.Errorf("got %s", got)
			}
		})
	}
}
