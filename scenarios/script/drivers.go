package script

// This file has the names of the placement drivers, and the step that changes their leader.

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/syntax"
	"github.com/txnsim/txnsim/node"
	"github.com/txnsim/txnsim/node/pd"
	"github.com/txnsim/txnsim/sim"
)

// maxPDs is the most placement drivers that a cluster can have.
const maxPDs = 9

// PDName returns the name of the placement driver with that number, from 1.
func PDName(number int) string { return PD + strconv.Itoa(number) }

// pdNumber is the inverse of PDName, in any letter case. It reports whether name has that form.
func pdNumber(name string) (int, bool) {
	digits, found := strings.CutPrefix(strings.ToLower(name), PD)
	if !found {
		return 0, false
	}
	number, err := strconv.Atoi(digits)
	return number, err == nil && number >= 0 && strconv.Itoa(number) == digits
}

// PDCount returns the number of placement drivers.
func (l *Layout) PDCount() int { return max(l.PDs, 1) }

// PDNames returns the placement drivers' machines.
func (l *Layout) PDNames() []string { return node.PDNames(min(l.PDs, maxPDs)) }

func checkPDs(n int) error { return syntax.InRange("the number of placement drivers", n, 1, maxPDs) }

func (l *Layout) validatePDs(s *harness.Scope) {
	if l.PDs != 0 {
		s.Fail(checkPDs(l.PDs))
	}
	for i := range min(l.PDs, maxPDs) {
		name := PDName(i + 1)
		s.Declare(harness.DeclaredMachine, name)
		if s.Anywhere(harness.DeclaredClient, name) {
			s.Failf("%s is a placement driver, so it cannot name a client of the script", name)
		}
	}
}

func (l *Layout) checkPD(number int) error {
	if number < 1 || number > l.PDCount() {
		return fmt.Errorf("unknown placement driver %s: the last is %s, and the step pds sets their number", PDName(number), PDName(l.PDCount()))
	}
	return nil
}

// checkPDName checks a machine's name if it is a placement driver's, and reports whether it is.
// A lone driver's machine is pd, for which pd1 is an alias. Among several, pd is the alias.
func (l *Layout) checkPDName(s *harness.Scope, name string) bool {
	number, numbered := pdNumber(name)
	if !numbered && name != PD || s.Anywhere(harness.DeclaredClient, name) {
		return false
	}
	if numbered {
		s.Fail(l.checkPD(number))
	}
	if isAlias := numbered == (l.PDCount() == 1); isAlias && s.InMoment() {
		s.Failf("a moment names a fixed machine: write %s, not %s", strings.Join(l.PDNames(), " or "), name)
	}
	return true
}

// TransferPD has the leader of the placement drivers resign in favour of another.
type TransferPD struct {
	To int // its number, from 1
}

func parseTransferPD(l *harness.Line) harness.Action {
	name := l.Text("a placement driver")
	number, ok := pdNumber(name)
	if !ok {
		l.Failf("placement drivers are named pd1, pd2 and so on, not %.64q", name)
	}
	return TransferPD{number}
}

func (a TransferPD) String() string { return "transfer-pd " + PDName(a.To) }

// Traits implements harness.Action.
func (TransferPD) Traits() harness.Traits { return plannedChange }

// Validate implements harness.Action.
func (a TransferPD) Validate(s *harness.Scope) {
	if a.To < 1 {
		s.Failf("placement drivers count from pd1")
	}
	s.Machine(PDName(a.To))
	if s.Anywhere(harness.DeclaredClient, PDName(a.To)) {
		s.Failf("%s is a client here, not a placement driver", PDName(a.To))
	}
}

// Start implements harness.Action.
func (a TransferPD) Start(e *harness.Env, step harness.Step) *harness.Activity {
	return operate(e, step, func(t *sim.Task, p *pd.PD) error { return p.TransferLeader(t, a.To) })
}

// Rename implements harness.Action.
func (a TransferPD) Rename(r faults.Renamer) harness.Action {
	number, _ := pdNumber(r.Name(faults.RoleMachine, PDName(a.To)))
	return TransferPD{number}
}
