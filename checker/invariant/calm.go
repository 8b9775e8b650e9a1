package invariant

// A fault excuses almost any error or delay, so a system that fails for no reason looks like one under faults. Until
// the first fault there is no such excuse: leaders stay, calls are answered, and a planned change that runs alone is made.

import (
	"time"

	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
	"github.com/txnsim/txnsim/world"
)

// shortest and longest return how little and how much time passes while a drifting clock counts d.
func (c *Checker) shortest(d time.Duration) time.Duration {
	return d / 100 * time.Duration(100-2*c.MaxDriftPercent)
}

func (c *Checker) longest(d time.Duration) time.Duration {
	return d + d/100*time.Duration(2*c.MaxDriftPercent)
}

// stillFor reports whether the run has had no fault and no planned change, and began more than that long ago.
func (c *Checker) stillFor(d time.Duration) bool { return c.StillFor != nil && c.StillFor() > d }

// checkPrompt follows the end of a call. A read takes no latch, so like a call to the placement driver it waits for no other client.
func (c *Checker) checkPrompt(e *world.Exchange) {
	const electionShare = 4 // This outlasts a heartbeat's interval, and so all that is done lazily.
	if e.Took < c.ElectionTimeout/electionShare || !c.stillFor(e.Took) {
		return
	}
	request, toStore := e.Request.(*txn.Request)
	_, waitsForNobody := e.Request.(*txn.PDRequest)
	if toStore {
		_, waitsForNobody = request.Command.(*txn.Read)
	}
	if waitsForNobody {
		c.noteCause(NeedlessTrouble, about{}, "with no fault so far, %s has left a %s unanswered for %s",
			c.View.MachineName(e.To), e.Request, e.Took.Round(time.Millisecond))
	}
}

func (c *Checker) onDriverSteppedDown(e event.PDSteppedDown) {
	// It leaves unanswered whatever waited for its log.
	for addr := range c.callers {
		if c.callers[addr].owedAnswers > 0 && c.View.MachineName(world.Addr(addr)) == e.Driver {
			c.callers[addr].owedAnswers = 0
		}
	}
	if c.stillFor(0) {
		c.noteCause(NeedlessTrouble, about{}, "with no fault so far, %s", e)
	}
}

// ChangeWentWrong tells the checker of a planned change that ran alone, before any fault, and did not end as it must.
func (c *Checker) ChangeWentWrong(change, how string) {
	c.noteCause(NeedlessTrouble, about{}, "with no fault so far, %s %s", change, how)
}
