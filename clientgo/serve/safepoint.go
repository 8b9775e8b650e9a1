package serve

import (
	"context"
	"fmt"
	"maps"
	"math"
	"sync"
	"time"

	"github.com/pingcap/kvproto/pkg/pdpb"

	"github.com/txnsim/txnsim/clientgo/wire"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/txn"
)

// safePoints are what PD tells those who run GC. As in PD, a service's safe point binds only a client that asks for it.
type safePoints struct {
	mu        sync.Mutex
	published txn.Timestamp
	services  map[string]serviceSafePoint
}

type serviceSafePoint struct {
	ts      txn.Timestamp
	expires int64 // in Unix seconds
}

const mostServices = 1 << 10

// onSafePoint is called before the stores learn a safe point, so that clients can learn it no later.
func (s *server) onSafePoint(ts txn.Timestamp) {
	s.safePoints.mu.Lock()
	defer s.safePoints.mu.Unlock()
	if ts > s.safePoints.published {
		s.safePoints.published = ts
		s.etcd.saveSafePoint(ts)
	}
}

func (p *safePoints) current() uint64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return uint64(p.published)
}

func (p *pdService) GetGCSafePoint(context.Context, *pdpb.GetGCSafePointRequest) (*pdpb.GetGCSafePointResponse, error) {
	return &pdpb.GetGCSafePointResponse{Header: header(), SafePoint: p.server.safePoints.current()}, nil
}

func (p *pdService) UpdateGCSafePoint(ctx context.Context, r *pdpb.UpdateGCSafePointRequest) (*pdpb.UpdateGCSafePointResponse, error) {
	now, err := p.ask(ctx, &txn.PDRequest{By: script.Gateway, Op: txn.GetTimestamp})
	if err != nil {
		return nil, err
	}
	if txn.Timestamp(r.SafePoint) > now.TS {
		// It could never be taken back, and would refuse every transaction until then.
		return nil, statusOf(fmt.Errorf("%w: the safe point %d is in the future", wire.ErrMalformed, r.SafePoint))
	}
	err = p.wire(ctx).UpdateGCSafePoint(r.SafePoint)
	return &pdpb.UpdateGCSafePointResponse{Header: header(), NewSafePoint: p.server.safePoints.current()}, statusOf(err)
}

// UpdateServiceGCSafePoint sets or removes one service's safe point, and answers with the least of all.
func (p *pdService) UpdateServiceGCSafePoint(_ context.Context, r *pdpb.UpdateServiceGCSafePointRequest) (*pdpb.UpdateServiceGCSafePointResponse, error) {
	points := &p.server.safePoints
	points.mu.Lock()
	defer points.mu.Unlock()
	now := time.Now().Unix()
	maps.DeleteFunc(points.services, func(_ string, service serviceSafePoint) bool { return service.expires < now })
	switch id := string(r.ServiceId); {
	case r.TTL <= 0:
		delete(points.services, id)
	case len(points.services) >= mostServices || len(id) > largestEtcdEntry:
		return nil, statusOf(fmt.Errorf("%w: there are too many services, or its name is too long", wire.ErrMalformed))
	case txn.Timestamp(r.SafePoint) >= points.published:
		points.services[id] = serviceSafePoint{ts: txn.Timestamp(r.SafePoint), expires: now + min(r.TTL, math.MaxInt64-now)}
	}
	reply := &pdpb.UpdateServiceGCSafePointResponse{Header: header(), MinSafePoint: uint64(points.published)}
	for id, service := range points.services {
		if reply.ServiceId == nil || uint64(service.ts) < reply.MinSafePoint {
			reply.ServiceId, reply.MinSafePoint, reply.TTL = []byte(id), uint64(service.ts), service.expires-now
		}
	}
	return reply, nil
}
