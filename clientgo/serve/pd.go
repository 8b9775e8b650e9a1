package serve

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/pingcap/kvproto/pkg/metapb"
	"github.com/pingcap/kvproto/pkg/pdpb"

	"github.com/txnsim/txnsim/clientgo/wire"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// A pdService is one placement driver's service. A method that it lacks answers Unimplemented, with its name.
type pdService struct {
	pdpb.UnimplementedPDServer
	server *server
	number int // from 1
}

// These are any numbers but zero, which clients take for unset.
const clusterID, memberID = 1, 1

// storeVersion is the release of TiKV that the model follows. Some clients choose their features by it.
const storeVersion = "8.5.0"

func header() *pdpb.ResponseHeader { return &pdpb.ResponseHeader{ClusterId: clusterID} }

// A member is one placement driver, as clients are told of it.
type member struct{ name, address string }

func (m member) urls() []string { return []string{"http://" + m.address} }

// positionOf returns the position of a machine among the placement drivers, or -1.
func (s *server) positionOf(machine string) int {
	return slices.IndexFunc(s.members, func(m member) bool { return m.name == machine })
}

// leadingPD returns the service of the placement driver that was elected last.
func (s *server) leadingPD() *pdService {
	return &pdService{server: s, number: int(s.pdLeader.Load()) + 1}
}

func (p *pdService) ask(ctx context.Context, request *txn.PDRequest) (*txn.PDReply, error) {
	s, timeout := p.server, patience(ctx)
	return await(ctx, s, script.Gateway, func(t *sim.Task) (*txn.PDReply, error) { return s.gateway.AskPD(t, p.number, request, timeout) })
}

func (p *pdService) wire(ctx context.Context) wire.PD {
	return wire.PD{By: script.Gateway, Ask: func(request *txn.PDRequest) (*txn.PDReply, error) { return p.ask(ctx, request) }}
}

func (p *pdService) GetMembers(context.Context, *pdpb.GetMembersRequest) (*pdpb.GetMembersResponse, error) {
	var members []*pdpb.Member
	for i, m := range p.server.members {
		members = append(members, &pdpb.Member{Name: m.name, MemberId: uint64(i + 1), ClientUrls: m.urls(), PeerUrls: m.urls()})
	}
	leader := members[p.server.pdLeader.Load()]
	return &pdpb.GetMembersResponse{Header: header(), Members: members, Leader: leader, EtcdLeader: leader}, nil
}

func (*pdService) GetClusterInfo(context.Context, *pdpb.GetClusterInfoRequest) (*pdpb.GetClusterInfoResponse, error) {
	return &pdpb.GetClusterInfoResponse{Header: header(), ServiceModes: []pdpb.ServiceMode{pdpb.ServiceMode_PD_SVC_MODE}}, nil
}

func (*pdService) IsBootstrapped(context.Context, *pdpb.IsBootstrappedRequest) (*pdpb.IsBootstrappedResponse, error) {
	return &pdpb.IsBootstrappedResponse{Header: header(), Bootstrapped: true}, nil
}

// mostTimestamps is how many one request may take: half of what a millisecond has.
const mostTimestamps = 1 << 17

func (p *pdService) Tso(stream pdpb.PD_TsoServer) error {
	for {
		request, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if request.Count < 1 || request.Count > mostTimestamps {
			return statusOf(fmt.Errorf("%w: it must ask for 1 to %d timestamps, not %d", wire.ErrMalformed, mostTimestamps, request.Count))
		}
		reply, err := p.ask(stream.Context(), &txn.PDRequest{By: script.Gateway, Op: txn.GetTimestamp, Extra: request.Count - 1})
		if err != nil {
			return err
		}
		last := wire.Timestamp(reply.TS)
		if err := stream.Send(&pdpb.TsoResponse{Header: header(), Count: request.Count, Timestamp: &last}); err != nil {
			return err
		}
	}
}

func (p *pdService) store(id txn.StoreID) *metapb.Store {
	addresses := p.server.addresses[id-1]
	store := wire.Store(id, addresses.kv)
	store.StatusAddress, store.Version = addresses.status, storeVersion
	return store
}

func (p *pdService) GetStore(_ context.Context, r *pdpb.GetStoreRequest) (*pdpb.GetStoreResponse, error) {
	reply := &pdpb.GetStoreResponse{Header: header()}
	if r.StoreId < 1 || r.StoreId > uint64(len(p.server.addresses)) {
		// Clients look for these words.
		reply.Header.Error = &pdpb.Error{Type: pdpb.ErrorType_UNKNOWN, Message: fmt.Sprintf("invalid store ID %d, not found", r.StoreId)}
		return reply, nil
	}
	reply.Store = p.store(txn.StoreID(r.StoreId))
	return reply, nil
}

