package meta

import (
	"crypto/tls"
	"net"
	"os"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/meta/internal/auth"
)

// access reads the tokens, and refuses to leave a daemon open to the network by oversight.
func (c Config) access() (tokens auth.Tokens, err error) {
	if c.AuthFile != "" {
		file, err := os.ReadFile(c.AuthFile)
		if err != nil {
			return nil, errors.WithHint(err, "give --auth-file a file that the daemon's user can read")
		}
		if tokens, err = auth.Parse(string(file)); err != nil {
			return nil, errors.Wrapf(err, "%s", c.AuthFile)
		}
	}
	mutual := c.TLS != nil && c.TLS.ClientAuth == tls.RequireAndVerifyClientCert
	for _, address := range []string{c.Listen, c.HTTP} {
		switch {
		case mutual || !exposed(address):
		case tokens == nil && !c.Insecure:
			return nil, errors.WithHint(errors.Newf("%s is beyond loopback, and the daemon would obey anyone who can reach it", address),
				"have metad serve check callers, with --auth-file or --tls-client-ca, or give --insecure if the network is trusted")
		case tokens == nil:
			c.Logger.Warn("anyone who can reach this address is an admin", "address", address)
		case c.TLS == nil:
			c.Logger.Warn("tokens reach this address in plain text", "address", address)
		}
	}
	return tokens, nil
}

// exposed reports whether other machines could reach a listener. A bad address is for Listen to refuse.
func exposed(address string) bool {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	return err == nil && !resolved.IP.IsLoopback()
}

// secured returns the HTTP listener, behind TLS if there is any.
func (c Config) secured(l net.Listener) net.Listener {
	if c.TLS == nil {
		return l
	}
	config := c.TLS.Clone()
	config.NextProtos = []string{"h2", "http/1.1"} // over HTTP/1.1, a browser has only six watches at a time
	return tls.NewListener(l, config)
}
