package browsertest

import (
	"bytes"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/checker/draw"
	"github.com/txnsim/txnsim/checker/jepsen"
)

const markup = "</title><img src=x>"

// openCheck shows the page of a history, whose file has markup in its name.
func (t *tab) openCheck(text string) {
	t.Helper()
	h, err := jepsen.Read(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	result, err := checker.Check(h, "")
	if err != nil {
		t.Fatal(err)
	}
	var page bytes.Buffer
	if err := draw.HistoryPage(&page, markup+".edn", result, h); err != nil {
		t.Fatal(err)
	}
	t.do(chromedp.Navigate(savePage(t, page.Bytes())))
}

const focusIsOnScreen = `(() => {
	const box = document.activeElement.getBoundingClientRect();
	return box.top >= 0 && box.bottom <= innerHeight;
})()`

func TestCheckPagesLeadToTheBadOperation(t *testing.T) {
	longKey := strings.Repeat("account/customer/", 5)
	page := newTab(t)
	page.do(chromedp.EmulateViewport(phoneWidth, screenHeight))
	for _, c := range []struct {
		kind, history, badLine string
		alsoShown              []string
	}{
		{"not-linearizable", strings.Repeat("{:type :ok :process 1 :f :write :value 1}\n", 300) +
			`{:type :fail :process 1 :f :write :value "` + markup + `"}
			 {:type :ok :process 1 :f :read :value "` + markup + `"}`,
			"line 302, process 1, ok", []string{"line 301, process 1, fail"}},
		{"not-linearizable", `{:type :ok :process 0 :f :put :key "k" :value "a"}
			 {:type :ok :process 0 :f :get :key "k" :value "b"}`, "line 2,", nil},
		{"G1c", `{:type :ok :process 0 :value [[:w "` + longKey + `41" 1] [:r "` + longKey + `42" 1]]}
			 {:type :ok :process 1 :value [[:w "` + longKey + `42" 1] [:r "` + longKey + `41" 1]]}`,
			"line 1,", []string{`wr "` + longKey + `41"`, `wr "` + longKey + `42"`}},
		{"G1a", `{:type :fail :process 0 :value [[:append 1 1]]}
			 {:type :ok :process 1 :value [[:r 1 [1]]]}`, "line 2,", nil},
		{"wrong-total", `{:type :ok :process 0 :f :read :value {0 5, 1 5}}
			 {:type :ok :process 0 :f :read :value {0 5, 1 6}}`, "line 2,", nil},
		{"wrong-count", `{:type :ok :process 0 :f :add :value 2}
			 {:type :ok :process 0 :f :read :value 0}`, "line 2,", nil},
		{"lost-element", `{:type :ok :process 0 :f :add :value 2}
			 {:type :ok :process 0 :f :read :value []}`, "line 2,", nil},
		{"not-monotonic", `{:type :ok :process 0 :f :inc :value {0 2}}
			 {:type :ok :process 0 :f :read :value {0 1}}`, "line ", []string{"T1 read key 0 as 1"}},
	} {
		page.openCheck(c.history)
		page.shows("h1", markup+".edn")
		page.shows("#verdict", "breaks its model")
		page.shows("h2", c.kind+": ")
		for _, text := range c.alsoShown {
			page.shows("main", text)
		}
		page.press(kb.Tab + kb.Enter)
		page.shows("li.lead:focus", c.badLine)
		if !evaluate[bool](page, focusIsOnScreen) {
			t.Errorf("%s: the bad operation is off the screen", c.kind)
		}
		if width := evaluate[int](page, "document.documentElement.scrollWidth"); width > phoneWidth {
			t.Errorf("%s: the page is %d wide", c.kind, width)
		}
		if n := evaluate[int](page, "document.images.length"); n != 0 {
			t.Errorf("%s: the page has %d images", c.kind, n)
		}
		if c.alsoShown != nil { // These have each part that a page can have.
			page.suitsEveryone()
			page.do(chromedp.EmulateViewport(phoneWidth, screenHeight))
		}
	}
}

func TestCheckPagesWithoutAnAnomaly(t *testing.T) {
	page := newTab(t)
	page.openCheck(`{:type :ok :process 0 :f :write :value 1} {:type :ok :process 0 :f :read :value 1}`)
	page.shows("#verdict", "passes")
	page.shows(".rows", "read => 1")
	page.suitsEveryone()
	page.openCheck(`{:type :fail :process 0 :f :write :value 1}`)
	page.shows("#verdict", "inconclusive")
	page.shows("#verdict", "no read or write succeeded")
	page.hides("#verdict", "No anomaly")
}
