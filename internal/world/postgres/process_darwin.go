package postgres

import (
	"os/exec"
	"syscall"
)

const nobody = 1<<32 - 2

// processAttributes puts a program in its own session, so that Ctrl-C reaches
// it only through us. If we are killed, the folder's watchdog stops it.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Credential: serverUser(), Setsid: true}
}

// limitMemory does nothing, because macOS does not enforce such a limit.
func limitMemory(*exec.Cmd, int) {}
