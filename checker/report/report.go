// Package report holds what the history checkers answer: a verdict, and anomalies that explain themselves.
package report

import (
	"fmt"
	"strings"

	"github.com/txnsim/txnsim/checker/history"
)

// A Verdict says whether a history satisfies a model.
type Verdict string

// The verdicts.
const (
	Pass    Verdict = "pass"
	Fail    Verdict = "fail"
	Unknown Verdict = "unknown"
)

// A Result is the answer about one history.
type Result struct {
	Verdict Verdict `json:"verdict"`
	// Complete is false if something was left undecided, which is never so for a pass.
	// A failure is certain either way, but the undecided part may hold more anomalies.
	Complete bool `json:"complete"`
	// Reason says what was left undecided.
	Reason    string    `json:"reason,omitempty"`
	Anomalies []Anomaly `json:"anomalies"`
	// Omitted counts the anomalies past the first five of each kind.
	Omitted int `json:"omitted,omitempty"`
}

// maxPerKind is the most anomalies of one kind that a Result describes.
const maxPerKind = 5

// An Anomaly is one proof that a history breaks its model.
type Anomaly struct {
	Kind Kind `json:"kind"`
	// Summary is one sentence. Message is the whole explanation: Summary, then a line for each of Ops, and the cycles.
	Summary string `json:"summary"`
	Message string `json:"message"`
	Ops     []Op   `json:"operations"`
	// Cycle, if there is one, leads through the first of Ops in order, and back to the first.
	Cycle []Edge `json:"cycle,omitempty"`
	// Cases takes the place of Cycle if the history leaves an order open, and each way to choose has its own cycle.
	Cases []Case `json:"cases,omitempty"`
}

// A Case is a supposition about the order of some writes, and the cycle that rules it out.
type Case struct {
	If    string `json:"if"`
	Cycle []Edge `json:"cycle"`
}

// Contradiction returns the sentence that sums up a cycle.
func Contradiction(cycle []Edge) string {
	var path strings.Builder
	for _, e := range cycle {
		fmt.Fprintf(&path, "%s -%s-> ", e.From, e.Kind)
	}
	return fmt.Sprintf("%s would have to come before itself: %s%[1]s.", cycle[0].From, &path)
}

// An Op is an operation that takes part in an anomaly.
type Op struct {
	// Position is the operation's index in the history's Ops.
	Position int    `json:"-"`
	Name     string `json:"name"`
	Line     int    `json:"line,omitempty"`
	Process  int    `json:"process"`
	Outcome  string `json:"outcome"`
	Steps    string `json:"steps"`
}

// OpAt describes h.Ops[position]. An operation with a name of its own is shown without its process.
func OpAt(h history.History, position int) Op {
	op := &h.Ops[position]
	shown := Op{position, h.Name(position), op.Line, op.Process, op.Outcome.String(), op.String()}
	if position < len(h.Names) {
		shown.Process = history.NoProcess
	}
	return shown
}

// String returns the operation's name, where to find it, and what it did.
func (op Op) String() string {
	where := ""
	if op.Line > 0 {
		where = fmt.Sprintf("line %d, ", op.Line)
	}
	if op.Process >= 0 {
		where += fmt.Sprintf("process %d, ", op.Process)
	}
	return fmt.Sprintf("%s (%s%s): %s", op.Name, where, op.Outcome, op.Steps)
}

// An Edge is a reason why one transaction comes before another.
type Edge struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Kind is ww, wr, rw, value, process or realtime. The first four have a Key, as EDN.
	Kind    string `json:"kind"`
	Key     string `json:"key,omitempty"`
	Because string `json:"because"`
}

// String returns the edge as an arrow and its sentence.
func (e Edge) String() string {
	return fmt.Sprintf("%s -%s-> %s: %s", e.From, e.Kind, e.To, e.Because)
}

// A Builder collects a checker's findings about one history.
type Builder struct {
	history history.History
	result  Result
}

// NewBuilder returns a builder that has found nothing.
func NewBuilder(h history.History) *Builder {
	return &Builder{h, Result{Verdict: Pass, Complete: true, Anomalies: []Anomaly{}}}
}

// Add records an anomaly among the operations at these positions in the history.
func (b *Builder) Add(kind Kind, ops []int, summary string, cycle ...Edge) {
	b.add(Anomaly{Kind: kind, Summary: summary, Cycle: cycle}, ops)
}

// AddCases records an anomaly whose proof has several cases.
func (b *Builder) AddCases(kind Kind, ops []int, summary string, cases []Case) {
	b.add(Anomaly{Kind: kind, Summary: summary, Cases: cases}, ops)
}

func (b *Builder) add(a Anomaly, ops []int) {
	b.result.Verdict = Fail
	same := 0
	for i := range b.result.Anomalies {
		if b.result.Anomalies[i].Kind == a.Kind {
			same++
		}
	}
	if same == maxPerKind {
		b.result.Omitted++
		return
	}
	lines := []string{a.Summary}
	for _, i := range ops {
		shown := OpAt(b.history, i)
		a.Ops = append(a.Ops, shown)
		lines = append(lines, shown.String())
	}
	for _, e := range a.Cycle {
		lines = append(lines, e.String())
	}
	for _, c := range a.Cases {
		lines = append(lines, fmt.Sprintf("If %s, then %s", c.If, Contradiction(c.Cycle)))
		for _, e := range c.Cycle {
			lines = append(lines, "  "+e.String())
		}
	}
	a.Message = strings.Join(lines, "\n  ")
	b.result.Anomalies = append(b.result.Anomalies, a)
}

// Inconclusive records that the history cannot pass, though it may still fail. The first reason is kept.
func (b *Builder) Inconclusive(reason string) {
	if b.result.Complete {
		b.result.Complete, b.result.Reason = false, reason
	}
	if b.result.Verdict == Pass {
		b.result.Verdict = Unknown
	}
}

// Failed reports whether an anomaly has been added.
func (b *Builder) Failed() bool { return b.result.Verdict == Fail }

// Result returns the findings.
func (b *Builder) Result() Result { return b.result }
