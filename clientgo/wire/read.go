package wire

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pingcap/kvproto/pkg/kvrpcpb"

	"github.com/txnsim/txnsim/txn"
)

func read(context *kvrpcpb.Context, version uint64, needCommitTS bool) (*txn.Read, error) {
	if context.GetIsolationLevel() == kvrpcpb.IsolationLevel_RCCheckTS {
		return nil, fmt.Errorf("%w the isolation level RCCheckTS", ErrUnimplemented)
	}
	command := &txn.Read{
		TS:            txn.Timestamp(version),
		Bypass:        timestamps(context.GetResolvedLocks()),
		Committed:     timestamps(context.GetCommittedLocks()),
		ReadCommitted: context.GetIsolationLevel() == kvrpcpb.IsolationLevel_RC,
		NeedCommitTS:  needCommitTS,
	}
	// client-go keeps both lists in maps.
	slices.Sort(command.Bypass)
	slices.Sort(command.Committed)
	return command, nil
}

func get(context *kvrpcpb.Context, r *kvrpcpb.GetRequest) (txn.Command, replier, error) {
	command, err := read(context, r.Version, r.NeedCommitTs)
	if err != nil {
		return nil, nil, err
	}
	command.Keys = []txn.Key{txn.Key(r.Key)}
	return command, getReply, nil
}

func getReply(response *txn.Response) Reply {
	reply := new(kvrpcpb.GetResponse)
	reply.RegionError, reply.Error = failure(response)
	switch {
	case response.Err != nil:
	case len(response.Pairs) == 0:
		reply.NotFound = true
	default:
		reply.Value, reply.CommitTs = []byte(response.Pairs[0].Value), commitOf(response, 0)
	}
	return reply
}

// commitOf returns the commit timestamp of one of a response's pairs, or zero if the read did not ask for it.
func commitOf(response *txn.Response, i int) uint64 {
	if len(response.Commits) == 0 {
		return 0
	}
	return uint64(response.Commits[i])
}

func batchGet(context *kvrpcpb.Context, r *kvrpcpb.BatchGetRequest) (txn.Command, replier, error) {
	command, err := read(context, r.Version, r.NeedCommitTs)
	if err != nil {
		return nil, nil, err
	}
	command.Keys = keySet(r.Keys)
	return command, batchGetReply, needKeys(command)
}

func batchGetReply(response *txn.Response) Reply {
	reply := &kvrpcpb.BatchGetResponse{RegionError: regionError(response)}
	if reply.RegionError == nil {
		reply.Pairs, reply.Error = pairs(response)
	}
	return reply
}

// scan drops all pairs from the store's answer if the limit is zero.
func scan(context *kvrpcpb.Context, r *kvrpcpb.ScanRequest) (txn.Command, replier, error) {
	if r.SampleStep > 1 {
		return nil, nil, fmt.Errorf("%w sample_step", ErrUnimplemented)
	}
	command, err := read(context, r.Version, false)
	if err != nil {
		return nil, nil, err
	}
	command.Range = txn.Range{Start: txn.Key(r.StartKey), End: txn.Key(r.EndKey)}
	if r.Reverse {
		command.Range = txn.Range{Start: txn.Key(r.EndKey), End: txn.Key(r.StartKey)}
	}
	reverse, limit := r.Reverse, int(r.Limit)
	command.KeysOnly = r.KeyOnly
	command.Reverse, command.Limit = reverse, max(limit, 1)
	return command, func(response *txn.Response) Reply {
		reply := &kvrpcpb.ScanResponse{RegionError: regionError(response)}
		if reply.RegionError != nil {
			return reply
		}
		reply.Pairs, reply.Error = pairs(response)
		if reverse {
			slices.SortFunc(reply.Pairs, func(a, b *kvrpcpb.KvPair) int { return cmp.Compare(keyOf(b), keyOf(a)) })
		}
		reply.Pairs = reply.Pairs[:min(limit, len(reply.Pairs))]
		return reply
	}, nil
}

// pairs lists what a read of several keys found. A locked key is a pair that holds only its error.
// An error of the whole request is returned too, and TiKV repeats it in a pair for older clients.
func pairs(response *txn.Response) ([]*kvrpcpb.KvPair, *kvrpcpb.KeyError) {
	if failsWholeRead(response) {
		err := keyError(response)
		return []*kvrpcpb.KvPair{{Error: err}}, err
	}
	list := make([]*kvrpcpb.KvPair, 0, len(response.Pairs))
	for i, pair := range response.Pairs {
		list = append(list, &kvrpcpb.KvPair{Key: []byte(pair.Key), Value: []byte(pair.Value), CommitTs: commitOf(response, i)})
	}
	if response.Err == nil {
		return list, nil
	}
	for _, lock := range response.Err.Locks {
		list = append(list, &kvrpcpb.KvPair{Error: &kvrpcpb.KeyError{Locked: lockInfo(lock)}})
	}
	slices.SortFunc(list, func(a, b *kvrpcpb.KvPair) int { return cmp.Compare(keyOf(a), keyOf(b)) })
	return list, nil
}

// failsWholeRead reports whether the store may have refused the read before it looked at any key, as it does when
// the read meets the key guard of an async or 1PC prewrite. The client must then ask for every key again.
func failsWholeRead(response *txn.Response) bool {
	err := response.Err
	if err == nil {
		return false
	}
	return err.Code != txn.KeyIsLocked || len(response.Pairs) == 0 && len(err.Locks) == 1 && err.Locks[0].Async
}

func keyOf(pair *kvrpcpb.KvPair) txn.Key {
	if pair.Error != nil {
		return txn.Key(pair.Error.Locked.Key)
	}
	return txn.Key(pair.Key)
}
