package cli

import (
	"cmp"
	"context"
	"errors"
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
	"pgtrial/internal/run"
)

// userCommands says how to run the experiments' own agents and MCP servers, and protects the secrets that those can read.
// It is nil if they have none.
// evals are the paths of this run's evals, and runs those of folders that have or will have reports.
func (a *app) userCommands(ctx context.Context, experiments []*run.Experiment, evals, runs []string) *environment.Commands {
	isUsers := func(x *run.Experiment) bool {
		_, mine := x.Agent.(agent.Own)
		return mine || len(x.Servers) > 0
	}
	if !slices.ContainsFunc(experiments, isUsers) {
		return nil
	}
	found := nearby.Search(a.chooseProject().value, slices.Concat(evals, a.config.Evals), runs)
	user := environ.User{Shell: environ.Shell(), Files: environ.Read(found.EnvFiles)}
	protect(a.secrets, user)
	commands := &environment.Commands{Variables: environ.NewRedirect(user)}
	a.noteRedirected(experiments, commands.Variables)
	if !slices.ContainsFunc(experiments, startsCommand) {
		return commands
	}

	bubblewrap, lacking := "", errors.New("--sandbox none was given")
	if a.confinement != "none" {
		bubblewrap, lacking = sandbox.FindForView(ctx, cmp.Or(a.env("PGTRIAL_BWRAP"), "bwrap"))
	}
	if lacking != nil {
		a.progress.Say("note: Your own commands are not confined, and can read the checks and your .env files: %v.", lacking)
		return commands
	}
	hidden := slices.Concat(found.Answers, found.Reports, found.Objects, storedLogins())
	followed := sandbox.Follow(slices.Concat(hidden, found.EnvFiles))
	self, _ := os.Executable()
	installed, _ := exec.LookPath("pgtrial")
	cache, _ := a.cache()
	commands.View = func(program string) sandbox.View {
		view := sandbox.View{Bubblewrap: bubblewrap, Hide: slices.Clone(hidden), ReadOnly: found.Repositories, Followed: followed}
		for _, dir := range runs { // this run's own folder is made after the search
			view.Hide = append(view.Hide, nearby.ReportsIn(dir)...)
		}
		// Our program holds the built-in checks and solutions. But "pgtrial mcp" can be the server under test.
		if path, _ := exec.LookPath(program); !sameFile(path, self) && !sameFile(path, installed) {
			view.Hide = append(view.Hide, self, installed, cache)
		}
		return view
	}
	return commands
}

func startsCommand(x *run.Experiment) bool {
	for _, server := range x.Servers {
		if server.Command != "" {
			return true
		}
	}
	mine, _ := x.Agent.(agent.Own)
	_, isCommand := mine.Endpoint.(own.Command)
	return isCommand
}

// noteRedirected says which ${env:NAME} will not be what the user set, since the server's own complaint would not.
func (a *app) noteRedirected(experiments []*run.Experiment, variables *environ.Redirect) {
	for _, x := range experiments {
		for name, value := range x.Variables {
			if _, replaced := variables.Value(environ.Variable{Name: name, Value: value}, environ.Trial{}); replaced && !a.attach {
				a.progress.Say("note: %s: ${env:%s} leads to a real project, so it is given the trial's value or emptied. "+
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

// places lists where the evals are on the disk.
func (s evalSet) places() []string {
	places := slices.Clone(s.paths)
	for _, e := range s.evals {
		if len(s.paths) > 0 && !slices.Contains(places, e.File) {
			places = append(places, e.File)
		}
	}
	return places
}
