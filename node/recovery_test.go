package node_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/sim/seeded"
)

func TestMain(m *testing.M) { seeded.Main(m, 300) }

// crashStory commits under crashes that strike inside syncs, applies, splits, merges and checkpoints, and then reads everything back.
func crashStory(t *rapid.T) string {
	var text strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&text, format+"\n", args...) }
	oneOf := func(what string, words ...string) string { return rapid.SampledFrom(words).Draw(t, what) }
	line("seed %d", rapid.Uint32Min(1).Draw(t, "seed"))
	line("set raft-tick=100ms rpc-timeout=1s journal-limit=%s raft-log-limit=%s locks=%s",
		oneOf("journal", "200B", "1MiB"), oneOf("log", "2", "1024"), oneOf("locks", "persistent", "pipelined", "in-memory"))
	machines, acknowledged := []string{"s1", "s2", "s3", "pd"}, map[string]int{}
	for _, machine := range machines {
		line("every 2s restart %s", machine)
	}
	for round := range rapid.IntRange(1, 5).Draw(t, "rounds") {
		key, loss := oneOf("key", "a", "m", "z"), oneOf("loss", "keep", "lose", "tear")
		line("T begin commit=%s\nT put %s %d\nT commit => ok", oneOf("commit", "2pc", "async", "1pc"), key, round)
		acknowledged[key] = round
		moment := fmt.Sprintf("%s nth=%d", oneOf("moment", "sync", "apply", "raft"), rapid.IntRange(1, 12).Draw(t, "nth"))
		for _, victim := range rapid.SliceOfNDistinct(rapid.SampledFrom(machines), 1, 4, rapid.ID).Draw(t, "victims") {
			if rapid.Bool().Draw(t, "at once") {
				line("crash %s unsynced=%s", victim, loss)
			} else {
				line("on %s crash %s unsynced=%s", moment, victim, loss)
			}
		}
		line("%s", oneOf("change", "split m", "merge m", "transfer m s2", "sleep 1ms"))
		line("workload append clients=2 txns=6\nsleep 40s")
	}
	line("R begin")
	for _, key := range slices.Sorted(maps.Keys(acknowledged)) {
		line("R get %s => %d", key, acknowledged[key])
	}
	return text.String()
}

func run(t *rapid.T, text string) *scenarios.Result {
	s, err := scenarios.Parse("recovery", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	result, err := scenarios.Run(t.Context(), s, scenarios.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestAcknowledgedCommitsSurviveEveryKindOfCrash(t *testing.T) {
	reached := map[string]bool{}
	rapid.Check(t, func(t *rapid.T) {
		text := crashStory(t)
		result := run(t, text)
		if result.Verdict != checker.Pass {
			t.Fatalf("%s\n%s %v", text, result.Reason, result.Violations)
		}
		for probe := range result.Probes {
			reached[probe.String()] = true
		}
	})
	for _, probe := range []string{"disk.lost-writes", "disk.torn-record", "store.checkpoint", "snapshot.replaced-log", "merge.committed"} {
		if !reached[probe] {
			t.Errorf("no story reached %s", probe)
		}
	}
}
