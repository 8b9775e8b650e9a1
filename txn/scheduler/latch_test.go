package scheduler

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/sim/seeded"
	"github.com/txnsim/txnsim/txn"
)

func TestMain(m *testing.M) { seeded.Main(m, 1000) }

// A contender is a command that wants latches. It is running, woken or asleep.
type contender struct {
	claim
	keys           []txn.Key
	running, woken bool
}

func (c *contender) Fire() { c.woken = true }

type contest struct {
	latches
	all []*contender // in order of arrival
}

func (c *contest) excludes(a, b *contender) bool {
	return slices.ContainsFunc(a.keys, func(x txn.Key) bool {
		return slices.ContainsFunc(b.keys, func(y txn.Key) bool { return x == y || c.slots > 0 && c.id(x) == c.id(y) })
	})
}

func (c *contest) arrive(t *rapid.T) {
	x := &contender{keys: rapid.SliceOfN(rapid.SampledFrom([]txn.Key{"a", "b", "c", "d", "e"}), 1, 3).Draw(t, "keys")}
	free := !slices.ContainsFunc(c.all, func(other *contender) bool { return c.excludes(x, other) })
	c.prepare(&x.claim, x.keys, x)
	x.running, c.all = c.acquire(&x.claim), append(c.all, x)
	if free && !x.running {
		t.Fatalf("%v waits, though nobody wants its keys", x.keys)
	}
}

// advance lets one command that is not asleep go on. One that was woken may be past its deadline.
func (c *contest) advance(t *rapid.T) {
	awake := slices.DeleteFunc(slices.Clone(c.all), func(x *contender) bool { return !x.running && !x.woken })
	if len(awake) == 0 {
		t.Fatalf("all %d commands are asleep", len(c.all))
	}
	x := awake[rapid.IntRange(0, len(awake)-1).Draw(t, "who")]
	if x.woken && !rapid.Bool().Draw(t, "too late") {
		x.woken, x.running = false, c.acquire(&x.claim)
		return
	}
	c.release(&x.claim, sim.Handler.Fire)
	c.all = slices.DeleteFunc(c.all, func(other *contender) bool { return other == x })
}

func (c *contest) check(t *rapid.T) {
	for i, later := range c.all {
		for _, earlier := range c.all[:i] {
			if later.running && earlier.running && c.excludes(earlier, later) {
				t.Fatalf("%v and %v run together", earlier.keys, later.keys)
			}
			if later.running && slices.Equal(earlier.keys, later.keys) {
				t.Fatalf("%v has overtaken an earlier command on the same keys", later.keys)
			}
		}
	}
}

func TestLatchesExcludeInOrderAndNeverDeadlock(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := &contest{latches: latches{slots: rapid.IntRange(0, 3).Draw(t, "slots")}}
		for arrivals := rapid.IntRange(1, 20).Draw(t, "commands"); arrivals > 0 || len(c.all) > 0; c.check(t) {
			if arrivals > 0 && (len(c.all) == 0 || rapid.Bool().Draw(t, "arrives")) {
				arrivals--
				c.arrive(t)
			} else {
				c.advance(t)
			}
		}
		if c.queues.Len() > 0 {
			t.Fatalf("%d latches are left", c.queues.Len())
		}
	})
}
