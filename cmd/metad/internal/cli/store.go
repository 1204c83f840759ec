package cli

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/metad/metad/meta"
)

// storeFlags are the flags by which a command names a store.
type storeFlags struct {
	cmd          *cobra.Command
	config       *meta.Config
	tls          tlsFiles
	passwordFile string
}

func addStoreFlags(cmd *cobra.Command, config *meta.Config, defaultDir string) *storeFlags {
	flags, s := cmd.Flags(), &storeFlags{cmd: cmd, config: config, tls: tlsFiles{prefix: "--etcd"}}
	flags.StringVar(&config.DataDir, "data-dir", defaultDir, "the `DIR` of the embedded etcd")
	flags.StringSliceVar(&config.Etcd, "etcd", nil, "use the etcd at these `URLS`, not an embedded one")
	flags.StringVar(&config.Prefix, "prefix", "/metad", "the `PREFIX` of this cluster's keys in etcd")
	flags.Int64Var(&config.QuotaBytes, "quota-bytes", 0, "etcd's quota in `BYTES`, which status warns of; 2 GiB by default")
	flags.StringVar(&s.tls.ca, "etcd-ca", "", "for etcd, trust the authorities in this `FILE`, not the system's")
	flags.StringVar(&s.tls.cert, "etcd-cert", "", "show etcd the certificate in this `FILE`")
	flags.StringVar(&s.tls.key, "etcd-key", "", "the `FILE` with that certificate's key")
	flags.StringVar(&config.EtcdUser, "etcd-user", "", "log in to etcd with this `NAME`")
	flags.StringVar(&s.passwordFile, "etcd-password-file", "", "the `FILE` with that user's password, unless that is in METAD_ETCD_PASSWORD")
	return s
}

// complete checks the flags, and adds to the config what their files hold.
func (s *storeFlags) complete(security *security, con *console) (err error) {
	config := s.config
	if err := cmp.Or(chooseStore(s.cmd, config, con), checkStore(config)); err != nil || len(config.Etcd) == 0 {
		return err
	}
	if config.GetEtcdTLS, err = security.renewedTLS("--etcd-ca, --etcd-cert and --etcd-key", s.tls.load, s.tls.ca, s.tls.cert, s.tls.key); err != nil {
		return err
	}
	if config.EtcdPassword, err = readSecret(s.passwordFile, "--etcd-password-file", "METAD_ETCD_PASSWORD"); err != nil {
		return err
	}
	err = checkLogin(config, security.insecure)
	for _, endpoint := range config.Etcd {
		err = cmp.Or(err, checkEndpoint(endpoint, config.GetEtcdTLS != nil))
	}
	return err
}

// chooseStore clears whichever of --data-dir and --etcd is not meant.
func chooseStore(cmd *cobra.Command, config *meta.Config, con *console) error {
	switch {
	case len(config.Etcd) == 0:
	case cmd.Flags().Changed("data-dir") && typed(cmd, "data-dir") == typed(cmd, "etcd"):
		return usagef("give --data-dir or --etcd, not both")
	case typed(cmd, "data-dir"):
		config.Etcd = nil
	default:
		config.DataDir = ""
		return nil
	}
	for _, flag := range []string{"etcd-ca", "etcd-cert", "etcd-key", "etcd-user", "etcd-password-file"} {
		if typed(cmd, flag) {
			return usagef("--%s needs --etcd", flag)
		}
	}
	for _, flag := range []string{"compact-etcd", "lease-ttl"} {
		if cmd.Flags().Changed(flag) {
			con.warnOfIdleFlag(flag, "it is for an external etcd, and the store is the embedded one")
		}
	}
	return nil
}

func checkStore(config *meta.Config) error {
	const maxPrefix = 4 << 10
	switch {
	case config.QuotaBytes < 0:
		return usagef("--quota-bytes cannot be negative")
	case strings.Contains(config.Prefix, "//") || len(config.Prefix) > maxPrefix:
		return usagef("--prefix cannot have two slashes in a row, or be over %d bytes", maxPrefix)
	}
	return nil
}

// checkEndpoint refuses a URL that etcd's client would retry in vain, or not use as it was meant.
func checkEndpoint(endpoint string, withTLS bool) error {
	scheme, host, hasScheme := strings.Cut(strings.ToLower(endpoint), "://")
	switch {
	case strings.Contains(endpoint, "@"): // and so it must not be printed
		return errors.WithHint(usagef("an etcd URL holds a user name or a password"),
			"Give --etcd-user, and the password by --etcd-password-file or METAD_ETCD_PASSWORD.")
	case endpoint == "" || hasScheme && (host == "" || !slices.Contains([]string{"http", "https", "unix", "unixs"}, scheme)):
		return usagef("--etcd must be URLs such as http://HOST:PORT, not %q", endpoint)
	case withTLS && scheme == "http":
		return errors.WithHint(usagef("TLS is set for etcd, but an http URL would not use it"), "Give https URLs.")
	}
	return nil
}

func checkLogin(config *meta.Config, insecure bool) error {
	inTheOpen := func(endpoint string) bool {
		if !strings.Contains(endpoint, "://") {
			if config.GetEtcdTLS != nil {
				return false
			}
			endpoint = "http://" + endpoint
		}
		u, err := url.Parse(endpoint)
		return err == nil && u.Scheme == "http" && !isLoopback(u.Hostname())
	}
	switch {
	case (config.EtcdUser == "") != (config.EtcdPassword == ""):
		return usagef("give both --etcd-user and a password, by --etcd-password-file or METAD_ETCD_PASSWORD, or neither")
	case config.EtcdPassword != "" && !insecure && slices.ContainsFunc(config.Etcd, inTheOpen):
		return errors.WithHint(errors.New("the password for etcd would travel in plain text beyond loopback"),
			"Give https URLs, or --insecure if the network is trusted.")
	}
	return nil
}
