package postgres

import "syscall"

const nobody = 65534

// processAttributes puts a program in its own session, so that Ctrl-C reaches
// it only through us, and has the kernel stop it if we are killed.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Credential: serverUser(), Setsid: true, Pdeathsig: syscall.SIGQUIT}
}
