package shrink

import (
	"strings"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/shrink"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
	"github.com/txnsim/txnsim/world"
)

// Guide returns what the search needs to know of TiKV's cluster and its steps. The system adds what it knows of its checkers.
func Guide() shrink.Guide {
	return shrink.Guide{
		RemoveLayout:  removeLayout,
		Simplify:      []func(*shrink.Search){flatten, preload},
		ClientLetters: "TUVWXYZ",
		Traffic:       traffic,
		Serves:        serves,
		CrashStages:   []string{"apply"},
		Abandon:       rollBack,
		Ending:        ending,
		Alternatives:  aimAtLeaders,
		FollowUps:     electionWinners,
		TxnBegan:      txnBegan,
		TxnAt:         txnAt,
		Touches:       scans,
		TrackLayout:   func() shrink.LayoutTracker { return new(regionHistory) },
	}
}

func traffic(m faults.Moment) shrink.Traffic {
	switch {
	case strings.Contains(m.Point, "Heartbeat"), m.Point == "PD.report":
		return shrink.Periodic
	case strings.HasPrefix(m.Point, "raft.MsgApp"), m.Point == world.SyncPoint.String():
		return shrink.Replication
	case strings.HasPrefix(m.Point, "raft."):
		return shrink.Consensus
	case strings.HasPrefix(m.Point, "PD."):
		return shrink.Lookup
	}
	return shrink.Ordinary
}

// serves leaves out heartbeats, which a client sends whatever its step waits for.
func serves(m faults.Moment) bool {
	return strings.HasSuffix(m.Point, ".execute") && m.Point != txn.CmdTxnHeartBeat.Points().Execute.String()
}

func rollBack(client string) harness.Action {
	return script.Client{Name: client, Statement: script.Rollback{}}
}

// ending does what a run does after its script: it rolls back what is open, and reads every key.
func ending(s *script.Scenario) (actions []harness.Action) {
	for _, name := range s.Clients() {
		actions = append(actions, rollBack(name))
	}
	for _, statement := range []script.Statement{script.Begin{}, script.Scan{}, script.Commit{}} {
		actions = append(actions, script.Client{Name: "reader", Statement: statement})
	}
	return actions
}

// aimAtLeaders returns a fault with each key's leader in place of the stores that it names, since the seed decides who wins an election.
func aimAtLeaders(s *script.Scenario, fault harness.Step) (steps []harness.Step) {
	for _, key := range shrink.Keys(s) {
		aimed := fault.Rename(func(role faults.Role, name string) string {
			if _, isStore := script.StoreID(name); isStore && role == faults.RoleMachine {
				return script.LeaderOf(txn.Key(key))
			}
			return name
		})
		if aimed.String() != fault.String() {
			steps = append(steps, aimed)
		}
	}
	return steps
}

// electionWinners returns transfers, each of which names the winner of an election that may have been held during a step.
func electionWinners(s *script.Scenario, after harness.Step) (transfers []harness.Action) {
	_, armed := after.Action.(harness.Armed)
	_, namesWinner := after.Action.(script.Transfer)
	traits := after.Traits()
	if armed || namesWinner || traits.Client != "" || traits.Expects {
		return nil
	}
	for _, key := range shrink.Keys(s) {
		for i := range script.LayoutOf(s).Stores {
			transfers = append(transfers, script.Transfer{Key: txn.Key(key), To: txn.StoreID(i + 1)})
		}
	}
	return transfers
}

func txnBegan(e sim.Event) shrink.Txn {
	if change, ok := e.(event.Txn); ok && change.Phase == event.Began {
		return shrink.Txn{Client: change.Client, ID: harness.TxnID(change.Start)}
	}
	return shrink.Txn{}
}

func txnAt(site sim.Site) shrink.Txn {
	request, ok := site.Subject.(*txn.Request)
	if !ok {
		return shrink.Txn{}
	}
	_, start := request.Command.Subject()
	return shrink.Txn{Client: request.By, ID: harness.TxnID(start)}
}

func scans(step harness.Step, key string) bool {
	scan, ok := script.StatementOf[script.Scan](step)
	return ok && scan.Contains(txn.Key(key))
}
