package learn

import (
	"bytes"
	"context"
	"embed"
	"fmt"
	"html/template"
	"strings"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/scenarios/explain"
	"github.com/txnsim/txnsim/sim"
)

//go:embed site
var siteFiles embed.FS

var siteTemplates = template.Must(template.ParseFS(siteFiles, "site/*.html"))

// A File is one file of a site.
type File struct {
	Name string
	Data []byte
}

type lessonPage struct {
	*Lesson
	Previous, Next *Lesson
	Told           []toldAct
}

type toldAct struct {
	*Act
	Story, Page string
}

// Site returns lessons as static pages that need no network, with index.html first. Each act links
// to the page that steps through its run. It fails if a run does not bear its answer out.
func Site(ctx context.Context, lessons []*Lesson, seed sim.Seed) ([]File, error) {
	var s site
	if err := s.render("index.html", "index.html", lessons, nil); err != nil {
		return nil, err
	}
	for _, name := range []string{"course.css", "course.js"} {
		data, err := siteFiles.ReadFile("site/" + name)
		if err != nil {
			return nil, err
		}
		s = append(s, File{name, data})
	}
	for i, l := range lessons {
		page := &lessonPage{Lesson: l}
		if i > 0 {
			page.Previous = lessons[i-1]
		}
		if i+1 < len(lessons) {
			page.Next = lessons[i+1]
		}
		if err := s.addLesson(ctx, page, seed); err != nil {
			return nil, err
		}
	}
	return s, nil
}

type site []File

func (s *site) addLesson(ctx context.Context, page *lessonPage, seed sim.Seed) error {
	for i := range page.Acts {
		var run bytes.Buffer
		story, err := explain.WritePage(ctx, &run, page.Acts[i].under(seed))
		if err != nil {
			return err
		}
		if story.Result.Verdict != checker.Pass {
			return fmt.Errorf("lesson %s does not go as it says under seed %d", page.Name, seed)
		}
		var text strings.Builder
		if err := story.Text(&text, explain.Filter{}); err != nil {
			return err
		}
		name := fmt.Sprintf("%s.run-%d.html", page.Name, i+1)
		page.Told = append(page.Told, toldAct{&page.Acts[i], text.String(), name})
		*s = append(*s, File{name, run.Bytes()})
	}
	*s = append(*s, File{page.File(), []byte(page.Source)})
	return s.render(page.Name+".html", "lesson.html", nil, page)
}

func (s *site) render(name, layout string, lessons []*Lesson, page *lessonPage) error {
	var out bytes.Buffer
	err := siteTemplates.ExecuteTemplate(&out, layout, struct {
		Lessons []*Lesson
		Page    *lessonPage
	}{lessons, page})
	*s = append(*s, File{name, out.Bytes()})
	return err
}
