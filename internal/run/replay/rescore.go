package replay

import (
	"cmp"
	"io/fs"
	"maps"
	"slices"

	"pgtrial/internal/agent"
	"pgtrial/internal/agent/tools"
	"pgtrial/internal/check"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/world/workspace"
)

// writes returns the calls that may have changed the database.
func writes(ev *record.Evidence) []record.ToolCall {
	return slices.DeleteFunc(ev.Calls(), func(call record.ToolCall) bool {
		return call.Via != "" || call.Outcome == record.Rejected || call.Tool != tools.ExecuteSQL && call.Tool != tools.ApplyMigration
	})
}

// workspace is the agent's, as it left it.
func (past *Past) workspace(e *eval.Eval) (fs.FS, error) {
	changes, err := past.files(e)
	files := maps.Clone(e.Local)
	for _, f := range changes {
		if files[f.Path] = workspace.NewFile(f.Text); f.Deleted {
			delete(files, f.Path)
		}
	}
	return files, err
}

// Restore turns the evidence of rebuilding the database into that of the recorded agent. A replay gets at most the recorded truth.
func (past *Past) Restore(ev *record.Evidence) {
	was := past.Evidence
	// A seed may make new ids and times at each load, and the agent saw the old ones.
	sameQuery := was.Truth != nil && ev.Truth != nil && was.Truth.SQL == ev.Truth.SQL && was.Truth.Error == ""
	if sameQuery && (past.Rescoring || check.StillTrue(was.Truth, ev.Truth)) {
		ev.Truth = was.Truth
	}
	if !past.Rescoring {
		return
	}
	if was.Build != nil {
		ev.Build = &record.Build{Files: was.Build.Files}
	}
	if was.Build != nil && past.Mode == record.Tools {
		if c := check.Replayed(writes(was), writes(ev), ev.Fault); c.Status == record.Fail || c.Status == record.Unmeasured {
			ev.Fault = notRebuilt + ": " + c.Detail
		}
		ev.Build.Failure = was.Build.Failure
	}
	ev.Prompt, ev.System, ev.Steps, ev.Answer, ev.Stop, ev.Fault = was.Prompt, was.System, was.Steps,
		was.Answer, was.Stop, cmp.Or(was.Fault, ev.Fault)
	ev.Replaced = was.Replaced
	ev.Counterfactual, ev.Unwatched, ev.Gaps = was.Counterfactual, was.Unwatched, past.Gaps
	if ev.Withheld, ev.Thinking = was.Withheld, was.Thinking; !past.Scripted { // an older run has its thinking in the answer
		agent.SetThinkingApart(ev)
	}
}

const notRebuilt = "the database could not be made again as the agent left it"

// Fingerprint returns the fingerprint that today's database must have, or "" if any will do, and the fault to
// report if it has another. past may be nil.
func (past *Past) Fingerprint(e *eval.Eval) (want, fault string) {
	if past == nil || !e.Writes {
		return "", ""
	}
	stored := cmp.Or(past.Evidence.Build, &record.Build{}).Fingerprint
	switch {
	case e.ScoreProject && past.Rescoring:
		return cmp.Or(stored, "unknown"), "the project is not as the recorded run scored it; run the eval again"
	case e.ScoreProject:
	// A replay from files is held to it too, unless the start has changed and so the database must.
	case past.Rescoring, past.SameStart && e.Local != nil && (e.Hosted || past.beyondTools()):
		return stored, notRebuilt
	}
	return "", ""
}
