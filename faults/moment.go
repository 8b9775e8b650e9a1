package faults

import (
	"fmt"
	"slices"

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

// Rename returns m with its machines and its key replaced.
func (m Moment) Rename(r Renamer) Moment {
	m.By = r.machine(m.By)
	m.Key = r.Name(RoleKey, m.Key)
	m.Store = r.machine(m.Store)
	m.From = r.machine(m.From)
	return m
}

// Simpler returns m without each of its conditions in turn, and with an earlier Nth.
func (m Moment) Simpler() []Moment {
	var simpler []Moment
	for _, simplify := range []func(*Moment){
		func(m *Moment) { m.Nth = 0 },
		func(m *Moment) { m.Nth = max(m.Nth-1, 0) },
		func(m *Moment) { m.From = "" },
		func(m *Moment) { m.Key = "" },
		func(m *Moment) { m.Store = "" },
		func(m *Moment) { m.By = "" },
	} {
		changed := m
		simplify(&changed)
		if changed != m && !slices.Contains(simpler, changed) {
			simpler = append(simpler, changed)
		}
	}
	return simpler
}

// A matcher counts the passages that fit a moment.
type matcher struct {
	Moment
	points  []sim.Point
	matches int
}

func (in *Injector) newMatcher(m Moment) matcher {
	return matcher{Moment: m, points: in.Catalog.Match(m.Point)}
}

// match reports whether site is one that the moment picks.
func (m *matcher) match(site *sim.Site) bool {
	if !slices.Contains(m.points, site.Point) ||
		m.Store != "" && m.Store != site.Place() ||
		m.From != "" && m.From != site.From ||
		m.By != "" && (site.Subject == nil || !site.Subject.CausedBy(m.By)) ||
		m.Key != "" && (site.Subject == nil || !site.Subject.Touches(m.Key)) {
		return false
	}
	m.matches++
	return m.Nth == 0 || m.matches == m.Nth
}
