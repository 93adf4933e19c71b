package proxy

import (
	"fmt"
	"slices"

	"pgtrial/internal/agent/model"
)

// modelGuard tracks which model gives a program's turns. A program may give part of its work to a subagent, with
// another model and other tools. It may not switch the main conversation, because the score is for the named model.
type modelGuard struct {
	first   request // the first turn, whose model is the agent's
	last    string  // the model of the last turn
	blocked error   // the last turn of the agent's own model, if a safety filter stopped it
}

// admit returns an error if req would switch the main conversation to another model.
func (s *modelGuard) admit(named string, req request) error {
	if s.first.Tools == nil && s.first.Model == "" {
		if s.first = (request{Model: req.Model, Tools: req.Tools}); model.Differ(named, req.Model) {
			return changed(named, req.Model)
		}
	}
	switch {
	case req.Model == s.first.Model:
	case s.blocked != nil:
		return fmt.Errorf("%w; before that, %w", changed(s.first.Model, req.Model), s.blocked)
	case len(req.Tools) > 0 && slices.Equal(req.Tools, s.first.Tools):
		return changed(s.first.Model, req.Model)
	}
	return nil
}

// add notes a complete turn.
func (s *modelGuard) add(reply *model.Reply) {
	if s.last = reply.Model; reply.Model == s.first.Model {
		s.blocked = reply.Unfair()
	}
}

// unfair returns an error if the program's answer did not come from the agent's own model.
func (s *modelGuard) unfair() error {
	if s.blocked == nil && s.last != "" && s.last != s.first.Model {
		return changed(s.first.Model, s.last)
	}
	return s.blocked
}

func changed(from, to string) error {
	return fmt.Errorf("the program changed its model from %s to %s, so the trial is not one of %s", from, to, from)
}
