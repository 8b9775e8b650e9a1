package serve

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/tikv/client-go/v2/tikv"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"

	"github.com/txnsim/txnsim/clientgo/wire"
	"github.com/txnsim/txnsim/txn"
)

// An etcdService is the little of PD's etcd in which clients keep the safe point: plain keys, with no past revisions or leases.
// It is outside the simulation, so the only fault that reaches it is a crash of a placement driver, which closes its port.
type etcdService struct {
	etcdserverpb.UnimplementedKVServer
	mu     sync.Mutex
	values map[string][]byte
}

const (
	mostEtcdKeys     = 1 << 10
	largestEtcdEntry = 16 << 10
)

func newEtcd() *etcdService { return &etcdService{values: map[string][]byte{}} }

func etcdHeader() *etcdserverpb.ResponseHeader {
	return &etcdserverpb.ResponseHeader{ClusterId: clusterID, MemberId: memberID}
}

// saveSafePoint does what TiDB's GC worker does, so that client-go refuses a read below the safe point.
func (e *etcdService) saveSafePoint(ts txn.Timestamp) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.values[tikv.GcSavedSafePoint] = strconv.AppendUint(nil, uint64(ts), 10)
}

// keysIn lists a range in etcd's form, in which no end means one key, and a zero byte means no end.
func (e *etcdService) keysIn(start, end []byte) []string {
	keys := txn.Range{Start: txn.Key(start), End: txn.Key(end)}
	switch keys.End {
	case "":
		keys.End = keys.Start.Next()
	case "\x00":
		keys.End = ""
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(e.values)), func(key string) bool { return !keys.Contains(txn.Key(key)) })
}

func (e *etcdService) Range(_ context.Context, r *etcdserverpb.RangeRequest) (*etcdserverpb.RangeResponse, error) {
	if r.Revision != 0 || r.Limit != 0 || r.SortOrder == etcdserverpb.RangeRequest_DESCEND || r.SortTarget != etcdserverpb.RangeRequest_KEY {
		return nil, statusOf(fmt.Errorf("%w etcd's revisions, limits and orders", wire.ErrUnimplemented))
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	reply := &etcdserverpb.RangeResponse{Header: etcdHeader()}
	for _, key := range e.keysIn(r.Key, r.RangeEnd) {
		reply.Kvs = append(reply.Kvs, &mvccpb.KeyValue{Key: []byte(key), Value: e.values[key]})
		reply.Count++
	}
	return reply, nil
}

func (e *etcdService) Put(_ context.Context, r *etcdserverpb.PutRequest) (*etcdserverpb.PutResponse, error) {
	if r.Lease != 0 || r.PrevKv || r.IgnoreValue {
		return nil, statusOf(fmt.Errorf("%w etcd's leases and earlier values", wire.ErrUnimplemented))
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	_, replaces := e.values[string(r.Key)]
	if len(r.Key)+len(r.Value) > largestEtcdEntry || !replaces && len(e.values) >= mostEtcdKeys {
		return nil, statusOf(fmt.Errorf("%w: etcd holds up to %d entries of %d bytes", wire.ErrMalformed, mostEtcdKeys, largestEtcdEntry))
	}
	e.values[string(r.Key)] = r.Value
	return &etcdserverpb.PutResponse{Header: etcdHeader()}, nil
}

func (e *etcdService) DeleteRange(_ context.Context, r *etcdserverpb.DeleteRangeRequest) (*etcdserverpb.DeleteRangeResponse, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	keys := e.keysIn(r.Key, r.RangeEnd)
	for _, key := range keys {
		delete(e.values, key)
	}
	return &etcdserverpb.DeleteRangeResponse{Header: etcdHeader(), Deleted: int64(len(keys))}, nil
}

// etcdMembers answers the call with which etcd's client keeps its list of addresses fresh.
type etcdMembers struct {
	etcdserverpb.UnimplementedClusterServer
	server *server
}

func (m *etcdMembers) MemberList(context.Context, *etcdserverpb.MemberListRequest) (*etcdserverpb.MemberListResponse, error) {
	reply := &etcdserverpb.MemberListResponse{Header: etcdHeader()}
	for i, each := range m.server.members {
		reply.Members = append(reply.Members, &etcdserverpb.Member{ID: uint64(i + 1), Name: each.name, ClientURLs: each.urls()})
	}
	return reply, nil
}
