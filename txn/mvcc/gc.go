package mvcc

import (
	"slices"

	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/engine"
)

// Collect drops the versions that no read at or above safePoint needs, from up to limit keys that start at from.
// It returns the key to go on from, or "" if none is left. Each store does this to its own copy, outside Raft.
func Collect(e *engine.Engine, safePoint txn.Timestamp, from txn.Key, limit int) (next txn.Key, dropped bool) {
	var modifies []txn.Modify
	for key, row := range e.Rows(txn.Range{Start: from}) {
		if limit == 0 {
			next = key
			break
		}
		limit--
		modifies = appendGarbage(modifies, key, row, safePoint)
	}
	e.SafePoint = max(e.SafePoint, safePoint)
	e.Apply(modifies)
	return next, modifies != nil
}

// appendGarbage deletes every record at or below the safe point, except the Put that a read there would see.
func appendGarbage(modifies []txn.Modify, key txn.Key, row *engine.Row, safePoint txn.Timestamp) []txn.Modify {
	visible := versionAt(row, safePoint)
	for _, w := range slices.Backward(row.Upto(safePoint)) {
		switch {
		case !hasValue(visible), w.TS < visible.TS:
			return append(modifies, txn.Modify{Kind: txn.DropVersions, Key: key, Write: txn.Write{TS: w.TS}})
		case w.TS > visible.TS:
			modifies = append(modifies, txn.Modify{Kind: txn.DeleteWrite, Key: key, Write: txn.Write{TS: w.TS, Type: w.Type}})
		}
	}
	return modifies
}

// deleteRange keeps what is above the safe point, so a late copy of the request does no harm.
func (e *execution) deleteRange(c *txn.DeleteRange) {
	for key, row := range e.Engine.Rows(c.Range) {
		if len(row.Upto(c.SafePoint)) > 0 {
			e.modify(txn.DropVersions, key, txn.Write{TS: c.SafePoint})
		}
	}
}
