package serve_test

import (
	"strings"
	"testing"
	"time"

	"github.com/pingcap/kvproto/pkg/kvrpcpb"
	"github.com/pingcap/kvproto/pkg/tikvpb"
	"github.com/tikv/client-go/v2/kv"
	pdhttp "github.com/tikv/pd/client/http"

	"github.com/txnsim/txnsim/checker"
)

// eventually waits for a condition that the server's clock brings about.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never came about that %s", what)
		}
	}
}

func TestAFollowerServesOnlyTheReadsThatAreMarkedForIt(t *testing.T) {
	t.Parallel()
	s := start(t, "set advance-ts-interval=20ms\nleader a s1\nload a=1", roomy)
	follower := tikvpb.NewTikvClient(s.dial(s.stores[1]))
	get := func(ts uint64, marked kvrpcpb.Context) *kvrpcpb.GetResponse {
		marked.RegionId, marked.RegionEpoch = firstRegion.RegionId, firstRegion.RegionEpoch
		return must(follower.KvGet(t.Context(), &kvrpcpb.GetRequest{Context: &marked, Key: []byte("a"), Version: ts}))
	}
	then := must(s.timestamps(1))
	if reply := get(then, kvrpcpb.Context{}); reply.RegionError.GetNotLeader() == nil {
		t.Errorf("a plain read got %v", reply)
	}
	if reply := get(then, kvrpcpb.Context{ReplicaRead: true}); string(reply.Value) != "1" {
		t.Errorf("a follower read got %v", reply)
	}
	eventually(t, "the follower is safe", func() bool {
		return must(follower.GetStoreSafeTS(t.Context(), &kvrpcpb.StoreSafeTSRequest{})).SafeTs >= then
	})

	// Alone, it can still serve the past, but not the present.
	s.step("crash s1", "ok")
	s.step("crash s3", "ok")
	if reply := get(then, kvrpcpb.Context{StaleRead: true}); string(reply.Value) != "1" {
		t.Errorf("a stale read got %v", reply)
	}
	if reply := get(must(s.timestamps(1)), kvrpcpb.Context{StaleRead: true}); reply.RegionError.GetDataIsNotReady() == nil {
		t.Errorf("a stale read of the present got %v", reply)
	}
	s.stop(checker.Pass)
}

func TestTheRealClientReadsFromReplicas(t *testing.T) {
	t.Parallel()
	s := start(t, "set advance-ts-interval=20ms\n"+bank, roomy)
	client := s.client()
	pd := pdhttp.NewClient("test", []string{s.pd})
	defer pd.Close()
	then := must(client.GetTimestamp(t.Context()))
	transfer(t.Context(), client, false)

	current := client.GetSnapshot(must(client.GetTimestamp(t.Context())))
	current.SetReplicaRead(kv.ReplicaReadFollower)
	if got := must(current.Get(t.Context(), []byte("a"))).Value; string(got) != "99" {
		t.Errorf("a follower read got %s", got)
	}

	eventually(t, "PD says that all stores are safe", func() bool {
		least, stores, err := pd.GetMinResolvedTSByStoresIDs(t.Context(), []uint64{1, 2, 3})
		check(err)
		return least >= then && len(stores) == 3 && least == min(stores[1], stores[2], stores[3])
	})
	past := client.GetSnapshot(then)
	past.SetIsStalenessReadOnly(true)
	if got := must(past.Get(t.Context(), []byte("a"))).Value; string(got) != "100" {
		t.Errorf("a stale read got %s", got)
	}

	if _, err := pd.GetStores(t.Context()); err == nil || !strings.Contains(err.Error(), "/pd/api/v1/stores") {
		t.Errorf("a call that the server lacks gave %v", err)
	}
	served := map[string]bool{}
	for probe := range s.stop(checker.Pass).Probes {
		served[probe.String()] = true
	}
	if !served["follower-read.served"] || !served["stale-read.served"] {
		t.Errorf("the leader served a read in a replica's place: the run reached %v", served)
	}
}
