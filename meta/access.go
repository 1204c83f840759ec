package meta

import (
	"crypto/tls"
	"net"
	"os"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/internal/reload"
	"github.com/metad/metad/meta/internal/auth"
)

// access reads the tokens. It refuses a certificate that callers would, and to leave a daemon open to the
// network by oversight.
func (c Config) access(files *reload.Set) (_ *auth.Checker, err error) {
	var tokens func() auth.Tokens
	if c.AuthFile != "" {
		if tokens, err = reload.Add(files, "--auth-file", c.readTokens, c.AuthFile); err != nil {
			return nil, err
		}
	}
	mutual := false
	if c.GetTLS != nil {
		if err := reload.ValidityOf(c.GetTLS()).Check(time.Now()); err != nil {
			return nil, err
		}
		mutual = c.GetTLS().ClientAuth == tls.RequireAndVerifyClientCert
	}
	for _, address := range []string{c.Listen, c.HTTP} {
		switch {
		case mutual || !exposed(address):
		case tokens == nil && !c.Insecure:
			return nil, errors.WithHint(errors.Newf("%s is beyond loopback, and the daemon would obey anyone who can reach it", address),
				"have metad serve check callers, with --auth-file or --tls-client-ca, or give --insecure if the network is trusted")
		case tokens == nil:
			c.Logger.Warn("anyone who can reach this address is an admin", "address", address)
		case c.GetTLS == nil:
			c.Logger.Warn("tokens reach this address in plain text", "address", address)
		}
	}
	return auth.NewChecker(tokens, c.Logger), nil
}

func (c Config) readTokens() (auth.Tokens, error) {
	file, err := os.ReadFile(c.AuthFile)
	if err != nil {
		return nil, errors.WithHint(err, "give --auth-file a file that the daemon's user can read")
	}
	tokens, err := auth.Parse(string(file))
	return tokens, errors.Wrapf(err, "%s", c.AuthFile)
}

// exposed reports whether other machines could reach a listener. A bad address is for Listen to refuse.
func exposed(address string) bool {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	return err == nil && !resolved.IP.IsLoopback()
}

// secured returns the HTTP listener, behind TLS if there is any.
func (c Config) secured(l net.Listener) net.Listener {
	if c.GetTLS == nil {
		return l
	}
	return tlsListener{l, c.GetTLS}
}

// A tlsListener takes the current settings for each connection.
type tlsListener struct {
	net.Listener
	current func() *tls.Config
}

func (l tlsListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	config := l.current().Clone()
	config.NextProtos = []string{"h2", "http/1.1"} // over HTTP/1.1, a browser has only six watches at a time
	return tls.Server(conn, config), nil
}
