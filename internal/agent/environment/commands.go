package environment

import (
	"context"
	"errors"
	"os/exec"

	"pgtrial/internal/agent/sandbox"
	"pgtrial/internal/base/environ"
	"pgtrial/internal/base/process"
	"pgtrial/internal/record"
)

// Commands says how to run the user's own commands: an exec: agent, or an MCP server.
type Commands struct {
	Variables *environ.Redirect
	// View says what to keep from a program. It is nil where commands run unconfined.
	View func(program string) sandbox.View
}

// RunCommand is process.Run for a command of the user's, whose first word is program. It gets the user's
// variables, pointed at this trial, and after those any that cmd has. serviceKey may be empty.
func (s *Environment) RunCommand(ctx context.Context, cmd *exec.Cmd, program, serviceKey string) (exit int, err error) {
	if s.Commands == nil {
		return -1, errors.New("this command does not run programs of yours")
	}
	a, err := s.Open()
	if err != nil {
		return -1, err
	}
	given := environ.Trial{APIURL: a.APIURL, AnonKey: a.Keys.Anon, ServiceKey: serviceKey}
	cmd.Env = append(s.Commands.Variables.Environment(given), cmd.Env...)
	if s.Commands.View == nil {
		s.NoteUnconfined()
		return process.Run(ctx, cmd)
	}
	s.confined.Store(true)
	view := s.Commands.View(program)
	view.Show, view.Replace = append(view.Show, a.Workspace), s.Commands.Variables.Copies(given)
	return view.Run(ctx, cmd)
}

// NoteUnconfined records that a program took part in the trial with nothing to keep it from the checks.
func (s *Environment) NoteUnconfined() { s.unconfined.Store(true) }

// confinement is what the trial records as its sandbox.
func (s *Environment) confinement() string {
	switch {
	case s.unconfined.Load():
		return record.Unconfined
	case s.shell && s.Sandbox != nil:
		return s.Sandbox.Host.Name()
	case s.confined.Load():
		return "bubblewrap"
	}
	return ""
}
