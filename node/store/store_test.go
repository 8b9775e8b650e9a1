package store_test

import (
	"testing"
	"time"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/node"
	"github.com/txnsim/txnsim/node/config"
	"github.com/txnsim/txnsim/node/pd"
	"github.com/txnsim/txnsim/node/store"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
	"github.com/txnsim/txnsim/world"
)

// A rig is three stores, and a machine that sends them requests with no client's retries. s1 leads r1, which ends at "m".
type rig struct {
	*node.Cluster
	*faults.Injector
	t     *testing.T
	world *world.World
	host  *world.Host
	task  *sim.Task
	sent  []*raftpb.Message // every message of r1
}

func play(t *testing.T, script func(*rig)) {
	settings := config.Default()
	settings.RaftLogLimit = 4
	s := sim.New(1)
	r := &rig{t: t, world: world.New(s, settings.World)}
	r.Cluster = node.Start(r.world, &settings, node.Layout{Stores: 3, Splits: []txn.Key{"m"}})
	r.Injector = faults.NewInjector(r.world, r.StoreNames()...)
	r.world.AddTap(world.Tap{Sent: func(_, _ world.Addr, m world.Message, _ bool) {
		if m, ok := m.(*store.RaftMessage); ok && m.RegionID == 1 {
			r.sent = append(r.sent, m.Message)
		}
	}})
	r.world.Add("test", func(h *world.Host) world.Receiver {
		r.host = h
		h.Go(func(task *sim.Task) {
			defer s.Stop()
			r.task = task
			task.Sleep(100 * time.Millisecond)
			script(r)
		})
		return nil
	}).Start()
	if err := s.Run(t.Context()); err != nil {
		t.Fatal(err)
	}
}

// call sends a command for r1 to s1, and returns the code of its answer.
func (r *rig) call(task *sim.Task, command txn.Command) txn.Code {
	reply, err := r.host.Call(task, 1, &txn.Request{Region: 1, Version: 1, Command: command}, time.Minute)
	if err != nil {
		return txn.TiKVServerTimeout
	}
	if failure := reply.(*txn.Response).Err; failure != nil {
		return failure.Code
	}
	return ""
}

func (r *rig) expect(command txn.Command, want txn.Code) {
	r.t.Helper()
	if got := r.call(r.task, command); got != want {
		r.t.Errorf("%s at %s: got %q, want %q", command.Name(), r.world.Sim.Now(), got, want)
	}
}

func read(key txn.Key) txn.Command { return &txn.Read{Keys: []txn.Key{key}, TS: 10} }

// write is a command that always goes through Raft.
func write(start txn.Timestamp) txn.Command { return &txn.Rollback{Keys: []txn.Key{"a"}, Start: start} }

// count returns how many messages of a type have been sent to a store since the last count.
func (r *rig) count(kind raftpb.MessageType, to txn.StoreID) int {
	n := 0
	for _, m := range r.sent {
		if m.GetType() == kind && txn.PeerID(m.GetTo()).Store() == to {
			n++
		}
	}
	r.sent = nil
	return n
}

// askForVote sends s2 a vote request in the name of s3, whose log ends at lastIndex.
func (r *rig) askForVote(term, lastIndex uint64) {
	r.host.Send(2, &store.RaftMessage{RegionID: 1, Message: &raftpb.Message{
		Type: raftpb.MsgVote.Enum(), From: new(uint64(txn.NewPeer(1, 3).ID)), To: new(uint64(txn.NewPeer(1, 2).ID)),
		Term: &term, LogTerm: new(uint64(6)), Index: &lastIndex,
	}})
	r.task.Sleep(10 * time.Millisecond)
}

func (r *rig) peerState(store txn.StoreID, region txn.RegionID) (state event.PeerState) {
	r.ReadPeer(store, region, &state)
	return state
}

func TestAnIsolatedLeaderReadsOnlyUntilItsLeaseEnds(t *testing.T) {
	play(t, func(r *rig) {
		r.expect(write(3), "")
		r.Inject(faults.Isolate{Who: "s1"})
		r.task.Sleep(8900 * time.Millisecond)
		r.expect(read("a"), "")
		r.task.Sleep(200 * time.Millisecond)
		r.expect(read("a"), txn.NotLeader)
	})
}

func TestAKeyOutsideTheRegionIsRefused(t *testing.T) {
	play(t, func(r *rig) {
		r.expect(read("l"), "")
		r.expect(read("m"), txn.KeyNotInRegion)
	})
}

func TestADestroyedPeersProposalEndsInRegionNotFound(t *testing.T) {
	play(t, func(r *rig) {
		r.Inject(faults.Isolate{Who: "s1"})
		r.host.After(time.Second, func() { r.host.Send(1, pd.StalePeerCheck{Region: 1, Peer: txn.NewPeer(1, 1).ID, Stale: true}) })
		r.expect(write(3), txn.RegionNotFound)
	})
}

