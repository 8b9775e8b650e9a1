package store

import (
	"slices"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/txnsim/txnsim/node/pd"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

var (
	probeLearnerAdded = sim.NewProbe("move.learner-added", "a peer applies the adding of a learner")
	probePromoted     = sim.NewProbe("move.promoted", "a peer applies the promotion of a learner")
	probeRemoved      = sim.NewProbe("move.removed", "a peer applies the removal of a replica")
)

func confChange(o *pd.Order, context []byte) *raftpb.ConfChange {
	kind := raftpb.ConfChangeAddNode
	if o.Remove {
		kind = raftpb.ConfChangeRemoveNode
	} else if o.Peer.Learner {
		kind = raftpb.ConfChangeAddLearnerNode
	}
	return &raftpb.ConfChange{Type: kind.Enum(), NodeId: new(uint64(o.Peer.ID)), Context: context}
}

// proposeChangePeer promotes only a learner that has caught up, and never removes the leader.
func (p *peer) proposeChangePeer(o *pd.Order) {
	lagging := false
	p.eachProgress(func(id txn.PeerID, pr progress) {
		if id == o.Peer.ID && !o.Remove {
			lagging = pr.Match == 0 || p.lastIndex-txn.Index(pr.Match) > txn.Index(p.store.config.TransferMaxLag)
		}
	})
	if !lagging && o.Peer.ID != p.id {
		p.proposeAdmin(o)
	}
}

func (p *peer) applyChangePeer(o *pd.Order) {
	region := *p.region
	region.Epoch.ConfVer++
	region.Peers = slices.DeleteFunc(slices.Clone(region.Peers), func(member txn.Peer) bool { return member.ID == o.Peer.ID })
	probe := probeRemoved
	if !o.Remove {
		region.Peers = append(region.Peers, o.Peer)
		if probe = probePromoted; o.Peer.Learner {
			probe = probeLearnerAdded
		}
	}
	p.reshape(o.Kind, &region, nil)
	if o.Remove && o.Peer.ID == p.id {
		p.store.saveStructure(nil, p.store.destroy(p.regionID, p.id))
	} else {
		p.raft.ApplyConfChange(confChange(o, nil))
		if p.observe(); p.leads() {
			p.confIndex = p.applied
		}
		p.probing = true
		p.kick()
		p.store.saveStructure([]*peer{p})
		p.tellPD()
	}
	p.hit(probe)
}

// ConfState implements raftlog.Source.
func (p *peer) ConfState() *raftpb.ConfState {
	state := new(raftpb.ConfState)
	if p.region == nil {
		return state
	}
	for _, member := range p.region.Peers {
		if member.Learner {
			state.Learners = append(state.Learners, uint64(member.ID))
		} else {
			state.Voters = append(state.Voters, uint64(member.ID))
		}
	}
	return state
}
