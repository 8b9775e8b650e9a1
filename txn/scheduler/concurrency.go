package scheduler

import (
	"slices"
	"time"

	"github.com/txnsim/txnsim/faults/defect"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/mvcc"
)

var probeGuard = sim.NewProbe("read.met-guard", "a read meets the key guard of an async or 1PC prewrite that is being written")

// concurrency is TiKV's concurrency manager. A reader either raises maxTS before a prewrite
// calculates its commit timestamp, or meets that prewrite's guards.
type concurrency struct {
	maxTS   txn.Timestamp
	guarded []*job
}

// RaiseMaxTS notes that someone may have read at ts.
func (c *concurrency) RaiseMaxTS(ts txn.Timestamp) { c.maxTS = max(c.maxTS, ts) }

func (c *concurrency) checkGuards(command txn.Command, defects defect.Set) *txn.Error {
	for _, j := range c.guarded {
		for _, guard := range j.guards {
			if meets(command, guard, defects) {
				return &txn.Error{Code: txn.KeyIsLocked, Key: guard.Key, Locks: []txn.KeyLock{guard}}
			}
		}
	}
	return nil
}

func meets(command txn.Command, guard txn.KeyLock, defects defect.Set) bool {
	switch c := command.(type) {
	case *txn.Read:
		_, named := slices.BinarySearch(c.Keys, guard.Key)
		return (named || len(c.Keys) == 0 && c.Range.Contains(guard.Key)) && mvcc.Blocks(guard.Lock, guard.Key, c, defects)
	case *txn.ScanLock:
		return c.Range.Contains(guard.Key) && guard.Start <= c.MaxStart
	}
	return false
}

func (c *concurrency) dropGuards(j *job) {
	if j.guards != nil {
		c.guarded = slices.DeleteFunc(c.guarded, func(other *job) bool { return other == j })
	}
}

// recentCommits remembers the transactions that committed on this store, for 30 s or more.
// A pessimistic prewrite for one of them is a retry, whatever its flag says.
type recentCommits struct {
	young, old []txn.Timestamp // sorted
	turnover   time.Duration
}

// provesCommit returns the transaction that a command has committed, or found committed.
func provesCommit(response *txn.Response) (start txn.Timestamp, known bool) {
	switch c := response.Request.Command.(type) {
	case *txn.Commit:
		start, known = c.Start, true
	case *txn.ResolveLock:
		start, known = c.Txns[0].Start, c.Txns[0].Commit != 0
	default:
		if known = response.Commit != 0; known {
			_, start = c.Subject()
		}
	}
	return start, known && response.Err == nil
}

func (r *recentCommits) add(start txn.Timestamp, now time.Duration) {
	if now >= r.turnover {
		r.young, r.old, r.turnover = r.old[:0], r.young, now+30*time.Second
	}
	if i, found := slices.BinarySearch(r.young, start); !found {
		r.young = slices.Insert(r.young, i, start)
	}
}

func (r *recentCommits) has(start txn.Timestamp) bool {
	_, young := slices.BinarySearch(r.young, start)
	_, old := slices.BinarySearch(r.old, start)
	return young || old
}
