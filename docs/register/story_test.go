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
		defect no-write-back
		drop lost store.request store=r1
		drop lost2 store.request store=r3
		c1 write 1
		hold slow query.reply store=r3
		c2 read
		release slow
		c3 read`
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
		`is lost`, `write 1 => unknown`, `! c2 ends read => 1`, `\? Without the defect, store.request from c2`, `c3 ends read => 0`,
		`Broken rule: not-linearizable`, `c3 needs the key`, `But c2 shows`,
	}, ".*"))
	if !inOrder.MatchString(text.String()) {
		t.Errorf("the story does not match %s:\n%s", inOrder, &text)
	}
	if !strings.Contains(page.String(), `"servers":["r1","r2","r3"]`) {
		t.Error("the page lacks the servers' lanes")
	}
}
