package generate

import (
	"slices"
	"time"
)

// A profile fits the scenarios to the client that will run them.
type profile struct {
	// lacks names the settings that the client does not have.
	lacks []string
	// shortest has the least values to draw for the times that set the pace of background work.
	shortest map[string]time.Duration

	// loadPercent of the scenarios are loads. A load meets what no script foresees, but finds far less in the same time.
	loadPercent int

	scriptClients            []int // to pick from
	fewestRounds, mostRounds int
	commitRounds             []int // the chances, to pick from, that a round is about a commit
	storeRounds              []int // the same, for a round about one part of a store; nil is never
	failoverPercent          int   // of the rounds of a run with several placement drivers
	patientPercent           int   // of the interleavings: those whose clients keep the default timeouts
	// undisturbedPercent of the interleavings have no deadlines, no moves and no rounds about a commit.
	// Those end transactions early, and so hide the races that need a long life.
	undisturbedPercent int
	// readsForEver is set for a client whose read can go on for as long as a fault does, so that no script may wait for it.
	// client-go spends none of its budget on the lock of a transaction that has ended, even one that a held write keeps in place.
	readsForEver bool
	mostTxns     int // of a load
}

func (p *profile) has(setting string) bool { return !slices.Contains(p.lacks, setting) }

// least returns the least value to draw for a time. An interleaving sleeps through hundreds of ticks, so background work
// that came more often than Raft's heartbeats would be most of its cost.
func (p *profile) least(setting string, tick time.Duration) time.Duration {
	const fewestTicks = 2
	shortest, paces := p.shortest[setting]
	if !paces {
		return 0
	}
	return max(shortest, fewestTicks*tick)
}

var modelProfile = profile{
	loadPercent: 25, scriptClients: []int{4, 12, 12}, fewestRounds: 4, mostRounds: 14,
	commitRounds: []int{0, 0, 10, 80}, storeRounds: []int{0, 0, 0, 10, 40}, patientPercent: 15, undisturbedPercent: 50, mostTxns: 96,
}

// client-go works in the background even when it is idle, and each of its retries costs several of the model's.
// So its scenarios are shorter and have fewer clients, fewer of them are loads, and its periodic work is never made frequent.
var clientGoProfile = profile{
	lacks: []string{
		"rules", "heartbeat-interval", "heartbeat-pushes", "only-versions-conflict", "readers-push", "resolve-before-wait", "resolver-asks-primary",
	},
	shortest: map[string]time.Duration{"managed-lock-ttl": 200 * time.Millisecond, "timestamp-cache-lifetime": time.Second, "advance-ts-interval": 0},

	loadPercent: 10, scriptClients: []int{3, 4, 6}, fewestRounds: 2, mostRounds: 5, patientPercent: 40, mostTxns: 50, readsForEver: true,
	commitRounds: []int{0, 0, 50, 100, 100}, storeRounds: []int{0, 0, 30, 100}, failoverPercent: 70,
}
