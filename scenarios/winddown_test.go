package scenarios_test

import (
	"strings"
	"testing"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/scenarios"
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
