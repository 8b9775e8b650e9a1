package serve

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/pingcap/kvproto/pkg/kvrpcpb"

	"github.com/txnsim/txnsim/node"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// nodes returns the cluster. Only the loop may use it.
func (s *server) nodes() *node.Cluster { return s.env.Instance.(script.Cluster).Nodes() }

// GetStoreSafeTS tells a client up to which timestamp this store can serve stale reads.
func (s *storeService) GetStoreSafeTS(ctx context.Context, r *kvrpcpb.StoreSafeTSRequest) (*kvrpcpb.StoreSafeTSResponse, error) {
	keys := txn.Range{Start: txn.Key(r.KeyRange.GetStartKey()), End: txn.Key(r.KeyRange.GetEndKey())}
	timeout := patience(ctx)
	return await(ctx, s.server, script.Gateway, func(t *sim.Task) (*kvrpcpb.StoreSafeTSResponse, error) {
		err := s.server.gateway.Machine.Host().Ping(t, s.id.Addr(), timeout)
		safeTS, _ := s.server.nodes().SafeTS(s.id, keys)
		return &kvrpcpb.StoreSafeTSResponse{SafeTs: uint64(safeTS)}, err
	})
}

// minResolvedTS is the reply of PD's HTTP API from which clients learn the same of several stores at once.
type minResolvedTS struct {
	Least      uint64                 `json:"min_resolved_ts"`
	IsRealTime bool                   `json:"is_real_time"`
	Stores     map[txn.StoreID]uint64 `json:"stores_min_resolved_ts"`
}

// pdHandler is the part of PD's HTTP API that transactional clients use.
func (s *server) pdHandler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /pd/api/v1/min-resolved-ts", s.serveMinResolvedTS)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, fmt.Sprintf("Unimplemented: %s %q", r.Method, r.URL.Path), http.StatusNotImplemented)
	})
	return mux
}

func (s *server) serveMinResolvedTS(w http.ResponseWriter, r *http.Request) {
	scope := r.URL.Query().Get("scope")
	stores, err := s.storesIn(scope)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	reply, err := await(r.Context(), s, script.Gateway, func(*sim.Task) (minResolvedTS, error) { return s.minResolvedTS(stores), nil })
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	if scope == "" {
		reply.Stores = nil
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(reply) // It fails only if the client has gone.
}

// storesIn reads a scope, which is a list of store IDs. An empty one, or "cluster", means them all.
func (s *server) storesIn(scope string) (stores []txn.StoreID, err error) {
	if scope == "" || scope == "cluster" {
		for i := range s.addresses {
			stores = append(stores, txn.StoreID(i+1))
		}
		return stores, nil
	}
	for text := range strings.SplitSeq(scope, ",") {
		id, err := strconv.Atoi(text)
		if err != nil || id < 1 || id > len(s.addresses) {
			return nil, fmt.Errorf("the scope names %.20q, which is no store's ID", text)
		}
		stores = append(stores, txn.StoreID(id))
	}
	return stores, nil
}

// minResolvedTS gives zero for a store that is down or has no replica, and leaves it out of the least.
func (s *server) minResolvedTS(stores []txn.StoreID) minResolvedTS {
	reply := minResolvedTS{IsRealTime: true, Stores: map[txn.StoreID]uint64{}}
	first := true
	for _, id := range stores {
		if _, repeated := reply.Stores[id]; repeated {
			continue
		}
		safeTS, found := s.nodes().SafeTS(id, txn.Range{})
		reply.Stores[id] = uint64(safeTS)
		if found && (first || uint64(safeTS) < reply.Least) {
			reply.Least, first = uint64(safeTS), false
		}
	}
	return reply
}
