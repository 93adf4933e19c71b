package functions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// Runtime says how to run functions on this machine. Nothing is looked for until a function is called.
// The zero value uses the deno and the bwrap on PATH, and has no packages. It must not be copied.
type Runtime struct {
	Deno        string // the program
	Bubblewrap  string // likewise; if it is missing or does not work here, Deno's permissions are the only confinement
	NoSandbox   bool   // Bubblewrap is not to be used
	NodeModules string // the folder of the packages that functions can import
	Limits      Limits

	once  sync.Once
	found Install
	err   error
}

// Limits are those of one function. A zero is the platform's limit.
type Limits struct {
	MemoryBytes int64
	CPU         time.Duration // for each request
	Response    time.Duration // until a response begins
	Wall        time.Duration // until it ends, with the work that it left in the background
}

func (l Limits) orDefaults() Limits {
	return Limits{
		MemoryBytes: cmp.Or(l.MemoryBytes, 256<<20), CPU: cmp.Or(l.CPU, 2*time.Second),
		Response: cmp.Or(l.Response, 150*time.Second), Wall: cmp.Or(l.Wall, 400*time.Second),
	}
}

// Install is what a Runtime found.
type Install struct {
	Deno, Version string
	Bubblewrap    string // empty if there is no sandbox
	NodeModules   string // without links; empty if there is no such folder
}

// GetDeno tells a user how to install it.
const GetDeno = "Install Deno (brew install deno, npm install -g deno, or conda create -p DIR -c conda-forge deno), " +
	"and put it on PATH or name it in PGTRIAL_DENO"

// Deno has logged each use of a permission since 2.5, which is how a refused connection is noticed.
var leastDeno = []int{2, 5}

// Find looks for the programs and tries them. Only the first call does.
func (r *Runtime) Find() (Install, error) {
	r.once.Do(func() { r.found, r.err = r.find() })
	return r.found, r.err
}

func (r *Runtime) find() (in Install, err error) {
	if r.NodeModules != "" {
		in.NodeModules, _ = resolve(r.NodeModules) // each import reports what is missing
	}
	name := cmp.Or(r.Deno, "deno")
	if in.Deno, err = lookPath(name); err != nil {
		return in, fmt.Errorf("the program %s was not found", name)
	}
	if !r.NoSandbox {
		in.Bubblewrap, _ = lookPath(cmp.Or(r.Bubblewrap, "bwrap"))
	}
	// npm installs a script that starts the real program, which lies beside it.
	if native := filepath.Join(filepath.Dir(in.Deno), "deno"); filepath.Ext(in.Deno) == ".cjs" && isFile(native) {
		in.Deno = native
	}
	if in.Version, err = in.version(); err != nil && in.Bubblewrap != "" {
		in.Bubblewrap = ""
		in.Version, err = in.version()
	}
	if err != nil {
		return in, fmt.Errorf("%s does not run: %w", in.Deno, err)
	}
	version := make([]int, 2)
	if _, err := fmt.Sscanf(in.Version, "%d.%d", &version[0], &version[1]); err != nil || slices.Compare(version, leastDeno) < 0 {
		return in, fmt.Errorf("%s is version %s, and Deno %d.%d or later is needed", in.Deno, in.Version, leastDeno[0], leastDeno[1])
	}
	return in, nil
}

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular()
}

func lookPath(name string) (string, error) {
	found, err := exec.LookPath(name)
	if err != nil {
		return "", err
	}
	return resolve(found)
}

func resolve(name string) (string, error) {
	name, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	if name, err = filepath.EvalSymlinks(name); err != nil {
		return "", err
	}
	return name, nil
}

func (in Install) version() (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	args := in.confined(nil, in.Deno, "--version")
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Env = []string{}
	out, err := cmd.Output()
	if words := strings.Fields(string(out)); err == nil && len(words) > 1 && words[0] == "deno" {
		return words[1], nil
	}
	return "", cmp.Or(err, errors.New("it does not say that it is Deno"))
}

// confined returns the arguments that run a command in a sandbox, if there is one. That has no network and no other program.
// It shows only Deno, the libraries that Deno needs, the packages, and what the further options for bubblewrap add.
func (in Install) confined(options []string, command ...string) []string {
	if in.Bubblewrap == "" {
		return command
	}
	args := []string{
		in.Bubblewrap, "--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000", "--cap-drop", "ALL",
		"--hostname", "function", "--die-with-parent", "--new-session", "--proc", "/proc", "--dev", "/dev",
	}
	for _, path := range []string{
		"/lib", "/lib64", "/usr/lib", "/usr/lib64", "/nix/store", "/etc/ld.so.cache",
		filepath.Join(in.Deno, "../../lib"), in.Deno, in.NodeModules,
	} {
		if path != "" && !slices.Contains(args, path) {
			args = append(args, "--ro-bind-try", path, path)
		}
	}
	return slices.Concat(args, options, []string{"--remount-ro", "/dev", "--remount-ro", "/", "--"}, command)
}
