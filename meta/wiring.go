package meta

import (
	"context"
	"crypto/rand"
	"os"
	"strings"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator"
	"github.com/metad/metad/meta/internal/driver"
	"github.com/metad/metad/meta/internal/store"
)

// openStore opens the configured store, if this release can use it.
func openStore(ctx context.Context, cfg Config) (*store.Store, error) {
	st, err := store.Open(ctx, store.Config{
		DataDir: cfg.DataDir, Endpoints: cfg.Etcd, Prefix: cfg.Prefix, LeaseTTL: cfg.LeaseTTL,
		TLS: cfg.GetEtcdTLS, Username: cfg.EtcdUser, Password: cfg.EtcdPassword,
		Compact: cfg.CompactEtcd, QuotaBytes: cfg.QuotaBytes, Logger: cfg.Logger,
	})
	if err != nil {
		return nil, err
	}
	if _, err := cfg.upgrader().Check(ctx, st); err != nil {
		return nil, errors.CombineErrors(err, st.Close())
	}
	return st, nil
}

// latestCatalog returns nil while the seat does not lead.
func latestCatalog(seat *driver.Seat) *catalog.Catalog {
	term, err := seat.Term()
	if err != nil {
		return nil
	}
	return term.View().Catalog
}

// hosts returns the names that the HTTP address answers to.
func (c Config) hosts() []string {
	machine, _ := os.Hostname() // if it has none, that is one name fewer
	return append([]string{machine, c.HTTP, c.Advertise}, c.HTTPHosts...)
}

func (c Config) driver(advertise string, meter driver.Meter) driver.Config {
	return driver.Config{
		Advertise: advertise,
		TLS:       c.GetTLS,
		Logger:    c.Logger,
		Meter:     meter,
		Upgrader:  c.upgrader(),
		Coordinator: coordinator.Config{
			ClusterID:          strings.ToLower(rand.Text()[:12]),
			Address:            advertise,
			CheckpointInterval: c.CheckpointInterval,
			CheckpointTimeout:  c.CheckpointTimeout,
			WorkerTimeout:      c.WorkerTimeout,
			AutoScale:          !c.NoAutoScale,
			KeepBackups:        c.KeepBackups,
		},
	}
}
