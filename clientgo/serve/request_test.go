package serve_test

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pingcap/kvproto/pkg/kvrpcpb"
	"github.com/pingcap/kvproto/pkg/metapb"
	"github.com/pingcap/kvproto/pkg/pdpb"
	"github.com/pingcap/kvproto/pkg/tikvpb"
	"github.com/tikv/client-go/v2/oracle"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/harness"
)

// firstRegion is the context of a request to a cluster that has never split.
var firstRegion = &kvrpcpb.Context{RegionId: 1, RegionEpoch: &metapb.RegionEpoch{Version: 1, ConfVer: 1}}

func (s *server) timestamps(count uint32) (last uint64, err error) {
	stream := must(pdpb.NewPDClient(s.dial(s.pd)).Tso(s.t.Context()))
	check(stream.Send(&pdpb.TsoRequest{Count: count}))
	reply, err := stream.Recv()
	return oracle.ComposeTS(reply.GetTimestamp().GetPhysical(), reply.GetTimestamp().GetLogical()), err
}

func put(start uint64, key, value string) *kvrpcpb.PrewriteRequest {
	mutation := &kvrpcpb.Mutation{Key: []byte(key), Value: []byte(value)}
	return &kvrpcpb.PrewriteRequest{Context: firstRegion, Mutations: []*kvrpcpb.Mutation{mutation}, PrimaryLock: []byte(key), StartVersion: start}
}

func errorOf[T any](_ T, err error) error { return err }

func TestABadRequestGetsAnErrorAndTheServerGoesOn(t *testing.T) {
	t.Parallel()
	s := start(t, "load a=1", roomy)
	ctx, store := t.Context(), tikvpb.NewTikvClient(s.dial(s.stores[0]))
	now := must(s.timestamps(1))
	for _, c := range []struct {
		err  error
		code codes.Code
		text string
	}{
		{errorOf(store.KvPrewrite(ctx, &kvrpcpb.PrewriteRequest{})), codes.InvalidArgument, "names no key"},
		{errorOf(store.KvPrewrite(ctx, put(0, "a", "2"))), codes.InvalidArgument, "start at 0"},
		{errorOf(store.KvPrewrite(ctx, put(now, "a", strings.Repeat("v", 9<<20)))), codes.InvalidArgument, "limit"},
		{errorOf(store.KvPrewrite(ctx, put(now, strings.Repeat("k", 9<<10), "2"))), codes.InvalidArgument, "limit"},
		{errorOf(store.RawGet(ctx, &kvrpcpb.RawGetRequest{})), codes.Unimplemented, "RawGet"},
		{errorOf(s.timestamps(0)), codes.InvalidArgument, "timestamps"},
	} {
		if status.Code(c.err) != c.code || !strings.Contains(c.err.Error(), c.text) {
			t.Errorf("got %v, want %s with %q", c.err, c.code, c.text)
		}
	}

	stream := must(store.BatchCommands(ctx))
	check(stream.Send(&tikvpb.BatchCommandsRequest{RequestIds: []uint64{1, 2}, Requests: []*tikvpb.BatchCommandsRequest_Request{
		{Cmd: &tikvpb.BatchCommandsRequest_Request_RawGet{RawGet: &kvrpcpb.RawGetRequest{}}},
		{Cmd: &tikvpb.BatchCommandsRequest_Request_Get{Get: &kvrpcpb.GetRequest{Context: firstRegion, Key: []byte("a"), Version: now}}},
	}}))
	var replies []*tikvpb.BatchCommandsResponse_Response
	for len(replies) < 2 {
		replies = append(replies, must(stream.Recv()).Responses...)
	}
	if !strings.HasPrefix(replies[0].GetRawGet().GetError(), "Unimplemented") || string(replies[1].GetGet().GetValue()) != "1" {
		t.Errorf("the batch was answered with %v", replies)
	}
	s.stop(checker.Pass)
}

func TestTimestampsInOneReplyAreAllNew(t *testing.T) {
	t.Parallel()
	s := start(t, "set timestamp-granularity=1s", roomy)
	const count = 100_000
	var previous uint64
	for range 10 {
		last := must(s.timestamps(count))
		if last-count < previous || oracle.ExtractLogical(last) < count-1 {
			t.Fatalf("%d timestamps end at %d, after %d", count, last, previous)
		}
		previous = last
	}
}

