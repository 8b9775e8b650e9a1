package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/story"
)

func TestTheStoryShowsTheBug(t *testing.T) {
	const file = `
		defect no-fencing
		hold slow write.request nth=1
		c1 increment
		c1 increment
		c1 increment`
	plan, err := harness.Parse(system, "bug.sim", strings.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	var page, text strings.Builder
	told, err := story.WritePage(t.Context(), &page, plan)
	if err == nil {
		err = told.Text(&text, story.Filter{})
	}
	if err != nil {
		t.Fatal(err)
	}
	inOrder := regexp.MustCompile(`(?s)` + strings.Join([]string{
		`is held`, `c1#3 ends increment => 2`, `token 1, count 1\) from c1 reaches storage at last`, `\? Without the defect`,
		`Broken rule: lost-increment`, `c1#3 and the checker both counted to 2`,
	}, ".*"))
	if !inOrder.MatchString(text.String()) {
		t.Errorf("the story does not match %s:\n%s", inOrder, &text)
	}
	if !strings.Contains(page.String(), `"servers":["leases","storage"]`) {
		t.Error("the page lacks the servers' lanes")
	}
}
