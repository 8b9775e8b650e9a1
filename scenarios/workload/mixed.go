package workload

import (
	"slices"
	"strconv"
	"strings"

	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// A Drawer draws transactions of every kind of statement.
type Drawer struct {
	sim.Choices
	// Value returns a value that no other write has.
	Value func() string
	// Index returns the key that goes with a row, and that a pessimistic transaction writes without locking, as TiDB does an index entry.
	Index func(row txn.Key) txn.Key
}

// Statements returns from one to n statements on those keys, without the transaction's begin and end.
func (d Drawer) Statements(keys []txn.Key, n int, readOnly bool) []script.Statement {
	var statements []script.Statement
	for range sim.Between(d, 1, n) {
		if readOnly || sim.Chance(d, 25) {
			statements = append(statements, d.read(keys))
		} else {
			statements = append(statements, d.change(keys)...)
		}
	}
	return statements
}

func (d Drawer) some(keys []txn.Key) []txn.Key {
	return sim.Shuffled(d, keys)[:min(len(keys), sim.Pick(d, 1, 1, 2, 2, 3))]
}

func (d Drawer) read(keys []txn.Key) script.Statement {
	switch d.IntN(5) {
	case 0, 1, 2:
		return script.Get{Keys: d.some(keys)}
	case 3:
		return script.Get{Keys: []txn.Key{sim.Pick(d, keys...)}, Latest: true}
	}
	// One row and its index entries, or from one key to another.
	ends := d.some(keys)
	return script.Scan{Range: txn.Range{Start: slices.Min(ends), End: slices.Max(ends) + "0"}}
}

func (d Drawer) change(keys []txn.Key) []script.Statement {
	write := script.Write{Op: sim.Pick(d, txn.OpPut, txn.OpPut, txn.OpPut, txn.OpPut, txn.OpPut, txn.OpDelete, txn.OpInsert), Key: sim.Pick(d, keys...)}
	if write.Op != txn.OpDelete {
		if write.Value = d.Value(); sim.Chance(d, 4) {
			write.Value += strings.Repeat("_", 256)
		}
	}
	switch d.IntN(10) {
	case 0, 1, 2, 3:
		return []script.Statement{write}
	case 4, 5:
		return []script.Statement{write, script.Write{Op: txn.OpPut, Key: d.Index(write.Key), Value: d.Value(), Unlocked: true}}
	}
	lock := script.Lock{Keys: d.some(keys), NoWait: sim.Chance(d, 25), ReadFirst: sim.Chance(d, 25)}
	if write.Key = lock.Keys[0]; sim.Chance(d, 40) {
		return []script.Statement{lock}
	}
	return []script.Statement{lock, write}
}

// mixed goes on after a statement that fails, as an application may, and sometimes rolls back.
func mixed(c *client) {
	var keys []txn.Key
	for _, i := range c.pick(c.Size) {
		keys = append(keys, c.keys[i])
	}
	d := Drawer{c.random, func() string { return strconv.Itoa(c.unique()) }, func(row txn.Key) txn.Key { return row + "/i" }}
	c.failed = false
	if c.begin(); c.failed {
		return
	}
	for _, s := range d.Statements(keys, c.Size, sim.Chance(c.random, c.Reads)) {
		// Only the lock of its row keeps two writers of an index entry apart.
		if write, ok := s.(script.Write); !ok || !write.Unlocked {
			c.failed = false
		}
		c.do(s)
	}
	c.failed = sim.Chance(c.random, 8)
	c.end()
}
