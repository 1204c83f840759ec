package meta

import (
	"cmp"
	"crypto/tls"
	"log/slog"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/catalog"
)

const defaultDataDir = "metad-data"

// Config is a daemon's settings. The zero value of each field gives its default.
type Config struct {
	// Listen is the gRPC address: 127.0.0.1:5690 by default. Port 0 picks a free one.
	Listen string
	// Advertise is where others reach that address. By default it is the address itself.
	Advertise string
	// HTTP is the address of the dashboard, the JSON API, the probes and the metrics: 127.0.0.1:5691 by default.
	HTTP string
	// HTTPHosts are names by which that address may be asked for, besides IP addresses, localhost, the
	// machine's name, and the hosts in HTTP and Advertise.
	HTTPHosts []string

	// TLS, if not nil, secures both addresses. With tls.RequireAndVerifyClientCert it is mutual.
	// A standby that passes an HTTP call on checks the leader's certificate against RootCAs, or else ClientCAs,
	// or else the system's authorities.
	TLS *tls.Config
	// GetTLS replaces TLS, for certificates and authorities that are renewed. It is called for each connection,
	// from any goroutine, and must not return nil. While the certificate has expired, the daemon does not lead.
	GetTLS func() *tls.Config
	// AuthFile names a file of lines "ROLE TOKEN [NAME]", for the roles reader, worker, backup and admin.
	// Without it, whoever can connect is an admin. The file is read again when it changes.
	AuthFile string
	// Insecure allows an address beyond loopback with neither AuthFile nor mutual TLS.
	Insecure bool

	// DataDir holds the embedded etcd: metad-data by default. It is unused if Etcd is set.
	DataDir string
	// Etcd lists the client URLs of an external etcd, which several daemons can share.
	Etcd []string
	// EtcdTLS is for https URLs, which by default are checked against the system's authorities.
	EtcdTLS *tls.Config
	// GetEtcdTLS replaces EtcdTLS, as GetTLS does TLS.
	GetEtcdTLS func() *tls.Config
	// EtcdUser and EtcdPassword log in to that etcd. Give both or neither.
	EtcdUser, EtcdPassword string
	// Prefix sets this cluster's keys apart from others in that etcd: /metad by default.
	Prefix string
	// CompactEtcd lets metad compact and defragment an external etcd, which discards the history of
	// all its keys. The embedded one is always kept so.
	CompactEtcd bool
	// QuotaBytes is the embedded etcd's quota, or the one to assume of an external etcd that does
	// not tell: 2 GiB by default.
	QuotaBytes int64
	// LeaseTTL is how long a silent leader keeps its seat: 3 s by default.
	LeaseTTL time.Duration

	// CheckpointInterval is for jobs that set none: 1 s by default.
	CheckpointInterval time.Duration
	// CheckpointTimeout is how long a barrier may take before its dataflow restarts: 5 min by default.
	CheckpointTimeout time.Duration
	// WorkerTimeout is how long a worker may be silent before it is lost: 5 s by default.
	WorkerTimeout time.Duration
	// NoAutoScale stops the changes that metad makes unasked: following the workers that join, evening out, and acting on load.
	NoAutoScale bool
	// KeepBackups is how many of the latest backups stay restorable: 3 by default, and 100 at most.
	KeepBackups int

	// LoadInterval is how often workers report their load: 10 s by default.
	LoadInterval time.Duration
	// MaxSeries bounds the Prometheus series that name a job, a fragment or a worker: 10,000 by
	// default. A negative number allows none.
	MaxSeries int
	// Version is the label of metad_build_info: "unknown" by default.
	Version string

	// Logger is silent by default.
	Logger *slog.Logger
}

// complete fills in the defaults, and checks the result.
func (c Config) complete() (Config, error) {
	c.Listen = cmp.Or(c.Listen, "127.0.0.1:5690")
	c.HTTP = cmp.Or(c.HTTP, "127.0.0.1:5691")
	c.DataDir = cmp.Or(c.DataDir, defaultDataDir)
	c.MaxSeries, c.Version = cmp.Or(c.MaxSeries, 10_000), cmp.Or(c.Version, "unknown")
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	c.GetTLS, c.GetEtcdTLS = orFixed(c.GetTLS, c.TLS), orFixed(c.GetEtcdTLS, c.EtcdTLS)
	if c.KeepBackups = cmp.Or(c.KeepBackups, 3); c.KeepBackups < 1 || c.KeepBackups > catalog.MaxKeptBackups {
		return c, errors.WithHintf(errors.Newf("%d backups cannot be kept", c.KeepBackups), "give 1 to %d", catalog.MaxKeptBackups)
	}
	for _, d := range []struct {
		name            string
		value           *time.Duration
		fallback, least time.Duration
	}{
		{"lease TTL", &c.LeaseTTL, 3 * time.Second, time.Second},
		{"checkpoint interval", &c.CheckpointInterval, time.Second, time.Millisecond},
		{"checkpoint timeout", &c.CheckpointTimeout, 5 * time.Minute, 10 * time.Millisecond},
		{"worker timeout", &c.WorkerTimeout, 5 * time.Second, 50 * time.Millisecond},
		{"load interval", &c.LoadInterval, 10 * time.Second, 10 * time.Millisecond},
	} {
		if *d.value = cmp.Or(*d.value, d.fallback); *d.value < d.least {
			return c, errors.WithHintf(errors.Newf("the %s is %v, which is too short", d.name, *d.value), "give at least %v", d.least)
		}
	}
	return c, nil
}

// orFixed returns nil only if there is no TLS.
func orFixed(current func() *tls.Config, fixed *tls.Config) func() *tls.Config {
	if current != nil || fixed == nil {
		return current
	}
	return func() *tls.Config { return fixed }
}
