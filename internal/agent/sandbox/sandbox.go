// Package sandbox confines a shell with bubblewrap. What runs in a Box sees its
// workspace and the system's programs, and has a network of its own in which
// only the ports that we open lead anywhere.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"pgtrial/internal/base/process"
	"pgtrial/internal/base/scratch"
)

// Host says how to make boxes on this machine.
type Host struct {
	Bubblewrap string   // the program; if it is empty, boxes confine nothing
	Hide       []string // paths that stay hidden, even if they lie among the system's programs
	Show       []string // more folders of programs, shown read-only and put on PATH
	Path       string   // our own PATH, which an unconfined box keeps
	Quota      Quota
}

// Name is what a trial records of its sandbox.
func (h *Host) Name() string {
	if h.Bubblewrap == "" {
		return "none"
	}
	return "bubblewrap"
}

// Find returns the path of a bubblewrap that works here. Its error gives the
// reason that there is none, and the remedy.
func Find(ctx context.Context, name string) (string, error) {
	return find(name, func(program string) error {
		box, err := (&Host{Bubblewrap: program}).New("")
		if err != nil {
			return err
		}
		defer box.Close()
		_, err = box.Run(ctx, Command{Args: []string{"/bin/sh", "-c", ":"}})
		return withRemedy(err)
	})
}

// FindForView is Find for a View, which asks less of the machine than a Box does.
func FindForView(ctx context.Context, name string) (string, error) {
	return find(name, func(program string) error {
		complaint := &process.Output{Head: 1000}
		exit, err := View{Bubblewrap: program}.Run(ctx,
			&exec.Cmd{Path: "/bin/sh", Args: []string{"sh", "-c", ":"}, Env: []string{}, Stderr: complaint})
		if err == nil && exit != 0 {
			err = withRemedy(fmt.Errorf("the sandbox could not start: %s", strings.TrimSpace(complaint.String())))
		}
		return err
	})
}

func withRemedy(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w. It needs user namespaces: on Ubuntu allow them with sysctl kernel.apparmor_restrict_unprivileged_userns=0, "+
		"on others see user.max_user_namespaces, and start a container with --privileged", err)
}

func find(name string, try func(program string) error) (string, error) {
	if runtime.GOOS != "linux" {
		return "", errors.New("the sandbox needs Linux; run pgtrial in a Linux virtual machine or container")
	}
	program, err := exec.LookPath(name)
	if err == nil {
		program, err = filepath.Abs(program)
	}
	if err != nil {
		return "", fmt.Errorf("the program %s was not found; install the package bubblewrap (apt-get install bubblewrap), "+
			"or name the program in PGTRIAL_BWRAP", name)
	}
	if err := try(program); err != nil {
		return "", err
	}
	return program, nil
}

// Box is one trial's sandbox. Its files and ports last from one command to the next, and its
// processes do not. Finish setting it up before the first Run.
type Box struct {
	// Where its commands find the workspace, their home, and our read-only files.
	Workspace, Home, Own string
	Ports

	host      *Host
	dir       string
	workspace string // outside
	programs  []string
	env       []string
	close     func() error
	diskUsed  atomic.Int64 // when its last command ended
}

// New makes a box around a workspace, or with "" around an empty folder.
func (h *Host) New(workspace string) (*Box, error) {
	folder, err := scratch.New("")
	if err != nil {
		return nil, err
	}
	dir := folder.Dir
	b := &Box{host: h, dir: dir, workspace: workspace, Ports: Ports{private: h.Bubblewrap != ""}}
	b.close = sync.OnceValue(func() error {
		b.Ports.Close()
		return folder.Remove()
	})
	if workspace == "" {
		b.workspace = filepath.Join(dir, "workspace")
	}
	b.Workspace, b.Home, b.Own = "/workspace", "/home/agent", "/opt/pgtrial"
	tmp, path := "/tmp", "/usr/local/bin:/usr/bin:/bin"
	if !b.Confined() {
		b.Workspace, b.Home, b.Own = b.workspace, filepath.Join(dir, "home"), filepath.Join(dir, "own")
		tmp, path = filepath.Join(dir, "tmp"), strings.TrimPrefix(h.Path+":"+path, ":")
	}
	path = strings.Join(append(append([]string{filepath.Join(b.Own, "bin")}, h.Show...), path), ":")
	b.Setenv("HOME="+b.Home, "TMPDIR="+tmp, "PATH="+path, "USER=agent", "LANG=C.UTF-8", "TERM=dumb", "SHELL=/bin/bash")
	for _, sub := range []string{"workspace", "home", "tmp", "shm", "own/bin"} {
		err = errors.Join(err, os.MkdirAll(filepath.Join(dir, sub), 0o700))
	}
	for name, text := range etc {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	if err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

// Confined reports whether there is a sandbox at all.
func (b *Box) Confined() bool { return b.host.Bubblewrap != "" }

// Setenv adds NAME=VALUE pairs for every command. Nothing of our own environment is passed on.
func (b *Box) Setenv(pairs ...string) { b.env = append(b.env, pairs...) }

// WriteHome writes a file under Home.
func (b *Box) WriteHome(name string, data []byte, mode fs.FileMode) error {
	return write(filepath.Join(b.dir, "home"), name, data, mode)
}

// WriteOwn writes a file under Own, and returns its path there. Those in bin/ are on PATH.
func (b *Box) WriteOwn(name string, data []byte) (string, error) {
	return filepath.Join(b.Own, name), write(filepath.Join(b.dir, "own"), name, data, 0o700)
}

func write(dir, name string, data []byte, mode fs.FileMode) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return errors.Join(root.MkdirAll(filepath.Dir(name), 0o700), root.WriteFile(name, data, mode))
}

// Close closes its ports and removes its files, but not a workspace that it was given.
func (b *Box) Close() error { return b.close() }
