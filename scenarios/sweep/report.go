package sweep

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
)

// A Report is what a sweep found.
type Report struct {
	// Verdict is the worst of its variants'.
	Verdict checker.Verdict `json:"verdict"`
	First   sim.Seed        `json:"first_seed"`
	Last    sim.Seed        `json:"last_seed"`
	// Varied names the axes, the compared one first.
	Varied   []string   `json:"varied"`
	Measures []Measure  `json:"measures"`
	Variants []*Variant `json:"variants"`
}

// A Variant is one combination of values.
type Variant struct {
	// Values go with the report's Varied.
	Values []string `json:"values"`
	// Baseline is the position of the variant that it is compared with, which may be its own.
	Baseline     int             `json:"baseline"`
	Verdict      checker.Verdict `json:"verdict"`
	Failed       *Trouble        `json:"failed,omitempty"`
	Inconclusive *Trouble        `json:"inconclusive,omitempty"`
	// Notes counts the runs that had each note, and CheckersOffRuns those in which a raw step turned the checkers off.
	Notes           map[string]int `json:"notes,omitempty"`
	CheckersOffRuns int            `json:"checkers_off_runs,omitempty"`
	// Figures and Distributions are by measure. One that no run had is absent.
	Figures       map[string]Figure       `json:"figures"`
	Distributions map[string]Distribution `json:"distributions"`

	scenario *script.Scenario
}

// Trouble is how many runs did not pass, and the first of them.
type Trouble struct {
	Runs    int      `json:"runs"`
	Seed    sim.Seed `json:"seed"`
	Kind    string   `json:"kind,omitempty"`
	Message string   `json:"message"`
}

// A Figure is a measure's mean over the seeds, and how it differs from the baseline's.
type Figure struct {
	Estimate
	// Difference is the mean, over the seeds at which both have the measure, of the variant's less the baseline's.
	Difference *Estimate `json:"difference,omitempty"`
	// Percent is Difference as a share of the baseline's mean at those seeds, unless that is zero.
	Percent *float64 `json:"percent,omitempty"`
}

// An Estimate is a mean.
type Estimate struct {
	Runs int     `json:"runs"`
	Mean float64 `json:"mean"`
	// Margin is half the width of its 95% confidence interval, by Student's t. One run gives none.
	Margin *float64 `json:"margin,omitempty"`
}

// A Distribution pools the periods of all runs, in milliseconds to three significant digits.
type Distribution struct {
	Count int     `json:"count"`
	Min   float64 `json:"min"`
	P50   float64 `json:"p50"`
	P90   float64 `json:"p90"`
	P99   float64 `json:"p99"`
	Max   float64 `json:"max"`

	values, weights []float64 // in ascending order of value
}

func (r *Report) summarise(tallies []tally) {
	r.Verdict = checker.Pass
	for i, v := range r.Variants {
		v.Verdict = checker.Pass
		switch {
		case v.Failed != nil:
			v.Verdict = checker.Fail
			r.Verdict = checker.Fail
		case v.Inconclusive != nil:
			v.Verdict = checker.Unknown
			if r.Verdict == checker.Pass {
				r.Verdict = checker.Unknown
			}
		}
		v.Figures = map[string]Figure{}
		v.Distributions = map[string]Distribution{}
		for j, m := range r.Measures {
			if d := tallies[i].periods[j].distribution(); d.Count > 0 {
				v.Distributions[m.Name] = d
			}
			if f := (Figure{Estimate: estimate(tallies[i].figures[j])}); f.Runs > 0 {
				if i != v.Baseline {
					f.Difference, f.Percent = compare(tallies[i].figures[j], tallies[v.Baseline].figures[j])
				}
				v.Figures[m.Name] = f
			}
		}
	}
	r.Measures = slices.DeleteFunc(r.Measures, func(m Measure) bool {
		if m.always || r.nonzero(m) {
			return false
		}
		for _, v := range r.Variants {
			delete(v.Figures, m.Name)
		}
		return true
	})
}

func (r *Report) nonzero(m Measure) bool {
	return slices.ContainsFunc(r.Variants, func(v *Variant) bool { return v.Figures[m.Name].Mean != 0 || v.Distributions[m.Name].Count > 0 })
}

// Label names a variant on one line.
func (r *Report) Label(v *Variant) string {
	words := make([]string, len(v.Values))
	for i, value := range v.Values {
		if !utf8.ValidString(value) || strings.ContainsFunc(value, func(c rune) bool { return !strconv.IsPrint(c) }) {
			value = strconv.Quote(value)
		}
		words[i] = value
		if r.Varied[i] != scenarioAxis {
			words[i] = r.Varied[i] + "=" + value
		}
	}
	return strings.Join(words, " ")
}

// markedLabel also warns that a variant's figures are of runs that did not pass.
func (r *Report) markedLabel(v *Variant) string {
	return r.Label(v) + map[checker.Verdict]string{checker.Fail: " (FAILS)", checker.Unknown: " (inconclusive)"}[v.Verdict]
}
