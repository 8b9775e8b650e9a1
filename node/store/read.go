package store

import (
	"cmp"
	"encoding/binary"
	"slices"
	"time"

	"go.etcd.io/raft/v3"

	"github.com/txnsim/txnsim/faults/defect"
	"github.com/txnsim/txnsim/node/config"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
	"github.com/txnsim/txnsim/txn/scheduler"
)

var (
	probeReadIndex = sim.NewProbe("lease.read-index", "a leader without a usable lease asks a quorum before it reads")
	probeJoined    = sim.NewProbe("lease.check-shared", "a read shares a quorum check that is under way")
	probeSuspect   = sim.NewProbe("lease.suspect", "a leader sends TimeoutNow, and stops trusting its lease")
)

// A lease lets a leader serve reads without a round of messages.
//
// A follower that hears from its leader refuses to vote for one election timeout, by its own clock (see
// inLeaderLease). So once a quorum has acknowledged something that the leader sent at time t, no other peer can be
// elected before t plus an election timeout. The lease ends one tick earlier than that, which covers a leader whose
// clock is slow and followers whose clocks are fast, each by up to config.MaxDriftPercent. It counts from the sending,
// because the acknowledgement may have been delayed for any time.
//
// A leader transfer breaks this argument: after TimeoutNow the target campaigns at once, and the others vote for it at
// once. So a leader that sends TimeoutNow marks its lease as suspect, and confirms every read by a read index of its
// own.
type lease struct {
	leaseUntil time.Duration
	// suspect is set once TimeoutNow has been sent, last at suspectSince.
	suspect       bool
	suspectSince  time.Duration
	readIndexes   []*readIndexRequest
	lastReadIndex uint64
}

// A readIndexRequest is one round of ReadIndex, and the reads that wait for it.
type readIndexRequest struct {
	id        uint64
	began     time.Duration
	confirmed bool
	index     txn.Index // the entry that must be applied before its reads are served
	reads     []pendingRead
}

type pendingRead struct {
	request *txn.Request
	reader  scheduler.Reader
}

func (r pendingRead) fail(err *txn.Error) { r.reader.OnSnapshot(nil, txn.Stamp{}, err) }

func (p *peer) leasePeriod() time.Duration { return config.LeaseTicks * p.store.config.RaftTick }

func (p *peer) renewLease(sent time.Duration) {
	if !p.suspect {
		p.leaseUntil = max(p.leaseUntil, sent+p.leasePeriod())
	}
}

// renewLeaseByEntry follows the commit of an entry. TiKV trusts a suspect lease again if the entry was proposed after
// TimeoutNow was sent. That is unsafe if the entry has overtaken TimeoutNow on its way to the target.
func (p *peer) renewLeaseByEntry(sent time.Duration) {
	if p.suspect && sent > p.suspectSince && !p.store.rules.LeaseStaysSuspectForTerm {
		p.suspect = false
		p.store.host.Emit(event.Hole{Defect: defect.LeaseReturnsAfterTransfer})
	}
	p.renewLease(sent)
}

// suspectLease ends the lease as TimeoutNow is sent.
func (p *peer) suspectLease() {
	if p.isLeader() && p.store.rules.TimeoutNowSuspendsLease {
		p.leaseUntil = 0
		p.suspect, p.suspectSince = true, p.store.host.Now()
	}
	p.hit(probeSuspect)
}

// Snapshot implements scheduler.Raftstore.
func (s *Store) Snapshot(request *txn.Request, reader scheduler.Reader) {
	p := s.peer(request.Region)
	switch {
	case p == nil || p.region == nil:
		reader.OnSnapshot(nil, txn.Stamp{}, txn.Fail(txn.RegionNotFound))
	case isStaleRead(request):
		p.serveStaleRead(pendingRead{request, reader})
	case !p.isLeader() && followerMayServe(request):
		p.startFollowerRead(pendingRead{request, reader})
	default:
		p.readAsLeader(pendingRead{request, reader})
	}
}

func (p *peer) readAsLeader(read pendingRead) {
	err := p.checkRequest(read.request.Version)
	switch {
	case err != nil:
		read.fail(err)
	case p.canReadLocally():
		p.traceSnapshot(read.request, event.UnderLease)
		p.answer(read)
	default:
		p.readIndex(read)
	}
}

// canReadLocally reports whether the leader's data is certain to be current. It is not while a split or a merge
// is in the log: other peers may apply that first and elect leaders of the new Regions, which the lease does not cover.
func (p *peer) canReadLocally() bool {
	return p.serving && !p.versionChanging && p.store.host.Now() < p.leaseUntil
}

// checkRequest makes the checks that reads and writes share. As in TiKV, the conf version is ignored.
func (p *peer) checkRequest(version txn.Version) *txn.Error {
	switch {
	case p.destroyed:
		return txn.Fail(txn.RegionNotFound)
	case !p.isLeader():
		return &txn.Error{Code: txn.NotLeader, Leader: p.lead.Store(), LeaderPeer: p.lead}
	}
	return p.checkEpoch(version)
}

