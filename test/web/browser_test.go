package web

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

var screenshots = flag.String("screenshots", "", "leave pictures of the dashboard in this `folder`")

// chromium is started by the first test that needs it, and shared.
var chromium struct {
	once sync.Once
	ctx  context.Context
	err  error
	stop func()
}

func TestMain(m *testing.M) {
	m.Run()
	if chromium.stop != nil {
		chromium.stop()
	}
}

func startChromium(path string) {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU)
	for _, name := range []string{"disable-quic", "disable-background-networking", "disable-component-update", "disable-sync"} {
		options = append(options, chromedp.Flag(name, true))
	}
	options = append(options, chromedp.Flag("ignore-certificate-errors", true)) // a test makes its own certificate
	options = append(options, chromedp.Flag("no-sandbox", os.Geteuid() == 0))   // it will not start as root otherwise
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	chromium.ctx, _ = chromedp.NewContext(allocator)
	chromium.err, chromium.stop = chromedp.Do(chromium.ctx), stop
}

// A tab is a page in Chromium. Any script error or breach of the content policy in it fails the test.
type tab struct {
	tb  testing.TB
	ctx context.Context
}

func newTab(tb testing.TB) tab {
	path, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") != "true" {
		tb.Skip("there is no chromium on PATH")
	}
	require.NoError(tb, err, "CI must not skip the browser tests")
	chromium.once.Do(func() { startChromium(path) })
	require.NoError(tb, chromium.err)

	// A tab behind another is hidden, and a hidden dashboard rests. So each has a window.
	ctx, closeTab := chromedp.NewContext(chromium.ctx, chromedp.WithNewWindow(true))
	messages := chromedp.Console(ctx)
	var listening sync.WaitGroup
	listening.Go(func() {
		for message, err := range messages {
			if err == nil && message.Source != "network" && (message.IsException() || message.Type == "error") {
				tb.Errorf("in the page: %s", message)
			}
		}
	})
	tb.Cleanup(func() {
		closeTab()
		listening.Wait()
	})
	b := tab{tb, ctx}
	b.do(chromedp.EmulateViewport(1360, 1200))
	return b
}

func run[T any](b tab, action chromedp.Action[T]) T {
	b.tb.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	require.NoError(b.tb, err)
	return result
}

func (b tab) do(action chromedp.Action[chromedp.Void]) {
	b.tb.Helper()
	run(b, action)
}

func (b tab) open(url string) { b.do(chromedp.Navigate(url)) }

// goTo follows a link within the dashboard.
func (b tab) goTo(hash string) {
	b.eval(fmt.Sprintf("location.hash = %q", hash))
}

// click waits for an element that takes clicks, and clicks its middle with the mouse. An answer from
// the daemon can move the element just before the click lands. That click is swallowed, and made again.
func (b tab) click(selector string) {
	b.tb.Helper()
	aim := fmt.Sprintf(`{
		const selector = %q, target = document.querySelector(selector);
		window.aim?.abort();
		window.aim = new AbortController();
		addEventListener('click', (event) => {
			if (event.target.closest(selector)) return window.aim.abort();
			event.preventDefault();
			event.stopPropagation();
		}, {capture: true, signal: window.aim.signal});
		target?.scrollIntoView({block: 'nearest'});
		const box = target?.getBoundingClientRect();
		box?.width && !target.disabled ? (box.x + box.width / 2) + ' ' + (box.y + box.height / 2) : 'nothing to click';
	}`, selector)
	eventually(b.tb, "a click on "+selector, func() string {
		var x, y float64
		middle := run(b, chromedp.Evaluate[string](aim))
		if _, err := fmt.Sscan(middle, &x, &y); err != nil {
			return middle
		}
		b.do(chromedp.MouseClickXY(x, y))
		return run(b, chromedp.Evaluate[string](`window.aim.signal.aborted ? 'hit' : 'a click beside it'`))
	}, func(got, _ string) bool { return got == "hit" })
}

// enter types over what a field holds.
func (b tab) enter(selector, text string) {
	b.tb.Helper()
	b.click(selector)
	b.eval("document.activeElement.select()")
	b.press(text)
}

// press sends keys to whatever has the focus.
func (b tab) press(keys string) { b.do(chromedp.KeyEvent(keys)) }

func (b tab) eval(script string) { b.do(chromedp.Evaluate[chromedp.Void](script)) }

// focused waits until the focus is on, or within, an element that matches the selector.
func (b tab) focused(selector string) {
	b.tb.Helper()
	b.yields(fmt.Sprintf("document.activeElement.closest(%q) ? 'yes' : document.activeElement.outerHTML.slice(0, 200)", selector), "yes")
}

func (b tab) until(script, want string, matches func(got, want string) bool) {
	b.tb.Helper()
	eventually(b.tb, want, func() string { return run(b, chromedp.Evaluate[string](script)) }, matches)
}

// yields waits until a script has the value wanted.
func (b tab) yields(script, want string) {
	b.tb.Helper()
	b.until(script, want, func(got, want string) bool { return got == want })
}

// textOf is a script for the visible text of all that a selector matches, joined by " | ".
func textOf(selector string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%q)].filter((e) => e.checkVisibility())
		.map((e) => (e.innerText ?? e.textContent).replace(/\s+/g, ' ').trim()).join(' | ')`, selector)
}

// reads waits until the text of a selector is exactly this, and shows until it holds this.
func (b tab) reads(selector, text string) {
	b.tb.Helper()
	b.yields(textOf(selector), text)
}

func (b tab) shows(selector, text string) {
	b.tb.Helper()
	b.until(textOf(selector), text, strings.Contains)
}

func (b tab) shoot(name string) {
	if *screenshots != "" {
		require.NoError(b.tb, os.WriteFile(filepath.Join(*screenshots, name+".png"), run(b, chromedp.FullScreenshot(100)), 0o644))
	}
}
