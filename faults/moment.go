package faults

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/txnsim/txnsim/sim"
)

// A Moment picks out passages of a point. An empty field matches any.
type Moment struct {
	// Point is a point's name, or the part before the dot for a whole family of messages, such as "raft".
	Point string
	By    string // the client that caused it
	Key   string
	Store string // who receives the message or does the work; for a reply, who sent it
	From  string // who sent the message
	Nth   int    // only that match, from 1
}

func (m Moment) String() string {
	text := m.Point
	for _, field := range [][2]string{{"by", m.By}, {"key", m.Key}, {"store", m.Store}, {"from", m.From}} {
		if field[1] != "" {
			text += " " + field[0] + "=" + Word(field[1])
		}
	}
	if m.Nth > 0 {
		text += fmt.Sprintf(" nth=%d", m.Nth)
	}
	return text
}

var allPoints = sync.OnceValue(func() []sim.Point { return sim.Points(sim.Probe, sim.Stage, sim.Message) })

// Points returns the points that m names, in any letter case. It returns none for an unknown name.
func (m Moment) Points() []sim.Point {
	var family []sim.Point
	for _, p := range allPoints() {
		if strings.EqualFold(p.String(), m.Point) {
			return []sim.Point{p}
		}
		if head, _, _ := strings.Cut(p.String(), "."); p.Kind() == sim.Message && strings.EqualFold(head, m.Point) {
			family = append(family, p)
		}
	}
	return family
}

// A matcher counts the passages that fit a moment.
type matcher struct {
	Moment
	points  []sim.Point
	matches int
}

func newMatcher(m Moment) matcher { return matcher{Moment: m, points: m.Points()} }

// match reports whether site is one that the moment picks.
func (m *matcher) match(site sim.Site) bool {
	if !slices.Contains(m.points, site.Point) ||
		m.Store != "" && m.Store != place(site) ||
		m.From != "" && m.From != site.From ||
		m.By != "" && (site.Subject == nil || !site.Subject.CausedBy(m.By)) ||
		m.Key != "" && (site.Subject == nil || !site.Subject.Touches(m.Key)) {
		return false
	}
	m.matches++
	return m.Nth == 0 || m.matches == m.Nth
}

// place is the machine that a site is about. A reply is about the server that sent it.
func place(site sim.Site) string {
	if strings.HasSuffix(site.Point.String(), ".reply") {
		return site.From
	}
	return site.At
}
