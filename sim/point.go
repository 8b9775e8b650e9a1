package sim

import (
	"math"
	"strings"
)

// A Point is a named moment in a protocol. Declare points in package-level variables.
type Point uint16

// A PointKind says what passes a point, and so what a Gate can do there.
type PointKind uint8

const (
	// Probe marks that something happened. It can trigger a fault, but not be held.
	Probe PointKind = iota
	// Stage is an asynchronous step inside a process. It can be held.
	Stage
	// Message is an arrival over the network. It can be held, dropped or copied.
	Message
)

type pointInfo struct {
	kind               PointKind
	name, summary      string
	family             string
	importPath         string // of the package that declared it
	digest             Digest // of the name, since a point's number depends on what else the program links
	isRequest, isReply bool
}

// declared is indexed by Point. It is complete once packages are initialised, and only read after that.
var declared []pointInfo

// NewPoint declares a point. Call it only while packages are initialised.
// Name a call's two messages NAME.request and NAME.reply.
func NewPoint(kind PointKind, name, summary string) Point {
	if len(declared) > math.MaxUint16 {
		panic("sim: too many points are declared")
	}
	family, _, _ := strings.Cut(name, ".")
	p := Point(len(declared))
	declared = append(declared, pointInfo{
		kind:       kind,
		name:       name,
		summary:    summary,
		family:     family,
		importPath: declaringPackage(),
		digest:     Digest(0).WithText(name),
		isRequest:  kind == Message && strings.HasSuffix(name, ".request"),
		isReply:    kind == Message && strings.HasSuffix(name, ".reply"),
	})
	allPoints = allPoints.with(p)
	return p
}

// NewProbe declares a probe.
func NewProbe(name, summary string) Point { return NewPoint(Probe, name, summary) }

func (p Point) String() string { return declared[p].name }

// Kind returns what passes p.
func (p Point) Kind() PointKind { return declared[p].kind }

// Summary says in a line what p marks.
func (p Point) Summary() string { return declared[p].summary }

// Family returns the part of p's name before the first dot.
func (p Point) Family() string { return declared[p].family }

// IsRequest reports whether p is the arrival of a call's request.
func (p Point) IsRequest() bool { return declared[p].isRequest }

// IsReply reports whether p is the arrival of a call's reply.
func (p Point) IsReply() bool { return declared[p].isReply }

// A Subject is what is passing a point. It is asked only when a rule names a key or a client.
type Subject interface {
	Touches(key string) bool
	CausedBy(client string) bool
}

// A Site is one passage of a point.
type Site struct {
	Point   Point
	At      string  // who receives the message, or does the work
	From    string  // who sent the message
	Subject Subject // may be nil
}

// Place returns the machine that the site is about: where it happens or, for a reply, the server that sent it.
func (s Site) Place() string {
	if s.Point.IsReply() {
		return s.From
	}
	return s.At
}

// A Passage is a message or a stage at its point. A Gate may take it away, to fire it later or never.
type Passage interface {
	Handler
	// Site describes the passage. Most are at points that the gate does not care about, and are never asked.
	Site() Site
	// Duplicate returns a second delivery of a message, or nil for any other work.
	Duplicate() Handler
}

// A Gate sees every passage of every point.
type Gate interface {
	// Reached reports a probe.
	Reached(Site)
	// Intercept reports whether the gate has taken the work.
	Intercept(Point, Passage) bool
}

// SetGate installs the run's gate.
func (s *Sim) SetGate(g Gate) { s.gate = g }

// Hits returns how often the run has passed p.
func (s *Sim) Hits(p Point) int { return int(s.hits[p]) }

// Pass is the one place that every message and stage goes through. It reports whether the
// work goes on now; if not, the gate has taken it. Content, a hash of what passes, goes into the digest.
func (s *Sim) Pass(p Point, content Digest, work Passage) bool {
	s.count(p, content)
	return s.gate == nil || !s.gate.Intercept(p, work)
}

func (s *Sim) count(p Point, content Digest) {
	s.hits[p]++
	s.digest = s.digest.With(uint64(declared[p].digest ^ content))
}

// Hit marks that p has reached a probe. A fault armed there strikes before Hit returns,
// and a task whose process it kills or pauses goes no further.
func (p *Process) Hit(probe Point, subject Subject) { p.HitFrom(0, probe, subject) }

// HitFrom is Hit for a probe that pure code passed earlier, at that place.
func (p *Process) HitFrom(caller Caller, probe Point, subject Subject) {
	if !p.Alive() {
		return
	}
	s := p.sim
	s.count(probe, 0)
	site := Site{Point: probe, At: p.name, Subject: subject}
	if s.traced {
		s.Emit(Reached{site, caller})
	}
	if s.gate != nil {
		s.gate.Reached(site)
	}
	if s.current != nil && s.current.owner == p {
		s.current.obeyFault()
	}
}
