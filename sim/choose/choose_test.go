package choose_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/sim/choose"
	"github.com/txnsim/txnsim/sim/seeded"
	"github.com/txnsim/txnsim/world"
)

const ms = time.Millisecond

func TestMain(m *testing.M) { seeded.Main(m, 100) }

var (
	notePoint  = sim.NewPoint(sim.Message, "note.request", "a note arrives")
	stagePoint = sim.NewPoint(sim.Stage, "noting", "a machine is about to store a note")
)

// A note is logged by each machine on its route in turn.
type note struct {
	text  string
	route []world.Addr
}

func (n note) Label() world.Label {
	return world.Label{Point: notePoint, Content: sim.Digest(0).WithText(n.text)}
}

// A relay is a tiny protocol on the machines a, b and c. Its outcome is the order of each machine's log.
type relay struct {
	*world.World
	logs  [3]string
	onLog func(text string)
}

// newRelay sends a note along each route. The route "abc" goes from a to b, and on to c. The notes are called 0, 1 and so on.
func newRelay(seed sim.Seed, config world.Config, flaky world.Flakiness, c sim.Chooser, routes ...string) *relay {
	r := &relay{World: world.New(sim.New(seed), config), onLog: func(string) {}}
	r.Sim.SetChooser(c)
	r.SetFlakiness(flaky)
	for _, name := range []string{"a", "b", "c"} {
		r.Add(name, r.program).Start()
	}
	for i, route := range routes {
		var hops []world.Addr
		for _, name := range route {
			hops = append(hops, world.Addr(name-'a'))
		}
		forward(r.Machines()[hops[0]].Host(), note{fmt.Sprint(i), hops[1:]})
	}
	return r
}

func forward(h *world.Host, n note) {
	if len(n.route) > 0 {
		h.Send(n.route[0], note{n.text, n.route[1:]})
	}
}

func (r *relay) program(h *world.Host) world.Receiver {
	return world.ReceiverFunc(func(_ world.Sender, m world.Message) {
		r.logs[h.Addr()] += m.(note).text
		r.onLog(m.(note).text)
		forward(h, m.(note))
	})
}

func (r *relay) outcome(t rapid.TB) string {
	t.Helper()
	if err := r.Sim.Run(context.Background()); err != nil {
		t.Fatal(err)
	}
	return strings.Join(r.logs[:], "|")
}

func reliable(c sim.Chooser, routes ...string) *relay {
	return newRelay(1, world.DefaultConfig(), world.Flakiness{}, c, routes...)
}

// enumerate returns the outcome of each run that is not redundant, sorted.
func enumerate(t rapid.TB, e *choose.Enumerator, build func() *relay) []string {
	t.Helper()
	var outcomes []string
	for e.Next() {
		outcome := build().outcome(t)
		if !e.Redundant() {
			outcomes = append(outcomes, outcome)
		}
	}
	if e.Err() != nil {
		t.Fatal(e.Err())
	}
	slices.Sort(outcomes)
	return outcomes
}

func TestEveryOrderIsEnumerated(t *testing.T) {
	for _, c := range []struct {
		routes  string
		reorder bool
		orders  int
		want    string
	}{
		{"ac bc", false, 2, "||01 ||10"},
		{"ac ac", false, 1, "||01"},
		{"ac ac", true, 2, "||01 ||10"},
		{"ac ac bc", false, 3, "||012 ||021 ||201"},
		{"ab bc ca", false, 6, "2|0|1"},
		{"abc ac", false, 3, "|0|01 |0|10"},
		{"abc bac", false, 6, "1|0|01 1|0|10"},
	} {
		config := world.DefaultConfig()
		config.Reorder = c.reorder
		run := func(e *choose.Enumerator) []string {
			return enumerate(t, e, func() *relay { return newRelay(1, config, world.Flakiness{}, e, strings.Fields(c.routes)...) })
		}
		if all := run(&choose.Enumerator{KeepCommuting: true}); len(all) != c.orders {
			t.Errorf("%s: %d orders, want %d", c.routes, len(all), c.orders)
		}
		if got := strings.Join(run(&choose.Enumerator{}), " "); got != c.want {
			t.Errorf("%s: got %s, want %s", c.routes, got, c.want)
		}
	}
}

