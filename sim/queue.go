package sim

type entry struct {
	at    Time
	order uint64
	job
	timer *Timer // told its place, so that it can be stopped
}

func (e *entry) before(other *entry) bool {
	return e.at < other.at || e.at == other.at && e.order < other.order
}

// A queue is a binary heap. It is the loop's hottest code, and container/heap would
// box every entry and compare through an interface.
type queue []entry

func (q *queue) push(e entry) {
	*q = append(*q, e)
	q.up(len(*q)-1, &e)
}

func (q *queue) remove(i int) entry {
	h := *q
	removed, last := h[i], h[len(h)-1]
	h = h[:len(h)-1]
	*q = h
	if i < len(h) {
		h.up(h.down(i, &last), &last)
	}
	if removed.timer != nil {
		removed.timer.place = 0
	}
	return removed
}

// up settles e at the hole i or above it.
func (q queue) up(i int, e *entry) {
	for i > 0 && e.before(&q[(i-1)/2]) {
		q.set(i, &q[(i-1)/2])
		i = (i - 1) / 2
	}
	q.set(i, e)
}

// down moves the hole i below every entry that is due before e.
func (q queue) down(i int, e *entry) int {
	for child := 2*i + 1; child < len(q); child = 2*i + 1 {
		if child+1 < len(q) && q[child+1].before(&q[child]) {
			child++
		}
		if !q[child].before(e) {
			break
		}
		q.set(i, &q[child])
		i = child
	}
	return i
}

func (q queue) set(i int, e *entry) {
	q[i] = *e
	if e.timer != nil {
		e.timer.place = i + 1
	}
}
