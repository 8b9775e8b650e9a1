package scenarios

import (
	"fmt"

	"github.com/txnsim/txnsim/checker/snapshot"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/operation"
	"github.com/txnsim/txnsim/scenarios/app"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// AppRun implements app.Cluster.
func (c *cluster) AppRun() *app.Run { return c.app }

// Perform implements operation.Performer.
func (c *cluster) Perform(t *sim.Task, call operation.Call) harness.Answer {
	return c.app.Perform(t, call)
}

// checkApp is the rest of Check for a system that has an application.
func (c *cluster) checkApp() (unchecked string) {
	succeeded := c.app.Count()
	if !c.app.Unrecorded() {
		objected := c.checkTimestamps()
		c.checkWorkloads()
		c.checkValues(objected)
	}
	if !c.finalRead {
		return "the application's rules were not tested, because the run never came to its final read"
	}
	final := c.app.Judge(c.timeline)
	if c.app.Unrecorded() {
		c.compareFinalRead(final)
	}
	if !succeeded {
		return "the run checked nothing: no operation succeeded"
	}
	return ""
}

// compareFinalRead stands in for the timestamp checker, which would take each write that no session recorded for a
// value out of thin air. It demands that the last read saw just what the stores have committed.
func (c *cluster) compareFinalRead(final *app.Snapshot) {
	for _, rows := range [][]txn.Pair{c.final, final.Scan(txn.Range{})} {
		for _, row := range rows {
			read, committed := txn.Lookup(c.final, row.Key), final.Get(row.Key)
			if read != committed {
				message := fmt.Sprintf("the final read saw %q as %s, but its last commit left %s", row.Key, read, committed)
				c.env.Violate(Violation{Kind: string(snapshot.StaleRead), Checker: ByTimestamps, Key: string(row.Key), Message: message})
				return
			}
		}
	}
}
