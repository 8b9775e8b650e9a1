package corpus

import (
	"maps"
	"runtime"
	"slices"
	"sync"

	"github.com/txnsim/txnsim/sim"
)

// A Tape is the answers that a generator got while it drew one scenario, by the place that asked and in order.
// Any tape gives a scenario that the generator could have drawn, so a changed tape cannot cause a false alarm.
//
// In one list, an answer that led to one more question would shift all later answers to other questions. By place,
// a scenario keeps its settings when its steps change, and a stored tape keeps most of its meaning in another build.
type Tape map[question][]int

// crossed returns a tape that has, for each question, the answers of one of the two.
func (t Tape) crossed(other Tape, random sim.Choices) Tape {
	child := Tape{}
	maps.Copy(child, t)
	for _, q := range slices.Sorted(maps.Keys(other)) {
		if child[q] == nil || sim.Chance(random, 50) {
			child[q] = other[q]
		}
	}
	return child
}

// A question is a digest of the functions that asked, and of the number of possible answers.
type question uint64

// callers are enough to see past the helpers of package sim, and past a generator's own.
type callers [3]uintptr

// places caches the digest of each callers, since finding their names is slow.
var places sync.Map

// askedQuestion must be called by Player.IntN.
func askedQuestion(n int) question {
	const skipped = 3 // Callers, this function and IntN
	var stack callers
	runtime.Callers(skipped, stack[:])
	place, known := places.Load(stack)
	if !known {
		place = stack.digest()
		places.Store(stack, place)
	}
	return question(place.(sim.Digest).With(uint64(n)))
}

func (c callers) digest() (d sim.Digest) {
	frames := runtime.CallersFrames(c[:])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		d = d.WithText(frame.Function)
	}
	return d
}

// A Player answers a generator from a tape, and draws what the tape does not have. It implements sim.Choices.
type Player struct {
	tape, played Tape
	random       sim.Choices
	// redrawnPerMille is how many answers in a thousand are drawn anew, though the tape has them.
	redrawnPerMille int
}

// IntN implements sim.Choices.
func (p *Player) IntN(n int) int {
	q := askedQuestion(n)
	answers, next := p.tape[q], len(p.played[q])
	answer := p.random.IntN(n)
	// A file may hold any number.
	if next < len(answers) && answers[next] >= 0 && answers[next] < n && p.random.IntN(1000) >= p.redrawnPerMille {
		answer = answers[next]
	}
	p.played[q] = append(p.played[q], answer)
	return answer
}

// Played returns the answers so far.
func (p *Player) Played() Tape { return p.played }
