package wire

import (
	"slices"
	"strings"

	"github.com/dgryski/go-farm"
	"github.com/pingcap/kvproto/pkg/deadlock"
	"github.com/pingcap/kvproto/pkg/errorpb"
	"github.com/pingcap/kvproto/pkg/kvrpcpb"
	"github.com/pingcap/kvproto/pkg/metapb"

	"github.com/txnsim/txnsim/txn"
)

// failure returns a response's error in whichever of the two forms it takes. Both are nil after a success.
func failure(response *txn.Response) (*errorpb.Error, *kvrpcpb.KeyError) {
	if response.Err == nil {
		return nil, nil
	}
	if err := regionError(response); err != nil {
		return err, nil
	}
	return nil, keyError(response)
}

// failures is failure for a reply that lists its key errors, with one for each lock that the request met.
func failures(response *txn.Response) (*errorpb.Error, []*kvrpcpb.KeyError) {
	ofRegion, ofKey := failure(response)
	if ofKey == nil {
		return ofRegion, nil
	}
	list := []*kvrpcpb.KeyError{ofKey}
	if response.Err.Code == txn.KeyIsLocked {
		for _, lock := range response.Err.Locks[1:] {
			list = append(list, &kvrpcpb.KeyError{Locked: lockInfo(lock)})
		}
	}
	return nil, list
}

// regionError returns nil unless the response has a Region error.
func regionError(response *txn.Response) *errorpb.Error {
	err := response.Err
	if err == nil {
		return nil
	}
	id := uint64(response.Request.Region)
	var result errorpb.Error
	switch err.Code {
	case txn.NotLeader:
		result.NotLeader = &errorpb.NotLeader{RegionId: id}
		if err.LeaderPeer != 0 {
			result.NotLeader.Leader = &metapb.Peer{Id: uint64(err.LeaderPeer), StoreId: uint64(err.Leader)}
		}
	case txn.StaleCommand:
		result.StaleCommand = new(errorpb.StaleCommand)
	case txn.EpochNotMatch:
		result.EpochNotMatch = new(errorpb.EpochNotMatch)
		for _, region := range err.Regions {
			result.EpochNotMatch.CurrentRegions = append(result.EpochNotMatch.CurrentRegions, Region(region))
		}
	case txn.RegionNotFound:
		result.RegionNotFound = &errorpb.RegionNotFound{RegionId: id}
	case txn.KeyNotInRegion:
		result.KeyNotInRegion = &errorpb.KeyNotInRegion{RegionId: id, Key: []byte(err.Key)}
	case txn.MaxTimestampNotSynced:
		result.MaxTimestampNotSynced = new(errorpb.MaxTimestampNotSynced)
	case txn.ProposalInMergingMode:
		result.ProposalInMergingMode = &errorpb.ProposalInMergingMode{RegionId: id}
	case txn.DataIsNotReady:
		result.DataIsNotReady = &errorpb.DataIsNotReady{RegionId: id, SafeTs: uint64(err.TS)}
	case txn.ServerIsBusy:
		// The store is busy only for a command that is past its deadline, and client-go looks for these words.
		result.ServerIsBusy = &errorpb.ServerIsBusy{Reason: "deadline is exceeded"}
	default:
		return nil
	}
	result.Message = string(err.Code)
	return new(result)
}

// freshLockMillis is the age given to a lock that has just changed hands. client-go does not try to resolve a lock that young.
const freshLockMillis = 1

// keyError follows TiKV's extract_key_error: an error that has no field of its own is an abort, with its name in the text.
func keyError(response *txn.Response) *kvrpcpb.KeyError {
	err := response.Err
	_, start := response.Request.Command.Subject()
	key := []byte(err.Key)
	switch err.Code {
	case txn.KeyIsLocked:
		info := lockInfo(err.Locks[0])
		if err.Fresh {
			info.DurationToLastUpdateMs = freshLockMillis
		}
		return &kvrpcpb.KeyError{Locked: info}
	case txn.WriteConflict:
		return &kvrpcpb.KeyError{Conflict: writeConflict(response), Retryable: err.Error()}
	case txn.AlreadyExist:
		return &kvrpcpb.KeyError{AlreadyExist: &kvrpcpb.AlreadyExist{Key: key}}
	case txn.AssertionFailed:
		return &kvrpcpb.KeyError{AssertionFailed: &kvrpcpb.AssertionFailed{
			StartTs:          uint64(start),
			Key:              key,
			Assertion:        kvrpcpb.Assertion(kvrpcpb.Assertion_value[err.Reason]),
			ExistingStartTs:  uint64(err.Start),
			ExistingCommitTs: uint64(err.TS),
		}}
	case txn.TxnLockNotFound:
		return &kvrpcpb.KeyError{Retryable: err.Error()}
	case txn.TxnNotFound:
		return &kvrpcpb.KeyError{TxnNotFound: &kvrpcpb.TxnNotFound{StartTs: uint64(start), PrimaryKey: key}}
	case txn.Deadlock:
		return &kvrpcpb.KeyError{Deadlock: deadlockInfo(err)}
	case txn.CommitTsExpired:
		expired := &kvrpcpb.CommitTsExpired{StartTs: uint64(start), Key: key, MinCommitTs: uint64(err.TS)}
		if commit, ok := response.Request.Command.(*txn.Commit); ok {
			expired.AttemptedCommitTs = uint64(commit.Commit)
		}
		return &kvrpcpb.KeyError{CommitTsExpired: expired}
	case txn.PrimaryMismatch:
		return &kvrpcpb.KeyError{PrimaryMismatch: &kvrpcpb.PrimaryMismatch{LockInfo: lockInfo(err.Locks[0])}}
	}
	return &kvrpcpb.KeyError{Abort: err.Error()}
}

// CodeIn returns the code of the error that a reply gave only as text, in its abort or retryable field.
func CodeIn(text string) (code txn.Code, found bool) {
	name, _, _ := strings.Cut(text, " ")
	return txn.Code(name), slices.Contains(txn.Codes(), txn.Code(name))
}

func writeConflict(response *txn.Response) *kvrpcpb.WriteConflict {
	err := response.Err
	_, start := response.Request.Command.Subject()
	conflict := &kvrpcpb.WriteConflict{
		StartTs:          uint64(start),
		ConflictCommitTs: uint64(err.TS),
		Key:              []byte(err.Key),
		Reason:           kvrpcpb.WriteConflict_Reason(kvrpcpb.WriteConflict_Reason_value[err.Reason]),
	}
	switch command := response.Request.Command.(type) {
	case *txn.Prewrite:
		conflict.Primary = []byte(command.Primary)
	case *txn.AcquirePessimisticLock:
		conflict.Primary = []byte(command.Primary)
	}
	return conflict
}

// deadlockInfo relies on the chain's last edge being the victim's own wait.
func deadlockInfo(err *txn.Error) *kvrpcpb.Deadlock {
	info := &kvrpcpb.Deadlock{DeadlockKeyHash: farm.Fingerprint64([]byte(err.Key))}
	for _, edge := range err.Chain {
		key := []byte(edge.Key)
		entry := &deadlock.WaitForEntry{Txn: uint64(edge.Waiter), WaitForTxn: uint64(edge.Holder), Key: key, KeyHash: farm.Fingerprint64(key)}
		if edge.Tag != "" {
			entry.ResourceGroupTag = []byte(edge.Tag)
		}
		info.WaitChain = append(info.WaitChain, entry)
		info.LockTs, info.LockKey = entry.WaitForTxn, key
	}
	return info
}
