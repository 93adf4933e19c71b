// Package replay makes a stored trial stand in for an agent. A replay makes the recorded calls again on today's
// project. A rescore rebuilds the database that the agent left, and scores the stored evidence with today's checks.
package replay

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"pgtrial/internal/agent"
	"pgtrial/internal/agent/model"
	"pgtrial/internal/check"
	"pgtrial/internal/eval"
	"pgtrial/internal/eval/page"
	"pgtrial/internal/record"
)

// Recording is what an experiment's agent did in an earlier run.
type Recording struct {
	Find func(e *eval.Eval, repeat int) (*Past, error)
	// Rescore scores the stored evidence. Without it, the calls are made again.
	Rescore bool
	// Judge names the judge whose stored grades stand. It is empty if there are none to use.
	Judge string
}

// Past is a recorded trial.
type Past struct {
	*record.Trial
	Evidence  *record.Evidence
	Unchanged bool // the eval is just as it was
	SameStart bool // at least its StartHash is
	Replayed  bool // it was itself a replay
	Rescoring bool // set by StandIn, from the Recording
}

// StandIn takes the place of the agent in one trial.
type StandIn struct {
	Agent agent.Replay // it only returns an error if the recording cannot be used
	Files fs.FS        // if not nil, the workspace to score, with no agent run
	Judge *model.Model // nil unless stored grades stand
	Past  *Past        // nil if the recording cannot be used

	rescore bool
	found   *Past // nil if there is no recording
	fits    bool  // it answers the eval as that is now
}

// StandIn finds the recording of a trial, and works out how to take it through the usual steps.
func (r *Recording) StandIn(e *eval.Eval, repeat int) (s StandIn) {
	past, err := r.Find(e, repeat)
	if s.found, s.rescore = past, r.Rescore; err == nil {
		err = past.answers(e)
	}
	if s.fits = err == nil; s.fits && r.Judge != "" {
		s.Judge = check.StoredJudge(r.Judge, past.Evidence, past.Unchanged)
	}
	switch {
	case err != nil:
	case e.Hosted && past.beyondTools():
		err = errors.New("the recorded agent had a shell or other tools, so what it did to the hosted project cannot be done again")
	case !r.Rescore:
		s.Agent = past.player(e)
	case !past.SameStart:
		err = errors.New("the eval's starting files or database have changed since the recording")
	case e.Local != nil && !e.Hosted:
		s.Files, err = past.workspace(e)
	case e.Writes:
		s.Agent.Steps, err = past.calls()
	case past.Evidence.Witness.Written || past.Evidence.Witness.Error != "":
		err = errors.New("the database was written to in the recorded run, or could not say")
	}
	if err != nil {
		s.Agent, s.Files = agent.Replay{Err: err}, nil
	} else {
		s.Past, past.Rescoring = past, r.Rescore
	}
	return s
}

// Conclude corrects a scored trial for having come from a recording.
func (s StandIn) Conclude(e *eval.Eval, t *record.Trial, ev *record.Evidence) {
	if past := s.found; !s.rescore {
		t.Checks = append(t.Checks, check.Replayed((&record.Evidence{Steps: s.Agent.Steps}).Calls(), ev.Calls(), ev.Fault))
	} else if past != nil {
		t.Usage, t.CostUSD, t.DurationMS, t.Turns, t.ToolCalls = past.Usage, past.CostUSD, past.DurationMS, past.Turns, past.ToolCalls
		t.Page, t.Skills, t.Gaps = past.Page, past.Skills, past.Gaps
		if t.Sandbox != "none" { // of today's command checks
			t.Sandbox = cmp.Or(past.Sandbox, t.Sandbox)
		}
		// What a replay found needs the run that it played, so it stands.
		if last := len(past.Checks) - 1; last >= 0 && past.Checks[last].ID == record.ReplayCheck && past.Replayed {
			t.Checks = append(t.Checks, past.Checks[last])
		}
	}
	if s.fits {
		s.found.doubtCleared(e, t, !s.rescore)
	}
	t.Status, t.Detail = record.Verdict(t.Checks)
}

func (past *Past) stored() []byte {
	raw, _ := json.Marshal(past.Evidence) // it was decoded from JSON
	return raw
}

// answers says why the recording is no answer to e as it is now, if it is not.
func (past *Past) answers(e *eval.Eval) error {
	prompts, user := []string{e.Prompt}, ""
	if e.PageURL != "" {
		prompts = append(prompts, page.Without(e.Prompt, e.PageURL))
	}
	if past.User != nil {
		user = *past.User
	}
	switch {
	case check.HasWithheld(past.stored()):
		return errors.New("part of the recording was withheld, since it had hidden values of an attached database")
	case past.Unchanged:
	case past.Mode != "" && past.Mode != e.Mode() || past.Folder != e.Writes:
		return errors.New("the eval is of another kind than when it was recorded")
	case !slices.Contains(prompts, past.Evidence.Prompt) || !past.followed(e.Followups()) || !strings.EqualFold(user, e.Email()):
		return errors.New("the prompt or its user has changed since the recording")
	}
	return nil
}

// followed reports whether the recorded chat had these later messages, for as long as it went on.
func (past *Past) followed(followups []string) bool {
	var said []string
	for _, step := range past.Evidence.Steps {
		if step.Exchange != nil {
			said = append(said, step.Exchange.Prompt)
		}
	}
	if past.Evidence.Stop != record.Answered {
		followups = followups[:min(len(said), len(followups))]
	}
	return slices.Equal(said, followups)
}