func TestSkippingCommutingOrdersLosesNoOutcome(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		routes := rapid.SliceOfN(rapid.StringMatching(`[abc]{2,3}`), 1, 3).Draw(t, "routes")
		stopAt := rapid.SampledFrom([]string{"never", "0", "1"}).Draw(t, "the note that stops the run")
		faulty := rapid.IntRange(0, 1).Draw(t, "faults")
		// With no latency the clock is the same in every order, and so is the order of delayed messages.
		config := world.Config{Reorder: rapid.Bool().Draw(t, "reorder")}
		build := func(seed sim.Seed, percent int, c sim.Chooser) *relay {
			r := newRelay(seed, config, world.Flakiness{Percent: percent, Delay: ms}, c, routes...)
			r.onLog = func(text string) {
				if text == stopAt {
					r.Sim.Stop()
				}
			}
			return r
		}
		run := func(e *choose.Enumerator) []string {
			return slices.Compact(enumerate(t, e, func() *relay { return build(1, 10, e) }))
		}
		all, reduced := run(&choose.Enumerator{MaxFaults: faulty, KeepCommuting: true}), run(&choose.Enumerator{MaxFaults: faulty})
		if !slices.Equal(all, reduced) {
			t.Fatalf("every order gives %v, and the reduced ones %v", all, reduced)
		}
		config.NetworkLatency = ms
		for seed := range sim.Seed(20) {
			if outcome := build(seed, 0, nil).outcome(t); !slices.Contains(all, outcome) {
				t.Fatalf("seed %d gives %s, which is not among %v", seed, outcome, all)
			}
		}
	})
}

// A duplicate waits on a timer, so it comes after all other work.
func TestFaultsAreEnumeratedUpToTheBound(t *testing.T) {
	for bound, want := range []string{"|01|", "|010| |011| |01| |0| |10| |1|"} {
		e := &choose.Enumerator{MaxFaults: bound}
		outcomes := enumerate(t, e, func() *relay {
			return newRelay(1, world.DefaultConfig(), world.Flakiness{Percent: 1, Delay: time.Second}, e, "ab", "ab")
		})
		if got := strings.Join(slices.Compact(outcomes), " "); got != want {
			t.Errorf("with %d faults: got %s, want %s", bound, got, want)
		}
	}
}

func TestEnumeratorRefusesRunsThatDoNotRepeat(t *testing.T) {
	var e choose.Enumerator
	for routes := []string{"ac", "bc"}; e.Next(); routes = append(routes, "cc") {
		reliable(&e, routes...).outcome(t)
	}
	if e.Err() == nil {
		t.Error("runs that differ were taken for a complete enumeration")
	}
}

// An observer notes what it is offered.
type observer struct {
	sim.Seeded
	offers []string
}

func (o *observer) Pick(pending []sim.Pending) int {
	var offer []string
	for _, p := range pending {
		text := fmt.Sprintf("%d<%d %q", p.ID, p.Cause, p.Machine)
		if p.HasPoint {
			text += " " + p.Site.Point.String()
		}
		if p.Timer {
			text += " timer"
		}
		offer = append(offer, text)
	}
	o.offers = append(o.offers, strings.Join(offer, ", "))
	return 0
}

func TestPendingEventsSayWhoseTheyAre(t *testing.T) {
	var o observer
	r := reliable(&o, "ab")
	r.onLog = func(string) {
		h := r.Machine("b").Host()
		h.Stage(stagePoint, nil, sim.Func(func() { h.Sync(nil, sim.Func(func() {})) }))
	}
	r.Sim.Spawn("script").After(time.Second, func() {})
	r.outcome(t)
	want := []string{`1<0 "b" note.request, 2<0 "" timer`, `3<1 "b" noting, 2<0 "" timer`, `4<3 "b" sync, 2<0 "" timer`, `2<0 "" timer`}
	if !slices.Equal(o.offers, want) {
		t.Errorf("got  %q\nwant %q", o.offers, want)
	}
}

// Only one order in 128 lets a chain of seven messages overtake a single one by fair coins, and latencies never do.
func TestPrioritiesReachDeepOrders(t *testing.T) {
	const seeds = 100
	overtaken := func(chooser func(sim.Seed) sim.Chooser) (count int) {
		for seed := range sim.Seed(seeds) {
			r := newRelay(seed, world.DefaultConfig(), world.Flakiness{}, chooser(seed), "ac", "babababc")
			if strings.HasSuffix(r.outcome(t), "|10") {
				count++
			}
		}
		return count
	}
	priorities := func(maxDelay time.Duration) func(sim.Seed) sim.Chooser {
		return func(seed sim.Seed) sim.Chooser { return choose.NewPriorities(seed, 0, 0, maxDelay) }
	}
	if n := overtaken(func(sim.Seed) sim.Chooser { return nil }); n != 0 {
		t.Errorf("latencies alone gave the order %d times", n)
	}
	if n := overtaken(priorities(time.Second)); n < seeds/10 {
		t.Errorf("priorities gave the order %d times, though its link is the lowest of four in a quarter of the seeds", n)
	}
	if n := overtaken(priorities(ms / 2)); n != 0 {
		t.Errorf("a message was held past the longest delay %d times", n)
	}
}

