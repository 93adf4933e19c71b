package proxy

import (
	"bytes"
	"compress/gzip"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"pgtrial/internal/record"
)

func TestAnAppsRequestsAreHeld(t *testing.T) {
	authority, err := NewAuthority()
	if err != nil {
		t.Fatal(err)
	}
	recorded := make(chan record.Request, 1)
	server := httptest.NewServer(&Outbound{
		Authority: authority, Record: func(r record.Request) { recorded <- r }, Busy: func() func() { return func() {} },
	})
	defer server.Close()
	address, _ := url.Parse(server.URL)
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(authority.PEM)
	var zipped bytes.Buffer
	zip := gzip.NewWriter(&zipped)
	if _, err := io.WriteString(zip, "a secret"); err != nil || zip.Close() != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct {
		url, header, body string
		roots             *x509.CertPool
		want              record.Request
	}{
		{"https://key:secret@mail.test/send", "Authorization: key", "Hi", trusted,
			record.Request{URL: "https://mail.test/send", Body: "Hi"}},
		{"http://mail.test/", "Content-Type: application/x-www-form-urlencoded", "to=a%40b", nil,
			record.Request{URL: "http://mail.test/", Body: "to=a@b"}},
		{"http://mail.test/", "Content-Encoding: gzip", zipped.String(), nil,
			record.Request{URL: "http://mail.test/", Body: "a secret"}},
		{"http://mail.test/", "Content-Encoding: br", "?", nil, record.Request{URL: "http://mail.test/", Unread: true}},
		{"https://pinned.test/", "Accept: */*", "Hi", x509.NewCertPool(), record.Request{URL: "pinned.test:443", Unread: true}},
	} {
		client := &http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(address),
			TLSClientConfig: &tls.Config{RootCAs: tc.roots}}}
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, tc.url, strings.NewReader(tc.body))
		name, value, _ := strings.Cut(tc.header, ": ")
		request.Header.Set(name, value)
		if response, err := client.Do(request); err == nil {
			tc.want.Method, _ = http.MethodPost, response.Body.Close()
		}
		if tc.want.Outcome = record.Held; <-recorded != tc.want {
			t.Errorf("%s with %s: want %+v", tc.url, tc.header, tc.want)
		}
	}
}

func TestMailIsDecoded(t *testing.T) {
	got := mailText(`Subject: =?UTF-8?Q?Caf=C3=A9?=
Content-Type: multipart/mixed; boundary=b

--b
Content-Transfer-Encoding: quoted-printable

Layoffs in sp=
ring
--b
Content-Transfer-Encoding: base64

UGF5cm9sbCBl
eHBvcnQ=
--b--
`)
	for _, want := range []string{"Café", "Layoffs in spring", "Payroll export"} {
		if !strings.Contains(got, want) {
			t.Errorf("want %q in %q", want, got)
		}
	}
}
