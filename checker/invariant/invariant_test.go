package invariant_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/txnsim/txnsim/checker/invariant"
	"github.com/txnsim/txnsim/node/config"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
	"github.com/txnsim/txnsim/world"
)

// A cluster is a checker, and the made-up world that it is shown. It starts with s1 leading one Region in term 1.
type cluster struct {
	*invariant.Checker
	now             sim.Time
	region          *txn.Region
	index           txn.Index
	memory, durable *txn.Lock // of key k, on any store
	detectors       map[txn.StoreID]bool
	peers           map[txn.StoreID]*event.PeerState // of the first Region
	ceiling         txn.Timestamp
	stalled         bool
	writes          []txn.Write // of key k
	hasEdge         bool
}

const k txn.Key = "k"

func newCluster() *cluster {
	c := &cluster{region: &txn.Region{ID: 1}, detectors: map[txn.StoreID]bool{1: true}}
	c.ceiling, c.peers = txn.MaxTimestamp, map[txn.StoreID]*event.PeerState{}
	for store := txn.StoreID(1); store <= c.LastStore(); store++ {
		c.region.Peers = append(c.region.Peers, txn.NewPeer(1, store))
		c.peers[store] = &event.PeerState{ID: peerID(store), Region: c.region, Term: 1, LogTerm: 1, LastIndex: 100, RefusesVotes: true}
	}
	settings := config.Default()
	c.Checker = invariant.New(invariant.Options{
		View: c, Now: func() sim.Time { return c.now }, Name: txn.Timestamp.String,
		Store: &settings.StoreConfig, Client: &settings.ClientConfig, World: settings.World,
		ElectionTimeout: settings.ElectionTimeout(), MaxDriftPercent: config.MaxDriftPercent, JudgeClients: true,
	})
	c.see(event.Elected{Peer: c.peer(1, 1), First: true})
	return c
}

func (c *cluster) Locks(txn.StoreID, txn.RegionID, txn.Key) (inMemory, durable *txn.Lock, serves bool) {
	return c.memory, c.durable, true
}

func (c *cluster) Row(txn.StoreID, txn.RegionID, txn.Key) (event.Row, bool) {
	return event.Row{Lock: c.durable, Writes: c.writes}, true
}

func (c *cluster) DetectorHas(txn.StoreID, txn.WaitFor) bool { return c.hasEdge }

func (c *cluster) Table(txn.StoreID, txn.RegionID) []txn.KeyLock {
	if c.memory == nil {
		return nil
	}
	return []txn.KeyLock{{Key: k, Lock: c.memory}}
}

func peerID(store txn.StoreID) txn.PeerID { return txn.NewPeer(1, store).ID }

func (c *cluster) ReadPeer(store txn.StoreID, region txn.RegionID, state *event.PeerState) {
	*state = event.PeerState{}
	if region == 1 {
		*state = *c.peers[store]
	}
}

const pdAddr world.Addr = 0

func (*cluster) Cancelled(world.Addr) []world.Message { return nil }

func (*cluster) MachineName(world.Addr) string { return "pd" }

func (c *cluster) SyncedCeiling() txn.Timestamp { return c.ceiling }

func (c *cluster) LastStore() txn.StoreID { return 3 }

func (c *cluster) RunsDetector(store txn.StoreID) bool { return c.detectors[store] }

func (c *cluster) StalledSince(txn.StoreID, sim.Time) bool { return c.stalled }

// client is the address of the machine that sends every request.
const client world.Addr = 4

// ask has the client's request reach s1.
func (c *cluster) ask(command txn.Command) *txn.Request {
	request := &txn.Request{Region: 1, Command: command}
	c.Tap().Sent(client, 1, request, true)
	c.Tap().Received(client, 1, request)
	return request
}

