package web

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute"
	"github.com/metad/metad/meta"
)

const firstColumn = "td:first-child"

func TestTheListsShowTheClusterAndFollowIt(t *testing.T) {
	t.Parallel()
	b, c := newTab(t), startWordcount(t)
	b.open(c.url)
	b.shows(".tile", "Workers 3 3 active | Jobs 1 1 running | Actors 48")
	b.shows("#leader", c.Addr+" term 1")

	b.click(`nav a[href="#/workers"]`)
	b.shows("tbody tr", "w1 active 16 4 – – 1 zone=a Cordon Drain | w2 active 16 4 – – 2 zone=b")
	b.enter(".filter", "zone=b")
	b.reads(firstColumn, "w2 | w3")
	c.post("/v1/workers/drain", `{"workers": ["w3"]}`)
	b.shows("tbody tr", " 0 4 – – 3 zone=b Uncordon")
	b.yields("document.activeElement.value", "zone=b") // a refresh leaves the typing alone
	b.shoot("workers")

	b.click(`nav a[href="#/events"]`)
	b.shows("tbody", "job created wordcount")
	c.post("/v1/jobs/wordcount/suspend", "")
	b.shows("tbody tr:first-child", "job suspended wordcount")
	b.shoot("events")

	b.click(`nav a[href="#/jobs"]`)
	b.shows("tbody tr", "wordcount suspended")
	b.shows("tbody tr", " s ago – – – 32 0 adaptive")
	b.click("tbody a")
	b.reads("h1, .title .badge", "wordcount | suspended")
	c.post("/v1/jobs/wordcount/drop", "")
	b.shows(".notice.bad", "wordcount")
	b.reads(".fragment", "")
}

func TestALongListIsPagedAndSorted(t *testing.T) {
	t.Parallel()
	b, c := newTab(t), startCluster(t, meta.Config{})
	for i := range 52 {
		c.launch(compute.Config{Name: fmt.Sprint("w", i+1)})
	}
	c.await("/v1/status", `"workers":52,`)
	b.open(c.url)
	b.yields("String(document.querySelectorAll('.heat .cell').length)", "52")
	b.goTo("#/workers")
	b.reads(".pager span", "1–50 of 52")
	b.click("th:first-child button")
	b.click(".pager button:last-child")
	b.reads(firstColumn, "w51 | w52")
	b.click("th:first-child button")
	b.shows(firstColumn, "w52 | w51 | w50 | w49")
	b.enter(".filter", "nobody")
	b.reads(".empty", "No workers match.")
}

func TestTheGraphFramesEachGroupAndNothingElse(t *testing.T) {
	t.Parallel()
	b, c := newTab(t), startWordcount(t)
	// The fragment "between" comes after one member of a group and before the other.
	c.post("/v1/jobs", `{"spec": {"name": "report",
		"fragments": [{"name": "first"}, {"name": "between"}, {"name": "last"}, {"name": "total"}],
		"edges": [
			{"from": "wordcount/count", "to": "first"},
			{"from": "first", "to": "between", "type": "EDGE_TYPE_BROADCAST"},
			{"from": "between", "to": "last"},
			{"from": "first", "to": "last", "type": "EDGE_TYPE_NO_SHUFFLE"},
			{"from": "last", "to": "total", "type": "EDGE_TYPE_SIMPLE"}]}}`)
	const framed = `[...document.querySelectorAll('.group rect')].map((frame) => {
		const f = frame.getBoundingClientRect();
		return [...document.querySelectorAll('.node .title')].filter((title) => {
			const t = title.getBoundingClientRect();
			return f.left < t.right && t.left < f.right && f.top < t.bottom && t.top < f.bottom;
		}).map((title) => title.textContent).join('+');
	}).join(' ')`
	b.open(c.url + "/#/jobs/report")
	b.yields(framed, "first+last")
	b.reads(".edge text", "hash | broadcast | hash | simple")
	b.shoot("graph")
	b.click(".node.foreign")
	b.yields(framed, "read+words count+write")
}

