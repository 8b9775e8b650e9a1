package serve_test

import (
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pingcap/kvproto/pkg/kvrpcpb"
	tikverr "github.com/tikv/client-go/v2/error"
	"github.com/tikv/client-go/v2/kv"
	"github.com/tikv/client-go/v2/oracle"
	"github.com/tikv/client-go/v2/txnkv"
	"github.com/tikv/client-go/v2/txnkv/transaction"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/clientgo/serve"
	"github.com/txnsim/txnsim/harness"
)

// transfer moves one unit from a to z, which are in different Regions.
func transfer(ctx context.Context, client *txnkv.Client, pessimistic bool) {
	txn := must(client.Begin())
	txn.SetPessimistic(pessimistic)
	for key, amount := range map[string]int{"a": -1, "z": 1} {
		if pessimistic {
			check(txn.LockKeys(ctx, kv.NewLockCtx(txn.StartTS(), kv.LockAlwaysWait, time.Now()), []byte(key)))
		}
		balance := must(strconv.Atoi(string(must(txn.Get(ctx, []byte(key))).Value)))
		check(txn.Set([]byte(key), []byte(strconv.Itoa(balance+amount))))
	}
	check(txn.Commit(ctx))
}

const bank = "regions m\nleader a s1\nload a=100 z=0\nexpect total 100 a z\n"

func TestTheRealClientFindsTheNewPlacementDriver(t *testing.T) {
	t.Parallel()
	s := start(t, "pds 3\n"+bank+"expect final a=97 z=3", roomy)
	client := s.client()
	transfer(t.Context(), client, false)
	s.step("transfer-pd pd2", "ok")
	transfer(t.Context(), client, true)
	s.step("crash pd", "ok")
	transfer(t.Context(), client, false)
	s.stop(checker.Pass)
}

func TestTheRealClientOutlivesACrashAndATransfer(t *testing.T) {
	t.Parallel()
	s := start(t, bank+"expect final a=95 z=5", roomy)
	client := s.client()
	issued := oracle.GetTimeFromTS(must(client.GetTimestamp(t.Context())))
	if time.Since(issued).Abs() > time.Minute {
		t.Errorf("a timestamp says that it is %s", issued)
	}
	transfer(t.Context(), client, false)

	s.step("crash leader(a)", "crash leader(a): ok")
	if _, err := new(net.Dialer).DialContext(t.Context(), "tcp", s.stores[0]); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("a connection to the crashed store gave %v", err)
	}
	transfer(t.Context(), client, true)

	s.step("restart s1", "ok")
	s.step("transfer a s1", "transfer a s1: ok")
	transfer(t.Context(), client, false)

	s.step("crash pd", "ok")
	s.step("restart pd", "ok")
	transfer(t.Context(), client, true)

	must(client.SplitRegions(t.Context(), [][]byte{[]byte("c"), []byte("x")}, false, nil))
	transfer(t.Context(), client, false)

	result := s.stop(checker.Pass)
	if result.Committed != 5 || len(result.History.Ops) < 5 {
		t.Errorf("%d transactions committed, and the history has %d, want 5", result.Committed, len(result.History.Ops))
	}
}

func TestAMistypedStepChangesNothing(t *testing.T) {
	t.Parallel()
	s := start(t, "", roomy)
	s.step("crahs s1", "error")
	s.step("crash s9", "unknown store s9")
	s.step("stores 5", "belongs in the scenario file")
	s.step("alice begin", "must begin in the scenario file")
	s.step("\r\n# a comment\r\nISOLATE app\r", "isolate app: ok")
	if result := s.stop(checker.Unknown); result.Faults != 1 {
		t.Errorf("%d faults struck, want 1", result.Faults)
	}
}

func TestAFullHistoryIsAnnouncedAndStillJudged(t *testing.T) {
	t.Parallel()
	s := start(t, bank, 8<<10)
	client := s.client()
	const transfers = 20
	for i := range transfers {
		transfer(t.Context(), client, i%2 == 0)
	}
	s.hear("the history is full")
	result := s.stop(checker.Pass)
	noted := slices.ContainsFunc(result.Notes, func(note string) bool { return strings.Contains(note, "the history is full") })
	if recorded := len(result.History.Ops); !noted || result.Committed != transfers || recorded == 0 || recorded >= transfers {
		t.Errorf("%d committed, %d recorded, notes %q", result.Committed, recorded, result.Notes)
	}
}

func TestOnlyLoopbackIsListenedOn(t *testing.T) {
	t.Parallel()
	// The run is over before it begins, so nothing would be served even if an address were taken.
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, address := range []string{"0.0.0.0:0", "[::]:0"} {
		system := serve.NewSystem()
		system.Listen = address
		_, err := harness.Run(ctx, harness.NewPlan(system), harness.Options{})
		if err == nil || !strings.Contains(err.Error(), "loopback") {
			t.Errorf("%s gave %v", address, err)
		}
	}
}

func TestAWrongAssertionNamesTheVersionThatBeliesIt(t *testing.T) {
	t.Parallel()
	s := start(t, "", roomy)
	client := s.client()
	create := func() (*transaction.KVTxn, error) {
		txn := must(client.Begin())
		txn.SetAssertionLevel(kvrpcpb.AssertionLevel_Strict)
		check(txn.GetMemBuffer().SetWithFlags([]byte("a"), []byte("1"), kv.SetAssertNotExist))
		return txn, txn.Commit(t.Context())
	}
	first := must(create())
	committed := transaction.TxnProbe{KVTxn: first}.GetCommitTS()
	_, err := create()
	failed, found := errors.AsType[*tikverr.ErrAssertionFailed](err)
	if !found || failed.Assertion != kvrpcpb.Assertion_NotExist || failed.ExistingStartTs != first.StartTS() || failed.ExistingCommitTs != committed {
		t.Errorf("the second commit gave %v", err)
	}
	s.stop(checker.Pass)
}

func TestADeadlockNamesTheTagOfEachWait(t *testing.T) {
	t.Parallel()
	s := start(t, "", roomy)
	client := s.client()
	lock := func(txn *transaction.KVTxn, key string) error {
		options := kv.NewLockCtx(txn.StartTS(), kv.LockAlwaysWait, time.Now())
		options.ResourceGroupTag = []byte("wants " + key)
		return txn.LockKeys(t.Context(), options, []byte(key))
	}
	holderOf := func(key string) *transaction.KVTxn {
		txn := must(client.Begin())
		txn.SetPessimistic(true)
		check(lock(txn, key))
		return txn
	}
	ended := make(chan error)
	for key, txn := range map[string]*transaction.KVTxn{"a": holderOf("b"), "b": holderOf("a")} {
		go func() { ended <- errors.Join(lock(txn, key), txn.Rollback()) }()
	}
	deadlock, found := errors.AsType[*tikverr.ErrDeadlock](errors.Join(<-ended, <-ended))
	if !found || len(deadlock.WaitChain) != 2 {
		t.Fatalf("the deadlock is %v", deadlock)
	}
	for _, wait := range deadlock.WaitChain {
		if string(wait.ResourceGroupTag) != "wants "+string(wait.Key) {
			t.Errorf("the wait for %s has the tag %q", wait.Key, wait.ResourceGroupTag)
		}
	}
}
