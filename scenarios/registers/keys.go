package registers

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/txnsim/txnsim/checker/history"
	"github.com/txnsim/txnsim/checker/snapshot"
	"github.com/txnsim/txnsim/internal/slab"
	"github.com/txnsim/txnsim/txn"
)

const never snapshot.Moment = math.MaxUint64

// A key holds the writes to one key. In a history of registers each write has a value of its own
// and none deletes, so a delete or a repeated value gets a name.
type key struct {
	name history.Value
	// writes are in the order of their transactions. translated counts those that are in the history so far.
	writes     []write
	writeCount int
	translated int
	// own is the last of those, and owner its transaction.
	own   *write
	owner *snapshot.Txn
	// candidates holds the writes, sorted by their values, and then by when they could first be seen.
	candidates []candidate
	// overwrites holds the acknowledged writes, sorted by when they were acknowledged.
	overwrites []overwrite
	// judgedUntil is when the key stopped behaving as a register. Once its range is given up, its data may vanish
	// with no write. And an unlocked write that calculates its commit timestamp looks at none of the key's
	// records, so it can land under any other transaction's lock or write.
	judgedUntil snapshot.Moment
}

type write struct {
	txn    *snapshot.Txn
	number int // among its key's writes, from 1
	value  snapshot.Value
	name   history.Value
	// The write can be seen from one moment on, and has taken effect by the other.
	visible, done snapshot.Moment
}

// A candidate is a write that a read may have seen. Among it and the earlier candidates,
// latest is the one that is done last, and runnerUp the next, or nil.
type candidate struct{ write, latest, runnerUp *write }

// An overwrite says that every write that was done before one moment has been replaced by another moment.
type overwrite struct{ before, by snapshot.Moment }

type keyIndex struct {
	names    namer
	erasures []snapshot.Erasure
	byName   map[string]*key
	// written holds the keys that have a write, sorted.
	written []string
	// ofOps holds the key of each operation, in the order of the history. A scan has nil.
	ofOps []*key
}

func indexKeys(h snapshot.History, names namer) keyIndex {
	index := keyIndex{names: names, erasures: h.Erasures, byName: map[string]*key{}}
	for _, op := range allOps(h) {
		var k *key
		if op.Kind != snapshot.Scan {
			k = index.get(op.Key)
		}
		if isWrite(op) {
			k.writeCount++
		}
		index.ofOps = slab.Append(index.ofOps, k)
	}
	keys := index.ofOps
	for x, op := range allOps(h) {
		k := keys[0]
		keys = keys[1:]
		if !isWrite(op) {
			continue
		}
		if k.writes == nil {
			k.writes = make([]write, 0, k.writeCount)
			index.written = append(index.written, op.Key)
		}
		k.addWrite(x, op)
	}
	slices.Sort(index.written)
	for _, name := range index.written {
		index.byName[name].indexValues(names)
		index.byName[name].indexOverwrites()
	}
	return index
}

func allOps(h snapshot.History) iter.Seq2[*snapshot.Txn, *snapshot.Op] {
	return func(yield func(*snapshot.Txn, *snapshot.Op) bool) {
		for i := range h.Txns {
			x := &h.Txns[i]
			for j := range x.Ops {
				if !yield(x, &x.Ops[j]) {
					return
				}
			}
		}
	}
}

func isWrite(op *snapshot.Op) bool {
	return op.Kind == snapshot.Write || op.Kind == snapshot.UnlockedWrite
}

func (index *keyIndex) get(name string) *key {
	k := index.byName[name]
	if k != nil {
		return k
	}
	k = &key{name: index.names.ofKey(name, len(index.byName)), judgedUntil: never}
	for _, e := range index.erasures {
		if (txn.Range{Start: txn.Key(e.From), End: txn.Key(e.To)}).Contains(txn.Key(name)) {
			k.judgedUntil = min(k.judgedUntil, e.Declared)
		}
	}
	index.byName[name] = k
	return k
}

// writtenIn returns the written keys from start up to end, which is empty for no end.
func (index *keyIndex) writtenIn(start, end string) []string {
	first, _ := slices.BinarySearch(index.written, start)
	keys := index.written[first:]
	if end == "" {
		return keys
	}
	count, _ := slices.BinarySearch(keys, end)
	return keys[:count]
}

