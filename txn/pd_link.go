package txn

import (
	"errors"
	"slices"
	"time"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/world"
)

// PDService is the name under which machines look up the placement drivers' addresses.
const PDService = "pd"

// ErrNoPDLeader ends a call that a placement driver has refused, and no other has answered.
var ErrNoPDLeader = errors.New("not leader: no placement driver was found that leads")

// NotPDLeader is the answer of a placement driver that does not lead.
type NotPDLeader struct {
	Request *PDRequest
	// Leader is the number of the driver that it takes for the leader, from 1, or zero.
	Leader int
}

// Label implements world.Message.
func (r *NotPDLeader) Label() world.Label {
	return world.Label{Point: pdReplyPoint, Subject: r.Request, Content: sim.Digest(r.Leader)}
}

func (r *NotPDLeader) String() string { return "reply to " + r.Request.Op.String() + ": not leader" }

// A PDLink is one machine's way to the leader of the placement drivers.
type PDLink struct {
	host    *world.Host
	drivers []world.Addr
	leader  int // the position of the one to try first
}

// NewPDLink returns a link that takes the first driver for the leader.
func NewPDLink(host *world.Host) *PDLink {
	return &PDLink{host: host, drivers: host.Lookup(PDService)}
}

// Call asks the leader. It goes on from a driver that is down or does not lead, and tries each at most once. A silent one
// takes the rest of the timeout, so the next call starts with another.
func (l *PDLink) Call(t *sim.Task, request *PDRequest, timeout time.Duration) (*PDReply, error) {
	deadline := l.host.Sim().Now() + timeout
	var tried []int
	for at := l.leader; ; {
		message, err := l.host.Call(t, l.drivers[at], request, deadline-l.host.Sim().Now())
		if reply, served := message.(*PDReply); served {
			l.leader = at
			return reply, nil
		}
		next := (at + 1) % len(l.drivers)
		if l.leader == at {
			l.leader = next
		}
		if refusal, refused := message.(*NotPDLeader); refused {
			err = ErrNoPDLeader
			if refusal.Leader != 0 {
				next = refusal.Leader - 1
			}
		}
		tried = append(tried, at)
		if len(tried) == len(l.drivers) || l.host.Sim().Now() >= deadline {
			return nil, err
		}
		for slices.Contains(tried, next) {
			next = (next + 1) % len(l.drivers)
		}
		at, l.leader = next, next
	}
}

// Send tells every driver. A report or a hold has no reply that could show who leads, and a follower needs it once it does.
func (l *PDLink) Send(m world.Message) {
	for _, driver := range l.drivers {
		l.host.Send(driver, m)
	}
}
