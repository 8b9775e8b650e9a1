package workload

import (
	"strconv"

	"github.com/txnsim/txnsim/checker/history"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

func registerValue(v txn.Value) history.Value {
	if !v.Present {
		return history.Value{}
	}
	return history.Int(number(v))
}

// register writes no value twice, which keeps the search for a linearization short.
// A compare-and-set expects the value that any client last saw or wrote.
func register(c *client) {
	if c.seen == nil {
		c.seen = make([]txn.Value, len(c.keys))
	}
	i := c.pick(1)[0]
	key, name := c.keys[i], history.String(string(c.keys[i]))
	if sim.Chance(c.random, c.Reads) {
		c.invoke(history.Read(name, history.Value{}))
		c.begin()
		if values := c.do(script.Get{Keys: []txn.Key{key}, Latest: sim.Chance(c.random, 50)}).Values; values != nil {
			c.seen[i], c.ops[c.op].Steps[0].Value = values[0], registerValue(values[0])
		}
		c.complete(c.end())
		return
	}
	value := txn.Some(strconv.Itoa(c.unique()))
	if expected := c.seen[i]; sim.Chance(c.random, 50) {
		c.invoke(history.CAS(name, registerValue(expected), registerValue(value)))
		if c.read(key, !c.begin().Optimistic) != expected {
			c.failed = true
		}
	} else {
		c.invoke(history.Write(name, registerValue(value)))
		c.begin()
	}
	c.put(key, value.Data)
	outcome := c.end()
	if c.complete(outcome); outcome == history.OK {
		c.seen[i] = value
	}
}

func finalRegisters(r *Run, final []txn.Pair) (reads [][]history.Step) {
	for _, key := range r.keys {
		reads = append(reads, []history.Step{history.Read(history.String(string(key)), registerValue(txn.Lookup(final, key)))})
	}
	return reads
}
