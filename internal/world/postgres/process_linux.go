package postgres

import (
	"fmt"
	"os/exec"
	"syscall"
)

const nobody = 65534

// processAttributes puts a program in its own session, so that Ctrl-C reaches
// it only through us, and has the kernel stop it if we are killed.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Credential: serverUser(), Setsid: true, Pdeathsig: syscall.SIGQUIT}
}

// limitMemory bounds the private memory of cmd's process, and of each of its children. PostgreSQL has no
// setting for that, and Go can set a child's limits only through a shell. A lower limit stays as it is.
func limitMemory(cmd *exec.Cmd, bytes int) {
	script := fmt.Sprintf(`d=$(ulimit -d); if [ "$d" = unlimited ] || [ "$d" -gt %[1]d ]; then ulimit -d %[1]d; `+
		`fi; exec "$0" "$@"`, bytes>>10)
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", script}, cmd.Args...)
}
