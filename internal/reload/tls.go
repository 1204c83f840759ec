package reload

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"time"

	"github.com/cockroachdb/errors"
	"google.golang.org/grpc/credentials"
)

// Credentials returns gRPC credentials that take the current settings for each handshake. A tls.Config has
// callbacks for certificates, but none for the authorities that a client trusts.
func Credentials(current func() *tls.Config) credentials.TransportCredentials {
	return renewed{credentials.NewTLS(current()), current}
}

type renewed struct {
	credentials.TransportCredentials
	current func() *tls.Config
}

func (r renewed) Clone() credentials.TransportCredentials { return Credentials(r.current) }

func (r renewed) ClientHandshake(ctx context.Context, authority string, raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	return credentials.NewTLS(r.current()).ClientHandshake(ctx, authority, raw)
}

func (r renewed) ServerHandshake(raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	return credentials.NewTLS(r.current()).ServerHandshake(raw)
}

// Validity is when a certificate is accepted. The zero value stands for no certificate, or an unknown one.
type Validity struct{ From, Until time.Time }

// ValidityOf returns that of the certificate in config that lasts the longest. config may be nil.
func ValidityOf(config *tls.Config) (v Validity) {
	if config == nil || config.GetCertificate != nil || config.GetConfigForClient != nil {
		return v
	}
	for _, c := range config.Certificates {
		leaf := c.Leaf
		if leaf == nil && len(c.Certificate) > 0 {
			leaf, _ = x509.ParseCertificate(c.Certificate[0]) // the handshake will say what is wrong with it
		}
		if leaf != nil && leaf.NotAfter.After(v.Until) {
			v = Validity{leaf.NotBefore, leaf.NotAfter}
		}
	}
	return v
}

// Check returns why peers would refuse the certificate now, or nil.
func (v Validity) Check(now time.Time) error {
	const hint = "Renew the certificate, or check this machine's clock."
	switch {
	case v.Until.IsZero():
		return nil
	case now.After(v.Until):
		return errors.WithHint(errors.Newf("the certificate expired at %s", v.Until.UTC().Format(time.RFC3339)), hint)
	case now.Before(v.From):
		return errors.WithHint(errors.Newf("the certificate is not valid until %s", v.From.UTC().Format(time.RFC3339)), hint)
	}
	return nil
}

// EndsSoon reports whether less than a tenth of the certificate's life is left, and less than 30 days. Tools
// that renew certificates do so earlier.
func (v Validity) EndsSoon(now time.Time) bool {
	return !v.Until.IsZero() && v.Until.Sub(now) < min(v.Until.Sub(v.From)/10, 30*24*time.Hour)
}
