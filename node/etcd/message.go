package etcd

import (
	"go.etcd.io/raft/v3/raftpb"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/world"
)

var messagePoint = sim.NewPoint(sim.Message, "etcd", "a message of the placement drivers' own log reaches one of them")

// A Message goes from one member to another.
type Message struct {
	raft *raftpb.Message
	// resigned, in a message with nothing for Raft, is the key that its holder gives up.
	resigned LeaderKey
}

// Label implements world.Message.
func (m *Message) Label() world.Label {
	content := sim.Digest(m.raft.GetType()).With(m.raft.GetTerm()).With(m.raft.GetIndex()).With(uint64(m.resigned.Revision))
	return world.Label{Point: messagePoint, Content: content}
}

func (m *Message) String() string {
	if m.raft == nil {
		return "etcd LeaseRevoke"
	}
	return "etcd " + raftpb.MessageType_name[int32(m.raft.GetType())]
}
