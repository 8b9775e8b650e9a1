package wire

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/pingcap/kvproto/pkg/kvrpcpb"

	"github.com/txnsim/txnsim/txn"
)

var (
	ops = map[kvrpcpb.Op]txn.Op{
		kvrpcpb.Op_Put:            txn.OpPut,
		kvrpcpb.Op_Del:            txn.OpDelete,
		kvrpcpb.Op_Lock:           txn.OpLock,
		kvrpcpb.Op_Insert:         txn.OpInsert,
		kvrpcpb.Op_CheckNotExists: txn.OpCheckNotExists,
	}
	actions = map[kvrpcpb.PrewriteRequest_PessimisticAction]txn.Action{
		kvrpcpb.PrewriteRequest_SKIP_PESSIMISTIC_CHECK: txn.SkipPessimisticCheck,
		kvrpcpb.PrewriteRequest_DO_PESSIMISTIC_CHECK:   txn.DoPessimisticCheck,
		kvrpcpb.PrewriteRequest_DO_CONSTRAINT_CHECK:    txn.DoConstraintCheck,
	}
	assertions = map[kvrpcpb.Assertion]txn.Assertion{
		kvrpcpb.Assertion_Exist:    txn.AssertExist,
		kvrpcpb.Assertion_NotExist: txn.AssertNotExist,
	}
)

func prewrite(r *kvrpcpb.PrewriteRequest) (txn.Command, replier, error) {
	if r.SkipConstraintCheck {
		return nil, nil, fmt.Errorf("%w skip_constraint_check", ErrUnimplemented)
	}
	command := &txn.Prewrite{
		Keys:        make([]txn.Key, len(r.Mutations)),
		Mutations:   make([]txn.Mutation, len(r.Mutations)),
		Primary:     txn.Key(r.PrimaryLock),
		Start:       txn.Timestamp(r.StartVersion),
		ForUpdate:   txn.Timestamp(r.ForUpdateTs),
		MinCommit:   txn.Timestamp(r.MinCommitTs),
		MaxCommit:   txn.Timestamp(r.MaxCommitTs),
		TTL:         txn.Millis(r.LockTtl),
		TxnSize:     uint32(min(r.TxnSize, math.MaxUint32)),
		Async:       r.UseAsyncCommit,
		OnePC:       r.TryOnePc,
		Secondaries: keyList(r.Secondaries),

		StrictAssertions: r.AssertionLevel == kvrpcpb.AssertionLevel_Strict,
	}
	for i, m := range r.Mutations {
		mutation, err := mutation(r, i)
		if err != nil {
			return nil, nil, err
		}
		command.Keys[i], command.Mutations[i] = txn.Key(m.GetKey()), mutation
	}
	for _, constraint := range r.ForUpdateTsConstraints {
		if int(constraint.GetIndex()) >= len(r.Mutations) {
			return nil, nil, fmt.Errorf("%w: a for-update constraint names no mutation", ErrMalformed)
		}
		command.Mutations[constraint.GetIndex()].ExpectForUpdate = txn.Timestamp(constraint.GetExpectedForUpdateTs())
	}
	if !slices.IsSorted(command.Keys) {
		sortMutations(command)
	}
	return command, prewriteReply, cmp.Or(needKeys(command), needDistinct(command.Keys))
}

func mutation(r *kvrpcpb.PrewriteRequest, i int) (txn.Mutation, error) {
	m := r.Mutations[i]
	op, known := ops[m.GetOp()]
	if !known {
		return txn.Mutation{}, fmt.Errorf("%w a mutation of type %s", ErrUnimplemented, m.GetOp())
	}
	result := txn.Mutation{Op: op, Value: string(m.GetValue())}
	if r.AssertionLevel != kvrpcpb.AssertionLevel_Off {
		result.Assertion = assertions[m.GetAssertion()]
	}
	if r.ForUpdateTs == 0 {
		return result, nil
	}
	if len(r.PessimisticActions) != len(r.Mutations) {
		return txn.Mutation{}, fmt.Errorf("%w: a pessimistic prewrite needs one action for each mutation", ErrMalformed)
	}
	result.Action, known = actions[r.PessimisticActions[i]]
	if !known {
		return txn.Mutation{}, fmt.Errorf("%w the pessimistic action %s", ErrUnimplemented, r.PessimisticActions[i])
	}
	return result, nil
}

func sortMutations(command *txn.Prewrite) {
	byKey := make(map[txn.Key]txn.Mutation, len(command.Keys))
	for i, key := range command.Keys {
		byKey[key] = command.Mutations[i]
	}
	slices.Sort(command.Keys)
	for i, key := range command.Keys {
		command.Mutations[i] = byKey[key]
	}
}

// prewriteReply gives a timestamp only in the fields that the request's protocol uses. So a two-phase prewrite that
// finds its transaction committed is a plain success.
func prewriteReply(response *txn.Response) Reply {
	reply := new(kvrpcpb.PrewriteResponse)
	reply.RegionError, reply.Errors = failures(response)
	if response.Err != nil {
		return reply
	}
	command := response.Request.Command.(*txn.Prewrite)
	if command.Async {
		reply.MinCommitTs = uint64(max(response.MinCommit, response.Commit))
	}
	if command.OnePC {
		reply.OnePcCommitTs = uint64(response.Commit)
	}
	return reply
}
