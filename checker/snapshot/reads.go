package snapshot

import "fmt"

// An observedRead is what one read, or one scan, saw of one key.
type observedRead struct {
	txn     txnID
	op      *Op         // nil for a LatestRead
	latest  *LatestRead // nil for an Op
	key     *key
	value   Value
	dropped droppedRange
}

// keysOnly reports whether the read saw only that the key has a value, or that it has none.
func (s observedRead) keysOnly() bool { return s.op != nil && s.op.Range != nil && s.op.Range.KeysOnly }

// fits reports whether the read would have seen what it did, had the key held v.
func (s observedRead) fits(v Value) bool {
	if s.keysOnly() {
		return s.value.Present == v.Present
	}
	return same(s.value, v)
}

// checkSnapshotReads passes the reads that are plainly right, and leaves the rest to infer.
func (c *checker) checkSnapshotReads() {
	for i := range c.Txns {
		id := txnID(i)
		ops := c.Txns[i].Ops
		c.visit++
		for j := range ops {
			op := &ops[j]
			k := c.keyOf(id, j)
			switch op.Kind {
			case Read, LockingRead:
				c.checkRead(id, op, k, op.Value)
			case Scan:
				c.checkScan(id, op)
			case Write, UnlockedWrite:
				c.enter(k)
				k.use.record(op)
			case Lock:
			}
		}
	}
}

func (c *checker) checkRead(id txnID, op *Op, k *key, saw Value) {
	began := c.Txns[id].Began
	if c.Txns[id].ReadsPast {
		began = 0
	}
	if k.erasedDuring(began, op.At) {
		return
	}
	c.enter(k)
	s := observedRead{txn: id, op: op, key: k, value: saw}
	if own := k.use.write; own != nil {
		if !s.fits(own.Value) {
			c.report(op.At, func() Anomaly {
				return s.anomaly(OwnWriteLost, fmt.Sprintf("%s, but its own last write was %s",
					c.describeRead(s), assignment(k.name, own.Value)))
			})
		}
		return
	}
	dropped := k.droppedBefore(began)
	top := k.newestAt(op.TS)
	if top < 0 || k.versions[top].commit <= dropped.upTo {
		if !saw.Present {
			return
		}
	} else if v := &k.versions[top]; v.txn != id && c.statuses[v.txn] == committed && s.fits(*v.value) {
		return
	}
	c.pendingReads = append(c.pendingReads, &pendingRead{
		observedRead: observedRead{txn: id, op: op, key: k, value: saw, dropped: dropped},
		top:          top,
		watched:      top + 1,
		queued:       true,
	})
}

// checkScan treats a scan as a read of every key in its range.
func (c *checker) checkScan(id txnID, op *Op) {
	var r Range
	if op.Range != nil {
		r = *op.Range
	}
	for i, p := range r.Pairs {
		if !within(p.Key, op.Key, r.End) {
			c.reportRow(id, op, p, "which is outside its range")
			return
		}
		if i > 0 && p.Key <= r.Pairs[i-1].Key {
			c.reportRow(id, op, p, "which is repeated or out of order")
			return
		}
	}
	rows := r.Pairs
	for _, k := range c.keysFrom(op.Key) {
		if !within(k.name, op.Key, r.End) {
			break
		}
		var saw Value
		if len(rows) > 0 && rows[0].Key == k.name {
			saw = Value{Data: rows[0].Value, Present: true}
			rows = rows[1:]
		}
		c.checkRead(id, op, k, saw)
	}
}

func (c *checker) reportRow(id txnID, op *Op, row Pair, fault string) {
	s := observedRead{txn: id, op: op, key: c.keys[c.ids[row.Key]], value: Value{Data: row.Value, Present: true}}
	c.report(op.At, func() Anomaly { return s.anomaly(InventedRead, c.describeRead(s)+", "+fault) })
}
