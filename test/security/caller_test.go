package security

import (
	"crypto/tls"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute/engine"
	"github.com/metad/metad/meta"
	"github.com/metad/metad/test/internal/admin"
	"github.com/metad/metad/test/internal/await"
	"github.com/metad/metad/test/internal/certs"
	"github.com/metad/metad/test/internal/harness"
	"github.com/metad/metad/test/metadtest"
)

func TestEveryChangeSaysWhoMadeIt(t *testing.T) {
	t.Parallel()
	daemon := startDaemon(t, meta.Config{})
	startNode(t, daemon, engine.Config{})
	a := admin.NewAs(t, client.Credentials{Token: adminToken}, daemon.Addr)
	spec := &metadv1.JobSpec{Name: "j", Fragments: []*metadv1.FragmentSpec{{Name: "f"}}}
	a.Create(spec)
	a.Reschedule("j/f:[w1:+1]")
	a.Must(a.Balance.Move(a.Ctx(), &metadv1.MoveRequest{Transfers: []*metadv1.Transfer{
		{Fragment: "j/f", Worker: "w1", ActorId: a.Fragment("j/f").GetActors()[1].GetId(), Vnodes: []*metadv1.VnodeRange{{Last: 9}}},
	}}))
	a.Must(a.Scale.Rebalance(a.Ctx(), &metadv1.RebalanceRequest{IncludeCustom: true}))
	a.Must(a.Savepoints.CreateSavepoint(a.Ctx(), &metadv1.CreateSavepointRequest{Job: "j", Name: "s"}))
	a.Must(a.Savepoints.RollbackJob(a.Ctx(), &metadv1.RollbackJobRequest{Job: "j", Savepoint: "s"}))
	a.Must(a.Savepoints.DeleteSavepoint(a.Ctx(), &metadv1.DeleteSavepointRequest{Name: "s"}))
	a.Must(a.Jobs.RestartJob(a.Ctx(), &metadv1.RestartJobRequest{Job: "j"}))
	a.Must(a.Jobs.SuspendJob(a.Ctx(), &metadv1.SuspendJobRequest{Job: "j"}))
	a.Must(a.Jobs.ResumeAllJobs(a.Ctx(), &metadv1.ResumeAllJobsRequest{}))
	a.Must(a.Jobs.DropJob(a.Ctx(), &metadv1.DropJobRequest{Job: "j"}))
	a.Must(a.Cluster.CordonWorkers(a.Ctx(), &metadv1.CordonWorkersRequest{Workers: []string{"w1"}}))

	for _, kind := range []string{
		"job_created", "reschedule", "move", "rebalance", "savepoint_created", "job_rolled_back", "savepoint_deleted",
		"job_restarted", "job_suspended", "job_resumed", "job_dropped", "worker_cordoned",
	} {
		events := a.Events(kind)
		require.Len(t, events, 1, kind)
		require.Equal(t, "on-call", events[0].GetCaller(), kind)
	}
	require.Empty(t, a.Events("worker_joined")[0].GetCaller())
}

func TestAStandbyPassesCallsOnWithTheCallersOwnRights(t *testing.T) {
	t.Parallel()
	authority := certs.NewAuthority()
	own := &tls.Config{Certificates: []tls.Certificate{authority.Issue("127.0.0.1")}, RootCAs: authority.Pool()}
	config := meta.Config{Etcd: harness.StartEtcd(t, 1, 0).URLs, LeaseTTL: time.Hour, TLS: own}
	a := admin.NewAs(t, client.Credentials{TLS: own, Token: adminToken}, startDaemon(t, config).Addr)
	a.Status()
	// This standby has no tokens of its own, so it is the leader that decides.
	standby := "https://" + metadtest.Start(t, config).HTTPAddr
	for token, want := range map[string]int{"": http.StatusUnauthorized, readerToken: http.StatusForbidden, adminToken: http.StatusOK} {
		require.Equal(t, want, fetchOncePassedOn(t, own, standby+"/v1/rebalance", token), token)
	}
}

// fetchOncePassedOn posts until the standby knows the leader.
func fetchOncePassedOn(t *testing.T, config *tls.Config, url, token string) (code int) {
	await.That(t, "the standby passes the call on", func() bool {
		var err error
		code, err = fetch(t, config, http.MethodPost, url, token)
		require.NoError(t, err)
		return code != http.StatusServiceUnavailable
	})
	return code
}

func TestAStandbyLendsItsCertificateOnlyToCallersThatHaveOne(t *testing.T) {
	t.Parallel()
	authority, etcd := certs.NewAuthority(), harness.StartEtcd(t, 1, 0)
	open := &tls.Config{Certificates: []tls.Certificate{authority.Issue("127.0.0.1")}, RootCAs: authority.Pool()}
	mutual := &tls.Config{Certificates: open.Certificates, ClientCAs: authority.Pool(), ClientAuth: tls.RequireAndVerifyClientCert}
	start := func(config *tls.Config) *metadtest.Server {
		return metadtest.Start(t, meta.Config{Etcd: etcd.URLs, LeaseTTL: time.Hour, TLS: config})
	}
	admin.NewAs(t, client.Credentials{TLS: open}, start(mutual).Addr).Status()
	strict, lax := start(mutual), start(open)
	require.Equal(t, http.StatusOK, fetchOncePassedOn(t, open, "https://"+strict.HTTPAddr+"/v1/rebalance", ""))

	stranger := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: authority.Pool()}, DisableKeepAlives: true}}
	await.That(t, "the leader turns the lax standby away", func() bool {
		response, err := stranger.Post("https://"+lax.HTTPAddr+"/v1/rebalance", "", nil)
		require.NoError(t, err)
		defer func() { _ = response.Body.Close() }()
		require.Equal(t, http.StatusServiceUnavailable, response.StatusCode)
		answer, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return strings.Contains(string(answer), "cannot reach")
	})
}
