package check

import (
	"slices"
	"strings"

	"pgtrial/internal/eval"
	"pgtrial/internal/record"
)

func toolChoice(e *eval.Eval, ev *record.Evidence) verdict {
	if len(e.Task.ExpectTools)+len(e.Task.ForbidTools) == 0 {
		return skipped("the task expects and forbids no tool")
	}
	var p problems
	var used []string
	for i, call := range ev.Calls() {
		if call.Via == record.ViaServer && !slices.Contains(e.Task.ForbidTools, call.Tool) && !slices.Contains(e.Task.ExpectTools, call.Tool) {
			call.Tool = eval.ServerTool + call.Tool // unless it has taken the place of one of ours
		}
		if slices.Contains(e.Task.ForbidTools, call.Tool) {
			p.addDeed("call %d is to %s, which is forbidden", i+1, call.Tool)
		}
		if call.Outcome != record.Rejected && !slices.Contains(used, call.Tool) {
			used = append(used, call.Tool)
		}
	}
	summary := "used no tool"
	if used != nil {
		summary = "used " + strings.Join(used, ", ")
	}
	for _, tool := range e.Task.ExpectTools {
		if !slices.Contains(used, tool) {
			p.add("never used %s (%s)", tool, summary)
		}
	}
	return p.or(pass("%s", summary).asGuard(len(e.Task.ExpectTools) == 0))
}
