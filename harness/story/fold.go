package story

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/txnsim/txnsim/harness/story/transcript"
	"github.com/txnsim/txnsim/sim"
)

// A line of the story is one note, with those that were folded into it.
type line struct {
	*transcript.Note
	text   string
	folded []*transcript.Note
	// machines are those of a group of notes.
	machines []string
	// repeats counts the later rounds of a retry loop, the last of which was at lastRepeat.
	repeats    int
	lastRepeat time.Duration
}

func (s *Story) sentence(l line) string {
	switch {
	case l.Kind == transcript.Comment:
		return s.narration(l.text)
	case l.repeats > 0:
		return s.run.Punctuate(fmt.Sprintf("%s (%d times, until %s)", l.text, l.repeats+1, transcript.Clock(l.lastRepeat)))
	}
	return s.run.Punctuate(l.text)
}

// fold makes one line of a step that nothing interrupted, and of the rounds of a retry loop.
// If tight, a step's phases count as routine too.
func (s *Story) fold(notes []*transcript.Note, tight bool) []line {
	lines := make([]line, 0, len(notes))
	round := map[sim.Digest]int{} // the lines since anything new began
	forget := func() {
		if len(round) > 0 {
			round = map[sim.Digest]int{}
		}
	}
	for _, n := range notes {
		l := line{Note: n, text: n.Text}
		dispensable := tight && !s.pinned(n)
		var id sim.Digest
		if n.Kind == transcript.Work {
			id = repeatID(n)
		}
		earlier, repeats := round[id]
		switch {
		case n.Kind == transcript.Answer:
			forget()
			lines, l = s.absorb(lines, l, tight)
			if dispensable && n.Spare {
				continue
			}
		case dispensable && (n.Spare || n.Kind == transcript.Cluster && n.Weight == transcript.Routine):
			continue
		case n.Kind != transcript.Work:
			forget()
		case s.pinned(n):
		case repeats:
			lines[earlier].repeats++
			lines[earlier].lastRepeat = n.At
			lines[earlier].folded = append(lines[earlier].folded, n)
			continue
		case s.joinGroup(lines, n):
			continue
		case dispensable && n.Weight == transcript.Routine && n.Step == nil && !s.focus.central(n):
			continue
		default:
			round[id] = len(lines)
		}
		lines = append(lines, l)
	}
	return lines
}

// repeatID is the same for the rounds of one retry loop.
func repeatID(n *transcript.Note) sim.Digest {
	id := n.Identity().With(n.Timestamp).With(uint64(n.Weight))
	for _, txn := range n.Txns {
		id = id.With(uint64(txn))
	}
	return id
}

// joinGroup adds a note to a line of its group, and reports whether it found one. It looks back only over its own client's work,
// so that nothing is told out of order with what another client did.
func (s *Story) joinGroup(lines []line, n *transcript.Note) bool {
	const furthest = 8
	if n.Group == nil {
		return false
	}
	for i := len(lines) - 1; i >= max(0, len(lines)-furthest); i-- {
		l := &lines[i]
		if l.Kind != transcript.Work || l.Client != n.Client || s.pinned(l.Note) {
			return false
		}
		if l.Group == nil || l.Group.Start != n.Group.Start {
			continue
		}
		if l.machines == nil {
			l.machines = []string{l.Group.Machine}
		}
		if !slices.Contains(l.machines, n.Group.Machine) {
			l.machines = append(l.machines, n.Group.Machine)
		}
		l.folded = append(l.folded, n)
		l.text = l.Group.Start + transcript.Join(l.machines)
		return true
	}
	return false
}

// absorb folds into an answer the routine work just before it and then, if it has come to it, the step's start.
func (s *Story) absorb(lines []line, answer line, tight bool) ([]line, line) {
	absorbable := func(l line) bool {
		// With no clause to leave behind, a phase of the violation's own transactions would vanish.
		keepsPhase := !tight || l.Group != nil && s.focus.involves(l.Note)
		return l.Step == answer.Step && l.Weight == transcript.Routine && (!l.Phase || !keepsPhase) && !s.pinned(l.Note)
	}
	end := len(lines)
	for answer.Step != nil && end > 0 && absorbable(lines[end-1]) {
		end--
	}
	parts := lines[end:]
	wholeStep := end > 0 && lines[end-1].Note == answer.Step && answer.Short != ""
	if wholeStep {
		end--
		answer.text = answer.Short
	} else if slices.ContainsFunc(parts, func(l line) bool { return l.Phase }) {
		return lines, answer
	}
	answer.text += clausesOf(parts)
	for _, l := range lines[end:] {
		answer.folded = append(answer.folded, l.Note)
		answer.folded = append(answer.folded, l.folded...)
	}
	return lines[:end], answer
}

// clausesOf joins the short forms of a step's work, each once.
func clausesOf(parts []line) string {
	var clauses strings.Builder
	seen := map[string]bool{"": true}
	for _, l := range parts {
		if seen[l.Short] {
			continue
		}
		seen[l.Short] = true
		if !l.Phase {
			clauses.WriteString(";")
		}
		clauses.WriteString(" " + l.Short)
	}
	return clauses.String()
}
