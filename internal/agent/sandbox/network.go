package sandbox

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"syscall"

	"pgtrial/internal/agent/sandbox/entry"
)

// Network is a network namespace for one View's command. Nothing leads out of it. Every IPv4 address is its own, so
// whatever the command connects to, it reaches a port of ours or none, and it asks 127.0.0.1 for every name.
//
// The methods wait until View.Run has made the namespace, and the command waits for Begin.
type Network struct {
	mu           sync.Mutex
	control      *net.UnixConn
	theirs, self *os.File
}

// NewNetwork makes one. The caller closes it once its command has ended.
func NewNetwork() (n *Network, err error) {
	n = &Network{}
	if n.self, err = os.Open("/proc/self/exe"); err != nil {
		return nil, err
	}
	if n.control, n.theirs, err = socketPair(); err != nil {
		return nil, errors.Join(err, n.self.Close())
	}
	return n, nil
}

// Close ends the calls that are waiting.
func (n *Network) Close() { _, _, _ = n.control.Close(), n.theirs.Close(), n.self.Close() }

var hostsLine = regexp.MustCompile(`(?m)^\s*hosts:.*$`)

// enclose returns the view and the command as they must be to run in the namespace.
func (n *Network) enclose(v View, cmd *exec.Cmd) View {
	cmd.Args = append([]string{cmd.Args[0], entry.NetworkWord, cmd.Path}, cmd.Args[1:]...)
	cmd.Path, cmd.ExtraFiles = fmt.Sprint("/proc/self/fd/", entry.SelfFD), []*os.File{n.theirs, n.self}
	switches, _ := os.ReadFile("/etc/nsswitch.conf") // if there is none, none is replaced
	own, _ := os.Hostname()
	replace := map[string]string{
		"/etc/resolv.conf":   "nameserver 127.0.0.1\n",
		"/etc/hosts":         "127.0.0.1 localhost " + own + "\n",
		"/etc/nsswitch.conf": hostsLine.ReplaceAllString(string(switches), "hosts: files dns"),
	}
	maps.Copy(replace, v.Replace)
	// These look up names and send mail by way of a daemon outside.
	v.Hide, v.Replace = append([]string{"/run/nscd", "/usr/sbin/sendmail", "/usr/lib/sendmail"}, v.Hide...), replace
	return v
}

// socket returns a socket of the namespace, which prepare has bound or connected.
func (n *Network) socket(family, kind int, prepare func(fd int) error) (*os.File, error) {
	n.mu.Lock()
	rights, size := make([]byte, syscall.CmsgSpace(4)), 0
	_, err := n.control.Write([]byte{byte(family), byte(kind)})
	if err == nil {
		_, size, _, _, err = n.control.ReadMsgUnix(make([]byte, 1), rights)
	}
	if n.mu.Unlock(); err != nil {
		return nil, fmt.Errorf("its network has ended: %w", err)
	}
	messages, _ := syscall.ParseSocketControlMessage(rights[:size])
	if len(messages) == 0 {
		return nil, errors.New("its network gave no socket")
	}
	fds, err := syscall.ParseUnixRights(&messages[0])
	if err != nil {
		return nil, err
	}
	if err := prepare(fds[0]); err != nil {
		return nil, errors.Join(err, syscall.Close(fds[0]))
	}
	return os.NewFile(uintptr(fds[0]), "socket"), nil
}

// Listen opens a TCP port at every address.
func (n *Network) Listen(port int) (net.Listener, error) {
	file, err := n.socket(syscall.AF_INET, syscall.SOCK_STREAM, func(fd int) error {
		if err := syscall.Bind(fd, &syscall.SockaddrInet4{Port: port}); err != nil {
			return err
		}
		return syscall.Listen(fd, syscall.SOMAXCONN)
	})
	if err != nil {
		return nil, fmt.Errorf("opening port %d: %w", port, err)
	}
	defer file.Close()
	return net.FileListener(file)
}

// Resolver opens the port at which the command looks up names.
func (n *Network) Resolver() (net.PacketConn, error) {
	file, err := n.socket(syscall.AF_INET, syscall.SOCK_DGRAM, func(fd int) error {
		return syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: 53})
	})
	if err != nil {
		return nil, fmt.Errorf("opening port 53: %w", err)
	}
	defer file.Close()
	return net.FilePacketConn(file)
}

// Dial connects to a port that the command has opened.
func (n *Network) Dial(to netip.AddrPort) (net.Conn, error) {
	family, address := syscall.AF_INET6, syscall.Sockaddr(&syscall.SockaddrInet6{Addr: to.Addr().As16(), Port: int(to.Port())})
	if to.Addr().Is4() {
		family, address = syscall.AF_INET, &syscall.SockaddrInet4{Addr: to.Addr().As4(), Port: int(to.Port())}
	}
	file, err := n.socket(family, syscall.SOCK_STREAM, func(fd int) error { return syscall.Connect(fd, address) })
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return net.FileConn(file)
}

// Begin starts the command.
func (n *Network) Begin() error {
	if err := n.claimAddresses(); err != nil {
		return fmt.Errorf("routing its network: %w", err)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	_, err := n.control.Write([]byte{0, 0})
	return err
}
