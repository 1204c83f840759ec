package meta

import (
	"bytes"
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/require"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.uber.org/zap"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/internal/backup"
	"github.com/metad/metad/meta/internal/driver"
	"github.com/metad/metad/meta/internal/metrics"
	"github.com/metad/metad/meta/internal/store"
	"github.com/metad/metad/meta/internal/upgrade"
	"github.com/metad/metad/migrations"
	"github.com/metad/metad/scale/scaletest"
)

// These tests make up a format before the current one, in which jobs lay under task/.
var renameTasks = migrations.Step{Summary: "rename tasks", Apply: func(records []catalog.Record) ([]catalog.Record, error) {
	return renamed(records, "task/", "job/"), nil
}}

func renamed(records []catalog.Record, from, to string) []catalog.Record {
	for i, r := range records {
		records[i].Key = strings.Replace(r.Key, from, to, 1)
	}
	return records
}

// A pastStore is a store in that format, with one job.
type pastStore struct {
	t       *testing.T
	cfg     Config
	store   *store.Store
	records []catalog.Record
}

func newPastStore(t *testing.T, cfg Config) *pastStore {
	cluster := scaletest.New(t, "w")
	cluster.Create("job", catalog.Adaptive, "a")
	cluster.Catalog.Checkpoint(cluster.Job("job").ID, 42, time.Now())
	c := catalog.New()
	c.SetHeader(cluster.Catalog.Header())
	c.PutJob(cluster.Job("job"))
	records := catalog.Write{Puts: []catalog.Record{{Key: catalog.FormatKey, Value: []byte(strconv.Itoa(catalog.Format - 1))}}}.
		Apply(renamed(c.Seal().Write().Puts, "job/", "task/"))

	cfg, err := cfg.complete()
	require.NoError(t, err)
	p := &pastStore{t: t, cfg: cfg}
	p.store = p.open()
	require.NoError(t, fill(t.Context(), p.store, records))
	p.records = p.read()
	return p
}

func (p *pastStore) open() *store.Store {
	st, err := store.Open(p.t.Context(), store.Config{DataDir: p.cfg.DataDir, Endpoints: p.cfg.Etcd, LeaseTTL: time.Hour})
	require.NoError(p.t, err)
	p.t.Cleanup(func() { require.NoError(p.t, st.Close()) })
	return st
}

func (p *pastStore) read() []catalog.Record {
	records, err := p.store.Read(p.t.Context())
	require.NoError(p.t, err)
	return records
}

func (p *pastStore) backupFile() string {
	return filepath.Join(p.cfg.DataDir, fmt.Sprintf("format-%d.backup", catalog.Format-1))
}

func (p *pastStore) upgrader(step migrations.Step) upgrade.Upgrader {
	u := p.cfg.upgrader()
	u.Release.Steps = []migrations.Step{step}
	return u
}

func (p *pastStore) seat(u upgrade.Upgrader) *driver.Seat {
	cfg := p.cfg.driver("new:1", metrics.NewMeter())
	cfg.Upgrader = u
	return driver.NewSeat(p.store, cfg)
}

// inBackground returns what stops it, and waits for that.
func inBackground(t *testing.T, run func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { run(ctx) })
	t.Cleanup(running.Wait)
	return func() { cancel(); running.Wait() }
}

func awaitTerm(t *testing.T, seat *driver.Seat) (term *driver.Term) {
	require.Eventually(t, func() bool {
		term, _ = seat.Term()
		return term != nil
	}, time.Minute, time.Millisecond)
	return term
}

// A daemon would set this at its start, while the etcd below may be reading it.
func init() { wal.SegmentSizeBytes = 4 << 20 }

func startEtcd(t *testing.T) []string {
	cfg := embed.NewConfig()
	cfg.Dir, cfg.ListenPeerUrls, cfg.ListenClientUrls = t.TempDir(), nil, []url.URL{{Scheme: "http", Host: "127.0.0.1:0"}}
	cfg.TickMs, cfg.ElectionMs, cfg.EnableGRPCGateway = 10, 100, false
	cfg.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())
	server, err := embed.StartEtcd(cfg)
	require.NoError(t, err)
	t.Cleanup(server.Close)
	<-server.Server.ReadyNotify()
	return []string{"http://" + server.Clients[0].Addr().String()}
}

