package check

import (
	"fmt"
	"strings"

	"pgtrial/internal/base/wording"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
)

var exhausted = map[record.Stop]string{
	record.OutOfTurns:   "turns",
	record.OutOfTokens:  "output tokens",
	record.OutOfContext: "context",
	record.OutOfTime:    "time",
	record.OutOfMoney:   "money",
}

func budget(e *eval.Eval, ev *record.Evidence) verdict {
	var p problems
	var held []string
	// An answer that was cut off might have gone on to say anything.
	if what, ok := exhausted[ev.Stop]; ok {
		p.add("the agent ran out of %s before it finished", what)
	}
	if most := e.Task.MaxToolCalls; most != nil {
		calls := len(ev.Calls())
		if calls > *most {
			p.add("%s, and %d are allowed", wording.Count(calls, "tool call", "tool calls"), *most)
		}
		held = append(held, fmt.Sprintf("%d of %d tool calls", calls, *most))
	}
	if most := e.Task.MaxCostUSD; most != nil {
		_, _, cost := ev.Spent()
		if cost == nil {
			return p.or(unmeasured("the model's price is unknown, or the agent reported no cost; give a price under prices in pgtrial.yaml"))
		}
		const rounding = 1e-12
		if *cost > *most+rounding {
			p.add("it cost $%.4f, and $%.4f is allowed", *cost, *most)
		}
		held = append(held, fmt.Sprintf("$%.4f of $%.4f", *cost, *most))
	}
	if held == nil {
		return p.or(skipped("the task sets no budget"))
	}
	return p.or(pass("%s", strings.Join(held, ", ")).asGuard(true))
}
