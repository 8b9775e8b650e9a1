package pd

import (
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
)

// saveAhead is how far past the clock the saved ceiling is put.
const saveAhead txn.Millis = 3000

// firstCeiling is that of a cluster which has issued no timestamp.
var firstCeiling = txn.Millis(1).Timestamp()

// An oracle issues timestamps only below a ceiling that is committed to the drivers' log. The next leader goes on from
// that ceiling, so timestamps rise even if its clock is behind.
//
// It raises the ceiling a little before it gets there, so that requests seldom wait for the log.
// The zero oracle issues nothing.
type oracle struct {
	last         txn.Timestamp
	savedCeiling txn.Timestamp
}

// clock returns the wall clock, as far as timestamps follow it.
func (pd *PD) clock() txn.Timestamp {
	return txn.ToMillis(pd.host.Wall().Truncate(pd.config.TimestampGranularity)).Timestamp()
}

// syncTimestamp gives a new leader a window of its own, above all that its predecessors may have issued.
func (pd *PD) syncTimestamp() {
	t := pd.tenure
	from := t.ceiling
	pd.raiseCeiling(max(from, pd.clock()), func() {
		pd.last = from
		t.synced = true
	})
}

// issue takes the next timestamp and extra more, and returns the last, or zero if it must wait for the log.
func (pd *PD) issue(extra txn.Timestamp) txn.Timestamp {
	ts := pd.last + 1
	// PD moves the milliseconds in a loop of its own, which runs only for a leader that has a lease and a window.
	if pd.Leads() {
		ts = max(ts, pd.clock())
	}
	// A client counts back from the last one, in the logical part alone.
	ts = max(ts, (ts+extra).Physical().Timestamp()) + extra
	if pd.savedCeiling == pd.tenure.ceiling && ts.Physical()+saveAhead/3 >= pd.savedCeiling.Physical() {
		pd.raiseCeiling(ts, func() {})
	}
	if ts >= pd.savedCeiling {
		return 0
	}
	pd.last = ts
	return ts
}

// raiseCeiling saves a window that starts at from. Once that is done it calls saved, and serves those who wait.
func (pd *PD) raiseCeiling(from txn.Timestamp, saved func()) {
	ceiling := (from.Physical() + saveAhead).Timestamp()
	pd.tenure.ceiling = ceiling
	pd.save(func() {
		pd.savedCeiling = ceiling
		saved()
		if pd.host.Traced() {
			pd.host.Emit(event.WindowSaved{Driver: pd.host.Name(), Ceiling: ceiling})
		}
		pd.serveStalled()
	})
}
