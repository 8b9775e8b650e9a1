// Package draw shows the result of a check as one self-contained page, with a drawing of each cycle.
package draw

import (
	_ "embed"
	"html/template"
	"io"
	"math"

	"github.com/txnsim/txnsim/checker/report"
)

//go:embed page.html
var source string

var page = template.Must(template.New("page").Funcs(template.FuncMap{"ring": ringOf}).Parse(source))

// Page writes the result as HTML under a title.
func Page(w io.Writer, title string, result report.Result) error {
	return page.Execute(w, struct {
		Title string
		report.Result
	}{title, result})
}

const (
	nodeRadius = 34.0
	// spacing is the length of the circle that each transaction and its arrow take.
	spacing = 170.0
	margin  = 130.0
)

// A ring is a cycle laid out clockwise on a circle about the origin.
type ring struct {
	Radius, NodeRadius float64
	// Corner and Size give the square that holds the drawing.
	Corner, Size float64
	Hops         []hop
}

// A hop is a transaction and the arrow that leaves it.
type hop struct {
	report.Edge
	Node, Tail, Head, Label point
}

type point struct{ X, Y float64 }

func ringOf(cycle []report.Edge) ring {
	step := 2 * math.Pi / float64(len(cycle))
	radius := math.Round(max(90, spacing/step))
	at := func(angle, radius float64) point {
		return point{math.Round(-radius * math.Cos(angle)), math.Round(-radius * math.Sin(angle))}
	}
	gap := (nodeRadius + 5) / radius
	r := ring{Radius: radius, NodeRadius: nodeRadius, Corner: -radius - margin/2, Size: 2*radius + margin}
	for i, e := range cycle {
		angle := float64(i) * step
		r.Hops = append(r.Hops, hop{e, at(angle, radius), at(angle+gap, radius), at(angle+step-gap, radius), at(angle+step/2, radius+24)})
	}
	return r
}
