package sim_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/sim/seeded"
)

const ms = time.Millisecond

func TestMain(m *testing.M) { seeded.Main(m, 300) }

// A bench is a run with a process p under test, a process outside that nothing strikes, and a log.
type bench struct {
	*sim.Sim
	p, outside *sim.Process
	log        []string
}

func newBench() *bench {
	s := sim.New(1)
	return &bench{Sim: s, p: s.Spawn("p"), outside: s.Spawn("outside")}
}

func (b *bench) note(what string) { b.log = append(b.log, fmt.Sprint(what, "@", b.Now())) }

func (b *bench) noting(what string) sim.Func { return func() { b.note(what) } }

// expect runs to the end, and compares the log.
func (b *bench) expect(t *testing.T, want string) {
	t.Helper()
	if err := b.Run(t.Context()); err != nil {
		t.Fatal(err)
	}
	if got := strings.Join(b.log, " "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// Work and timers, some of them stopped or set anew, fire by time, and ties in the order of scheduling.
func TestEventsFireInOrder(t *testing.T) {
	type event struct {
		at sim.Time
		id int
	}
	rapid.Check(t, func(t *rapid.T) {
		b := newBench()
		var timers [16]sim.Timer
		var armedBy [len(timers)]int
		var got, want []event
		for id, steps := 1, rapid.IntRange(0, 100).Draw(t, "steps"); id <= steps; id++ {
			delay := rapid.SampledFrom([]time.Duration{0, 1, ms, time.Hour}).Draw(t, "unit") * time.Duration(rapid.IntRange(0, 9).Draw(t, "units"))
			fire := sim.Func(func() { got = append(got, event{b.Now(), id}) })
			if rapid.Bool().Draw(t, "work") {
				b.p.Work(delay, fire)
				want = append(want, event{delay, id})
				continue
			}
			i := rapid.IntRange(0, len(timers)-1).Draw(t, "timer")
			want = slices.DeleteFunc(want, func(e event) bool { return e.id == armedBy[i] })
			armedBy[i] = id
			if rapid.Bool().Draw(t, "stop") {
				timers[i].Stop()
			} else {
				b.p.Set(&timers[i], delay, fire)
				want = append(want, event{delay, id})
			}
		}
		slices.SortStableFunc(want, func(a, b event) int { return cmp.Compare(a.at, b.at) })
		if err := b.Run(t.Context()); err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v; %v", got, want, err)
		}
	})
}

func TestSoonComesBeforeOtherEventsOfTheInstant(t *testing.T) {
	b := newBench()
	b.p.After(ms, func() {
		b.p.Work(-ms, b.noting("overdue"))
		b.p.Soon(b.noting("soon"))
		b.note("first")
	})
	b.p.After(ms, b.noting("second"))
	b.expect(t, "first@1ms soon@1ms second@1ms overdue@1ms")
}

func TestTimerRunsUntilItFires(t *testing.T) {
	b := newBench()
	var timer sim.Timer
	look := func() { b.note(fmt.Sprint(timer.Running())) }
	look()
	b.p.Set(&timer, 2*ms, sim.Func(look))
	b.p.After(ms, look)
	b.expect(t, "false@0s true@1ms false@2ms")
}

func TestPauseHoldsEventsBackInOrder(t *testing.T) {
	b := newBench()
	b.p.Work(2*ms, b.noting("work"))
	b.p.After(ms, b.noting("timer"))
	b.p.After(9*ms, b.noting("later"))
	b.p.Pause()
	b.outside.After(5*ms, b.p.Resume)
	b.expect(t, "timer@5ms work@5ms later@9ms")
}

func TestTimerThatFellDueInAPauseCanStillBeChanged(t *testing.T) {
	b := newBench()
	var stopped, moved sim.Timer
	b.p.After(ms, func() {
		stopped.Stop()
		b.p.Set(&moved, 3*ms, b.noting("new"))
	})
	b.p.Set(&stopped, 2*ms, b.noting("stopped"))
	b.p.Set(&moved, 2*ms, b.noting("old"))
	b.p.Pause()
	b.outside.After(5*ms, b.p.Resume)
	b.expect(t, "new@8ms")
}

func TestKillIsForGood(t *testing.T) {
	b := newBench()
	b.Listen(func(sim.Event) { b.note("event") })
	b.p.After(ms, func() {
		b.p.Kill()
		b.p.Resume()
		b.p.Soon(b.noting("soon"))
		b.p.Go(func(*sim.Task) { b.note("task") })
		b.p.Emit(time.Second)
		b.note("runs on")
	})
	b.p.After(2*ms, b.noting("timer"))
	b.expect(t, "runs on@1ms")
}

func TestStopEndsTheRunAfterItsEvent(t *testing.T) {
	b := newBench()
	b.p.After(ms, func() {
		b.Stop()
		b.note("stopper")
	})
	b.p.After(ms, b.noting("next"))
	b.expect(t, "stopper@1ms")
}

func endless() *bench {
	b := newBench()
	b.p.Go(func(task *sim.Task) {
		for {
			task.Sleep(ms)
		}
	})
	return b
}

func TestEndlessRunObeysItsLimit(t *testing.T) {
	b := endless()
	b.Limit(100)
	if err := b.Run(t.Context()); !errors.Is(err, sim.ErrLimit) || b.Events() != 101 {
		t.Errorf("%v after %d events", err, b.Events())
	}
}

func TestEndlessRunObeysItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := endless().Run(ctx); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func explode() { panic("boom") }

func TestPanicComesBackWithItsPlace(t *testing.T) {
	for name, start := range map[string]func(*sim.Process){
		"event": func(p *sim.Process) { p.After(ms, explode) },
		"task":  func(p *sim.Process) { p.Go(func(*sim.Task) { explode() }) },
	} {
		b := newBench()
		start(b.p)
		b.p.After(time.Second, b.noting("later"))
		err := b.Run(t.Context())
		if p, ok := errors.AsType[*sim.Panic](err); !ok || p.Message != "boom" || !strings.Contains(p.Where, "explode") || b.log != nil {
			t.Errorf("in a %s: %v, and then %v", name, err, b.log)
		}
	}
}

func TestStreamDependsOnSeedAndNameAlone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		seed, name := sim.Seed(rapid.Uint64().Draw(t, "seed")), rapid.String().Draw(t, "name")
		s := sim.New(seed)
		other, first := s.Stream(name+"'").Uint64(), s.Stream(name).Uint64()
		if first != seed.Stream(name).Uint64() || first == other || first == (seed+1).Stream(name).Uint64() {
			t.Fatal("streams are mixed up")
		}
	})
}

