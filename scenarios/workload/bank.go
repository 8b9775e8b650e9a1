package workload

import (
	"slices"
	"strconv"

	"github.com/txnsim/txnsim/checker/history"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// number reads a value that a workload wrote. An absent key is zero.
func number(v txn.Value) int64 {
	n, _ := strconv.ParseInt(v.Data, 10, 64) // any other value counts as zero, which the checkers then report
	return n
}

// bank has accounts that start at zero, and may be overdrawn. The first of a transfer's accounts pays each of the others.
func bank(c *client) {
	if len(c.keys) < 2 || sim.Chance(c.random, c.Reads) {
		audit(c)
		return
	}
	const largestAmount = 9
	accounts := c.pick(max(c.Size, 2))
	amount := int64(sim.Between(c.random, 1, largestAmount))
	c.invoke(history.Transfer(history.Int(int64(accounts[0])), history.Int(int64(accounts[1])), amount))
	options := c.begin()
	for i, account := range accounts {
		change := amount
		if i == 0 {
			change = -amount * int64(len(accounts)-1)
		}
		key := c.keys[account]
		balance := number(c.read(key, !options.Optimistic))
		c.put(key, strconv.FormatInt(balance+change, 10))
	}
	c.complete(c.end())
}

// audit reads every account. In a large bank most audits read only a sample, which timestamps alone can judge,
// so that the mean cost of a transaction does not grow with the bank.
func audit(c *client) {
	if c.random.IntN(max(len(c.keys), fewKeys)) >= fewKeys {
		c.failed = false
		c.beginReading()
		c.do(script.Get{Keys: c.pickKeys(c.Size)})
		c.end()
		return
	}
	c.invoke(balances(make([]txn.Value, len(c.keys)))...)
	c.beginReading()
	values := c.do(script.Get{Keys: slices.Clone(c.keys)}).Values
	if values != nil {
		c.ops[c.op].Steps = balances(values)
	}
	c.complete(c.end())
}

func balances(values []txn.Value) []history.Step {
	steps := make([]history.Step, len(values))
	for i, v := range values {
		steps[i] = history.Read(history.Int(int64(i)), history.Int(number(v)))
	}
	return steps
}

func finalBalances(r *Run, final []txn.Pair) [][]history.Step {
	values := make([]txn.Value, len(r.keys))
	for i, key := range r.keys {
		values[i] = txn.Lookup(final, key)
	}
	return [][]history.Step{balances(values)}
}
