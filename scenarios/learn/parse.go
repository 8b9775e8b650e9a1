package learn

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/txnsim/txnsim/checker/textfile"
	"github.com/txnsim/txnsim/scenarios"
)

// marker matches what can start a line of the opening comment. A line without one goes on from the line before.
var marker = regexp.MustCompile(`(?i)^(?:(Question|Break|Change|Answer|Then|Challenge|Hint):\s*|(\([ x]?\))\s*|([-+])\s+)`)

// mostChoices is as many as there are letters to name them by.
const mostChoices = 26

// Parse reads a lesson or a challenge. The file's name, less any leading number, becomes its name.
func Parse(file string, r io.Reader) (*Lesson, error) {
	source, err := io.ReadAll(textfile.NewReader(r))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	l := &Lesson{Source: string(source)}
	_, l.Name = splitFileName(file)
	// This comes first, so that a mistake in a step is reported at its line of the file.
	if _, err := scenarios.Parse(file, strings.NewReader(l.Source)); err != nil {
		return nil, err
	}
	if err := l.parse(); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return l, nil
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// split returns the lines of the opening comment without their marks, and the file's other lines.
// The comment ends at an empty line, unless the next paragraph starts with a marker.
func (l *Lesson) split() (header, body []string) {
	lines := strings.Split(strings.TrimSpace(lineEnds.Replace(l.Source)), "\n")
	end := 0
	for i, line := range lines {
		text, isComment := strings.CutPrefix(strings.TrimSpace(line), "#")
		text = strings.TrimSpace(text)
		if !isComment && text == "" {
			continue
		}
		if !isComment || i > end && !marker.MatchString(text) {
			break
		}
		header = append(header, text)
		end = i + 1
	}
	return header, lines[end:]
}

func (l *Lesson) parse() error {
	header, body := l.split()
	if len(header) == 0 || header[0] == "" || marker.MatchString(header[0]) {
		return errors.New("a lesson starts with its title, as a comment")
	}
	l.Title = header[0]
	prose := &l.Introduction
	for _, line := range header[1:] {
		parts := marker.FindStringSubmatch(line)
		if parts == nil {
			*prose = strings.TrimSpace(*prose + " " + line)
			continue
		}
		prose = l.add(strings.ToLower(strings.Join(parts[1:], "")), line[len(parts[0]):])
		if prose == nil {
			return fmt.Errorf("%q is out of place", line)
		}
	}
	if l.Challenge != nil {
		return l.stageChallenge(body)
	}
	if len(l.Acts) == 0 {
		return errors.New(`its opening comment has no "Question:" and no "Challenge:"`)
	}
	for i := range l.Acts {
		if err := l.stage(&l.Acts[i], body); err != nil {
			return fmt.Errorf("%q: %w", l.Acts[i].Question, err)
		}
	}
	return nil
}

// add takes a line that has a marker, and returns where its text went, or nil if it cannot stand there.
func (l *Lesson) add(mark, text string) *string {
	kind := Kind(mark)
	switch {
	case mark == "challenge" && l.Challenge == nil && l.Acts == nil:
		l.Challenge = &Challenge{Task: text}
		return &l.Challenge.Task
	case mark == "hint" && l.Challenge != nil && l.Challenge.Hint == "":
		l.Challenge.Hint = text
		return &l.Challenge.Hint
	case l.Challenge != nil:
		return nil
	case kind == AsWritten || kind == Broken || kind == Changed:
		l.Acts = append(l.Acts, Act{Kind: kind, Question: text})
		return &l.Acts[len(l.Acts)-1].Question
	case l.Acts == nil:
		return nil
	}
	return l.Acts[len(l.Acts)-1].add(mark, text)
}

func (a *Act) add(mark, text string) *string {
	switch mark {
	case "()", "( )", "(x)":
		a.Choices = append(a.Choices, Choice{text, mark == "(x)"})
		return &a.Choices[len(a.Choices)-1].Text
	case "-", "+":
		if a.Kind == AsWritten {
			return nil
		}
		if len(a.Edits) == 0 || mark == "-" && a.Edits[len(a.Edits)-1].New != nil {
			a.Edits = append(a.Edits, Edit{})
		}
		e := &a.Edits[len(a.Edits)-1]
		lines := map[string]*[]string{"-": &e.Old, "+": &e.New}[mark]
		*lines = append(*lines, oneSpaced(text))
		return &(*lines)[len(*lines)-1]
	case "answer", "then":
		a.Answer = text
		return &a.Answer
	}
	return nil
}

// stage builds an act's scenario. A variation drops the narration, which was written for another outcome.
func (l *Lesson) stage(a *Act, body []string) (err error) {
	right := 0
	for _, choice := range a.Choices {
		if choice.Right {
			right++
		}
	}
	if right != 1 || len(a.Choices) < 2 || len(a.Choices) > mostChoices {
		return fmt.Errorf(`a question needs from 2 to %d choices: the right one after "(x)", and each other after "( )"`, mostChoices)
	}
	a.Text = strings.TrimSpace(strings.Join(body, "\n")) + "\n"
	if a.Kind != AsWritten {
		lines := steps(body)
		for _, e := range a.Edits {
			if lines, err = e.apply(lines); err != nil {
				return err
			}
		}
		a.Text = strings.Join(lines, "\n") + "\n"
	}
	// The title keeps a first paragraph of narration from being taken for the file's opening comment.
	a.Text = "# " + l.Title + "\n\n" + a.Text
	a.Scenario, err = scenarios.Parse(l.File(), strings.NewReader(a.Text))
	return err
}
