package narrator

import (
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/operation"
	"github.com/txnsim/txnsim/harness/story/transcript"
	"github.com/txnsim/txnsim/internal/spelling"
	"github.com/txnsim/txnsim/scenarios/app"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/txn"
)

// stepBegan rewords the start of a step. One that it does not know stays marked as unworded, which a test forbids.
func (n *Narrator) stepBegan(step harness.Step, ask *transcript.Note) {
	switch a := step.Action.(type) {
	case script.Client:
		n.statementBegan(a, ask)
	case operation.Call:
		n.operationBegan(a, ask)
	case app.LoseCommit:
		n.commitToBeLost(a, ask)
	case operation.Workload:
		ask.Word("the workload starts: %s for %s", spelling.Count(a.Operations, "operation"), spelling.Count(a.Clients, "client"))
	case script.Transfer:
		n.plannedChange(ask, a.Key).Word("%s starts a planned transfer of %s to %s", n.pdLeader, n.regionName(a.Key), a.To)
	case script.Split:
		n.plannedChange(ask, a.Key).Word("%s starts a split at %s", n.pdLeader, word(a.Key))
	case script.Merge:
		n.plannedChange(ask, a.Key).Word("%s starts to merge %s into its left neighbour", n.pdLeader, n.regionName(a.Key))
	case script.Move:
		n.plannedChange(ask, a.Key).Word("%s starts to move a replica of %s from %s to %s", n.pdLeader, n.regionName(a.Key), a.From, a.To)
	case script.TransferPD:
		ask.Where = n.pdLeader
		ask.Word("%s is asked to hand the placement drivers over to %s", n.pdLeader, script.PDName(a.To))
	case script.GC, script.DeleteRange:
		ask.Where = script.GCWorker
		n.t.Client(script.GCWorker).Scripted = ask.Scripted
		ask.Word("the script asks for %s", a).Weight = minor
	case script.Raw:
		keys, start := a.Command.Subject()
		ask.Where = script.Inspector
		ask.Client = rawClient
		ask.Keys = keyStrings(keys)
		n.t.Client(rawClient).Step = ask
		ask.About(id(start)).Word("the script sends %s", a)
	case script.Route:
		ask.Where = a.Client
		ask.Client = a.Client
		ask.Keys = []string{string(a.Key)}
		ask.Word("%s believes that %s leads %s", n.actor(a.Client), a.Store, n.regionName(a.Key))
	case script.Workload:
		ask.Word("the %s workload starts: %s on %s, for %s",
			a.Name, spelling.Count(a.Txns, "transaction"), spelling.Count(a.Keys, "key"), spelling.Count(a.Clients, "client"))
	}
}

// plannedChange makes a step's note one about the Region of a key.
func (n *Narrator) plannedChange(ask *transcript.Note, key txn.Key) *transcript.Note {
	ask.Where = n.pdLeader
	if region := n.regionOf(key); region != nil {
		ask.Range = rangeOf(region.Range)
	}
	return ask
}

func (n *Narrator) stepEnded(e harness.StepEnded, answer *transcript.Note) {
	if answer == nil {
		return
	}
	switch a := e.Step.Action.(type) {
	case script.Client:
		n.statementEnded(a, e, answer)
	case operation.Call:
		n.operationEnded(a, e, answer)
	case script.Raw:
		answer.Word("the answer is %s", e.Result)
		answer.Short = a.String() + " => " + e.Result
		if n.lastRefusal != nil && n.lastRefusal.Step == answer.Step {
			n.lastRefusal.Weight = routine
		}
	case script.Transfer, script.TransferPD:
		n.changeEnded(answer, "transfer", e.Err)
	case script.Split:
		n.changeEnded(answer, "split", e.Err)
	case script.Merge:
		n.changeEnded(answer, "merge", e.Err)
	case script.Move:
		n.changeEnded(answer, "move", e.Err)
	case script.GC:
		n.changeEnded(answer, "round of GC", e.Err)
	case script.DeleteRange:
		n.changeEnded(answer, "delete-range", e.Err)
	}
}

func (n *Narrator) changeEnded(answer *transcript.Note, change string, err error) {
	if err == nil {
		answer.Word("the %s is complete", change).Weight = minor
		return
	}
	answer.Word("the %s fails: %s", change, n.failure(err))
	if answer.Scripted {
		answer.Weight = notable
	}
}
