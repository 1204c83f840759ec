package cli

import (
	"cmp"
	"crypto/tls"
	"net"
	"os"

	"github.com/cockroachdb/errors"
	"google.golang.org/grpc/status"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine"
	"github.com/metad/metad/internal/reload"
)

// checkWorker refuses, as bad usage, flags for which the daemon would dismiss the node.
func checkWorker(config *engine.Config) error {
	asked := catalog.Worker{
		Name: config.Name, Nonce: 1, Address: config.Advertise, Parallelism: config.Parallelism, MaxActors: config.MaxActors, Labels: config.Labels,
	}
	return errors.Mark(asked.Validate(), errUsage)
}

// secureNode sets how a compute node calls the daemon, and how it deals with other nodes. It returns
// the settings with which the node serves them, or nil for plain text.
func (s *security) secureNode(config *engine.Config) (serving func() *tls.Config, err error) {
	towardsDaemon, err := s.credentials()
	if err != nil {
		return nil, err
	}
	config.DialOptions = client.DialOptionsFrom(towardsDaemon)

	host, _, _ := net.SplitHostPort(config.Listen)
	if !isLoopback(host) && s.clientCA == "" && !s.insecure {
		return nil, errors.WithHint(errors.Newf("%s is beyond loopback, and the node would take records from anyone who can reach it", config.Listen),
			"Check other nodes with --tls-cert, --tls-key and --tls-client-ca, or give --insecure if the network is trusted.")
	}
	exchange, err := s.renewedServerTLS(func(c tls.Certificate) error { return checkName(c, cmp.Or(config.Advertise, config.Listen)) })
	if exchange != nil {
		config.ExchangeCredentials = reload.Credentials(exchange)
	}
	return exchange, err
}

// checkName refuses a certificate that other nodes would, but only once a job needs them to connect.
func checkName(certificate tls.Certificate, address string) error {
	host, _, _ := net.SplitHostPort(address)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host, _ = os.Hostname()
	}
	return errors.WithHint(errors.Wrapf(certificate.Leaf.VerifyHostname(host), "other nodes could not reach this one at %s", host),
		"Give --advertise a name that is in the certificate.")
}

// explainNode gives the error that ended a compute node its way out.
func explainNode(err error) error {
	var (
		dismissed *compute.DismissedError
		refused   interface{ GRPCStatus() *status.Status }
		socket    *net.OpError
		path      *os.PathError
	)
	switch {
	case errors.As(err, &dismissed):
		return errors.WithHint(err, dismissalHint(dismissed.Reason))
	case errors.As(err, &refused) && client.Detail(err) != nil:
		return errors.WithHint(errors.Newf("the node cannot join: %s", refused.GRPCStatus().Message()), client.Detail(err).GetHint())
	case errors.As(err, &socket):
		return errors.WithHint(err, "Stop whatever is using that address, or give another with --listen. Port 0 takes a free one.")
	case errors.As(err, &path):
		return errors.WithHint(err, "--files-root must be a folder that exists, and --state-dir and --cache-dir ones that can be written.")
	default:
		return err
	}
}

func dismissalHint(reason metadv1.Dismissal_Reason) string {
	switch reason {
	case metadv1.Dismissal_REASON_REFUSED:
		return "Check that --addr leads to the cluster that you mean, and that it runs this release."
	case metadv1.Dismissal_REASON_SUPERSEDED:
		return "Give each node a --name of its own."
	default:
		return "Start the node again to have it join anew."
	}
}
