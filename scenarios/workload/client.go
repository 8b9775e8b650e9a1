package workload

import (
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/txnsim/txnsim/checker/history"
	"github.com/txnsim/txnsim/internal/slab"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// A client is one life of one of a workload's clients.
type client struct {
	*Run
	task    *sim.Task
	session Session
	random  *rand.Rand
	process int  // its number in the history
	op      int  // the position of its open operation in ops
	failed  bool // a statement of its open transaction has failed
}

// pick returns the positions of n different keys, in any order, so that transactions can deadlock.
func (c *client) pick(n int) []int {
	picked := make([]int, 0, n)
	for len(picked) < min(n, len(c.keys)) {
		i := c.random.IntN(len(c.keys))
		if c.weights != nil {
			i = sort.SearchFloat64s(c.weights, c.random.Float64()*c.weights[len(c.weights)-1])
		}
		for slices.Contains(picked, i) {
			i = (i + 1) % len(c.keys)
		}
		picked = append(picked, i)
	}
	return picked
}

func (c *client) pickKeys(n int) (keys []txn.Key) {
	for _, i := range c.pick(n) {
		keys = append(keys, c.keys[i])
	}
	return keys
}

// fewKeys is the most that an ordinary transaction should have to read.
const fewKeys = 64

// DrawOptions returns how one of a workload's transactions begins.
func DrawOptions(c sim.Choices, w *script.Workload) txn.Options {
	// Under mode=both, most are pessimistic, since those run more of the protocol.
	const optimisticPercent = 40
	options := txn.Options{Optimistic: w.Mode == script.Optimistic || w.Mode == script.Both && sim.Chance(c, optimisticPercent)}
	if len(w.Commit) > 0 {
		options.Commit = sim.Pick(c, w.Commit...)
	}
	options.Fair = !options.Optimistic && w.Fair > 0 && sim.Chance(c, w.Fair)
	return options
}

// invoke opens an operation of the workload's history. It stays unknown if the client crashes.
func (c *client) invoke(steps ...history.Step) {
	c.op = len(c.ops)
	c.failed = false
	c.ops = slab.Append(c.ops, history.Op{Process: c.process, Call: c.nextEvent(), Steps: steps})
}

// complete closes the open operation. As in Jepsen, a client goes on as a new process after an unknown outcome.
func (c *client) complete(outcome history.Outcome) {
	c.ops[c.op].Outcome = outcome
	c.ops[c.op].Return = c.nextEvent()
	if outcome == history.Info {
		c.process = c.nextProcess()
	}
}

// do runs a statement, unless an earlier one of the transaction has failed.
func (c *client) do(s script.Statement) script.Result {
	if c.failed {
		return script.Result{}
	}
	result := c.session.Do(c.task, c.varyRead(s))
	c.failed = result.Err != nil
	return result
}

func (c *client) begin() txn.Options {
	options := DrawOptions(c.random, &c.Workload)
	c.do(script.Begin{Options: options})
	return options
}

// read returns one key's value: locked, or from the snapshot.
func (c *client) read(key txn.Key, lock bool) txn.Value {
	var s script.Statement
	if lock {
		s = script.Lock{Keys: []txn.Key{key}}
	} else {
		s = script.Get{Keys: []txn.Key{key}}
	}
	result := c.do(s)
	if result.Values == nil {
		return txn.Value{}
	}
	return result.Values[0]
}

func (c *client) put(key txn.Key, value string) {
	c.do(script.Write{Op: txn.OpPut, Key: key, Value: value})
}

// end commits, or rolls back as an application would if a statement has failed.
func (c *client) end() history.Outcome {
	if c.failed {
		c.session.Do(c.task, script.Rollback{})
		return history.Fail
	}
	c.think()
	err := c.do(script.Commit{}).Err
	switch {
	case err == nil:
		return history.OK
	case txn.CodeOf(err) == txn.ResultUndetermined:
		return history.Info
	}
	return history.Fail
}

func (c *client) think() {
	if c.Think > 0 {
		c.task.Sleep(c.Think)
	}
}
