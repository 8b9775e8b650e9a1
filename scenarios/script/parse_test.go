package script_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/faults/defect"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/scenarios"
	. "github.com/txnsim/txnsim/scenarios/script" //nolint:revive // The tables of steps read best without a prefix.
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/world"
)

var (
	exactly = cmp.Options{cmpopts.IgnoreUnexported(Layout{}, Begin{}, Commit{}, Rollback{}), cmpopts.IgnoreFields(Scenario{}, "System")}
	anyLine = cmp.Options{exactly, cmpopts.IgnoreFields(harness.Step{}, "Line", "Doubt")}
)

func parse(text string) (*Scenario, error) { return scenarios.Parse("t.sim", strings.NewReader(text)) }

func mustParse(t rapid.TB, text string) *Scenario {
	t.Helper()
	s, err := parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// prelude declares what the steps of the tables refer to.
const prelude = "T begin\nT lock k &\nhold h sync\nworkload bank\n"

func keys(names ...txn.Key) []txn.Key { return names }

func does(s Statement) harness.Step    { return harness.Step{Action: Client{Name: "T", Statement: s}} }
func hurts(f faults.Step) harness.Step { return harness.Step{Action: harness.Fault{Step: f}} }
func sends(c txn.Command) harness.Step { return harness.Step{Action: Raw{Command: c}} }

// grammar has every kind of step. Each line is as the printer writes it.
var grammar = []struct {
	line string
	want harness.Step
}{
	{"T begin pessimistic", does(Begin{})},
	{"T begin pessimistic at=5:1", does(Begin{Options: txn.Options{At: txn.Millis(5).Timestamp() + 1}})},
	{"T begin pessimistic stale=2s", does(Begin{Options: txn.Options{Stale: 2 * time.Second}})},
	{"T begin pessimistic commit=1pc fair", does(Begin{Options: txn.Options{Commit: txn.OnePC, Fair: true}})},
	{"T begin optimistic commit=async", does(Begin{Options: txn.Options{Optimistic: true, Commit: txn.AsyncCommit}})},
	{`T get b a "latest"`, does(Get{Keys: keys("b", "a", "latest")})},
	{"T get k latest", does(Get{Keys: keys("k"), Latest: true})},
	{"T get a b replica=s2", does(Get{Keys: keys("a", "b"), Replica: 2})},
	{`T scan "" ""`, does(Scan{})},
	{"T scan a b reverse limit=2", does(Scan{Range: txn.Range{Start: "a", End: "b"}, Reverse: true, Limit: 2})},
	{`T lock "nowait" "&" "=>" "#"`, does(Lock{Keys: keys("nowait", "&", "=>", "#")})},
	{"T lock a b nowait read-first", does(Lock{keys("a", "b"), true, true})},
	{`T put "a b" "\"\\" unlocked`, does(Write{txn.OpPut, "a b", `"\`, true})},
	{`T insert k ""`, does(Write{Op: txn.OpInsert, Key: "k"})},
	{"T delete k", does(Write{Op: txn.OpDelete, Key: "k"})},
	{"T rollback", does(Rollback{})},
	{"T add k -5", does(Add{"k", -5})},
	{`T get "timeout=1s" timeout=2s`, harness.Step{Action: Client{Name: "T", Statement: Get{Keys: keys("timeout=1s")}, Timeout: 2 * time.Second}}},
	{"T commit timeout=1s => ok or unknown", harness.Step{
		Action: Client{Name: "T", Statement: Commit{}, Timeout: time.Second}, Want: bare("ok", "or", "unknown"),
	}},
	{`expect final a=1 b=none c="none"`, harness.Step{Action: ExpectFinal{[]Row{{"a", txn.Some("1")}, {Key: "b"}, {"c", txn.Some("none")}}}}},
	{"expect total -3 a b", harness.Step{Action: ExpectTotal{-3, keys("a", "b")}}},
	{"T commit & => error WriteConflict", harness.Step{Action: Client{Name: "T", Statement: Commit{}}, Background: true, Want: bare("error", "WriteConflict")}},
	{"T wait => unknown", harness.Step{Action: harness.Wait{Client: "T"}, Want: bare("unknown")}},

	{"transfer k s2", harness.Step{Action: Transfer{"k", 2}}},
	{"workload bank clients=1 txns=2 keys=3 mode=both reads=0 size=4 think=0s skew=0 fair=0 replica-reads=5 varied-scans=6 stale=1s", harness.Step{
		Action: Workload{Name: "bank", Clients: 1, Txns: 2, Keys: 3, Mode: Both, Size: 4, ReplicaReads: 5, VariedScans: 6, Stale: time.Second},
	}},
	{"transfer-pd pd1", harness.Step{Action: TransferPD{1}}},
	{"split k &", harness.Step{Action: Split{"k"}, Background: true}},
	{"merge k => error", harness.Step{Action: Merge{"k"}, Want: bare("error")}},
	{"move k s1 s3", harness.Step{Action: Move{"k", 1, 3}}},
	{"gc", harness.Step{Action: GC{}}},
	{`delete-range a ""`, harness.Step{Action: DeleteRange{txn.Range{Start: "a"}}}},
	{"route T k s3", harness.Step{Action: Route{"T", "k", 3}}},
	{"sleep 1.5s", harness.Step{Action: harness.Sleep{For: 1500 * time.Millisecond}}},

	{`crash "leader(A b)" unsynced=tear`, hurts(faults.Crash{Who: "leader(A b)", Loss: world.TearUnsynced})},
	{"restart T", hurts(faults.Restart{Who: "T"})},
	{"pause w1.4", hurts(faults.Pause{Who: "w1.4"})},
	{"resume gc", hurts(faults.Resume{Who: "gc"})},
	{"isolate s1", hurts(faults.Isolate{Who: "s1"})},
	{"partition leader(a,b),T s2 pd", hurts(faults.Partition{Sides: [][]string{{"leader(a,b)", "T"}, {"s2"}, {"pd"}}})},
	{"cut s1,s2 s3", hurts(faults.Cut{From: []string{"s1", "s2"}, To: []string{"s3"}})},
	{"flaky 10% 2s", hurts(faults.Flaky{Percent: 10, Delay: 2 * time.Second})},
	{"heal", hurts(faults.Heal{})},
	{"slow-link s1 s2 1s", hurts(faults.SlowLink{From: "s1", To: "s2", Extra: time.Second})},
	{"slow-disk s1 1s", hurts(faults.SlowDisk{Who: "s1", Extra: time.Second})},
	{"drift s1 -5%", hurts(faults.Drift{Who: "s1", Percent: -5})},
	{"jump pd -1s", hurts(faults.Jump{Who: "pd", By: -time.Second})},
	{"drop d raft key=k store=s1 from=s2 nth=3", hurts(faults.Rule{
		Verb: faults.Drop, Name: "d", Moment: faults.Moment{Point: "raft", Key: "k", Store: "s1", From: "s2", Nth: 3},
	})},
	{"copy c Get.request by=T", hurts(faults.Rule{Verb: faults.Copy, Name: "c", Moment: faults.Moment{Point: "Get.request", By: "T"}})},
	{"release h", hurts(faults.Release{Name: "h"})},

	{"on apply store=s1 crash here", harness.Step{Action: harness.On{Moment: faults.Moment{Point: "apply", Store: "s1"}, Step: hurts(faults.Crash{Who: "here"})}}},
	{"at 1s every 2s gc & => ok", harness.Step{Action: harness.At{Time: time.Second, Step: harness.Step{
		Action: harness.Every{Period: 2 * time.Second, Step: harness.Step{Action: GC{}, Background: true, Want: bare("ok")}},
	}}}},
	{"workload bank clients=1 txns=2 keys=3 mode=optimistic reads=0 size=4 think=1ms skew=0.99 commit=2pc,1pc fair=0", harness.Step{
		Action: Workload{"bank", 1, 2, 3, Optimistic, 0, 4, time.Millisecond, 0.99, []txn.CommitMode{txn.TwoPC, txn.OnePC}, 0, 0, 0, 0},
	}},
	{"faults random only=partition,crash every=1s focus=transfer.frozen", harness.Step{
		Action: harness.RandomFaults{Only: []string{"partition", "crash"}, Every: time.Second, Focus: "transfer.frozen"},
	}},

	{"expect lock k none", harness.Step{Action: ExpectLock{Key: "k", None: true}}},
	{"expect lock k durable pessimistic T start=1 for-update=2 ttl=0 min-commit=max", harness.Step{Action: ExpectLock{
		Key: "k", InMemory: new(false), Pessimistic: new(true), Client: "T",
		StartTS: new(txn.Timestamp(1)), ForUpdate: new(txn.Timestamp(2)), TTL: new(txn.Millis(0)), MinCommit: new(txn.MaxTimestamp),
	}}},
	{"expect record k ts=0 none", harness.Step{Action: ExpectRecord{Key: "k"}}},
	{"expect record k ts=1:2 put start=3 unprotected overlapped", harness.Step{
		Action: ExpectRecord{"k", 1<<18 | 2, new(txn.WritePut), new(txn.Timestamp(3)), new(false), true},
	}},
	{"expect leader k s2", harness.Step{Action: ExpectLeader{"k", 2}}},
	{"expect blocked T", harness.Step{Action: harness.ExpectBlocked{Client: "T"}}},
	{"expect probe transfer.frozen", harness.Step{Action: harness.ExpectProbe{Probe: "transfer.frozen"}}},
	{"expect violation", harness.Step{Action: harness.ExpectViolation{}}},
	{"expect violation stale-read", harness.Step{Action: harness.ExpectViolation{Kind: "stale-read"}}},

	{"raw get k ts=9 bypass=1,2 committed=3 read-committed", sends(&txn.Read{
		Keys: keys("k"), TS: 9, Bypass: []txn.Timestamp{1, 2}, Committed: []txn.Timestamp{3}, ReadCommitted: true,
	})},
	{"raw lock k start=1 for-update=2 must-not-exist force", sends(&txn.AcquirePessimisticLock{
		Keys: keys("k"), Primary: "k", Start: 1, ForUpdate: 2, MustNotExist: true, Force: true,
	})},
	{"raw lock k start=1 for-update=2 primary=p ttl=3 min-commit=4 only-if-exists", sends(&txn.AcquirePessimisticLock{
		Keys: keys("k"), Primary: "p", Start: 1, ForUpdate: 2, TTL: 3, MinCommit: 4, OnlyIfExists: true,
	})},
	{"raw unlock k start=1 for-update=2", sends(&txn.PessimisticRollback{Keys: keys("k"), Start: 1, ForUpdate: 2})},
	{"raw prewrite put k v start=1 ttl=2 min-commit=3 async 1pc secondaries=a,b max-commit=4", sends(&txn.Prewrite{
		Keys: keys("k"), Mutations: []txn.Mutation{{Value: "v"}}, Primary: "k", Start: 1, TTL: 2, MinCommit: 3, MaxCommit: 4,
		Async: true, OnePC: true, Secondaries: keys("a", "b"),
	})},
	{"raw prewrite lock k start=1 primary=p for-update=2 expect-for-update=3", sends(&txn.Prewrite{
		Keys: keys("k"), Primary: "p", Start: 1, ForUpdate: 2,
		Mutations: []txn.Mutation{{Op: txn.OpLock, Action: txn.DoPessimisticCheck, ExpectForUpdate: 3}},
	})},
	{"raw prewrite delete k start=1 for-update=2 action=skip retry", harness.Step{Action: Raw{&txn.Prewrite{
		Keys: keys("k"), Mutations: []txn.Mutation{{Op: txn.OpDelete}}, Primary: "k", Start: 1, ForUpdate: 2,
	}, true}}},
	{"raw commit k start=1 commit=2", sends(&txn.Commit{Keys: keys("k"), Start: 1, Commit: 2})},
	{"raw rollback k start=1", sends(&txn.Rollback{Keys: keys("k"), Start: 1})},
	{"raw cleanup k start=1 now=2", sends(&txn.Cleanup{Key: "k", Start: 1, Now: 2})},
	{"raw status k start=1 caller=2 now=3 rollback-if-missing force-sync", sends(&txn.CheckTxnStatus{
		Primary: "k", Start: 1, Caller: 2, Now: 3, RollbackIfMissing: true, ForceSyncCommit: true,
	})},
	{"raw status k start=1 resolving-pessimistic verify-primary", sends(&txn.CheckTxnStatus{
		Primary: "k", Start: 1, ResolvingPessimistic: true, VerifyPrimary: true,
	})},
	{"raw heartbeat k start=1 ttl=2", sends(&txn.TxnHeartBeat{Primary: "k", Start: 1, TTL: 2})},
	{"raw check-secondary k start=1", sends(&txn.CheckSecondaryLocks{Keys: keys("k"), Start: 1})},
	{"raw resolve k start=1 commit=0", sends(&txn.ResolveLock{Keys: keys("k"), Txns: []txn.Resolution{{Start: 1}}})},
	{"raw gc k safe-point=5", sends(&txn.GC{Key: "k", SafePoint: 5})},
}

func lastStep(t *testing.T, line string) harness.Step {
	t.Helper()
	steps := mustParse(t, prelude+line).Steps
	return steps[len(steps)-1]
}

func TestEveryStepParsesAndPrints(t *testing.T) {
	for _, c := range grammar {
		if diff := cmp.Diff(c.want, lastStep(t, c.line), anyLine); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.line, diff)
		}
		if got := c.want.String(); got != c.line {
			t.Errorf("%s prints as %s", c.line, got)
		}
	}
}

func TestOtherSpellings(t *testing.T) {
	for line, want := range map[string]string{
		"T get timeout=1s":                        `T get "timeout=1s"`,
		"T put k timeout=1s":                      "T put k timeout=1s",
		"T BEGIN Fair Commit=ASYNC":               "T begin pessimistic commit=async fair",
		"T commit timeout=1S":                     "T commit timeout=1s",
		"T wait => a=B":                           "T wait => a=B",
		"T commit => OK &":                        "T commit & => ok",
		"T commit& =>Ok# done":                    "T commit & => ok",
		"T get K => ERROR keyislocked":            "T get K => error KeyIsLocked",
		`T put a" "b "c:\d"`:                      `T put "a b" "c:\\d"`,
		"ON RAFT.msgapp Store=S1 CRASH HERE":      "on raft.MsgApp store=s1 crash here",
		"Cut PD,Leader(K) GC,W1.1":                "cut pd,leader(K) gc,w1.1",
		"partition leader(f(x),y),s1 s2":          `partition leader("f(x),y"),s1 s2`,
		"cut leader(f(x),s1 leader((),leader())":  `cut leader("f(x"),s1 leader("("),leader(")")`,
		`cut "leader(a b),s1" leader("a),s2")`:    `cut "leader(a b)",s1 leader("a),s2")`,
		"drop d PREWRITE":                         "drop d Prewrite",
		"flaky 5 0":                               "flaky 5% 0s",
		"faults RANDOM only=Crash":                "faults random only=crash",
		"raw status k start=1 => COMMITTED 0:7":   "raw status k start=1 => committed 7",
		"expect lock k T prewritten memory":       "expect lock k memory prewritten T",
		"workload BANK reads=50% mode=Optimistic": "workload bank clients=4 txns=100 keys=10 mode=optimistic reads=50 size=2 think=0s skew=0 fair=0",
	} {
		if got := lastStep(t, line).String(); got != want {
			t.Errorf("%s\n got %s\nwant %s", line, got, want)
		}
	}
}

func TestAClientsNameIsNoPartOfALeadersKey(t *testing.T) {
	const cut = "cut leader(f(x),s1,y) s2"
	for text, want := range map[string]string{
		cut:                `cut leader("f(x),s1,y") s2`,
		"y) begin\n" + cut: `cut leader("f(x"),s1,y) s2`,
		cut + "\ny) begin": `cut leader("f(x"),s1,y) s2`,
	} {
		if got := mustParse(t, text).String(); !strings.Contains(got, want) {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

const story = `# Two lines
#   of comment.
format 1
seed 7
stores 5
regions 账户 m m
leader m s5
load ключ=1 "a=b"=c=d "e f=g"
set locks=Persistent
defect Latches-Skipped

# Above a step.
Анна begin
Анна get ключ => 1
`

func TestSetUpAndComments(t *testing.T) {
	want := &Scenario{
		Name: "t.sim", Comments: []string{"Two lines", "  of comment."}, Seed: 7,
		Layout: &Layout{
			Stores: 5, Regions: keys("m", "账户"), Leaders: []Leader{{"m", 5}},
			Load: []txn.Pair{{Key: "ключ", Value: "1"}, {Key: "a=b", Value: "c=d"}, {Key: "e f", Value: "g"}},
		},
		Settings: []harness.Setting{{Name: "locks", Value: "Persistent"}}, Defects: []string{"latches-skipped"},
		Steps: []harness.Step{
			{Action: Client{Name: "Анна", Statement: Begin{}}, Line: 13, Comments: []string{"Above a step."}},
			{Action: Client{Name: "Анна", Statement: Get{Keys: keys("ключ")}}, Line: 14, Want: bare("1")},
		},
	}
	if diff := cmp.Diff(want, mustParse(t, story), exactly); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestABlankLineEndsTheTopComment(t *testing.T) {
	s := mustParse(t, "# top\n\n# step\ngc\n")
	if !slices.Equal(s.Comments, []string{"top"}) || !slices.Equal(s.Steps[0].Comments, []string{"step"}) {
		t.Errorf("the file has %q and its step %q", s.Comments, s.Steps[0].Comments)
	}
}

func TestEncodingsGiveTheCleanResult(t *testing.T) {
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(story)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	for name, text := range map[string]string{
		"CRLF":             strings.ReplaceAll(story, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(story, "\n", "\r"),
		"tabs":             strings.ReplaceAll(story, "Анна ", "\tАнна\t\t"),
		"no final newline": strings.TrimSpace(story),
		"byte-order mark":  "\ufeff" + story,
		"UTF-16LE":         utf16(unicode.LittleEndian),
		"UTF-16BE":         utf16(unicode.BigEndian),
	} {
		if diff := cmp.Diff(mustParse(t, story), mustParse(t, text), exactly); diff != "" {
			t.Errorf("%s (-clean +got):\n%s", name, diff)
		}
	}
}

func TestConfigAppliesSettingsInOrder(t *testing.T) {
	c, err := Config(mustParse(t, "set locks=persistent lock-ttl=1s\nset locks=pipelined\ndefect ack-before-fsync"))
	if err != nil || c.Locks != txn.Pipelined || c.LockTTL != time.Second || c.Defects != defect.SetOf(defect.AckBeforeFsync) {
		t.Errorf("got %+v, %v", c, err)
	}
}

func TestClientsIncludeArmedOnes(t *testing.T) {
	got := mustParse(t, "b begin\nat 1s on apply A begin\nb commit\na begin").Clients()
	if want := []string{"b", "A", "a"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// bare returns a result whose words are not quoted.
func bare(texts ...string) (words []harness.ResultWord) {
	for _, text := range texts {
		words = append(words, harness.ResultWord{Text: text})
	}
	return words
}

func TestEveryVerbHasAnExample(t *testing.T) {
	own := scenarios.Model.Catalog().Grammar
	prefixes := slices.DeleteFunc(own.Keywords(), func(word string) bool {
		return slices.Contains(own.LayoutVerbs, word) || slices.Contains([]string{"format", "seed", "set", "defect"}, word)
	})
	for verb := range own.ClientVerbs {
		prefixes = append(prefixes, "T "+verb)
	}
	for what := range own.Expectations {
		prefixes = append(prefixes, "expect "+what)
	}
	lines := examples(t)
	for _, prefix := range prefixes {
		if !regexp.MustCompile(`(?m)^` + prefix + `( |$)`).MatchString(lines) {
			t.Errorf("%s has no line that starts with %q", examplesPath, prefix)
		}
	}
	checkRoundTrip(t, mustParse(t, lines))
}

const examplesPath = "../../docs/every-step.sim"

func examples(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile(examplesPath)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
