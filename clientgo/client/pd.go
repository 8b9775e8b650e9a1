package client

import (
	"context"
	"fmt"
	"time"

	"github.com/pingcap/kvproto/pkg/metapb"
	"github.com/pingcap/kvproto/pkg/pdpb"
	pd "github.com/tikv/pd/client"
	"github.com/tikv/pd/client/clients/router"
	"github.com/tikv/pd/client/clients/tso"
	"github.com/tikv/pd/client/opt"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/txnsim/txnsim/clientgo/lockstep"
	"github.com/txnsim/txnsim/clientgo/wire"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// pdTimeout is the PD client's default for one call.
const pdTimeout = 3 * time.Second

// clusterID is any number but zero, which client-go takes for unset.
const clusterID = 1

// A pdClient is client-go's connection to the placement driver.
// It has the methods that transactions and GC use. Any other is the nil interface's, and panics with its name on the stack.
type pdClient struct {
	pd.Client
	client *Client
}

// askPD makes one call to the placement driver.
func (c *Client) askPD(ctx context.Context, request *txn.PDRequest) (*txn.PDReply, error) {
	var reply *txn.PDReply
	var failure error
	rank := lockstep.Rank{Key: string(request.Range.Start), Kind: uint64(request.Op)}
	err := c.process.Call(ctx, rank, func(t *sim.Task) { reply, failure = c.callPD(t, request) })
	if err != nil {
		return nil, transportError(err)
	}
	return reply, transportError(failure)
}

func (c *Client) callPD(t *sim.Task, request *txn.PDRequest) (*txn.PDReply, error) {
	var answer txn.Timestamp
	if request.Op == txn.GetTimestamp || request.Op == txn.BeginTxn {
		asked := c.cluster.Witness.Asked()
		defer func() { c.cluster.Witness.Answered(asked, answer) }() // also when a crash unwinds the task
	}
	reply, err := c.pd.Call(t, request, min(pdTimeout, c.config.RPCTimeout))
	if err != nil {
		return nil, err
	}
	answer = reply.TS
	return reply, nil
}

func (p *pdClient) wire(ctx context.Context) wire.PD {
	ask := func(request *txn.PDRequest) (*txn.PDReply, error) { return p.client.askPD(ctx, request) }
	return wire.PD{By: p.client.host.Name(), Ask: ask}
}

// beginKey marks the context of a request for a start timestamp, which also holds the GC safe point back.
type beginKey struct{}

func (p *pdClient) GetTS(ctx context.Context) (physical, logical int64, err error) {
	request := &txn.PDRequest{By: p.client.host.Name(), Op: txn.GetTimestamp}
	if ctx.Value(beginKey{}) != nil {
		request.Op = txn.BeginTxn
	}
	reply, err := p.client.askPD(ctx, request)
	if err != nil {
		return 0, 0, err
	}
	ts := wire.Timestamp(reply.TS)
	return ts.Physical, ts.Logical, nil
}

func (p *pdClient) GetTSAsync(ctx context.Context) tso.TSFuture {
	future := &timestampFuture{done: make(chan struct{})}
	go func() {
		future.physical, future.logical, future.err = p.GetTS(ctx)
		close(future.done)
	}()
	return future
}

type timestampFuture struct {
	done              chan struct{}
	physical, logical int64
	err               error
}

func (f *timestampFuture) Wait() (physical, logical int64, err error) {
	<-f.done
	return f.physical, f.logical, f.err
}

func (p *pdClient) GetRegion(ctx context.Context, key []byte, _ ...opt.GetRegionOption) (*router.Region, error) {
	region, err := p.wire(ctx).GetRegion(key)
	return routerRegion(region), err
}

func (p *pdClient) GetPrevRegion(ctx context.Context, key []byte, _ ...opt.GetRegionOption) (*router.Region, error) {
	region, err := p.wire(ctx).GetPrevRegion(key)
	return routerRegion(region), err
}

func (p *pdClient) GetRegionByID(ctx context.Context, id uint64, _ ...opt.GetRegionOption) (*router.Region, error) {
	region, err := p.wire(ctx).GetRegionByID(id)
	return routerRegion(region), err
}

func (p *pdClient) ScanRegions(ctx context.Context, start, end []byte, limit int, _ ...opt.GetRegionOption) ([]*router.Region, error) {
	found, err := p.wire(ctx).ScanRegions(start, end, limit)
	var regions []*router.Region
	for _, region := range found {
		regions = append(regions, routerRegion(region))
	}
	return regions, err
}

// BatchScanRegions answers as an older PD does, and client-go then uses ScanRegions.
func (*pdClient) BatchScanRegions(context.Context, []router.KeyRange, int, ...opt.GetRegionOption) ([]*router.Region, error) {
	return nil, status.Error(codes.Unimplemented, "BatchScanRegions")
}

func routerRegion(region *pdpb.Region) *router.Region {
	if region == nil {
		return nil
	}
	return &router.Region{Meta: region.Region, Leader: region.Leader}
}

// GetStore sends no message. The stores never change, and client-go holds a mutex during this call, which would stop
// simulated time if a second goroutine wanted it.
func (p *pdClient) GetStore(_ context.Context, id uint64) (*metapb.Store, error) {
	if id == 0 || id > uint64(p.client.cluster.LastStore) {
		return nil, fmt.Errorf("invalid store ID %d, not found", id)
	}
	return wire.Store(txn.StoreID(id), txn.StoreID(id).String()), nil
}

func (p *pdClient) GetAllStores(context.Context, ...opt.GetStoreOption) ([]*metapb.Store, error) {
	var stores []*metapb.Store
	for id := txn.StoreID(1); id <= p.client.cluster.LastStore; id++ {
		stores = append(stores, wire.Store(id, id.String()))
	}
	return stores, nil
}

func (p *pdClient) UpdateGCSafePoint(ctx context.Context, safePoint uint64) (uint64, error) {
	p.client.fleet.announceSafePoint(txn.Timestamp(safePoint))
	return safePoint, p.wire(ctx).UpdateGCSafePoint(safePoint)
}

func (*pdClient) GetClusterID(context.Context) uint64 { return clusterID }

func (*pdClient) Close() {}
