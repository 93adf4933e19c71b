package check

import (
	"pgtrial/internal/agent/tools"
	"pgtrial/internal/base/wording"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
)

// validSQL is a guard: "select 1" passes it.
func validSQL(_ *eval.Eval, ev *record.Evidence) verdict {
	var p problems
	ran := 0
	for i, call := range ev.Calls() {
		switch {
		case !tools.RunsSQL(call.Tool):
		case call.Outcome == record.Invalid:
			p.addDeed("call %d, %s: %s", i+1, excerpt(call.SQL), call.Reason)
		case call.Outcome == record.OK, call.Outcome == record.Denied:
			ran++
		}
	}
	if ran == 0 && ev.Fault == "" {
		return p.or(skipped("no SQL was run"))
	}
	return p.or(pass("%s, all valid", wording.Count(ran, "query", "queries")).asGuard(true))
}
