package script_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/syntax"
	"github.com/txnsim/txnsim/scenarios"
	. "github.com/txnsim/txnsim/scenarios/script" //nolint:revive // The tables of steps read best without a prefix.
	"github.com/txnsim/txnsim/txn"
)

// checkRefused tests that the mistake is on text's last line.
func checkRefused(t *testing.T, text, want string) {
	t.Helper()
	_, err := parse(text)
	place := fmt.Sprintf("t.sim:%d: ", strings.Count(text, "\n")+1)
	if _, ok := errors.AsType[*harness.Error](err); !ok || !strings.HasPrefix(err.Error(), place) || !strings.Contains(err.Error(), want) {
		t.Errorf("%.200q\n got %v\nwant %s... %s", text, err, place, want)
	}
}

func TestMisspeltNamesGetTheNearest(t *testing.T) {
	for text, nearest := range map[string]string{
		"tranfer k s2":                   "transfer",
		"hael":                           "heal",
		"stors 3":                        "stores",
		"ob apply crash s1":              "on",
		"expct lock k none":              "expect",
		"rwa commit k start=1 commit=2":  "raw",
		"T1 begn":                        "begin",
		"T begin\nT comit":               "commit",
		"alice begin\nalcie commit":      "alice",
		"T begin optimstic":              "optimistic",
		"T begin commit=asynk":           "async",
		"gc => error WriteConflit":       "WriteConflict",
		"\nset lock-tll=1s":              "lock-ttl",
		"defect latch-skipped":           "latches-skipped",
		"workload bnak":                  "bank",
		"workload bank client=2":         "clients",
		"on client.prewriten heal":       "client.prewritten",
		"hold h Prewrite.replay":         "Prewrite.reply",
		"hold h apply stor=s1":           "store",
		"hold slow apply\nrelease slo":   "slow",
		"expect probe transfer.froze":    "transfer.frozen",
		"expect violation lost-updates":  "lost-update",
		"expect lok k none":              "lock",
		"expect lock k memroy":           "memory",
		"expect lock k memroy T":         "memory",
		"expect lock k T durible":        "durable",
		"faults random only=crash,parti": "partition",
		"crash s1 unsynced=loose":        "lose",
		"crash ss1":                      "s1",
		"raw prewrit put k v start=1":    "prewrite",
	} {
		checkRefused(t, text, fmt.Sprintf("did you mean %q?", nearest))
	}
}

func TestMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"format 2":                     "format 2 is newer",
		"seed 1\nformat 1":             "must be the first",
		"gc\nstores 5":                 "before the first action, on line 1",
		"at 1s seed 2":                 "cannot be armed",
		"seed -1":                      "not a whole number",
		"stores 0":                     "from 1 to 64",
		"stores 3 4":                   `unexpected "4"`,
		`regions a ""`:                 "cannot be empty",
		"stores 2\nleader k s3":        "unknown store s3",
		"load a":                       "not KEY=VALUE",
		"load a=1\nload a=2":           "loaded twice",
		"set lock-ttl=0s":              "lock-ttl takes a duration from 1ms",
		`split "k`:                     "quote is not closed",
		"split caf\xe9":                "UTF-8",
		"g\x00c\x00":                   "UTF-8",
		"transfer k":                   "a store is missing",
		"transfer k s0":                "unknown store s0",
		"move k s1 s1":                 "two different stores",
		"delete-range b a":             "before its start",
		"sleep -1s":                    "cannot be negative",
		"sleep 5":                      "not a duration",
		"sleep 1s &":                   "takes no &",
		"at 1s heal => ok":             "takes no =>",
		"at 1s sleep 1s":               "cannot be armed",
		"at 1s":                        "a step is missing",
		"gc =>":                        "the result after => is missing",
		"at 1s T commit":               `client "T" has not begun`,
		"at 1s release h":              "unknown rule",
		"T get k latest":               `client "T" has not begun`,
		"T begin\nT":                   "a verb is missing",
		"T begin\nT wait":              "no earlier step in the background",
		"T begin\nT lock nowait":       "a key is missing",
		"T begin\nT get a b latest":    "only one key",
		"T begin\nT put k":             "a value is missing",
		`T begin "fair"`:               "never an option",
		"T begin fair fair":            "given twice",
		"T begin fair=1":               "takes no value",
		"T begin commit":               "needs a value",
		"S1 begin":                     "reserved",
		"Here begin":                   "reserved",
		"w1.1 begin":                   "reserved",
		`"Heal" begin`:                 "reserved",
		"a,b begin":                    "comma",
		"route T k s1":                 "unknown client",
		"crash here":                   "only in the step of an on",
		"on apply at 1s crash here":    "only in the step of an on",
		"crash leader()":               "cannot be empty",
		"workload bank\ncrash w1.5":    "no workload 1 with a client 5",
		"partition s1,s2":              "is missing",
		"partition s1,s2 s2":           "on two sides",
		"drift s1 6%":                  "from -5 to 5",
		"flaky 101% 1s":                "from 0 to 100",
		"hold h client.prewritten":     "is a probe",
		"drop d apply":                 "needs a message",
		"copy c Get.reply":             "needs a request",
		"hold h apply nth=0":           "counts from 1",
		"hold h apply store=leader(k)": "fixed machine",
		"release h":                    "unknown rule",
		"workload bank skew=NaN":       "skew must be",
		"every 1s workload bank":       "cannot repeat",
		"expect lock k none memory":    "nothing can describe it",
		"expect lock k memory durable": "durable contradicts memory",
		"expect record k ts=1":         "type is missing",
		"raw commit k start=1":         "commit= is missing",
		"raw get k ts=soon":            "not a timestamp",

		"raw prewrite lock k start=1 action=check": "needs for-update",
	} {
		checkRefused(t, text, want)
	}
}

