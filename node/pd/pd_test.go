package pd_test

import (
	"context"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/txnsim/txnsim/node/config"
	"github.com/txnsim/txnsim/node/etcd"
	"github.com/txnsim/txnsim/node/pd"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/sim/seeded"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
	"github.com/txnsim/txnsim/world"
)

func TestMain(m *testing.M) { seeded.Main(m, 100) }

// A rig is a placement driver and one other machine, s1, from which a test plays every store and client.
type rig struct {
	machine *world.Machine
	driver  *pd.PD
	host    *world.Host
	task    *sim.Task
	inbox   []world.Message // of s1
}

func region(id txn.RegionID, start, end txn.Key, version txn.Version, confVer uint64) *txn.Region {
	return &txn.Region{
		ID: id, Range: txn.Range{Start: start, End: end},
		Epoch: txn.Epoch{Version: version, ConfVer: confVer}, Peers: []txn.Peer{txn.NewPeer(uint64(id), 1)},
	}
}

// play runs script against a placement driver that knows one Region.
func play(t interface {
	rapid.TB
	Context() context.Context
}, script func(*rig)) {
	settings := config.Default()
	settings.GCLifeTime = 0
	s := sim.New(1)
	w := world.New(s, settings.World)
	r := new(rig)
	r.machine = w.Add("pd", func(h *world.Host) world.Receiver {
		r.driver = pd.Start(h, &settings, func() {})
		return r.driver
	})
	pd.Install(&r.machine.Disk, []txn.Route{{Region: region(1, "", "", 1, 1), Leader: 1}}, 1)
	w.Register(txn.PDService, r.machine.Addr)
	r.machine.Start()
	w.Add("s1", func(h *world.Host) world.Receiver {
		r.host = h
		h.Go(func(task *sim.Task) {
			defer s.Stop()
			r.task = task
			task.Sleep(10 * time.Millisecond) // for the driver to take the leader key
			script(r)
		})
		return world.ReceiverFunc(func(_ world.Sender, m world.Message) { r.inbox = append(r.inbox, m) })
	}).Start()
	if err := s.Run(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func (r *rig) ask(request txn.PDRequest) *txn.PDReply {
	reply, err := r.host.Call(r.task, r.machine.Addr, &request, time.Minute)
	if err != nil {
		panic(err)
	}
	return reply.(*txn.PDReply)
}

// tell sends a message, and returns those that come back within a moment.
func (r *rig) tell(m world.Message) []world.Message {
	r.inbox = nil
	r.host.Send(r.machine.Addr, m)
	r.task.Sleep(10 * time.Millisecond)
	return r.inbox
}

func (r *rig) report(region *txn.Region, term txn.Term) {
	r.tell(&pd.Heartbeat{Reports: []pd.Report{{Route: txn.Route{Region: region, Leader: 1}, Term: term}}})
}

func (r *rig) restart() {
	r.machine.Crash(world.LoseUnsynced)
	r.machine.Start()
}

func TestTimestampsRiseThroughCrashesAndClockJumps(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		jumps := rapid.SliceOfN(rapid.IntRange(-10, 10), 1, 20).Draw(t, "jumps in seconds")
		play(t, func(r *rig) {
			var last txn.Timestamp
			for _, seconds := range jumps {
				r.machine.Clock.Jump(time.Duration(seconds) * time.Second)
				if seconds%2 == 0 {
					r.restart()
				}
				ts := r.ask(txn.PDRequest{Op: txn.GetTimestamp}).TS
				if ceiling := etcd.SyncedCeiling(&r.machine.Disk); ts <= last || ts >= ceiling {
					t.Errorf("issued %s after %s, with the ceiling at %s", ts, last, ceiling)
				}
				last = ts
			}
		})
	})
}

func TestSafePointWaitsForALiveTransactionEvenAfterACrash(t *testing.T) {
	play(t, func(r *rig) {
		advanceAfter := func(d time.Duration) txn.Timestamp {
			r.task.Sleep(d)
			return r.ask(txn.PDRequest{Op: txn.AdvanceSafePoint}).TS
		}
		start := r.ask(txn.PDRequest{Op: txn.BeginTxn}).TS
		if got := advanceAfter(5 * time.Second); got != start-1 {
			t.Errorf("the safe point is %s while %s is live", got, start)
		}
		r.restart()
		if got := advanceAfter(20 * time.Second); got != start-1 {
			t.Errorf("the safe point is %s before %s could renew its hold", got, start)
		}
		if got := advanceAfter(20 * time.Second); got <= start {
			t.Errorf("the safe point is still %s after the hold has lapsed", got)
		}
	})
}

func TestALateReportDoesNotUndoASplit(t *testing.T) {
	play(t, func(r *rig) {
		r.report(region(2, "m", "", 2, 1), 6)
		r.report(region(1, "", "", 1, 1), 9)
		if got := r.ask(txn.PDRequest{Op: txn.GetRegion, Range: txn.Range{Start: "z"}}).Route; got.ID != 2 {
			t.Errorf("z is in %s", got.Region)
		}
		if got := r.ask(txn.PDRequest{Op: txn.GetRegion, Range: txn.Range{Start: "a"}}).Route; got.Region != nil {
			t.Errorf("a is in %s, though the left half has not reported", got.Region)
		}
	})
}

func TestOnlyAPeerThatIsKnownToBeRemovedIsStale(t *testing.T) {
	member, other := txn.NewPeer(1, 1).ID, txn.NewPeer(7, 1).ID
	play(t, func(r *rig) {
		r.report(region(1, "", "", 1, 3), 6)
		for _, each := range []struct {
			name    string
			peer    txn.PeerID
			confVer uint64
			stale   bool
		}{
			{"a member", member, 1, false},
			{"removed since", other, 2, true},
			{"added since the report", other, 4, false},
			{"of unknown age", other, 0, false},
		} {
			answers := r.tell(pd.StalePeerCheck{Region: 1, Peer: each.peer, ConfVer: each.confVer})
			if (len(answers) > 0) != each.stale {
				t.Errorf("%s: got %v", each.name, answers)
			}
		}
	})
}

func TestASplitIsAskedForAgainUntilItTimesOutAndCanBeRetried(t *testing.T) {
	play(t, func(r *rig) {
		var err error
		r.machine.Host().Go(func(task *sim.Task) { err = r.driver.Split(task, "m") })
		r.task.Sleep(2 * time.Minute)
		if len(r.inbox) < 2 || r.inbox[0].(*pd.AdminCmd).Kind != event.EntrySplit || txn.CodeOf(err) != txn.OperatorFailed {
			t.Errorf("sent %v, and ended with %v", r.inbox, err)
		}
		ended := false
		r.machine.Host().Go(func(task *sim.Task) { ended = r.driver.LastTimedOut().Retry(task) })
		r.report(region(2, "m", "", 2, 1), 6)
		r.task.Sleep(3 * time.Second)
		if !ended {
			t.Error("the retry has not ended, though the new Region has a leader")
		}
	})
}
