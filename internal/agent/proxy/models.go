package proxy

import (
	"fmt"
	"slices"

	"pgtrial/internal/agent/model"
)

// speakers follows which model gives a program's turns. A program may hand a part of its work to a subagent, on
// another model and with other tools. It may not hand over the conversation itself, since the score is the named model's.
type speakers struct {
	first   request // the first turn, whose model is the agent's
	last    string  // the model of the last turn
	blocked error   // the last turn of the agent's own model, if a safety filter stopped it
}

// admit says why a turn must not be asked for, if it must not.
func (s *speakers) admit(named string, req request) error {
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

// heard takes each whole turn.
func (s *speakers) heard(reply *model.Reply) {
	if s.last = reply.Model; reply.Model == s.first.Model {
		s.blocked = reply.Unfair()
	}
}

// unfair says why the program's answer is not that of the agent's own model, if it is not.
func (s *speakers) unfair() error {
	if s.blocked == nil && s.last != "" && s.last != s.first.Model {
		return changed(s.first.Model, s.last)
	}
	return s.blocked
}

func changed(from, to string) error {
	return fmt.Errorf("the program changed its model from %s to %s, so the trial is not one of %s", from, to, from)
}