// With fixed priorities, a link's messages all go before another's or all after. A change lets the other in between.
func TestAChangeOfPriorityInterleavesLanes(t *testing.T) {
	for changes, want := range []string{"||012 ||201", "||012 ||021 ||201"} {
		seen := map[string]bool{}
		for seed := range sim.Seed(50) {
			seen[reliable(choose.NewPriorities(seed, changes, 3, time.Second), "ac", "ac", "bc").outcome(t)] = true
		}
		if got := strings.Join(slices.Sorted(maps.Keys(seen)), " "); got != want {
			t.Errorf("with %d changes: got %s, want %s", changes, got, want)
		}
	}
}

// gossip runs three machines that store notes and pass them on at random, under every kind of fault. It returns the digest.
func gossip(t rapid.TB, seed sim.Seed, c sim.Chooser) sim.Digest {
	t.Helper()
	s := sim.New(seed)
	s.SetChooser(c)
	w := world.New(s, world.DefaultConfig())
	names := []string{"a", "b", "c"}
	for _, name := range names {
		w.Add(name, func(h *world.Host) world.Receiver {
			recovered := len(h.Recover())
			h.Go(func(task *sim.Task) {
				for {
					task.Sleep(ms + h.Jitter(ms))
					h.Send(world.Addr(h.Choose(sim.Option, len(names))), note{text: fmt.Sprint(recovered, h.Random().Float64())})
				}
			})
			return world.ReceiverFunc(func(_ world.Sender, m world.Message) {
				h.Append([]byte(m.(note).text))
				h.Stage(stagePoint, nil, sim.Func(func() { h.Sync(nil, sim.Func(func() {})) }))
			})
		}).Start()
	}
	in := faults.NewInjector(w, names...)
	in.Run(in.DefaultMix(5 * ms))
	s.Spawn("end").After(100*ms, s.Stop)
	if err := s.Run(context.Background()); err != nil {
		t.Fatal(err)
	}
	return s.Digest()
}

func TestARecordReplaysUnderAnotherSeed(t *testing.T) {
	kinds := map[sim.DecisionKind]bool{}
	for seed := range sim.Seed(60) {
		var inner sim.Chooser = sim.Seeded{}
		prioritised := seed%2 == 1
		if prioritised {
			inner = choose.NewPriorities(seed, 3, 200, 5*ms)
		}
		recorder := choose.NewRecorder(inner)
		want := gossip(t, seed, recorder)
		if plain := gossip(t, seed, nil); (plain == want) == prioritised {
			t.Errorf("seed %d: digest %s with no chooser, and %s under %T", seed, plain, want, inner)
		}

		stored, err := json.Marshal(recorder.Record())
		if err != nil {
			t.Fatal(err)
		}
		var record choose.Record
		if err := json.Unmarshal(stored, &record); err != nil {
			t.Fatal(err)
		}
		replayer := choose.NewReplayer(record)
		if got := gossip(t, seed+1000, replayer); got != want || replayer.Err() != nil {
			t.Errorf("seed %d: digest %s replays as %s: %v", seed, want, got, replayer.Err())
		}
		for _, draws := range record.Draws {
			for _, d := range draws {
				kinds[d.Kind] = true
			}
		}
	}
	if len(kinds) != 8 {
		t.Errorf("the runs made only these kinds of decision: %v", kinds)
	}
}

func TestAnEditedRecordForcesADecision(t *testing.T) {
	flaky := world.Flakiness{Percent: 1, Delay: ms}
	lose := []choose.Draw{{sim.NetworkFault, 1}, {sim.Latency, 0}, {sim.Latency, 0}, {sim.NetworkHarm, 0}}
	replayer := choose.NewReplayer(choose.Record{Draws: map[string][]choose.Draw{"link a b": lose}})
	if got := newRelay(1, world.DefaultConfig(), flaky, replayer, "ab").outcome(t); got != "||" || replayer.Err() != nil {
		t.Errorf("got %s, %v, want the note lost", got, replayer.Err())
	}
}

func TestAReplayThatDiffersSaysSo(t *testing.T) {
	latency := choose.Draw{Kind: sim.Latency}
	link := func(draws ...choose.Draw) map[string][]choose.Draw {
		return map[string][]choose.Draw{"link a b": draws}
	}
	for _, c := range []struct {
		record choose.Record
		want   string
	}{
		{choose.Record{}, "more than 0 times"},
		{choose.Record{Draws: link(latency, latency)}, "1 times, not 2"},
		{choose.Record{Draws: link(choose.Draw{Kind: sim.Option})}, "does not fit"},
		{choose.Record{Draws: link(choose.Draw{Kind: sim.Latency, Answer: 1e12})}, "does not fit"},
		{choose.Record{Draws: link(latency), Picks: []choose.Pick{{Turn: 0, Event: 9}}}, "not pending"},
		{choose.Record{Draws: link(latency), Picks: []choose.Pick{{Turn: 5, Event: 1}}}, "ends before turn 5"},
	} {
		replayer := choose.NewReplayer(c.record)
		reliable(replayer, "ab").outcome(t)
		if err := replayer.Err(); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}
