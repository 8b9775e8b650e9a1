package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/txnsim/txnsim/scenarios/explain/internal/tale"
)

// A line of the story is one note, with those that were folded into it.
type line struct {
	*tale.Note
	text    string
	covers  []*tale.Note
	repeats int
	last    time.Duration // of the repeats
}

func (l line) sentence() string {
	switch {
	case l.Kind == tale.Narration:
		return l.text
	case l.repeats > 0:
		return tale.Punctuate(fmt.Sprintf("%s (%d times, until %s)", l.text, l.repeats+1, tale.Clock(l.last)))
	}
	return tale.Punctuate(l.text)
}

// The story aims at short lines, and drops nothing that is close to the violation until it passes long.
const short, long = 20, 32

// lines chooses what to tell. It gives up detail first, and then what is furthest from the violation or the script.
func (s *Story) lines(f Filter) []line {
	notes := s.passing(f)
	if f.All {
		lines := make([]line, len(notes))
		for i, n := range notes {
			lines[i] = line{Note: n, text: n.Text}
		}
		return lines
	}
	ranks, sampled := make([]rank, len(notes)), 0
	for i, n := range notes {
		// With no violation to lead up to, the first faults stand for the rest.
		if ranks[i] = s.rank(n); ranks[i] == nearby && !s.focus.broken {
			if sampled++; sampled > short {
				ranks[i] = distant
			}
		}
	}
	upTo := func(most rank, hard bool) []line {
		var kept []*tale.Note
		for i, n := range notes {
			if ranks[i] <= most {
				kept = append(kept, n)
			}
		}
		return s.fold(kept, hard)
	}
	type attempt struct {
		most rank
		hard bool
		room int
	}
	attempts := []attempt{{distant, false, short}, {distant, true, short + 5}, {nearby, true, short + 10}, {scripted, true, long}, {cause, true, long}}
	switch narrated := slices.ContainsFunc(notes, func(n *tale.Note) bool { return n.Kind == tale.Narration }); {
	case f.narrows():
		attempts = []attempt{{distant, false, long}, {distant, true, long}}
	case narrated || !s.focus.broken:
		// Every step of the script is told, and a little of what goes on around them.
		hard := !narrated && len(upTo(scripted, false)) > 2*long
		room := len(upTo(scripted, hard)) + short
		attempts = []attempt{{distant, hard, room}, {nearby, hard, room + short}, {scripted, hard, room}}
	}
	var lines []line
	for _, a := range attempts {
		if lines = upTo(a.most, a.hard); len(lines) <= a.room {
			return lines
		}
	}
	return s.trim(lines)
}

// pinned reports whether a note is told whatever else has to go.
func (s *Story) pinned(n *tale.Note) bool { return n.Kind == tale.Narration || n == s.parting.here }

func (s *Story) rank(n *tale.Note) rank {
	if s.pinned(n) {
		return cause
	}
	return s.focus.rank(n)
}

// trim keeps the lines about the violation's own transactions, and then the latest before it.
func (s *Story) trim(lines []line) []line {
	const afterwards = 4
	distance := func(l line) int {
		switch {
		case s.pinned(l.Note):
			return 0
		case l.At > s.focus.until:
			return afterwards
		case s.focus.involves(l.Note):
			return 1
		case !keyless(l.Note):
			return 2
		}
		return 3
	}
	slices.SortStableFunc(lines, func(a, b line) int {
		if order := cmp.Compare(distance(a), distance(b)); order != 0 || !s.focus.broken || distance(a) == afterwards {
			return order
		}
		return cmp.Compare(b.Event, a.Event)
	})
	lines = lines[:long]
	slices.SortFunc(lines, func(a, b line) int { return cmp.Or(cmp.Compare(a.Event, b.Event), cmp.Compare(a.Kind, b.Kind)) })
	return lines
}

// fold makes one line of a step that nothing interrupted, and of the rounds of a retry loop.
// If hard, a commit's phases count as routine too.
func (s *Story) fold(notes []*tale.Note, hard bool) (lines []line) {
	round := map[string]int{} // the lines since anything new began
	for _, n := range notes {
		l := line{Note: n, text: n.Text}
		switch i, again := round[n.Text]; {
		case n.Kind == tale.Answer:
			clear(round)
			if lines, l = s.absorb(lines, l, hard); hard && n.Spare && !s.pinned(n) {
				continue
			}
		case hard && !s.pinned(n) && (n.Spare || n.Kind == tale.Cluster && n.Weight == tale.Routine):
			continue
		case n.Kind != tale.Work:
			clear(round)
		case s.pinned(n):
		case again:
			lines[i].repeats, lines[i].last, lines[i].covers = lines[i].repeats+1, n.At, append(lines[i].covers, n)
			continue
		case hard && n.Weight == tale.Routine && n.Step == nil && (!s.focus.involves(n) || !s.focus.touches(n)):
			continue
		default:
			round[n.Text] = len(lines)
		}
		lines = append(lines, l)
	}
	return lines
}

// absorb takes into an answer the routine work just before it and then, if it has come to it, the step's start.
func (s *Story) absorb(lines []line, answer line, hard bool) ([]line, line) {
	end := len(lines)
	for ; end > 0 && answer.Step != nil; end-- {
		l := lines[end-1]
		if l.Step != answer.Step || l.Weight != tale.Routine || l.Phase && !hard || s.pinned(l.Note) {
			break
		}
	}
	parts := lines[end:]
	if whole := end > 0 && lines[end-1].Note == answer.Step && answer.Short != ""; whole {
		end--
		answer.text = answer.Short
	} else if slices.ContainsFunc(parts, func(l line) bool { return l.Phase }) {
		return lines, answer
	}
	var clauses []string
	for _, l := range parts {
		clause := "; " + l.Short
		if l.Phase {
			clause = " " + l.Short
		}
		if l.Short != "" && !slices.Contains(clauses, clause) {
			clauses = append(clauses, clause)
		}
	}
	for _, l := range lines[end:] {
		answer.covers = append(append(answer.covers, l.Note), l.covers...)
	}
	answer.text += strings.Join(clauses, "")
	return lines[:end], answer
}
