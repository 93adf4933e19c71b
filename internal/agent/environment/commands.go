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
	// View says which files to hide from a program. It is nil where commands run unconfined.
	View func(program string) sandbox.View
}

// RunCommand is process.Run for a command of the user's, whose first word is program. It gets the user's
// variables, pointed at this trial, and after those any that cmd has. serviceKey may be empty.
func (e *Environment) RunCommand(ctx context.Context, cmd *exec.Cmd, program, serviceKey string) (exit int, err error) {
	if e.Commands == nil {
		return -1, errors.New("this command does not run programs of yours")
	}
	a, err := e.Open()
	if err != nil {
		return -1, err
	}
	given := environ.Trial{APIURL: a.APIURL, AnonKey: a.Keys.Anon, ServiceKey: serviceKey}
	cmd.Env = append(e.Commands.Variables.Environment(given), cmd.Env...)
	if e.Commands.View == nil {
		e.NoteUnconfined()
		return process.Run(ctx, cmd)
	}
	e.confined.Store(true)
	view := e.Commands.View(program)
	view.Show, view.Replace = append(view.Show, a.Workspace), e.Commands.Variables.Copies(given)
	return view.Run(ctx, cmd)
}

// NoteUnconfined records that a program took part in the trial without a sandbox, and so could have read the checks.
func (e *Environment) NoteUnconfined() { e.unconfined.Store(true) }

// confinement is what the trial records as its sandbox.
func (e *Environment) confinement() string {
	switch {
	case e.unconfined.Load():
		return record.Unconfined
	case e.shell && e.Sandbox != nil:
		return e.Sandbox.Host.Name()
	case e.confined.Load():
		return "bubblewrap"
	}
	return ""
}
