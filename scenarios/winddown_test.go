package scenarios_test

import (
	"strings"
	"testing"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
)

// Sixty crashes put timestamps three minutes ahead of the clock, which is longer than these timeouts allow for progress.
func TestALockOutlivesItsOwnerWhileTimestampsAreAhead(t *testing.T) {
	text := `set raft-tick=50ms lock-ttl=150ms managed-lock-ttl=150ms lock-wait-timeout=500ms rpc-timeout=25ms retry-budget=500ms
set command-deadline=50ms async-commit-window=100ms memlock-reactivate-after=5ms
` + strings.Repeat("crash pd\nrestart pd\nU begin\nU rollback\n", 60) + "T begin\nT put k 1 => ok\ncrash T\n"
	s, err := scenarios.Parse(t.Name(), strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	if r := runFile(t, s); r.Verdict != checker.Pass {
		t.Error(r.Verdict, r.Reason, r.Violations)
	}
}

func TestARunInWhichEverythingFailedMustCommitInTheEnd(t *testing.T) {
	for steps, want := range map[string]bool{
		"T insert k 2 => error AlreadyExist\nT rollback":                    true,
		"T insert k 2 => error AlreadyExist\nT put other 1\nT commit => ok": false,
		"T get k\nT rollback": false,
	} {
		s, err := scenarios.Parse(t.Name(), strings.NewReader("load k=1\nexpect final k=1\nT begin\n"+steps))
		if err != nil {
			t.Fatal(err)
		}
		committed := false
		r, err := scenarios.Run(t.Context(), s, scenarios.Options{Trace: func(_ sim.Time, e sim.Event) {
			if applied, ok := e.(*event.Applied); ok && applied.Batch != nil {
				committed = committed || applied.Batch.By == script.Inspector && applied.Batch.Cause == txn.CmdCommit
			}
		}})
		if err != nil || r.Verdict != checker.Pass || committed != want {
			t.Errorf("%s: %v, %v, and the inspector committed: %t", steps, err, r, committed)
		}
	}
}

// The invariants see no event after their first violation, so they miss the crash that ends the prewrite.
func TestACrashAfterAViolationLeavesNoRequestUnanswered(t *testing.T) {
	text := `defect memlock-left-behind-by-split
leader a s1
T begin pessimistic
T lock k
split k
sleep 1s
U begin optimistic
U put a 1
hold slow Prewrite.execute
U commit &
crash s1`
	s, err := scenarios.Parse(t.Name(), strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	r := runFile(t, s)
	if len(r.Violations) != 1 || r.Violations[0].Kind != "lock-lost" {
		t.Error("want only the lost lock, got", r.Violations)
	}
}