func (p *peer) checkEpoch(version txn.Version) *txn.Error {
	switch {
	case version != p.region.Epoch.Version:
		return p.epochNotMatch()
	case p.merging.ID != 0:
		return txn.Fail(txn.ProposalInMergingMode)
	}
	return nil
}

// epochNotMatch returns an error with the Region and its right neighbour, which a split may have just made.
func (p *peer) epochNotMatch() *txn.Error {
	err := &txn.Error{Code: txn.EpochNotMatch, Regions: []*txn.Region{p.region}}
	i := slices.IndexFunc(p.store.peers, func(q *peer) bool { return q.region != nil && q.region.Start == p.region.End })
	if i >= 0 && p.region.End != "" {
		err.Regions = append(err.Regions, p.store.peers[i].region)
	}
	return err
}

func (p *peer) traceSnapshot(request *txn.Request, authority event.Authority) {
	if p.store.host.Traced() {
		p.store.host.Emit(event.SnapshotTaken{Peer: p.event(), Request: request, Applied: p.applied, Authority: authority, Caller: sim.CallerOfCaller()})
	}
}

func (p *peer) answer(read pendingRead) {
	err := p.checkRequest(read.request.Version)
	if err == nil {
		err = p.checkKeys(read.request.Command)
	}
	read.reader.OnSnapshot(p, p.stamp(), err)
}

// checkKeys refuses a command that has the Region's version, but names a key outside its range.
func (p *peer) checkKeys(command txn.Command) *txn.Error {
	if scan, reads := command.(*txn.Read); reads && len(scan.Keys) == 0 && exceeds(scan.Range, p.region.Range) {
		return &txn.Error{Code: txn.Other, Reason: "the scan's range exceeds the Region's"}
	}
	keys, _ := command.Subject()
	for _, key := range keys {
		if !p.region.Contains(key) {
			return &txn.Error{Code: txn.KeyNotInRegion, Key: key}
		}
	}
	return nil
}

// exceeds is TiKV's verify_range. A bound that a scan leaves open stands for the Region's.
func exceeds(scan, region txn.Range) bool {
	return scan.Start != "" && scan.Start < region.Start || region.End != "" && scan.End > region.End
}

func (p *peer) readIndex(read pendingRead) {
	now := p.store.host.Now()
	if n := len(p.readIndexes); n > 0 && now < p.readIndexes[n-1].began+p.leasePeriod() && (!p.suspect || !p.store.rules.SuspectLeaseNeedsOwnCheck) {
		// This read can share the last request: once that is confirmed, the lease that it gives covers this moment.
		last := p.readIndexes[n-1]
		last.reads = append(last.reads, read)
		last.index = max(last.index, p.log.Hard.Commit)
		p.hit(probeJoined)
		return
	}
	p.startReadIndex(read)
}

// startReadIndex has a quorum confirm that p leads, with no help from its lease.
func (p *peer) startReadIndex(read pendingRead) {
	now := p.store.host.Now()
	p.lastReadIndex++
	p.readIndexes = append(p.readIndexes, &readIndexRequest{id: p.lastReadIndex, began: now, reads: []pendingRead{read}})
	p.requestReadIndex(p.lastReadIndex)
	p.scheduleReady()
	p.hit(probeReadIndex)
}

// requestReadIndex puts the term in the request's context, since IDs start again in each term.
func (p *peer) requestReadIndex(id uint64) {
	context := binary.LittleEndian.AppendUint64(nil, id)
	p.raft.ReadIndex(binary.LittleEndian.AppendUint64(context, uint64(p.term)))
}

// retryReadIndexes repeats, at each tick, the requests that have had no answer for an election timeout. Raft may
// drop a request without notice. The lease that an answer gives still counts from the first attempt.
func (p *peer) retryReadIndexes() {
	for _, request := range p.readIndexes {
		if !request.confirmed && p.store.host.Now()-request.began >= p.store.config.ElectionTimeout() {
			p.requestReadIndex(request.id)
		}
	}
}

func (p *peer) onReadStates(states []raft.ReadState) {
	for _, state := range states {
		if isFollowerContext(state.RequestCtx) {
			p.onFollowerReadState(state)
			continue
		}
		id, term := binary.LittleEndian.Uint64(state.RequestCtx), txn.Term(binary.LittleEndian.Uint64(state.RequestCtx[8:]))
		i, found := slices.BinarySearchFunc(p.readIndexes, id, func(r *readIndexRequest, id uint64) int { return cmp.Compare(r.id, id) })
		if found && term == p.term {
			check := p.readIndexes[i]
			check.confirmed = true
			check.index = max(check.index, txn.Index(state.Index))
			p.renewLease(check.began)
		}
	}
	p.serveReads()
}

func (p *peer) serveReads() {
	for p.serving && len(p.readIndexes) > 0 && p.readIndexes[0].confirmed && p.readIndexes[0].index <= p.applied {
		reads := p.readIndexes[0].reads
		p.readIndexes = p.readIndexes[1:]
		for _, read := range reads {
			p.traceSnapshot(read.request, event.AfterQuorum)
			p.answer(read)
		}
	}
}
