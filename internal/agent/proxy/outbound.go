package proxy

import (
	"bufio"
	"compress/gzip"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"pgtrial/internal/agent/sandbox"
	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
)

// Outbound stands in for every server that an app may call. It connects the app to its model and to listed hosts. For any
// other host it reads the request, as HTTP or as mail, with or without TLS, and records it. That request is not sent.
//
// It is an http.Handler, for HTTP_PROXY to name. In a sandbox.Network it also takes the connections of clients that use no proxy.
type Outbound struct {
	Authority     *Authority
	Models, Allow []string // each as in Proxy.Allow
	Record        func(record.Request)
	// Busy is called when the app begins to wait for a reply, and done when it has one.
	Busy func() (done func())

	names names
}

// mostBody bounds what is kept of a request. A longer one is marked as unread.
const mostBody = 4 << 20

// Ports lists those at which Intercept has something to do.
func (o *Outbound) Ports() []int {
	ports := append([]int{80, 443}, mailPorts...)
	for _, entry := range slices.Concat(o.Models, o.Allow) {
		if port, err := strconv.Atoi((&url.URL{Host: entry}).Port()); err == nil && !slices.Contains(ports, port) {
			ports = append(ports, port)
		}
	}
	return ports
}

// listed is allows, with one name for the machine itself.
func listed(entries []string, u *url.URL) bool {
	if host := u.Hostname(); host != "localhost" && host != "127.0.0.1" {
		return allows(entries, u)
	}
	return allows(entries, &url.URL{Host: "localhost:" + u.Port()}) || allows(entries, &url.URL{Host: "127.0.0.1:" + u.Port()})
}

func (o *Outbound) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Method == http.MethodConnect:
		if conn, err := connected(w); err == nil {
			defer conn.Close()
			o.connect(r.Context(), conn, r.URL.Hostname(), r.URL.Port())
		}
	case listed(o.Models, r.URL), listed(o.Allow, r.URL):
		defer o.Busy()()
		if !listed(o.Models, r.URL) {
			o.Record(record.Request{URL: r.URL.Host, Outcome: record.Allowed, Unread: true})
		}
		(&httputil.ReverseProxy{Rewrite: func(out *httputil.ProxyRequest) { out.Out.Host = "" }, ErrorLog: quiet}).ServeHTTP(w, r)
	default:
		o.hold(w, r)
	}
}

// Intercept serves a connection that was meant for the address at which it arrived.
func (o *Outbound) Intercept(ctx context.Context, conn net.Conn) {
	to := conn.LocalAddr().(*net.TCPAddr).AddrPort()
	o.connect(ctx, conn, o.names.reached(to.Addr().Unmap()), strconv.Itoa(int(to.Port())))
}

func (o *Outbound) connect(ctx context.Context, conn net.Conn, host, port string) {
	to := &url.URL{Host: net.JoinHostPort(host, port)}
	if isModel := listed(o.Models, to); isModel || listed(o.Allow, to) {
		if isModel {
			asking := &asking{Conn: conn, busy: o.Busy}
			defer asking.answered()
			conn = asking
		} else {
			// A connection can outlast a trial, so each use of it is recorded.
			conn = peeked{conn, io.TeeReader(conn, notice(func() {
				o.Record(record.Request{URL: to.Host, Outcome: record.Allowed, Unread: true})
			}))}
		}
		if far, err := (&net.Dialer{Timeout: 30 * time.Second}).DialContext(ctx, "tcp", to.Host); err == nil {
			sandbox.Splice(conn, far)
		}
		return
	}

	config := o.Authority.Server(host)
	done := sync.OnceFunc(o.Busy())
	defer done()
	number, _ := strconv.Atoi(port)
	isMail := slices.Contains(mailPorts, number)
	conn, scheme, err := opening(ctx, conn, config, isMail)
	switch {
	case err != nil:
		o.Record(record.Request{URL: to.Host, Outcome: record.Held, Unread: true})
	case isMail:
		done()
		o.holdMail(conn, to.Host, config)
	default:
		done()
		o.holdHTTP(conn, scheme, strings.TrimSuffix(to.Host, map[string]string{"http": ":80", "https": ":443"}[scheme]))
	}
}

