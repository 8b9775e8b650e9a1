package serve

import (
	"context"
	"fmt"
	"slices"

	"github.com/pingcap/kvproto/pkg/errorpb"
	"github.com/pingcap/kvproto/pkg/kvrpcpb"
	"github.com/pingcap/kvproto/pkg/tikvpb"

	"github.com/txnsim/txnsim/clientgo/wire"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// A storeService is TiKV's service on one store. A method that it lacks answers Unimplemented, with its name.
type storeService struct {
	tikvpb.UnimplementedTikvServer
	server *server
	id     txn.StoreID
}

// largestRequest is TiKV's raft-entry-max-size.
const largestRequest = 8 << 20

// translate also refuses what is past TiKV's limits.
func translate(request wire.Request) (wire.Call, error) {
	if version := request.GetContext().GetApiVersion(); version != kvrpcpb.APIVersion_V1 {
		return wire.Call{}, fmt.Errorf("%w the API version %s", wire.ErrUnimplemented, version)
	}
	if sized, ok := request.(interface{ Size() int }); ok && sized.Size() > largestRequest {
		return wire.Call{}, fmt.Errorf("%w: it has %d bytes, and the limit is %d", wire.ErrMalformed, sized.Size(), largestRequest)
	}
	call, err := wire.Translate(script.Gateway, request.GetContext(), request)
	if err != nil {
		return wire.Call{}, err
	}
	keys, start := call.Request.Command.Subject()
	if slices.ContainsFunc(keys, func(key txn.Key) bool { return len(key) > script.MaxKeySize }) {
		return wire.Call{}, fmt.Errorf("%w: a key is longer than the limit of %d bytes", wire.ErrMalformed, script.MaxKeySize)
	}
	switch call.Request.Command.(type) {
	case *txn.Prewrite, *txn.AcquirePessimisticLock:
		// The stores take the first for no timestamp, and nothing could commit above the second.
		if start == 0 || start == txn.MaxTimestamp {
			return wire.Call{}, fmt.Errorf("%w: no transaction can start at %s", wire.ErrMalformed, start)
		}
	}
	return call, nil
}

// unary answers a request that came by itself.
func unary[Reply wire.Reply](ctx context.Context, s *storeService, request wire.Request) (reply Reply, err error) {
	call, err := translate(request)
	if err != nil {
		return reply, statusOf(err)
	}
	timeout := patience(ctx)
	response, err := await(ctx, s.server, script.Gateway, func(t *sim.Task) (*txn.Response, error) {
		return s.server.gateway.Call(t, s.id, call.Request, timeout)
	})
	if err != nil {
		return reply, err
	}
	return call.Reply(response).(Reply), nil
}

func (s *storeService) KvGet(ctx context.Context, r *kvrpcpb.GetRequest) (*kvrpcpb.GetResponse, error) {
	return unary[*kvrpcpb.GetResponse](ctx, s, r)
}

func (s *storeService) KvBatchGet(ctx context.Context, r *kvrpcpb.BatchGetRequest) (*kvrpcpb.BatchGetResponse, error) {
	return unary[*kvrpcpb.BatchGetResponse](ctx, s, r)
}

func (s *storeService) KvScan(ctx context.Context, r *kvrpcpb.ScanRequest) (*kvrpcpb.ScanResponse, error) {
	return unary[*kvrpcpb.ScanResponse](ctx, s, r)
}

func (s *storeService) KvPessimisticLock(ctx context.Context, r *kvrpcpb.PessimisticLockRequest) (*kvrpcpb.PessimisticLockResponse, error) {
	return unary[*kvrpcpb.PessimisticLockResponse](ctx, s, r)
}

func (s *storeService) KVPessimisticRollback(ctx context.Context, r *kvrpcpb.PessimisticRollbackRequest) (*kvrpcpb.PessimisticRollbackResponse, error) {
	return unary[*kvrpcpb.PessimisticRollbackResponse](ctx, s, r)
}

func (s *storeService) KvPrewrite(ctx context.Context, r *kvrpcpb.PrewriteRequest) (*kvrpcpb.PrewriteResponse, error) {
	return unary[*kvrpcpb.PrewriteResponse](ctx, s, r)
}

func (s *storeService) KvCommit(ctx context.Context, r *kvrpcpb.CommitRequest) (*kvrpcpb.CommitResponse, error) {
	return unary[*kvrpcpb.CommitResponse](ctx, s, r)
}

func (s *storeService) KvBatchRollback(ctx context.Context, r *kvrpcpb.BatchRollbackRequest) (*kvrpcpb.BatchRollbackResponse, error) {
	return unary[*kvrpcpb.BatchRollbackResponse](ctx, s, r)
}

func (s *storeService) KvCleanup(ctx context.Context, r *kvrpcpb.CleanupRequest) (*kvrpcpb.CleanupResponse, error) {
	return unary[*kvrpcpb.CleanupResponse](ctx, s, r)
}

func (s *storeService) KvCheckTxnStatus(ctx context.Context, r *kvrpcpb.CheckTxnStatusRequest) (*kvrpcpb.CheckTxnStatusResponse, error) {
	return unary[*kvrpcpb.CheckTxnStatusResponse](ctx, s, r)
}

func (s *storeService) KvTxnHeartBeat(ctx context.Context, r *kvrpcpb.TxnHeartBeatRequest) (*kvrpcpb.TxnHeartBeatResponse, error) {
	return unary[*kvrpcpb.TxnHeartBeatResponse](ctx, s, r)
}

func (s *storeService) KvCheckSecondaryLocks(ctx context.Context, r *kvrpcpb.CheckSecondaryLocksRequest) (*kvrpcpb.CheckSecondaryLocksResponse, error) {
	return unary[*kvrpcpb.CheckSecondaryLocksResponse](ctx, s, r)
}

func (s *storeService) KvResolveLock(ctx context.Context, r *kvrpcpb.ResolveLockRequest) (*kvrpcpb.ResolveLockResponse, error) {
	return unary[*kvrpcpb.ResolveLockResponse](ctx, s, r)
}

func (s *storeService) KvScanLock(ctx context.Context, r *kvrpcpb.ScanLockRequest) (*kvrpcpb.ScanLockResponse, error) {
	return unary[*kvrpcpb.ScanLockResponse](ctx, s, r)
}

func (s *storeService) KvDeleteRange(ctx context.Context, r *kvrpcpb.DeleteRangeRequest) (*kvrpcpb.DeleteRangeResponse, error) {
	return unary[*kvrpcpb.DeleteRangeResponse](ctx, s, r)
}

// SplitRegion has the placement driver split, because only it can do so here. The reply lists the pieces, from the left.
func (s *storeService) SplitRegion(ctx context.Context, r *kvrpcpb.SplitRegionRequest) (*kvrpcpb.SplitRegionResponse, error) {
	keys := r.SplitKeys
	if len(keys) == 0 {
		keys = [][]byte{r.SplitKey} // Older clients still send it.
	}
	pd := s.server.leadingPD().wire(ctx)
	before, err := pd.GetRegionByID(r.GetContext().GetRegionId())
	if err != nil {
		return nil, statusOf(err)
	}
	if before == nil {
		missing := &errorpb.RegionNotFound{RegionId: r.GetContext().GetRegionId()}
		return &kvrpcpb.SplitRegionResponse{RegionError: &errorpb.Error{Message: string(txn.RegionNotFound), RegionNotFound: missing}}, nil
	}
	if err := s.server.split(ctx, keys); err != nil {
		return nil, err
	}
	pieces, err := pd.ScanRegions(before.Region.StartKey, before.Region.EndKey, 0)
	reply := new(kvrpcpb.SplitRegionResponse)
	for _, piece := range pieces {
		reply.Regions = append(reply.Regions, piece.Region)
	}
	return reply, statusOf(err)
}