func TestMalformedUTF16IsRefusedAtItsLine(t *testing.T) {
	checkRefused(t, "\xff\xfeg\x00c\x00\n\x00#\x00\x00\xd8a\x00", "not valid UTF-16")
}

func TestImpossibleResultsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"T commit => success":   `this step cannot give "success": it gives ok, or else unknown or error NAME`,
		"T commit => okk":       `did you mean "ok"?`,
		"T commit => unknwn":    `did you mean "unknown"?`,
		"T commit => deadlock":  `did you mean "error Deadlock"?`,
		"T commit => ok or":     "it gives ok,",
		"T put k 1 => 1":        "it gives ok,",
		"at 1s split k => done": "it gives ok,",
		"T get k => 1 2":        "it gives one value or none",
		"T get k => 1 or 2":     `"or" is a value here`,
		"T lock a b => ok":      "it gives 2 values",
		"T scan a z => 1":       "a KEY=VALUE for each row",
		"T add k 1 => none":     "the new number",
		"T add k 1 => +1":       "the new number",

		"T scan a z keys-only => a none":           "a key for each row",
		"T get k &\nT commit &\nT wait => 1":       "it gives ok,",
		"raw commit k start=1 commit=2 => 2":       "it gives ok,",
		"raw get k ts=1 => v 1":                    "one value",
		"raw get k ts=1 need-commit-ts => v":       "its commit timestamp",
		"raw heartbeat k start=1 ttl=5 => ok":      "the lock's TTL",
		"raw status k start=1 => committed":        "missing-rolled-back or committed TS",
		"raw check-secondary k start=1 => missing": "it gives alive, rolled-back or committed TS",
	} {
		checkRefused(t, "T begin\n"+text, want)
	}
}

func TestPossibleResultsAreAccepted(t *testing.T) {
	for _, text := range []string{
		`T commit => "ok"`,
		"T commit => unknown",
		"T get k => ok",
		"T get a b => error",
		"T get a b => ok or unknown",
		"T get a b c => 1 or 2",
		"T scan a z => none",
		`T scan a z keys-only => "none" b`,
		"T add k -1 => -1",
		"T commit &\nT get k &\nT wait => 1",
		"T commit &\nT wait => 1\nat 0s T get k",
		"T commit &\nat 1s T wait => 1\nT get k &",
		"raw get k ts=1 need-commit-ts => none",
	} {
		mustParse(t, "T begin\n"+text)
	}
}

func TestLimits(t *testing.T) {
	numbered := func(format string, n int) string {
		var text strings.Builder
		for i := range n {
			fmt.Fprintf(&text, format, i)
		}
		return text.String()
	}
	for _, c := range []struct {
		limit int
		text  func(n int) string
		want  string
	}{
		{MaxStores, func(n int) string { return fmt.Sprint("stores ", n) }, "number of stores"},
		{MaxRegions, func(n int) string { return "regions" + numbered(" k%d", n-1) }, "number of Regions"},
		{MaxRegions, func(n int) string { return numbered("\nsplit k%d", n-1) }, "number of Regions"},
		{harness.MaxClients, func(n int) string { return "workload bank" + numbered("\nT%d begin", n-4) }, "number of clients"},
		{MaxTxns, func(n int) string { return fmt.Sprint("workload bank txns=1\nworkload bank txns=", n-1) }, "number of transactions"},
		{MaxKeys, func(n int) string { return fmt.Sprint("workload bank keys=", n) }, "keys must be"},
		{MaxKeySize, func(n int) string { return "split " + strings.Repeat("k", n) }, "at most 8192 bytes"},
		{harness.MaxNesting, func(n int) string { return strings.Repeat("at 1s ", n) + "gc" }, "nest at most"},
		{int(syntax.MaxDuration.Hours()), func(n int) string { return fmt.Sprintf("sleep %dh", n) }, "to 1000h"},
	} {
		mustParse(t, c.text(c.limit))
		checkRefused(t, c.text(c.limit+1), c.want)
	}
	checkRefused(t, "every 999us gc", "from 1ms")
	checkRefused(t, "stores 99999999999", "past the limit")
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestAnEndlessFileIsRefused(t *testing.T) {
	if _, err := scenarios.Parse("t.sim", endless{}); err == nil || !strings.Contains(err.Error(), "limit of 64 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestValidateChecksWhatNoFileCanSay(t *testing.T) {
	step := func(a harness.Action) func(*Scenario) {
		return func(s *Scenario) { s.Steps = []harness.Step{{Action: a}} }
	}
	for want, spoil := range map[string]func(*Scenario){
		`scenario: unknown setting "lock"; did you mean "locks"?`: func(s *Scenario) { s.Settings = []harness.Setting{{Name: "lock", Value: "x"}} },

		"unknown defect":       func(s *Scenario) { s.Defects = []string{"x"} },
		"sorted and distinct":  func(s *Scenario) { LayoutOf(s).Regions = keys("b", "a") },
		`step 1: client "T"`:   step(Client{Name: "T", Statement: Commit{}}),
		"not one line":         step(Split{"a\nb"}),
		"is not a step":        step(nil),
		"a command of one key": step(Raw{Command: &txn.Commit{Keys: keys("a", "b")}}),
	} {
		s := harness.NewPlan(scenarios.Model)
		spoil(s)
		if err := s.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
