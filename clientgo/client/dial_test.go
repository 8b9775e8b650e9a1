package client_test

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pingcap/kvproto/pkg/kvrpcpb"
	"github.com/pingcap/kvproto/pkg/metapb"
	"github.com/tikv/client-go/v2/config/retry"
	"github.com/tikv/client-go/v2/kv"
	"github.com/tikv/client-go/v2/oracle"
	"github.com/tikv/client-go/v2/tikv"
	"github.com/tikv/client-go/v2/tikvrpc"
	pd "github.com/tikv/pd/client"
	"github.com/tikv/pd/client/clients/router"
	"github.com/tikv/pd/client/opt"

	"github.com/txnsim/txnsim/clientgo/client"
	"github.com/txnsim/txnsim/clientgo/wire"
	"github.com/txnsim/txnsim/sim"
)

// oneStorePD knows one Region, on one store.
type oneStorePD struct {
	pd.Client
	address string
}

func (oneStorePD) GetClusterID(context.Context) uint64 { return 1 }

func (p oneStorePD) GetStore(context.Context, uint64) (*metapb.Store, error) {
	return wire.Store(1, p.address), nil
}

func (oneStorePD) GetRegion(context.Context, []byte, ...opt.GetRegionOption) (*router.Region, error) {
	peer := &metapb.Peer{Id: 1, StoreId: 1}
	return &router.Region{Meta: &metapb.Region{Id: 1, RegionEpoch: &metapb.RegionEpoch{}, Peers: []*metapb.Peer{peer}}, Leader: peer}, nil
}

// brokenTransport fails every request, and opens no connection.
type brokenTransport struct {
	tikv.Client
	requests int
}

func (b *brokenTransport) SendRequest(context.Context, string, *tikvrpc.Request, time.Duration) (*tikvrpc.Response, error) {
	b.requests++
	return nil, errors.New("no reply")
}

// dialsAfterAFailedRequest reports whether client-go's own health check connects to a store. The only address that
// client-go is given is that of a listener here, so even with no bar it can reach nothing else.
func dialsAfterAFailedRequest(t *testing.T) bool {
	t.Helper()
	listener := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	defer func() { check(listener.Close()) }()
	var dialled atomic.Bool
	go func() {
		// The health check ends only when its connection does, so the flag is set by then.
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			dialled.Store(true)
			_ = connection.Close() // nothing was written to it
		}
	}()

	cache := tikv.NewRegionCache(oneStorePD{address: listener.Addr().String()})
	defer cache.Close()
	const budgetMillis = 1
	backoffer := retry.NewBackofferWithVars(t.Context(), budgetMillis, kv.NewVariables(new(uint32)))
	location := must(cache.LocateKey(backoffer, []byte("k")))
	transport := new(brokenTransport)
	request := tikvrpc.NewRequest(tikvrpc.CmdCommit, &kvrpcpb.CommitRequest{})
	_, _, _ = tikv.NewRegionRequestSender(cache, transport, oracle.NoopReadTSValidator{}).SendReq(backoffer, request, location.Region, time.Second)
	if transport.requests == 0 {
		t.Fatal("no request failed, so no health check was due")
	}
	return dialled.Load()
}

// A simulated client has a health check of ours, which TestAStoreIsUsedAgainOnceItIsHealthy needs.
// This is the second bar, for a version of client-go that passes that one by.
func TestARunBarsClientGoFromDialling(t *testing.T) {
	defer tikv.SetStoreLivenessTimeout(0)
	tikv.SetStoreLivenessTimeout(time.Minute)
	if !dialsAfterAFailedRequest(t) {
		t.Fatal("client-go did not dial with no bar, so this test cannot see a dial")
	}
	simulate(t, 1, func(*sim.Task, *cluster, *client.Client) {})
	if dialsAfterAFailedRequest(t) {
		t.Error("client-go dialled a store under the settings of a run")
	}
}
