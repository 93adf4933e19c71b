package postgres

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"pgtrial/internal/base/process"
)

// program is a started program, with its output in the file log.
type program struct {
	*process.Process
	log string
}

// spawn starts cmd with its output in a log. If we die, the watchdog sends it
// the signal of that name.
func (c *Cluster) spawn(cmd *exec.Cmd, signal string) (*program, error) {
	log, err := os.CreateTemp(c.scratch.Dir, filepath.Base(cmd.Path)+"-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	started, err := c.scratch.Watchdog.Start(cmd, signal)
	if err != nil {
		return nil, err
	}
	return &program{started, log.Name()}, nil
}

func (p *program) failure() string {
	out, _ := os.ReadFile(p.log)
	return failure(p.Err, out)
}

// StartProgram runs a program that ends when the cluster does, with env as its whole
// environment. ended returns nil while it runs, and afterwards the end of its output.
func (c *Cluster) StartProgram(path string, args, env []string) (ended func() error, err error) {
	cmd := exec.Command(path, args...) //nolint:noctx // Close ends it
	// In our own folder, so that it finds no .env of the user's.
	cmd.Dir, cmd.Env, cmd.SysProcAttr = c.scratch.Dir, append([]string{}, env...), processAttributes()
	cmd.SysProcAttr.Credential = nil
	p, err := c.spawn(cmd, "KILL")
	if err != nil {
		return nil, err
	}
	c.programs = append(c.programs, p)
	return func() error {
		select {
		case <-p.Done:
			return fmt.Errorf("%s ended: %s", path, p.failure())
		default:
			return nil
		}
	}, nil
}

// serverUser is the user that servers run as. PostgreSQL refuses to run as root, so for root it is
// the user nobody. Otherwise it is nil, which means the current user.
func serverUser() *syscall.Credential {
	if os.Geteuid() != 0 {
		return nil
	}
	return &syscall.Credential{Uid: nobody, Gid: nobody}
}

// handOver gives path to the user that servers run as.
func handOver(path string) error {
	user := serverUser()
	if user == nil {
		return nil
	}
	return os.Lchown(path, int(user.Uid), int(user.Gid))
}

// unreachable returns the folder at or above dir that the user that servers
// run as cannot enter, or "".
func unreachable(dir string) string {
	user := serverUser()
	if user == nil {
		return ""
	}
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		info, err := os.Stat(dir)
		if err != nil || info.Mode()&0o001 != 0 {
			continue
		}
		if stat, ok := info.Sys().(*syscall.Stat_t); !ok || stat.Uid != user.Uid {
			return dir
		}
	}
	return ""
}
