package mvcc

import (
	"slices"

	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/engine"
)

// Collect drops the versions that no read at or above safePoint needs. Each store does this to its
// own copy, outside Raft. It reports whether there were any.
func Collect(e *engine.Engine, safePoint txn.Timestamp) bool {
	var modifies []txn.Modify
	for key, row := range e.Rows(txn.Range{}) {
		modifies = garbage(modifies, key, row, safePoint)
	}
	e.SafePoint = max(e.SafePoint, safePoint)
	e.Apply(modifies)
	return modifies != nil
}

// garbage keeps, of the records at or below the safe point, only the Put that a read there would see.
func garbage(modifies []txn.Modify, key txn.Key, row *engine.Row, safePoint txn.Timestamp) []txn.Modify {
	old, kept := row.Upto(safePoint), version(row, safePoint)
	for i, w := range slices.Backward(old) {
		switch {
		case !exists(kept), w.TS < kept.TS:
			return append(modifies, txn.Modify{Kind: txn.DropVersions, Key: key, Write: txn.Write{TS: w.TS}})
		case &old[i] != kept:
			modifies = append(modifies, txn.Modify{Kind: txn.DeleteWrite, Key: key, Write: txn.Write{TS: w.TS, Type: w.Type}})
		}
	}
	return modifies
}

// deleteRange spares what is above the safe point, so a late copy of the request does no harm.
func (r *run) deleteRange(c *txn.DeleteRange) {
	for key, row := range r.Engine.Rows(c.Range) {
		if len(row.Upto(c.SafePoint)) > 0 {
			r.change(txn.DropVersions, key, txn.Write{TS: c.SafePoint})
		}
	}
}
