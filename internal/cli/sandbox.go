package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"pgtrial/internal/agent/environment"
	"pgtrial/internal/agent/proxy"
	"pgtrial/internal/agent/sandbox"
	"pgtrial/internal/base/suggest"
	"pgtrial/internal/eval"
)

// shells is what the commands know of the sandbox, which is looked for only if something may use it.
type shells struct {
	found   *environment.Sandbox
	lacking error // why there is none
	offered bool  // some agent would take a bash tool
}

// sandbox returns nil, and sets lacking, where there is none and the user has not waived it.
func (a *app) sandbox(ctx context.Context) (*environment.Sandbox, error) {
	if a.shells.found != nil || a.shells.lacking != nil {
		return a.shells.found, nil //nolint:nilerr // lacking one is no error until it is needed
	}
	limits := a.config.Limits
	host := &sandbox.Host{Path: os.Getenv("PATH"), Quota: sandbox.Quota{MemoryBytes: limits.MemoryBytes, Processes: limits.Processes, DiskBytes: limits.DiskBytes}}
	for _, dir := range filepath.SplitList(a.env("PGTRIAL_SANDBOX_PATH")) {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() || !filepath.IsAbs(dir) {
			return nil, mistakef("PGTRIAL_SANDBOX_PATH: %q is not the whole path of a folder", dir)
		}
		host.Show = append(host.Show, filepath.Clean(dir))
	}
	home, _ := os.UserHomeDir()
	cache, _ := a.cache()
	host.Hide = []string{".", home, cache}

	if a.confinement != "none" {
		if host.Bubblewrap, a.shells.lacking = sandbox.Find(ctx, cmp.Or(a.env("PGTRIAL_BWRAP"), "bwrap")); a.shells.lacking != nil {
			return nil, ctx.Err()
		}
	}
	authority, err := proxy.NewAuthority()
	if err != nil {
		return nil, err
	}
	found := &environment.Sandbox{Host: host, Authority: authority}
	if err := found.Check(); err != nil {
		return nil, mistakef("--sandbox none: %w", err)
	}
	if a.shells.found = found; host.Bubblewrap == "" {
		a.progress.Say("note: There is no sandbox. An agent's shell can read and change all that you can, the checks included.")
	}
	return found, nil
}

// needSandbox is sandbox, for what cannot do without one.
func (a *app) needSandbox(ctx context.Context, what string) (*environment.Sandbox, error) {
	found, err := a.sandbox(ctx)
	if found == nil && err == nil {
		err = mistakef("%s needs a sandbox, and %w\nOr give --sandbox none, to run it unconfined, with all your rights", what, a.shells.lacking)
	}
	return found, err
}

// sandboxFor returns the sandbox for a set of evals, or nil if they will do without.
func (a *app) sandboxFor(ctx context.Context, s evalSet) (found *environment.Sandbox, err error) {
	found = a.shells.found
	for _, e := range s.evals {
		if e.Folder == nil || err != nil {
			continue
		}
		if slices.ContainsFunc(e.Folder.Checks, func(c *eval.Check) bool { return c.Kind == eval.KindCommand }) {
			found, err = a.needSandbox(ctx, "the command check of "+e.ID)
		} else if e.Folder.Local != nil && a.shells.offered {
			if found, err = a.sandbox(ctx); found == nil && err == nil {
				a.shells.offered = false
				a.progress.Say("note: The agent gets no bash tool, since %v.", a.shells.lacking)
			}
		}
	}
	if found != nil {
		found.Host.Hide = append(append(found.Host.Hide, s.paths...), a.project, a.config.Project)
		for _, e := range s.evals {
			found.Host.Hide = append(found.Host.Hide, filepath.Dir(e.File))
		}
	}
	return found, err
}

// checkConfinement checks --sandbox, which has no variable and no key in a file, so
// that no shell runs unconfined by something that was cloned or left set.
func (s *settings) checkConfinement() error {
	if known := []string{"bubblewrap", "none"}; s.confinement != "" && !slices.Contains(known, s.confinement) {
		return errors.New("--sandbox: " + suggest.Unknown("sandbox", s.confinement, known))
	}
	return nil
}
