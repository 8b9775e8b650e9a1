package scenarios

import (
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/world"
)

// Abstract implements corpus.Abstractor. The objects are each transaction, and its part in each key. A step is a
// command on that transaction, from its own client or from a resolver, with the kind of answer that it got.
func (*System) Abstract(reply world.Message, step func(object, what sim.Digest)) {
	response, ok := reply.(*txn.Response)
	if !ok || response.Err != nil && response.Err.Code.IsRegionError() {
		return
	}
	what := kindOfAnswer(response)
	keys, start := response.Request.Command.Subject()
	transaction := sim.Digest(0).With(uint64(start))
	step(transaction, what)
	for _, key := range keys {
		step(transaction.WithText(string(key)), what.With(1))
	}
}

func kindOfAnswer(r *txn.Response) sim.Digest {
	kind := sim.Digest(0).With(uint64(r.Request.Command.Name())).With(uint64(r.Status))
	var met txn.Lock
	if r.Err != nil {
		kind = kind.WithText(string(r.Err.Code)).WithText(r.Err.Reason)
		if len(r.Err.Locks) > 0 {
			met = *r.Err.Locks[0].Lock
		}
	}
	flags := [...]bool{
		r.Request.ReplicaRead, r.Request.StaleRead, r.Pushed, r.Conflict != 0, r.MinCommit != 0, r.Commit != 0, met.Pessimistic(), met.Async,
	}
	for i, set := range flags {
		if set {
			kind = kind.With(uint64(i))
		}
	}
	return kind
}
