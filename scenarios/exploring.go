package scenarios

import (
	"slices"
	"strings"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/explore"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/world"
)

// WaitsItsTurn implements harness.Paced. A client's requests for timestamps wait, and so do its commands: when they
// arrive, before they propose their writes, and when their replies arrive. Raft, the disks and the deadlock detector run by themselves.
func (*System) WaitsItsTurn(site sim.Site) bool {
	switch request := site.Subject.(type) {
	case *txn.PDRequest:
		return site.Point.IsRequest() && asksForTimestamp(request) && isClient(request.By)
	case *txn.Request:
		if !isClient(request.By) {
			return false
		}
		points := request.Command.Name().Points()
		return site.Point == points.Request || site.Point == points.Propose || site.Point == points.Reply
	}
	return false
}

func asksForTimestamp(r *txn.PDRequest) bool { return r.Op == txn.GetTimestamp || r.Op == txn.BeginTxn }

func isClient(name string) bool {
	_, isStore := script.StoreID(name)
	return name != "" && name != script.GCWorker && name != script.Inspector && !isStore
}

// ExploreGuide implements explore.Guided.
//
// Commands on different keys commute, whichever of them Raft logs first. That does not hold where they share more of their
// store: max_ts, which async commit and 1PC read, or latch slots and quotas, which a setting can make scarce.
func (s *System) ExploreGuide(plan *harness.Plan, mostFaults int) explore.Guide {
	sharesStore := s.app != nil
	for _, setting := range plan.Settings {
		sharesStore = sharesStore || !strings.EqualFold(setting.Name, "rules")
	}
	for _, step := range harness.ActionsOf[script.Client](plan) {
		begin, begins := step.Statement.(script.Begin)
		sharesStore = sharesStore || begins && begin.Commit != txn.TwoPC
	}
	guide := explore.Guide{
		Touches: func(site sim.Site) []explore.Resource { return touchedAt(site, sharesStore) },
		Covers:  "the clients' timestamp requests, commands, proposals and replies, where Raft replicates and applies each proposal at once",
	}
	if !sharesStore {
		guide.Effect = effectOf
	}

	// A command holds its latches until its proposal has applied. What comes between its running and its proposing
	// could as well come before or after both, unless it reads a key guard, or the Region changes meanwhile.
	// That takes a step that is no client's, or two faults: one to hold the proposal, and one to depose the leader.
	changes := slices.ContainsFunc(plan.Steps, func(step harness.Step) bool { return step.Traits().Client == "" && !step.Traits().AtEnd })
	if !sharesStore && !changes && mostFaults < 2 {
		guide.Prompt = func(site sim.Site) bool { return site.Point.Kind() == sim.Stage }
		guide.Covers = "the clients' timestamp requests, commands and replies, where Raft replicates and applies each command at once"
	}
	return guide
}

// effectOf picks out the replies that only acknowledge: a two-phase commit waits for all of its prewrites
// before it goes on, and nothing waits for a heartbeat.
func effectOf(message world.Message) explore.Effect {
	response, ok := message.(*txn.Response)
	switch {
	case !ok || response.Err != nil:
	case response.Request.Command.Name() == txn.CmdPrewrite:
		return explore.Counted
	case response.Request.Command.Name() == txn.CmdTxnHeartBeat:
		return explore.NoEffect
	}
	return explore.AnyEffect
}

func touchedAt(site sim.Site, sharesStore bool) (touched []explore.Resource) {
	if site.Point.Family() == "Detect" || site.Point.Family() == "detector" {
		touched = append(touched, "the deadlock detector")
	}
	switch request := site.Subject.(type) {
	case *txn.PDRequest:
		switch {
		case site.Point.IsReply():
			touched = append(touched, explore.Resource(site.At))
		case asksForTimestamp(request):
			touched = append(touched, "the oracle")
		}
	case *txn.Request:
		if site.Point.IsReply() && site.At == request.By {
			return append(touched, explore.Resource(site.At))
		}
		keys, _ := request.Command.Subject()
		if len(keys) == 0 {
			touched = append(touched, explore.Everything)
		}
		for _, key := range keys {
			touched = append(touched, explore.Resource("key "+key))
		}
		if sharesStore {
			touched = append(touched, explore.Resource(site.At))
		}
	}
	return touched
}

// FinalValues implements explore.Settled.
func (c *cluster) FinalValues() string {
	var rows []string
	for _, row := range c.final {
		rows = append(rows, faults.Word(string(row.Key))+"="+faults.Word(row.Value))
	}
	return strings.Join(rows, " ")
}