// The client commits below a snapshot that it has already read, and so sees two values there.
func TestTheHistoryAtTheWireIsJudged(t *testing.T) {
	t.Parallel()
	s := start(t, "set advance-ts-interval=1h\nload a=1", roomy) // Or an invariant might see the commit first.
	ctx, store := t.Context(), tikvpb.NewTikvClient(s.dial(s.stores[0]))
	now := must(s.timestamps(3))
	must(store.KvGet(ctx, &kvrpcpb.GetRequest{Context: firstRegion, Key: []byte("a"), Version: now}))
	must(store.KvPrewrite(ctx, put(now-2, "a", "2")))
	must(store.KvCommit(ctx, &kvrpcpb.CommitRequest{Context: firstRegion, Keys: [][]byte{[]byte("a")}, StartVersion: now - 2, CommitVersion: now - 1}))
	if cause, _ := s.stop(checker.Fail).Cause(); cause.Kind != "stale-read" {
		t.Errorf("the run failed with %s", cause)
	}
}

// fill gives each field of a request a value from a few that are likely to meet, or to be at some edge.
func fill(r *rand.Rand, v reflect.Value, numbers []uint64) {
	switch v.Kind() {
	case reflect.Pointer:
		if v.Type() == reflect.TypeOf(firstRegion) {
			v.Set(reflect.ValueOf(firstRegion))
			return
		}
		v.Set(reflect.New(v.Type().Elem()))
		fill(r, v.Elem(), numbers)
	case reflect.Struct:
		for field, value := range v.Fields() {
			if !strings.HasPrefix(field.Name, "XXX_") && r.IntN(5) > 0 {
				fill(r, value, numbers)
			}
		}
	case reflect.Slice:
		if v.Type().Elem().Kind() == reflect.Uint8 {
			v.SetBytes([]byte([]string{"", "a", "b", "c", "\xff\x00"}[r.IntN(5)]))
			return
		}
		n := 1 + r.IntN(2)
		v.Set(reflect.MakeSlice(v.Type(), n, n))
		for i := range n {
			fill(r, v.Index(i), numbers)
		}
	case reflect.Bool:
		v.SetBool(r.IntN(3) == 0)
	case reflect.Uint32, reflect.Uint64:
		v.SetUint(numbers[r.IntN(len(numbers))])
	case reflect.Int32: // an enumeration
		v.SetInt([]int64{0, 0, 0, 0, 1, 1, 2, 4, 5, 5, 5, 6, 99}[r.IntN(13)])
	case reflect.Int64:
		v.SetInt(r.Int64N(3) - 1)
	default:
	}
}

// Such requests may well break the protocol's rules, so only a panic or a lost reply fails the test.
func TestNoRequestStopsTheServer(t *testing.T) {
	t.Parallel()
	s := start(t, "set wait-for-lock-timeout=5ms", roomy)
	stream := must(tikvpb.NewTikvClient(s.dial(s.stores[0])).BatchCommands(t.Context()))
	kinds := []string{
		"Get", "BatchGet", "Scan", "PessimisticLock", "PessimisticLock", "PessimisticLock", "PessimisticRollback", "Prewrite", "Prewrite", "Prewrite",
		"Commit", "BatchRollback", "Cleanup", "CheckTxnStatus", "TxnHeartBeat", "CheckSecondaryLocks", "ResolveLock", "ScanLock", "DeleteRange",
	}
	wrappers := new(tikvpb.BatchCommandsRequest_Request).XXX_OneofWrappers()
	r := rand.New(rand.NewPCG(1, 2))
	const rounds, perRound = 40, 500
	for range rounds {
		now := must(s.timestamps(3))
		batch := new(tikvpb.BatchCommandsRequest)
		for id := range uint64(perRound) {
			suffix := "_" + kinds[r.IntN(len(kinds))]
			i := slices.IndexFunc(wrappers, func(w any) bool { return strings.HasSuffix(reflect.TypeOf(w).String(), suffix) })
			wrapper := reflect.New(reflect.TypeOf(wrappers[i]).Elem())
			fill(r, wrapper.Elem().Field(0), []uint64{0, 1, now - 2, now - 1, now - 1, now, now, math.MaxUint64 - 1, math.MaxUint64})
			request := new(tikvpb.BatchCommandsRequest_Request)
			reflect.ValueOf(&request.Cmd).Elem().Set(wrapper)
			batch.RequestIds, batch.Requests = append(batch.RequestIds, id), append(batch.Requests, request)
		}
		check(stream.Send(batch))
		for answered := 0; answered < perRound; {
			replies, err := stream.Recv()
			if err != nil {
				s.cancel()
				t.Fatalf("%v: %v", err, (<-s.ended).Violations)
			}
			answered += len(replies.Responses)
		}
	}
	s.cancel()
	for _, v := range (<-s.ended).Violations {
		if v.Kind == harness.KindPanic {
			t.Error(v)
		}
	}
}
