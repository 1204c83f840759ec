package cli

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net"
	"os"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/metad/metad/api/client"
	"github.com/metad/metad/internal/reload"
)

// tlsFiles are the flags --PREFIX-ca, --PREFIX-cert and --PREFIX-key.
type tlsFiles struct{ prefix, ca, cert, key string }

// security is what the command line says of TLS and tokens.
type security struct {
	tls       tlsFiles
	clientCA  string
	peerCA    string
	tokenFile string
	insecure  bool
	// files is nil unless the command runs for long, and reads its files again.
	files *reload.Set
}

func (s *security) flags(flags *pflag.FlagSet) {
	s.tls.prefix = "--tls"
	flags.StringVar(&s.tls.ca, "tls-ca", "", "connect by TLS, and trust the authorities in this `FILE`")
	flags.StringVar(&s.tls.cert, "tls-cert", "", "use TLS, and show the certificate in this `FILE`")
	flags.StringVar(&s.tls.key, "tls-key", "", "the `FILE` with that certificate's key")
	flags.StringVar(&s.tokenFile, "token-file", "", "the `FILE` with your token, unless that is in METAD_TOKEN")
	flags.BoolVar(&s.insecure, "insecure", false, "beyond loopback, allow secrets in plain text and listening with no authentication")
}

func (s *security) clientCAFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&s.clientCA, "tls-client-ca", "", "let in only callers with a certificate from an authority in this `FILE`")
}

// credentials are for calling the daemon. TLS and the token are reloaded apart, so that a bad file holds back only its own.
func (s *security) credentials() (current func() client.Credentials, err error) {
	config, err := reload.Add(s.files, "--tls-ca, --tls-cert and --tls-key", s.tls.load, s.tls.ca, s.tls.cert, s.tls.key)
	if err != nil {
		return nil, err
	}
	token, err := reload.Add(s.files, "--token-file", s.token, s.tokenFile)
	return func() client.Credentials {
		return client.Credentials{TLS: config(), Token: token(), Insecure: s.insecure}
	}, err
}

func (s *security) token() (string, error) {
	token, err := readSecret(s.tokenFile, "--token-file", "METAD_TOKEN")
	return strings.TrimSpace(token), err
}

// renewedTLS keeps TLS settings current. It returns nil if read does, which means no TLS.
func (s *security) renewedTLS(name string, read func() (*tls.Config, error), paths ...string) (current func() *tls.Config, err error) {
	if current, err = reload.Add(s.files, name, read, paths...); err != nil || current() == nil {
		return nil, err
	}
	return current, nil
}

// renewedServerTLS is serverTLS, kept current. Each new certificate must pass check.
func (s *security) renewedServerTLS(check func(tls.Certificate) error) (current func() *tls.Config, err error) {
	read := func() (*tls.Config, error) {
		config, err := s.serverTLS()
		if config == nil || err != nil {
			return nil, err
		}
		return config, check(config.Certificates[0])
	}
	return s.renewedTLS("--tls-cert, --tls-key and --tls-client-ca", read, s.tls.ca, s.tls.cert, s.tls.key, s.clientCA, s.peerCA)
}

// serverTLS is for listening, and for calling peers. It is nil if there is no certificate to show.
func (s *security) serverTLS() (*tls.Config, error) {
	if s.tls.cert == "" && s.tls.key == "" {
		if s.clientCA != "" {
			return nil, usagef("--tls-client-ca needs --tls-cert and --tls-key")
		}
		if s.peerCA != "" {
			return nil, usagef("--peer-ca needs --tls-cert and --tls-key")
		}
		return nil, nil
	}
	config, err := s.tls.load()
	if err == nil && s.peerCA != "" {
		config.RootCAs, err = readAuthorities(s.peerCA, "--peer-ca")
	}
	if err == nil && s.clientCA != "" {
		config.ClientAuth = tls.RequireAndVerifyClientCert
		config.ClientCAs, err = readAuthorities(s.clientCA, "--tls-client-ca")
	}
	return config, err
}

// load returns nil if no file is named.
func (f tlsFiles) load() (config *tls.Config, err error) {
	switch {
	case (f.cert == "") != (f.key == ""):
		return nil, usagef("give both %s-cert and %[1]s-key, or neither", f.prefix)
	case f.cert == "" && f.ca == "":
		return nil, nil
	}
	config = &tls.Config{}
	if f.cert != "" {
		pair, err := f.keyPair()
		if err != nil {
			return nil, errors.WithHintf(errors.Wrapf(err, "%s-cert and %[1]s-key", f.prefix),
				"Give a certificate and its unencrypted key, each in PEM form.")
		}
		config.Certificates = []tls.Certificate{pair}
		if err := reload.ValidityOf(config).Check(time.Now()); err != nil {
			return nil, errors.Wrapf(err, "%s-cert", f.prefix)
		}
	}
	if f.ca != "" {
		config.RootCAs, err = readAuthorities(f.ca, f.prefix+"-ca")
	}
	return config, err
}

func (f tlsFiles) keyPair() (tls.Certificate, error) {
	cert, certErr := readText(f.cert)
	key, keyErr := readText(f.key)
	if err := cmp.Or(certErr, keyErr); err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(cert, key)
}

func readAuthorities(path, flag string) (*x509.CertPool, error) {
	pool := x509.NewCertPool()
	pem, err := readText(path)
	if err == nil && !pool.AppendCertsFromPEM(pem) {
		err = errors.Newf("%s has no certificate in it", path)
	}
	return pool, errors.WithHint(errors.Wrapf(err, "%s", flag), "Give a file of one or more certificates in PEM form.")
}

// readSecret reads a file, or else a variable. No flag takes a secret, since anyone may see a command
// line. Errors leave the path out, as it may be the secret itself, given by mistake.
func readSecret(path, flag, variable string) (string, error) {
	if path == "" {
		return os.Getenv(variable), nil
	}
	data, err := readText(path)
	if failed := (*os.PathError)(nil); errors.As(err, &failed) {
		err = failed.Err
	}
	secret := strings.TrimRight(string(data), "\r\n")
	if err == nil && secret == "" {
		err = errors.New("the file is empty")
	}
	return secret, errors.WithHintf(errors.Wrapf(err, "%s", flag), "Give the path of a file that holds the secret alone, or set %s instead.", variable)
}

// readText returns a file's text as UTF-8. Windows tools often save a byte-order mark, or UTF-16.
func readText(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }
