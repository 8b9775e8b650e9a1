package learn

import (
	"fmt"
	"slices"
	"strings"
)

// An Edit replaces steps that follow each other. One with no Old adds set-up at the top of the file.
type Edit struct {
	Old []string `json:"old,omitempty"`
	New []string `json:"new,omitempty"`
}

func (e Edit) apply(lines []string) ([]string, error) {
	for i := range len(lines) - len(e.Old) + 1 {
		if slices.Equal(lines[i:i+len(e.Old)], e.Old) {
			return slices.Concat(lines[:i], e.New, lines[i+len(e.Old):]), nil
		}
	}
	return nil, fmt.Errorf("a variation replaces %q, which the file does not have", e.Old)
}

// steps returns the lines that are steps, with one space between words.
func steps(body []string) (lines []string) {
	for _, line := range body {
		line = oneSpaced(line)
		if line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	return lines
}

func oneSpaced(line string) string { return strings.Join(strings.Fields(line), " ") }

// causes leaves out whatever states an outcome.
func causes(lines []string) (kept []string) {
	for _, line := range lines {
		action, _, _ := strings.Cut(line, " => ")
		if !strings.HasPrefix(strings.ToLower(action), "expect ") {
			kept = append(kept, action)
		}
	}
	return kept
}

// Diff returns an act's edits, with - or + before each line.
func (a *Act) Diff() (lines []string) {
	for _, e := range a.Edits {
		for _, line := range e.Old {
			lines = append(lines, "- "+line)
		}
		for _, line := range e.New {
			lines = append(lines, "+ "+line)
		}
	}
	return lines
}
