package browsertest

import (
	"bytes"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

const editor = `document.querySelector(".CodeMirror").CodeMirror`

// buildSite runs the documented command, and returns the site's folder.
func buildSite(t testing.TB) string {
	t.Helper()
	findBrowser(t)
	if _, err := os.Stat("/usr/share/javascript/codemirror"); err != nil && os.Getenv("CODEMIRROR") == "" {
		t.Skip("install libjs-codemirror to test the playground")
	}
	folder := t.TempDir()
	if out, err := exec.CommandContext(t.Context(), "bash", "../../playground/build", folder).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return folder
}

func (t *tab) openPlayground(address string) {
	t.Helper()
	t.do(chromedp.Navigate("about:blank"), chromedp.Navigate(address))
	t.waitFor(`document.body.dataset.ready === "true" || document.querySelector("#status").className === "fail"`)
	if t.text("#status") != "Ready." {
		t.Fatal(t.text("#status"))
	}
}

func (t *tab) perform(button string) {
	t.Helper()
	t.click(button)
	t.awaitResult()
}

func (t *tab) awaitResult() {
	t.Helper()
	t.waitFor(`document.querySelector("#stop").ariaDisabled === "true"`)
}

// pressEnterInEditor leaves out the key's character, which press sends even if the page has handled the key itself.
func (t *tab) pressEnterInEditor() {
	t.Helper()
	for _, event := range kb.Encode('\r') {
		if event.Type == kb.KeyChar {
			continue
		}
		if _, err := chromedp.Call(t.ctx, input.DispatchKeyEvent, *event); err != nil {
			t.Fatal(err)
		}
	}
}

func (t *tab) address() string { return evaluate[string](t, "location.href") }

func TestPlayground(t *testing.T) {
	t.Parallel()
	site := serveFolder(t, buildSite(t))
	browser := newTab(t)
	for _, test := range []struct {
		name string
		run  func(page *tab, site string)
	}{
		{"digests", hasTheCommandsDigests},
		{"editor", editsByKeyboard},
		{"link", keepsALinksTextAsText},
		{"searches", searchesAndStops},
		{"lesson", tellsAnEditAsAChange},
		{"challenge", judgesAChallenge},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(&tab{TB: t, ctx: browser.ctx}, site) })
	}
}

func hasTheCommandsDigests(page *tab, site string) {
	const seeds = 100
	// The command builds and runs while the browser works.
	var out bytes.Buffer
	command := exec.CommandContext(page.Context(), "go", "-C", "../../..", "run", "./cmd/simrun", "run", "--json", "--seeds", fmt.Sprint("1-", seeds))
	command.Stdout, command.Stderr = &out, os.Stderr
	if err := command.Start(); err != nil {
		page.Fatal(err)
	}
	page.openPlayground(site + "/playground/")
	got := await[[]string](page, fmt.Sprintf(`import("./simulator.js").then(({ ask }) =>
		Promise.all(Array.from({ length: %d }, async (_, i) => (await ask({ action: "run", seed: String(i + 1) })).digest)))`, seeds))
	_ = command.Wait() // A seed that meets a known hole may fail, and still has its digest.
	var want []string
	for _, match := range regexp.MustCompile(`"digest": ?"([0-9a-f]+)"`).FindAllStringSubmatch(out.String(), -1) {
		want = append(want, match[1])
	}
	if len(want) != seeds || !slices.Equal(got, want) {
		page.Errorf("the browser's digests are\n%v\nand not\n%v", got, want)
	}
}

func editsByKeyboard(page *tab, site string) {
	page.openPlayground(site + "/playground/#scenario=")
	page.holds("the editor has the focus", editor+".focus(), true")
	page.press("T beg")
	page.eventually("a verb is offered", `document.querySelector(".CodeMirror-hint")?.textContent === "begin"`)
	page.pressEnterInEditor()
	page.pressEnterInEditor()
	page.press("T frobnicate")
	page.shows(".cm-keyword", "begin")
	page.eventually("the mistake is at its line",
		`/^Line 2: .*frobnicate/.test(document.querySelector("#mistake").textContent) && !!document.querySelector(".CodeMirror-lint-marker-error")`)
	page.press(kb.Tab)
	page.holds("Tab leaves the editor", "!"+editor+".hasFocus()")
	page.holds("Run has the focus", `document.querySelector("#run").focus(), true`)
	page.press(kb.Enter)
	page.awaitResult()
	page.shows("#status", "Line 2: ")
}

