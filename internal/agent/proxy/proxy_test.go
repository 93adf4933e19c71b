package proxy

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"pgtrial/internal/record"
)

func TestTheOneWayOut(t *testing.T) {
	var reached atomic.Int32
	site := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		reached.Add(1)
		fmt.Fprint(w, "the site")
	})
	listed, listedTLS, other, otherTLS := httptest.NewServer(site), httptest.NewTLSServer(site),
		httptest.NewServer(site), httptest.NewTLSServer(site)
	authority, err := NewAuthority()
	if err != nil {
		t.Fatal(err)
	}
	const page = "https://docs.example.test/guide"
	var steps record.Transcript
	server := httptest.NewServer(&Proxy{
		Authority: authority, PageHost: "docs.example.test", Record: steps.Add,
		Page: func(address string) (string, bool) {
			return "# The page", strings.Replace(address, "www.", "", 1) == page
		},
		Allow: []string{listed.Listener.Addr().String(), listedTLS.Listener.Addr().String()},
	})
	for _, s := range []*httptest.Server{server, listed, listedTLS, other, otherTLS} {
		defer s.Close()
	}
	through, _ := url.Parse(server.URL)
	roots := x509.NewCertPool()
	roots.AddCert(listedTLS.Certificate())
	get := func(address string) string {
		transport := &http.Transport{Proxy: http.ProxyURL(through), TLSClientConfig: &tls.Config{RootCAs: roots}}
		defer transport.CloseIdleConnections()
		req, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
		resp, err := transport.RoundTrip(req)
		if err != nil {
			return err.Error()
		}
		defer resp.Body.Close()
		body, _ := io.ReadAll(resp.Body)
		return string(body)
	}
	if got := get(page); !strings.Contains(got, "unknown authority") {
		t.Errorf("a client that was not given the authority got %q", got)
	}
	roots.AppendCertsFromPEM(authority.PEM)

	for i, tc := range []struct{ address, want, outcome string }{
		{page, "# The page", "page"},
		{"https://www.docs.example.test/guide", "# The page", "page"},
		{page + "/other", "no access", "refused"},
		{listed.URL, "the site", "allowed"},
		{listedTLS.URL, "the site", "allowed"},
		{other.URL, "no access", "refused"},
		{otherTLS.URL, "Forbidden", "refused"},
	} {
		got, recorded := get(tc.address), steps.Steps()
		if !strings.Contains(got, tc.want) || len(recorded) != i+1 || recorded[i].Request.Outcome != tc.outcome {
			t.Fatalf("%s: got %q, and %d records", tc.address, got, len(recorded))
		}
	}
	if reached.Load() != 2 {
		t.Errorf("%d requests got through, want 2", reached.Load())
	}
}

func TestWhichHostsAreListed(t *testing.T) {
	p := &Proxy{Allow: []string{"a.test", "*.B.test", "c.test:8443"}}
	for host, want := range map[string]bool{
		"a.test": true, "A.test:443": true, "a.test:22": false, "x.a.test": false, "xa.test": false,
		"x.b.test:80": true, "b.test": false, "xb.test": false, "c.test:8443": true, "c.test:443": false, "": false,
	} {
		if got := allows(p.Allow, &url.URL{Host: host}); got != want {
			t.Errorf("%q: got %v", host, got)
		}
	}
	for _, entry := range []string{"", "*", "*test", "https://a.test", "a.test/x", "a.test:", "u@a.test", "a b"} {
		if CheckHost(entry) == nil {
			t.Errorf("%q was accepted", entry)
		}
	}
	for _, entry := range p.Allow {
		if err := CheckHost(entry); err != nil {
			t.Error(err)
		}
	}
}
