package browsertest

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/txnsim/txnsim/scenarios"
)

// firstDifference works from what a reader can see alone: it replays both runs of the page, and compares each row's words
// and the whole state after it. It returns the first row that differs, and each run's marked row, without the rows that the page adds.
const firstDifference = `(() => {
	const runs = [...document.querySelectorAll("script.run")].map((script) => JSON.parse(script.textContent));
	const [own, other] = runs.map((run) => {
		const { rows, texts, lanes, state } = run;
		const seen = [];
		const cells = new Map();
		let [made, marked] = [0, -1];
		rows.kind.forEach((kind, row) => {
			if (row === run.parting?.row) marked = seen.length;
			if (texts[kind] === "violation" || texts[kind] === "gap") return;
			const changed = new Map();
			for (const end = made + rows.changes[row]; made < end; made++) {
				const [cell, value] = state.changes[made];
				const [panel, key, order] = state.cells[cell];
				changed.set(JSON.stringify([state.panels[panel], texts[key], order]), value && state.values[value].map((n) => texts[n]).join());
			}
			const effect = [...changed].filter(([cell, value]) => (cells.get(cell) ?? 0) !== value).sort();
			for (const [cell, value] of effect) cells.set(cell, value);
			seen.push(JSON.stringify([lanes[rows.from[row]], lanes[rows.lane[row]], texts[rows.text[row]], effect]));
		});
		return { seen, marked };
	});
	const first = own.seen.findIndex((row, i) => row !== other.seen[i]);
	return { first, own: own.marked, other: other.marked, rows: [own.seen[first], other.seen[first]], marks: [own.seen[own.marked], other.seen[other.marked]] };
})()`

type difference struct {
	First, Own, Other int
	Rows, Marks       []string
}

const partingsAreLevel = `(() => {
	const tops = [...document.querySelectorAll(".row.parting")].map((row) => row.getBoundingClientRect().top);
	return tops.length === 2 && Math.abs(tops[0] - tops[1]) < 2;
})()`

const noWordsAreCutOff = `[...document.querySelectorAll(".row:not(.small) .words")].every((words) => words.scrollHeight <= words.clientHeight + 2)`

func TestEveryDefectPartsAtItsFirstDifference(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob("../../../testdata/defects/*.sim")
	if err != nil || len(paths) == 0 {
		t.Fatal("no defect has a file:", err)
	}
	page := newTab(t)
	for _, path := range paths {
		plan, err := scenarios.Load(path)
		if err != nil {
			t.Fatal(err)
		}
		if len(plan.Defects) == 0 {
			continue
		}
		name := filepath.Base(path)
		told := page.show(plan)
		d := evaluate[difference](page, firstDifference)
		if d.First < 0 || min(d.Own, d.Other) != d.First {
			t.Errorf("%s: the runs first differ at row %d, but rows %d and %d are marked:\n%s", name, d.First, d.Own, d.Other, strings.Join(d.Rows, "\n"))
		}
		if d.Marks[0] == d.Marks[1] {
			t.Errorf("%s: both runs take the marked step: %s", name, d.Marks[0])
		}
		page.press("c")
		if !page.inView(".diagram:first-child .parting") || !page.inView(".diagram:last-child .parting") {
			t.Errorf("%s: a run's parting row is not in view", name)
		}
		page.holds(name+" has its parting rows level", partingsAreLevel)
		page.holds(name+" has no words cut off", noWordsAreCutOff)
		page.press("c")

		// The first violation comes after the parting, at the time that the terminal gives.
		var text strings.Builder
		if err := told.Text(&text, noFilter); err != nil {
			t.Fatal(err)
		}
		heading, _, _ := strings.Cut(page.text("#story .card.bad b"), "\n")
		if heading == "" || !strings.Contains(text.String(), "Broken rule: "+heading+".") {
			t.Errorf("%s: the page has %q, and the terminal:\n%s", name, heading, &text)
		}
		// A stale read is dated by the read, but a commit that lands below it afterwards can be what makes it stale.
		if !strings.HasPrefix(heading, "stale-read") {
			page.holds(name+" parts before its violation", `(() => {
				const run = JSON.parse(document.querySelector("script.run").textContent);
				return run.parting.row < run.violations[0].row;
			})()`)
		}
		page.holds(name+" has both marks within a millisecond", `(() => {
			const [own, other] = [...document.querySelectorAll("script.run")].map((script) => JSON.parse(script.textContent))
				.map((run) => run.rows.micros.slice(0, run.parting.row + 1).reduce((sum, micros) => sum + micros));
			return Math.abs(own - other) <= 1000;
		})()`)
	}
}

func TestComparedRunsScrollTogether(t *testing.T) {
	page := open(t, lostUpdate)
	page.press("3c")
	const top = `document.querySelector(".row.parting").getBoundingClientRect().top`
	page.holds("the runs start level", `(window.before = `+top+`, `+partingsAreLevel+`)`)
	for _, side := range []string{"first", "last"} {
		page.holds("it scrolls", `(window.before = `+top+`, document.querySelector(".diagram:`+side+`-child .scroller").scrollTop -= 40, true)`)
		page.eventually("the rows move", top+` > window.before + 30`)
		page.holds("the runs stay level when the "+side+" is scrolled", partingsAreLevel)
	}
	page.click("#first")
	page.click("#parting")
	page.shows(".row.current", "the runs part here")
}
