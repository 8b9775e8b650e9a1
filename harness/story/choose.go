package story

import (
	"cmp"
	"slices"

	"github.com/txnsim/txnsim/harness/story/transcript"
)

// A story aims at shortStory lines, and drops nothing that is close to the violation until it passes longStory.
const shortStory, longStory = 20, 32

// An attempt is one way to tell a story: the furthest rank that it keeps, whether it folds tightly, and how many lines it may take.
type attempt struct {
	furthest rank
	tight    bool
	room     int
}

var (
	failureAttempts = []attempt{
		{distant, false, shortStory}, {distant, true, shortStory + 5}, {nearby, true, shortStory + 10},
		{scripted, true, longStory}, {closest, true, longStory},
	}
	filteredAttempts = []attempt{{distant, false, longStory}, {distant, true, longStory}}
)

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
	ranks := s.ranks(notes)
	// A further rank often adds no note, so what has been folded goes by how many notes it had.
	type folding struct {
		notes int
		tight bool
	}
	folded := map[folding][]line{}
	kept := make([]*transcript.Note, 0, len(notes))
	upTo := func(furthest rank, tight bool) []line {
		kept = kept[:0]
		for i, n := range notes {
			if ranks[i] <= furthest {
				kept = append(kept, n)
			}
		}
		way := folding{len(kept), tight}
		if folded[way] == nil {
			folded[way] = s.fold(kept, tight)
		}
		return folded[way]
	}
	commented := slices.ContainsFunc(notes, func(n *transcript.Note) bool { return n.Kind == transcript.Comment })
	attempts := failureAttempts
	switch {
	case f.narrows():
		attempts = filteredAttempts
	case commented || !s.focus.broken:
		// Every step of the script is told, and a little of what goes on around them.
		tight := !commented && len(upTo(scripted, false)) > 2*longStory
		room := len(upTo(scripted, tight)) + shortStory
		attempts = []attempt{{distant, tight, room}, {nearby, tight, room + shortStory}, {scripted, tight, room}}
	}
	var lines []line
	for _, a := range attempts {
		lines = upTo(a.furthest, a.tight)
		if len(lines) <= a.room {
			return lines
		}
	}
	return s.trim(lines)
}

// ranks ranks each note. With no violation to lead up to, the first faults stand for the rest.
func (s *Story) ranks(notes []*transcript.Note) []rank {
	ranks := make([]rank, len(notes))
	faults := 0
	for i, n := range notes {
		ranks[i] = s.rank(n)
		if ranks[i] != nearby || s.focus.broken {
			continue
		}
		faults++
		if faults > shortStory {
			ranks[i] = distant
		}
	}
	return ranks
}

// pinned reports whether a note is told whatever else has to go.
func (s *Story) pinned(n *transcript.Note) bool {
	return n.Kind == transcript.Comment || n == s.parting.here
}

func (s *Story) rank(n *transcript.Note) rank {
	if s.pinned(n) {
		return closest
	}
	return s.focus.rank(n)
}

// trim keeps the lines about the violation's own transactions, and then the latest before it.
func (s *Story) trim(lines []line) []line {
	const pinned, involved, onKeys, others, afterwards = 0, 1, 2, 3, 4
	distance := func(l line) int {
		switch {
		case s.pinned(l.Note):
			return pinned
		case l.At > s.focus.until:
			return afterwards
		case s.focus.involves(l.Note):
			return involved
		case !l.Keyless():
			return onKeys
		}
		return others
	}
	slices.SortStableFunc(lines, func(a, b line) int {
		order := cmp.Compare(distance(a), distance(b))
		if order != 0 || !s.focus.broken || distance(a) == afterwards {
			return order
		}
		return cmp.Compare(b.Row, a.Row)
	})
	lines = lines[:longStory]
	slices.SortFunc(lines, func(a, b line) int { return cmp.Compare(a.Row, b.Row) })
	return lines
}
