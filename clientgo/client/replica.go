package client

import (
	"github.com/tikv/client-go/v2/kv"
	"github.com/tikv/client-go/v2/txnkv/txnsnapshot"

	"github.com/txnsim/txnsim/txn"
)

// A replicaChoice is the store on which a statement wants to read.
//
// client-go chooses among a Region's followers at random, and its scanner takes no labels to narrow that choice. So
// the follower and stale reads that it sends are delivered to this store, until the store fails one for that Region or
// keeps answering with a lock. From then on they go where client-go sends them.
type replicaChoice struct {
	store  txn.StoreID
	failed map[txn.RegionID]bool
	locked map[txn.RegionID]int // counts its answers with a lock
}

// mostLockedAnswers lets a reader leave a deposed leader, which keeps the key guard of a write that it never hears the end of.
// client-go would leave it too, since it chooses a follower anew for each attempt.
const mostLockedAnswers = 20

// SetReplica implements driver.Client.
func (c *Client) SetReplica(store txn.StoreID) {
	c.replica = replicaChoice{store: store}
	if store != 0 {
		c.replica.failed = map[txn.RegionID]bool{}
		c.replica.locked = map[txn.RegionID]int{}
	}
}

// prepare tells a snapshot whether the statement's reads are follower reads.
func (r replicaChoice) prepare(snapshot *txnsnapshot.KVSnapshot) {
	if r.store == 0 {
		snapshot.SetReplicaRead(kv.ReplicaReadLeader)
	} else {
		snapshot.SetReplicaRead(kv.ReplicaReadFollower)
	}
}

func (r replicaChoice) redirects(request *txn.Request) bool {
	return r.store != 0 && (request.ReplicaRead || request.StaleRead) && !r.failed[request.Region]
}

// destination returns the store that gets a request which client-go has addressed to another.
func (r replicaChoice) destination(addressed txn.StoreID, request *txn.Request) txn.StoreID {
	if r.redirects(request) {
		return r.store
	}
	return addressed
}

// onResponse takes the answer to a request, or nil if none came.
func (r replicaChoice) onResponse(request *txn.Request, response *txn.Response) {
	switch {
	case !r.redirects(request):
	case response == nil || response.Err != nil && response.Err.Code.IsRegionError():
		r.failed[request.Region] = true
	case response.Err != nil && response.Err.Code == txn.KeyIsLocked:
		r.locked[request.Region]++
		r.failed[request.Region] = r.locked[request.Region] >= mostLockedAnswers
	}
}
