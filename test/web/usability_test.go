package web

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute"
	"github.com/metad/metad/meta"
)

const sourceJob = `{"spec": {"name": "reader", "fragments": [{"name": "read", "source": true}]}}`

func TestARescheduleCanBeMadeByKeyboard(t *testing.T) {
	t.Parallel()
	b, c := newTab(t), startWordcount(t)
	b.open(c.url + "/#/jobs/wordcount")
	b.shows(".legend", "w3")
	b.eval("document.querySelector('.node').focus()")
	b.press("\t\t ")
	b.focused(`.node[aria-pressed="true"]`)
	b.shows(".fragment.open .about", "count")

	b.press("\t\t\t\t\t\t\t\t\t\t") // past a node, and the two buttons of three fragments, to w1's "fewer", count and "more"
	b.focused(`[aria-label="One actor more on w1"]`)
	b.press("\r")
	b.reads(".outcome .primary:enabled", "Apply")
	b.focused(`[aria-label="One actor more on w1"]`)
	b.press("\t\t\t\t\t\t\t\t")
	b.focused(".outcome .primary")
	b.press("\r")
	b.shows(".result", "Applied at revision 2")
	b.focused(".outcome")
	b.press("\t")
	b.focused("[data-fragment=write]")
}

func TestTheFocusFollowsARowThatMoves(t *testing.T) {
	t.Parallel()
	b, c := newTab(t), startWordcount(t)
	c.post("/v1/jobs", `{"spec": {"name": "other", "fragments": [{"name": "f"}]}}`)
	b.open(c.url + "/#/jobs")
	b.reads(firstColumn, "wordcount | other")
	b.eval("document.querySelector('tbody a').focus()")
	c.post("/v1/jobs/wordcount/suspend", "")
	b.reads(firstColumn, "other | wordcount")
	b.focused(`a[href="#/jobs/wordcount"]`)
}

func TestADraftIsWhatWasTypedOrNothing(t *testing.T) {
	t.Parallel()
	b, c := newTab(t), startWordcount(t)
	b.open(c.url + "/#/jobs/wordcount/count")
	const w1 = `[aria-label="Actors on w1"]`
	for _, mistake := range []string{"300", "2.5", "-1"} {
		b.enter(w1, "5")
		b.reads(".outcome .primary:enabled", "Apply")
		b.enter(w1, mistake+"\t")
		b.reads(".stepper [role=alert]", "Give a whole number from 0 to 256.")
		b.reads(".outcome .primary:enabled", "")
		b.yields(fmt.Sprintf("document.querySelector(%q).value", w1), mistake)
	}

	// The draft outlasts a click on its own node, and a look at another fragment.
	b.enter(w1, "5")
	b.click(`.node[aria-pressed="true"]`)
	b.click("[data-fragment=read] .toggle")
	b.click("[data-fragment=count] .toggle")
	b.reads(".outcome footer code", "wordcount/count:[w1:+1]")
}

func TestAJobInTroubleIsMarkedAndLinkedTo(t *testing.T) {
	t.Parallel()
	b, c := newTab(t), startWordcount(t)
	c.engine.pathMissing.Store(true)
	c.post("/v1/jobs", sourceJob)
	b.open(c.url + "/#/jobs")
	b.reads("tbody tr:first-child .troubled", "running cannot list")
	b.shows("#banner", "In trouble: reader")
	b.shoot("trouble")
	b.click("#banner a")
	b.shows("main .notice.warn", "no such file or directory")

	c.engine.pathMissing.Store(false)
	b.reads(".title .badge", "finished")
	b.reads("#banner", "")
	b.click(".node")
	b.reads(".fragment.open button, .title button", "Actors")
}

func TestAWaitNamesItsWorker(t *testing.T) {
	t.Parallel()
	b, c := newTab(t), startCluster(t, meta.Config{WorkerTimeout: 10 * time.Second})
	c.join(compute.Config{Name: "w1"})
	c.post("/v1/jobs", wordcount)
	c.engine.stalled.Store(true)
	b.open(c.url + "/#/jobs/wordcount")
	b.shows("main .notice.warn", " for w1 to pass the barrier of epoch ")
	b.reads("#banner .notice p:first-child", "In trouble: wordcount")
}

