package learn

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/txnsim/txnsim/scenarios"
)

// marker matches what can start a line of the opening comment. A line without one goes on from the line before.
var marker = regexp.MustCompile(`^(Question:|Break:|Change:|Answer:|Then:|\([ x]\)|[-+]) `)

// split returns the lines of the opening comment without their marks, and the file's other lines.
func (l *Lesson) split() (header, body []string) {
	body = strings.Split(strings.ReplaceAll(l.Source, "\r", ""), "\n")
	for len(body) > 0 && strings.HasPrefix(body[0], "#") {
		header, body = append(header, strings.TrimSpace(body[0][1:])), body[1:]
	}
	return header, body
}

func (l *Lesson) parse() error {
	header, body := l.split()
	if len(header) == 0 {
		return errors.New("a lesson starts with its title, as a comment")
	}
	l.Title = header[0]
	prose := &l.Introduction
	for _, line := range header[1:] {
		mark := marker.FindString(line)
		text := line[len(mark):]
		if mark = strings.TrimSpace(mark); mark != "" {
			if prose = l.add(mark, text); prose == nil {
				return fmt.Errorf("%q is out of place", line)
			}
		} else if text != "" {
			*prose = strings.TrimSpace(*prose + " " + text)
		}
	}
	for i := range l.Acts {
		if err := l.stage(&l.Acts[i], body); err != nil {
			return err
		}
	}
	return nil
}

// add takes a line that has a marker, and returns where its text went.
func (l *Lesson) add(mark, text string) *string {
	if kind := Kind(strings.ToLower(strings.TrimSuffix(mark, ":"))); slices.Contains([]Kind{AsWritten, Broken, Changed}, kind) {
		l.Acts = append(l.Acts, Act{Kind: kind, Question: text})
		return &l.Acts[len(l.Acts)-1].Question
	}
	if len(l.Acts) == 0 {
		return nil
	}
	switch a := &l.Acts[len(l.Acts)-1]; mark {
	case "( )", "(x)":
		a.Choices = append(a.Choices, Choice{text, mark == "(x)"})
		return &a.Choices[len(a.Choices)-1].Text
	case "-", "+":
		if len(a.Edits) == 0 || mark == "-" && a.Edits[len(a.Edits)-1].New != nil {
			a.Edits = append(a.Edits, Edit{})
		}
		e := &a.Edits[len(a.Edits)-1]
		lines := map[string]*[]string{"-": &e.Old, "+": &e.New}[mark]
		*lines = append(*lines, text)
		return &(*lines)[len(*lines)-1]
	default:
		a.Answer = text
		return &a.Answer
	}
}

// stage builds an act's scenario. A variation drops the narration, which was written for another outcome.
func (l *Lesson) stage(a *Act, body []string) (err error) {
	source := l.Source
	if a.Kind != AsWritten {
		lines := steps(body)
		for _, e := range a.Edits {
			if lines, err = e.apply(lines); err != nil {
				return err
			}
		}
		source = strings.Join(lines, "\n")
	}
	if a.Scenario, err = scenarios.Parse(l.File(), strings.NewReader(source)); err != nil {
		return err
	}
	a.Scenario.Comments = nil // they have the answers
	return nil
}
