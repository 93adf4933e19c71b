package environment

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"maps"

	"pgtrial/internal/agent/recorder"
	"pgtrial/internal/agent/sandbox"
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
	if e.Twin != nil {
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
	}
	if err == nil {
		a.APIURL, a.DBURL, err = e.serveWorld(&e.Ports, rand.Text())
	}
	return a, err
}

func (e *Environment) serveWorld(ports *sandbox.Ports, password string) (apiURL, dbURL string, err error) {
	if apiURL, err = ports.Serve(e.ctx, APIPort, e.recorder); err != nil {
		return "", "", err
	}
	address, err := ports.Handle(e.ctx, DBPort, e.recorder.Database(password))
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
