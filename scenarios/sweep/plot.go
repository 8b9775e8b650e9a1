package sweep

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/txnsim/txnsim/checker"
)

//go:embed plot.svg.tmpl
var plotSource string

var plotTemplate = template.Must(template.New("plot").Parse(plotSource))

// The plot's geometry, in pixels.
const (
	margin      = 16
	letterWidth = 8 // generous, since the reader's font is unknown
	chartWidth  = 320
	columnGap   = 20
	rowHeight   = 22
	groupGap    = 8
	titleHeight = 30
	lineHeight  = 17
	ridgeBins   = 80
	colours     = 6
)

type plot struct {
	Width, Height int
	Left          int // where charts start
	Title         string
	Panels        []panel
	Legend        []caption
}

type caption struct {
	X, Y int
	Text string
}

// A panel is one measure, with a row for each variant. Its X are from the start of its chart.
type panel struct {
	Measure
	Y, Height int
	Rows      []row
	Ticks     []caption
	// Headings stand over the columns of words, which end at Right.
	Headings []caption
	Right    int
}

type row struct {
	Y, Colour int
	Label     string
	Failed    bool
	// Shape is a bar or a histogram, and Mark its confidence interval or median. Both are path data.
	Shape, Mark string
	Words       []caption
}

// SVG draws a panel for each measure: bars with confidence intervals, or histograms on a logarithmic scale.
// It follows the reader's choice of a light or a dark page.
func (r *Report) SVG(w io.Writer) error {
	p := plot{Title: "A sweep of " + strings.Join(r.Varied, " and "), Height: margin}
	for _, v := range r.Variants {
		p.Left = max(p.Left, 2*margin+textWidth(r.markedLabel(v)))
	}
	for _, m := range r.Measures {
		panel := r.panel(m)
		panel.Y = p.Height
		p.Width = max(p.Width, p.Left+panel.Right, 3*margin+textWidth(panel.Name+panel.Summary))
		p.Panels = append(p.Panels, panel)
		p.Height += panel.Height + margin + lineHeight*min(len(panel.Ticks), 1)
	}
	for _, line := range r.legend() {
		p.Height += lineHeight
		p.Width = max(p.Width, 2*margin+textWidth(line))
		p.Legend = append(p.Legend, caption{margin, p.Height, line})
	}
	p.Height += margin
	return plotTemplate.Execute(w, p)
}

func (r *Report) panel(m Measure) panel {
	p := panel{Measure: m, Height: titleHeight}
	if !r.nonzero(m) {
		p.Summary = m.Summary + ": none, in any run of any variant"
		p.Height = lineHeight
		return p
	}
	p.Height += lineHeight // for the headings
	for i, v := range r.Variants {
		if i > 0 && i == v.Baseline {
			p.Height += groupGap
		}
		p.Rows = append(p.Rows, row{Y: p.Height, Colour: (i - v.Baseline) % colours, Label: r.markedLabel(v), Failed: v.Verdict != checker.Pass})
		p.Height += rowHeight
	}
	if m.periods == nil {
		p.Summary += " (" + m.Unit + ")"
		p.drawBars(r.Variants)
	} else {
		p.drawHistograms(r.Variants)
	}
	return p
}

func (e Estimate) bounds() (low, high float64) {
	if e.Margin == nil {
		return e.Mean, e.Mean
	}
	return max(e.Mean-*e.Margin, 0), e.Mean + *e.Margin
}

// drawBars starts each bar at zero, so that lengths compare.
func (p *panel) drawBars(variants []*Variant) {
	top := math.SmallestNonzeroFloat32
	for _, v := range variants {
		_, high := v.Figures[p.Name].bounds()
		top = max(top, high)
	}
	words := make([][]string, len(variants))
	x := func(value float64) float64 { return value / top * chartWidth }
	for i, v := range variants {
		f, row := v.Figures[p.Name], &p.Rows[i]
		row.Shape = fmt.Sprintf("M0 4H%.1fV18H0Z", x(f.Mean))
		if low, high := f.bounds(); low < high {
			row.Mark = fmt.Sprintf("M%.1f 7v8m0-4H%.1fm0-4v8", x(low), x(high))
		}
		words[i] = f.words()
	}
	p.tabulate([]string{"mean", "difference", "change"}, words)
}

func (p *panel) drawHistograms(variants []*Variant) {
	const shortest = 0.1 // ms; the scale has no zero, so shorter periods are drawn here
	decade := func(ms float64) float64 { return math.Log10(max(ms, shortest)) }
	low, high := math.Inf(1), math.Inf(-1)
	for _, v := range variants {
		if d := v.Distributions[p.Name]; d.Count > 0 {
			low = min(low, math.Floor(decade(d.Min)))
			high = max(high, math.Floor(decade(d.Max))+1)
		}
	}
	words := make([][]string, len(variants))
	share := func(ms float64) float64 { return (decade(ms) - low) / (high - low) }
	for power := low; power <= high; power++ {
		p.Ticks = append(p.Ticks, caption{int((power - low) / (high - low) * chartWidth), p.Height, period(math.Pow(10, power))})
	}
	for i, v := range variants {
		d, row := v.Distributions[p.Name], &p.Rows[i]
		if d.Count == 0 {
			words[i] = []string{absent, absent, "0"}
			continue
		}
		bins := make([]float64, ridgeBins)
		for j, value := range d.values {
			bins[min(int(share(value)*ridgeBins), ridgeBins-1)] += d.weights[j]
		}
		row.Shape = ridge(bins)
		row.Mark = fmt.Sprintf("M%.1f 1v20", share(d.P50)*chartWidth)
		words[i] = []string{period(d.P50), period(d.Max), d.words()[0]}
	}
	p.tabulate([]string{"median", "max", "count"}, words)
}

// ridge draws bins against the tallest. One that is not empty stays visible.
func ridge(bins []float64) string {
	const width, tallest, least = chartWidth / ridgeBins, rowHeight - 5, 2
	var path strings.Builder
	most := slices.Max(bins)
	for i, n := range bins {
		if n > 0 {
			fmt.Fprintf(&path, "M%d %dv-%.1fh%dV%[2]dZ", i*width, rowHeight-2, max(n/most*tallest, least), width)
		}
	}
	return path.String()
}

// tabulate sets each row's words beside the chart, in columns as wide as their longest. It leaves out an empty column.
func (p *panel) tabulate(headings []string, words [][]string) {
	p.Right = chartWidth + margin
	for column, heading := range headings {
		width := 0
		for i, cells := range words {
			if cells[column] != "" {
				p.Rows[i].Words = append(p.Rows[i].Words, caption{X: p.Right, Text: cells[column]})
				width = max(width, textWidth(cells[column]), textWidth(heading))
			}
		}
		if width > 0 {
			p.Headings = append(p.Headings, caption{X: p.Right, Y: titleHeight + lineHeight/2, Text: heading})
			p.Right += width + columnGap
		}
	}
}

func textWidth(text string) int { return letterWidth * utf8.RuneCountInString(text) }
