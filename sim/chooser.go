package sim

// A Chooser makes every decision that a run leaves open: which pending event goes next, and each random draw.
// A run with no Chooser takes events in the order of their times, and draws from its seed.
// Package choose has choosers that record, replay, enumerate and prioritise.
type Chooser interface {
	// Pick returns the index of the event to run next. It is asked before every event, even if there is only one.
	// The events are sorted by time, so 0 is what a run with no Chooser does. The slice is reused after the call.
	Pick(pending []Pending) int
	// Decide returns the answer to a draw. Returning d.Drawn is what a run with no Chooser does.
	Decide(d Decision) uint64
}

// SetChooser hands the run's decisions to c from now on. Nil gives them back to the seed.
func (s *Sim) SetChooser(c Chooser) { s.chooser = c }

// Seeded is the Chooser that changes nothing. Embed it in one that makes only some of the decisions.
type Seeded struct{}

// Pick returns the event that is due first.
func (Seeded) Pick([]Pending) int { return 0 }

// Decide returns the seed's answer.
func (Seeded) Decide(d Decision) uint64 { return d.Drawn }

// A Decision is one random draw.
type Decision struct {
	Kind DecisionKind
	// Stream names the random stream, such as "link s1 s2", "disk s1" or "machine s1".
	Stream string
	// N is the number of possible answers, which count from 0. It is 0 for RawBits, where any answer is possible.
	N uint64
	// Drawn is the seed's answer. The stream moves on whether or not the chooser takes it.
	Drawn uint64
}

// A DecisionKind says what a draw decides.
type DecisionKind string

// The kinds of decision.
const (
	// Latency is how long a message, a stage or a sync takes.
	Latency DecisionKind = "latency"
	// Timeout is how long a program waits, such as before an election or a retry.
	Timeout DecisionKind = "timeout"
	// NetworkFault is whether a flaky network harms a message: 0 for no, and 1 for yes.
	NetworkFault DecisionKind = "network-fault"
	// NetworkHarm is what that harm is: 0 for a loss, 1 for a delay, and 2 for a duplicate.
	NetworkHarm DecisionKind = "network-harm"
	// DiskLoss is what a crash does to the bytes that were not synced: 0 keeps them, 1 loses them, and 2 tears them.
	DiskLoss DecisionKind = "disk-loss"
	// DiskTear is where a torn write is damaged, and then where it ends.
	DiskTear DecisionKind = "disk-tear"
	// Option is a program's choice among a few alternatives.
	Option DecisionKind = "option"
	// RawBits are 64 bits for a *rand.Rand, which does not say what they are for. It draws again until it gets bits
	// that it can use, so a chooser must not keep giving it the same ones.
	RawBits DecisionKind = "raw-bits"
)