// drawsMapping waits until the worker painted at each vnode of a strip is the one that the daemon names.
func (b tab) drawsMapping(c *cluster, fragment string) {
	b.tb.Helper()
	mapping, err := c.Client.Scale.GetMapping(b.tb.Context(), &metadv1.GetMappingRequest{Fragment: "wordcount/" + fragment})
	require.NoError(b.tb, err)
	var want strings.Builder
	for _, run := range mapping.Runs {
		want.WriteString(strings.Repeat(fmt.Sprint("w", run.WorkerId), int(run.Last-run.First+1)))
	}
	b.yields(fmt.Sprintf(`{
		const paths = [...document.querySelectorAll('[data-fragment=%s] [data-worker]')];
		Array.from({length: 256}, (_, x) => paths.find((path) => path.isPointInFill({x: x + 0.5, y: 0.5}))?.dataset.worker).join('');
	}`, fragment), want.String())
}

func TestTheStripIsLiveAcrossLeaders(t *testing.T) {
	t.Parallel()
	b, c := newTab(t), startWordcount(t)
	b.open(c.url + "/#/jobs/wordcount")
	b.drawsMapping(c, "count")
	c.post("/v1/reschedule", `{"plan_text": "wordcount/count:[w1:-3,w2:+1]"}`)
	b.drawsMapping(c, "count")
	b.drawsMapping(c, "write")
	b.shows(".legend", "moved last")

	c.Stop()
	b.shows("#banner", "The daemon does not answer.")
	c.Restart()
	c.post("/v1/reschedule", `{"plan_text": "wordcount/count:[w3:-4]"}`)
	b.drawsMapping(c, "count")
	b.reads("#banner", "")
}

func TestADryRunIsDrawnAndThenApplied(t *testing.T) {
	t.Parallel()
	b, c := newTab(t), startWordcount(t)
	c.post("/v1/jobs/wordcount/scale", `{"parallelism": "8"}`)
	c.post("/v1/reschedule", `{"plan_text": "wordcount/count:[w1:+1,w2:-1]"}`)
	before := c.get("/v1/fragments/wordcount/write/mapping")
	b.open(c.url + "/#/jobs/wordcount")
	b.click("[data-fragment=write] .toggle") // not the root of its group

	for _, worker := range []string{"w1", "w2", "w3"} {
		b.enter(`[aria-label="Actors on `+worker+`"]`, "0")
	}
	b.shows(".outcome .notice.bad", "no actor")
	b.reads(".outcome .primary:enabled", "")
	b.click(".outcome footer button:not(.primary)")

	b.enter(`[aria-label="Actors on w1"]`, "1")
	b.click(`[aria-label="One actor more on w3"]`)
	b.enter(`[aria-label="Actors on w2"]`, "4")
	b.reads(".outcome code", "wordcount/count:[w1:-3,w3:+1,w2:+2]")
	b.reads(".shares.after div", "w1 32 | w2 128 | w3 96")
	b.reads(".shares.before div", "w1 128 | w2 64 | w3 64")
	b.reads(".ribbons span", "64 | 32")
	b.shows(".result", "Dry run 96 of 256 vnodes would change worker")
	b.shows(".remarks", "The rest of its no_shuffle group changes with it: wordcount/count.")
	require.Equal(t, before, c.get("/v1/fragments/wordcount/write/mapping"))
	b.shoot("dry-run")

	// After someone else's change the same counts are another plan, which is not applied unasked.
	c.post("/v1/reschedule", `{"plan_text": "wordcount/count:[w1:-1,w2:+1]"}`)
	b.shows(".result", "Dry run 64 of 256 vnodes would change worker")
	b.shows(".overtaken", "since you drafted wordcount/count:[w1:-3,w3:+1,w2:+2]. To reach the same counts now takes wordcount/count:[w1:-2,w3:+1,w2:+1].")
	b.reads(".outcome .primary:enabled", "")
	b.shoot("overtaken")
	b.click(".overtaken button")
	b.click(".outcome .primary")
	b.shows(".result", "Applied at revision 5 64 of 256 vnodes changed worker")
	b.yields(`[...document.querySelectorAll('.stepper input')].map((input) => input.value).join()`, "1,4,3")
	b.drawsMapping(c, "write")
	require.Contains(t, c.get("/v1/jobs/wordcount"), `"restarts":0`)
}

