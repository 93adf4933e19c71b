package entry

import (
	"os"
	"syscall"
)

// NetworkWord starts the program as the keeper of a network namespace. The other arguments are a command.
//
// A socket belongs to the namespace in which it was made, whoever uses it. So the keeper only makes sockets and passes
// them out: one for each request on ControlFD, which is a byte for the family and a byte for the type. A request of
// zeros starts the command, and the keeper ends when that does.
const NetworkWord = "pgtrial-keep-network"

// keepNetwork returns only if it fails.
func keepNetwork(command []string) (what string, err error) {
	syscall.CloseOnExec(ControlFD)
	syscall.CloseOnExec(SelfFD)
	for request := make([]byte, 2); ; {
		if n, err := syscall.Read(ControlFD, request); err != nil {
			return "reading a request for a socket", err
		} else if n < len(request) {
			return "reading a request for a socket", syscall.EPIPE
		}
		if request[0] == 0 {
			child, err := os.StartProcess(command[0], command, &os.ProcAttr{Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}})
			if err != nil {
				return command[0], err
			}
			go exitWith(child)
			continue
		}
		var rights []byte // none if this machine has no such socket
		fd, err := syscall.Socket(int(request[0]), int(request[1]), 0)
		if err == nil {
			rights = syscall.UnixRights(fd)
		}
		if err := syscall.Sendmsg(ControlFD, []byte{0}, rights, nil, 0); err != nil {
			return "handing out a socket", err
		}
		_ = syscall.Close(fd)
	}
}

func exitWith(child *os.Process) {
	state, err := child.Wait()
	if err != nil {
		os.Exit(127)
	}
	const signalled = 128 // as a shell reports it
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		os.Exit(signalled + int(status.Signal()))
	}
	os.Exit(state.ExitCode())
}
