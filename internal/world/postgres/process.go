package postgres

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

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
