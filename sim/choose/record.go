// Package choose has choosers: they record a run's decisions, replay them, enumerate them, or order events by priority.
// Give one to a run with Sim.SetChooser.
package choose

import (
	"fmt"
	"maps"
	"slices"

	"github.com/txnsim/txnsim/sim"
)

// A Record has every decision of a run. It is plain data, which can be stored as JSON, or edited to force another answer.
type Record struct {
	// Draws has the answers of each stream, in order.
	Draws map[string][]Draw
	// Picks has the events that ran ahead of one that was due sooner, in order.
	Picks []Pick
}

// A Draw is the answer to one decision.
type Draw struct {
	Kind   sim.DecisionKind
	Answer uint64 `json:",string"` // JSON numbers lose bits
}

// A Pick says which event ran at one turn. Turns count the calls to Chooser.Pick, from 0.
type Pick struct {
	Turn  int
	Event sim.EventID
}

// A Recorder notes the decisions of another chooser.
type Recorder struct {
	chooser sim.Chooser
	record  Record
	turn    int
}

// NewRecorder returns a recorder of c's decisions. To record those of the seed, pass sim.Seeded{}.
func NewRecorder(c sim.Chooser) *Recorder {
	return &Recorder{chooser: c, record: Record{Draws: map[string][]Draw{}}}
}

// Record returns the decisions. Call it when the run has ended.
func (r *Recorder) Record() Record { return r.record }

// Pick implements sim.Chooser.
func (r *Recorder) Pick(pending []sim.Pending) int {
	picked := r.chooser.Pick(pending)
	if picked != 0 {
		r.record.Picks = append(r.record.Picks, Pick{r.turn, pending[picked].ID})
	}
	r.turn++
	return picked
}

// Decide implements sim.Chooser.
func (r *Recorder) Decide(d sim.Decision) uint64 {
	answer := r.chooser.Decide(d)
	r.record.Draws[d.Stream] = append(r.record.Draws[d.Stream], Draw{d.Kind, answer})
	return answer
}

// A Replayer forces the decisions of a Record on a run, whatever its seed.
// Where the record has no answer that fits, the seed decides, and Err says so.
type Replayer struct {
	record Record
	used   map[string]int // how many draws of each stream
	picks  int            // how many of the record's picks have had their turn
	turn   int
	err    error
}

// NewReplayer returns a chooser for one run.
func NewReplayer(record Record) *Replayer { return &Replayer{record: record, used: map[string]int{}} }

// Pick implements sim.Chooser.
func (r *Replayer) Pick(pending []sim.Pending) int {
	turn := r.turn
	r.turn++
	if r.picks == len(r.record.Picks) || r.record.Picks[r.picks].Turn > turn {
		return 0
	}
	wanted := r.record.Picks[r.picks].Event
	r.picks++
	picked := slices.IndexFunc(pending, func(p sim.Pending) bool { return p.ID == wanted })
	if picked < 0 {
		r.diverge("event %d is not pending at turn %d", wanted, turn)
		return 0
	}
	return picked
}

// Decide implements sim.Chooser.
func (r *Replayer) Decide(d sim.Decision) uint64 {
	draws, i := r.record.Draws[d.Stream], r.used[d.Stream]
	r.used[d.Stream]++
	if i >= len(draws) {
		r.diverge("stream %q draws more than %d times", d.Stream, len(draws))
		return d.Drawn
	}
	if draws[i].Kind != d.Kind || d.N != 0 && draws[i].Answer >= d.N {
		r.diverge("draw %d of stream %q is a %s decision that the recorded answer does not fit", i+1, d.Stream, d.Kind)
		return d.Drawn
	}
	return draws[i].Answer
}

func (r *Replayer) diverge(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("the run does not follow its record: "+format, args...)
	}
}

// Err returns the first way in which the run left the record, or nil if it made exactly those decisions.
// Call it when the run has ended.
func (r *Replayer) Err() error {
	if r.picks < len(r.record.Picks) {
		r.diverge("it ends before turn %d", r.record.Picks[r.picks].Turn)
	}
	for _, stream := range slices.Sorted(maps.Keys(r.record.Draws)) {
		if recorded := len(r.record.Draws[stream]); r.used[stream] < recorded {
			r.diverge("stream %q draws %d times, not %d", stream, r.used[stream], recorded)
		}
	}
	return r.err
}
