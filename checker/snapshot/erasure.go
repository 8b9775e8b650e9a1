package snapshot

import "math"

// forever is the end of a span that has none.
const forever Moment = math.MaxUint64

func erasuresOf(name string, all []Erasure) []*Erasure {
	var covering []*Erasure
	for i := range all {
		if e := &all[i]; within(name, e.From, e.To) {
			covering = append(covering, e)
		}
	}
	return covering
}

// erasedDuring reports whether the key was being erased at some moment of [from, to].
func (k *key) erasedDuring(from, to Moment) bool {
	for _, e := range k.erasures {
		if to >= e.Declared && (e.Dropped == 0 || from <= e.Dropped) {
			return true
		}
	}
	return false
}

// erasedUnder reports whether the key was being erased during t's life.
func (k *key) erasedUnder(t *Txn) bool {
	if t.Outcome == Unknown {
		return k.erasedDuring(t.Began, forever) // it may be resolved at any later time
	}
	return k.erasedDuring(t.Began, t.Ended)
}

// A wreckage is what finished erasures have done to a key. The zero wreckage is nothing.
type wreckage struct {
	gone    Timestamp // versions at or below it are gone
	dropped Moment    // those of transactions begun by then may be
}

// wreckageAt sums up the erasures that were complete before now.
func (k *key) wreckageAt(now Moment) wreckage {
	var w wreckage
	for _, e := range k.erasures {
		if e.Dropped != 0 && e.Dropped < now {
			w = wreckage{max(w.gone, e.TS), max(w.dropped, e.Dropped)}
		}
	}
	return w
}

// spares reports whether a version above w.gone is sure to have survived.
func (w wreckage) spares(writer *Txn) bool { return w.dropped == 0 || writer.Began > w.dropped }
