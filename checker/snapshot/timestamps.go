package snapshot

import (
	"cmp"
	"fmt"
	"slices"
)

func (c *checker) checkTimestamps() {
	for i := range c.Txns {
		if c.statuses[i] == committed {
			c.checkCommitIsLast(txnID(i))
		}
	}
	c.checkRealTime()
	c.checkUnique()
}

func (c *checker) checkCommitIsLast(id txnID) {
	t := &c.Txns[id]
	if t.Commit <= t.Start {
		c.report(commitMoment(t), func() Anomaly {
			return orderAnomaly(fmt.Sprintf("%s committed at %v, which is not after its start", c.name(id), t.Commit), id)
		})
		return
	}
	for j := range t.Ops {
		if op := &t.Ops[j]; (op.Kind == Lock || op.Kind == LockingRead) && t.Commit <= op.TS {
			c.report(commitMoment(t), func() Anomaly {
				a := orderAnomaly(fmt.Sprintf("%s committed at %v, which is not after it locked %s at %v",
					c.name(id), t.Commit, quote(op.Key), op.TS), id)
				a.Key = op.Key
				return a
			})
			return
		}
	}
}

// An ack is a commit that its client has heard of.
type ack struct {
	at     Moment
	commit Timestamp
	txn    txnID
}

// highestAcks returns, for each moment at which a commit was acknowledged, the highest one so far.
func (c *checker) highestAcks() []ack {
	acks := make([]ack, 0, len(c.Txns))
	for i := range c.Txns {
		if at := acknowledged(&c.Txns[i]); at != forever {
			acks = append(acks, ack{at, c.Txns[i].Commit, txnID(i)})
		}
	}
	slices.SortFunc(acks, func(a, b ack) int { return cmp.Compare(a.at, b.at) })
	for i := 1; i < len(acks); i++ {
		if prev := acks[i-1]; prev.commit > acks[i].commit {
			acks[i].commit, acks[i].txn = prev.commit, prev.txn
		}
	}
	return acks
}

func (c *checker) checkRealTime() {
	acks := c.highestAcks()
	n := 0
	highestBefore := func(now Moment) ack {
		n = searchNear(n, len(acks), func(i int) bool { return acks[i].at >= now })
		if n == 0 {
			return ack{}
		}
		return acks[n-1]
	}
	for i := range c.Txns {
		t := &c.Txns[i]
		if a := highestBefore(t.Began); t.Start != 0 && a.commit > t.Start {
			c.report(t.startKnownBy(), func() Anomaly {
				return orderAnomaly(fmt.Sprintf("%s began after %s had finished committing at %v, but its start is lower",
					c.name(txnID(i)), c.name(a.txn), a.commit), txnID(i), a.txn)
			})
		} else if a := highestBefore(t.CommitCalled); c.statuses[i] == committed && a.commit > t.Commit {
			c.report(commitMoment(t), func() Anomaly {
				return orderAnomaly(fmt.Sprintf("%s asked to commit after %s had finished committing at %v, but committed lower, at %v",
					c.name(txnID(i)), c.name(a.txn), a.commit, t.Commit), txnID(i), a.txn)
			})
		}
	}
}

// An issuedTS is a timestamp that a transaction had from the oracle.
type issuedTS struct {
	ts   Timestamp
	txn  txnID
	at   Moment
	role string
}

func (c *checker) eachIssuedTS(visit func(issuedTS)) {
	for i := range c.Txns {
		t := &c.Txns[i]
		if t.Start != 0 {
			visit(issuedTS{t.Start, txnID(i), t.Began, "start"})
		}
		// A commit equal to its own start has been reported already.
		if c.statuses[i] == committed && !t.Calculated && t.Commit != t.Start {
			visit(issuedTS{t.Commit, txnID(i), commitMoment(t), "commit"})
		}
	}
}

func (c *checker) checkUnique() {
	// Sorting bare numbers is much faster than a map, which is needed only to name the owners.
	all := make([]Timestamp, 0, 2*len(c.Txns))
	c.eachIssuedTS(func(g issuedTS) { all = append(all, g.ts) })
	slices.Sort(all)
	count := len(all)
	if len(slices.Compact(all)) == count {
		return
	}
	owners := make(map[Timestamp]issuedTS)
	c.eachIssuedTS(func(g issuedTS) {
		first, taken := owners[g.ts]
		if !taken {
			owners[g.ts] = g
			return
		}
		c.report(max(g.at, first.at), func() Anomaly {
			return orderAnomaly(fmt.Sprintf("timestamp %v is both %s's %s and %s's %s",
				g.ts, c.Txns[g.txn].Client, g.role, c.Txns[first.txn].Client, first.role), g.txn, first.txn)
		})
	})
}

func orderAnomaly(message string, txns ...txnID) Anomaly {
	return Anomaly{Kind: TimestampOrder, Message: message, Txns: indexes(txns)}
}

// startKnownBy returns the first recorded moment at which the transaction had its start timestamp. Began is before it was asked for.
func (t *Txn) startKnownBy() Moment {
	if len(t.Ops) > 0 {
		return max(t.Began, t.Ops[0].At)
	}
	return max(t.Began, t.Ended)
}
