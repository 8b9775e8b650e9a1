// Package page writes runs as one self-contained HTML page. The Go side only lays the data out: the scripts in assets draw it.
package page

import (
	"embed"
	"encoding/json"
	"html/template"
	"io"
	"io/fs"
	"strings"

	"github.com/txnsim/txnsim/scenarios/explain/internal/tale"
)

// A Document is what a page shows.
type Document struct {
	Title   string
	Intro   []string
	Defects []string
	Source  string // the scenario's file
	// Runs are the run and, if it has defects, the same scenario without them.
	Runs []Run
}

// A Run is one run, and what its story makes of it.
type Run struct {
	Label      string
	Tale       *tale.Tale
	Story      []Line
	Parting    *tale.Note
	Violations []Violation
	Closing    []string
}

// A Line is a note that the story tells, in the story's words.
type Line struct {
	Note  *tale.Note
	Text  string
	Cause bool // of the first violation
}

// A Violation is a broken rule, which the page puts after an event.
type Violation struct {
	Event              int
	Kind, Rule, Detail string
}

//go:embed assets
var assets embed.FS

var shell = template.Must(template.ParseFS(assets, "assets/page.html"))

// The scripts share one scope, and the last starts the page.
var (
	styles  = []string{"theme.css", "layout.css", "diagram.css", "state.css"}
	scripts = []string{"dom.js", "run.js", "selection.js", "lanes.js", "diagram.js", "state.js", "story.js", "scrubber.js", "main.js"}
)

func join(names []string) (string, error) {
	var all strings.Builder
	for _, name := range names {
		text, err := fs.ReadFile(assets, "assets/"+name)
		if err != nil {
			return "", err
		}
		all.Write(text)
	}
	return all.String(), nil
}

// Write writes the page.
func Write(w io.Writer, d Document) error {
	style, err := join(styles)
	if err != nil {
		return err
	}
	script, err := join(scripts)
	if err != nil {
		return err
	}
	texts := newTable[string]()
	runs := make([]*layout, len(d.Runs))
	for i, run := range d.Runs {
		runs[i] = layOut(run, texts)
	}
	// Marshal escapes every <, so no text of a user's can end the script element.
	data, err := json.Marshal(struct {
		Texts []string  `json:"texts"`
		Runs  []*layout `json:"runs"`
	}{texts.items, runs})
	if err != nil {
		return err
	}
	return shell.Execute(w, struct {
		Document
		Style        template.CSS
		Script, Data template.JS
	}{d, template.CSS(style), template.JS(script), template.JS(data)}) //nolint:gosec // Two are the page's own, and the third is escaped.
}

// A table numbers values in the order that it meets them. Number 0 is the zero value.
type table[T comparable] struct {
	items   []T
	numbers map[T]int
}

func newTable[T comparable]() *table[T] {
	var zero T
	return &table[T]{[]T{zero}, map[T]int{zero: 0}}
}

func (t *table[T]) number(item T) int {
	n, ok := t.numbers[item]
	if !ok {
		n = len(t.items)
		t.items, t.numbers[item] = append(t.items, item), n
	}
	return n
}