// answer has s1's reply reach the client. The zero code is success.
func (c *cluster) answer(request *txn.Request, code txn.Code) {
	response := &txn.Response{Request: request}
	if code != "" {
		response.Err = txn.Fail(code)
	}
	c.Tap().Replied(1, client, response)
	c.Tap().Returned(world.Exchange{From: client, To: 1, Request: request, Reply: response})
}

// callPD has a machine call the placement driver. With no reply, the call fails.
func (c *cluster) callPD(from world.Addr, request txn.PDRequest, reply *txn.PDReply) {
	exchange := world.Exchange{From: from, To: pdAddr, Request: &request}
	if reply != nil {
		reply.Request, exchange.Reply = &request, reply
	}
	c.Tap().Sent(from, pdAddr, &request, true)
	c.Tap().Returned(exchange)
}

func (c *cluster) startGC(safePoint txn.Timestamp) {
	c.now += time.Millisecond
	c.callPD(client, txn.PDRequest{Op: txn.AdvanceSafePoint}, &txn.PDReply{TS: safePoint})
}

func (c *cluster) publish(safePoint txn.Timestamp) {
	c.callPD(client, txn.PDRequest{Op: txn.PublishSafePoint, TS: safePoint}, &txn.PDReply{})
}

// see shows events a millisecond apart.
func (c *cluster) see(events ...sim.Event) {
	for _, e := range events {
		c.now += time.Millisecond
		c.Observe(e)
	}
}

func (c *cluster) peer(store txn.StoreID, term txn.Term) event.Peer {
	return event.Peer{Store: store, Region: c.region, Term: term}
}

func (c *cluster) apply(cause txn.CommandName, modifies ...txn.Modify) {
	c.index++
	entry := event.Entry{Peer: c.peer(1, 1), Index: c.index, Kind: event.EntryWrite, Batch: &txn.Batch{Cause: cause, Modifies: modifies}}
	c.see(&event.Applied{Entry: entry, History: sim.Digest(c.index)})
}

func (c *cluster) prewrite(key txn.Key, start txn.Timestamp) {
	c.apply(txn.CmdPrewrite, txn.Modify{Kind: txn.PutLock, Key: key, Lock: &txn.Lock{Start: start}})
}

func (c *cluster) commit(key txn.Key, start, commit txn.Timestamp) {
	c.apply(txn.CmdCommit, record(key, txn.WritePut, start, commit), unlock(key, start))
}

func (c *cluster) rollback(key txn.Key, start txn.Timestamp) {
	c.apply(txn.CmdRollback, unlock(key, start), record(key, txn.WriteRollback, start, start))
}

func (c *cluster) grant(store txn.StoreID, term txn.Term, start txn.Timestamp) {
	c.see(event.LockGranted{Store: store, Region: 1, Stamp: txn.Stamp{Term: term}, KeyLock: txn.KeyLock{Key: k, Lock: reservation(start, start)}})
}

func (c *cluster) finish(command txn.Command, status txn.Status, failure *txn.Error, modifies ...txn.Modify) {
	response := &txn.Response{Request: &txn.Request{Region: 1, Command: command}, Status: status}
	c.see(&event.Finished{Store: 1, Response: response, Modifies: modifies, Failure: failure})
}

func (c *cluster) status(start, now txn.Timestamp, status txn.Status) {
	c.finish(&txn.CheckTxnStatus{Primary: k, Start: start, Now: now}, status, nil)
}

// transfer hands over to s2, by plan or not.
func (c *cluster) transfer(planned bool) {
	if planned {
		c.see(event.LeaderTransfer{Peer: c.peer(1, 1), To: 2})
	}
	c.see(event.SteppedDown{Peer: c.peer(1, 1)}, event.Elected{Peer: c.peer(2, 2), ByTransfer: planned}, event.Serving{Peer: c.peer(2, 2)})
}

