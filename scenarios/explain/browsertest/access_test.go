package browsertest

import (
	"os"
	"strings"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

const phoneWidth, laptopWidth, screenHeight = 390, 1280, 720

// suitsEveryone checks the open page at a phone's width and a laptop's, in both themes, and by keyboard.
func (t *tab) suitsEveryone() {
	t.Helper()
	axe, err := os.ReadFile("node_modules/axe-core/axe.min.js")
	if err != nil {
		t.Log("run npm install here, for the accessibility check:", err)
	} else if !evaluate[bool](t, `"axe" in window`) {
		t.holds("axe is loaded", string(axe)+"; true")
	}
	backgrounds := map[string]bool{}
	for _, width := range []int64{phoneWidth, laptopWidth} {
		t.do(chromedp.EmulateViewport(width, screenHeight))
		t.eventually("the page fits its width", `document.documentElement.scrollWidth <= innerWidth`)
		for _, theme := range []string{"dark", "light"} {
			t.useTheme(theme)
			backgrounds[evaluate[string](t, "getComputedStyle(document.body).backgroundColor")] = true
			if axe == nil {
				continue
			}
			if serious := await[[]string](t, seriousViolations); len(serious) > 0 {
				t.Errorf("at a width of %d, in the %s theme:\n%s", width, theme, strings.Join(serious, "\n"))
			}
		}
	}
	if len(backgrounds) != 2 {
		t.Error("both themes look the same")
	}
	t.tabReachesEveryControl()
}

func (t *tab) useTheme(theme string) {
	t.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}}
	if _, err := chromedp.Call(t.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}); err != nil {
		t.Fatal(err)
	}
}

const seriousViolations = `axe.run({ resultTypes: ["violations"] }).then((result) => result.violations
	.filter((v) => ["serious", "critical"].includes(v.impact))
	.flatMap((v) => v.nodes.map((node) => v.id + " at " + node.target + ": " + node.failureSummary)))`

// watchControls lists the controls that show, and strikes out each that gets the focus. It returns how many there are.
// A group of radio buttons is one stop, within which the arrows move.
const watchControls = `(() => {
	const stopOf = (e) => e.type === "radio" ? e.closest("fieldset, form") : e;
	const controls = [...document.querySelectorAll("a[href], button, input, select, textarea, summary, [tabindex='0']")];
	window.unreached = new Set(controls.filter((e) => e.checkVisibility() && !e.matches(":disabled")).map(stopOf));
	document.addEventListener("focusin", (event) => unreached.delete(stopOf(event.target)));
	return unreached.size;
})()`

func (t *tab) tabReachesEveryControl() {
	t.Helper()
	// The focus also stops on boxes that scroll and outside the page, and may start anywhere.
	const stopsPerControl, otherStops = 2, 10
	defer evaluate[bool](t, `(document.activeElement.blur(), true)`)
	for range stopsPerControl*evaluate[int](t, watchControls) + otherStops {
		t.press(kb.Tab)
		if evaluate[bool](t, `unreached.size === 0`) {
			return
		}
	}
	t.Errorf("Tab never reaches %s", evaluate[string](t, `[...unreached].map((e) => e.outerHTML.slice(0, 100)).join(", ")`))
}
