package client_test

// These rules need more keys or bytes than a file should hold, or a look at the times of requests.

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
)

// A finished command, and when.
type finished[C txn.Command] struct {
	command C
	at      time.Duration
}

// commands runs a scenario, and returns the commands of one type that stores ran for client T.
func commands[C txn.Command](t *testing.T, text string) (found []finished[C]) {
	t.Helper()
	s, err := scenarios.Parse(t.Name(), strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	result, err := scenarios.Run(t.Context(), s, scenarios.Options{Trace: func(at sim.Time, e sim.Event) {
		if f, ok := e.(*event.Finished); ok && f.Response.Request.By == "T" {
			if c, ok := f.Response.Request.Command.(C); ok {
				found = append(found, finished[C]{c, at})
			}
		}
	}})
	if err != nil || result.Verdict != checker.Pass || len(found) == 0 {
		t.Fatalf("%d commands: %v %+v", len(found), err, result)
	}
	return found
}

func TestAsyncCommitHasLimits(t *testing.T) {
	for _, c := range []struct {
		keys, keySize int
		async         bool
	}{{256, 16, true}, {257, 3, false}, {241, 17, false}} {
		text := "T begin optimistic commit=async\n"
		for i := range c.keys {
			text += fmt.Sprintf("T put %0*d x\n", c.keySize, i)
		}
		if got := commands[*txn.Prewrite](t, text+"T commit => ok")[0].command.Async; got != c.async {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

func TestPrewriteTTLGrowsWithTheRootOfTheSize(t *testing.T) {
	for size, want := range map[int]txn.Millis{1: 3000, 1 << 20: 6000, 4 << 20: 12000, 12 << 20: 20000} {
		text := "T begin optimistic\nsleep 1s\nT put a " + strings.Repeat("x", size) + "\nT commit => ok"
		if got := commands[*txn.Prewrite](t, text)[0].command.TTL - 1000; got < want || got > want+50 {
			t.Errorf("%d bytes get %d ms beyond the transaction's age, want %d", size, got, want)
		}
	}
}

func TestPessimisticAsyncTTLOutlastsMaxCommit(t *testing.T) {
	p := commands[*txn.Prewrite](t, "set async-commit-window=1m\nT begin commit=async\nT put a 1\nT commit => ok")[0].command
	if lock := (txn.Lock{Start: p.Start, TTL: p.TTL}); lock.Expired(p.MaxCommit) || p.MaxCommit.Physical() < 60000 {
		t.Errorf("a TTL of %d from %s, with max-commit %s", p.TTL, p.Start, p.MaxCommit)
	}
}

func TestPrewriteOnALockBacksOff(t *testing.T) {
	tries := commands[*txn.Prewrite](t, "H begin\nH lock a\nT begin optimistic\nT put a 1\nT commit => error ResolveLockTimeout")
	const trips = 50 * time.Millisecond
	for i, sleep := 1, 100*time.Millisecond; i < len(tries); i, sleep = i+1, min(2*sleep, 3*time.Second) {
		if gap := tries[i].at - tries[i-1].at; gap < sleep/2 || gap > sleep+trips {
			t.Errorf("try %d came after %s, want between half of %s and all of it", i+1, gap, sleep)
		}
	}
	if total := tries[len(tries)-1].at - tries[0].at; total < 80*time.Second || total > 85*time.Second {
		t.Errorf("it gave up after %s, want twice 40 s and at most one more sleep", total)
	}
}
