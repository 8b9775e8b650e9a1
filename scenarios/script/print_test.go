package script_test

import (
	"errors"
	goflag "flag"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/scenarios"
	. "github.com/txnsim/txnsim/scenarios/script" //nolint:revive // The tables of steps read best without a prefix.
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

func checkRoundTrip(t rapid.TB, s *Scenario) {
	again, err := parse(s.String())
	if err != nil {
		t.Fatalf("%v\n%s", err, s)
	}
	if diff := cmp.Diff(s, again, anyLine, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("(-printed +parsed):\n%s\n%s", diff, s)
	}
}

// awkward draws text from pieces that mean something to the parser.
var awkward = rapid.Custom(func(t *rapid.T) string {
	pieces := []string{
		"k", "é", "键", " ", "\t", `"`, `\`, "#", "&", "=>", "=", ",", "(", ")", "),", "leader(", "\x7f", "\ufeff",
		"nowait", "no-wait", "Latest", "read-first", "unlocked", "none", "memory", "start=1", "begin",
	}
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 3).Draw(t, "pieces"), "")
})

func drawScenario(t *rapid.T) *Scenario {
	text := func() string { return awkward.Draw(t, "text") }
	key := func() txn.Key { return txn.Key(text()) }
	ts := func() txn.Timestamp { return txn.Timestamp(rapid.Uint64().Draw(t, "ts")) }
	coin := func() bool { return rapid.Bool().Draw(t, "coin") }
	client, rule := strings.NewReplacer(",", ";", "leader(", "(").Replace(text()), text()
	moment := faults.Moment{Point: "Prewrite.request", By: client, Key: text()}

	s := mustParse(t, prelude)
	s.Seed = sim.Seed(rapid.Uint64().Draw(t, "seed"))
	LayoutOf(s).Stores = rapid.IntRange(3, MaxStores).Draw(t, "stores")
	s.Comments = []string{text() + "."}
	LayoutOf(s).Regions = slices.Compact(slices.Sorted(slices.Values(keys(key(), key()))))
	LayoutOf(s).Leaders = []Leader{{key(), 3}}
	LayoutOf(s).Load = []txn.Pair{{Key: key(), Value: text()}}
	s.Steps = append(s.Steps,
		harness.Step{Action: Client{Name: client, Statement: Begin{}}, Comments: []string{"", text() + "."}},
		harness.Step{Action: harness.Fault{Step: faults.Rule{Verb: faults.Hold, Name: rule, Moment: moment}}},
	)
	steps := []harness.Step{
		{Action: Client{Name: client, Statement: Get{Keys: keys(key()), Latest: coin()}}, Want: bare(text()), Background: coin()},
		{Action: Client{Name: client, Statement: Lock{keys(key(), key()), coin(), coin()}}, Want: []harness.ResultWord{harness.ValueWord(text()), {Text: text()}}},
		{Action: Client{Name: client, Statement: Write{txn.OpPut, key(), text(), coin()}}},
		{Action: Client{Name: client, Statement: Scan{Range: txn.Range{Start: key()}}}},
		{Action: Route{client, key(), 1}},
		{Action: ExpectLock{Key: key(), Client: client, InMemory: new(coin()), StartTS: new(ts())}},
		{Action: ExpectRecord{Key: key(), TS: ts()}},
		hurts(faults.Crash{Who: LeaderOf(key())}),
		hurts(faults.Cut{From: []string{client, "pd"}, To: []string{"s1"}}),
		hurts(faults.Cut{From: []string{LeaderOf(key()), client, LeaderOf(key())}, To: []string{LeaderOf(key())}}),
		hurts(faults.Release{Name: rule}),
		sends(&txn.Prewrite{Keys: keys(key()), Primary: key(), Start: ts(), ForUpdate: ts(), Mutations: []txn.Mutation{{Value: text()}}}),
	}
	for _, c := range rapid.SliceOfN(rapid.IntRange(0, len(grammar)-1), 0, 5).Draw(t, "plain steps") {
		steps = append(steps, grammar[c].want)
	}
	for _, step := range steps {
		if _, isClient := step.Action.(Client); isClient && coin() {
			step = harness.Step{Action: harness.On{Moment: moment, Step: step}}
		}
		s.Steps = append(s.Steps, step)
	}
	return s
}

func TestPrintThenParse(t *testing.T) {
	// A fixed seed keeps the test repeatable. -rapid.seed picks another.
	if seed := goflag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, func(t *rapid.T) { checkRoundTrip(t, drawScenario(t)) })
}

func TestACommentCannotBecomeAStep(t *testing.T) {
	s := harness.NewPlan(scenarios.Model)
	s.Comments = []string{"one\ngc\rheal"}
	if got, want := s.String(), "# one\n# gc\n# heal\nformat 1\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func everyStep() string {
	text := story + prelude
	for _, c := range grammar {
		text += c.line + "\n"
	}
	return text
}

func TestCloneSharesNothing(t *testing.T) {
	for _, text := range []string{everyStep(), examples(t)} {
		s := mustParse(t, text)
		clone := s.Clone()
		if diff := cmp.Diff(s, clone, exactly); diff != "" {
			t.Fatalf("(-original +clone):\n%s", diff)
		}
		clone.System = nil // It never changes, so it is shared.
		s.System = nil
		checkApart(t, reflect.ValueOf(s), reflect.ValueOf(clone))
	}
}

// checkApart walks two equal values, and reports any memory that both refer to.
func checkApart(t *testing.T, a, b reflect.Value) {
	kind := a.Kind()
	if (kind == reflect.Pointer || kind == reflect.Slice) && !a.IsNil() && a.Pointer() == b.Pointer() {
		t.Errorf("the clone shares the %s %v", a.Type(), a)
	}
	switch kind {
	case reflect.Pointer, reflect.Interface:
		checkApart(t, a.Elem(), b.Elem())
	case reflect.Slice:
		for i := range min(a.Len(), b.Len()) {
			checkApart(t, a.Index(i), b.Index(i))
		}
	case reflect.Struct:
		for i := range a.NumField() {
			checkApart(t, a.Field(i), b.Field(i))
		}
	default:
	}
}

// FuzzParse holds that any input is either refused at one of its lines, or survives printing.
func FuzzParse(f *testing.F) {
	f.Add(story)
	for _, c := range grammar {
		f.Add(prelude + c.line)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := parse(text)
		if err == nil {
			checkRoundTrip(t, s)
		} else if e, ok := errors.AsType[*harness.Error](err); !ok || e.Line < 1 {
			t.Fatalf("the error names no line: %v", err)
		}
	})
}

func BenchmarkParse(b *testing.B) {
	text := everyStep()
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		mustParse(b, text)
	}
}

func BenchmarkValidate(b *testing.B) {
	s := mustParse(b, everyStep())
	for b.Loop() {
		if err := s.Validate(); err != nil {
			b.Fatal(err)
		}
	}
}
