package sweep

import (
	"encoding/csv"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// CSV writes a row for each variant and measure. A cell that does not apply is empty.
func (r *Report) CSV(w io.Writer) error {
	figureColumns := []string{"runs", "mean", "low", "high", "pairs", "difference", "difference_low", "difference_high", "percent"}
	distributionColumns := []string{"count", "min", "p50", "p90", "p99", "max"}
	rows := [][]string{slices.Concat(r.Varied, []string{"verdict", "measure", "unit"}, figureColumns, distributionColumns)}
	for _, v := range r.Variants {
		for _, m := range r.Measures {
			var row []string
			for _, value := range v.Values {
				row = append(row, inert(value))
			}
			row = append(row, string(v.Verdict), m.Name, m.Unit)
			figure, spread := make([]string, len(figureColumns)), make([]string, len(distributionColumns))
			if f, ok := v.Figures[m.Name]; ok {
				figure = slices.Concat(f.cells(), f.Difference.cells(), []string{cell(f.Percent)})
			}
			if d, ok := v.Distributions[m.Name]; ok {
				spread = []string{strconv.Itoa(d.Count), cell(&d.Min), cell(&d.P50), cell(&d.P90), cell(&d.P99), cell(&d.Max)}
			}
			rows = append(rows, slices.Concat(row, figure, spread))
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}

func (e *Estimate) cells() []string {
	switch {
	case e == nil:
		return make([]string, 4)
	case e.Margin == nil:
		return []string{strconv.Itoa(e.Runs), cell(&e.Mean), "", ""}
	}
	return []string{strconv.Itoa(e.Runs), cell(&e.Mean), cell(new(e.Mean - *e.Margin)), cell(new(e.Mean + *e.Margin))}
}

func cell(x *float64) string {
	if x == nil {
		return ""
	}
	return strconv.FormatFloat(*x, 'g', 10, 64)
}

// formula finds where a spreadsheet would start one: at the start of a cell or, in locales that split cells there, after ; or a tab.
var formula = regexp.MustCompile(`((?:^|[;\t\r\n])[\s"]*)([=+\-@])`)

// inert keeps a user's text from being run as a formula.
func inert(text string) string {
	return formula.ReplaceAllString(strings.ToValidUTF8(text, "\uFFFD"), "$1'$2")
}
