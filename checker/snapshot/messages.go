package snapshot

import (
	"fmt"
	"slices"
	"strconv"
)

const (
	logicalBits = 18
	// maxQuoted is how many bytes of a key or value a message shows.
	maxQuoted = 40
)

// String returns the timestamp as milliseconds and a logical count, such as 45012:3.
func (ts Timestamp) String() string {
	return fmt.Sprintf("%d:%d", uint64(ts>>logicalBits), uint64(ts&(1<<logicalBits-1)))
}

func quote(s string) string {
	if len(s) <= maxQuoted {
		return strconv.Quote(s)
	}
	return fmt.Sprintf("%q... (%d bytes)", s[:maxQuoted], len(s))
}

func assignment(name string, v Value) string {
	if !v.Present {
		return "a delete of " + quote(name)
	}
	return quote(name) + "=" + quote(v.Data)
}

// name tells a transaction from its client's others.
func (c *checker) name(id txnID) string {
	return fmt.Sprintf("%s (start %v)", c.Txns[id].Client, c.Txns[id].Start)
}

func (c *checker) describeCommit(k *key, v *version) string {
	return fmt.Sprintf("%s committed %s at %v", c.Txns[v.txn].Client, assignment(k.name, *v.value), v.commit)
}

// describeRead says who saw what.
func (c *checker) describeRead(s observedRead) string {
	what := quote(s.key.name) + " as absent"
	if s.value.Present {
		what = assignment(s.key.name, s.value)
	}
	if s.value.Present && s.keysOnly() {
		what = quote(s.key.name) + " as present"
	}
	switch {
	case s.op == nil:
		return fmt.Sprintf("%s read the latest %s", s.latest.Client, what)
	case s.op.Kind == Scan:
		return fmt.Sprintf("%s scanned at %v and saw %s", c.name(s.txn), s.op.TS, what)
	default:
		return fmt.Sprintf("%s read %s at %v", c.name(s.txn), what, s.op.TS)
	}
}

func (s observedRead) anomaly(kind Kind, message string, others ...txnID) Anomaly {
	return Anomaly{Kind: kind, Message: message, Key: s.key.name, Txns: indexes(append([]txnID{s.txn}, others...))}
}

// indexes lists each real transaction once, in the order given.
func indexes(txns []txnID) []int {
	var list []int
	for _, id := range txns {
		if id != noTxn && !slices.Contains(list, int(id)) {
			list = append(list, int(id))
		}
	}
	return list
}