func keepsALinksTextAsText(page *tab, site string) {
	scenario := fmt.Sprintf("load k=1\n# %s\nT begin\nT put k %q\nT commit\n", markup, markup)
	page.openPlayground(site + "/playground/#" + url.Values{"scenario": {scenario}, "seed": {"7"}}.Encode())
	page.perform("#explain")
	page.shows(".narration", markup)
	page.holds("no markup took effect", `!document.querySelector("img")`)
	page.holds("all came from the site", `performance.getEntriesByType("resource").every((entry) => entry.name.startsWith(location.origin))`)
	first := page.text("#result")
	page.openPlayground(page.address())
	page.perform("#explain")
	if again := page.text("#result"); again != first || !strings.Contains(again, "seed 7") {
		page.Errorf("the link gave\n%s\nand then\n%s", first, again)
	}
	page.holds("the page opens here", `window.open = () => window, document.querySelector("#step-through").focus(), true`)
	page.press(kb.Enter)
	page.eventually("the run's page starts", `location.protocol === "blob:" && document.body?.dataset.ready === "true"`)
	page.press(kb.End)
	page.shows("#stores", markup[:8])
}

func searchesAndStops(page *tab, site string) {
	page.openPlayground(site + "/playground/#defect=prewrite-skips-conflict-check")
	page.perform("#fuzz")
	page.shows("#status", "Seed 1 fails: lost-update")
	page.shows(".finding", "Shrunk to")
	page.openPlayground(evaluate[string](page, `document.querySelector(".finding a").href`))
	page.perform("#run")
	page.shows("#status", "lost-update")

	page.openPlayground(site + "/playground/#" + url.Values{"scenario": {"A begin\nB begin\nA put k 1\nA commit\nB get k\nB commit"}}.Encode())
	page.perform("#explore")
	page.shows("#result", "The search is complete")
	page.shows(".finding", "B get k => 1")
	page.shows(".finding", "B get k => none")

	page.openPlayground(site + "/playground/#scenario=")
	page.click("#fuzz")
	page.waitFor(`document.querySelector("#progress").textContent !== ""`)
	page.shows("#progress", "of 1000")
	page.perform("#stop")
	page.shows("#status", "Stopped.")
	page.perform("#run")
	page.shows("#result", "Digest")
}

func tellsAnEditAsAChange(page *tab, site string) {
	const narration = "The only copy of the lock goes with s1"
	page.do(chromedp.Navigate(site + "/lost-lock.html"))
	page.openPlayground(evaluate[string](page, `document.querySelector(".served a").href`))
	page.perform("#explain")
	page.shows("#result", narration)
	page.do(chromedp.SendKeys(chromedp.CSS("#settings"), "locks=persistent"))
	page.shows("#stale", "before your last edit")
	page.perform("#explain")
	page.shows("#status", "changed the outcome")
	page.shows(".changes", "T2 lock account/42 nowait: expected 100")
	page.hides("#result", narration)
	page.hides("#result", "Broken rule")
	page.holds("the lists are open", `document.querySelectorAll("details").forEach((list) => list.open = true), true`)
	page.suitsEveryone()
}

func judgesAChallenge(page *tab, site string) {
	page.do(chromedp.Navigate(site + "/lose-an-update.html"))
	page.suitsEveryone()
	address := evaluate[string](page, `document.querySelector(".served a").href`)
	page.openPlayground(address)
	page.perform("#judge")
	page.shows("#status", "Not yet")
	const steps = "A begin optimistic\nB begin optimistic\nA put counter 1\nB put counter 2\nB commit\nA commit"
	page.holds("the steps are added", fmt.Sprintf("%s.setValue(%[1]s.getValue() + %q), true", editor, steps))
	page.perform("#judge")
	page.shows("#status", "Solved")
	page.openPlayground(address)
	page.shows("#editor", "B put counter 2")
	page.do(chromedp.Navigate(site + "/index.html"))
	page.shows(".done", "solved")
}

// BenchmarkPlayground reports how long the playground takes to be ready, and then to run and to explain a lesson for the first time.
func BenchmarkPlayground(b *testing.B) {
	site := serveFolder(b, buildSite(b))
	page := newTab(b)
	millis := map[string]float64{}
	for b.Loop() {
		page.openPlayground(site + "/playground/#lesson=lost-lock")
		millis["open"] += evaluate[float64](page, "performance.now()")
		for _, button := range []string{"run", "explain"} {
			millis[button] += await[float64](page, fmt.Sprintf(`new Promise((resolve) => {
				const start = performance.now();
				document.getElementById(%q).click();
				new MutationObserver(() => resolve(performance.now() - start)).observe(document.getElementById("result"), { childList: true });
			})`, button))
		}
	}
	for name, sum := range millis {
		b.ReportMetric(sum/float64(b.N), "ms/"+name)
	}
}
