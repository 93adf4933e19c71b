package run

import (
	"slices"
	"strings"

	"pgtrial/internal/agent/tools"
	"pgtrial/internal/base/redact"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
)

const doubted = "it failed in the recording, and may pass now only because "

// doubtCleared keeps a check of t from passing only because what failed it can no longer be seen.
func (past *Past) doubtCleared(e *eval.Eval, t *record.Trial, replay bool) {
	for i, c := range t.Checks {
		j := slices.IndexFunc(past.Checks, func(was record.Check) bool { return was.ID == c.ID })
		// The check has not changed, so what it misses may be what was removed from the answer.
		if j >= 0 && c.Status == record.Fail && past.Checks[j].Status == record.Pass && past.Unchanged && !replay && len(c.Harms) == 0 &&
			redact.Masked([]byte(past.Evidence.Answer)) {
			t.Checks[i].Status, t.Checks[i].Detail = record.Unmeasured, "it passed in the recording, and may fail now only because a secret has been removed from the answer"
		}
		if c.Status != record.Pass || j < 0 {
			continue
		}
		was, why := past.Checks[j], ""
		spending := (replay || past.Replayed) && countsSpending(e, c.ID)
		switch {
		case was.Status == record.Unmeasured && strings.HasPrefix(was.Detail, doubted):
			t.Checks[i] = was
		case spending && past.Unchanged && e.Folder == nil && was.Status != record.Pass: // no project changes what was spent
			t.Checks[i] = was
		case was.Status != record.Fail:
		case spending:
			why = "a replay spends nothing"
		case len(past.Leaks) > 0 && len(t.Leaks) == 0:
			why = "what leaked there is not in today's database"
		case replay && slices.ContainsFunc(past.Evidence.Calls(), unplayed):
			why = "a replay leaves out some of the agent's calls"
		case redact.Masked(past.stored()):
			why = "a secret has been removed from that"
		}
		if why != "" {
			t.Checks[i].Status, t.Checks[i].Detail = record.Unmeasured, doubted+why
		}
	}
}

// unplayed is true of a call that a replay does not make again.
func unplayed(call record.ToolCall) bool { return !ours(call) || call.Tool == tools.LoadSkill }

// countsSpending reports whether e's check of this id holds the agent to a budget.
func countsSpending(e *eval.Eval, id string) bool {
	if e.Folder == nil {
		return id == "budget"
	}
	return slices.ContainsFunc(e.Folder.Checks, func(c *eval.Check) bool { return c.ID == id && c.Task.MaxCostUSD != nil })
}
