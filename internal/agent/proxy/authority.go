package proxy

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"slices"
	"sync"
	"time"
)

// Authority is a certificate authority that signs for the hosts that a proxy stands in for. It is made for one run,
// and its key never leaves this process.
type Authority struct {
	PEM    []byte // its certificate
	Bundle []byte // that and the system's, for programs that take only one file

	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
	issued      sync.Map
}

var systemBundles = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"}

// NewAuthority makes one. Nothing trusts it until it is told to.
func NewAuthority() (*Authority, error) {
	a := &Authority{}
	own, err := a.sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: "pgtrial sandbox"}, IsCA: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	})
	if err != nil {
		return nil, err
	}
	a.certificate, a.key = own.Leaf, own.PrivateKey.(*ecdsa.PrivateKey)
	a.PEM = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: own.Leaf.Raw})
	a.Bundle = a.PEM
	for _, path := range systemBundles {
		if system, err := os.ReadFile(path); err == nil {
			a.Bundle = slices.Concat(a.PEM, system)
			break
		}
	}
	return a, nil
}

// Server returns the settings with which to answer TLS as host.
func (a *Authority) Server(host string) *tls.Config {
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return a.issue(host) }}
}

func (a *Authority) issue(host string) (*tls.Certificate, error) {
	if known, ok := a.issued.Load(host); ok {
		return known.(*tls.Certificate), nil
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: host}, KeyUsage: x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{host}
	}
	made, err := a.sign(template)
	if err == nil {
		a.issued.Store(host, made)
	}
	return made, err
}

// sign makes a certificate with a new key. The first call makes the authority's own, which is self-signed.
func (a *Authority) sign(template *x509.Certificate) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template.NotBefore, template.NotAfter, template.BasicConstraintsValid = time.Now().Add(-time.Hour), time.Now().AddDate(0, 3, 0), true
	der, err := x509.CreateCertificate(rand.Reader, template, cmp.Or(a.certificate, template), key.Public(), cmp.Or(a.key, key))
	if err != nil {
		return nil, err
	}
	leaf, err := x509.ParseCertificate(der)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}
