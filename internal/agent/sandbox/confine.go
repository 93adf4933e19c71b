package sandbox

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"

	"pgtrial/internal/agent/sandbox/entry"
)

// confine rewrites cmd to run under bubblewrap, by way of package entry. It calls watch in the background once the
// command starts. After cmd has ended, call entered: it waits for watch, and reports whether the command ever started.
func (b *Box) confine(cmd *exec.Cmd, fileBytes int, watch func(processes)) (entered func() bool, err error) {
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return nil, err
	}
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, errors.Join(err, self.Close())
	}
	numbers := []string{strconv.Itoa(fileBytes)}
	for _, p := range b.ports {
		numbers = append(numbers, strconv.Itoa(p.addr.Port))
	}
	cmd.Path, cmd.ExtraFiles = b.host.Bubblewrap, []*os.File{theirs, self}
	cmd.Args = slices.Concat([]string{"bwrap"}, b.arguments(),
		[]string{"--", fmt.Sprint("/proc/self/fd/", entry.SelfFD), entry.Word}, numbers, []string{"--"}, cmd.Args)

	var listeners []net.Listener
	reached := make(chan bool)
	go func() {
		var proc *os.File
		proc, listeners = receive(ours, len(b.ports))
		ok := proc != nil && len(listeners) == len(b.ports)
		for i, l := range listeners {
			go b.ports[i].feed(l)
		}
		if ok {
			watch(processes{proc})
		}
		_ = proc.Close()
		reached <- ok
	}()
	return func() bool {
		_, _ = theirs.Close(), self.Close()
		ok := <-reached
		for _, l := range listeners {
			_ = l.Close()
		}
		_ = ours.Close()
		return ok
	}, nil
}

func socketPair() (ours *net.UnixConn, theirs *os.File, err error) {
	syscall.ForkLock.RLock() // so that no other trial's program inherits them
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	file, theirs := os.NewFile(uintptr(fds[0]), "control"), os.NewFile(uintptr(fds[1]), "control")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return conn.(*net.UnixConn), theirs, nil
}

// receive takes the file descriptors that package entry sends: the sandbox's /proc, and a listener for each port.
func receive(control *net.UnixConn, count int) (proc *os.File, listeners []net.Listener) {
	rights := make([]byte, syscall.CmsgSpace(4*(1+count)))
	n, rightsLen, _, _, err := control.ReadMsgUnix(make([]byte, 1), rights)
	if err != nil || n == 0 {
		return nil, nil
	}
	messages, _ := syscall.ParseSocketControlMessage(rights[:rightsLen])
	for _, message := range messages {
		fds, _ := syscall.ParseUnixRights(&message)
		for _, fd := range fds {
			file := os.NewFile(uintptr(fd), "port")
			if proc == nil {
				proc = file
				continue
			}
			if l, err := net.FileListener(file); err == nil {
				listeners = append(listeners, l)
			}
			_ = file.Close()
		}
	}
	return proc, listeners
}