func TestARestartedPeerRefusesToVoteForAnElectionTimeoutAndThenKeepsItsVote(t *testing.T) {
	play(t, func(r *rig) {
		reboot := func() {
			r.Inject(faults.Crash{Who: "s2", Loss: world.LoseUnsynced})
			r.Inject(faults.Restart{Who: "s2"})
		}
		r.Inject(faults.Isolate{Who: "s2"})
		reboot()
		r.task.Sleep(9 * time.Second)
		r.askForVote(7, 100)
		if state := r.peerState(2, 1); state.Term != 6 {
			t.Errorf("after 9s: %+v", state)
		}
		r.task.Sleep(time.Second)
		r.askForVote(7, 100)
		reboot()
		if state := r.peerState(2, 1); state.Term != 7 || state.Vote.Store() != 3 {
			t.Errorf("after the vote and a restart: %+v", state)
		}
	})
}

func TestRefusedVoteRequestsDoNotPutACampaignOff(t *testing.T) {
	play(t, func(r *rig) {
		r.Inject(faults.Isolate{Who: "s2"})
		r.task.Sleep(10 * time.Second)
		r.askForVote(7, 0)
		r.sent = nil
		for range 22 {
			r.askForVote(7, 0)
			r.task.Sleep(time.Second)
		}
		if r.count(raftpb.MsgPreVote, 1) == 0 {
			t.Error("s2 has not campaigned in two election timeouts")
		}
	})
}

func TestALeaderStopsStreamingToASilentFollower(t *testing.T) {
	play(t, func(r *rig) {
		r.Inject(faults.Crash{Who: "s3"})
		r.task.Sleep(12 * time.Second)
		r.sent = nil
		for start := range txn.Timestamp(3) {
			r.expect(write(3+start), "")
		}
		if appends := r.count(raftpb.MsgApp, 3); appends > 1 {
			t.Errorf("s1 has sent %d appends to s3", appends)
		}
	})
}

func TestALostSnapshotIsSentAgainOnlyOnceItHasFailed(t *testing.T) {
	play(t, func(r *rig) {
		r.Inject(faults.Crash{Who: "s3"})
		for start := range txn.Timestamp(10) {
			r.expect(write(3+start), "")
		}
		r.Inject(faults.Rule{Verb: faults.Drop, Name: "first", Moment: faults.Moment{Point: "raft.MsgSnap", Nth: 1}})
		r.Inject(faults.Restart{Who: "s3"})
		r.task.Sleep(9 * time.Second)
		if snapshots := r.count(raftpb.MsgSnap, 3); snapshots != 1 {
			t.Errorf("%d snapshots were sent while the first could still arrive", snapshots)
		}
		r.task.Sleep(9 * time.Second)
		if got, want := r.peerState(3, 1).LastIndex, r.peerState(1, 1).LastIndex; got != want {
			t.Errorf("s3's log ends at %d, and s1's at %d", got, want)
		}
	})
}

func TestATransferCarriesAnInMemoryLock(t *testing.T) {
	play(t, func(r *rig) {
		r.expect(&txn.AcquirePessimisticLock{Keys: []txn.Key{"a"}, Primary: "a", Start: 10, ForUpdate: 10}, "")
		if inMemory, durable, _ := r.Locks(1, 1, "a"); inMemory == nil || durable != nil {
			t.Errorf("s1 has %v in memory and %v in the lock CF", inMemory, durable)
		}
		r.host.Send(1, &pd.AdminCmd{Kind: event.EntryTransferLeader, Region: 1, Epoch: r.Region("a").Epoch, Peer: txn.NewPeer(1, 2)})
		r.task.Sleep(time.Second)
		if _, durable, serves := r.Locks(2, 1, "a"); !serves || durable == nil {
			t.Errorf("s2 serves: %t, with the lock %v", serves, durable)
		}
	})
}

// Replicas share the decoded command. If they shared its Region too, one that splits wrongly would change the others' as well.
func TestEachReplicaOfASplitMakesItsOwnRegion(t *testing.T) {
	play(t, func(r *rig) {
		made := map[*txn.Region]bool{}
		r.world.Sim.Listen(func(e sim.Event) {
			if changed, ok := e.(event.RegionChanged); ok {
				made[changed.Other] = true
			}
		})
		peers := []txn.Peer{txn.NewPeer(101, 1), txn.NewPeer(101, 2), txn.NewPeer(101, 3)}
		child := &txn.Region{ID: 100, Range: txn.Range{Start: "f"}, Peers: peers}
		r.host.Send(1, &pd.AdminCmd{Kind: event.EntrySplit, Region: 1, Epoch: r.Region("a").Epoch, Child: child})
		r.task.Sleep(time.Second)
		if len(made) != len(peers) {
			t.Errorf("%d replicas have made %d Regions", len(peers), len(made))
		}
	})
}
