package linear

import (
	"math"
	"slices"
	"strings"

	"github.com/txnsim/txnsim/checker/history"
)

const (
	never = math.MaxInt64
	// minPiece spreads the fixed cost of a search over enough operations.
	minPiece = 32
)

// An op is an operation that may have taken effect. Values are text, so that one model serves
// registers and strings.
type op struct {
	position        int // in the history
	verb            history.Verb
	value, expected string
	call, deadline  int64
	// optional is set if the operation may never have happened.
	optional bool
}

// apply returns what the key holds after the operation, and whether its result fits what it held.
func (o *op) apply(held string) (string, bool) {
	switch o.verb {
	case history.Reads:
		return held, held == o.value
	case history.Appends:
		return held + o.value, true
	case history.Swaps:
		return o.value, held == o.expected
	}
	return o.value, true
}

// observed returns the value that the operation needs to find, if it needs one.
func (o *op) observed() (string, bool) {
	if o.verb == history.Swaps {
		return o.expected, true
	}
	return o.value, o.verb == history.Reads
}

// byKey returns each key's operations in order of their calls, without those that show and change nothing.
func byKey(h history.History) []piece {
	var positions []int
	for i := range h.Ops {
		if o := &h.Ops[i]; o.Outcome == history.OK || o.Outcome == history.Info && !o.Steps[0].IsRead() {
			positions = append(positions, i)
		}
	}
	slices.SortFunc(positions, h.ByCall)
	var keys []piece
	numbers := map[history.Value]int{}
	all := make([]op, len(positions))
	for n, i := range positions {
		o, s := &h.Ops[i], &h.Ops[i].Steps[0]
		k, known := numbers[s.Key]
		if !known {
			k = len(keys)
			numbers[s.Key] = k
			keys = append(keys, piece{})
		}
		all[n] = op{position: i, verb: s.Verb, call: o.Call, deadline: o.Deadline(), optional: o.Outcome == history.Info}
		keys[k].ops = append(keys[k].ops, &all[n])
	}
	for k := range keys {
		keys[k].noteValues(h)
	}
	return keys
}

// noteValues gives a whole key its notation, and its values in that.
func (p *piece) noteValues(h history.History) {
	p.notation = notationOf(h, p.ops)
	p.initial = p.notation.text(history.Value{})
	for _, o := range p.ops {
		step := &h.Ops[o.position].Steps[0]
		o.value = p.notation.text(step.Value)
		o.expected = p.notation.text(step.Other)
	}
}

// piecesOf prepares one key's operations for the search.
func piecesOf(h history.History, key piece) []piece {
	switch {
	case !slices.ContainsFunc(key.ops, func(o *op) bool { return o.optional }):
	case h.Workload == history.KeyValue:
		key.ops = dropUnseenText(key.ops)
	default:
		key.ops = resolveWrites(key.ops, key.initial)
	}
	return cut(key)
}

// resolveWrites settles the unknown outcomes that a register's values decide, since each that stays
// open doubles the search and prevents every later cut. Settling a compare-and-set may settle the
// write before it, so there are several rounds.
func resolveWrites(ops []*op, initial string) []*op {
	const maxRounds = 16
	progress := true
	for round := 0; progress && round < maxRounds; round++ {
		ops, progress = resolveOnce(ops, initial)
	}
	return ops
}

// resolveOnce drops each write that nothing could have seen, which may as well not have happened.
// The only write of a value that was seen did happen, before the first sight of it.
func resolveOnce(ops []*op, initial string) (_ []*op, progress bool) {
	type usage struct {
		writes int
		// firstSight is the earliest deadline of an OK operation that found the value, and lastChance
		// the latest of any operation that could have.
		firstSight, lastChance int64
	}
	uses := map[string]*usage{}
	use := func(value string) *usage {
		if uses[value] == nil {
			uses[value] = &usage{firstSight: never, lastChance: math.MinInt64}
		}
		return uses[value]
	}
	use(initial).writes++
	for _, o := range ops {
		if o.verb != history.Reads {
			use(o.value).writes++
		}
		if value, looks := o.observed(); looks {
			u := use(value)
			u.firstSight = min(u.firstSight, o.deadline)
			u.lastChance = max(u.lastChance, o.deadline)
		}
	}
	ops = slices.DeleteFunc(ops, func(o *op) bool {
		if !o.optional {
			return false
		}
		u := uses[o.value]
		unseen := u.lastChance < o.call
		if u.writes == 1 && o.call <= u.firstSight && u.firstSight != never {
			o.optional = false
			o.deadline = u.firstSight
		}
		progress = progress || o.verb == history.Swaps && (unseen || !o.optional)
		return unseen
	})
	return ops, progress
}

// dropUnseenText drops the writes and appends of unknown outcome whose text is in no read.
func dropUnseenText(ops []*op) []*op {
	reads := readValues(ops)
	return slices.DeleteFunc(ops, func(o *op) bool {
		return o.optional && !slices.ContainsFunc(reads, func(read string) bool { return strings.Contains(read, o.value) })
	})
}

// readValues returns the distinct values that were read, sorted.
func readValues(ops []*op) []string {
	var values []string
	for _, o := range ops {
		if o.verb == history.Reads {
			values = append(values, o.value)
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// A piece is a stretch of one key's operations that can be judged alone.
type piece struct {
	ops      []*op
	notation notation
	initial  string
	// setter is the operation that shows the initial value, if there was an earlier piece.
	setter *op
	// spare holds the values that a loosened piece may take at will, each from an event on.
	spare map[string]int64
}

// loosen lets each optional write of a register happen any number of times. The search then need not
// track which are used up, and a piece that fails even so is certainly not linearizable.
func loosen(p piece) piece {
	loose := piece{notation: p.notation, initial: p.initial, setter: p.setter, spare: map[string]int64{}}
	for _, o := range p.ops {
		if !o.optional {
			loose.ops = append(loose.ops, o)
		} else if _, known := loose.spare[o.value]; !known {
			loose.spare[o.value] = o.call
		}
	}
	return loose
}

// cut parts a key's operations where nothing is in flight and the value is known: where a read,
// write or compare-and-set began after every other change had returned.
func cut(whole piece) []piece {
	var pieces []piece
	ops := whole.ops
	next := whole                    // the piece that is being filled
	first := 0                       // the index of its first operation
	var known *op                    // the operation that shows the key's value, or nil if that is open
	busy := int64(math.MinInt64)     // the latest deadline so far
	changing := int64(math.MinInt64) // the same, without the reads
	for i, o := range ops {
		if known != nil && busy < o.call && i-first >= minPiece {
			next.ops = ops[first:i]
			pieces = append(pieces, next)
			next.initial = known.value
			next.setter = known
			first = i
		}
		if changing < o.call && o.verb != history.Appends {
			known = o
		} else if o.verb != history.Reads {
			known = nil
		}
		busy = max(busy, o.deadline)
		if o.verb != history.Reads {
			changing = max(changing, o.deadline)
		}
	}
	next.ops = ops[first:]
	if len(next.ops) > 0 {
		pieces = append(pieces, next)
	}
	return pieces
}
