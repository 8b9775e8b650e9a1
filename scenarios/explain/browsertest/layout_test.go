package browsertest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func TestCardsHideNothingSilently(t *testing.T) {
	scenario := "regions b c d e f g h\n"
	for key := range strings.FieldsSeq("a b c d e f g h") {
		scenario += "leader " + key + " s1\n"
	}
	page := open(t, scenario+"T begin\nT lock h\ntransfer h s2")
	page.stepTo("#caption", "freezes its lock table")
	page.shows(s1+" .chip.fresh", "r8 TransferringLeader")
	if !page.inView(s1 + " .chip.fresh") {
		t.Error("the frozen table is not in view")
	}
	page.shows(s1+" dd.chips .more", "and 2 more")
	page.click(s1 + " dd.chips .more")
	if n := strings.Count(page.text(s1+" dd.chips .chip"), "Normal"); n != 7 {
		t.Errorf("%d tables are shown as open, of 7", n)
	}
}

func TestTheActingServerIsInView(t *testing.T) {
	const s7 = `[data-store="s7"]`
	page := newTab(t)
	page.do(chromedp.EmulateViewport(1280, 720))
	page.show(parse(t, "stores 7\nleader a s7\nT begin\nT lock a b c d e f g\nT put a 1\nT commit"))
	page.press("r")
	page.stepTo("#caption", "s7 appends")
	if !page.inView(s7) || !page.inView(s7+" .entry.fresh") {
		t.Error("the acting store, or its log, is not in view")
	}
	page.click(s7 + " dd.list .more")
	before := page.text("#count")
	page.holds("the card is at its top", `(document.activeElement.scrollTop = 0, document.activeElement.dataset.store === "s7")`)
	page.press(kb.ArrowDown)
	page.eventually("the Down key scrolls the card", `document.activeElement.scrollTop > 0`)
	if page.text("#count") != before {
		t.Error("the Down key stepped the run from inside a card")
	}
}

func TestAPhoneShowsStepsButtonsAndCards(t *testing.T) {
	page := newTab(t)
	page.do(chromedp.EmulateViewport(390, 720))
	page.show(parse(t, lostUpdate))
	for _, keys := range []string{"v", "c"} {
		page.press(keys)
		page.holds("the page is no wider than the screen", `document.documentElement.scrollWidth <= innerWidth`)
		page.holds("the words have half the width", `[...document.querySelectorAll(".row .words")].every((words) => words.clientWidth >= 195)`)
		page.holds("no words are cut off", noWordsAreCutOff)
		page.holds("the diagram is at the top", `(document.getElementById("diagrams").scrollIntoView(), true)`)
		for _, selector := range []string{".row.current", "#next", "#caption", s1 + " h2"} {
			if !page.inView(selector) && (selector != s1+" h2" || !page.inView(".store-card.acting h2")) {
				t.Errorf("after %s, %s is not in view", keys, selector)
			}
		}
	}
}

func TestTheStepThroughPageSuitsEveryone(t *testing.T) {
	page := open(t, lostUpdate)
	page.stepTo("#caption", "s1 crashes")
	page.suitsEveryone()
	page.shows("#story .card.bad", "A transaction overwrote a commit")
	page.press("v3c")
	page.shows(".diagram:last-child", "Without the defect")
	page.suitsEveryone()
}

func TestAHugeTransactionOpens(t *testing.T) {
	t.Parallel()
	const keys = 20_000
	var scenario strings.Builder
	scenario.WriteString("leader k s1\nT begin\n")
	for i := range keys {
		fmt.Fprintf(&scenario, "T put k%d v\n", i)
	}
	page := open(t, scenario.String()+"T commit\nsleep 1s")
	page.press(kb.End)
	page.shows(s1+" .more", "and 19,997 more")
	page.typeInto("#key", "k12345")
	page.shows(s1+" .cell", "k12345put v")
}