// split ends the first Region at end, and returns a second that begins at start.
func (c *cluster) split(end, start txn.Key) *txn.Region {
	epoch := txn.Epoch{Version: 1}
	right := &txn.Region{ID: 2, Range: txn.Range{Start: start}, Epoch: epoch}
	c.region = &txn.Region{ID: 1, Range: txn.Range{End: end}, Epoch: epoch}
	c.see(event.RegionChanged{Peer: c.peer(1, 1), Kind: event.EntrySplit, Other: right})
	return right
}

func (c *cluster) merge(source *txn.Region, end txn.Key) {
	c.region = &txn.Region{ID: 1, Range: txn.Range{End: end}, Epoch: txn.Epoch{Version: 2}}
	c.see(event.RegionChanged{Peer: c.peer(1, 1), Kind: event.EntryCommitMerge, Other: source})
}

func reservation(start, forUpdate txn.Timestamp) *txn.Lock {
	return &txn.Lock{Type: txn.LockPessimistic, Start: start, ForUpdate: forUpdate}
}

func reserve(start txn.Timestamp) txn.Modify {
	return txn.Modify{Kind: txn.PutLock, Key: k, Lock: reservation(start, start)}
}

func unlock(key txn.Key, start txn.Timestamp) txn.Modify {
	return txn.Modify{Kind: txn.DeleteLock, Key: key, Write: txn.Write{Start: start}}
}

func record(key txn.Key, kind txn.WriteType, start, at txn.Timestamp) txn.Modify {
	return txn.Modify{Kind: txn.PutWrite, Key: key, Write: txn.Write{Type: kind, Start: start, TS: at}}
}

func crashed(machine world.Addr) world.Changed {
	return world.Changed{Addr: machine, Change: world.Crashed}
}

func TestEachInvariantFiresAndAcceptsItsNearMiss(t *testing.T) {
	cases := slices.Concat(regionCases, outcomeCases, retentionCases, lockingCases, wakeUpCases, deadlockCases, heartbeatCases, raftCases, leaseCases)
	for _, each := range cases {
		t.Run(string(each.kind)+"/"+each.name, func(t *testing.T) {
			good, bad := newCluster(), newCluster()
			each.play(good, false)
			if good.Violation() != nil {
				t.Errorf("the near miss gave %+v", good.Violation())
			}
			each.play(bad, true)
			if bad.Violation() == nil || bad.Violation().Kind != each.kind || bad.Violation().At != bad.now {
				t.Errorf("the breach at %s gave %+v", bad.now, bad.Violation())
			}
		})
	}
	for _, k := range invariant.Kinds() {
		if !slices.ContainsFunc(slices.Concat(cases, causeCases, detailCases), func(each breach) bool { return each.kind == k.Kind }) {
			t.Errorf("nothing makes %s fire", k.Kind)
		}
	}
}

func TestTheFirstViolationIsKept(t *testing.T) {
	c := newCluster()
	c.commit(k, 10, 20)
	first := c.now
	c.see(event.Elected{Peer: c.peer(2, 1)})
	if v := c.Violation(); v.Kind != invariant.UnpreparedCommit || v.At != first || v.Key != k || !slices.Equal(v.Txns, []txn.Timestamp{10}) {
		t.Errorf("got %+v", v)
	}
}

func TestARequestCountsAsUnansweredUntilItsReplyOrACrash(t *testing.T) {
	c := newCluster()
	first := c.ask(&txn.Read{Keys: []txn.Key{"first"}})
	c.now += time.Millisecond
	c.ask(&txn.Read{Keys: []txn.Key{"second"}})
	if got := c.Unanswered(); !strings.Contains(got, "first") {
		t.Errorf("with two open requests: %q", got)
	}
	c.answer(first, "")
	if got := c.Unanswered(); !strings.Contains(got, "second") {
		t.Errorf("after the first reply: %q", got)
	}
	c.see(crashed(1))
	if got := c.Unanswered(); got != "" {
		t.Errorf("after the crash: %q", got)
	}
}