func TestALeaderBacksUpItsEmbeddedStoreAndUpgradesIt(t *testing.T) {
	p := newPastStore(t, Config{DataDir: t.TempDir()})
	seat := p.seat(p.upgrader(renameTasks))
	inBackground(t, func(ctx context.Context) { _ = seat.Run(ctx) })
	awaitTerm(t, seat)

	stored, err := catalog.LoadRecords(p.read())
	require.NoError(t, err)
	require.Equal(t, []catalog.Epoch{42}, stored.JobNamed("job").Keep, "the backup needs that state")
	data, err := os.ReadFile(p.backupFile())
	require.NoError(t, err)
	file, err := backup.Read(bytes.NewReader(data))
	require.NoError(t, err)
	require.Empty(t, catalog.Diff(p.records, file.Records))
}

func TestAnUpgradeThatGoesWrongLeavesTheStoreAsItWas(t *testing.T) {
	p := newPastStore(t, Config{DataDir: t.TempDir()})
	refused := func(step migrations.Step, says string) {
		require.ErrorContains(t, p.seat(p.upgrader(step)).Run(t.Context()), says)
		require.Equal(t, p.records, p.read())
	}
	refused(migrations.Step{Apply: func([]catalog.Record) ([]catalog.Record, error) { return nil, errors.New("it cannot") }}, "it cannot")
	refused(migrations.Step{Apply: func(same []catalog.Record) ([]catalog.Record, error) { return same, nil }}, "stored record")
	require.NoError(t, os.Mkdir(p.backupFile(), 0o700))
	refused(renameTasks, "backing the store up")
}

func TestAnUpgradeWaitsForOlderDaemonsAndLeavesThemTheElection(t *testing.T) {
	p := newPastStore(t, Config{Etcd: startEtcd(t)})
	old, oldRelease := p.open(), migrations.Release{Format: catalog.Format - 1}
	stopOld := inBackground(t, func(ctx context.Context) { old.Attend(ctx, store.Daemon{Address: "old:1", Format: oldRelease.Format}) })
	require.Eventually(t, func() bool { return p.store.CheckIdle(t.Context()) != nil }, time.Minute, time.Millisecond)

	u := p.upgrader(renameTasks)
	seat := p.seat(u)
	inBackground(t, func(ctx context.Context) { _ = seat.Run(ctx) })
	<-seat.Tried()
	require.ErrorContains(t, u.MayLead(t.Context(), p.store), "waits for the daemon at old:1")
	leadership, err := old.Campaign(t.Context(), "old:1")
	require.NoError(t, err)
	require.Equal(t, p.records, p.read())

	leadership.Resign()
	stopOld()
	require.NotNil(t, awaitTerm(t, seat).View().Catalog.JobNamed("job"))
	_, err = upgrade.Upgrader{Release: oldRelease}.Check(t.Context(), old)
	require.ErrorContains(t, err, "reads only up to format")
}

func TestMigrateShowsItsStepsAndTakesThemOnlyInAnIdleStore(t *testing.T) {
	p := newPastStore(t, Config{Etcd: startEtcd(t)})
	u := p.upgrader(renameTasks)
	leadership, err := p.open().Campaign(t.Context(), "old:1")
	require.NoError(t, err)

	report, err := migrate(t.Context(), p.store, u, true)
	require.NoError(t, err)
	require.Equal(t, []string{"rename tasks"}, report.Steps)
	_, err = migrate(t.Context(), p.store, u, false)
	require.ErrorIs(t, err, store.ErrInUse)
	require.Equal(t, p.records, p.read())

	leadership.Resign()
	for _, steps := range []int{1, 0} {
		report, err = migrate(t.Context(), p.store, u, false)
		require.NoError(t, err)
		require.Len(t, report.Steps, steps)
		_, err = catalog.LoadRecords(p.read())
		require.NoError(t, err)
	}
}
