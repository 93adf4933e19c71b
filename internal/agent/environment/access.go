package environment

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os/exec"

	"pgtrial/internal/agent/counterfactual"
	"pgtrial/internal/agent/recorder"
	"pgtrial/internal/agent/sandbox"
	"pgtrial/internal/base/environ"
	"pgtrial/internal/base/process"
	"pgtrial/internal/record"
	"pgtrial/internal/supabase/localdev"
	"pgtrial/internal/supabase/token"
)

// Access is how a program on this machine reaches the trial's world. For an attached
// database, which is never served, it is empty.
type Access struct {
	APIURL, DBURL string
	Keys          *token.Keys
	UserID, Token string // empty when signed out
	Workspace     string // empty if there is none
}

// Open serves the world on the machine's own ports. Later calls return the same Access.
func (e *Environment) Open() (_ *Access, err error) {
	if e.access == nil {
		if e.access, err = e.open(); err != nil {
			e.access, err = nil, fmt.Errorf("the trial's world could not be served: %w", err)
		}
	}
	return e.access, err
}

func (e *Environment) open() (*Access, error) {
	a := &Access{Keys: &token.Keys{}}
	if e.Workspace != nil {
		a.Workspace = e.Workspace.Path
	}
	if e.Twin != nil && e.Reused != nil {
		twin, err := e.Reused.take(e.ctx, *e.Twin, e.Email)
		if err != nil {
			return nil, err
		}
		e.recorder = recorder.New(e.ctx, twin, e.Record)
		e.recorder.Journal = e.Reused.journal
	} else if e.Twin != nil {
		twin, err := localdev.Start(e.ctx, *e.Twin)
		if err != nil {
			return nil, err
		}
		e.recorder, e.closers = recorder.New(e.ctx, twin, e.Record), append(e.closers, func() { _ = twin.Close() })
	}
	if e.recorder == nil {
		return a, nil
	}
	keys, err := e.recorder.Keys(e.ctx)
	if err != nil {
		return nil, err
	}
	if a.Keys = keys; e.Email != "" {
		a.UserID, a.Token, err = e.recorder.SignIn(e.ctx, e.Email)
	}
	if err == nil && e.Twin != nil {
		err = e.recorder.ForbidWrites(e.ctx)
	} else if err == nil && e.SeekLeaks {
		// If the user's reads fail, so they will when the requests are repeated, and that says so.
		e.start, _ = counterfactual.NoteStart(e.ctx, e.recorder.World(), e.Email)
	}
	if err == nil {
		a.APIURL, a.DBURL, err = e.serveWorld(e.recorder, &e.Ports, rand.Text())
	}
	return a, err
}

func (e *Environment) serveWorld(rec *recorder.Recorder, ports *sandbox.Ports, password string) (apiURL, dbURL string, err error) {
	if apiURL, err = ports.Serve(e.ctx, APIPort, rec); err != nil {
		return "", "", err
	}
	address, err := ports.Handle(e.ctx, DBPort, rec.Database(password))
	return apiURL, recorder.DatabaseURL(address, password), err
}

// Values are named as the Supabase CLI names them, and as toolserver.Placeholders does.
func (a *Access) Values() map[string]string {
	values := map[string]string{
		"API_URL": a.APIURL, "DB_URL": a.DBURL,
		"ACCESS_TOKEN": cmp.Or(a.Token, a.Keys.Anon), "USER_ID": a.UserID, "WORKSPACE": a.Workspace,
	}
	maps.Copy(values, a.Keys.Named())
	return values
}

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

// NoteConfined records how a program that the environment did not start is run.
func (e *Environment) NoteConfined(confined bool) {
	if e.confined.Store(true); !confined {
		e.NoteUnconfined()
	}
}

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