func (k *key) addWrite(x *snapshot.Txn, op *snapshot.Op) {
	if last := len(k.writes) - 1; last >= 0 && k.writes[last].txn == x {
		k.writes[last].visible, k.writes[last].done = never, never
	}
	w := write{txn: x, value: op.Value, visible: x.CommitCalled, done: never}
	switch x.Outcome {
	case snapshot.Committed:
		w.done = x.Ended
	case snapshot.Aborted:
		w.visible = never
	case snapshot.Unknown:
	}
	k.writes = append(k.writes, w)
	if op.Kind == snapshot.UnlockedWrite && x.Calculated && x.CommitCalled != 0 {
		k.judgedUntil = min(k.judgedUntil, x.CommitCalled)
	}
}

// indexValues names the writes and fills candidates. The key's initial absence counts as a write of nil.
func (k *key) indexValues(names namer) {
	k.candidates = append(make([]candidate, 0, len(k.writes)+1), candidate{write: &write{}})
	for i := range k.writes {
		k.writes[i].number = i + 1
		k.candidates = append(k.candidates, candidate{write: &k.writes[i]})
	}
	slices.SortFunc(k.candidates, func(a, b candidate) int {
		return cmp.Or(compareValues(a.write.value, b.write.value), a.write.number-b.write.number)
	})
	for rest := k.candidates; len(rest) > 0; {
		twins := rest[:leading(rest, rest[0].write.value)]
		rest = rest[len(twins):]
		for earlier, c := range twins {
			if c.write.txn != nil {
				c.write.name = names.ofWrite(c.write, earlier)
			}
		}
		rank(twins)
	}
}

// compareValues puts absence first.
func compareValues(a, b snapshot.Value) int {
	switch {
	case a.Present == b.Present:
		return strings.Compare(a.Data, b.Data)
	case a.Present:
		return 1
	}
	return -1
}

// leading counts the candidates at the start of a sorted list that left a value.
func leading(candidates []candidate, value snapshot.Value) int {
	return sort.Search(len(candidates), func(i int) bool { return candidates[i].write.value != value })
}

// writesOf returns the writes that left a value, sorted by when they could first be seen.
func (k *key) writesOf(value snapshot.Value) []candidate {
	first := sort.Search(len(k.candidates), func(i int) bool { return compareValues(k.candidates[i].write.value, value) >= 0 })
	rest := k.candidates[first:]
	return rest[:leading(rest, value)]
}

func rank(candidates []candidate) {
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.write.visible, b.write.visible) })
	var latest, runnerUp *write
	for i := range candidates {
		switch w := candidates[i].write; {
		case latest == nil || w.done > latest.done:
			latest, runnerUp = w, latest
		case runnerUp == nil || w.done > runnerUp.done:
			runnerUp = w
		}
		candidates[i].latest, candidates[i].runnerUp = latest, runnerUp
	}
}

func (k *key) indexOverwrites() {
	k.overwrites = make([]overwrite, 0, len(k.writes))
	for _, w := range k.writes {
		if w.done != never {
			k.overwrites = append(k.overwrites, overwrite{before: w.txn.Began, by: w.done})
		}
	}
	slices.SortFunc(k.overwrites, func(a, b overwrite) int { return cmp.Compare(a.by, b.by) })
	for i := 1; i < len(k.overwrites); i++ {
		k.overwrites[i].before = max(k.overwrites[i].before, k.overwrites[i-1].before)
	}
}

// judges reports whether a transaction's use of the key belongs in the history.
func (k *key) judges(x *snapshot.Txn) bool {
	return k.judgedUntil == never || x.Ended != 0 && x.Ended < k.judgedUntil
}

// source names the write behind a value that was read at a moment, by a transaction that began at
// another. It reports false if real time leaves several, or one that is not in the history.
// If real time leaves none, it names any write of the value, and the checker will object.
func (k *key) source(value snapshot.Value, began, at snapshot.Moment) (history.Value, bool) {
	candidates := k.writesOf(value)
	if len(candidates) == 0 && value.Present {
		return history.String(value.Data), true
	}
	if len(candidates) == 0 {
		return history.Value{}, true
	}
	visible := sort.Search(len(candidates), func(i int) bool { return candidates[i].write.visible > at })
	c := candidates[max(visible-1, 0)]
	var replacedBefore snapshot.Moment
	if n := sort.Search(len(k.overwrites), func(i int) bool { return k.overwrites[i].by > began }); n > 0 {
		replacedBefore = k.overwrites[n-1].before
	}
	if c.runnerUp != nil && c.runnerUp.done >= replacedBefore {
		return history.Value{}, false
	}
	return c.latest.name, c.latest.txn == nil || k.judges(c.latest.txn)
}
