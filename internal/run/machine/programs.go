package machine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"pgtrial/internal/agent/environment"
	"pgtrial/internal/agent/program"
	"pgtrial/internal/agent/proxy"
	"pgtrial/internal/agent/sandbox"
	"pgtrial/internal/base/suggest"
	"pgtrial/internal/base/usage"
)

// FindSandbox sets m.Sandbox or, if bubblewrap does not work here, m.NoSandbox. Only the first call looks.
func (m *Machine) FindSandbox(ctx context.Context) error {
	if m.Sandbox != nil || m.NoSandbox != nil {
		return nil //nolint:nilerr // lacking one is no error until it is needed
	}
	limits := m.Config.Limits
	quota := sandbox.Quota{MemoryBytes: limits.MemoryBytes, Processes: limits.Processes, DiskBytes: limits.DiskBytes}
	home, _ := os.UserHomeDir()
	cache, _ := m.Cache()
	host := &sandbox.Host{Path: os.Getenv("PATH"), Quota: quota, Hide: []string{".", home, cache}}
	for _, dir := range filepath.SplitList(m.Env("PGTRIAL_SANDBOX_PATH")) {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() || !filepath.IsAbs(dir) {
			return usage.Errorf("PGTRIAL_SANDBOX_PATH: %q is not the whole path of a folder", dir)
		}
		host.Show = append(host.Show, filepath.Clean(dir))
	}
	if m.flags.Sandbox != "none" {
		if host.Bubblewrap, m.NoSandbox = sandbox.Find(ctx, m.bubblewrap()); m.NoSandbox != nil {
			return ctx.Err()
		}
	}
	authority, err := proxy.NewAuthority()
	if err != nil {
		return err
	}
	found := &environment.Sandbox{Host: host, Authority: authority}
	if err := found.Check(); err != nil {
		return usage.Errorf("--sandbox none: %w", err)
	}
	if m.Sandbox = found; host.Bubblewrap == "" {
		m.Note("There is no sandbox. An agent's shell can read and change all that you can, the checks included.")
	}
	return nil
}

// NeedSandbox is FindSandbox for something that cannot run without one. what names it, for the error.
func (m *Machine) NeedSandbox(ctx context.Context, what string) error {
	if err := m.FindSandbox(ctx); err != nil || m.Sandbox != nil {
		return err
	}
	return usage.Errorf("%s needs a sandbox, and %w\nOr give --sandbox none, to run it unconfined, with all your rights",
		what, m.NoSandbox)
}

// FindBubblewrap returns the program that hides files from the user's own commands. That asks less of it than a sandbox does.
func (m *Machine) FindBubblewrap(ctx context.Context) (string, error) {
	if m.flags.Sandbox == "none" {
		return "", errors.New("--sandbox none was given")
	}
	return sandbox.FindForView(ctx, m.bubblewrap())
}

func (m *Machine) bubblewrap() string { return cmp.Or(m.Env("PGTRIAL_BWRAP"), "bwrap") }

// FindProgram returns the path of an agent program, such as codex. It runs nothing.
func (m *Machine) FindProgram(kind *program.Kind) (string, error) {
	name := cmp.Or(m.Env(kind.Variable()), kind.Command)
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("the program %s was not found. Install it with: npm install -g %s, or name it in %s",
			name, kind.Package, kind.Variable())
	}
	if _, err := exec.LookPath(kind.Needs); kind.Needs != "" && err != nil {
		return "", fmt.Errorf("%s needs the program %s, which was not found. Install the package ripgrep", kind.Name, kind.Needs)
	}
	return filepath.Abs(path)
}

// FindServices returns the paths of the real PostgREST and Auth, where --services asks for them in place of the built-in ones.
func (m *Machine) FindServices(flag string) (postgrest, auth string, err error) {
	find := func(variable, source string, names ...string) (string, error) {
		if given := m.Env(variable); given != "" {
			names = []string{given}
		}
		for _, name := range names {
			if path, err := exec.LookPath(name); err == nil {
				return filepath.Abs(path)
			}
		}
		return "", usage.Errorf("--services: the program %s was not found. Put it on PATH or name it in %s; it comes from %s",
			names[0], variable, source)
	}
	var errs [2]error
	services := cmp.Or(flag, m.Env("PGTRIAL_SERVICES"), "builtin")
	if services == "real" || services == "real-postgrest" {
		postgrest, errs[0] = find("PGTRIAL_POSTGREST", "github.com/PostgREST/postgrest/releases", "postgrest")
	}
	if services == "real" || services == "real-auth" {
		auth, errs[1] = find("PGTRIAL_AUTH", "github.com/supabase/auth/releases", "auth", "gotrue")
	}
	if err := errors.Join(errs[:]...); err != nil || services == "builtin" || postgrest+auth != "" {
		return postgrest, auth, err
	}
	known := []string{"builtin", "real", "real-auth", "real-postgrest"}
	return "", "", usage.Errorf("--services: %s", suggest.Unknown("choice", services, known))
}
