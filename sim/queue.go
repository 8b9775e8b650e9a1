package sim

import "math/bits"

// A queue is a binary heap of jobs. It is the loop's hottest code: container/heap would box
// every entry and compare through an interface, and entries with pointers would be slow to move.
type queue struct {
	heap  []entry
	slots []slot
	free  []int32
}

type entry struct {
	at   Time
	id   EventID // breaks ties in time: first scheduled, first run
	slot int32
}

type slot struct {
	job
	cause EventID
	index int32 // of its entry in the heap
}

func (e entry) before(other entry) bool { return e.lead(other) != 0 }

// lead is 1 if e goes before other, and else 0. It subtracts the two as 128-bit numbers, since a branch on
// times that were drawn at random would be mispredicted half the time.
func (e entry) lead(other entry) int {
	_, borrow := bits.Sub64(uint64(e.id), uint64(other.id), 0)
	_, borrow = bits.Sub64(uint64(e.at), uint64(other.at), borrow)
	return int(borrow)
}

func (q *queue) empty() bool { return len(q.heap) == 0 }

// push adds a job. It returns the job's slot, which is its own until it is removed.
func (q *queue) push(at Time, id, cause EventID, j job) int32 {
	e := entry{at, id, int32(len(q.slots))}
	if last := len(q.free) - 1; last >= 0 {
		e.slot = q.free[last]
		q.free = q.free[:last]
	} else {
		q.slots = append(q.slots, slot{})
	}
	q.slots[e.slot].job = j
	q.slots[e.slot].cause = cause
	q.heap = append(q.heap, e)
	q.up(len(q.heap)-1, e)
	return e.slot
}

func (q *queue) remove(slot int32) job {
	hole := int(q.slots[slot].index)
	last := q.heap[len(q.heap)-1]
	q.heap = q.heap[:len(q.heap)-1]
	switch {
	case hole == len(q.heap):
	case hole > 0 && last.before(q.heap[(hole-1)/2]):
		q.up(hole, last)
	default:
		q.down(hole, last)
	}
	q.free = append(q.free, slot)
	return q.slots[slot].job
}

// up stores e at the free index i, or as far above it as e is due before its parents.
func (q *queue) up(i int, e entry) {
	for i > 0 && e.before(q.heap[(i-1)/2]) {
		q.set(i, q.heap[(i-1)/2])
		i = (i - 1) / 2
	}
	q.set(i, e)
}

// down stores e at the free index i, or as far below it as its children are due before e.
func (q *queue) down(i int, e entry) {
	for child := 2*i + 1; child < len(q.heap); child = 2*i + 1 {
		sibling := min(child+1, len(q.heap)-1)
		child += q.heap[sibling].lead(q.heap[child])
		if !q.heap[child].before(e) {
			break
		}
		q.set(i, q.heap[child])
		i = child
	}
	q.set(i, e)
}

func (q *queue) set(i int, e entry) {
	q.heap[i] = e
	q.slots[e.slot].index = int32(i)
}
