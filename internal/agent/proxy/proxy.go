// Package proxy is a sandbox's only route to the network. Proxy serves the eval's docs page, lets listed
// hosts through, and refuses the rest. Meter forwards an agent program's requests to its model.
// Outbound is the route of an app.
package proxy

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"pgtrial/internal/agent/sandbox"
	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
)

// mostRecorded bounds the requests in a transcript: installing packages makes thousands.
const mostRecorded = 200

// Proxy is an http.Handler, for HTTP_PROXY and HTTPS_PROXY to name.
type Proxy struct {
	Authority *Authority
	PageHost  string // empty if there is no page
	// Page returns the page if address is its own, and counts that as a read.
	Page   func(address string) (text string, ok bool)
	Own    map[string]http.Handler // the hosts that pgtrial serves itself; each records its own requests
	Allow  []string                // each HOST or *.DOMAIN, with :PORT if that is not 80 or 443
	Record func(record.Step)

	recorded atomic.Int64
}

// CheckHost reports what is wrong with an entry of Allow, if anything.
func CheckHost(entry string) error {
	u, err := url.Parse("//" + strings.TrimPrefix(entry, "*."))
	if err != nil || u.Hostname() == "" || u.Host != strings.TrimPrefix(entry, "*.") || strings.HasSuffix(entry, ":") ||
		strings.Contains(u.Host, "*") {
		return fmt.Errorf("%q is not a host such as registry.npmjs.org, *.example.com or example.com:8443", entry)
	}
	return nil
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch u := r.URL; {
	case r.Method != http.MethodConnect:
		p.request(w, r)
	case p.Own[u.Hostname()] != nil, p.PageHost != "" && withoutWWW(u.Hostname()) == withoutWWW(p.PageHost):
		p.impersonate(w, r)
	case allows(p.Allow, u):
		p.record(u.Host, record.Allowed)
		tunnel(w, r)
	default:
		p.refuse(w, u.Host)
	}
}

func withoutWWW(host string) string { return strings.TrimPrefix(strings.ToLower(host), "www.") }

func (p *Proxy) request(w http.ResponseWriter, r *http.Request) {
	if own := p.Own[r.URL.Hostname()]; own != nil {
		own.ServeHTTP(w, r)
		return
	}
	address := r.URL.String()
	if p.PageHost != "" && r.Method == http.MethodGet {
		if text, ok := p.Page(address); ok {
			p.record(address, "page")
			w.Header().Set("Content-Type", pageType(text))
			_, _ = io.WriteString(w, text)
			return
		}
	}
	if !allows(p.Allow, r.URL) {
		p.refuse(w, address)
		return
	}
	p.record(address, record.Allowed)
	(&httputil.ReverseProxy{Rewrite: func(out *httputil.ProxyRequest) { out.Out.Host = "" }, ErrorLog: quiet}).ServeHTTP(w, r)
}

func pageType(text string) string {
	if sniffed := http.DetectContentType([]byte(text)); !strings.HasPrefix(text, "<!--") && strings.HasPrefix(sniffed, "text/html") {
		return sniffed
	}
	return "text/markdown; charset=utf-8"
}

func allows(entries []string, u *url.URL) bool {
	host, port := strings.ToLower(u.Hostname()), u.Port()
	return host != "" && slices.ContainsFunc(entries, func(entry string) bool {
		listed := url.URL{Host: strings.ToLower(entry)}
		domain, wild := strings.CutPrefix(listed.Hostname(), "*")
		usual := port == "" || port == "80" || port == "443"
		return (host == domain || wild && strings.HasSuffix(host, domain)) && (port == listed.Port() || listed.Port() == "" && usual)
	})
}

func (p *Proxy) record(address, outcome string) {
	if p.recorded.Add(1) <= mostRecorded || outcome == "page" {
		p.Record(record.Step{Request: &record.Request{URL: table.Cut(address, 500), Outcome: outcome}})
	}
}

func (p *Proxy) refuse(w http.ResponseWriter, address string) {
	p.record(address, "refused")
	http.Error(w, "This sandbox has no access to "+address, http.StatusForbidden)
}

func tunnel(w http.ResponseWriter, r *http.Request) {
	far, err := (&net.Dialer{Timeout: 30 * time.Second}).DialContext(r.Context(), "tcp", r.URL.Host)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer far.Close()
	if near, err := connected(w); err == nil {
		sandbox.Splice(near, far)
	}
}

func connected(w http.ResponseWriter) (net.Conn, error) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err == nil {
		_, _ = io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n")
	}
	return conn, err
}

// impersonate terminates TLS as the docs page's host or one of Own, to see which URL is asked for.
func (p *Proxy) impersonate(w http.ResponseWriter, r *http.Request) {
	conn, err := connected(w)
	if err != nil {
		return
	}
	config, host := p.Authority.Server(r.URL.Hostname()), strings.TrimSuffix(r.URL.Host, ":443")
	server := &http.Server{ReadHeaderTimeout: time.Minute, ErrorLog: quiet,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			r.URL.Scheme, r.URL.Host = "https", host
			p.request(w, r)
		})}
	// Serve returns at once, and the connection is served until its client leaves.
	_ = server.Serve(&single{conn: tls.Server(conn, config), addr: conn.LocalAddr()})
}

var quiet = log.New(io.Discard, "", 0)

// single is a listener with one connection.
type single struct {
	conn net.Conn
	addr net.Addr
}

func (s *single) Accept() (conn net.Conn, err error) {
	if conn, s.conn = s.conn, nil; conn == nil {
		err = net.ErrClosed
	}
	return conn, err
}

func (s *single) Close() error   { return nil }
func (s *single) Addr() net.Addr { return s.addr }

// Install opens the proxy's port in box, and points the box's programs at it.
func (p *Proxy) Install(ctx context.Context, box *sandbox.Box) error {
	address, err := box.Serve(ctx, 3128, p)
	if err != nil {
		return err
	}
	own, errOwn := box.WriteOwn("authority.pem", p.Authority.PEM)
	bundle, errBundle := box.WriteOwn("bundle.pem", p.Authority.Bundle)
	box.Setenv(Variables(address, own, bundle)...)
	return cmp.Or(errOwn, errBundle)
}

// Variables point programs at a proxy, and make them trust its Authority, whose PEM and Bundle are in the files own and bundle.
func Variables(address, own, bundle string) (pairs []string) {
	for name, value := range map[string]string{"HTTP_PROXY": address, "HTTPS_PROXY": address, "NO_PROXY": "127.0.0.1,localhost"} {
		pairs = append(pairs, name+"="+value, strings.ToLower(name)+"="+value)
	}
	for _, name := range []string{"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO"} {
		pairs = append(pairs, name+"="+bundle)
	}
	return append(pairs, "NODE_EXTRA_CA_CERTS="+own, "DENO_CERT="+own, "NODE_USE_ENV_PROXY=1")
}
