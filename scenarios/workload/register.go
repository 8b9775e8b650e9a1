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
func register(c *client) {
	key := c.keys[c.pick(1)[0]]
	name := history.String(string(key))
	if sim.Chance(c.random, c.Reads) {
		c.readRegister(key)
		return
	}
	if sim.Chance(c.random, 50) {
		value := c.unique()
		c.invoke(history.Write(name, history.Int(int64(value))))
		c.begin()
		c.put(key, strconv.Itoa(value))
		c.complete(c.end())
		return
	}
	expected, value := c.readRegister(key), c.unique()
	c.invoke(history.CAS(name, registerValue(expected), history.Int(int64(value))))
	if c.read(key, !c.begin().Optimistic) != expected {
		c.failed = true
	}
	c.put(key, strconv.Itoa(value))
	c.complete(c.end())
}

func (c *client) readRegister(key txn.Key) (value txn.Value) {
	c.invoke(history.Read(history.String(string(key)), history.Value{}))
	c.begin()
	if values := c.do(script.Get{Keys: []txn.Key{key}, Latest: sim.Chance(c.random, 50)}).Values; values != nil {
		value = values[0]
	}
	c.ops[c.op].Steps[0].Value = registerValue(value)
	c.complete(c.end())
	return value
}

func finalRegisters(r *Run, final []txn.Pair) (reads [][]history.Step) {
	for _, key := range r.keys {
		reads = append(reads, []history.Step{history.Read(history.String(string(key)), registerValue(txn.Lookup(final, key)))})
	}
	return reads
}
