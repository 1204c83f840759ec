// Package certs makes certificates for tests, so that none is checked in to expire or to be reused.
package certs

import (
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"time"

	"github.com/cockroachdb/errors"
)

// An Authority signs certificates.
type Authority struct{ tls.Certificate }

// NewAuthority returns one that nothing trusts yet.
func NewAuthority() Authority {
	return Authority{sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: rand.Text()}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)}
}

// Pool trusts the authority alone.
func (a Authority) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(a.Leaf)
	return pool
}

// Issue returns a certificate for a name or an IP address, good for a server and for a client.
func (a Authority) Issue(host string) tls.Certificate { return a.IssueUntil(host, time.Time{}) }

// IssueUntil is Issue, for a certificate that expires at a given time and not in a day.
func (a Authority) IssueUntil(host string, expiry time.Time) tls.Certificate {
	template := &x509.Certificate{
		NotAfter: expiry,
		Subject:  pkix.Name{CommonName: host}, KeyUsage: x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{host}
	}
	return sign(template, &a.Certificate)
}

// sign has the certificate sign itself if there is no parent.
func sign(template *x509.Certificate, parent *tls.Certificate) tls.Certificate {
	public, private, err := ed25519.GenerateKey(nil)
	must(err)
	if parent == nil {
		parent = &tls.Certificate{Leaf: template, PrivateKey: private}
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), cmp.Or(template.NotAfter, time.Now().Add(24*time.Hour))
	der, err := x509.CreateCertificate(rand.Reader, template, parent.Leaf, public, parent.PrivateKey)
	must(err)
	leaf, err := x509.ParseCertificate(der)
	must(err)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private, Leaf: leaf}
}

// Save writes stem.pem and stem.key.
func Save(c tls.Certificate, stem string) error {
	key, err := x509.MarshalPKCS8PrivateKey(c.PrivateKey)
	must(err)
	return errors.Join(
		os.WriteFile(stem+".pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Leaf.Raw}), 0o600),
		os.WriteFile(stem+".key", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
}

// must is for errors that only a wrong template above could cause.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
