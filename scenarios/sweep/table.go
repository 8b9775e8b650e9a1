package sweep

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/harness"
)

const absent = "-"

// Table returns the report for a terminal.
func (r *Report) Table() string {
	var figures, distributions []string
	for _, m := range r.Measures {
		title := fmt.Sprintf("%s (%s)", m.Name, m.Unit)
		if m.periods != nil {
			title = m.Name
		}
		for _, v := range r.Variants {
			start := title + "\t" + r.markedLabel(v) + "\t"
			title = ""
			if m.periods == nil {
				figures = append(figures, start+strings.Join(v.Figures[m.Name].words(), "\t"))
			} else {
				distributions = append(distributions, start+strings.Join(v.Distributions[m.Name].words(), "\t"))
			}
		}
	}
	var text strings.Builder
	text.WriteString(align("MEASURE\tVARIANT\tMEAN\tDIFFERENCE\tCHANGE", figures))
	text.WriteString(align("DISTRIBUTION\tVARIANT\tCOUNT\tMIN\tP50\tP90\tP99\tMAX", distributions))
	text.WriteString(strings.Join(r.legend(), "\n") + "\n")
	allChecked := true
	for _, v := range r.Variants {
		if t := v.Failed; t != nil {
			fmt.Fprintf(&text, "%s fails under %d of the seeds. Seed %d: %s: %s\n", r.Label(v), t.Runs, t.Seed, t.Kind, t.Message)
		}
		if t := v.Inconclusive; t != nil {
			fmt.Fprintf(&text, "%s is inconclusive under %d of the seeds. Seed %d: %s\n", r.Label(v), t.Runs, t.Seed, t.Message)
		}
		for _, note := range slices.Sorted(maps.Keys(v.Notes)) {
			fmt.Fprintf(&text, "%s has a note under %d of the seeds: %s\n", r.Label(v), v.Notes[note], note)
		}
		if v.CheckersOffRuns > 0 {
			allChecked = false
			fmt.Fprintf(&text, "%s: %s under %d of the seeds.\n", r.Label(v), harness.CheckersOffText, v.CheckersOffRuns)
		}
	}
	if r.Verdict == checker.Pass && allChecked {
		text.WriteString("Every run passed the checkers.\n")
	}
	return text.String()
}

func align(header string, rows []string) string {
	if rows == nil {
		return ""
	}
	var padded bytes.Buffer
	columns := tabwriter.NewWriter(&padded, 0, 0, 2, ' ', 0)
	_, _ = io.WriteString(columns, header+"\n"+strings.Join(rows, "\n")+"\n") // a buffer cannot fail
	_ = columns.Flush()
	var text strings.Builder
	for line := range strings.Lines(padded.String()) {
		text.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return text.String() + "\n"
}

func (r *Report) legend() []string {
	const method = "Measured on the model, in simulated time, over seeds %d to %d. ± is a 95%% confidence interval."
	lines := []string{fmt.Sprintf(method, r.First, r.Last)}
	if len(r.Variants) > 1 && r.Variants[1].Baseline == 0 {
		baseline := r.Label(&Variant{Values: r.Variants[0].Values[:1]})
		lines = append(lines, "After a mean comes its difference from "+baseline+", paired by seed. ~ says that it may be zero.")
	}
	return lines
}

// words returns the mean, the difference and the change.
func (f Figure) words() []string {
	words := []string{absent, "", ""}
	if f.Runs > 0 {
		words[0] = f.text()
	}
	if d := f.Difference; d != nil {
		words[1] = plus(d.Mean) + d.text()
		if d.Margin != nil && math.Abs(d.Mean) < *d.Margin {
			words[2] = "~"
		} else if f.Percent != nil && d.Mean != 0 {
			words[2] = plus(*f.Percent) + rounded(*f.Percent, 2) + "%"
		}
	}
	return words
}

func (e Estimate) text() string {
	switch {
	case e.Margin == nil:
		return rounded(e.Mean, 3)
	case *e.Margin == 0:
		return rounded(e.Mean, 6) // every run gave this
	}
	return rounded(e.Mean, 3) + " ± " + rounded(*e.Margin, 2)
}

func (d Distribution) words() []string {
	if d.Count == 0 {
		return []string{"0", absent, absent, absent, absent, absent}
	}
	return []string{humanize.Comma(int64(d.Count)), period(d.Min), period(d.P50), period(d.P90), period(d.P99), period(d.Max)}
}

func plus(x float64) string {
	if x > 0 {
		return "+"
	}
	return ""
}

// rounded writes x to that many significant digits, with no exponent.
func rounded(x float64, digits int) string {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'e', digits-1, 64), 64) // it parses what it formats
	return humanize.Commaf(x)
}

func period(ms float64) string {
	if ms >= 1000 {
		return rounded(ms/1000, 3) + " s"
	}
	return rounded(ms, 3) + " ms"
}
