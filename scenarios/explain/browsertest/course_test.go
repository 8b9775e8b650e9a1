package browsertest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/txnsim/txnsim/scenarios/learn"
)

// writeLostLock writes a course of one lesson, with no playground, and returns its folder.
func writeLostLock(t *testing.T) string {
	t.Helper()
	lessons, err := learn.Lessons()
	if err != nil {
		t.Fatal(err)
	}
	lesson, err := learn.Find(lessons, "lost-lock")
	if err != nil {
		t.Fatal(err)
	}
	files, err := learn.Site{Listed: lessons, Built: []*learn.Lesson{lesson}, Seed: 1}.Render(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	folder := t.TempDir()
	for _, file := range files {
		if err := os.WriteFile(filepath.Join(folder, file.Name), file.Data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

// serveFolder returns the address of a server on loopback.
func serveFolder(t testing.TB, folder string) string {
	t.Helper()
	server := httptest.NewServer(http.FileServer(http.Dir(folder)))
	t.Cleanup(server.Close)
	return server.URL
}

func (t *tab) follow(selector string) {
	t.Helper()
	t.do(chromedp.Navigate(evaluate[string](t, fmt.Sprintf(`document.querySelector(%q).href`, selector))))
}

func TestTheCourseRemembers(t *testing.T) {
	folder := writeLostLock(t)
	page := newTab(t)
	for _, site := range []string{(&url.URL{Scheme: "file", Path: folder}).String(), serveFolder(t, folder)} {
		page.do(chromedp.Navigate(site + "/lost-lock.html"))
		page.hides("p", "safety rests on prewrite")
		// The keyboard alone picks the third choice, and then the first of the next question.
		page.press(kb.Tab + kb.Tab + kb.ArrowDown + kb.ArrowDown + kb.Enter)
		page.shows(".question .reaction", "You were right")
		page.press(kb.Tab + kb.Tab + " " + kb.Enter)
		page.shows(".break .reaction", "Not quite")
		page.shows(".break .terms", "marks the first thing")

		page.follow(`a[href$="run-2.html"]`)
		page.follow("#origin")
		page.shows(".break .reaction", "Not quite")
		page.hides(".change p", "T1 does")
		page.holds("the download has the steps and no answer",
			`/crash s1/.test(text = decodeURIComponent(document.querySelector("a[download]").href)) && !/=>|Answer/.test(text)`)
		page.click(".change input")
		page.click(".change button")
		page.do(chromedp.Navigate(site + "/index.html"))
		page.shows(".done", "done, 2 of 3 right")
	}
	page.suitsEveryone()
	page.follow(".done a")
	page.suitsEveryone()
}
