package sim

import "math/bits"

// A queue is a binary heap of jobs. It is the loop's hottest code: container/heap would box
// every entry and compare through an interface.
type queue struct{ heap []entry }

type entry struct {
	at  Time
	id  EventID // breaks ties in time: first scheduled, first run
	job *queuedJob
}

// A queuedJob is a job that knows its place, so that it can be taken out of turn.
type queuedJob struct {
	job
	cause EventID
	index int // of its entry in the heap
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

func (q *queue) push(e entry) {
	q.heap = append(q.heap, entry{})
	up(q.heap, len(q.heap)-1, e)
}

// remove takes a job out. The gap sinks to the bottom, and the last entry, which seldom belongs much higher, rises from there.
func (q *queue) remove(j *queuedJob) {
	last := q.heap[len(q.heap)-1]
	q.heap = q.heap[:len(q.heap)-1]
	heap := q.heap
	gap := j.index
	if gap == len(heap) {
		return
	}
	for child := 2*gap + 1; child < len(heap); child = 2*gap + 1 {
		sibling := min(child+1, len(heap)-1)
		child += heap[sibling].lead(heap[child])
		set(heap, gap, heap[child])
		gap = child
	}
	up(heap, gap, last)
}

// up stores e in the gap, or as far above it as e is due before its parents.
func up(heap []entry, gap int, e entry) {
	for gap > 0 {
		parent := (gap - 1) >> 1
		if !e.before(heap[parent]) {
			break
		}
		set(heap, gap, heap[parent])
		gap = parent
	}
	set(heap, gap, e)
}

func set(heap []entry, i int, e entry) {
	heap[i] = e
	e.job.index = i
}
