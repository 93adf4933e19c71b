package sandbox

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"
)

// Ports are the TCP ports that we serve to an agent, until Close. With the zero value each is a free port on the
// machine's loopback, whatever number is asked for. A confined Box has its own network, and gets the numbers asked for.
type Ports struct {
	Bound map[int]net.Listener // optional: the machine's listeners to use, by the number asked for

	private bool
	ports   []*port
	closers []io.Closer
}

func (b *Ports) listen(ctx context.Context, number int) (l net.Listener, err error) {
	if b.private {
		p := &port{addr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: number}, conns: make(chan net.Conn), closed: make(chan struct{})}
		l, b.ports = p, append(b.ports, p)
	} else if l = b.Bound[number]; l == nil {
		l, err = new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	}
	if err == nil {
		b.closers = append(b.closers, l)
	}
	return l, err
}

// Close stops answering.
func (b *Ports) Close() {
	for _, c := range b.closers {
		_ = c.Close()
	}
}

// Serve answers HTTP at a port, and returns its URL.
func (b *Ports) Serve(ctx context.Context, number int, handler http.Handler) (string, error) {
	l, err := b.listen(ctx, number)
	if err != nil {
		return "", err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, ErrorLog: quiet}
	b.closers = append(b.closers, server)
	go server.Serve(l) //nolint:errcheck // it ends only when Close stops it
	return "http://" + l.Addr().String(), nil
}

// quiet keeps net/http's complaints about clients off the user's terminal.
var quiet = log.New(io.Discard, "", 0)

// Handle gives each connection to a port to handle, and closes it afterwards. It returns the port's address.
func (b *Ports) Handle(ctx context.Context, number int, handle func(net.Conn)) (string, error) {
	l, err := b.listen(ctx, number)
	if err != nil {
		return "", err
	}
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
	return l.Addr().String(), nil
}

// Splice copies each way until either side leaves, and closes both.
func Splice(a, b net.Conn) {
	pour := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_, _ = to.Close(), from.Close()
	}
	go pour(a, b)
	pour(b, a)
}

// port is a net.Listener for all the commands of a box. Each command has its own network namespace,
// and so its own socket, which feed forwards from.
type port struct {
	addr   *net.TCPAddr
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func (p *port) feed(l net.Listener) {
	for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
		select {
		case p.conns <- conn:
		case <-p.closed:
			_ = conn.Close()
		}
	}
}

func (p *port) Accept() (net.Conn, error) {
	select {
	case conn := <-p.conns:
		return conn, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

func (p *port) Close() error {
	p.once.Do(func() { close(p.closed) })
	return nil
}

func (p *port) Addr() net.Addr { return p.addr }
