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

// Open serves the world on the machine's own ports, once.
func (s *Environment) Open() (*Access, error) {
	if s.access != nil {
		return s.access, nil
	}
	a, err := s.open()
	if err != nil {
		return nil, fmt.Errorf("the trial's world could not be served: %w", err)
	}
	s.access = a
	return a, nil
}

func (s *Environment) open() (*Access, error) {
	a := &Access{Keys: &token.Keys{}}
	if s.Workspace != nil {
		a.Workspace = s.Workspace.Path
	}
	if s.Twin != nil {
		twin, err := localdev.Start(s.ctx, *s.Twin)
		if err != nil {
			return nil, err
		}
		s.recorder, s.closers = recorder.New(s.ctx, twin, s.Record), append(s.closers, func() { _ = twin.Close() })
	}
	if s.recorder == nil {
		return a, nil
	}
	keys, err := s.recorder.Keys(s.ctx)
	if err != nil {
		return nil, err
	}
	if a.Keys = keys; s.Email != "" {
		a.UserID, a.Token, err = s.recorder.SignIn(s.ctx, s.Email)
	}
	if err == nil && s.Twin != nil {
		err = s.recorder.ForbidWrites(s.ctx)
	}
	if err == nil {
		a.APIURL, a.DBURL, err = s.serveWorld(&s.Ports, rand.Text())
	}
	return a, err
}

func (s *Environment) serveWorld(ports *sandbox.Ports, password string) (apiURL, dbURL string, err error) {
	if apiURL, err = ports.Serve(s.ctx, APIPort, s.recorder); err != nil {
		return "", "", err
	}
	address, err := ports.Handle(s.ctx, DBPort, s.recorder.Database(password))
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
