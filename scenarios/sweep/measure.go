package sweep

import (
	"math"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/txnsim/txnsim/internal/spelling"
	"github.com/txnsim/txnsim/node"
	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/scenarios/sweep/internal/gauge"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// A Measure is one figure of a run, or one kind of period of which a run has many.
type Measure struct {
	Name    string `json:"name"`
	Unit    string `json:"unit"`
	Summary string `json:"summary"`

	// One of these is set. A figure is NaN for a run that has none.
	figure  func(*run) float64
	periods func(*run) []time.Duration
	// always keeps it in a report that names no measures, though it is zero throughout.
	always bool
}

// A run is what there is to measure.
type run struct {
	*scenarios.Result
	gauge.Readings
}

const (
	milliseconds = "ms"
	perRun       = "per run"

	abortPrefix = "aborted:"
	probePrefix = "probe:"
	// noError is the cause of an abort that no error brought about.
	noError = "no-error"
)

func count[N int | int64 | uint64](name, summary string, of func(*run) N) Measure {
	return Measure{Name: name, Unit: perRun, Summary: summary, figure: func(r *run) float64 { return float64(of(r)) }}
}

func spread(name, summary string, of func(*run) []time.Duration) Measure {
	return Measure{Name: name, Unit: milliseconds, Summary: summary, periods: of}
}

func (m Measure) shown() Measure {
	m.always = true
	return m
}

// percentile is the figure of a run's own periods.
func (m Measure) percentile(suffix string, p float64) Measure {
	return Measure{Name: m.Name + "-" + suffix, Unit: m.Unit, Summary: "a run's " + suffix + " of " + m.Name, figure: func(r *run) float64 {
		var sorted []float64
		for _, d := range m.periods(r) {
			sorted = append(sorted, inMilliseconds(d))
		}
		slices.Sort(sorted)
		if sorted == nil {
			return math.NaN()
		}
		return stat.Quantile(p, stat.Empirical, sorted, nil)
	}}
}

func inMilliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func deadlockLives(such func(gauge.Deadlock) bool) func(*run) []time.Duration {
	return func(r *run) (lives []time.Duration) {
		for _, d := range r.Deadlocks {
			if such(d) {
				lives = append(lives, d.Life)
			}
		}
		return lives
	}
}

func deadlocks(name, summary string, such func(gauge.Deadlock) bool) Measure {
	return count(name, summary, func(r *run) int { return len(deadlockLives(such)(r)) })
}

func throughput(r *run) float64 {
	if r.Measures.Elapsed == 0 {
		return math.NaN()
	}
	return float64(r.Committed) / r.Measures.Elapsed.Seconds()
}

// Measures lists the measures. A plan can also name aborted:ERROR and probe:NAME.
func Measures() []Measure {
	txnLatency := spread("txn-latency", "from begin to a successful commit", func(r *run) []time.Duration { return r.Measures.TxnLatencies })
	lockLatency := spread("lock-latency", "a statement that takes a pessimistic lock, with its timestamp and its waits",
		func(r *run) []time.Duration { return r.Measures.LockLatencies })
	every, exposed := func(gauge.Deadlock) bool { return true }, func(d gauge.Deadlock) bool { return d.Exposed }
	return []Measure{
		{Name: "throughput", Unit: "txn/s", Summary: "commits per simulated second", figure: throughput, always: true},
		txnLatency.percentile("p50", 0.5), txnLatency.percentile("p99", 0.99),
		lockLatency.percentile("p50", 0.5), lockLatency.percentile("p99", 0.99),
		count("committed", "transactions that committed", func(r *run) int { return r.Committed }).shown(),
		count("unknown", "transactions whose clients never learnt the outcome", func(r *run) int { return r.Unknown }),
		count("aborted", "transactions that failed or rolled back", func(r *run) int { return r.Aborted }).shown(),
		count("faults", "faults that struck, and planned changes", func(r *run) int { return r.Faults }),
		count("locks-granted", "pessimistic locks that stores granted", func(r *run) int { return r.LocksGranted }),
		count("locks-flushed", "in-memory locks that a transfer or merge put through Raft", func(r *run) int { return r.LocksFlushed }),
		count("locks-lost", "granted locks of open transactions that the next leader lacks", func(r *run) int { return r.LocksLost }).shown(),
		count("txns-losing-locks", "transactions that lost a lock, whether or not they then failed", func(r *run) int { return r.Bereft }),
		count("raft-entries", "committed Raft entries, each counted once", func(r *run) uint64 { return r.RaftEntries }).shown(),
		count("disk-bytes", "bytes that all stores wrote", func(r *run) int64 { return r.Measures.DiskBytes }).shown(),
		count("leader-changes", "times that a Region's leader was replaced or elected again", func(r *run) int { return r.LeaderChanges }),
		deadlocks("deadlocks", "true cycles of waits, over the queues of all stores", every),
		deadlocks("deadlocks-exposed", "deadlocks that existed while the detector was blind", exposed),
		deadlocks("deadlocks-late", "deadlocks found only after a wait timed out and was sent again", func(d gauge.Deadlock) bool { return d.Late }),
		deadlocks("deadlocks-missed", "deadlocks that ended without the detector", func(d gauge.Deadlock) bool { return !d.Found }),
		count("deadlocks-false", "Deadlock errors given to a wait that was in no cycle", func(r *run) int { return r.FalseDeadlocks }),
		txnLatency, lockLatency,
		spread("outage", "from a leader's hand-off, step-down or crash until its Region takes writes",
			func(r *run) []time.Duration { return r.Outages }),
		spread("detector-absent", "from the loss of the detector's graph until a store runs the detector",
			func(r *run) []time.Duration { return r.DetectorAbsences }),
		spread("detector-blind", "from the loss of its graph until the detector has heard of every wait",
			func(r *run) []time.Duration { return r.DetectorBlindFor }),
		spread("deadlock-life", "from the wait that closes a cycle until the cycle ends", deadlockLives(every)),
		spread("exposed-deadlock-life", "the life of a deadlock that existed while the detector was blind", deadlockLives(exposed)),
	}
}

func abortMeasure(cause txn.Code) Measure {
	name, summary := abortPrefix+string(cause), "aborts whose last error was "+string(cause)
	if cause == "" {
		name = abortPrefix + noError
		summary = "rollbacks and client crashes that followed no error"
	}
	return count(name, summary, func(r *run) int { return r.Measures.Aborts[string(cause)] })
}

// candidates returns every measure that a plan can name, with the causes of aborts after their total.
func candidates(withProbes bool) []Measure {
	var all []Measure
	for _, m := range Measures() {
		all = append(all, m)
		if m.Name+":" == abortPrefix {
			for _, cause := range append(txn.Codes(), "") {
				all = append(all, abortMeasure(cause))
			}
		}
	}
	if withProbes {
		for _, probe := range node.Points().Points(sim.Probe) {
			all = append(all, count(probePrefix+probe.String(), probe.Summary(), func(r *run) int { return r.Probes[probe] }))
		}
	}
	return all
}

func (p *Plan) measures() ([]Measure, error) {
	all := candidates(len(p.Measures) > 0)
	if len(p.Measures) == 0 {
		return all, nil
	}
	var names []string
	for _, m := range all {
		names = append(names, m.Name)
	}
	var chosen []Measure
	for _, name := range p.Measures {
		name, err := spelling.Spell("measure", strings.TrimSpace(name), names)
		if err != nil {
			return nil, err
		}
		chosen = append(chosen, all[slices.Index(names, name)].shown())
	}
	return chosen, nil
}
