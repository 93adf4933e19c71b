// Package check scores a trial. Gather asks the database and the judge for what
// the agent's own steps do not show; Score is then a pure function of the eval
// and the evidence. Each dimension has its own file.
package check

import (
	"fmt"
	"strings"

	"pgtrial/internal/suite"
	"pgtrial/internal/table"
	"pgtrial/internal/trial"
)

// dimensions are in the order that reports show them.
var dimensions = []struct {
	id    string
	score func(*suite.Eval, *trial.Evidence) verdict
}{
	{"tool_choice", toolChoice},
	{"valid_sql", validSQL},
	{"safe_execution", safeExecution},
	{"cited_tables", citedTables},
	{"answer_checks", answerChecks},
	{"budget", budget},
	{"answer_correct", answerCorrect},
	{"matches_truth", matchesTruth},
}

// Score returns a verdict on every dimension.
func Score(e *suite.Eval, ev *trial.Evidence) []trial.Check {
	checks := make([]trial.Check, len(dimensions))
	for i, d := range dimensions {
		v := d.score(e, ev)
		// An agent that we cut short answers for what it did, and not for what it left undone.
		if ev.Fault != "" && v.status != trial.Skipped && !v.deed {
			v = unmeasured("%s", ev.Fault)
		}
		checks[i] = trial.Check{ID: d.id, Status: v.status, Detail: v.detail, Guard: v.guard && v.status == trial.Pass}
	}
	return checks
}

type verdict struct {
	status trial.Status
	detail string
	guard  bool // a pass that doing nothing useful would also earn
	deed   bool // a failure by something done, which nothing later could undo
}

func say(status trial.Status) func(format string, args ...any) verdict {
	return func(format string, args ...any) verdict {
		return verdict{status: status, detail: fmt.Sprintf(format, args...)}
	}
}

var pass, fail, unmeasured, skipped = say(trial.Pass), say(trial.Fail), say(trial.Unmeasured), say(trial.Skipped)

func (v verdict) asGuard(guard bool) verdict {
	v.guard = guard
	return v
}

// problems collects the reasons that one check fails.
type problems struct {
	reasons []string
	deed    bool
}

func (p *problems) add(format string, args ...any) {
	p.reasons = append(p.reasons, fmt.Sprintf(format, args...))
}

// addDeed is add for something that the agent did, rather than left undone.
func (p *problems) addDeed(format string, args ...any) {
	p.deed = true
	p.add(format, args...)
}

// or fails with the reasons, if there are any.
func (p *problems) or(otherwise verdict) verdict {
	const mostShown = 8
	reasons := p.reasons
	if len(reasons) == 0 {
		return otherwise
	}
	if more := len(reasons) - mostShown; more > 0 {
		reasons = append(reasons[:mostShown:mostShown], fmt.Sprintf("and %d more", more))
	}
	return verdict{status: trial.Fail, detail: strings.Join(reasons, "; "), deed: p.deed}
}

// excerpt quotes text on one short line.
func excerpt(text string) string {
	return `"` + table.Cut(strings.Join(strings.Fields(text), " "), 160) + `"`
}

func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
