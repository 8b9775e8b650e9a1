package faults

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/txnsim/txnsim/sim"
)

// A Mixer injects the faults of a Mix as a run goes on.
type Mixer struct {
	Mix
	in     *Injector
	calms  int // of the injector when the mixer started
	random *rand.Rand
	struck int
	// operationsLeft counts down to the next fault that keeps pace with the work.
	operationsLeft int
}

// Run injects faults from the mix, drawn from the run's seed, until Calm.
func (in *Injector) Run(mix Mix) *Mixer {
	in.mixes++
	mix.prefix = strings.Repeat("r", in.mixes)
	mix.Catalog = cmp.Or(mix.Catalog, in.Catalog)
	m := &Mixer{Mix: mix, in: in, calms: in.calms, random: in.world.Sim.Stream("faults " + strconv.Itoa(in.mixes))}
	if m.EveryOperations > 0 {
		m.operationsLeft = sim.Between(m.random, 1, m.EveryOperations)
	}
	m.scheduleNext()
	return m
}

// Struck counts the faults that the mixer has injected.
func (m *Mixer) Struck() int { return m.struck }

// OperationBegins tells the mixer that a client has started an operation.
func (m *Mixer) OperationBegins() {
	if m.EveryOperations == 0 {
		return
	}
	m.operationsLeft--
	if m.operationsLeft > 0 {
		return
	}
	m.operationsLeft = sim.Between(m.random, 1, 2*m.EveryOperations-1)
	// Until one has struck there is no delay, since the work may be over within it.
	var delay time.Duration
	if m.struck > 0 {
		delay = time.Duration(m.random.Int64N(int64(m.OperationTakes) + 1))
	}
	m.after(delay, m.strike)
}

// after calls f after d, unless Calm has ended the mixer by then.
func (m *Mixer) after(d time.Duration, f func()) {
	m.in.process.After(d, func() {
		if m.in.calms == m.calms {
			f()
		}
	})
}

// scheduleNext sets the time of the next fault. Most gaps are short, so that faults overlap. A few are long,
// so that the system can recover. The two kinds each add half of Every to the mean.
func (m *Mixer) scheduleNext() {
	const longGapPercent, longGapInPeriods = 5, 10
	gap := time.Duration(m.random.Int64N(int64(m.Every)))
	if sim.Chance(m.random, longGapPercent) {
		gap += longGapInPeriods * m.Every
	}
	m.after(gap, func() {
		m.scheduleNext()
		m.strike()
	})
}

func (m *Mixer) strike() {
	// Most faults aim at points that this run has passed, since it is likely to pass them again.
	// One in four may also wait for a probe that it has not reached yet.
	anyProbe := m.random.IntN(4) == 0
	s := m.in.world.Sim
	m.Points = slices.DeleteFunc(m.Catalog.Points(), func(p sim.Point) bool {
		return s.Hits(p) == 0 && (!anyProbe || p.Kind() != sim.Probe)
	})
	for _, e := range m.Draw(m.random, "") {
		length := m.Length(m.random)
		if e.Instant {
			length = 0
		}
		begin := func() {
			if crash, ok := e.Begin.(Crash); ok && m.Spares != nil && m.Spares(m.in.Name(crash.Who)) {
				return
			}
			m.struck++
			m.in.Inject(e.Begin)
			if e.End != nil {
				m.after(length, func() { m.in.apply(e.End) })
			}
		}
		if e.Trigger.Point == "" {
			begin()
			continue
		}
		// A trigger expires, or a long run would gather more and more of them.
		const lifetimeInPeriods = 20
		t := m.in.when(e.Trigger, begin)
		m.after(lifetimeInPeriods*m.Every, func() { m.in.disarm(t) })
	}
}
