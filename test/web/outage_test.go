package web

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/meta"
)

// A front is a proxy that puts a daemon under /metad, and can spoil the way to it.
type front struct {
	url string
	// daemon is the HTTP address behind it.
	daemon atomic.Pointer[string]
	// While frozen, nothing is answered. While down, everything gets a 502. While forgetful, a change
	// reaches the daemon, and its answer is lost.
	frozen, down, forgetful atomic.Bool
}

func startFront(t *testing.T, c *cluster) *front {
	f := &front{}
	f.daemon.Store(&c.HTTPAddr)
	proxy := &httputil.ReverseProxy{
		Rewrite:  func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "http", Host: *f.daemon.Load()}) },
		ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
	}
	server := httptest.NewServer(http.StripPrefix("/metad", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case f.frozen.Load():
			_, _ = io.Copy(io.Discard, r.Body) // only then does the server notice that the browser has gone
			<-r.Context().Done()
		case f.down.Load():
			w.WriteHeader(http.StatusBadGateway)
		case f.forgetful.Load() && r.Method == http.MethodPost:
			proxy.ServeHTTP(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusBadGateway)
		default:
			proxy.ServeHTTP(w, r)
		}
	})))
	t.Cleanup(func() {
		_ = server.Config.Close() // Server.Close would wait for the page's streams
	})
	f.url = server.URL + "/metad/"
	return f
}

func TestAFrozenDaemonIsSaidNotToAnswer(t *testing.T) {
	t.Parallel()
	b, c := newTab(t), startWordcount(t)
	f := startFront(t, c)
	b.open(f.url + "#/jobs")
	b.shows("tbody", " s ago")

	f.frozen.Store(true)
	b.shows("#banner", "The daemon does not answer. What is shown is as of ")
	b.reads("#leader:has(.lamp.bad)", "no answer")
	b.reads(`td[data-title="Checkpoint"]`, "unknown")
	b.shoot("frozen")

	c.post("/v1/jobs/wordcount/suspend", "")
	f.frozen.Store(false)
	b.shows("tbody", "wordcount suspended")
	b.reads("#banner", "")
}

func TestADryRunAndAChangeOutlastAnOutage(t *testing.T) {
	t.Parallel()
	b, c := newTab(t), startWordcount(t)
	f := startFront(t, c)
	b.open(f.url + "#/jobs/wordcount/count")
	b.shows(".stepper", "w3")

	f.down.Store(true)
	b.click(`[aria-label="One actor more on w1"]`)
	b.shows(".result", "The daemon has not answered the dry run.")
	f.down.Store(false)
	b.reads(".outcome .primary:enabled", "Apply")

	f.forgetful.Store(true)
	b.click(".outcome .primary")
	b.reads(".result", "The daemon has not answered, so the change is being sent again. It will be made once at most.")
	b.shows("[data-fragment=count] .about", "13 actors")
	f.forgetful.Store(false)
	b.shows(".result", "Applied at revision 2 ")
	require.Contains(t, c.get("/v1/status"), `"revision":"2"`)
}

func TestAnOpenPageFollowsANewCluster(t *testing.T) {
	t.Parallel()
	b, old := newTab(t), startWordcount(t)
	old.post("/v1/reschedule", `{"plan_text": "wordcount/count:[w1:-3]"}`)
	f := startFront(t, old)
	fresh := startCluster(t, meta.Config{})
	fresh.join(compute.Config{Name: "w1", Parallelism: 2})
	fresh.post("/v1/jobs", wordcount)

	b.open(f.url + "#/jobs/wordcount")
	b.drawsMapping(old, "count")
	f.daemon.Store(&fresh.HTTPAddr)
	old.Stop()
	b.drawsMapping(fresh, "count")

	old.Restart()
	b.goTo("#/events")
	b.shows("tbody", "job created")
	f.daemon.Store(&old.HTTPAddr)
	b.until(textOf("tbody"), "one w1 and a w3", func(got, _ string) bool {
		return strings.Count(got, "joined with parallelism 4") == 3 && !strings.Contains(got, "parallelism 2")
	})
}

func TestAStandbysPageWorksThroughAFailover(t *testing.T) {
	t.Parallel()
	b := newTab(t)
	leader, standby := startPair(t)
	leader.others = []string{standby.Addr}
	leader.runWordcount()
	b.open(standby.url + "/#/jobs/wordcount")
	b.shows("#leader", leader.Addr+" term 1")
	b.drawsMapping(leader, "count")

	leader.Stop()
	b.shows("#leader", standby.Addr+" term 2")
	b.drawsMapping(standby, "count")
	b.click(`[aria-label="Suspend wordcount"]`)
	b.click("#action .primary")
	b.reads(".title .badge", "suspended")
}

func TestTheDashboardWorksOverTLS(t *testing.T) {
	t.Parallel()
	b := newTab(t)
	// The other tests' certificates are Ed25519, which browsers do not take.
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	trust := &tls.Config{RootCAs: x509.NewCertPool()}
	trust.RootCAs.AddCert(lender.Certificate())
	c := startCluster(t, meta.Config{TLS: &tls.Config{Certificates: lender.TLS.Certificates}})
	c.launch(compute.Config{Name: "w1", DialOptions: []grpc.DialOption{grpc.WithTransportCredentials(credentials.NewTLS(trust))}})

	b.open("https://" + c.HTTPAddr + "/#/workers")
	b.click(`[aria-label="Cordon w1"]`)
	b.click("#action .primary")
	b.shows("tbody", "w1 active cordoned")
}
