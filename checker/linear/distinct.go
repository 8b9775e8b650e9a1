package linear

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/txnsim/txnsim/checker/history"
	"github.com/txnsim/txnsim/checker/report"
)

// A register whose writes are all distinct needs no search, as Gibbons and Korach showed in "Testing
// shared memories" (1997). Each read names its write, and nothing can come between the two. So the
// operations fall into chains: a write, its reads, the compare-and-set that replaced its value, the
// reads of that, and so on. A chain takes effect in one stretch. The register is linearizable if real
// time allows the order within each chain, and no two chains must each begin before the other ends.

// A tenure is the time for which a key holds one value.
type tenure struct {
	// write is nil for the initial value.
	write *op
	reads []*op
	// next is the tenure that a compare-and-set began by finding this one.
	next *tenure
	// happened is set if the write returned, or if its value was found. chained is set once a chain holds it.
	happened, chained bool
}

// A chain is known by the operation that returns first and the one that is called last.
type chain struct{ firstReturn, lastCall *op }

// A distinctCheck judges one key.
type distinctCheck struct {
	history history.History
	key     piece
	found   *report.Builder
	tenures map[string]*tenure
}

// newDistinctCheck returns nil unless every operation that changes the key gives it a value of its own.
func newDistinctCheck(h history.History, key piece, found *report.Builder) *distinctCheck {
	tenures := map[string]*tenure{key.initial: {happened: true}}
	for _, o := range key.ops {
		if o.verb == history.Reads {
			continue
		}
		if o.verb == history.Appends || tenures[o.value] != nil {
			return nil
		}
		tenures[o.value] = &tenure{write: o}
	}
	return &distinctCheck{h, key, found, tenures}
}

// run reports the key's first anomaly, if it has one.
func (d *distinctCheck) run() {
	for _, o := range d.key.ops {
		if !o.optional && !d.attach(o) {
			return
		}
	}
	// The initial value is as if written before everything.
	origin := &op{position: -1, call: math.MinInt64, deadline: math.MinInt64}
	initial, fits := d.follow(d.tenures[d.key.initial], chain{origin, origin})
	chains := []chain{initial}
	for _, o := range d.key.ops {
		if fits && o.verb == history.Writes && d.tenures[o.value].happened {
			var c chain
			c, fits = d.follow(d.tenures[o.value], chain{o, o})
			chains = append(chains, c)
		}
	}
	if !fits {
		return
	}
	for _, o := range d.key.ops {
		if o.verb == history.Swaps && d.tenures[o.value].happened && !d.tenures[o.value].chained {
			d.flag([]*op{o}, "%s found %s, which only a ring of compare-and-sets could have written.", d.name(o), d.show(o.expected))
			return
		}
	}
	d.separate(chains)
}

// attach ties an operation that happened to the value that it found, whose write then happened too.
// It reports whether that is possible.
func (d *distinctCheck) attach(o *op) bool {
	for o != nil {
		own := d.tenures[o.value]
		if o.verb != history.Reads {
			if own.happened {
				return true
			}
			own.happened = true
		}
		value, looks := o.observed()
		source := d.tenures[value]
		switch {
		case !looks:
			return true
		case source == nil:
			d.flag([]*op{o}, "%s found %s, which nothing wrote.", d.name(o), d.show(value))
			return false
		case o.verb == history.Reads:
			source.reads = append(source.reads, o)
		case source.next != nil:
			rival := source.next.write
			d.flag([]*op{o, rival}, "%s and %s both replaced %s, which the key held only once.", d.name(rival), d.name(o), d.show(value))
			return false
		default:
			source.next = own
		}
		o = source.write
	}
	return true
}

// follow extends a chain by a tenure and those after it, and reports whether real time allows their order.
func (d *distinctCheck) follow(t *tenure, c chain) (chain, bool) {
	for ; t != nil; t = t.next {
		t.chained = true
		stages := [][]*op{{t.write}, t.reads}
		if t.write == nil {
			stages = stages[1:]
		}
		for _, stage := range stages {
			earlier := c.lastCall
			for _, o := range stage {
				if o.deadline < earlier.call {
					d.flag([]*op{earlier, o}, "Each value is written once, and the values put %s before %s. But %[2]s returned before %[1]s was called.",
						d.name(earlier), d.name(o))
					return c, false
				}
				if o.deadline < c.firstReturn.deadline {
					c.firstReturn = o
				}
				if o.call > c.lastCall.call {
					c.lastCall = o
				}
			}
		}
	}
	return c, true
}

// separate looks for two chains that must each come before the other. Orders that come from intervals
// of time have no cycle unless they have one of two.
func (d *distinctCheck) separate(chains []chain) {
	slices.SortStableFunc(chains, func(a, b chain) int { return cmp.Compare(a.firstReturn.deadline, b.firstReturn.deadline) })
	// longest[i] is the chain with the last call among chains[:i+1].
	longest := slices.Clone(chains)
	for i := 1; i < len(chains); i++ {
		later := chains[i]
		before := sort.Search(i, func(j int) bool { return chains[j].firstReturn.deadline >= later.lastCall.call })
		if before > 0 && later.firstReturn.deadline < longest[before-1].lastCall.call {
			d.flagInterleaved(longest[before-1], later)
			return
		}
		if longest[i-1].lastCall.call >= later.lastCall.call {
			longest[i] = longest[i-1]
		}
	}
}

func (d *distinctCheck) flagInterleaved(earlier, later chain) {
	stale := earlier.lastCall
	value, _ := stale.observed()
	ops := []*op{stale, later.firstReturn, later.lastCall}
	reason := "That comes from the initial value with no plain write between"
	if earlier.firstReturn.position >= 0 {
		ops = append(ops, earlier.firstReturn)
		reason = fmt.Sprintf("%s, which returned before %s was called, shows that the key had it, or a value that led to it, earlier",
			d.name(earlier.firstReturn), d.name(later.lastCall))
	}
	d.flag(ops, "%s needs the key to hold %s. %s. But %s shows that a write had replaced it before %[1]s was called, and no value is written twice.",
		d.name(stale), d.show(value), reason, d.name(later.firstReturn))
}

func (d *distinctCheck) name(o *op) string { return d.history.Name(o.position) }

func (d *distinctCheck) show(value string) string { return d.key.notation.display(value) }

func (d *distinctCheck) flag(ops []*op, format string, args ...any) {
	var positions []int
	for _, o := range ops {
		if !slices.Contains(positions, o.position) {
			positions = append(positions, o.position)
		}
	}
	summary := fmt.Sprintf("No order of the operations%s fits. ", ofKey(d.history, d.key)) + fmt.Sprintf(format, args...)
	d.found.Add(report.NotLinearizable, positions, summary)
}
