package workload

import (
	"slices"
	"strconv"
	"strings"

	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// A Style is how often each kind of statement comes up, in percent. Runs that lean hard on a few kinds
// reach states that an even mix seldom does.
type Style struct {
	reads             int // of all statements
	scans, latest     int // of the reads
	locks             int // of the statements that are not reads
	noWait, readFirst int // of the locks
	manyKeys          int // of the reads and the locks: those that name several keys
	inserts           int // of the writes: inserts and deletes
	indexed           int // of the writes: those that also write an index entry
	long              int // of the values: those too long to be kept in a commit record
	rewrites          int // of the writes: those that a second write of the row follows
	deferred          int // of the inserts: those that take no lock, and leave their check to the commit
}

// DrawStyle returns a random style.
func DrawStyle(c sim.Choices) Style {
	// A kind is absent from a quarter of the styles, and dominates another quarter.
	share := func(usual, high int) int { return sim.Pick(c, 0, usual, usual, high) }
	return Style{
		reads: share(20, 45), scans: share(20, 50), latest: share(20, 60),
		locks: sim.Pick(c, 15, 50, 85), noWait: sim.Pick(c, 0, 30, 90), readFirst: share(25, 90),
		manyKeys: sim.Pick(c, 20, 50, 90),
		inserts:  share(15, 50), indexed: sim.Pick(c, 0, 30, 90), long: share(2, 30),
		deferred: sim.Pick(c, 0, 0, 50), rewrites: sim.Pick(c, 0, 0, 10, 50),
	}
}

// DrawWriteStyle returns a style for one short transaction, in which every kind of write is common.
func DrawWriteStyle(c sim.Choices) Style {
	return Style{inserts: 25, deferred: 50, rewrites: 25, indexed: sim.Pick(c, 0, 100, 100)}
}

// A Drawer draws transactions of every kind of statement.
type Drawer struct {
	sim.Choices
	Style
	// Wide lets a scan cover many rows. Otherwise it covers one, with its index entries.
	Wide bool
	// Value returns a value that no other write has.
	Value func() string
	// Index returns the key that goes with a row, and that a pessimistic transaction writes without locking, as TiDB does an index entry.
	Index func(row txn.Key) txn.Key
}

// Statements returns from one to n statements on those keys, without the transaction's begin and end.
func (d Drawer) Statements(keys []txn.Key, n int, readOnly bool) []script.Statement {
	var statements []script.Statement
	for range sim.Between(d, 1, n) {
		switch {
		case readOnly || sim.Chance(d, d.reads):
			statements = append(statements, d.read(keys))
		case sim.Chance(d, d.locks):
			lock := script.Lock{Keys: d.pickKeys(keys), NoWait: sim.Chance(d, d.noWait), ReadFirst: sim.Chance(d, d.readFirst)}
			statements = append(statements, lock)
			for _, key := range sim.Shuffled(d, lock.Keys)[:d.IntN(len(lock.Keys)+1)] {
				statements = append(statements, d.write(key)...)
			}
		default:
			statements = append(statements, d.write(sim.Pick(d, keys...))...)
		}
	}
	return statements
}

func (d Drawer) pickKeys(keys []txn.Key) []txn.Key {
	if !sim.Chance(d, d.manyKeys) {
		return []txn.Key{sim.Pick(d, keys...)}
	}
	return sim.Shuffled(d, keys)[:min(len(keys), sim.Pick(d, 2, 3, 3, 4))]
}

func (d Drawer) read(keys []txn.Key) script.Statement {
	picked := d.pickKeys(keys)
	switch {
	case sim.Chance(d, d.latest):
		return script.Get{Keys: picked[:1], Latest: true}
	case sim.Chance(d, d.scans):
		if !d.Wide {
			return script.Scan{Range: txn.Range{Start: picked[0], End: picked[0] + "0"}}
		}
		return script.Scan{Range: txn.Range{Start: slices.Min(picked), End: sim.Pick(d, slices.Max(picked)+"0", "")}}
	default:
		return script.Get{Keys: picked}
	}
}

// longValue is one byte more than TiKV keeps inside a lock or a commit record.
const longValue = 256

// Writes returns one or two writes of each key.
func (d Drawer) Writes(keys []txn.Key) []script.Statement {
	var statements []script.Statement
	for _, key := range keys {
		statements = append(statements, d.write(key)...)
	}
	return statements
}

// DeferredInserts returns an insert of each key that leaves its uniqueness check to the commit, so none takes a lock.
func (d Drawer) DeferredInserts(keys []txn.Key) []script.Statement {
	var statements []script.Statement
	for _, key := range keys {
		statements = append(statements, d.withIndex(script.Write{Op: txn.OpInsert, Key: key, Unlocked: true})...)
	}
	return statements
}

// write draws a write of a row. A second one may follow, so that the commit has to merge the two.
func (d Drawer) write(key txn.Key) []script.Statement {
	ops := []txn.Op{txn.OpPut}
	switch {
	case sim.Chance(d, d.rewrites):
		ops = sim.Shuffled(d, []txn.Op{txn.OpInsert, sim.Pick(d, txn.OpDelete, txn.OpDelete, txn.OpPut)})
	case sim.Chance(d, d.inserts):
		ops[0] = sim.Pick(d, txn.OpDelete, txn.OpInsert)
	}
	var statements []script.Statement
	for _, op := range ops {
		deferred := op == txn.OpInsert && sim.Chance(d, d.deferred)
		statements = append(statements, d.withIndex(script.Write{Op: op, Key: key, Unlocked: deferred})...)
	}
	return statements
}

// withIndex gives a write its value, and perhaps a write of its index entry.
func (d Drawer) withIndex(write script.Write) []script.Statement {
	if write.Op != txn.OpDelete {
		write.Value = d.Value()
		if sim.Chance(d, d.long) {
			write.Value += strings.Repeat("_", longValue)
		}
	}
	if sim.Chance(d, d.indexed) {
		return []script.Statement{write, script.Write{Op: txn.OpPut, Key: d.Index(write.Key), Value: d.Value(), Unlocked: true}}
	}
	return []script.Statement{write}
}

// mixed goes on after a statement that fails, as an application may, and sometimes rolls back.
func mixed(c *client) {
	const rollbackPercent = 8
	keys := c.pickKeys(c.Size)
	if c.style == nil {
		c.style = new(DrawStyle(c.random))
	}
	d := Drawer{
		Choices: c.random,
		Style:   *c.style,
		Wide:    len(c.keys) <= fewKeys,
		Value:   func() string { return strconv.Itoa(c.unique()) },
		Index:   func(row txn.Key) txn.Key { return row + "/i" },
	}
	c.failed = false
	readOnly := sim.Chance(c.random, c.Reads)
	if readOnly {
		c.beginReading()
	} else {
		c.begin()
	}
	if c.failed {
		return
	}
	for _, s := range d.Statements(keys, c.Size, readOnly) {
		// An index entry is skipped if the write of its row has failed, since only the row's lock keeps two writers apart.
		if write, ok := s.(script.Write); !ok || !write.Unlocked || write.Op == txn.OpInsert {
			c.failed = false
		}
		c.do(s)
	}
	c.failed = sim.Chance(c.random, rollbackPercent)
	c.end()
}