func TestAFilterIsExactAndOutlastsBack(t *testing.T) {
	t.Parallel()
	b, c := newTab(t), startCluster(t, meta.Config{})
	for _, name := range []string{"w1", "w10", "w11"} {
		c.join(compute.Config{Name: name})
	}
	b.open(c.url + "/#/workers")
	b.enter(".filter", "w")
	b.reads(firstColumn, "w1 | w10 | w11")
	b.press("1")
	b.reads(firstColumn, "w1")
	b.click(`nav a[href="#/events"]`)
	b.reads("h1", "Events")
	b.eval("history.back()")
	b.reads(firstColumn, "w1")
	b.yields("document.querySelector('.filter').value", "w1")
}

func TestTwelveWorkersAndLongNamesAreReadableOnAPhone(t *testing.T) {
	t.Parallel()
	b, c := newTab(t), startCluster(t, meta.Config{})
	for i := range 12 {
		c.join(compute.Config{Name: fmt.Sprint("w", i+1), Parallelism: 1})
	}
	const long = "enrich_the_orders_with_their_customers_in_"
	c.post("/v1/jobs", `{"spec": {"name": "j", "fragments": [{"name": "`+long+`europe"}, {"name": "`+long+`america"}]}}`)
	c.engine.pathMissing.Store(true)
	c.post("/v1/jobs", sourceJob)
	b.do(chromedp.EmulateViewport(390, 844))
	b.open(c.url + "/#/jobs/j")

	b.reads(".node .title", "enrich_t…s_in_europe | enrich_t…_in_america")
	b.reads(".about .name", long+"europe | "+long+"america")
	b.shows(".axis", "0 64 128 192 255")
	b.click(".details")
	b.shows(".actors tbody tr", "w1 – – – – – 0–2")
	b.shows(".legend", "w12")
	b.yields(`{
		const colours = [...document.querySelectorAll('.card > header .swatch')].map((e) => getComputedStyle(e).backgroundColor.match(/\d+/g));
		const apart = colours.flatMap((a, i) => colours.slice(0, i).map((b) => Math.hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2])));
		colours.length + ' ' + (Math.min(...apart) > 55);
	}`, "12 true")

	const offScreen = `[...document.querySelectorAll('main *:not(.graph *)')]
		.filter((e) => e.getBoundingClientRect().right > innerWidth + 1).map((e) => e.outerHTML.slice(0, 80)).join()`
	b.yields(offScreen, "")
	b.shoot("phone-job")
	for page, text := range map[string]string{"jobs": "no such file", "workers": "w12", "events": "job created", "": "Store"} {
		b.goTo("#/" + page)
		b.shows("main", text)
		b.yields(offScreen, "")
		b.shoot("phone-" + page)
	}
}

func TestEverydayActionsAskFirst(t *testing.T) {
	t.Parallel()
	b, c := newTab(t), startWordcount(t)
	act := func(label string) {
		t.Helper()
		b.click(fmt.Sprintf("[aria-label=%q]", label))
		b.reads("#action h2", label+"?")
		b.click("#action .primary")
		b.reads("#action h2", "")
	}
	b.open(c.url + "/#/workers")
	b.click(`[aria-label="Drain w1"]`)
	b.shoot("confirm")
	b.click("#action footer button")
	b.focused(`[aria-label="Drain w1"]`)
	require.NotContains(t, c.get("/v1/workers"), `"cordoned":true`)

	act("Cordon w2")
	b.shows("tbody", "w2 active cordoned")
	act("Uncordon w2")
	act("Drain w3")
	b.reads(`td[data-title="Actors"]`, "16 | 16 | 0")
	b.reads(`td[data-title="State"]`, "active | active | drained")
	b.goTo("#/events")
	b.shows("tbody", "worker drained w3")

	b.goTo("#/jobs/wordcount")
	act("Suspend wordcount")
	act("Resume wordcount")
	act("Restart wordcount")
	b.shows(".facts", "Restarts 1")
	b.shows("main .notice.plain", "Past error, at ")

	b.click(`[aria-label="Scale wordcount"]`)
	b.enter("#action input", "2.5\r")
	b.until(textOf("#action .notice.bad"), "2.5", strings.Contains)
	b.reads("#action .primary:enabled", "")
	b.enter("#action input", "2")
	b.shows("#action", "0 actors would be added, and 24 removed.")
	b.shoot("scale")
	b.press("\r")
	b.shows(".facts", "Actors 8 Parallelism 2")
}

