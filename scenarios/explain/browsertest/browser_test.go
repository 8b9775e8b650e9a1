// Package browsertest drives the pages of simrun explain and simrun check, the course and the playground in headless Chromium.
package browsertest

import (
	"bytes"
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/story"
	"github.com/txnsim/txnsim/scenarios"
)

// patience bounds an action, such as a click that waits for something to show.
const patience = 3 * time.Minute

// A tab has one page open. Anything on its console fails the test.
type tab struct {
	testing.TB
	ctx context.Context
	url string
}

func findBrowser(t testing.TB) string {
	t.Helper()
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Skip("no chromium on PATH, so the page is not tested")
	return ""
}

func parse(t testing.TB, scenario string) *harness.Plan {
	t.Helper()
	plan, err := scenarios.Parse("test.sim", strings.NewReader(scenario))
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// show opens the page of a plan, and returns its story.
func (t *tab) show(plan *harness.Plan) *story.Story {
	t.Helper()
	var page bytes.Buffer
	told, err := story.WritePage(t.Context(), &page, plan)
	if err != nil {
		t.Fatal(err)
	}
	t.url = savePage(t, page.Bytes())
	t.load()
	return told
}

// savePage returns the URL of a file with that content.
func savePage(t testing.TB, page []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "page.html")
	if err := os.WriteFile(path, page, 0o600); err != nil {
		t.Fatal(err)
	}
	return (&url.URL{Scheme: "file", Path: path}).String()
}

func open(t testing.TB, scenario string) *tab {
	t.Helper()
	tab := newTab(t)
	tab.show(parse(t, scenario))
	return tab
}

// newTab starts a browser with no page open.
func newTab(t testing.TB) *tab {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(findBrowser(t)), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	ctx, cancel := context.WithTimeout(ctx, 8*time.Minute)
	messages, done := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(done)
		for message, err := range messages {
			if err != nil {
				return
			}
			t.Error("on the console:", message)
		}
	}()
	t.Cleanup(func() {
		cancel()
		closeTab()
		stopBrowser()
		<-done
	})
	tab := &tab{TB: t, ctx: ctx}
	// The first action starts the browser, which lives as long as that action's context.
	if err := chromedp.Do(ctx, chromedp.EmulateViewport(1366, 768)); err != nil {
		t.Fatal(err)
	}
	return tab
}

func (t *tab) load() {
	t.Helper()
	t.do(chromedp.Navigate(t.url))
	if !evaluate[bool](t, `document.body.dataset.ready === "true"`) {
		t.Fatal("the page did not start")
	}
}

func (t *tab) do(actions ...chromedp.Action[chromedp.Void]) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.ctx, patience)
	defer cancel()
	if err := chromedp.Do(ctx, actions...); err != nil {
		t.Fatal(err)
	}
}

func evaluate[T any](t *tab, expression string) T {
	t.Helper()
	value, err := chromedp.Run(t.ctx, chromedp.Evaluate[T](expression))
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func (t *tab) click(selector string) {
	t.Helper()
	t.do(chromedp.Click(chromedp.CSS(selector)))
}

func (t *tab) press(keys string) {
	t.Helper()
	t.do(chromedp.KeyEvent(keys))
}

// text returns the visible text of all that a selector matches.
func (t *tab) text(selector string) string {
	t.Helper()
	return evaluate[string](t, fmt.Sprintf(
		`[...document.querySelectorAll(%q)].filter((e) => e.checkVisibility()).map((e) => e.textContent).join("\n")`, selector))
}

func (t *tab) shows(selector, want string) {
	t.Helper()
	if got := t.text(selector); !strings.Contains(got, want) {
		t.Errorf("%s lacks %q:\n%s", selector, want, got)
	}
}

func (t *tab) hides(selector, unwanted string) {
	t.Helper()
	if got := t.text(selector); strings.Contains(got, unwanted) {
		t.Errorf("%s has %q:\n%s", selector, unwanted, got)
	}
}

// stepTo presses Next until something shows that text.
func (t *tab) stepTo(selector, want string) {
	t.Helper()
	for !strings.Contains(t.text(selector), want) {
		before := t.text("#count")
		if t.press(kb.ArrowRight); t.text("#count") == before {
			t.Fatalf("%s never shows %q", selector, want)
		}
	}
}

// holds fails the test unless an expression is true.
func (t *tab) holds(what, expression string) {
	t.Helper()
	if !evaluate[bool](t, expression) {
		t.Errorf("it is not so that %s", what)
	}
}

// inView reports whether something is wholly on the screen, and not cut off by any box that scrolls.
func (t *tab) inView(selector string) bool {
	t.Helper()
	return evaluate[bool](t, fmt.Sprintf(`(() => {
		const node = document.querySelector(%q);
		const box = node.getBoundingClientRect();
		const within = (outer) => box.top >= outer.top - 1 && box.bottom <= outer.bottom + 1 && box.left >= outer.left - 1 && box.right <= outer.right + 1;
		for (let parent = node.parentElement; parent !== document.body; parent = parent.parentElement) {
			if (getComputedStyle(parent).overflowY !== "visible" && !within(parent.getBoundingClientRect())) return false;
		}
		return box.height > 0 && within({ top: 0, left: 0, bottom: innerHeight, right: innerWidth });
	})()`, selector))
}

// typeInto types in a filter, and leaves the field.
func (t *tab) typeInto(selector, text string) {
	t.Helper()
	t.do(chromedp.SendKeys(chromedp.CSS(selector), text+kb.Enter))
}

const pollEvery = 50 * time.Millisecond

// eventually waits for something that the browser does in its own time, such as a scroll.
func (t *tab) eventually(what, expression string) {
	t.Helper()
	const tries = 200
	for range tries {
		if evaluate[bool](t, expression) {
			return
		}
		time.Sleep(pollEvery)
	}
	t.Errorf("it never comes about that %s", what)
}

// await returns the value of a promise.
func await[T any](t *tab, promise string) T {
	t.Helper()
	t.holds("the promise starts", `(window.settled = false, (`+promise+`).then((value) => { window.value = value; settled = true; }), true)`)
	t.waitFor("settled")
	return evaluate[T](t, "window.value")
}

// waitFor is eventually for work that takes the simulator a while. Only the tab's own deadline ends it.
func (t *tab) waitFor(expression string) {
	t.Helper()
	for !evaluate[bool](t, expression) {
		time.Sleep(pollEvery)
	}
}
