package explain

import (
	"regexp"
	"slices"
	"time"

	"github.com/txnsim/txnsim/scenarios/explain/internal/tale"
)

// A parting is where a run first differs from the same scenario without its defects.
type parting struct {
	here  *tale.Note // the first thing that only the run does
	there *tale.Note // the first thing that only the sound run does
	after *tale.Note // the note of the run that there is told after; nil for the very start
	// answer is the first step of the script that ends differently in the sound run.
	answer *tale.Note
}

// A defect can shift every later timestamp, and how many transactions a client gets to run, without changing what happens.
var incidental = regexp.MustCompile(`\d+:\d+|#\d+`)

func gist(n *tale.Note) string { return incidental.ReplaceAllString(n.Text, "") }

// unmatched returns the notes of a that b has no counterpart for. Order is ignored, since timing alone can change it.
func unmatched(a, b []*tale.Note, gists map[*tale.Note]string) (rest []*tale.Note) {
	spare := map[string]int{}
	for _, n := range b {
		spare[gists[n]]++
	}
	for _, n := range a {
		if spare[gists[n]]--; spare[gists[n]] < 0 {
			rest = append(rest, n)
		}
	}
	return rest
}

func part(run, sound *tale.Tale, f *focus) (p parting) {
	gists := map[*tale.Note]string{}
	for _, n := range slices.Concat(run.Notes, sound.Notes) {
		gists[n] = gist(n)
	}
	// While the runs go in step, a repeated sentence must not be matched with a later copy of itself.
	same := 0
	for same < min(len(run.Notes), len(sound.Notes)) && gists[run.Notes[same]] == gists[sound.Notes[same]] {
		same++
	}
	ours, theirs := unmatched(run.Notes[same:], sound.Notes[same:], gists), unmatched(sound.Notes[same:], run.Notes[same:], gists)
	p.here, p.there = telling(ours, f), telling(theirs, f)
	if i := slices.IndexFunc(theirs, func(n *tale.Note) bool { return n.Kind == tale.Answer && n.Scripted && n.Client != "" }); i >= 0 {
		p.answer = theirs[i]
	}
	if p.there == nil {
		return p
	}
	// Two notes this close are alternatives, and read best side by side.
	const together = 20 * time.Millisecond
	if p.here != nil && (p.there.At-p.here.At).Abs() < together && p.here.Client == p.there.Client {
		p.after = p.here
		return p
	}
	for i, n := range run.Notes {
		if n.At > p.there.At || n.At == p.there.At && i >= same {
			break
		}
		p.after = n
	}
	if p.here != nil && p.here.At > p.there.At {
		p.here = nil // a consequence: the runs parted over something that was left out
	}
	return p
}

// telling picks the first difference that is worth a sentence.
func telling(differences []*tale.Note, f *focus) *tale.Note {
	for _, least := range []tale.Weight{tale.Routine, tale.Minor} {
		for _, n := range differences {
			if n.Weight >= least && n.Kind != tale.Narration && n.Kind != tale.Ask && n.At-time.Second <= f.until {
				return n
			}
		}
	}
	return nil
}
