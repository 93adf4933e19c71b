package check

import (
	"pgtrial/internal/suite"
	"pgtrial/internal/tools"
	"pgtrial/internal/trial"
)

// validSQL is a guard: "select 1" passes it.
func validSQL(_ *suite.Eval, ev *trial.Evidence) verdict {
	var p problems
	ran := 0
	for i, call := range ev.Calls() {
		switch {
		case !tools.RunsSQL(call.Tool):
		case call.Outcome == trial.Invalid:
			p.addDeed("call %d, %s: %s", i+1, excerpt(call.SQL), call.Reason)
		case call.Outcome == trial.OK, call.Outcome == trial.Denied:
			ran++
		}
	}
	if ran == 0 && ev.Fault == "" {
		return p.or(skipped("no SQL was run"))
	}
	return p.or(pass("%s, all valid", count(ran, "query", "queries")).asGuard(true))
}
