package run

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"pgtrial/internal/agent"
	"pgtrial/internal/agent/tools"
	"pgtrial/internal/check"
	"pgtrial/internal/check/catalog"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/world"
	"pgtrial/internal/world/workspace"
)

// rescore takes a trial through the usual steps with nobody at work. Where the agent would
// have finished, restore puts in what it did. unfit is why that cannot be done, if it cannot.
func (r *Runner) rescore(ctx context.Context, p Planned, past *Past, unfit error) (t *record.Trial, ev *record.Evidence) {
	var work *Work
	var play agent.Replay
	switch e := p.Eval; {
	case unfit != nil:
	case !past.SameStart:
		unfit = errors.New("the eval's starting files or database have changed since the recording")
	case e.Mode() == record.LocalStack:
		work, unfit = past.workspace(e)
	case e.Folder != nil:
		play.Steps, unfit = past.calls()
	case past.Evidence.Witness.Written || past.Evidence.Witness.Error != "":
		unfit = errors.New("the database was written to in the recorded run, or could not say")
	}
	if p.Experiment.Agent = play; unfit == nil {
		p.past, past.rescoring = past, true
	} else {
		p.Experiment.Agent, work = agent.Replay{Err: unfit}, nil
	}
	if work != nil {
		t, ev, _ = r.build(ctx, p, work) // its error is in the evidence too
	} else {
		t, ev = r.Trial(ctx, p)
	}
	if past != nil {
		t.Usage, t.CostUSD, t.DurationMS, t.Turns, t.ToolCalls = past.Usage, past.CostUSD, past.DurationMS, past.Turns, past.ToolCalls
		t.Page, t.Skills, t.Gaps = past.Page, past.Skills, past.Gaps
		if t.Sandbox != "none" { // of today's command checks
			t.Sandbox = cmp.Or(past.Sandbox, t.Sandbox)
		}
		// What a replay found needs the run that it played, so it stands.
		if last := len(past.Checks) - 1; last >= 0 && past.Checks[last].ID == check.ReplayCheck && past.Replayed {
			t.Checks = append(t.Checks, past.Checks[last])
		}
	}
	return t, ev
}

// writes returns the calls that may have changed the database.
func writes(ev *record.Evidence) []record.ToolCall {
	return slices.DeleteFunc(ev.Calls(), func(call record.ToolCall) bool {
		return call.Via != "" || call.Outcome == record.Rejected || call.Tool != tools.ExecuteSQL && call.Tool != tools.ApplyMigration
	})
}

// workspace is the agent's, as it left it.
func (past *Past) workspace(e *eval.Eval) (*Work, error) {
	changes, err := past.files(e)
	files := maps.Clone(e.Folder.Local)
	for _, f := range changes {
		if files[f.Path] = workspace.NewFile(f.Text); f.Deleted {
			delete(files, f.Path)
		}
	}
	return &Work{Files: files}, err
}

// restore makes ev, which is of the rebuilding, that of the recorded agent. To a replay it
// gives at most the recorded truth. past may be nil.
func (past *Past) restore(ev *record.Evidence) {
	if past == nil {
		return
	}
	was := past.Evidence
	// A seed may make new ids and times at each load, and the agent saw the old ones.
	sameQuery := was.Truth != nil && ev.Truth != nil && was.Truth.SQL == ev.Truth.SQL && was.Truth.Error == ""
	if sameQuery && (past.rescoring || check.StillTrue(was.Truth, ev.Truth)) {
		ev.Truth = was.Truth
	}
	if !past.rescoring {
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
	ev.Prompt, ev.System, ev.Steps, ev.Answer, ev.Stop, ev.Fault = was.Prompt, was.System, was.Steps, was.Answer, was.Stop, cmp.Or(was.Fault, ev.Fault)
	if ev.Withheld, ev.Thinking = was.Withheld, was.Thinking; !past.Scripted { // an older run has its thinking in the answer
		setThinkingApart(ev)
	}
}

const notRebuilt = "the database could not be made again as the agent left it"

// fingerprint records the database, which an agent can change in ways that its files do not
// show, so that a later scoring can tell whether it has the same one. In that scoring, it tells.
func (s *site) fingerprint(ctx context.Context, p Planned, t *record.Trial, ev *record.Evidence) {
	was := ""
	if p.past != nil && p.past.rescoring {
		s.Page = cmp.Or(p.past.Page, s.Page)
	}
	// A replay from files is held to it too, unless the start has changed and so the database must.
	if past := p.past; past != nil && (past.rescoring || past.SameStart && t.Mode == record.LocalStack && past.beyondTools()) {
		was = cmp.Or(past.Evidence.Build, &record.Build{}).Fingerprint
	}
	if ev.Fault != "" || was == "" && t.Mode == record.LocalStack && t.Scripted {
		return
	}
	now, err := catalog.Fingerprint(ctx, world.Neutral{World: s.World}, s.Start)
	if ev.Build.Fingerprint = "unknown"; err == nil {
		ev.Build.Fingerprint = now
	}
	if was != "" && (err != nil || !catalog.SameFingerprint(was, now)) {
		ev.Fault, ev.Build.Fingerprint = notRebuilt, was
	}
}

// fingerprintProject is fingerprint for an eval that scores the user's project. A run does not store the project, so
// a later scoring is of today's, and says something about the run only if that makes the same database. past may be nil.
func (s *site) fingerprintProject(ctx context.Context, past *Past, ev *record.Evidence) {
	if ev.Fault != "" {
		return
	}
	now, err := catalog.Fingerprint(ctx, world.Neutral{World: s.World}, nil)
	if ev.Build.Fingerprint = "unknown"; err == nil {
		ev.Build.Fingerprint = now
	}
	if past == nil || !past.rescoring {
		return
	}
	if was := cmp.Or(past.Evidence.Build, &record.Build{}).Fingerprint; err != nil || was != now {
		ev.Fault, ev.Build.Fingerprint = "the project is not as the recorded run scored it; run the eval again", was
	}
}
