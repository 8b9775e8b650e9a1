package depend

import (
	"fmt"
	"slices"

	"github.com/txnsim/txnsim/checker/history"
	"github.com/txnsim/txnsim/checker/report"
)

// lists infers version orders from appends: the longest read of a key spells out its order, and
// every committed append that it lacks comes later.
type lists struct {
	*analysis
	longest []longestRead
	// position is each version's place in its key's longest read, counted from 1, or else 0.
	position []id
	// unread holds, for each key that has several, the final versions whose order no read shows.
	unread []span
}

type longestRead struct {
	txn  id
	list []history.Value
	// order holds the version behind each element, or none.
	order []id
	// broken is set once an anomaly has shown that order cannot be trusted.
	broken bool
}

func (l *lists) observe() {
	l.longest = make([]longestRead, len(l.keys))
	l.position = make([]id, len(l.versions))
	l.eachRead(func(k, step id, t *touch) {
		if list := l.Ops[t.txn].Steps[step].List; len(list) > len(l.longest[k].list) {
			l.longest[k] = longestRead{txn: t.txn, list: list}
		}
	})
	for k := range l.longest {
		l.traceLongest(id(k))
	}
	l.eachRead(l.observeRead)
}

func (l *lists) traceLongest(k id) {
	long := &l.longest[k]
	long.order = make([]id, len(long.list))
	for i, element := range long.list {
		v := l.trace(long.txn, k, element)
		long.order[i] = v
		switch {
		case v == none:
			long.broken = true
		case l.position[v] != 0:
			long.broken = true
			l.flag(report.DuplicateElements, fmt.Sprintf("%s saw %v twice in key %v, but %s appended it once.",
				l.name(long.txn), element, l.keys[k].name, l.name(l.versions[v].writer)), long.txn, l.versions[v].writer)
		default:
			l.position[v] = id(i + 1)
			if ver := &l.versions[v]; ver.earlier != none && l.position[ver.earlier] == 0 {
				long.broken = true
				l.flag(report.TornAppend, fmt.Sprintf("%s saw %v in key %v with no %v before it, though %s appended that first.",
					l.name(long.txn), element, l.keys[k].name, l.versions[ver.earlier].value, l.name(ver.writer)), long.txn, ver.writer)
			}
		}
	}
}

func (l *lists) observeRead(k, step id, t *touch) {
	list, long := l.Ops[t.txn].Steps[step].List, &l.longest[k]
	compatible := slices.Equal(list, long.list[:len(list)])
	if !compatible {
		long.broken = true
		l.flagIncompatible(k, t.txn, list)
	}
	// What is left without the transaction's own appends is the work of others.
	others := len(list)
	for v := t.latest; v != none; v = l.versions[v].earlier {
		others--
		if others < 0 || list[others] != l.versions[v].value {
			l.flag(report.Internal, fmt.Sprintf("%s read key %v as %s, which does not end with its own appends up to %v.",
				l.name(t.txn), l.keys[k].name, history.Abridge(list), l.versions[t.latest].value), t.txn)
			return
		}
	}
	if t.readStep != none && l.model.Level >= ReadAtomic {
		if first := l.Ops[t.txn].Steps[t.readStep].List; others != t.others {
			l.flag(report.Internal, fmt.Sprintf("%s read key %v as %s and then as %s, which its own appends do not explain.",
				l.name(t.txn), l.keys[k].name, history.Abridge(first), history.Abridge(list)), t.txn)
		}
		return
	}
	t.readStep, t.others = step, others
	if !compatible {
		return
	}
	for v := t.final; v != t.latest; v = l.versions[v].earlier {
		if p := int(l.position[v]); 0 < p && p <= others {
			l.flagFutureRead(v)
			return
		}
	}
	if others == 0 {
		l.addRead(t.txn, l.keys[k].initial, t.final)
	} else if v := long.order[others-1]; v != none {
		l.addRead(t.txn, v, t.final)
	}
}

func (l *lists) flagIncompatible(k, txn id, list []history.Value) {
	long := &l.longest[k]
	i := 0
	for list[i] == long.list[i] {
		i++
	}
	l.flag(report.IncompatibleOrder, fmt.Sprintf("%s saw %v as element %d of key %v, where %s saw %v.",
		l.name(txn), list[i], i+1, l.keys[k].name, l.name(long.txn), long.list[i]), txn, long.txn)
	l.trace(txn, k, list[i])
}

func (l *lists) orderVersions() {
	if l.model.Level == ReadAtomic {
		l.checkAtomic()
	}
	for k := range l.keys {
		if l.longest[k].broken {
			continue
		}
		last := l.keys[k].initial
		for _, v := range l.longest[k].order {
			l.succeed(edge{older: last, newer: v, basis: byList, witness: l.longest[k].txn})
			last = v
		}
		l.orderUnread(id(k), last)
	}
}

// orderUnread puts the committed appends that no read shows after the last that one does.
func (l *lists) orderUnread(k, last id) {
	e := edge{older: last, basis: byAbsence, witness: l.longest[k].txn}
	if update := l.versions[last].update; update != none {
		l.succeed(edge{older: last, newer: update, basis: byUpdate})
		e = edge{older: update, basis: byRival, witness: last}
	}
	var unread []span
	for v := l.keys[k].newest; v != none; v = l.versions[v].sibling {
		ver := &l.versions[v]
		if ver.final == v && l.position[v] == 0 && l.committed[ver.writer] && ver.writer != l.versions[e.older].writer {
			e.newer = v
			l.precede(e)
			unread = append(unread, span{v, v})
		}
	}
	if len(unread) > 1 {
		l.unread = append(l.unread, unread...)
	}
}

// openSpans has none under Serializable, where an order of the transactions orders their unread appends too.
// A schedule of starts and commits must also keep those writers from overlapping.
func (l *lists) openSpans() []span {
	if l.model.Level == Serializable {
		return nil
	}
	return l.unread
}
