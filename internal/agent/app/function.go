package app

import (
	"bytes"
	"net/http"
	"os/exec"

	"pgtrial/internal/base/environ"
	"pgtrial/internal/supabase/functions"
	"pgtrial/internal/supabase/project"
)

// Edge is where an app that is an Edge Function comes from. Such an app is run as any other is, and not as a world's functions
// are, because it must reach its model, and each of its requests to the API must be recorded.
type Edge struct {
	Runtime *functions.Runtime
	project.Edge
}

// runFunction makes cmd serve the app's function, whose files it puts in dir.
func (a *App) runFunction(s *server, cmd *exec.Cmd, dir string) error {
	function, err := a.Edge.Runtime.Standalone(a.Edge.Edge, a.Function, dir, a.Keys, s.values["API_URL"], s.values["DB_URL"])
	if err != nil {
		return err
	}
	for name := range a.Env {
		delete(function.Variables, name)
	}
	cmd.Path, cmd.Args, cmd.Dir, cmd.Stdin = function.Args[0], function.Args, function.Dir, bytes.NewReader(function.Input())
	cmd.Env, s.base = append(cmd.Env, function.Env...), s.base+"/"+a.Function
	return nil
}

// shown lists the folders that the app's function needs, and that may lie in a hidden one.
func (e Edge) shown() []string {
	if e.Runtime == nil {
		return nil
	}
	return []string{e.Runtime.NodeModules}
}

func (e Edge) variables() (list []environ.Variable) {
	for name, value := range e.Secrets {
		list = append(list, environ.Variable{Name: name, Value: value})
	}
	return list
}

// invoke adds the headers that supabase-js sends to a function.
func (c *chat) invoke(header http.Header) {
	if c.Function == "" {
		return
	}
	if header.Set("Apikey", c.Keys.Publishable); c.access.Token == "" {
		header.Set("Authorization", "Bearer "+c.Keys.Anon)
	}
}
