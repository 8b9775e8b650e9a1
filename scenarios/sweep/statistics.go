package sweep

import (
	"maps"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

const confidence = 0.95

// A tally collects one variant's runs, by measure. The order in which they are added changes nothing.
type tally struct {
	figures [][]float64 // by seed
	periods []histogram
}

func newTally(measures []Measure, seeds int) tally {
	t := tally{make([][]float64, len(measures)), make([]histogram, len(measures))}
	for i, m := range measures {
		if m.figure != nil {
			t.figures[i] = make([]float64, seeds)
		} else {
			t.periods[i] = histogram{}
		}
	}
	return t
}

func (t tally) add(measures []Measure, nth int, r *run) {
	for i, m := range measures {
		if m.figure != nil {
			t.figures[i][nth] = m.figure(r)
			continue
		}
		for _, d := range m.periods(r) {
			t.periods[i].add(d)
		}
	}
}

// estimate leaves out the NaNs.
func estimate(sample []float64) Estimate {
	sample = slices.DeleteFunc(slices.Clone(sample), math.IsNaN)
	e := Estimate{Runs: len(sample)}
	if e.Runs > 0 {
		e.Mean = stat.Mean(sample, nil)
	}
	if n := float64(e.Runs); n > 1 {
		t := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile((1 + confidence) / 2)
		e.Margin = new(t * stat.StdErr(stat.StdDev(sample, nil), n))
	}
	return e
}

// compare pairs two samples by seed.
func compare(sample, baseline []float64) (difference *Estimate, percent *float64) {
	var differences, bases []float64
	for i, base := range baseline {
		if d := sample[i] - base; !math.IsNaN(d) {
			differences = append(differences, d)
			bases = append(bases, base)
		}
	}
	if differences == nil {
		return nil, nil
	}
	difference = new(estimate(differences))
	if base := stat.Mean(bases, nil); base != 0 {
		percent = new(100 * difference.Mean / base)
	}
	return difference, percent
}

// A histogram counts periods by their first three digits, so that its size does not grow with their number.
type histogram map[time.Duration]int

func (h histogram) add(d time.Duration) {
	unit := time.Duration(1)
	for d/unit >= 1000 {
		unit *= 10
	}
	h[d.Round(unit)]++
}

func (h histogram) distribution() (d Distribution) {
	for _, period := range slices.Sorted(maps.Keys(h)) {
		d.values = append(d.values, inMilliseconds(period))
		d.weights = append(d.weights, float64(h[period]))
		d.Count += h[period]
	}
	if d.Count > 0 {
		at := func(p float64) float64 { return stat.Quantile(p, stat.Empirical, d.values, d.weights) }
		d.Min = at(0)
		d.P50 = at(0.5)
		d.P90 = at(0.9)
		d.P99 = at(0.99)
		d.Max = at(1)
	}
	return d
}