func TestDigestFollowsEventsAndNotTheSeedOrTheTrace(t *testing.T) {
	digest := func(seed sim.Seed, delay time.Duration, hit, traced bool) sim.Digest {
		s := sim.New(seed)
		if traced {
			s.Trace(func(sim.Event) {})
		}
		p := s.Spawn("p")
		p.After(delay, func() {
			if hit {
				p.Hit(probe, nil)
			}
		})
		if err := s.Run(t.Context()); err != nil {
			t.Fatal(err)
		}
		return s.Digest()
	}
	base := digest(1, ms, true, false)
	if base != digest(2, ms, true, true) {
		t.Error("the seed or the trace changes the digest")
	}
	if base == digest(1, ms+1, true, false) || base == digest(1, ms, false, false) {
		t.Error("a time or a probe leaves the digest as it was")
	}
}

func TestChoicesStayInRange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := sim.Seed(rapid.Uint64().Draw(t, "seed")).Stream("")
		items := rapid.SliceOfN(rapid.IntRange(-9, 9), 1, 9).Draw(t, "items")
		low, high := slices.Min(items), slices.Max(items)
		if n := sim.Between(c, low, high); n < low || n > high {
			t.Fatalf("Between gives %d", n)
		}
		if sim.Chance(c, 0) || !sim.Chance(c, 100) {
			t.Fatal("Chance is wrong about a certainty")
		}
		if d := sim.Scaled(c, time.Second, 20); d < ms || d > time.Second || d%ms != 0 {
			t.Fatalf("Scaled gives %s", d)
		}
		shuffled := sim.Shuffled(c, items)
		if !slices.Equal(slices.Sorted(slices.Values(shuffled)), slices.Sorted(slices.Values(items))) {
			t.Fatalf("Shuffled gives %v", shuffled)
		}
	})
}
