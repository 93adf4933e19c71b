// Package entry is the first code that runs in a sandbox: bubblewrap starts pgtrial's own executable, and this takes
// over. It listens on the box's ports, passes the sockets out, and execs the command. So nothing of ours stays
// inside, neither a forwarding process nor pgtrial's executable.
//
// It runs from init, so it works in every binary that links it, tests included. It imports little, so that its
// init runs before the slow ones.
package entry

import (
	"os"
	"strconv"
	"syscall"
)

// The program's arguments are Word, the size of the largest file to allow or -1, any ports, "--" and the command.
const (
	Word      = "pgtrial-enter-sandbox"
	ControlFD = 3 // a socket, which is sent one byte with the sandbox's /proc and the listeners
	SelfFD    = 4 // the program's own file
)

func init() {
	if len(os.Args) > 4 && os.Args[1] == Word {
		fail(enter(os.Args[2:]))
	} else if len(os.Args) > 2 && os.Args[1] == NetworkWord {
		fail(keepNetwork(os.Args[2:]))
	}
}

func fail(what string, err error) {
	_, _ = os.Stderr.WriteString(what + ": " + err.Error() + "\n")
	os.Exit(127)
}

// enter returns only if it fails.
func enter(args []string) (what string, err error) {
	if size, err := strconv.ParseUint(args[0], 10, 64); err == nil {
		_ = syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: size}) // it fails if the limit is lower already
	}
	// If the machine runs out of memory all the same, the kernel is to kill the command before anything else.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	proc, err := syscall.Open("/proc", syscall.O_RDONLY, 0)
	if err != nil {
		return "/proc", err
	}
	handles := []int{proc}
	for args = args[1:]; args[0] != "--"; args = args[1:] {
		fd, err := listen(args[0])
		if err != nil {
			return "port " + args[0], err
		}
		handles = append(handles, fd)
	}
	command := args[1:]
	const executable = 1
	if err := syscall.Access(command[0], executable); err != nil {
		return command[0], err
	}
	if err := syscall.Sendmsg(ControlFD, []byte{0}, syscall.UnixRights(handles...), nil, 0); err != nil {
		return "handing out the ports", err
	}
	for _, fd := range append(handles, ControlFD, SelfFD) {
		syscall.CloseOnExec(fd)
	}
	return command[0], syscall.Exec(command[0], command, os.Environ())
}

func listen(port string) (fd int, err error) {
	address := &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}
	if address.Port, err = strconv.Atoi(port); err != nil {
		return 0, err
	}
	if fd, err = syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0); err != nil {
		return 0, err
	}
	if err = syscall.Bind(fd, address); err != nil {
		return 0, err
	}
	return fd, syscall.Listen(fd, syscall.SOMAXCONN)
}
