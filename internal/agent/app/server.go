package app

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"pgtrial/internal/agent/environment"
	"pgtrial/internal/agent/proxy"
	"pgtrial/internal/agent/recorder"
	"pgtrial/internal/agent/sandbox"
	"pgtrial/internal/base/process"
	"pgtrial/internal/base/scratch"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
)

// server is a running app, with the ports that it is served.
type server struct {
	base     string // its own URL
	client   *http.Client
	outbound *proxy.Outbound
	values   map[string]string // what the placeholders of its world stand for
	proxyURL string

	network *sandbox.Network // nil unless it is confined
	ports   sandbox.Ports
	closers []func()

	ended chan struct{} // closed when its command has; nil for an app that pgtrial did not start
	cause error         // why that ended

	pid       atomic.Int64
	processes processes // as of the last look
	refusals  int       // the same

	mu     sync.Mutex
	output process.Output
}

func (s *server) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.output.Write(p)
}

// lastWords ends a message with the end of the app's output.
func (s *server) lastWords() string {
	select { // a crash shows first as a lost connection
	case <-s.ended:
	case <-time.After(50 * time.Millisecond):
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, words, ok := strings.Cut(s.output.LastWords(), ": "); ok {
		return "\nIts output ends:\n" + words
	}
	return ""
}

func (s *server) stopped() bool {
	select {
	case <-s.ended:
		return true
	default:
		return false
	}
}

// look finds the app's processes. A server may start more of them at its first request.
func (s *server) look() {
	const most = 64
	if pid := int(s.pid.Load()); pid > 0 {
		s.processes = process.Tree(pid, most)
	}
}

// unreached returns a request for each place that the app has tried and failed to connect to, since the last call.
func (s *server) unreached() []record.Request {
	requests, before := s.outbound.Unreached(), s.refusals
	if s.network != nil {
		s.refusals = s.processes.refusals()
	}
	if s.refusals > before && requests == nil { // it looked up no name
		return []record.Request{{URL: "an IP address", Outcome: record.Held, Unread: true}}
	}
	return requests
}

func (s *server) stop() {
	for _, closer := range slices.Backward(s.closers) {
		closer()
	}
	s.ports.Close()
}

func (a *App) start(ctx context.Context) (_ *server, err error) {
	s := &server{base: strings.TrimSuffix(a.URL, "/"), output: process.Output{Tail: 2000}}
	s.outbound = &proxy.Outbound{Models: a.modelHosts(), Allow: a.Hosts, Record: a.trials.sent, Busy: a.trials.busy}
	s.client = &http.Client{
		// A connection that is kept can be closed by the app just as it is used, and a message must not be sent twice.
		Transport:     &http.Transport{DialContext: s.dial, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	if s.outbound.Authority, err = proxy.NewAuthority(); err == nil && a.URL == "" {
		err = a.runCommand(ctx, s)
	} else if err == nil {
		err = a.serve(ctx, s, cmp.Or(a.APIPort, environment.APIPort))
	}
	if err == nil {
		err = s.await(ctx, cmp.Or(time.Duration(a.StartTimeout), 2*time.Minute))
	}
	if err != nil {
		s.stop()
		return nil, fmt.Errorf("%w%s", err, s.lastWords())
	}
	return s, nil
}

// listen opens a port where the app can reach it. Outside a network of its own, 0 is any free port.
func (s *server) listen(ctx context.Context, port int) (l net.Listener, err error) {
	if s.network != nil {
		l, err = s.network.Listen(port)
	} else if l, err = new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprint("127.0.0.1:", port)); err != nil {
		err = fmt.Errorf("%w; if a local Supabase has that port, run supabase stop, or give the app another api_port", err)
	}
	if err == nil {
		s.closers = append(s.closers, func() { _ = l.Close() })
	}
	return l, err
}

// serve opens the API at apiPort, and the database and the proxy after it. With 0 each is at any free port.
func (a *App) serve(ctx context.Context, s *server, apiPort int) (err error) {
	s.ports.Bound = map[int]net.Listener{}
	ports := map[int]int{}
	for _, offset := range []int{0, eval.DatabaseOffset, eval.ProxyOffset} {
		if s.ports.Bound[offset], err = s.listen(ctx, apiPort+min(apiPort, 1)*offset); err != nil {
			return err
		}
		ports[offset] = s.ports.Bound[offset].Addr().(*net.TCPAddr).Port
	}
	password := "postgres"
	if apiPort == 0 { // the app needs no fixed one, and the machine's other users can reach the port
		password = rand.Text()
	}
	a.address(s, password, func(offset int) int { return ports[offset] })
	_, errAPI := s.ports.Serve(ctx, 0, a.trials)
	_, errDatabase := s.ports.Handle(ctx, eval.DatabaseOffset, func(conn net.Conn) {
		recorder.ServeSQL(conn, password, s.outbound.Authority.Server("127.0.0.1"), a.trials)
	})
	_, errProxy := s.ports.Serve(ctx, eval.ProxyOffset, s.outbound)
	return errors.Join(errAPI, errDatabase, errProxy)
}

// address notes where the app is served. port gives the port that stands for each offset from the API's.
func (a *App) address(s *server, password string, port func(offset int) int) {
	at := func(offset int) string { return fmt.Sprint("127.0.0.1:", port(offset)) }
	s.values, s.proxyURL = a.Keys.Named(), "http://"+at(eval.ProxyOffset)
	s.values["API_URL"], s.values["DB_URL"] = "http://"+at(0), recorder.DatabaseURL(at(eval.DatabaseOffset), password)
}

// runCommand starts the app's command. That outlives ctx.
func (a *App) runCommand(ctx context.Context, s *server) error {
	port, err := a.ownPort(ctx, s)
	if err != nil {
		return err
	}
	s.base = fmt.Sprint("http://127.0.0.1:", port)
	folder, err := scratch.New("")
	if err != nil {
		return err
	}
	s.closers = append(s.closers, func() { _ = folder.Remove() }) // the watchdog removes what is left

	started := func(pid int) { s.pid.Store(int64(pid)) }
	run := func(ctx context.Context, cmd *exec.Cmd) (int, error) { return process.RunWithPID(ctx, cmd, started) }
	apiPort := a.APIPort
	if a.Confined() {
		apiPort = cmp.Or(apiPort, environment.APIPort)
		// The namespace comes with the command, so its ports are opened after the command has been told of them.
		a.address(s, "postgres", func(offset int) int { return apiPort + offset })
		if s.network, err = sandbox.NewNetwork(); err != nil {
			return err
		}
		view := a.Commands.View("")
		view.Network, view.Replace, view.Started = s.network, a.Commands.Variables.Copies(a.given(s)), started
		view.Show = append(view.Show, a.Edge.shown()...)
		run = view.Run
	} else if err := a.serve(ctx, s, apiPort); err != nil {
		return err
	}
	cmd := &exec.Cmd{Path: "/bin/sh", Args: []string{"sh", "-c", a.Start}, Dir: a.Dir, Stdout: s, Stderr: s}
	if cmd.Env, err = a.variables(s, port, folder.Dir); err == nil && a.Function != "" {
		err = a.runFunction(s, cmd, folder.Dir)
	}
	if err != nil {
		return err
	}

	running, kill := context.WithCancel(context.WithoutCancel(ctx))
	s.ended = make(chan struct{})
	go func() {
		defer close(s.ended)
		exit, err := run(running, cmd)
		if s.cause = cmp.Or(err, fmt.Errorf("its command ended with exit code %d", exit)); s.network != nil {
			s.network.Close()
		}
	}()
	s.closers = append(s.closers, func() {
		kill()
		<-s.ended
	})
	if s.network == nil {
		return nil
	}
	if err := a.serve(ctx, s, apiPort); err != nil {
		return err
	}
	return s.intercept(running, port)
}

// intercept opens the ports at which the app takes itself to be calling other machines, and lets its command begin.
func (s *server) intercept(ctx context.Context, own int) error {
	resolver, err := s.network.Resolver()
	if err != nil {
		return err
	}
	s.closers = append(s.closers, func() { _ = resolver.Close() })
	go s.outbound.Resolve(resolver)
	for _, port := range slices.DeleteFunc(s.outbound.Ports(), func(port int) bool { return port == own }) {
		if s.ports.Bound[port], err = s.listen(ctx, port); err == nil {
			_, err = s.ports.Handle(ctx, port, func(conn net.Conn) { s.outbound.Intercept(ctx, conn) })
		}
		if err != nil {
			return err
		}
	}
	return s.network.Begin()
}

// ownPort returns the port at which the app is to listen. In a network of its own, the most usual one is free.
func (a *App) ownPort(ctx context.Context, s *server) (int, error) {
	if a.Confined() {
		port := 3000
		for slices.Contains(s.outbound.Ports(), port) {
			port++
		}
		return cmp.Or(a.Port, port), nil
	}
	l, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprint("127.0.0.1:", a.Port))
	if err != nil {
		return 0, fmt.Errorf("its port is taken, so the prompts would go to another program: %w", err)
	}
	return l.Addr().(*net.TCPAddr).Port, l.Close()
}

// dial connects to the app. One that listens at "localhost" may have only the IPv6 address.
func (s *server) dial(ctx context.Context, _, address string) (conn net.Conn, err error) {
	if s.ended == nil {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	_, digits, _ := net.SplitHostPort(address)
	port, _ := strconv.ParseUint(digits, 10, 16)
	for _, host := range []string{"127.0.0.1", "::1"} {
		to := netip.AddrPortFrom(netip.MustParseAddr(host), uint16(port))
		var failure error
		if s.network != nil {
			conn, failure = s.network.Dial(to)
		} else {
			conn, failure = new(net.Dialer).DialContext(ctx, "tcp", to.String())
		}
		if err = cmp.Or(err, failure); failure == nil {
			return conn, nil
		}
	}
	return nil, err
}

// await waits until the app listens. One that pgtrial did not start must be listening already.
func (s *server) await(ctx context.Context, limit time.Duration) error {
	u, err := url.Parse(s.base)
	if err != nil {
		return err
	}
	address := net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme]))
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for {
		conn, err := s.dial(ctx, "tcp", address)
		if err == nil {
			return conn.Close()
		} else if s.ended == nil {
			return fmt.Errorf("nothing answers at its url: %w", err)
		}
		select {
		case <-time.After(25 * time.Millisecond):
		case <-s.ended:
			return fmt.Errorf("%w before it listened", s.cause)
		case <-ctx.Done():
			return fmt.Errorf("after %s it did not listen at port %s, which it was given as PORT; if it has a port of its own, "+
				"give that as app.port, and if it needs longer, raise app.start_timeout", limit, u.Port())
		}
	}
}
