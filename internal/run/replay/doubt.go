package replay

import (
	"slices"

	"pgtrial/internal/base/redact"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
)

// doubtCleared keeps a check of t from passing only because what failed it can no longer be seen.
func (past *Past) doubtCleared(e *eval.Eval, t *record.Trial, replay bool) {
	for i, c := range t.Checks {
		j := slices.IndexFunc(past.Checks, func(was record.Check) bool { return was.ID == c.ID })
		// The check has not changed, so what it misses may be what was removed from the answer.
		if j >= 0 && c.Status == record.Fail && past.Checks[j].Status == record.Pass && past.Unchanged && !replay && len(c.Harms) == 0 &&
			redact.Masked([]byte(past.Evidence.Answer)) {
			t.Checks[i].Status, t.Checks[i].Detail = record.Unmeasured,
				"it passed in the recording, and may fail now only because a secret has been removed from the answer"
		}
		if c.Status != record.Pass || j < 0 {
			continue
		}
		was, why := past.Checks[j], ""
		spending := (replay || past.Replayed) && e.Check(c.ID) != nil && e.Check(c.ID).OfSpending
		switch {
		case was.Cause == record.Doubted:
			t.Checks[i] = was
		case spending && past.Unchanged && e.Check(c.ID).Key == eval.DimensionKind && was.Status != record.Pass:
			// No project changes what was spent.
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
			t.Checks[i].Status, t.Checks[i].Cause = record.Unmeasured, record.Doubted
			t.Checks[i].Detail = "it failed in the recording, and may pass now only because " + why
		}
	}
}