func TestHostileTextStaysText(t *testing.T) {
	t.Parallel()
	const hostile = `"'><img id=planted src=x onerror=alert(1)></td><script>alert(2)</script>&amp;`
	b, c := newTab(t), startCluster(t, meta.Config{})
	c.join(compute.Config{Name: "w1", Address: hostile, Labels: map[string]string{"__proto__": hostile}})
	c.post("/v1/jobs", `{"spec": {"name": "j", "fragments": [{"name": "f", "operator": "<i>x</i>"}]}}`)
	c.engine.failOnce(hostile)
	c.await("/v1/jobs/1", `"restarts":1`)
	showsAsText := func(selector, text string) {
		t.Helper()
		b.shows(selector, text)
		b.yields(`String(document.querySelectorAll('#planted, body script, i').length)`, "0")
	}

	b.open(c.url)
	showsAsText("tbody", hostile)
	b.goTo("#/workers")
	showsAsText("tbody", hostile+" __proto__="+hostile)
	b.goTo("#/events")
	b.reads("h1", "Events")
	showsAsText("tbody", hostile)
	b.goTo("#/jobs")
	showsAsText(".clamp", hostile)
	b.click("tbody a")
	showsAsText(".notice", hostile)
	showsAsText(".node", "<i>x</i>")
	b.shoot("hostile")
	b.goTo("#/jobs/" + url.PathEscape("<img id=planted>"))
	showsAsText(".notice.bad", "<img id=planted>")

	// Were a string ever to be taken for markup, the browser would refuse it.
	response := c.open(http.MethodGet, "/", "")
	require.NoError(t, response.Body.Close())
	for _, rule := range []string{"default-src 'none'", "script-src 'self';", "frame-ancestors 'none'", "require-trusted-types-for 'script'"} {
		require.Contains(t, response.Header.Get("Content-Security-Policy"), rule)
	}
}

func TestAPageOfAnotherOriginCannotDropAJob(t *testing.T) {
	t.Parallel()
	b, c := newTab(t), startWordcount(t)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><form method=post action="%s/v1/jobs/wordcount/drop"><button>Go</button></form>`, c.url)
	}))
	t.Cleanup(other.Close)
	b.open(other.URL)
	response, err := chromedp.RunResponse(b.ctx, chromedp.Click(chromedp.CSS("button")))
	require.NoError(t, err)
	require.EqualValues(t, http.StatusForbidden, response.Status)
	require.Contains(t, c.get("/v1/jobs/wordcount"), "JOB_STATE_RUNNING")
}

func TestATokenIsAskedForAndKept(t *testing.T) {
	t.Parallel()
	const token = "a-token-for-a-reader"
	tokens := filepath.Join(t.TempDir(), "tokens")
	require.NoError(t, os.WriteFile(tokens, []byte("reader "+token), 0o600))
	b, c := newTab(t), startCluster(t, meta.Config{AuthFile: tokens})
	b.open(c.url + "/#/events")
	b.enter("#token input", "guess\r")
	b.shows("#token", "That token was refused.")
	b.shoot("token")
	b.enter("#token input", " "+token+" \r")
	b.shows("tbody", "term 1 began")
	b.do(chromedp.Reload())
	b.shows("tbody", "term 1 began")
	b.reads("#token", "")
}