func TestASavepointIsTakenAndListed(t *testing.T) {
	t.Parallel()
	b, c := newTab(t), startWordcount(t)
	b.open(c.url + "/#/jobs/wordcount")
	b.click(`[aria-label="Save wordcount"]`)
	b.enter("#action input", "not a name\r")
	b.shows("#action .notice.bad", "not a name")
	b.enter("#action input", "before\r")
	b.reads(".savepoints "+firstColumn, "before")
	require.Contains(t, c.get("/v1/savepoints"), `"name":"before"`)
}

func TestARebalanceByLoadMovesWhatItsPreviewShowed(t *testing.T) {
	t.Parallel()
	// A preview is made once, from reports of the last three intervals. Those must outlast a stall.
	b, c := newTab(t), startMeasuredEvery(t, 3*time.Second)
	c.awaitLoad(func(t *assert.CollectT, load *metadv1.JobLoad) { require.NotEmpty(t, load.Fragments[2].HotVnodes) })
	b.open(c.url + "/#/jobs/wordcount")
	b.click(`[aria-label="Rebalance wordcount"]`)
	b.shows("#action", "wordcount/count: skew 6.")

	// The preview is of a job that has changed since, so it is refused, and made again.
	c.post("/v1/reschedule", `{"plan_text": "wordcount/read:[w1:+1]"}`)
	b.click("#action .primary")
	b.shows("#action .notice.bad", "revision")
	b.shoot("rebalance")
	b.click("#action .primary")
	b.reads("#action h2", "")
	b.click("[data-fragment=count] .details")
	b.reads(`.actors tbody tr:first-child [data-title="Vnodes"]`, fmt.Sprint(hotVNode))
}

func TestThePagesShowWhereTheLoadIs(t *testing.T) {
	t.Parallel()
	b, c := newTab(t), startMeasured(t)
	b.open(c.url + "/#/jobs/wordcount")
	b.shows("main .notice", "The bottleneck is count: its busiest actor is at work 95% of the time. Vnode 224, on w3, has 49% of its load.")
	b.reads(".node:has(.bottleneck) .title", "count")
	b.reads(".node .times", "busy 10% · blocked 80% | busy 10% · blocked 80% | busy 95% · blocked 0% | busy 10% · blocked 0%")
	b.reads(".edge .rate", "10K/s | 10K/s | 10K/s")
	b.yields(`String(new Set([...document.querySelectorAll('.node .plate')].map((plate) => getComputedStyle(plate).fill)).size >= 3)`, "true")
	b.shows(".history", "Records 10K/s up to 10")
	b.reads(".histogram[data-of=state] figcaption", "state by vnode largest: 4 KiB")
	b.yields(`{
		const bars = document.querySelector('[data-fragment=count] [data-of=load] path');
		Array.from({length: 256}, (_, x) => x).filter((x) => bars.isPointInFill({x: x + 0.5, y: 0.5})).join();
	}`, "224")
	b.click("[data-fragment=count] .details")
	b.shows(".actors tbody tr:first-child", "w3 95% 0%")

	b.goTo("#/jobs")
	b.shows("tbody", "The bottleneck is count.")
	b.goTo("#/workers")
	b.click(`th.third button`)
	b.shows("tbody tr:last-child", "w3 active 2.3")
}
