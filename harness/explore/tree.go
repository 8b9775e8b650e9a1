package explore

import (
	"errors"
	"math/big"
	"slices"
)

// A moveID names a move. It is the same in all orders that differ only in moves which commute.
type moveID string

// noCause is the cause of a move that was possible from the start.
const noCause = -1

// A move is something that can happen next.
type move struct {
	id moveID
	// cause is the depth of the move that made this one possible, and alsoAfter has those of any others that it needed.
	cause     int
	alsoAfter []int
	isFault   bool
	// optional marks a move that a run need not make here. No race can reveal it, so it is always tried.
	optional bool
	make     func()
}

// A madeMove is a move with what it turned out to touch.
type madeMove struct {
	id      moveID
	touched *footprint
}

// A node is a state on the current path.
type node struct {
	possible []moveID
	// toTry has the moves that must be tried from here, in order. The one at current is on the path.
	toTry   []moveID
	current int
	// asleep has the moves whose orders have all been covered: in an earlier branch from here, or further up.
	asleep []madeMove

	// These describe the current move, once it has been made.
	made    bool
	touched *footprint
	// after has a bit for each earlier depth whose move must come before this one.
	after big.Int
}

func (n *node) move() moveID { return n.toTry[n.current] }

func (n *node) isAsleep(id moveID) bool {
	return slices.ContainsFunc(n.asleep, func(m madeMove) bool { return m.id == id })
}

func (n *node) mustTry(id moveID) {
	if !slices.Contains(n.toTry, id) && !n.isAsleep(id) {
		n.toTry = append(n.toTry, id)
	}
}

// A tree decides which orders to run, by dynamic partial-order reduction with source sets and sleep sets
// (Abdulla, Aronis, Jonsson and Sagonas, 2014).
//
// It keeps no states, only the path of the current run, and each run starts from the beginning. From a new state
// it tries one move. When two moves of a run touch the same resource, and neither had to wait for the other,
// it goes back to before the first and tries a move that leads to the second.
type tree struct {
	keepCommuting bool
	path          []*node
	depth         int
}

var errNotRepeatable = errors.New("the same order gave two different runs, so the system is not deterministic")

// choose returns the next move of the run. It returns nil if every way on from here repeats another order.
func (t *tree) choose(moves []move, faults func() []move) (*move, error) {
	if t.depth == len(t.path) {
		n := t.newNode(slices.Concat(moves, faults()))
		if len(n.toTry) == 0 {
			return nil, nil
		}
		t.path = append(t.path, n)
	}
	id := t.path[t.depth].move()
	isNext := func(m move) bool { return m.id == id }
	if !slices.ContainsFunc(moves, isNext) {
		moves = faults()
	}
	i := slices.IndexFunc(moves, isNext)
	if i < 0 {
		return nil, errNotRepeatable
	}
	return &moves[i], nil
}

// newNode starts with every optional move. A fault then sleeps through the moves that commute with it, and is not tried again after each.
func (t *tree) newNode(moves []move) *node {
	n := &node{}
	if t.depth > 0 && !t.keepCommuting {
		parent := t.path[t.depth-1]
		for _, m := range parent.asleep {
			if !m.touched.conflicts(parent.touched) {
				n.asleep = append(n.asleep, m)
			}
		}
	}
	for _, m := range moves {
		n.possible = append(n.possible, m.id)
		if m.optional || t.keepCommuting {
			n.mustTry(m.id)
		}
	}
	first := slices.IndexFunc(moves, func(m move) bool { return !m.optional && !n.isAsleep(m.id) })
	if first >= 0 {
		n.mustTry(moves[first].id)
	}
	return n
}

// made notes what the chosen move has touched, and which other moves it has made impossible.
func (t *tree) made(m *move, touched *footprint, destroyed []moveID) {
	n := t.path[t.depth]
	if !n.made {
		n.made = true
		n.touched = touched
		t.findRaces(m)
		for _, id := range destroyed {
			if slices.Contains(n.possible, id) {
				n.mustTry(id)
			}
		}
	}
	t.depth++
}

// findRaces works out what the newest move must come after, and reverses each race that it is in.
func (t *tree) findRaces(m *move) {
	n := t.path[t.depth]
	n.after.SetInt64(0)
	var races []int
	for i := t.depth - 1; i >= 0; i-- {
		earlier := t.path[i]
		needed := i == m.cause || slices.Contains(m.alsoAfter, i)
		if n.after.Bit(i) == 1 || !needed && !earlier.touched.conflicts(n.touched) {
			continue
		}
		if !needed {
			races = append(races, i)
		}
		n.after.Or(&n.after, &earlier.after)
		n.after.SetBit(&n.after, i, 1)
	}
	for _, i := range races {
		t.reverse(i)
	}
}

// reverse sees to it that some order has the newest move before the one at that depth.
// Such an order goes on with the later moves that do not depend on that one. Any of those can start it, if it depends on none of the others.
func (t *tree) reverse(depth int) {
	at := t.path[depth]
	var independent, shared big.Int
	var starters []moveID
	for i := depth + 1; i <= t.depth; i++ {
		n := t.path[i]
		if i < t.depth && n.after.Bit(depth) == 1 {
			continue
		}
		if shared.And(&n.after, &independent).Sign() == 0 && slices.Contains(at.possible, n.move()) {
			starters = append(starters, n.move())
		}
		independent.SetBit(&independent, i, 1)
	}
	covered := func(id moveID) bool { return slices.Contains(at.toTry, id) || at.isAsleep(id) }
	if len(starters) > 0 && !slices.ContainsFunc(starters, covered) {
		at.mustTry(starters[0])
	}
}

// next turns to the next order, and reports whether there is one.
func (t *tree) next() bool {
	t.depth = 0
	for len(t.path) > 0 {
		n := t.path[len(t.path)-1]
		if !n.made {
			n.touched = &footprint{exclusive: set[Resource]{Everything}} // the run ended within that move, as by a panic
		}
		n.asleep = append(n.asleep, madeMove{n.move(), n.touched})
		n.made = false
		n.current++
		if n.current < len(n.toTry) {
			return true
		}
		t.path = t.path[:len(t.path)-1]
	}
	return false
}