func (p *pdService) GetAllStores(context.Context, *pdpb.GetAllStoresRequest) (*pdpb.GetAllStoresResponse, error) {
	reply := &pdpb.GetAllStoresResponse{Header: header()}
	for i := range p.server.addresses {
		reply.Stores = append(reply.Stores, p.store(txn.StoreID(i+1)))
	}
	return reply, nil
}

func regionReply(region *pdpb.Region, err error) (*pdpb.GetRegionResponse, error) {
	return &pdpb.GetRegionResponse{Header: header(), Region: region.GetRegion(), Leader: region.GetLeader()}, statusOf(err)
}

func (p *pdService) GetRegion(ctx context.Context, r *pdpb.GetRegionRequest) (*pdpb.GetRegionResponse, error) {
	return regionReply(p.wire(ctx).GetRegion(r.RegionKey))
}

func (p *pdService) GetPrevRegion(ctx context.Context, r *pdpb.GetRegionRequest) (*pdpb.GetRegionResponse, error) {
	return regionReply(p.wire(ctx).GetPrevRegion(r.RegionKey))
}

func (p *pdService) GetRegionByID(ctx context.Context, r *pdpb.GetRegionByIDRequest) (*pdpb.GetRegionResponse, error) {
	return regionReply(p.wire(ctx).GetRegionByID(r.RegionId))
}

func (p *pdService) ScanRegions(ctx context.Context, r *pdpb.ScanRegionsRequest) (*pdpb.ScanRegionsResponse, error) {
	regions, err := p.wire(ctx).ScanRegions(r.StartKey, r.EndKey, max(int(r.Limit), 0))
	reply := &pdpb.ScanRegionsResponse{Header: header(), Regions: regions}
	for _, region := range regions {
		// Older clients read these two lists, which can have no gap.
		leader := region.Leader
		if leader == nil {
			leader = new(metapb.Peer)
		}
		reply.RegionMetas = append(reply.RegionMetas, region.Region)
		reply.Leaders = append(reply.Leaders, leader)
	}
	return reply, statusOf(err)
}

func (p *pdService) BatchScanRegions(ctx context.Context, r *pdpb.BatchScanRegionsRequest) (*pdpb.BatchScanRegionsResponse, error) {
	reply := &pdpb.BatchScanRegionsResponse{Header: header()}
	limit := max(int(r.Limit), 0)
	for _, keys := range r.Ranges {
		regions, err := p.wire(ctx).ScanRegions(keys.GetStartKey(), keys.GetEndKey(), limit)
		if err != nil {
			return nil, statusOf(err)
		}
		// Two ranges may lie in one Region.
		sameRegion := func(a, b *pdpb.Region) bool { return a.Region.Id == b.Region.Id }
		reply.Regions = slices.CompactFunc(append(reply.Regions, regions...), sameRegion)
		if limit > 0 && len(reply.Regions) >= limit {
			reply.Regions = reply.Regions[:limit]
			break
		}
	}
	return reply, nil
}

func (p *pdService) SplitRegions(ctx context.Context, r *pdpb.SplitRegionsRequest) (*pdpb.SplitRegionsResponse, error) {
	const finished = 100 // percent
	var keys [][]byte
	for _, encoded := range r.SplitKeys {
		key, err := wire.DecodeKey(encoded)
		if err != nil {
			return nil, statusOf(err)
		}
		keys = append(keys, []byte(key))
	}
	if err := p.server.split(ctx, keys); err != nil {
		return nil, err
	}
	reply := &pdpb.SplitRegionsResponse{Header: header(), FinishedPercentage: finished}
	for _, key := range r.SplitKeys {
		region, err := p.wire(ctx).GetRegion(key)
		if err != nil {
			return nil, statusOf(err)
		}
		reply.RegionsId = append(reply.RegionsId, region.GetRegion().GetId())
	}
	return reply, nil
}

// split returns once a Region starts at each key.
func (s *server) split(ctx context.Context, keys [][]byte) error {
	for _, key := range keys {
		if len(key) == 0 || len(key) > script.MaxKeySize {
			return statusOf(fmt.Errorf("%w: a key to split at must have 1 to %d bytes", wire.ErrMalformed, script.MaxKeySize))
		}
	}
	if s.splits.Add(int64(len(keys))) > script.MaxRegions {
		s.splits.Add(-int64(len(keys)))
		return statusOf(fmt.Errorf("%w: clients may ask for %d splits in all", wire.ErrMalformed, script.MaxRegions))
	}
	leader := s.members[s.pdLeader.Load()].name
	for _, key := range keys {
		_, err := await(ctx, s, leader, func(t *sim.Task) (struct{}, error) {
			nodes := s.nodes()
			if nodes.PDMachine().Name != leader {
				return struct{}{}, txn.ErrNoPDLeader
			}
			return struct{}{}, nodes.PD().Split(t, txn.Key(key))
		})
		if err != nil {
			return err
		}
	}
	return nil
}
