package linear

import (
	"cmp"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/anishathalye/porcupine"

	"github.com/txnsim/txnsim/checker/history"
)

// A search is Porcupine's work on one piece.
type search struct {
	piece
	budget, spent int64
	// reads holds the piece's read values, sorted, if it has appends.
	reads   []string
	appends bool
	// deepest ends the first of the longest legal orders so far.
	deepest *state
}

func newSearch(p piece, budget int64) *search {
	s := &search{piece: p, budget: cmp.Or(budget, DefaultBudget)}
	s.appends = slices.ContainsFunc(p.ops, func(o *op) bool { return o.verb == history.Appends })
	if s.appends {
		s.reads = readValues(p.ops)
	}
	return s
}

// run reports whether it found a legal order. If not, it may have been exhausted first.
func (s *search) run() bool { return porcupine.CheckOperations(model(), s.operations()) }

func (s *search) exhausted() bool { return s.spent > s.budget }

// A state ends a legal order. Only its content bears on what may follow.
type state struct {
	content
	op       *op
	previous *state
	// depth counts the order's operations that are not optional.
	depth int
}

type content struct {
	value string
	phase phase
}

type phase uint8

const (
	fresh phase = iota // nothing is placed, and the key holds the piece's initial value
	plain
	// unconfirmed follows an optional write, which is worth placing only if the next operation uses it.
	unconfirmed
	// unreadable stands for every string that no read starts with. They all behave alike.
	unreadable
	// over follows the end of the piece. The optional operations that come here never happened.
	over
)

// A move is Porcupine's input: an operation, or nil for the end of the piece.
type move struct {
	search *search
	op     *op
}

// operations returns the piece for Porcupine, which must place every operation somewhere. If some
// are optional, an extra one marks the end, after which they fit without effect.
func (s *search) operations() []porcupine.Operation {
	ops := make([]porcupine.Operation, len(s.ops), len(s.ops)+1)
	moves := make([]move, len(s.ops))
	last := s.ops[len(s.ops)-1].call
	for i, o := range s.ops {
		moves[i] = move{s, o}
		ops[i] = porcupine.Operation{Input: &moves[i], Call: o.call, Return: o.deadline}
		if !o.optional {
			last = max(last, o.deadline)
		}
	}
	if !slices.ContainsFunc(s.ops, func(o *op) bool { return o.optional }) {
		return ops
	}
	for i, o := range s.ops {
		if o.optional {
			ops[i].Return = last + 2
		}
	}
	return append(ops, porcupine.Operation{Input: &move{search: s}, Call: last + 1, Return: last + 1})
}

func model() porcupine.Model {
	return porcupine.Model{
		Init: func() any { return &state{} },
		Step: func(from, input, _ any) (bool, any) {
			m := input.(*move)
			to := m.search.step(from.(*state), m.op)
			return to != nil, to
		},
		Equal: func(a, b any) bool { return a.(*state).content == b.(*state).content },
		Hash:  func(s any) uint64 { return uint64(crc32.ChecksumIEEE([]byte(s.(*state).value))) },
	}
}

// step returns the state after o, or nil if o cannot come next. Past the budget nothing can, and
// Porcupine backs out at once.
func (s *search) step(from *state, o *op) *state {
	s.spent++
	if s.exhausted() {
		return nil
	}
	next, legal := s.follow(from.content, o)
	if !legal {
		return nil
	}
	// Porcupine remembers each state with a bit for every operation, so memory is paid for too.
	s.spent += int64(16 + len(s.ops)/64)
	to := &state{next, o, from, from.depth}
	if o != nil && !o.optional {
		to.depth++
		if s.deepest == nil || to.depth > s.deepest.depth {
			s.deepest = to
		}
	}
	return to
}

func (s *search) follow(from content, o *op) (content, bool) {
	if from.phase == fresh {
		from.value = s.initial
	}
	switch {
	case o == nil || from.phase == over:
		return content{phase: over}, from.phase != unconfirmed
	case from.phase == unconfirmed && o.verb == history.Writes:
		return from, false
	case from.phase == unreadable && o.verb != history.Writes:
		return from, o.verb == history.Appends && !o.optional
	}
	if wanted, looks := o.observed(); looks {
		if since, spare := s.spare[wanted]; spare && since <= o.deadline {
			from.value = wanted
		}
	}
	value, legal := o.apply(from.value)
	if legal && s.appends && o.verb != history.Reads {
		i, _ := slices.BinarySearch(s.reads, value)
		if i == len(s.reads) || !strings.HasPrefix(s.reads[i], value) {
			return content{phase: unreadable}, !o.optional
		}
		value = s.reads[i][:len(value)] // share the read's memory
	}
	if o.optional {
		return content{value, unconfirmed}, legal && (value != from.value || from.phase == unreadable)
	}
	return content{value, plain}, legal
}
