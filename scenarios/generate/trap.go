package generate

import (
	"slices"
	"strings"
	"sync"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// storyPoints are what a story's untargeted faults aim at: every probe, and whatever is not one command's.
var storyPoints = sync.OnceValue(func() []sim.Point {
	return slices.DeleteFunc(sim.Points(sim.Probe, sim.Stage, sim.Message), func(p sim.Point) bool {
		return p.Kind() != sim.Probe && strings.ToLower(p.String()[:1]) != p.String()[:1]
	})
})

// causes returns the commands that a statement may send, the likelier ones more than once.
func causes(statement script.Statement) []txn.CommandName {
	resolving := []txn.CommandName{txn.CmdCheckTxnStatus, txn.CmdResolveLock}
	switch statement := statement.(type) {
	case script.Get:
		read := (&txn.Read{Keys: statement.Keys}).Name()
		return append(resolving, read, read)
	case script.Scan:
		return append(resolving, txn.CmdScan, txn.CmdScan)
	case script.Lock, script.Write:
		return []txn.CommandName{txn.CmdAcquirePessimisticLock, txn.CmdAcquirePessimisticLock, txn.CmdPessimisticRollback}
	case script.Commit:
		return []txn.CommandName{txn.CmdPrewrite, txn.CmdPrewrite, txn.CmdPrewrite, txn.CmdCommit, txn.CmdCommit, txn.CmdCommit, txn.CmdRollback}
	case script.Rollback:
		return []txn.CommandName{txn.CmdPessimisticRollback}
	}
	return []txn.CommandName{txn.CmdTxnHeartBeat, txn.CmdPessimisticRollback}
}

// trap lays a fault in the way of the statement that an actor is about to send.
func (s *story) trap(a *actor, statement script.Statement) {
	points := sim.Pick(s, causes(statement)...).Points()
	moment := faults.Moment{By: a.name}
	if s.chance(60) {
		moment.Key = string(sim.Pick(s, a.keys...))
	}
	verb := sim.Pick(s, faults.Hold, faults.Hold, faults.Hold, faults.Drop, faults.Copy, "")
	switch verb {
	case faults.Hold:
		moment.Point = sim.Pick(s, points.Request, points.Request, points.Request, points.Reply, points.Snapshot, points.Execute, points.Propose, points.Propose).String()
	case faults.Drop:
		moment.Point = sim.Pick(s, points.Request, points.Reply).String()
	case faults.Copy:
		moment.Point = points.Request.String()
	default:
		// Any other fault, at that very moment. The client's own crash leaves its transaction abandoned.
		e := s.mix.Draw(s)
		if s.chance(40) {
			e = faults.Episode{Begin: faults.Crash{Who: a.name}}
		}
		moment.Point = sim.Pick(s, points.Request, points.Reply, points.Propose).String()
		e.Trigger = moment
		s.begin(e)
		return
	}
	if verb != faults.Copy && s.chance(50) {
		moment.Nth = 1
	}
	s.begin(s.mix.Rule(verb, moment))
}
