package run

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"pgtrial/internal/agent"
	"pgtrial/internal/agent/environment"
	"pgtrial/internal/agent/own"
	"pgtrial/internal/agent/own/nearby"
	"pgtrial/internal/agent/sandbox"
	"pgtrial/internal/base/environ"
	"pgtrial/internal/eval"
)

// findSandbox looks for the sandbox if a check or an agent's shell would use it, and hides the evals from it.
// It returns nil if the run will do without.
func (p *Plan) findSandbox(ctx context.Context) (*environment.Sandbox, error) {
	m := p.Machine
	wantsBash := slices.ContainsFunc(p.Experiments, func(x *Experiment) bool {
		_, isLoop := x.Agent.(agent.Loop)
		return isLoop
	})
	hide := slices.Concat(p.Spec.Paths, []string{p.Spec.Project, m.Config.Project}, p.Folders)
	for _, e := range p.Evals {
		var err error
		switch hide = append(hide, filepath.Dir(e.File)); {
		case e.Any(func(c *eval.Check) bool { return c.Sandbox }):
			err = m.NeedSandbox(ctx, "the command check of "+e.ID)
		case e.Local != nil && wantsBash:
			err = m.FindSandbox(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	if m.NoSandbox != nil {
		m.Say("note: The agent gets no bash tool, since %v.", m.NoSandbox)
	} else if m.Sandbox != nil {
		m.Sandbox.Host.Hide = append(m.Sandbox.Host.Hide, hide...)
	}
	return m.Sandbox, nil
}

// ownCommands says how to run the user's own agents and MCP servers: with the trial's address and keys in place of
// the real ones, and with the checks, reports and stored logins hidden. It is nil if the experiments have none.
func (p *Plan) ownCommands(ctx context.Context) *environment.Commands {
	m, present, starts := p.Machine, false, false
	var apps []string // their folders
	for _, x := range p.Experiments {
		mine, isOwn := x.Agent.(agent.Own)
		_, isCommand := mine.Endpoint.(own.Command)
		present, starts = present || isOwn || len(x.Servers) > 0, starts || isCommand
		if x.App != nil {
			present, starts, apps = true, starts || x.App.URL == "", append(apps, x.App.Dir)
		}
		for _, server := range x.Servers {
			starts = starts || server.Command != ""
		}
	}
	if !present {
		return nil
	}
	var runs []string // the folders that have or will have reports
	if p.Spec.Out != "" {
		runs = []string{p.Spec.Out, p.Spec.Baseline, p.Spec.Resume}
	}
	found := nearby.Search(m.ProjectDir(p.Spec.Flags).Value, slices.Concat(p.evalPaths(), m.Config.Evals), runs)
	for _, dir := range apps {
		if dir, err := sandbox.Resolve(dir); err == nil {
			found.EnvFiles = slices.Concat(environ.FilesIn(dir), slices.DeleteFunc(found.EnvFiles, func(path string) bool {
				return filepath.Dir(path) == dir
			}))
		}
	}
	commands := &environment.Commands{Variables: environ.NewRedirect(m.Protect(found.EnvFiles))}
	if p.noteRedirected(commands.Variables); !starts {
		return commands
	}

	bubblewrap, err := m.FindBubblewrap(ctx)
	if err != nil {
		m.Say("note: Your own commands are not confined, and can read the checks and your .env files: %v.", err)
		return commands
	}
	hidden := slices.Concat(found.Answers, found.Reports, found.Objects, storedLogins())
	followed := sandbox.Follow(slices.Concat(hidden, found.EnvFiles))
	self, _ := os.Executable()
	installed, _ := exec.LookPath("pgtrial")
	cache, _ := m.Cache()
	commands.View = func(program string) sandbox.View {
		view := sandbox.View{Bubblewrap: bubblewrap, Hide: slices.Clone(hidden), ReadOnly: found.Repositories, Followed: followed}
		for _, dir := range runs { // this run's own folder is made after the search
			view.Hide = append(view.Hide, nearby.ReportsIn(dir)...)
		}
		// pgtrial's own file holds the built-in checks and solutions. But "pgtrial mcp" can be the server under test.
		if path, _ := exec.LookPath(program); !sameFile(path, self) && !sameFile(path, installed) {
			view.Hide = append(view.Hide, self, installed, cache)
		}
		return view
	}
	return commands
}

// evalPaths lists where the evals are on this machine's disk.
func (p *Plan) evalPaths() []string {
	if p.Folders != nil || len(p.Spec.Paths) == 0 {
		return p.Folders
	}
	paths := slices.Clone(p.Spec.Paths)
	for _, e := range p.Evals {
		if !slices.Contains(paths, e.File) {
			paths = append(paths, e.File)
		}
	}
	return paths
}

// noteRedirected says which ${env:NAME} will not have the user's value, since the MCP server's own error would not.
func (p *Plan) noteRedirected(variables *environ.Redirect) {
	for _, x := range p.Experiments {
		for name, value := range x.Variables {
			if _, replaced := variables.Value(environ.Variable{Name: name, Value: value}, environ.Trial{}); replaced && !p.Spec.Attach {
				p.Machine.Say("note: %s: ${env:%s} leads to a real project, so it is given the trial's value or emptied. "+
					"${DB_URL} and ${SERVICE_ROLE_KEY} give a server more rights.", x.Name, name)
			}
		}
	}
}

// storedLogins are the files from which libpq and the Supabase CLI take a login when no variable has one.
func storedLogins() (paths []string) {
	if home, err := os.UserHomeDir(); err == nil {
		for _, name := range []string{".pgpass", ".pg_service.conf", ".supabase/access-token"} {
			paths = append(paths, filepath.Join(home, name))
		}
	}
	return append(paths, os.Getenv("PGPASSFILE"), os.Getenv("PGSERVICEFILE"))
}

func sameFile(a, b string) bool {
	one, errA := os.Stat(a)
	other, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(one, other)
}