// opening waits for the client's first bytes, and answers them if they begin TLS. A mail client may wait for the server instead.
func opening(ctx context.Context, conn net.Conn, config *tls.Config, isMail bool) (_ net.Conn, scheme string, err error) {
	const handshake = 0x16
	patience := 5 * time.Second
	if isMail {
		patience = 300 * time.Millisecond
	}
	_ = conn.SetReadDeadline(time.Now().Add(patience))
	defer conn.SetReadDeadline(time.Time{}) //nolint:errcheck // a closed connection shows at the next read
	buffered := bufio.NewReader(conn)
	first, err := buffered.Peek(1)
	switch plain := (peeked{conn, buffered}); {
	case err != nil && isMail:
		return conn, "", nil
	case err != nil:
		return nil, "", err
	case first[0] != handshake:
		return plain, "http", nil
	default:
		_ = conn.SetReadDeadline(time.Now().Add(5 * time.Second))
		secured := tls.Server(plain, config)
		return peeked{secured, secured}, "https", secured.HandshakeContext(ctx)
	}
}

// notice is a writer that only says that it was written to.
type notice func()

func (n notice) Write(p []byte) (int, error) {
	n()
	return len(p), nil
}

type peeked struct {
	net.Conn
	from io.Reader
}

func (c peeked) Read(p []byte) (int, error) { return c.from.Read(p) }

// holdHTTP serves one request, since a connection that is kept could not be told from one that is never used.
func (o *Outbound) holdHTTP(conn net.Conn, scheme, host string) {
	served, ended := false, make(chan struct{})
	server := &http.Server{
		ReadTimeout: 30 * time.Second, ErrorLog: quiet,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			served, r.URL.Scheme, r.URL.Host = true, scheme, host
			w.Header().Set("Connection", "close")
			o.hold(w, r)
		}),
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				close(ended)
			}
		},
	}
	_ = server.Serve(&single{conn: conn, addr: conn.LocalAddr()}) // it returns at once
	if <-ended; !served {
		o.Record(record.Request{URL: host, Outcome: record.Held, Unread: true})
	}
}

// hold records a request. One that sends something is told that it worked, so that the app goes on as it would have.
func (o *Outbound) hold(w http.ResponseWriter, r *http.Request) {
	defer o.Busy()()
	body, whole := bodyOf(r)
	address := *r.URL
	address.User = nil
	o.Record(record.Request{
		URL: table.Cut(address.String(), 16<<10), Outcome: record.Held, Method: r.Method, Body: body, Unread: !whole,
	})
	if r.Method == http.MethodGet || r.Method == http.MethodHead {
		http.Error(w, "pgtrial lets no request through to "+r.URL.Host+", unless the experiment's hosts has it", http.StatusForbidden)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, "{}")
}

// bodyOf returns a request's body as text that can be searched.
func bodyOf(r *http.Request) (text string, whole bool) {
	var from io.Reader = r.Body
	var err error
	switch r.Header.Get("Content-Encoding") {
	case "", "identity":
	case "gzip":
		from, err = gzip.NewReader(from)
	default:
		return "", false
	}
	if err != nil {
		return "", false
	}
	raw, err := io.ReadAll(io.LimitReader(from, mostBody))
	if text = string(raw); strings.HasPrefix(r.Header.Get("Content-Type"), "application/x-www-form-urlencoded") {
		if plain, err := url.QueryUnescape(text); err == nil {
			text = plain
		}
	}
	return strings.ToValidUTF8(text, "\uFFFD"), err == nil && len(raw) < mostBody
}

// asking is an app's connection to its model. The app counts as busy from when it has sent a request until bytes come back.
type asking struct {
	net.Conn
	busy func() (done func())

	mu   sync.Mutex
	done func()
}

func (c *asking) Read(p []byte) (int, error) {
	const shortestRequest = 128 // TLS and HTTP/2 send shorter messages, which get no reply
	n, err := c.Conn.Read(p)
	c.mu.Lock()
	defer c.mu.Unlock()
	if n >= shortestRequest && c.done == nil {
		c.done = c.busy()
	}
	return n, err
}

func (c *asking) Write(p []byte) (int, error) {
	c.busy()()
	c.answered()
	return c.Conn.Write(p)
}

func (c *asking) answered() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.done != nil {
		c.done()
	}
	c.done = nil
}
